;;; orgagent-depend.el --- Dependencies between tasks -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Add a dependency by completion, and let Org refuse to finish a task that
;; waits for another.

;;; Code:

(require 'orgagent-review)

(defun orgagent--task-label (task)
  "Return TASK as a candidate for completion."
  (format "%s  %s"
          (org-link-display-format (plist-get task :title))
          (orgagent--short-ref task)))

(defun orgagent--read-headline (prompt &optional match)
  "Ask with PROMPT for a headline, and return the daemon's name for it.
MATCH is an Org match that narrows the choice."
  (let* ((tree (orgagent-await "tree" (list :match match)))
         (tasks (plist-get tree :headlines))
         (choices (cl-pairlis (mapcar #'orgagent--task-label tasks) tasks))
         (task (cdr (assoc (completing-read prompt choices nil t) choices))))
    (unless task
      (user-error "No task was chosen"))
    (orgagent--ref task)))

;;;###autoload (autoload 'orgagent-depend "orgagent" nil t)
(defun orgagent-depend ()
  "Make the task at point wait for another, chosen by completion."
  (interactive)
  (let ((operation (list :op "add-dependency"
                         :task (orgagent--task)
                         :on (orgagent--read-headline "Waits for: " "/!"))))
    (orgagent-propose
     "edit" (list :operations (orgagent--encode operation) :apply t))))

(defconst orgagent--blocked-seconds 2
  "How long to reuse the blocked lines: the agenda asks about every task.")

(defvar-local orgagent--blocked-lines nil
  "The lines of this buffer's blocked tasks, as the keys of a hash table.")

(defvar-local orgagent--blocked-version nil
  "The `orgagent--text-version' for which the blocked lines were fetched.")

(defvar-local orgagent--blocked-expiry 0
  "When the blocked lines must be fetched again, in seconds.")

(defun orgagent--text-version ()
  "Return a value that is new after each edit here, or update of any buffer."
  (cons (buffer-chars-modified-tick) orgagent--sequence))

(defun orgagent--fetch-blocked-lines ()
  "Ask the daemon which lines of this buffer hold blocked tasks."
  (let* ((file (orgagent--doc-file orgagent--document))
         (request (list :task (orgagent--file-ref file) :blocked t))
         (tree (with-demoted-errors "orgagent: %S"
                 (orgagent-await "tree" request 3)))
         (lines (make-hash-table)))
    (dolist (task (plist-get tree :headlines))
      (puthash (plist-get task :line) t lines))
    (setq orgagent--blocked-lines lines
          orgagent--blocked-version (orgagent--text-version)
          orgagent--blocked-expiry (+ (float-time) orgagent--blocked-seconds))))

(defun orgagent--blocked-p (position)
  "Return non-nil if the task at POSITION waits for another."
  (unless (and (equal orgagent--blocked-version (orgagent--text-version))
               (< (float-time) orgagent--blocked-expiry))
    (orgagent--fetch-blocked-lines))
  (gethash (line-number-at-pos position t) orgagent--blocked-lines))

(defun orgagent--finishes-task-p (change)
  "Return non-nil if CHANGE, as in `org-blocker-hook', closes an open task."
  (let ((done-states (cons 'done org-done-keywords)))
    (and (eq (plist-get change :type) 'todo-state-change)
         (member (plist-get change :to) done-states)
         (not (member (plist-get change :from) done-states)))))

(defun orgagent--blocker-names (position)
  "Return the titles of what the task at POSITION waits for, as one text."
  (let* ((request (list :task (org-with-point-at position (orgagent--task))
                        :only_trouble t))
         (why (with-demoted-errors "orgagent: %S"
                (orgagent-await "why" request 3))))
    (string-join (or (plist-get why :waits_for) '("another task")) "\", \"")))

;;;###autoload (autoload 'orgagent-blocker "orgagent")
(defun orgagent-blocker (change)
  "Return nil if CHANGE would finish a task that waits for another.
Add this to `org-blocker-hook'.  With no daemon, nothing is blocked."
  (let ((blocked (and orgagent--document
                      (orgagent--ready-p)
                      (orgagent--finishes-task-p change)
                      (orgagent--blocked-p (plist-get change :position)))))
    ;; The agenda asks about every task, with a symbol, and shows no message.
    (when (and blocked (not (eq (plist-get change :from) 'todo)))
      (setq org-block-entry-blocking
            (orgagent--blocker-names (plist-get change :position))))
    (not blocked)))

(provide 'orgagent-depend)
;;; orgagent-depend.el ends here
