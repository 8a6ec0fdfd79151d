;;; daily-tests.el --- Inbox, week, menu and hints -*- lexical-binding: t -*-

(require 'helpers)
(require 'org-capture)

(defconst test-projects
  (test-lines "* TODO Paint the shed" "** TODO Buy paint"
              "* Errands" "** TODO Post the parcel"))

(test-in-emacs captures-are-filed-by-key-from-a-capture-target
  (let ((org-capture-templates
         `(("t" "Task" entry (file+headline ,(expand-file-name "plan.org")
                                            "Dump"))
           ("j" "Diary" entry (file+olp+datetree "journal.org")))))
    (test-open (concat test-projects
                       "* Dump\n** TODO Sand the shed\n** TODO Glue\n"))
    (let ((plan (current-buffer)))
      (test-press "C-c C-x / i")
      (test-shown "*orgagent inbox*" "1 plan.org/Paint the shed")
      (test-press "1")
      (test-wait (test-has "Inbox: 1 left"))
      (should (with-current-buffer plan
                (test-has "Buy paint\n** TODO Sand the shed\n")))
      (cl-letf (((symbol-function 'completing-read)
                 (lambda (_ choices &rest _)
                   (car (all-completions "Errands" choices)))))
        (test-press "o"))
      (test-wait (test-has "Nothing more waits"))
      (should (with-current-buffer plan (test-has "parcel\n** TODO Glue\n")))
      (test-press "u")
      (test-wait (test-has "Inbox: 1 left"))
      (should (with-current-buffer plan (test-has "Dump\n** TODO Glue\n"))))))

(test-in-emacs a-template-does-not-make-errands-an-inbox
  (let ((org-capture-templates
         `(("s" "Shop" entry (file+headline ,(expand-file-name "plan.org")
                                            "Errands")))))
    (test-open (concat test-projects "* Inbox\n** TODO Post the card\n"))
    (orgagent-inbox)
    (test-shown "*orgagent inbox*" "1 plan.org/Errands")
    (should (test-has "Inbox: 1 left"))))

(test-in-emacs the-format-of-a-report-is-typed
  (test-open "* DONE Shed\nCLOSED: [2020-01-02 Thu]\n")
  (cl-letf (((symbol-function 'org-read-date)
             (lambda (_time _as-time _from prompt &rest _)
               (should (string-search "all files" prompt))
               "2020-01-01"))
            ((symbol-function 'completing-read) (lambda (&rest _) "markdown")))
    (call-interactively #'orgagent-status-report))
  (test-shown "*orgagent status report*" "# Status from 2020-01-01"))

(test-in-emacs the-week-is-resumed-and-a-changed-task-is-left-alone
  (test-open "* TODO Print\nSCHEDULED: <2020-01-01 Wed>\n* WAITING x\n")
  (let ((plan (current-buffer)))
    (test-press "C-c C-x / v")
    (test-shown "*orgagent week*" "What you did")
    (test-press "SPC")
    (test-wait (test-has "was scheduled for 2020-01-01"))
    (kill-buffer)
    (orgagent-week)
    (test-shown "*orgagent week*" "Going on from where you stopped")
    (with-current-buffer plan
      (goto-char (point-min))
      (insert "* TODO Older\nSCHEDULED: <2019-01-01 Tue>\n"))
    (test-press "d")
    (test-wait (test-has "Older"))
    (should-not (with-current-buffer plan (test-has "DONE")))
    (test-press "d")
    (test-wait (with-current-buffer plan (test-has "DONE Older")))))

(test-in-emacs a-status-report-opens-in-a-buffer
  (test-open "* DONE Shed\nCLOSED: [2020-01-02 Thu]\n")
  (orgagent-status-report "2020-01-01" "org")
  (test-shown "*orgagent status report*" "- Shed (Thu 2 Jan)")
  (should (derived-mode-p 'org-mode)))

(test-in-emacs the-menu-leads-with-the-daily-commands
  (test-open test-plan)
  (let (screens)
    (cl-flet ((note (&rest _)
                (with-current-buffer (window-buffer transient--window)
                  (push (buffer-string) screens))))
      (advice-add 'transient--show :after #'note '((name . test-note)))
      (unwind-protect (test-press "C-c C-x / SPC SPC n")
        (advice-remove 'transient--show 'test-note)))
    (setq screens (seq-uniq (nreverse screens)))
    (should (string-search "Empty the inbox" (car screens)))
    (should-not (string-search "Compress" (car screens)))
    (should (string-search "Compress" (cadr screens)))))

(test-in-emacs review-puts-the-new-first-and-a-region-spans-files
  (test-open test-dead "a.org")
  (test-ask "prune" (list :paths (vector buffer-file-name) :queue t))
  (test-open test-dead "b.org")
  (test-ask "prune" (list :paths (vector buffer-file-name) :queue t))
  (orgagent-review)
  (test-shown "*orgagent review*" "a.org")
  (should (< (test-has "b.org") (test-has "a.org")))
  (let ((transient-mark-mode t))
    (search-forward "prune Third")
    (push-mark nil t t)
    (search-forward "prune First")
    (orgagent-review-accept))
  (test-wait (= 4 (length orgagent--proposals)))
  (should (string-search "DONE Third" (test-disk "b.org")))
  (should (string-search "DONE First" (test-disk "a.org")))
  (cl-letf (((symbol-function 'y-or-n-p) #'always)) (test-press "R"))
  (test-wait (test-has "Nothing to review"))
  (should (string-search "TODO Second" (test-disk "a.org"))))

(test-in-emacs only-trouble-is-told-and-a-blocker-is-named
  (cl-flet ((due (days)
              (format-time-string "DEADLINE: <%F>"
                                  (time-add nil (days-to-time days)))))
    (test-open
     (test-lines "* TODO Fine" (due 20) "* TODO Later" "SCHEDULED: <2099-01-01>"
                 "* TODO Huge" (due 9) ":PROPERTIES:" ":Effort: 200:00" ":END:"
                 "* TODO Plant" ":PROPERTIES:" ":BLOCKER: ids(dig)" ":END:"
                 "* TODO Dig" ":PROPERTIES:" ":ID: dig" ":END:")))
  (cl-flet ((said (title)
              (let ((why (test-ask "why" (list :task title :only_trouble t))))
                (plist-get (car (plist-get why :moves)) :text))))
    (should-not (or (said "Fine") (said "Later") (said "Dig")))
    (should (string-search "is at risk" (said "Huge"))))
  (let ((org-blocker-hook '(orgagent-blocker)))
    (test-goto "Plant")
    (org-todo "DONE")
    (should (string-search "blocked (by \"Dig\")" (test-messages)))))

(test-in-emacs what-is-left-out-is-one-key-away
  (test-open (mapconcat (lambda (number)
                          (format "* TODO Job %d\n- [X] a\n- [X] b\n"
                                  number))
                        (number-sequence 1 30) ""))
  (orgagent-propose "audit" nil)
  (test-shown "*orgagent review*" "+ shows the rest")
  (test-press "+")
  (test-shown "*orgagent audit*" "Job 30")
  (should-not (test-has "--")))

(ert-deftest advice-names-emacs-commands ()
  (pcase-dolist (`(,shell ,emacs)
                 '(("see `orgagent log --diff`" "see M-x orgagent-log")
                   ("2 to review: orgagent review"
                    "2 to review: M-x orgagent-review")
                   ("--case with its title takes it"
                    "M-x orgagent-use-case takes it")
                   ("add --model PROVIDER/NAME" "add -m in the menu")
                   ("Fix orgagent review --fast" "Fix orgagent review --fast")))
    (should (equal (orgagent--for-emacs shell) emacs))))

(test-in-emacs the-review-gives-an-audits-reason-once
  (test-open (test-lines "* TODO Sell the freezer" "Blocked by Move the samples."
                         "* TODO Move the samples"))
  (orgagent-propose "audit" nil)
  (test-shown "*orgagent review*" "depend Sell the freezer")
  (should (= 1 (how-many "which no dependency records" 1 (point-max))))
  (should-not (test-has "nothing to decide")))
