;;; work-tests.el --- Carrying out a plan -*- lexical-binding: t -*-

(require 'helpers)

(defun test-step (heading &rest properties)
  (format "%s\n:PROPERTIES:\n:ACTION: make\n:VERIFY: made\n%s:END:\n"
          heading (apply #'concat properties)))

(defun test-bind ()
  (write-region (test-lines (concat "workers.make = 'until test -e go; "
                                    "do sleep 0.02; done; "
                                    "touch \"$ORGAGENT_TITLE\"'")
                            "checks.made = 'test -e \"$ORGAGENT_TITLE\"'")
                nil "bindings.toml")
  (orgagent-work-bindings "bindings.toml"))

(defun test-marked ()
  (cl-loop for overlay in (overlays-in (point-min) (point-max))
           for mark = (or (overlay-get overlay 'after-string) "")
           when (string-search "running" mark)
           collect (buffer-substring-no-properties (overlay-start overlay)
                                                   (overlay-end overlay))))

(defconst test-work-buffer "*orgagent work: plan.org*")

(test-in-emacs work-goes-on-while-its-plan-is-edited
  (test-open (concat "#+TODO: TODO | DONE CANCELLED\n* TODO Goal\n"
                     (test-step "** TODO first")
                     (test-step "** TODO second")
                     (test-step "** TODO third")))
  (let ((plan (current-buffer)))
    (test-bind)
    (test-goto "Goal")
    (test-press "C-c C-x / e e")
    (set-buffer plan)
    (test-wait (equal (test-marked) '("** TODO first")))
    (test-goto "first")
    (org-todo "CANCELLED")
    (goto-char (point-max))
    (insert "* Typed and not saved\n")
    (test-wait (equal (test-marked) '("** TODO second")))
    (write-region "" nil "go")
    (test-shown test-work-buffer "Finished.")
    (goto-char (test-has "running \"third\""))
    (test-press "RET")
    (set-buffer plan)
    (should (looking-at "\\*\\* DONE third"))
    (should (and (test-has "DONE Goal")
                 (test-has "Typed and not saved")
                 (buffer-modified-p)))
    (should-not (or (file-exists-p "first") (test-marked)))
    (orgagent-replay)
    (test-shown "*orgagent log*" "3 done, 1 cancelled")))

(test-in-emacs work-is-stopped-and-resumed-by-key
  (test-open (test-step "* TODO first"))
  (let ((plan (current-buffer)))
    (test-bind)
    (orgagent-work)
    (test-wait (test-marked))
    (orgagent-claims)
    (test-shown "*orgagent claim*" "running \"first\"")
    (pop-to-buffer test-work-buffer)
    (test-press "k")
    (test-wait (and (test-has "Interrupted.")
                    (not (get-buffer-process (current-buffer)))))
    (should (test-has "unknown \"first\""))
    (write-region "" nil "first")
    (test-press "g")
    (test-shown test-work-buffer "1 done in 0 steps")
    (should (with-current-buffer plan (test-has "DONE first")))))

(test-in-emacs failures-are-diagnosed-and-probed
  (test-open (concat "#+TODO: TODO FAILED | DONE\n"
                     (test-step "* DONE base" ":ID: base\n")
                     (test-step "* FAILED one" ":BLOCKER: base\n")
                     (test-step "* FAILED two" ":BLOCKER: base\n")))
  (let ((plan (current-buffer)))
    (test-bind)
    (test-press "C-c C-x / e d")
    (test-shown "*orgagent diagnose*" "check first made of \"base\"")
    (set-buffer plan)
    (orgagent-diagnose t)
    (test-shown "*orgagent diagnose*" "check failed \"base\"")
    (should-not (test-has "explanation 2"))))
