;;; orgagent-init.el --- Give a plan to agents -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The command `orgagent-init' sets up the current Org file as a plan for coding
;; agents, and shows how to connect them.  It can add a goal, and a shell
;; command that must pass before their work counts as done.

;;; Code:

(require 'orgagent-result)

;;;###autoload (autoload 'orgagent-init "orgagent" nil t)
(defun orgagent-init (goal check &optional setup)
  "Give this file to coding agents, and add GOAL to it unless that is empty.
CHECK, unless empty, is a shell command that must pass before they
close a task.  With SETUP, the prefix argument, also write the
set-up for Claude Code and Codex beside the file."
  (interactive (list (read-string "Goal (empty if the file has it): ")
                     (read-shell-command "Check (empty for no change): ")
                     current-prefix-arg))
  (let ((file (or (orgagent--file)
                  (user-error "Visit the plan's Org file first"))))
    (orgagent-show "init" (append (list :paths (vector file) :goal goal)
                                  (unless (equal check "")
                                    (list :check check))
                                  (when setup '(:setup t))))))

(provide 'orgagent-init)
;;; orgagent-init.el ends here
