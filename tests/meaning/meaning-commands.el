;;; meaning-commands.el --- Org's own commands  -*- lexical-binding: t -*-

;;; Commentary:

;; Each `meaning-do-NAME' does at point what a user would do in Emacs.

;;; Code:

(require 'meaning-report)
(require 'org-refile)

(defvar meaning--note-text nil "A note that no command has taken yet.")

(define-advice org-remove-timestamp-with-keyword (:around (remove keyword) plan)
  "Let REMOVE see the date with KEYWORD in the planning line, and no other.
Org would also delete the user's text that looks like it, even in a block."
  (save-excursion
    (save-restriction
      (org-back-to-heading t)
      (narrow-to-region (point) (save-excursion
                                  (forward-line)
                                  (when (looking-at-p org-planning-line-re)
                                    (forward-line))
                                  (point)))
      (funcall remove keyword))))

(defun meaning--goto (subject file)
  "Go to SUBJECT in the FILE of that name."
  (set-buffer (find-file-noselect (concat meaning-root file) t))
  (goto-char (point-min))
  (unless (equal subject file)
    (while (not (and (org-at-heading-p)
                     (equal (meaning-subject-at-point) subject)))
      (unless (outline-next-heading)
        (error "%s is not in %s" subject file)))))

(defun meaning--finish-note ()
  "Store the log note that the last command asked for, if it did."
  (when (memq 'org-add-log-note post-command-hook)
    (let ((asks (not (memq org-log-note-how '(time state)))))
      (save-current-buffer
        (save-window-excursion
          (org-add-log-note)
          (when (get-buffer "*Org Note*")
            (set-buffer "*Org Note*")
            (when (and asks meaning--note-text)
              (insert meaning--note-text)
              (setq meaning--note-text nil))
            (org-store-log-note)))))))

(defun meaning--resume-clock ()
  "Make an open clock of the entry at point this Emacs's running clock."
  (save-excursion
    (let ((heading (point)))
      (when (re-search-forward "^[ \t]*CLOCK: \\(\\[[^]]*\\]\\)\r?$"
                               (org-entry-end-position) t)
        (setq org-clock-start-time (org-time-string-to-time (match-string 1))
              org-clock-heading "running")
        (move-marker org-clock-marker (point))
        (move-marker org-clock-hd-marker heading)))))

(defun meaning-do-note (text)
  "Take a note that says TEXT."
  (let ((meaning--note-text text))
    (org-add-note)
    (meaning--finish-note)))

(defun meaning-do-todo (keyword note)
  "Change to KEYWORD, or to done if it is nil, and give NOTE as the reason."
  (let ((meaning--note-text note))
    (meaning--resume-clock)
    (save-excursion
      ;; Org asks whether to go on when a repeater is far behind.
      (cl-letf (((symbol-function 'y-or-n-p) #'always))
        (org-todo (or keyword 'done)))
      (meaning--finish-note))
    (move-marker org-clock-marker nil)
    (when meaning--note-text
      (meaning-do-note meaning--note-text))))

(defun meaning-do-tags (add remove)
  "ADD some tags and REMOVE others."
  (dolist (tag add) (org-toggle-tag tag 'on))
  (dolist (tag remove) (org-toggle-tag tag 'off)))

(defun meaning-do-property (name value)
  "Set the property NAME to VALUE, or delete it if that is nil."
  ;; `org-entry-put' alone would leave a NAME+ line to add to the new VALUE.
  (when (or (not value) (org-entry-get nil (concat name "+")))
    (org-entry-delete nil name))
  (when value
    (org-entry-put nil name value)))

(defun meaning-do-date (which date)
  "Set the planning date WHICH to DATE, or remove it if that is nil.
Org would also delete the time of closing, which orgagent may not lose."
  (let ((closed (org-entry-get nil "CLOSED")))
    (funcall (if (equal which "DEADLINE") #'org-deadline #'org-schedule)
             (and (not date) '(4)) date)
    (meaning--finish-note)
    (when (and closed date)
      (let ((org-log-done-with-time t))
        (org-add-planning-info 'closed (org-time-string-to-time closed))))))

(defun meaning-do-shift (which count unit)
  "Shift the planning date WHICH by COUNT of UNIT, as S-up does.
Log that as `org-deadline' or `org-schedule' would."
  (let* ((old (org-entry-get nil which))
         (is-deadline (equal which "DEADLINE"))
         (logging (if is-deadline org-log-redeadline org-log-reschedule)))
    (save-excursion
      (search-forward (concat which ": <"))
      (org-timestamp-change count (intern unit)))
    (when logging
      (org-add-log-setup (if is-deadline 'redeadline 'reschedule)
                         (org-entry-get nil which) old logging)
      (meaning--finish-note))))

(defun meaning-do-refile (subject file)
  "Refile the subtree under SUBJECT in FILE."
  (let ((moving (meaning-subject-at-point))
        (position (save-current-buffer
                    (save-excursion
                      (meaning--goto subject file)
                      (and (not (equal subject file)) (point))))))
    ;; From the start of the line, Org 9.5 can delete the copy that it made.
    (forward-char)
    (org-refile nil nil (list subject (concat meaning-root file) nil position))
    ;; At the end of a file, Org's marker can slip to the entry before.
    (meaning--goto moving file)
    (move-marker org-log-note-marker (point))
    (meaning--finish-note)))

(defun meaning-do-retype (old new)
  "Type NEW over the word OLD in the headline."
  (search-forward old (line-end-position))
  (replace-match new t t))

(defun meaning-do-archive ()
  "Archive the subtree."
  (org-archive-subtree))

(defun meaning-do-sort (key)
  "Sort the children by the KEY that `org-sort-entries' asks for."
  (org-sort-entries nil (string-to-char key)))

(defun meaning-do-recount ()
  "Count all cookies in the file again."
  ;; Entry by entry: `org-update-statistics-cookies' would apply the
  ;; COOKIE_DATA at point to all of them.
  (unless (org-at-heading-p) (org-update-checkbox-count))
  (org-map-region (lambda ()
                    (save-excursion (end-of-line) (org-update-checkbox-count)))
                  (point-min) (point-max))
  ;; With case folded, Org would take a title such as "done" for a keyword.
  (let ((case-fold-search nil))
    (org-map-region #'org-update-parent-todo-statistics
                    (point-min) (point-max))))

(defun meaning-run (commands)
  "Run COMMANDS, each (NAME SUBJECT FILE . ARGUMENTS), and save.
Return Org's complaint, if it has one."
  (condition-case problem
      (progn
        (pcase-dolist (`(,name ,subject ,file . ,arguments) commands)
          (meaning--goto subject file)
          (apply (intern (concat "meaning-do-" name)) arguments))
        (save-some-buffers t)
        nil)
    (error (remove-hook 'post-command-hook 'org-add-log-note)
           (error-message-string problem))))

(provide 'meaning-commands)
;;; meaning-commands.el ends here
