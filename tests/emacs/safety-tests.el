;;; safety-tests.el --- Hard links and the journal -*- lexical-binding: t -*-

(require 'helpers)

(test-in-emacs a-write-through-a-buffer-keeps-hard-links
  (test-open test-finished)
  (add-name-to-file "plan.org" "other-name")
  (test-ask "compress" (list :paths (vector buffer-file-name) :apply t))
  (should (test-has "Pack: twelve boxes."))
  (should (equal (test-disk "other-name") (test-disk))))

(test-in-emacs forgetting-removes-the-text-that-undo-needs
  (test-open test-finished)
  (test-ask "compress" (list :paths (vector buffer-file-name) :apply t))
  (orgagent-forget "30d")
  (test-shown "*orgagent log*" "of 0 log records")
  (orgagent-forget "")
  (test-shown "*orgagent log*" "of 1 log record")
  (should (string-search "no longer in the journal" (test-ask "undo" nil))))
