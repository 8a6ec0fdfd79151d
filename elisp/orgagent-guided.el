;;; orgagent-guided.el --- The inbox and the week -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; `orgagent-inbox' refiles captured entries, and `orgagent-week' runs the
;; weekly review.  Both ask about one item at a time.  The daemon makes each
;; question and says which keys answer it, so this file only shows the question
;; and sends back the key.

;;; Code:

(require 'orgagent-depend)
(require 'orgagent-save)

(defvar-local orgagent--guided-name nil
  "The command whose pass this buffer shows.")

(defvar-local orgagent--guided-turn nil
  "The question in this buffer, or nil while its answer is carried out.")

(defvar orgagent-guided-mode-map (make-sparse-keymap)
  "Keymap for `orgagent-guided-mode'.  Each question adds its own keys.")

(define-derived-mode orgagent-guided-mode orgagent-result-mode "Guided"
  "Major mode for going through the inbox or the week, with one key an item.
The keys are listed under each question."
  :interactive nil)

(defun orgagent--send-turn (name request)
  "Send REQUEST to the pass of the command NAME, and show the next question.
A REQUEST with no :token answers nothing, and starts or resumes the pass."
  (orgagent-call name (append request '(:guided t))
                 (apply-partially #'orgagent--show-turn name
                                  (plist-get request :token))
                 :text "too" :changes t))

(defun orgagent--show-turn (name answered reply)
  "Show the question in REPLY from the command NAME.
ANSWERED is non-nil if it follows an answer, so that its buffer is in view."
  (let ((turn (plist-get reply :value))
        (inhibit-read-only t))
    (with-current-buffer (get-buffer-create (format "*orgagent %s*" name))
      (unless (derived-mode-p 'orgagent-guided-mode)
        (orgagent-guided-mode))
      (setq orgagent--guided-name name
            orgagent--guided-turn turn
            orgagent--refresh-function
            (apply-partially #'orgagent--send-turn name nil))
      (erase-buffer)
      (orgagent--insert-rows (plist-get reply :rows))
      (orgagent--insert-keys (plist-get turn :keys) (plist-get turn :is_over))
      (use-local-map (orgagent--keymap-for (plist-get turn :keys)))
      (goto-char (or (text-property-not-all 1 (point-max) 'orgagent-place nil)
                     (point-min)))
      (unless answered
        (orgagent--display (current-buffer))))
    (orgagent--show-warnings reply)))

(defun orgagent--insert-keys (keys over)
  "List KEYS, and those that always work.
OVER is non-nil if no question is left."
  (insert "\n")
  (dolist (key (seq-uniq keys #'orgagent--same-label-p))
    (orgagent--insert-key (plist-get key :shown_as) (plist-get key :label)))
  (unless over
    (orgagent--insert-key "RET" "visit"))
  (orgagent--insert-key "q" (if over "close" "stop for now")))

(defun orgagent--same-label-p (one other)
  "Return non-nil if the keys ONE and OTHER are listed as one."
  (equal (plist-get one :shown_as) (plist-get other :shown_as)))

(defun orgagent--insert-key (name label)
  "Insert the NAME of a key and its LABEL, on a new line if this one is full."
  (let ((text (concat (orgagent--with-face name 'help-key-binding) " " label)))
    (cond ((> (+ (current-column) (length text)) fill-column) (insert "\n"))
          ((not (bolp)) (insert "   ")))
    (insert text)))

(defun orgagent--keymap-for (keys)
  "Return the mode's keymap with each of KEYS bound to answer the question."
  (let ((map (make-sparse-keymap)))
    (set-keymap-parent map orgagent-guided-mode-map)
    (dolist (key keys)
      (define-key map (plist-get key :key) #'orgagent--answer-question))
    map))

(defun orgagent--answer-question ()
  "Answer the question in this buffer with the key that was pressed."
  (interactive nil orgagent-guided-mode)
  (unless orgagent--guided-turn
    (user-error "The last answer is still being carried out; g asks again"))
  (let* ((pressed (string last-command-event))
         (key (cl-find pressed (plist-get orgagent--guided-turn :keys)
                       :key (lambda (each) (plist-get each :key))
                       :test #'equal))
         (heading (when (plist-get key :asks_heading)
                    (orgagent--read-headline "File under: ")))
         (answer (list :token (plist-get orgagent--guided-turn :token)
                       :key pressed :heading heading)))
    (orgagent--save-first
     (append (plist-get key :files)
             (and heading (list (orgagent--file-of-ref heading)))))
    (setq orgagent--guided-turn nil)
    (orgagent--send-turn orgagent--guided-name answer)))

;;;###autoload (autoload 'orgagent-inbox "orgagent" nil t)
(defun orgagent-inbox ()
  "File what you have captured, with one key each."
  (interactive)
  (orgagent--send-turn "inbox" nil))

;;;###autoload (autoload 'orgagent-week "orgagent" nil t)
(defun orgagent-week (&optional restart)
  "Review the week, with one key an item, from where you last stopped.
With the prefix argument RESTART, begin anew."
  (interactive "P")
  (orgagent--send-turn "week" (and restart '(:restart t))))

(defun orgagent--show-status-report (format reply)
  "Show the report in REPLY, which is in FORMAT, in a buffer to edit and send."
  (with-current-buffer (generate-new-buffer "*orgagent status report*")
    (insert (plist-get (plist-get reply :value) :report))
    (if (equal format "org") (org-mode) (text-mode))
    (goto-char (point-min))
    (orgagent--display (current-buffer))))

(defun orgagent--report-prompt ()
  "Return the prompt for a report's first day, naming what it covers."
  (if (orgagent--scope "all")
      "Report since"
    "Report on all files (-s in the menu narrows it) since"))

;;;###autoload (autoload 'orgagent-status-report "orgagent" nil t)
(defun orgagent-status-report (since format)
  "Write a report of the work SINCE a day, with nothing private in it.
SINCE is a date as YYYY-MM-DD, and FORMAT is \"org\" or \"markdown\"."
  (interactive
   (let ((org-read-date-prefer-future nil)
         (week-ago (time-subtract nil (days-to-time 7))))
     (list (org-read-date nil nil nil (orgagent--report-prompt) week-ago)
           (completing-read (format-prompt "Format, org or markdown" "org")
                            '("org" "markdown") nil t nil nil "org"))))
  (orgagent-call "week" (append (list :since since :format format)
                                (orgagent--scope "all"))
                 (apply-partially #'orgagent--show-status-report format)))

(provide 'orgagent-guided)
;;; orgagent-guided.el ends here
