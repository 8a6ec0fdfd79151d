;;; methods-tests.el --- Methods and rules -*- lexical-binding: t -*-

(require 'helpers)

(defconst test-party "* TODO Saturday
:PROPERTIES:
:OBJECTS: garden: place, hall: place, Ann: person
:END:
* Party :method:
:PROPERTIES:
:GOAL: Throw a party for {guest}
:PARAMETERS: guest: person, where: place
:ORDERED: t
:END:
** Look at the sky
:PROPERTIES:
:OBSERVE: rain
:END:
** Put up a tent
:PROPERTIES:
:WHEN: rain
:END:
** Lead {guest} to the {where}
")

(defmacro test-choosing (answers &rest body)
  "Run BODY, answering each completion with the next of ANSWERS.
Return what each offered."
  (declare (indent 1))
  `(let* ((left ,answers) (offered nil)
          (completing-read-function
           (lambda (_ choices &rest _)
             (push (all-completions "" choices) offered)
             (pop left))))
     ,@body
     (should-not left)
     (nreverse offered)))

(test-in-emacs a-past-case-is-chosen-by-completion
  (test-open "* TODO Spring fair
* DONE Autumn market
** DONE Hire the stalls
** DONE Print the posters
")
  (let ((plan (current-buffer)))
    (should (equal (test-choosing '("Autumn market")
                     (test-press "C-c C-x / - a m c"))
                   '(("Autumn market"))))
    (test-wait (with-current-buffer plan
                 (string-search "** TODO Hire the stalls" (buffer-string))))))

(test-in-emacs a-method-is-chosen-by-completion-and-an-answer-settles-a-branch
  (test-open test-party)
  (let* ((plan (current-buffer))
         (offered (test-choosing '("Party" "Ann" "hall")
                    (test-press "C-c C-x / - a m m"))))
    (should (member "Software release" (car offered)))
    (should (equal (cdr offered) '(("Ann") ("garden" "hall"))))
    (test-wait (test-has "** TODO Lead Ann to the hall"))
    (test-goto "Look at the sky")
    (should (equal (test-choosing '("no")
                     (test-press "C-c C-x / m a"))
                   '(("yes" "no"))))
    (should (test-has "DONE Look at the sky"))
    (test-press "C-c C-x / m f")
    (test-shown "*orgagent review*" "\"Put up a tent\" is not needed")
    (search-forward "is not needed")
    (test-press "a")
    (test-wait (with-current-buffer plan
                 (string-match-p "DONE Put up a tent +:cancelled:"
                                 (buffer-string))))))

(test-in-emacs a-tie-is-a-question-that-completion-answers
  (test-open (test-lines "* TODO Make tea"
                         "* Make tea :method:" "** Boil"
                         "* Make tea :method:" "** Order"))
  (let ((plan (current-buffer)))
    (test-press "C-c C-x / d")
    (test-shown "*orgagent review*" "equally well")
    (pop-to-buffer plan)
    (test-choosing '("Make tea  plan.org:4") (test-press "C-c C-x / - a m m"))
    (test-wait (test-has "** TODO Order"))))

(test-in-emacs a-method-gives-a-new-goal-and-the-list-leads-to-it
  (test-open "#+TITLE: Work\n")
  (test-choosing '("Software release" "3.1") (test-press "C-c C-x / - a m m"))
  (test-wait (test-has "** TODO Announce 3.1"))
  (should (test-has "* TODO Release 3.1"))
  (test-press "C-c C-x / m s")
  (test-shown "*orgagent methods*" "Software release")
  (search-forward "Software release")
  (test-press "RET")
  (should (with-current-buffer "software.org"
            (looking-at "\\* Software release"))))

(test-in-emacs a-method-is-learned-for-review
  (test-open
   (test-lines "* DONE Host the Oslo meetup" "** DONE Book Oslo" "** DONE Talk"
               "* DONE Host the Rome meetup" "** DONE Book Rome"
               "** DONE Talk"))
  (test-press "C-c C-x / m l")
  (test-shown "*orgagent review*" "+** Book {name}"))

(test-in-emacs competing-rules-are-shown-together-with-their-sources
  (let ((skills (expand-file-name "orgagent/skills/"
                                  (getenv "XDG_CONFIG_HOME"))))
    (make-directory skills t)
    (dolist (name '("early" "late"))
      (write-region (test-lines "#+TRIGGER: done" "#+MATCH: contested"
                                "* Operations"
                                (concat "- set-property :: WHICH=" name))
                    nil (concat skills name ".org"))))
  (test-open "* TODO Ship :contested:\n")
  (test-finish "Ship")
  (save-buffer)
  (test-wait (cdr (plist-get (test-ask "review" nil) :proposals)))
  (orgagent-review)
  (test-shown "*orgagent review*" "One of 2 competing proposals")
  (should (and (test-has "early.org") (test-has "late.org"))))
