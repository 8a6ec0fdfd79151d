;;; orgagent-command.el --- Run commands on the task at point  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Finds the task at point, runs one of the daemon's commands, and shows
;; the lines that come back.  Each line that names a task leads to it.

;;; Code:

(require 'cl-lib)
(require 'org)
(require 'orgagent-settings)

(defface orgagent-place '((t :inherit shadow))
  "Face for a file and line."
  :group 'orgagent)

(defconst orgagent--faces
  '(("bold" . bold) ("dim" . shadow) ("red" . error) ("green" . success) ("yellow" . warning)
    ("blue" . link) ("magenta" . font-lock-keyword-face) ("cyan" . font-lock-function-name-face))
  "The face for each of the daemon's styles.")

(defvar orgagent--calls 0)
(defvar orgagent--progress nil
  "What is under way, as an alist of call numbers and words.")
(defvar-local orgagent--again nil
  "A function that fills this buffer afresh.")

;;;; The task at point

(defun orgagent--place ()
  "Return the file and line of the task at point, as a plist, or nil.
Before the first heading the line is 0, which stands for the file."
  (let ((marker (or (org-get-at-bol 'org-hd-marker) (and (derived-mode-p 'org-mode) (point-marker)))))
    (or (org-get-at-bol 'orgagent-place)
        (when marker
          (org-with-point-at marker
            (when-let* ((file (with-current-buffer (or (buffer-base-buffer) (current-buffer))
                                (orgagent--shareable-file))))
              (unless (file-exists-p file)
                (user-error "Save this file first"))
              (list :file file :line (if (org-before-first-heading-p) 0 (line-number-at-pos nil t)))))))))

(defun orgagent--ref (place)
  "Return the daemon's name for the task at PLACE."
  (format "%s:%d" (plist-get place :file) (plist-get place :line)))

(defun orgagent--task ()
  "Return the daemon's name for the task at point."
  (orgagent--ref (or (orgagent--place) (user-error "There is no task here; move to one in an Org file"))))

(defun orgagent--marker (place)
  "Return a marker at PLACE, or at the nearest heading with its title."
  (with-current-buffer (or (find-buffer-visiting (plist-get place :file))
                           (find-file-noselect (plist-get place :file)))
    (org-with-wide-buffer
     (goto-char (point-min))
     (forward-line (1- (plist-get place :line)))
     (when-let* ((title (plist-get place :heading))
                 (here (point)))
       (let* ((pattern (format org-complex-heading-regexp-format (regexp-quote title)))
              (found (mapcar (lambda (search)
                               (goto-char here)
                               (and (funcall search pattern nil t) (match-beginning 0)))
                             (list #'re-search-forward #'re-search-backward))))
         (goto-char (or (car (sort (delq nil found) (lambda (a b) (< (abs (- a here)) (abs (- b here))))))
                        (user-error "That task is no longer there; press g")))))
     (point-marker))))

(defun orgagent-visit ()
  "Visit the task that this line names."
  (interactive)
  (let ((marker (orgagent--marker (or (org-get-at-bol 'orgagent-place) (user-error "This line names no task")))))
    (switch-to-buffer-other-window (marker-buffer marker))
    (unless (<= (point-min) marker (point-max))
      (widen))
    (goto-char marker)
    (when (derived-mode-p 'org-mode)
      (org-reveal))))

;;;; Running

(defun orgagent--set-progress (number text)
  "Show TEXT in the mode line for call NUMBER, or stop if TEXT is nil."
  (setf (alist-get number orgagent--progress nil t) text)
  (force-mode-line-update t)
  nil)

(cl-defun orgagent-call (name request then &key text else changes here)
  "Run the daemon's command NAME with the plist REQUEST, without waiting.
THEN gets a plist.  Its :value is what the command line prints with
--json, and if TEXT is non-nil, its :rows are the lines for a person.
ELSE gets the reason for a failure, which by default is shown.
CHANGES says that the proposals waiting for review may change.
The file at point is read too if REQUEST names a task or HERE is non-nil."
  (let* ((number (cl-incf orgagent--calls))
         (file (ignore-errors (plist-get (orgagent--place) :file)))
         (wanted (or here (plist-get request :task) (plist-get request :operations)))
         (message (list :name name :request (orgagent--compact request) :id number :text text :changes changes
                        :also (and file wanted (vector file)) :base (and file (file-name-directory file))))
         (finish (lambda (function)
                   (lambda (value)
                     (orgagent--set-progress number nil)
                     (funcall function value))))
         (fail (funcall finish (or else #'orgagent--complain))))
    (orgagent--when-ready
     (lambda ()
       (orgagent--retell-settings
        (lambda () (orgagent--flush (lambda () (orgagent--call 'command message (funcall finish then) fail))))))
     fail)))

(defun orgagent-await (name request &optional seconds)
  "Return the value of the command NAME for REQUEST, within SECONDS.
This is for completion and for hooks, which cannot go on without it.
No buffer is changed meanwhile."
  (let ((deadline (+ (float-time) (or seconds 30)))
        (orgagent--awaiting t)
        reply problem)
    (save-match-data
      (save-excursion
        (orgagent-call name request (lambda (answer) (setq reply answer)) :else (lambda (why) (setq problem why))
                       :here t)
        (while (and (not reply) (not problem) (< (float-time) deadline))
          (accept-process-output nil 0.005))))
    (if reply (plist-get reply :value) (user-error "%s" (or problem "The daemon did not answer in time")))))

(defun orgagent-cancel ()
  "Stop the work that is under way."
  (interactive)
  (when (eq orgagent--state 'ready)
    (orgagent--call 'cancel nil nil nil 60))
  (dolist (call orgagent--pending)
    (when (eq (car call) 'command)
      (funcall (cdr call) "cancelled")))
  (setq orgagent--progress nil)
  (force-mode-line-update t))

;;;; Showing

(defun orgagent--insert-rows (rows)
  "Insert ROWS from the daemon.
Each part is (STYLE TEXT), or for a place (STYLE TEXT FILE LINE)."
  (dolist (row rows)
    (let ((start (point)) (place nil))
      (pcase-dolist (`(,style ,text ,file ,line) row)
        (if (not file)
            (insert (propertize text 'font-lock-face (cdr (assoc style orgagent--faces))))
          (setq place (or place (list :file file :line line)))
          (insert-text-button text 'face 'orgagent-place 'font-lock-face 'orgagent-place 'follow-link t
                              'action (lambda (_) (orgagent-visit)))))
      (insert "\n")
      (add-text-properties start (point) (list 'orgagent-place place 'wrap-prefix "    ")))))

(defun orgagent--warn (reply)
  "Show the warnings in REPLY, and return them."
  (when-let* ((warnings (plist-get reply :warnings)))
    (orgagent--complain (string-join warnings "\n"))
    warnings))

(defvar orgagent-result-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map (kbd "RET") #'orgagent-visit)
    (define-key map "n" #'next-line)
    (define-key map "p" #'previous-line)
    (define-key map "?" 'orgagent-menu)
    (define-key map (kbd "C-c C-x /") 'orgagent-menu)
    map))

(define-derived-mode orgagent-result-mode special-mode "orgagent"
  "The answer to a command.  \\<orgagent-result-mode-map>\\[orgagent-visit] visits the task on a line."
  :interactive nil
  (setq-local revert-buffer-function (lambda (&rest _) (when orgagent--again (funcall orgagent--again)))
              word-wrap t
              truncate-partial-width-windows nil))

(defun orgagent-show (name request &optional decorate)
  "Run the command NAME with REQUEST, and show its answer in a buffer.
DECORATE, if given, is then called there with the command's value."
  (orgagent-call
   name request
   (lambda (reply)
     (with-current-buffer (get-buffer-create (format "*orgagent %s*" name))
       (let ((inhibit-read-only t))
         (orgagent-result-mode)
         (erase-buffer)
         (orgagent--insert-rows (plist-get reply :rows))
         (when decorate
           (funcall decorate (plist-get reply :value))))
       (setq orgagent--again (lambda () (orgagent-show name request decorate)))
       (goto-char (point-min))
       (orgagent--present (current-buffer)))
     (orgagent--warn reply))
   :text (if decorate "too" t)))

(defun orgagent--present (buffer)
  "Show BUFFER, and select it unless that would catch keys meant for another."
  (if (or (active-minibuffer-window)
          (memq last-command '(self-insert-command org-self-insert-command org-return org-delete-backward-char)))
      (display-buffer buffer)
    (pop-to-buffer buffer)))

(provide 'orgagent-command)
;;; orgagent-command.el ends here
