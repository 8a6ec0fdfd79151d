;;; orgagent-next.el --- List the ready tasks -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; A list of the tasks that can be started, to visit and to clock into.

;;; Code:

(require 'org-clock)
(require 'orgagent-result)
(require 'tabulated-list)

(defcustom orgagent-next-limit 50
  "How many tasks `orgagent-next' lists."
  :type 'integer
  :group 'orgagent)

(defvar orgagent-next-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map "I" #'orgagent-next-clock-in)
    (define-key map "O" #'org-clock-out)
    (orgagent--bind-common-keys map))
  "Keymap for `orgagent-next-mode'.")

(define-derived-mode orgagent-next-mode tabulated-list-mode "Next"
  "Major mode for the tasks that can be started, most urgent first.

\\{orgagent-next-mode-map}"
  :interactive nil
  (setq tabulated-list-format [("State" 7 t)
                               ("Task (RET visit, I clock in)" 40 t)
                               ("Due" 10 t)
                               ("In" 0 t)])
  (setq tabulated-list-printer #'orgagent--print-task)
  (setq-local revert-buffer-function #'orgagent--refresh-buffer)
  (tabulated-list-init-header))

(defun orgagent--print-task (place columns)
  "Insert COLUMNS as the line of the task at PLACE."
  (let ((start (point)))
    (tabulated-list-print-entry place columns)
    (put-text-property start (point) 'orgagent-place place)))

(defun orgagent--due-column (task)
  "Return the day by which TASK is needed, highlighted if it has a deadline."
  (cl-destructuring-bind (&key due deadline &allow-other-keys) task
    (propertize (truncate-string-to-width (or due deadline "")
                                          (length "YYYY-MM-DD"))
                'face (if deadline 'org-upcoming-deadline 'shadow))))

(defun orgagent--task-entry (task)
  "Return TASK as an element of `tabulated-list-entries'."
  (cl-destructuring-bind
      (&key file line keyword priority title path &allow-other-keys) task
    (let ((parent (or (car (last path)) (file-name-nondirectory file))))
      (list (list :file file :line line :heading title)
            (vector (propertize (or keyword "") 'face 'org-todo)
                    (concat (and priority (format "[#%s] " priority))
                            (org-link-display-format title))
                    (orgagent--due-column task)
                    (propertize parent 'face 'shadow))))))

(defun orgagent--show-next (request reply)
  "List the tasks in REPLY, which is the answer to REQUEST."
  (let* ((value (plist-get reply :value))
         (tasks (plist-get value :tasks))
         (more (plist-get value :more)))
    (with-current-buffer (get-buffer-create "*orgagent next*")
      (unless (derived-mode-p 'orgagent-next-mode)
        (orgagent-next-mode))
      (setq orgagent--refresh-function (apply-partially #'orgagent-next request)
            tabulated-list-entries (mapcar #'orgagent--task-entry tasks)
            mode-line-process (and (> more 0) (format " +%d" more)))
      (tabulated-list-print t)
      (orgagent--display (current-buffer)))
    (unless (or (orgagent--show-warnings value) tasks)
      (message "Nothing can be started now; an audit says why"))))

;;;###autoload (autoload 'orgagent-next "orgagent" nil t)
(defun orgagent-next (&optional request)
  "List the tasks that can be started.  REQUEST narrows them."
  (interactive)
  (orgagent-call "next" (append request (list :limit orgagent-next-limit))
                 (apply-partially #'orgagent--show-next request)))

(defun orgagent-next-clock-in ()
  "Start the clock on the task at point."
  (interactive nil orgagent-next-mode)
  (let ((place (or (tabulated-list-get-id)
                   (user-error "There is no task here"))))
    (org-with-point-at (orgagent--marker place)
      (org-clock-in))))

(provide 'orgagent-next)
;;; orgagent-next.el ends here
