;;; orgagent-eldoc.el --- Echo why a task is blocked -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Has Eldoc say why the task at point is blocked or at risk.

;;; Code:

(require 'eldoc)
(require 'orgagent-command)

(defcustom orgagent-eldoc t
  "Whether Eldoc says why the task at point is blocked or at risk."
  :type 'boolean
  :group 'orgagent)

(eldoc-add-command-completions "org-next-" "org-previous-"
                               "org-forward-" "org-backward-"
                               "org-beginning-" "org-end-of-l")

(defun orgagent--eldoc-wanted-p ()
  "Return non-nil if the daemon should be asked about the line at point."
  (and orgagent-eldoc
       (orgagent--watched-p)
       ;; Asking while the user types would send the buffer each time.
       (not (orgagent--doc-timer orgagent--document))
       (org-at-heading-p)
       (org-entry-is-todo-p)
       ;; That a project waits for its own tasks is no news.
       (not (save-excursion (org-goto-first-child)))
       (file-exists-p (orgagent--doc-file orgagent--document))))

(defun orgagent--show-eldoc (show marker reply)
  "Call SHOW with the reason in REPLY, if point is still at MARKER."
  (let ((why (plist-get reply :value)))
    (when (and (plist-get why :moves)
               (equal marker
                      (with-current-buffer (window-buffer) (point-marker))))
      (funcall show (orgagent--for-emacs
                     (plist-get (car (plist-get why :moves)) :text))))))

(defun orgagent-eldoc (show &rest _)
  "On an open task's headline, tell SHOW why it is blocked or at risk.
This is a member of `eldoc-documentation-functions'."
  (when (orgagent--eldoc-wanted-p)
    (orgagent-call "why" (list :task (orgagent--task) :mode "brief"
                               :only_trouble t)
                   (apply-partially #'orgagent--show-eldoc show (point-marker))
                   :else #'ignore)
    t))

(defun orgagent--start-eldoc ()
  "Have Eldoc explain tasks in the current buffer."
  (add-hook 'eldoc-documentation-functions #'orgagent-eldoc nil t)
  (when (and orgagent-eldoc global-eldoc-mode)
    (eldoc-mode 1)))

(defun orgagent--stop-eldoc ()
  "Stop Eldoc from explaining tasks in the current buffer."
  (remove-hook 'eldoc-documentation-functions #'orgagent-eldoc t))

(provide 'orgagent-eldoc)
;;; orgagent-eldoc.el ends here
