;;; git-tests.el --- History from git -*- lexical-binding: t -*-

(require 'helpers)
(require 'orgagent-forecast)
(require 'orgagent-guided)

(defun test-days-ago (days)
  (format-time-string "%F" (time-subtract nil (days-to-time days))))

(defun test-commit (days-ago)
  (test-shell "git" "add" "plan.org")
  (test-shell "git" "-c" "user.name=Test" "-c" "user.email=test@example.org"
              "commit" "-q" "-m" "Change the plan"
              "--date" (concat (test-days-ago days-ago) "T12:00:00")))

(defun test-open-committed-plan ()
  "Open a plan with no stamps, of whose nine steps five were closed in commits."
  (test-shell "git" "init" "-q")
  (let (text)
    (dotimes (closed 6)
      (setq text "* Shed :plan:\n")
      (dotimes (step 9)
        (setq text (format "%s** %s Step %d\n"
                           text (if (< step closed) "DONE" "TODO") step)))
      (write-region text nil "plan.org")
      (test-commit (- 12 (* 2 closed))))
    (test-open text)))

(test-in-emacs a-forecast-learns-of-a-commit-that-changes-no-file
  (test-open-committed-plan)
  (test-goto "Shed")
  (orgagent-forecast)
  (test-shown "*orgagent forecast*" "Git commits show 5 of them")
  (switch-to-buffer "plan.org")
  (test-finish "Step 5")
  (save-buffer)
  (test-goto "Shed")
  (orgagent-forecast)
  (test-shown "*orgagent forecast*" "Finish of 3 open tasks")
  (should (test-has "Git commits show 5 of them"))
  (test-commit 1)
  (switch-to-buffer "plan.org")
  (orgagent-forecast)
  (test-shown "*orgagent forecast*" "Git commits show 6 of them"))

(test-in-emacs why-gives-the-day-of-a-commit-despite-unsaved-edits
  (test-open-committed-plan)
  (test-goto "Step 0")
  (beginning-of-line)
  (insert "** TODO Unsaved\n")
  (test-goto "Step 4")
  (orgagent-why)
  (test-shown "*orgagent why*" (concat "closed on " (test-days-ago 2))))

(test-in-emacs the-week-lists-what-commits-closed
  (test-open-committed-plan)
  (orgagent-week)
  (test-shown "*orgagent week*" "Step 4")
  (should (test-has "Step 2"))
  (should-not (test-has "Step 1")))

;;; git-tests.el ends here
