;;; connection-tests.el --- The daemon's life -*- lexical-binding: t -*-

(require 'helpers)

(test-in-emacs the-daemon-and-the-command-line-follow-orgs-settings
  (let ((org-agenda-files (list (expand-file-name "agenda.org")))
        (org-todo-keywords '((sequence "OFFEN(o)" "|" "FERTIG" "CANCELLED")))
        (org-archive-location "attic.org::")
        (org-log-done 'time))
    (write-region (test-lines "* Haus" "** FERTIG a" "** OFFEN b" "** TODO c"
                              "* CANCELLED x" "** OFFEN y")
                  nil "agenda.org")
    (test-ask "next" nil)
    (should (equal (test-shell "orgagent" "next")
                   "agenda.org:3: OFFEN b  in Haus\n"))
    (test-shell "orgagent" "prune" "--apply")
    (should (string-search "** CANCELLED y\nCLOSED: ["
                           (test-disk "agenda.org")))
    (test-shell "orgagent" "compress" "--archive" "--apply")
    (should (string-search "* FERTIG a" (test-disk "attic.org")))))

(test-in-emacs a-daemon-killed-in-mid-call-fails-the-call-and-comes-back
  (test-open test-finished)
  (goto-char (point-max))
  (insert "* TODO Unsaved\n")
  (let (problem)
    (orgagent-call "compress" (test-slow-request) #'ignore
                   :else (lambda (why) (setq problem why)))
    (test-wait (orgagent--progress))
    (kill-process (test-daemon))
    (should (equal (test-wait problem) "the daemon has stopped")))
  (test-wait (orgagent--ready-p))
  (should (= 2 (length (plist-get (test-ask "next" nil) :tasks))))
  (should-not (test-has "Summary")))

(test-in-emacs the-daemon-ends-with-its-last-emacs
  (test-open test-plan)
  (let ((daemon (test-daemon)))
    (orgagent-mode -1)
    (test-wait (not (process-live-p daemon)))
    (should (zerop (process-exit-status daemon))))
  (test-other-emacs '(test-wait (orgagent--ready-p))
                    '(let ((pid (process-id (test-daemon))))
                       (write-region (number-to-string pid) nil "pid")))
  (let ((pid (string-to-number (test-disk "pid"))))
    (test-wait (member (alist-get 'state (process-attributes pid))
                       '(nil "Z")))))

(test-in-emacs two-emacsen-share-a-daemon
  (test-open test-finished)
  (test-other-emacs '(find-file "plan.org") '(test-ask "compress" '(:apply t))
                    '(test-wait (test-has "Summary"))
                    '(test-wait (not (test-daemon))))
  (test-wait (test-has "Summary"))
  (should (verify-visited-file-modtime))
  (test-pause 1.3)
  (should (plist-get (test-ask "next" nil) :tasks)))

(test-in-emacs a-missing-program-and-a-mismatch-say-what-to-do
  (test-open test-plan)
  (orgagent-mode -1)
  (let ((orgagent-program "no-such-program"))
    (should (string-search "set orgagent-program" (test-ask "next" nil))))
  (let ((orgagent--protocol 0))
    (should (string-search "upgrade the Emacs package" (test-ask "next" nil))))
  (let ((process-environment
         (cons "ORGAGENT_CONFIG=/no/such/config" process-environment)))
    (should (string-search "cannot read the config" (test-ask "next" nil)))))
