;;; orgagent-change.el --- Change the plan at point  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Commands whose proposals go to the review buffer.

;;; Code:

(require 'orgagent-request)

;;;###autoload (autoload 'orgagent-audit "orgagent" nil t)
(defun orgagent-audit ()
  "Review the plan at point: what is blocked, overdue or untidy."
  (interactive)
  (apply #'orgagent--with-model "audit" (orgagent--scope)))

;;;###autoload (autoload 'orgagent-compress "orgagent" nil t)
(defun orgagent-compress ()
  "Summarise the finished work in the subtree at point."
  (interactive)
  (apply #'orgagent--with-model "compress" (orgagent--scope)))

;;;###autoload (autoload 'orgagent-archive "orgagent" nil t)
(defun orgagent-archive ()
  "Summarise the finished work in the subtree at point, and archive it."
  (interactive)
  (apply #'orgagent--with-model "compress" :archive t (orgagent--scope)))

;;;###autoload (autoload 'orgagent-restore "orgagent" nil t)
(defun orgagent-restore ()
  "Bring back what was archived from the subtree at point."
  (interactive)
  (orgagent-propose "restore" (append (orgagent--scope) (orgagent--changing))))

;;;###autoload (autoload 'orgagent-prune "orgagent" nil t)
(defun orgagent-prune ()
  "Cancel the dead branches in the subtree at point."
  (interactive)
  (apply #'orgagent--with-model "prune" (orgagent--scope)))

;;;###autoload (autoload 'orgagent-decompose "orgagent" nil t)
(defun orgagent-decompose ()
  "Break down the task at point."
  (interactive)
  (orgagent--with-model "decompose" :task (orgagent--task)))

;;;###autoload (autoload 'orgagent-goal "orgagent" nil t)
(defun orgagent-goal (goal)
  "Add GOAL, broken down, under the heading at point or to the file."
  (interactive "sGoal: ")
  (orgagent--with-model "decompose" :task (orgagent--task) :goal goal))

;;;###autoload (autoload 'orgagent-goal-from-file "orgagent" nil t)
(defun orgagent-goal-from-file (file)
  "Turn the document FILE into subtasks of the task at point."
  (interactive "fPlan from document: ")
  (orgagent--with-model "decompose" :task (orgagent--task) :from_ (expand-file-name file)))

;;;###autoload (autoload 'orgagent-report "orgagent" nil t)
(defun orgagent-report (outcome note)
  "Record OUTCOME, with NOTE, for the task at point.
OUTCOME is \"done\", \"failed\" or \"blocked\"."
  (interactive (list (cadr (read-multiple-choice "It is" '((?d "done") (?f "failed") (?b "blocked"))))
                     (read-string "What happened: ")))
  (orgagent-propose "report" (list :task (orgagent--task) (intern (concat ":" outcome)) t :note note :apply t)))

;;;###autoload (autoload 'orgagent-replan "orgagent" nil t)
(defun orgagent-replan (because)
  "Revise the branch at point, BECAUSE of what has failed or changed."
  (interactive "sBecause: ")
  (orgagent--with-model "replan" :task (orgagent--task) :because because))

;;;###autoload (autoload 'orgagent-run "orgagent" nil t)
(defun orgagent-run ()
  "Choose a skill, and run it on the subtree at point."
  (interactive)
  (let ((names (mapcar (lambda (skill) (plist-get skill :name)) (plist-get (orgagent-await "skills" nil) :skills))))
    (apply #'orgagent--with-model "run" :skill (completing-read "Skill: " names nil t) (orgagent--scope))))

;;;###autoload (autoload 'orgagent-regroup "orgagent" nil t)
(defun orgagent-regroup (by)
  "Regroup the tasks under point BY tag, status, horizon or a property."
  (interactive (list (completing-read "Group by: " (append '("tag" "status" "horizon") (org-buffer-property-keys)))))
  (apply #'orgagent--with-model "reorganize" :by by (orgagent--scope)))

;;;###autoload (autoload 'orgagent-reorganize "orgagent" nil t)
(defun orgagent-reorganize (instruction)
  "Have the model regroup the tasks under point by INSTRUCTION."
  (interactive "sHow should they be grouped? ")
  (apply #'orgagent--with-model "reorganize" :instruction instruction (orgagent--scope)))

;;;###autoload (autoload 'orgagent-edit-json "orgagent" nil t)
(defun orgagent-edit-json (operations)
  "Propose OPERATIONS, a list in JSON as the command `edit' takes it."
  (interactive "sOperations: ")
  (unless (string-match-p "\\`[ \t\n]*[[{]" operations)
    (user-error "That is not a JSON list of operations"))
  (orgagent-propose "edit" (append (list :operations operations) (orgagent--changing))))

(defun orgagent--tidy (switches)
  "Tidy the subtree at point by the chosen rules.
SWITCHES are those of `orgagent-tidy'."
  (interactive (list (transient-args 'orgagent-tidy)))
  (let ((request (orgagent--scope (transient-arg-value "--scope=" switches))))
    (dolist (switch switches)
      (string-match "\\`--\\([^=]+\\)\\(?:=\\(.*\\)\\)?" switch)
      (let ((name (match-string 1 switch))
            (value (or (match-string 2 switch) t)))
        (unless (equal name "scope")
          (setq request (plist-put request (intern (concat ":" (string-replace "-" "_" name)))
                                   (cond ((string-prefix-p "rename" name) (vector value))
                                         ((and (equal name "refile") (string-match-p "\\.org\\(?:::\\|\\'\\)" value))
                                          (expand-file-name value))
                                         (t value)))))))
    (orgagent-propose "tidy" request)))

;;;###autoload (autoload 'orgagent-tidy "orgagent" nil t)
(transient-define-prefix orgagent-tidy ()
  "Choose rules, and tidy the subtree at point by them."
  [["Rules"
    ("a" "Archive older than" "--archive=")
    ("s" "Sort by" "--sort=" :choices ("status" "priority" "deadline" "scheduled" "effort" "title"))
    ("f" "Refile to" "--refile=")
    ("m" "Merge duplicates" "--merge")
    ("x" "Split above so many" "--split=")]
   [""
    ("c" "Refresh cookies" "--cookies")
    ("p" "Repair" "--repair")
    ("t" "Rename tag OLD=NEW" "--rename-tag=")
    ("k" "Rename keyword OLD=NEW" "--rename-keyword=")
    ("d" "Shift dates by" "--shift=")]]
  ["Tidy"
   ("n" "Named rules" "--rules=")
   ("-s" "Scope" "--scope=" :choices ("task" "file" "all"))
   ("-m" "Only what matches" "--match=")
   ("-a" "Apply without review" "--apply")
   ("RET" "Go" orgagent--tidy)])

(provide 'orgagent-change)
;;; orgagent-change.el ends here
