;;; orgagent-ask.el --- Commands that only report -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The commands that show something about the plans, the journal or the
;; daemon in a buffer.  None of them changes an Org file.

;;; Code:

(require 'orgagent-next)
(require 'orgagent-switches)
(require 'orgagent-today)

(defun orgagent--next-in-scope ()
  "List the tasks that can be started."
  (interactive)
  (orgagent-next (orgagent--scope "all")))

;;;###autoload (autoload 'orgagent-tree "orgagent" nil t)
(defun orgagent-tree ()
  "Show the subtree at point with its progress."
  (interactive)
  (orgagent-show "tree" (orgagent--scope)))

;;;###autoload (autoload 'orgagent-log "orgagent" nil t)
(defun orgagent-log ()
  "Show what orgagent has changed, and why."
  (interactive)
  (orgagent-show "log" '(:limit 30 :diff t)))

;;;###autoload (autoload 'orgagent-forget "orgagent" nil t)
(defun orgagent-forget (age)
  "Remove from the journal all text older than AGE, such as \"30d\".
With an empty AGE, remove all of it.  Those changes can no longer be undone."
  (interactive
   (let ((age (read-string "Forget what is older than (empty for everything): "
                           "30d")))
     (unless (yes-or-no-p
              "Those changes can then no longer be undone.  Forget them? ")
       (user-error "Nothing was forgotten"))
     (list age)))
  (orgagent-show "log" (list :forget t
                             :older_than (unless (string-empty-p age) age))))

(defconst orgagent--why-modes
  '("brief" "explain" "paragraph" "example" "walkthrough")
  "The forms that the answer of `orgagent-why' can take.")

;;;###autoload (autoload 'orgagent-why "orgagent" nil t)
(defun orgagent-why (&optional mode)
  "Explain why the task at point is blocked, urgent, next or was changed.
With a prefix argument, ask for the MODE of the answer."
  (interactive
   (when current-prefix-arg
     (list (completing-read "Answer: " orgagent--why-modes nil t))))
  (orgagent-show "why" (list :task (orgagent--task)
                             :mode (or mode "paragraph"))))

;;;###autoload (autoload 'orgagent-walkthrough "orgagent" nil t)
(defun orgagent-walkthrough ()
  "Follow the task at point's obstacles to the step that can be taken now."
  (interactive)
  (orgagent-why "walkthrough"))

;;;###autoload (autoload 'orgagent-horizons "orgagent" nil t)
(defun orgagent-horizons ()
  "Show open work by when it is needed."
  (interactive)
  (orgagent-show "horizons" (orgagent--scope "all")))

;;;###autoload (autoload 'orgagent-context "orgagent" nil t)
(defun orgagent-context (&optional budget)
  "Show what it takes to carry on at the task at point.
A prefix argument gives the BUDGET in tokens."
  (interactive "P")
  (orgagent-show "context" (list :task (orgagent--task)
                                 :budget (and (integerp budget) budget))))

;;;###autoload (autoload 'orgagent-status "orgagent" nil t)
(defun orgagent-status ()
  "Show the daemon, the horizons and the model's use."
  (interactive)
  (orgagent-show "status" nil))

;;;###autoload (autoload 'orgagent-doctor "orgagent" nil t)
(defun orgagent-doctor ()
  "Check the config, the files and the model."
  (interactive)
  (orgagent-show "doctor" (orgagent--model)))

;;;###autoload (autoload 'orgagent-skills "orgagent" nil t)
(defun orgagent-skills ()
  "List the skills with their triggers."
  (interactive)
  (orgagent-show "skills" nil))

;;;###autoload (autoload 'orgagent-eval "orgagent" nil t)
(defun orgagent-eval ()
  "Score the model on a small set of cases, beside the rules."
  (interactive)
  (orgagent-show "eval" (orgagent--model)))

(provide 'orgagent-ask)
;;; orgagent-ask.el ends here
