;;; orgagent-change.el --- Commands that change plans -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The commands that audit, shorten, break down and regroup the plan at
;; point.  What they propose goes to the review buffer.

;;; Code:

(require 'orgagent-switches)

;;;###autoload (autoload 'orgagent-audit "orgagent" nil t)
(defun orgagent-audit ()
  "Review the plan at point: what is blocked, overdue or untidy."
  (interactive)
  (orgagent--propose-with-model "audit" (orgagent--scope)))

;;;###autoload (autoload 'orgagent-compress "orgagent" nil t)
(defun orgagent-compress ()
  "Summarise the finished work in the subtree at point."
  (interactive)
  (orgagent--propose-with-model "compress" (orgagent--scope)))

;;;###autoload (autoload 'orgagent-archive "orgagent" nil t)
(defun orgagent-archive ()
  "Summarise the finished work in the subtree at point, and archive it."
  (interactive)
  (orgagent--propose-with-model "compress" '(:archive t) (orgagent--scope)))

;;;###autoload (autoload 'orgagent-restore "orgagent" nil t)
(defun orgagent-restore ()
  "Bring back what was archived from the subtree at point."
  (interactive)
  (orgagent--propose "restore" (orgagent--scope)))

;;;###autoload (autoload 'orgagent-prune "orgagent" nil t)
(defun orgagent-prune ()
  "Cancel the dead branches in the subtree at point."
  (interactive)
  (orgagent--propose-with-model "prune" (orgagent--scope)))

;;;###autoload (autoload 'orgagent-decompose "orgagent" nil t)
(defun orgagent-decompose ()
  "Break down the task at point."
  (interactive)
  (orgagent--propose-with-model "decompose" (list :task (orgagent--task))))

;;;###autoload (autoload 'orgagent-goal "orgagent" nil t)
(defun orgagent-goal (goal)
  "Add GOAL, broken down, under the heading at point or to the file."
  (interactive "sGoal: ")
  (orgagent--propose-with-model
   "decompose" (list :task (orgagent--task) :goal goal)))

;;;###autoload (autoload 'orgagent-goal-from-file "orgagent" nil t)
(defun orgagent-goal-from-file (file)
  "Turn the document FILE into subtasks of the task at point."
  (interactive "fPlan from document: ")
  (orgagent--propose-with-model
   "decompose" (list :task (orgagent--task) :from_ (expand-file-name file))))

(defun orgagent--read-outcome ()
  "Ask whether a task is done, failed or blocked, and return that word."
  (cadr (read-multiple-choice "It is"
                              '((?d "done") (?f "failed") (?b "blocked")))))

;;;###autoload (autoload 'orgagent-report "orgagent" nil t)
(defun orgagent-report (outcome note)
  "Record OUTCOME, with NOTE, for the task at point.
OUTCOME is \"done\", \"failed\" or \"blocked\"."
  (interactive (list (orgagent--read-outcome) (read-string "What happened: ")))
  (let ((flag (intern (concat ":" outcome))))
    (orgagent-propose
     "report" (list :task (orgagent--task) flag t :note note :apply t))))

;;;###autoload (autoload 'orgagent-replan "orgagent" nil t)
(defun orgagent-replan (because)
  "Revise the branch at point, BECAUSE of what has failed or changed."
  (interactive "sBecause: ")
  (orgagent--propose-with-model
   "replan" (list :task (orgagent--task) :because because)))

(defun orgagent--read-skill ()
  "Return the name of a skill, chosen by completion."
  (let* ((skills (plist-get (orgagent-await "skills" nil) :skills))
         (names (mapcar (lambda (skill) (plist-get skill :name)) skills)))
    (completing-read "Skill: " names nil t)))

;;;###autoload (autoload 'orgagent-run "orgagent" nil t)
(defun orgagent-run ()
  "Choose a skill, and run it on the subtree at point."
  (interactive)
  (orgagent--propose-with-model
   "run" (list :skill (orgagent--read-skill)) (orgagent--scope)))

;;;###autoload (autoload 'orgagent-regroup "orgagent" nil t)
(defun orgagent-regroup (by)
  "Regroup the tasks under point BY tag, status, horizon or a property."
  (interactive
   (let ((keys (append '("tag" "status" "horizon") (org-buffer-property-keys))))
     (list (completing-read "Group by: " keys))))
  (orgagent--propose-with-model "reorganize" (list :by by) (orgagent--scope)))

;;;###autoload (autoload 'orgagent-reorganize "orgagent" nil t)
(defun orgagent-reorganize (instruction)
  "Have the model regroup the tasks under point by INSTRUCTION."
  (interactive "sHow should they be grouped? ")
  (orgagent--propose-with-model
   "reorganize" (list :instruction instruction) (orgagent--scope)))

;;;###autoload (autoload 'orgagent-edit-json "orgagent" nil t)
(defun orgagent-edit-json (operations)
  "Propose OPERATIONS, a list in JSON as the command `edit' takes it."
  (interactive "sOperations: ")
  (unless (string-match-p "\\`[ \t\n]*[[{]" operations)
    (user-error "That is not a JSON list of operations"))
  (orgagent--propose "edit" (list :operations operations)))

(provide 'orgagent-change)
;;; orgagent-change.el ends here
