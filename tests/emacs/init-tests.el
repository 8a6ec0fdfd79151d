;;; init-tests.el --- Giving a plan to agents -*- lexical-binding: t -*-

(require 'helpers)
(require 'orgagent-init)

(test-in-emacs init-adds-the-goal-and-shows-the-set-up
  (write-region "* Notes\n" nil "tool.org")
  (find-file "tool.org")
  (orgagent-init "Build a diff tool" "make test")
  (test-wait (with-current-buffer "tool.org" (test-has "Build a diff tool")))
  (test-shown "*orgagent init*" "claude mcp add")
  (should (test-has "make test")))
