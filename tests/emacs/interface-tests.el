;;; interface-tests.el --- Menu, review, Flymake -*- lexical-binding: t -*-

(require 'helpers)

(test-in-emacs proposals-are-reviewed-by-key
  (test-open test-dead)
  (let ((plan (current-buffer)))
    (test-press "C-c C-x / p")
    (test-shown "*orgagent review*" "prune Third")
    (should (test-has "its parent \"Gone\" is cancelled"))
    (should (test-has "plan.org:1: Gone is cancelled"))
    (let ((added (1+ (test-has "+** DONE First"))))
      (should (eq 'diff-added (get-text-property added 'font-lock-face))))
    (test-wait (equal (orgagent--lighter) " OA[3]"))
    (test-press "a")
    (test-wait (not (test-has "prune First")))
    (test-press "r")
    (test-wait (not (test-has "prune Second")))
    (test-press "RET")
    (should (and (eq (window-buffer) plan)
                 (with-current-buffer plan (looking-at "\\*\\* TODO Third"))))
    (pop-to-buffer "*orgagent review*")
    (cl-letf (((symbol-function 'y-or-n-p) #'always)) (test-press "A"))
    (test-wait (test-has "Nothing to review"))
    (should (with-current-buffer plan
              (and (test-has "DONE First")
                   (test-has "TODO Second")
                   (test-has "DONE Third"))))
    (test-press "u")
    (test-wait (with-current-buffer plan (test-has "TODO Third")))
    (test-wait (test-has "prune Third"))
    (test-press "u")
    (test-wait (test-has "prune First"))
    (should-not (test-has "prune Second"))
    (test-wait (equal (orgagent--lighter) " OA[2]"))))

(test-in-emacs the-menu-works-from-the-agenda
  (test-open (concat test-dead
                     "* TODO Job\n** DONE a\nOutcome: twelve boxes.\n** DONE b\n"
                     "* TODO Else\n** DONE c\nOutcome: seven crates.\n** DONE d\n"))
  (let ((plan (current-buffer)) (org-agenda-files (list buffer-file-name)))
    (org-todo-list)
    (search-forward "Job")
    (test-press "C-c C-x / - a c")
    (set-buffer plan)
    (test-wait (test-has "a: twelve boxes."))
    (should-not (test-has "c: seven crates."))))

(test-in-emacs findings-show-through-flymake
  (test-open test-plan)
  (goto-char (point-max))
  (insert "* TODO Late\nDEADLINE: <2020-01-01 Wed>\n")
  (let ((diagnostic (car (test-wait (flymake-diagnostics)))))
    (should (string-search "was due on 2020-01-01"
                           (flymake-diagnostic-text diagnostic)))
    (should (= 8 (line-number-at-pos (flymake-diagnostic-beg diagnostic)))))
  (test-finish "Late")
  (test-wait (not (flymake-diagnostics)))
  (orgagent-mode -1)
  (should-not (or flymake-mode
                  (memq #'orgagent--after-change after-change-functions))))

(test-in-emacs lines-of-an-answer-lead-to-their-tasks
  (test-open test-plan)
  (let ((plan (current-buffer)))
    (orgagent-tree)
    (test-shown "*orgagent tree*" "plan.org:4:")
    (test-press "n n RET")
    (should (with-current-buffer plan (looking-at "\\*\\* TODO Drive")))))

(test-in-emacs the-review-opens-on-what-was-just-proposed
  (test-open test-dead "old.org")
  (test-ask "prune" (list :paths (vector buffer-file-name) :queue t))
  (test-open test-finished)
  (orgagent-propose "compress" (list :paths (vector buffer-file-name)))
  (test-shown "*orgagent review*" "summarise")
  (test-wait (looking-at-p "summarise"))
  (should-not (test-has "old.org  old.org")))

(test-in-emacs a-command-on-all-files-says-that-it-left-this-one-out
  (test-open test-dead)
  (orgagent-propose "prune" '(:apply t))
  (test-wait (string-search "applied 3" (test-messages)))
  (should-not (string-search "left out" (test-messages)))
  (make-directory "below")
  (test-open test-dead "below/side.org")
  (orgagent-propose "prune" '(:apply t))
  (test-wait (string-search "side.org was left out" (test-messages)))
  (should (equal (buffer-string) test-dead)))

(test-in-emacs an-org-buffer-without-a-file-does-not-mean-all-files
  (test-open test-dead)
  (switch-to-buffer (generate-new-buffer "draft"))
  (insert test-dead)
  (org-mode)
  (should-error (orgagent-prune) :type 'user-error)
  (should-not (plist-get (test-ask "review" nil) :proposals)))

(test-in-emacs the-list-opens-from-a-file-that-is-not-saved-yet
  (test-open test-plan)
  (find-file "new.org")
  (test-press "C-c C-x / n")
  (test-shown "*Org Agenda*" "Drive"))

(test-in-emacs with-no-agenda-the-advice-is-for-emacs
  (let ((org-agenda-files nil))
    (should (string-match-p "\\`no files to read; .*C-c \\[.*org-agenda-files"
                            (test-ask "next" nil)))))

(test-in-emacs with-nothing-to-undo-the-advice-is-for-emacs
  (test-open test-dead)
  (test-ask "prune" '(:apply t))
  (test-open test-plan "other.org")
  (orgagent-undo)
  (test-wait (string-match-p "nothing to undo in .*other\\.org; C-u "
                             (test-messages)))
  (should-not (string-search "--change" (test-messages))))
