;;; typist.el --- A user who types and saves while orgagent writes  -*- lexical-binding: t -*-

(require 'org)

(defun typist-run (file edits connected)
  "Make EDITS edits in FILE, saving most of them.  If CONNECTED, do so with `orgagent-mode' on.
Each edit finishes the open step, if there is one, and adds a group with another."
  (random file)
  (setq backup-enable-predicate #'always)
  ;; The most careless user: one who answers every question about a changed file with yes.
  (advice-add 'ask-user-about-supersession-threat :override #'ignore)
  (advice-add 'yes-or-no-p :override #'always)
  (when connected
    (require 'orgagent)
    (set 'orgagent-settle-seconds 0.05)
    (funcall 'orgagent-mode 1))
  (find-file file)
  (while (and connected (not (eq (symbol-value 'orgagent--state) 'ready)))
    (unless (or (symbol-value 'orgagent--state) (symbol-value 'orgagent--retry))
      (error "Emacs gave up connecting"))
    (accept-process-output nil 0.01))
  (dotimes (number edits)
    (unless (or (buffer-modified-p) (verify-visited-file-modtime))
      (revert-buffer t t t))
    (goto-char (point-max))
    (when (search-backward "** TODO" nil t)
      (replace-match "** DONE" t))
    (goto-char (point-max))
    (insert (format "* Group %d [/]\n** TODO Step\ntyped-%s-%d.\n" number (file-name-base file) number))
    (when (or (< (random 10) 7) (= number (1- edits)))
      (setq file-precious-flag (zerop (random 3))
            buffer-backed-up (> (random 3) 0))
      (save-buffer))
    (let ((end (+ (float-time) (if (zerop (random 8)) 0.3 (/ (random 20) 1000.0)))))
      (while (< (float-time) end)
        (accept-process-output nil 0.005)))))
