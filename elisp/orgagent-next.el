;;; orgagent-next.el --- The tasks that can be started  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; A list of ready tasks, to visit and to clock into.

;;; Code:

(require 'org-clock)
(require 'orgagent-command)
(require 'tabulated-list)

(defcustom orgagent-next-limit 50
  "How many tasks `orgagent-next' lists."
  :type 'integer
  :group 'orgagent)

(defvar orgagent-next-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map (kbd "RET") #'orgagent-visit)
    (define-key map "I" #'orgagent-next-clock-in)
    (define-key map "O" #'org-clock-out)
    (define-key map "?" 'orgagent-menu)
    (define-key map (kbd "C-c C-x /") 'orgagent-menu)
    map))

(define-derived-mode orgagent-next-mode tabulated-list-mode "Next"
  "The tasks that can be started, most urgent first.

\\{orgagent-next-mode-map}"
  :interactive nil
  (setq tabulated-list-format [("State" 7 t) ("Task (RET visit, I clock in)" 40 t) ("Due" 10 t) ("In" 0 t)]
        tabulated-list-printer #'orgagent--print-task)
  (setq-local revert-buffer-function (lambda (&rest _) (funcall orgagent--again)))
  (tabulated-list-init-header))

(defun orgagent--print-task (place columns)
  "Insert COLUMNS as the line of the task at PLACE."
  (let ((start (point)))
    (tabulated-list-print-entry place columns)
    (put-text-property start (point) 'orgagent-place place)))

(defun orgagent--task-entry (task)
  "Return the entry of the list for TASK."
  (cl-destructuring-bind (&key file line keyword priority title deadline due path &allow-other-keys) task
    (list (list :file file :line line :heading title)
          (vector (propertize (or keyword "") 'face 'org-todo)
                  (concat (and priority (format "[#%s] " priority)) (org-link-display-format title))
                  (propertize (if (or due deadline) (substring (or due deadline) 0 10) "")
                              'face (if deadline 'org-upcoming-deadline 'shadow))
                  (propertize (or (car (last path)) (file-name-nondirectory file)) 'face 'shadow)))))

;;;###autoload (autoload 'orgagent-next "orgagent" nil t)
(defun orgagent-next (&optional request)
  "List the tasks that can be started.  REQUEST narrows them."
  (interactive)
  (orgagent-call
   "next" (append request (list :limit orgagent-next-limit))
   (lambda (reply)
     (let ((next (plist-get reply :value)))
       (with-current-buffer (get-buffer-create "*orgagent next*")
         (unless (derived-mode-p 'orgagent-next-mode)
           (orgagent-next-mode))
         (setq orgagent--again (lambda () (orgagent-next request))
               tabulated-list-entries (mapcar #'orgagent--task-entry (plist-get next :tasks))
               mode-line-process (and (> (plist-get next :more) 0) (format " +%d" (plist-get next :more))))
         (tabulated-list-print t)
         (orgagent--present (current-buffer)))
       (unless (or (orgagent--warn next) (plist-get next :tasks))
         (message "Nothing can be started now; an audit says why"))))))

(defun orgagent-next-clock-in ()
  "Start the clock on the task at point."
  (interactive nil orgagent-next-mode)
  (org-with-point-at (orgagent--marker (or (tabulated-list-get-id) (user-error "There is no task here")))
    (org-clock-in)))

(provide 'orgagent-next)
;;; orgagent-next.el ends here
