;;; planning-tests.el --- Planning from the menu -*- lexical-binding: t -*-

(require 'helpers)

(defconst test-waiting
  (test-lines "* TODO Dig" ":PROPERTIES:" ":ID: dig" ":END:"
              "* TODO Plant" ":PROPERTIES:" ":BLOCKER: ids(dig)" ":END:"))

(test-in-emacs a-dependency-is-added-by-completion
  (test-open "* TODO 掘る\n" "other.org")
  (test-open "* TODO Plant\n")
  (let ((completing-read-function
         (lambda (_ choices &rest _) (car (all-completions "掘" choices)))))
    (test-press "C-c C-x / b"))
  (test-wait (test-has ":BLOCKER:  ids("))
  (should (equal '("掘る") (test-next-titles))))

(test-in-emacs org-blocks-by-the-graph-when-asked-to
  (test-open test-waiting)
  (let ((org-blocker-hook '(orgagent-blocker)))
    (test-goto "Plant")
    (should (org-entry-blocked-p))
    (test-finish "Plant")
    (should (test-has "TODO Plant"))
    (test-finish "Dig" "Plant")
    (should (test-has "DONE Plant"))))

(test-in-emacs why-links-its-sources-and-shows-through-eldoc
  (test-open test-waiting)
  (test-goto "Plant")
  (let (said (plan (current-buffer)))
    (should (run-hook-with-args-until-success
             'eldoc-documentation-functions
             (lambda (text &rest _) (setq said text))))
    (should (equal (test-wait said)
                   "\"Plant\" cannot be started now: it waits for \"Dig\"."))
    (test-press "C-c C-x / w")
    (test-shown "*orgagent why*" "Start with")
    (search-forward "Start with")
    (test-press "RET")
    (should (with-current-buffer plan (looking-at "\\* TODO Dig")))))

(test-in-emacs each-question-has-a-key
  (test-open test-waiting)
  (let ((plan (current-buffer)))
    (pcase-dolist (`(,keys ,name ,text)
                   '(("h" "horizons" "undated: 2 tasks")
                     ("x" "context" "## Task")
                     (", s" "status" "1 Emacs connected")
                     (", d" "doctor" "chain intact")
                     (", k" "skills" "compress")
                     (", e" "eval" "rules")))
      (pop-to-buffer plan)
      (test-press (concat "C-c C-x / " keys))
      (test-shown (format "*orgagent %s*" name) text))))

(test-in-emacs a-task-is-decomposed-reported-on-and-replanned
  (test-open "* TODO Tea :oneof:\n- Boil it\n- Order it\n")
  (test-press "C-c C-x / - a d")
  (test-wait (test-has "** TODO Order it"))
  (test-goto "Boil it")
  (orgagent-report "failed" "no kettle")
  (test-wait (test-has "Failed: no kettle"))
  (test-press "C-c C-x / P p o w e r RET")
  (test-shown "*orgagent review*" "is untried")
  (test-press "w")
  (test-shown "*orgagent why*" "proposes to replan"))

(test-in-emacs the-subtree-at-point-is-tidied-and-regrouped
  (test-open (test-lines "* Here" "** TODO B :x:" "** TODO A :y:"
                         "* There" "** TODO D :x:" "** TODO C"))
  (test-press "C-c C-x / T s t i t l e RET t x = z RET - a RET")
  (test-wait (test-has (test-lines "** TODO A :y:" "** TODO B :z:"
                                   "* There" "** TODO D :x:" "** TODO C")))
  (test-goto "Here")
  (test-press "C-c C-x / - a B t a g RET")
  (test-wait (test-has "*** TODO B :z:\n* There\n** TODO D"))
  (orgagent-edit-json
   "{\"op\": \"add-note\", \"task\": \"There\", \"text\": \"by JSON\"}")
  (test-shown "*orgagent review*" "by JSON"))
