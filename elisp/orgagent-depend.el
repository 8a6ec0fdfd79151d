;;; orgagent-depend.el --- Dependencies between tasks  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Add a dependency by completion, and let Org block by orgagent's graph.

;;; Code:

(require 'orgagent-request)

;;;###autoload (autoload 'orgagent-depend "orgagent" nil t)
(defun orgagent-depend ()
  "Make the task at point wait for another, chosen by completion."
  (interactive)
  (let* ((task (orgagent--task))
         (choices (mapcar (lambda (other)
                            (cl-destructuring-bind (&key file line title &allow-other-keys) other
                              (cons (format "%s  %s:%d" (org-link-display-format title) (file-name-nondirectory file) line)
                                    (orgagent--ref other))))
                          (plist-get (orgagent-await "tree" '(:match "/!")) :headlines)))
         (on (or (cdr (assoc (completing-read "Waits for: " choices nil t) choices)) (user-error "No task was chosen"))))
    (orgagent-propose
     "edit" (list :operations (orgagent--encode (list :op "add-dependency" :task task :on on)) :apply t))))

(defvar-local orgagent--blocked nil
  "This buffer's blocked lines, as (TICK SEQUENCE TIME LINES).")

(defconst orgagent--blocked-seconds 2
  "How long they are trusted: the agenda asks about every task in a row.")

(defun orgagent--blocked-lines ()
  "Return the lines of this buffer's blocked tasks, as a table."
  (pcase-let ((`(,tick ,sequence ,time ,lines) orgagent--blocked))
    (unless (and (eql tick (buffer-chars-modified-tick)) (eql sequence orgagent--sequence)
                 (< (float-time) (+ time orgagent--blocked-seconds)))
      (setq lines (make-hash-table))
      (let ((request (list :task (concat (orgagent--share-file orgagent--share) ":0") :blocked t)))
        (dolist (task (plist-get (with-demoted-errors "orgagent: %S" (orgagent-await "tree" request 3)) :headlines))
          (puthash (plist-get task :line) t lines)))
      (setq orgagent--blocked (list (buffer-chars-modified-tick) orgagent--sequence (float-time) lines)))
    lines))

;;;###autoload (autoload 'orgagent-blocker "orgagent")
(defun orgagent-blocker (change)
  "Return nil if CHANGE would finish a task that waits for another.
Add this to `org-blocker-hook'.  With no daemon, nothing is blocked."
  (cl-destructuring-bind (&key type from to position &allow-other-keys) change
    (not (and (eq type 'todo-state-change) orgagent--share (eq orgagent--state 'ready)
              (member to (cons 'done org-done-keywords))
              (not (member from (cons 'done org-done-keywords)))
              (gethash (line-number-at-pos position t) (orgagent--blocked-lines))
              (setq org-block-entry-blocking "what orgagent-why shows")))))

(provide 'orgagent-depend)
;;; orgagent-depend.el ends here
