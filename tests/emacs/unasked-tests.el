;;; unasked-tests.el --- What the mode does unasked -*- lexical-binding: t -*-

(require 'helpers)
(require 'org-capture)

(defun test-case (name)
  (with-temp-buffer
    (insert-file-contents
     (expand-file-name (concat "../cases/harm/" name)
                       (file-name-directory (locate-library "helpers"))))
    (buffer-string)))

(test-in-emacs a-file-that-is-only-visited-is-left-alone
  (write-region "* TODO In the agenda\n" nil "agenda.org")
  (make-directory "below")
  (test-open (concat test-plan "DEADLINE: <2020-01-01 Wed>\n")
             "below/readme.org")
  (test-finish "Drive" "Move house")
  (let ((text (buffer-string)))
    (test-pause 1.2)
    (should (equal (buffer-string) text)))
  (should (equal (test-next-titles) '("In the agenda")))
  (should-not (orgagent--watched-p))
  (should (plist-get (test-ask "compress"
                               (list :task (orgagent--task) :apply t))
                     :applied)))

(test-in-emacs a-file-added-to-an-agenda-folder-is-watched
  (test-open "* TODO First\n")
  (write-region test-plan nil "later.org")
  (test-wait (member "Drive" (test-next-titles)))
  (test-pause 0.3)
  (write-region (string-replace "TODO" "DONE" test-plan) nil "later.org")
  (test-wait (string-search "Pack: twelve boxes." (test-disk "later.org"))))

(test-in-emacs nothing-happens-during-a-capture
  (test-open test-plan)
  (let ((plan (current-buffer))
        (org-capture-templates
         `(("t" "Task" entry (file+headline ,buffer-file-name "Other")
            "* TODO %?"))))
    (test-finish "Drive" "Move house")
    (org-capture nil "t")
    (insert "Half a thought")
    (test-pause 1.2)
    (should-not (with-current-buffer plan (test-has "Summary")))
    (org-capture-finalize)
    (set-buffer plan)
    (test-wait (test-has "Summary"))
    (should (test-has "** TODO Half a thought"))))

(test-in-emacs a-capture-target-is-no-milestone
  (let ((org-capture-templates
         '(("t" "Task" entry (file+olp "plan.org" "Move house") "* TODO %?"))))
    (test-open (string-replace "TODO Move" "Move" test-plan))
    (test-finish "Drive")
    (test-pause 1.2)
    (should-not (test-has "Summary"))
    (should-not (string-search "reached" (test-messages)))))

(test-in-emacs cookies-follow-the-users-settings
  (let ((org-hierarchical-todo-statistics nil))
    (test-open (test-case "flat-statistics.org"))
    (test-finish "a2" "A")
    (test-wait (string-search "reached" (test-messages)))
    (should (test-has "* Project [3/5]"))))

(test-in-emacs a-second-emacs-changes-nothing-for-the-first
  (setq-default org-todo-keywords
                '((sequence "TODO" "NEXT" "PROJ" "WAITING" "|" "DONE")))
  (unwind-protect
      (progn
        (test-open (test-case "second-emacs.org"))
        (test-other-emacs '(test-wait (orgagent--ready-p)))
        (test-finish "Get the bank statement" "File it")
        (save-buffer)
        (test-pause 1.2)
        (should (test-has "Tax return 2026 [2/3]"))
        (should-not (string-search "reached" (test-messages)))
        (should (string-search "NEXT Collect receipts"
                               (test-shell "orgagent" "next" "--limit" "50"))))
    (setq-default org-todo-keywords '((sequence "TODO" "DONE")))))

(test-in-emacs the-audit-reaches-the-person-and-a-plans-note-is-folded
  (test-open (concat "* Leave :plan:\n" (string-replace "* " "** " test-plan)
                     "** TODO Late\nDEADLINE: <2020-01-01 Wed>\n"))
  (test-finish "Drive" "Move house")
  (test-wait (test-has "Audit of"))
  (should (org-invisible-p (1+ (test-has "Audit of"))))
  (should-not (org-invisible-p (1+ (test-has "Summary"))))
  (test-wait (string-search "1 finding in M-x orgagent-review" (test-messages)))
  (save-buffer)
  (kill-buffer)
  (find-file (expand-file-name "plan.org" folder))
  (test-wait (org-invisible-p (1+ (test-has "Audit of"))))
  (orgagent-review)
  (test-shown "*orgagent review*" "Late: was due on 2020-01-01"))

(test-in-emacs undo-keeps-to-the-buffers-file
  (test-open test-dead "first.org")
  (let ((first (current-buffer)))
    (test-ask "prune" (list :paths (vector buffer-file-name) :apply t))
    (test-open test-dead "second.org")
    (test-ask "prune" (list :paths (vector buffer-file-name) :apply t))
    (with-current-buffer first
      (orgagent-undo)
      (test-wait (test-has "TODO First")))
    (should (test-has "DONE First"))))

(test-in-emacs accepting-all-says-what-that-includes
  (test-open test-dead)
  (test-ask "prune" '(:queue t))
  (orgagent-review)
  (test-shown "*orgagent review*" "prune Third")
  (let (question)
    (cl-letf (((symbol-function 'y-or-n-p)
               (lambda (text) (setq question text) nil)))
      (test-press "A"))
    (should (string-match-p "Accept all: prune 3 tasks (3 in .*plan\\.org)"
                            question)))
  (should (= 3 (length (plist-get (test-ask "review" nil) :proposals)))))

(test-in-emacs closing-a-task-stops-the-clock-that-runs-on-it
  (test-open test-plan)
  (test-goto "Other")
  (org-clock-in)
  (test-ask "report" (list :task (orgagent--task) :done t :apply t))
  (should (test-has "DONE Other"))
  (should-not (org-clocking-p))
  (should-not (memq 'org-mode-line-string global-mode-string)))

(test-in-emacs a-file-is-watched-as-soon-as-it-joins-the-agenda
  (make-directory "below")
  (test-open test-plan "below/side.org")
  (should-not (orgagent--watched-p))
  (push buffer-file-name org-agenda-files)
  (test-wait (orgagent--watched-p))
  (test-finish "Drive" "Move house")
  (test-wait (test-has "Pack: twelve boxes.")))
