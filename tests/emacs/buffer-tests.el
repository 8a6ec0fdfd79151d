;;; buffer-tests.el --- Live buffers -*- lexical-binding: t -*-

(require 'helpers)

(test-in-emacs a-milestone-is-audited-without-a-save
  (test-open test-plan)
  (test-finish "Drive" "Move house")
  (test-wait (test-has "Pack: twelve boxes."))
  (should-not (test-has "orgagent audit"))
  (should (buffer-modified-p))
  (should (equal (test-disk) test-plan))
  (test-wait (string-search "milestone \"Move house\" reached"
                            (test-messages))))

(test-in-emacs cycling-through-done-sets-off-nothing
  (test-open test-plan)
  (let ((orgagent-settle-seconds 2))
    (test-goto "Move house")
    (org-shiftright)
    (should (org-entry-is-done-p))
    (test-ask "next" nil)
    (test-pause 0.3)
    (org-shiftright)
    (org-shiftright)
    (test-pause 2.8))
  (should (equal (buffer-string) test-plan))
  (should-not (plist-get (test-ask "log" nil) :entries)))

(test-in-emacs the-audit-waits-for-the-log-note
  (test-open (concat "#+STARTUP: lognotedone\n"
                     (string-replace "TODO Drive" "DONE Drive" test-plan)))
  (let ((plan (current-buffer)))
    (test-finish "Move house")
    (let ((this-command (bound-and-true-p org-log-note-this-command)))
      (org-add-log-note))
    (test-pause 1.2)
    (should-not (with-current-buffer plan (test-has "Summary")))
    (with-current-buffer "*Org Note*"
      (insert "All went well")
      (org-store-log-note))
    (set-buffer plan)
    (test-wait (test-has "Summary"))
    (should (test-has "All went well"))))

(test-in-emacs a-change-is-one-undo-step-and-keeps-the-users-place
  (test-open (concat "* TODO First\nabove\n" test-finished))
  (goto-char (point-max))
  (insert "typed")
  (org-overview)
  (test-goto "Other")
  (org-show-entry)
  (let ((before (buffer-substring-no-properties 1 (point-max)))
        (heading (point-marker)))
    (push-mark (+ (point) 7) t t)
    (org-narrow-to-subtree)
    (test-ask "compress" '(:apply t))
    (should (test-has "Pack: twelve boxes."))
    (should (equal (buffer-string) "* TODO Other\nnotes\ntyped"))
    (should (= (point) heading (point-min) (- (mark) 7)))
    (widen)
    (should-not (org-invisible-p (point)))
    (should-not (org-invisible-p (1- (point))))
    (dolist (hidden '("above" "Summary" "** DONE Pack"))
      (should (org-invisible-p (1+ (string-search hidden (buffer-string))))))
    (deactivate-mark)
    (let ((last-command nil)) (undo))
    (should (equal (buffer-string) before))))

(test-in-emacs a-clean-buffer-is-saved-without-hooks-that-change-text
  (test-open (concat test-finished "trailing   "))
  (add-hook 'before-save-hook #'delete-trailing-whitespace nil t)
  (setq-local require-final-newline t)
  (test-ask "compress" '(:apply t))
  (should-not (buffer-modified-p))
  (should (verify-visited-file-modtime))
  (should (string-match-p "Pack: twelve boxes\\(.\\|\n\\)*trailing   \\'"
                          (test-disk))))

(test-in-emacs cjk-emoji-and-crlf-survive-any-print-settings
  (let ((text "* DONE 引っ越し 👩‍👩‍👧\n** DONE 运输 🚚\n")
        (more "** DONE 荷造り \"é\" \\n\nOutcome: 掃除も終了 🧹.\n")
        (print-escape-multibyte t)
        (print-escape-control-characters t)
        (print-circle t))
    (test-open text nil 'utf-8-dos)
    (goto-char (point-max))
    (insert more)
    (test-ask "compress" '(:apply t))
    (should (test-has "荷造り \"é\" \\n: 掃除も終了 🧹."))
    (save-buffer)
    (test-ask "undo" nil)
    (should (equal (test-disk)
                   (encode-coding-string (concat text more) 'utf-8-dos)))))

(test-in-emacs the-command-line-goes-through-the-buffer
  (test-open test-finished)
  (goto-char (point-max))
  (insert "* TODO Unsaved\n")
  (test-pause 0.6)
  (should (string-search "Unsaved"
                         (test-shell "orgagent" "next" buffer-file-name)))
  (test-shell "orgagent" "compress" "--apply" buffer-file-name)
  (should (and (test-has "Summary") (test-has "Unsaved")))
  (should (equal (test-disk) test-finished))
  (test-shell "orgagent" "undo")
  (should-not (test-has "Summary")))

(test-in-emacs a-stale-buffer-is-reread-and-never-asked-about
  (test-open test-plan)
  (test-shell "sh" "-c" "sed -i.old 's/TODO [DM]/DONE X/' plan.org")
  (test-wait (test-has "Summary"))
  (should (verify-visited-file-modtime))
  (should (equal (test-disk) (buffer-string))))

(test-in-emacs changes-that-hooks-miss-are-still-seen
  (test-open test-plan)
  (let ((inhibit-modification-hooks t))
    (goto-char (point-max))
    (insert "* TODO Hidden\n"))
  (with-current-buffer (clone-indirect-buffer "clone" nil)
    (goto-char (point-max))
    (insert "* TODO Cloned\n")
    (kill-buffer))
  (should (equal (test-next-titles)
                 '("Drive" "Other" "Hidden" "Cloned"))))

(test-in-emacs a-buffer-that-cannot-be-sent-is-not-written
  (test-open test-finished)
  (goto-char (point-max))
  (insert (unibyte-string 255))
  (let ((before (buffer-string)))
    (should (string-search "could not share" (test-ask "compress" '(:apply t))))
    (should (equal (buffer-string) before))
    (should (equal (test-disk) test-finished))))

(test-in-emacs a-frame-over-the-limit-is-refused-and-the-connection-lives
  (test-open test-plan)
  (let ((request (list :match (make-string 17000000 ?a))))
    (should (string-search "16 MB" (test-ask "next" request))))
  (should (plist-get (test-ask "next" nil) :tasks)))

(test-in-emacs a-reply-over-the-limit-of-a-frame-arrives-whole
  (let ((title (apply #'concat (make-list 30000 "é\"\\漢")))
        (large-file-warning-threshold nil))
    (test-open (mapconcat (lambda (number) (format "* TODO %d %s\n" number title))
                          (number-sequence 1 60) ""))
    (let ((headlines (plist-get (test-ask "tree" nil) :headlines)))
      (should (= (length headlines) 60))
      (should (equal (plist-get (car (last headlines)) :title)
                     (concat "60 " title)))
      (should-not (orgagent--conn-pieces orgagent--conn)))))

(test-in-emacs typing-goes-on-during-a-slow-model-call
  (test-open test-finished)
  (let (answer)
    (orgagent-call "compress" (test-slow-request)
                   (lambda (reply) (setq answer (plist-get reply :value))))
    (test-wait (string-search "asking openai/slow" (orgagent--lighter)))
    (goto-char (point-max))
    (test-press "t y p e d")
    (should-not answer)
    (test-wait answer)
    (should (and (test-has "We did pack and drive") (test-has "notes\ntyped")))
    (should (equal (orgagent--lighter) ""))))

(test-in-emacs typing-in-the-target-refuses-the-proposal
  (test-open test-finished)
  (let (answer)
    (orgagent-call "compress" (test-slow-request)
                   (lambda (reply) (setq answer (plist-get reply :value))))
    (test-wait (orgagent--progress))
    (test-goto "Drive")
    (end-of-line)
    (insert " back")
    (test-wait answer)
    (should (string-search "run the command again"
                           (car (plist-get answer :refused))))
    (should (equal (buffer-string)
                   (string-replace "Drive" "Drive back" test-finished)))))

(test-in-emacs model-work-can-be-cancelled
  (test-open test-finished)
  (orgagent-propose "compress" (test-slow-request))
  (test-wait (orgagent--progress))
  (orgagent-cancel)
  (test-pause 2)
  (should (string-search "cancelled" (test-messages)))
  (should (equal (buffer-string) test-finished)))
