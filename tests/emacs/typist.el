;;; typist.el --- Type and save while orgagent writes -*- lexical-binding: t -*-

(require 'org)

(defun typist-connect (file)
  "Visit FILE with `orgagent-mode' on, and wait for the daemon."
  (require 'orgagent)
  (setq orgagent-settle-seconds 0.05)
  (orgagent-mode 1)
  (find-file file)
  (while (not (orgagent--ready-p))
    (unless (or (orgagent--conn-state orgagent--conn)
                (orgagent--conn-retry-timer orgagent--conn))
      (error "Emacs gave up connecting"))
    (accept-process-output nil 0.01)))

(defun typist-edit (file number)
  "Finish the open step of FILE, if any, and add group NUMBER with another."
  (unless (or (buffer-modified-p) (verify-visited-file-modtime))
    (revert-buffer t t t))
  (goto-char (point-max))
  (when (search-backward "** TODO" nil t)
    (replace-match "** DONE" t))
  (goto-char (point-max))
  (insert (format "* Group %d [/]\n** TODO Step\ntyped-%s-%d.\n"
                  number (file-name-base file) number)))

(defun typist-pause ()
  "Wait for a moment, and now and then for long enough to settle."
  (let* ((seconds (if (zerop (random 8)) 0.3 (/ (random 20) 1000.0)))
         (end (+ (float-time) seconds)))
    (while (< (float-time) end)
      (accept-process-output nil 0.005))))

(defun typist-run (file edits connected)
  "Make EDITS edits in FILE, saving most of them.
If CONNECTED, do so with `orgagent-mode' on."
  (random file)
  (setq backup-enable-predicate #'always)
  ;; The most careless user answers yes to each question about a changed file.
  (advice-add 'ask-user-about-supersession-threat :override #'ignore)
  (advice-add 'yes-or-no-p :override #'always)
  (if connected (typist-connect file) (find-file file))
  (dotimes (number edits)
    (typist-edit file number)
    (when (or (< (random 10) 7) (= number (1- edits)))
      (setq file-precious-flag (zerop (random 3))
            buffer-backed-up (> (random 3) 0))
      (save-buffer))
    (typist-pause)))
