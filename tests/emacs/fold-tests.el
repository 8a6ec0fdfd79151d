;;; fold-tests.el --- Folding finished work -*- lexical-binding: t -*-

(require 'helpers)

(defconst test-moved
  (concat "* DONE Move house\n** DONE Pack\nOutcome: twelve boxes.\n"
          "** DONE Drive\n* TODO Other\nnotes\n"))

(defun test-hidden-p (text)
  "Return non-nil if TEXT is folded away."
  (org-invisible-p (+ 2 (string-search text (buffer-string)))))

(defun test-summarise-at (title text)
  "Open TEXT unfolded, go to the heading TITLE, and have it summarised."
  (test-open text)
  (outline-show-all)
  (test-goto title)
  (test-ask "compress" (list :paths (vector buffer-file-name) :apply t))
  (should (test-has "Pack: twelve boxes.")))

(test-in-emacs a-finished-milestone-folds-down-to-its-summary
  (test-summarise-at "Move house" test-moved)
  (should (test-hidden-p "** DONE Pack"))
  (should (test-hidden-p "** DONE Drive"))
  (dolist (shown '("Summary" "- Pack" "* TODO Other" "notes"))
    (should-not (test-hidden-p shown)))
  (org-show-subtree)
  (should-not (test-hidden-p "** DONE Pack")))

(test-in-emacs nothing-folds-from-under-the-cursor
  (test-summarise-at "Drive" test-moved)
  (run-hooks 'post-command-hook)
  (should-not (test-hidden-p "** DONE Drive"))
  (goto-char (point-max))
  (run-hooks 'post-command-hook)
  (should (test-hidden-p "** DONE Drive"))
  (should-not (memq #'orgagent--fold-pending post-command-hook)))

(test-in-emacs a-group-with-open-tasks-stays-unfolded
  (test-summarise-at "Move house"
                     (string-replace "* TODO Other" "** TODO Other" test-moved))
  (should-not (test-hidden-p "** DONE Pack")))

(test-in-emacs folding-can-be-switched-off
  (let ((orgagent-fold-finished nil))
    (test-summarise-at "Move house" test-moved))
  (should-not (test-hidden-p "** DONE Pack")))
