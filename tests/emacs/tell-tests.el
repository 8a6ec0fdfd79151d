;;; tell-tests.el --- Telling orgagent what happened -*- lexical-binding: t -*-

(require 'helpers)
(require 'orgagent-tell)

(defconst test-party
  (test-lines "* Party" "** TODO Book the hall" "** TODO Pay the caterer"
              "** TODO Call the caterer" "* Meeting" "- the hall is booked"
              "- we need to rent chairs"))

(test-in-emacs this-is-the-task-at-point
  (test-open test-party)
  (test-goto "Book the hall")
  (cl-letf (((symbol-function 'read-string) (lambda (&rest _) "cancel this")))
    (call-interactively #'orgagent-tell))
  (test-shown "*orgagent review*" "cancel Book the hall")
  (with-current-buffer "plan.org"
    (should (equal (buffer-string) test-party))))

(test-in-emacs a-region-is-read-as-notes
  (test-open test-party)
  (search-forward "* Meeting\n")
  (let ((transient-mark-mode t))
    (push-mark (point-max) t t)
    (call-interactively #'orgagent-tell))
  (test-shown "*orgagent review*" "done Book the hall")
  (should (test-has "Rent chairs")))

(test-in-emacs an-unclear-task-is-asked-for
  (test-open test-party)
  (cl-letf (((symbol-function 'completing-read)
             (lambda (prompt choices &rest _)
               (should (string-match-p "Pay the.* or Call the" prompt))
               (car (nth 1 choices)))))
    (orgagent-tell "the caterer is done")
    (test-shown "*orgagent review*" "done Call the caterer"))
  (should-not (test-has "done Pay the caterer")))

(test-in-emacs proposals-are-counted-and-explained-in-plain-words
  (test-open test-party)
  (orgagent-tell "the hall is booked")
  (test-shown "*orgagent review*" "done Book the hall")
  (should (string-search "1 new to review" (test-messages)))
  (should (equal (orgagent--describe-actions) "mark 1 task done"))
  (test-press "w")
  (test-shown "*orgagent why*" "proposes to mark \"Book the hall\" done"))
