;;; orgagent-work.el --- Carry a plan out, and watch it happen  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; `orgagent-work' runs the plan at point with the workers and checks that
;; are bound in orgagent's config.  The plan stays editable meanwhile, and
;; the tasks that are running are marked.

;;; Code:

(require 'orgagent-request)

(defface orgagent-running '((t :inherit success))
  "Face for the mark on a task that a worker is running."
  :group 'orgagent)

(defvar orgagent--bindings nil
  "The file of bindings that was chosen for each plan file, as an alist.
It is no option, since a plan's own local variables must not choose it.")
(put 'orgagent--bindings 'risky-local-variable t)

(defvar-local orgagent--running nil
  "The overlay of each task that this buffer's run has under way, as an alist.")

(defvar orgagent-work-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map "k" #'orgagent-work-stop)
    (define-key map "r" #'orgagent-review)
    map))

(define-derived-mode orgagent-work-mode orgagent-result-mode "Work"
  "What a run of `orgagent-work' has done.

\\{orgagent-work-mode-map}"
  :interactive nil
  (setq header-line-format " k stop   g run again   r review   RET visit")
  (add-hook 'kill-buffer-hook #'orgagent--unmark-all nil t))

(defun orgagent--work-place ()
  "Return the place of the task at point."
  (or (orgagent--place) (user-error "There is no plan here; move to one in an Org file")))

(defun orgagent--bindings-of (file)
  "Return the bindings that were chosen for the plan FILE, or nil."
  (cdr (assoc file orgagent--bindings)))

;;;###autoload (autoload 'orgagent-work-bindings "orgagent" nil t)
(defun orgagent-work-bindings (bindings)
  "Take the commands for this file's plans from the TOML file BINDINGS.
The choice lasts until Emacs ends.  A directory takes it back."
  (interactive (list (read-file-name "Workers and checks (TOML): " nil nil t)))
  (setf (alist-get (plist-get (orgagent--work-place) :file) orgagent--bindings nil t #'equal)
        (and (file-regular-p bindings) (expand-file-name bindings))))

;;;###autoload (autoload 'orgagent-work "orgagent" nil t)
(defun orgagent-work (&optional jobs retry)
  "Carry out the subtree at point, with a check after each step.
With a prefix argument, run JOBS tasks together.
If RETRY is non-nil, also try again the tasks that have failed."
  (interactive "P")
  (let* ((place (orgagent--work-place))
         (model (plist-get (orgagent--model) :model)))
    (orgagent--start-work
     (orgagent--marker (plist-put (copy-sequence place) :line (max 1 (plist-get place :line))))
     (zerop (plist-get place :line))
     (append (and jobs (list (format "--jobs=%d" (prefix-numeric-value jobs))))
             (and retry (list "--retry"))
             (and model (list (concat "--model=" model)))))))

;;;###autoload (autoload 'orgagent-work-retry "orgagent" nil t)
(defun orgagent-work-retry (&optional jobs)
  "Like `orgagent-work' with JOBS, but also try again what has failed."
  (interactive "P")
  (orgagent-work jobs t))

(defun orgagent--start-work (marker whole flags)
  "Run the task at MARKER, or its file if WHOLE is non-nil, with FLAGS."
  (let* ((place (org-with-point-at marker (orgagent--work-place)))
         (file (plist-get place :file))
         (bindings (orgagent--bindings-of file))
         (buffer (get-buffer-create (format "*orgagent work: %s*" (buffer-name (marker-buffer marker))))))
    (when (process-live-p (get-buffer-process buffer))
      (pop-to-buffer buffer)
      (user-error "This file is being worked on already; k stops that"))
    (with-current-buffer buffer
      (let ((inhibit-read-only t))
        (erase-buffer))
      (orgagent-work-mode)
      (setq default-directory (file-name-directory file)
            orgagent--again (lambda () (orgagent--start-work marker whole flags))))
    (display-buffer buffer)
    (orgagent--when-ready
     (lambda ()
       (orgagent--flush
        (lambda ()
          (orgagent--run-work
           buffer
           `("--task" ,(orgagent--ref (if whole (list :file file :line 0) place))
             ,@flags ,@(and bindings (list "--bindings" bindings))
             ,file ,@(mapcar #'expand-file-name
                             (seq-filter #'file-exists-p (seq-remove #'file-remote-p (org-agenda-files t)))))))))
     #'orgagent--complain)))

(defun orgagent--run-work (buffer arguments)
  "Run the program's work command with ARGUMENTS, and report in BUFFER."
  (with-current-buffer buffer
    (let ((unread ""))
      (setq mode-line-process ":%s")
      (make-process
       :name "orgagent-work" :buffer buffer :command `(,orgagent-program "work" "--for-emacs" ,@arguments)
       :connection-type 'pipe :coding 'utf-8-unix
       :filter (lambda (_ text)
                 (let ((lines (split-string (concat unread text) "\n")))
                   (setq unread (car (last lines)))
                   (when (buffer-live-p buffer)
                     (with-current-buffer buffer
                       (mapc #'orgagent--take-work-line (butlast lines))))))
       :sentinel (lambda (process _)
                   (when (and (buffer-live-p buffer) (not (process-live-p process)))
                     (with-current-buffer buffer
                       (orgagent--unmark-all)
                       (orgagent--complain (if (zerop (process-exit-status process)) "the plan is finished"
                                             (format "work has stopped; see %s" (buffer-name)))))))))))

(defun orgagent--take-work-line (line)
  "Show LINE, which is news in JSON or else a warning."
  (let* ((news (if (string-prefix-p "{" line) (orgagent--decode line) `(:rows ((("yellow" ,line))))))
         (event (plist-get news :event))
         (following (seq-filter (lambda (window) (= (window-point window) (point-max)))
                                (get-buffer-window-list nil nil t)))
         (inhibit-read-only t))
    (save-excursion
      (goto-char (point-max))
      (let ((start (point)))
        (orgagent--insert-rows (plist-get news :rows))
        (when event
          (orgagent--take-work-event event start))))
    (dolist (window following)
      (set-window-point window (point-max)))))

(defun orgagent--take-work-event (event start)
  "Mark or unmark the task of EVENT, whose line in this buffer begins at START."
  (cl-destructuring-bind (&key kind file line task title text &allow-other-keys) event
    (let ((place (list :file file :line (max line 1) :heading title))
          (name (cons file task)))
      ;; The title finds the task after notes have pushed it down.
      (when (ignore-errors (and (find-buffer-visiting file) (orgagent--marker place)))
        (put-text-property start (point) 'orgagent-place place))
      (when-let* ((old (assoc name orgagent--running)))
        (delete-overlay (cdr old))
        (setq orgagent--running (delq old orgagent--running)))
      (when (and (equal kind "running") (find-buffer-visiting file))
        (push (cons name (orgagent--mark-running (get-text-property start 'orgagent-place) text))
              orgagent--running)))))

(defun orgagent--mark-running (place worker)
  "Return an overlay on the task at PLACE, with the name of its WORKER."
  (org-with-point-at (orgagent--marker place)
    (let ((overlay (make-overlay (line-beginning-position) (line-end-position))))
      (overlay-put overlay 'after-string (propertize (format "  running: %s" worker) 'face 'orgagent-running))
      overlay)))

(defun orgagent--unmark-all ()
  "Unmark the tasks of this buffer's run."
  (mapc (lambda (entry) (delete-overlay (cdr entry))) orgagent--running)
  (setq orgagent--running nil))

;;;###autoload (autoload 'orgagent-work-stop "orgagent" nil t)
(defun orgagent-work-stop ()
  "Stop this buffer's run of `orgagent-work', or else all of them.
The next run first verifies the tasks that were under way."
  (interactive)
  (mapc #'interrupt-process
        (or (seq-filter (lambda (process)
                          (and (string-prefix-p "orgagent-work" (process-name process)) (process-live-p process)
                               (or (not (derived-mode-p 'orgagent-work-mode))
                                   (eq (process-buffer process) (current-buffer)))))
                        (process-list))
            (user-error "No work is running"))))

;;;###autoload (autoload 'orgagent-claims "orgagent" nil t)
(defun orgagent-claims ()
  "Show each claimed task, with its holder."
  (interactive)
  (orgagent-show "claim" (append '(:list t) (orgagent--scope "all"))))

;;;###autoload (autoload 'orgagent-replay "orgagent" nil t)
(defun orgagent-replay ()
  "Show the decisions of the latest run on this file, from the journal."
  (interactive)
  (let ((file (plist-get (orgagent--place) :file)))
    (orgagent-show "log" (list :replay t :paths (and file (vector file))))))

;;;###autoload (autoload 'orgagent-diagnose "orgagent" nil t)
(defun orgagent-diagnose (&optional probe)
  "Show the tasks that would explain the failures in this file.
With the prefix argument PROBE, run the read-only checks that tell them apart."
  (interactive "P")
  (let ((file (plist-get (orgagent--place) :file)))
    (orgagent-show "diagnose" (append (orgagent--scope "file")
                                      (list :probe (and probe t) :bindings (orgagent--bindings-of file)
                                            :folder (and file (file-name-directory file)))))))

(provide 'orgagent-work)
;;; orgagent-work.el ends here
