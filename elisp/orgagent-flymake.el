;;; orgagent-flymake.el --- Show orgagent's findings in the buffer  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The audit's findings as Flymake diagnostics.  No model is asked.

;;; Code:

(require 'flymake)
(require 'orgagent-command)

(defcustom orgagent-flymake t
  "Whether to turn on Flymake in Org files, to show findings."
  :type 'boolean
  :group 'orgagent)

(defconst orgagent--most-diagnostics 300)
(defvar-local orgagent--started-flymake nil)
(defvar-local orgagent--has-findings nil)
(defvar-local orgagent--flymake-report nil
  "The only report function that Flymake still listens to.")

(defun orgagent--diagnostics (findings)
  "Return FINDINGS as diagnostics for the current buffer."
  (org-with-wide-buffer
   (goto-char (point-min))
   (let ((at 1))
     (mapcar (lambda (finding)
               (cl-destructuring-bind (&key line rule message &allow-other-keys) finding
                 (forward-line (- line (cl-shiftf at line)))
                 (flymake-make-diagnostic
                  (current-buffer) (point) (line-end-position)
                  (if (member rule '("overdue" "duplicate-id" "ignored-drawer" "bad-value" "cycle" "unknown-dependency"))
                      :warning :note)
                  message)))
             (sort findings (lambda (a b) (< (plist-get a :line) (plist-get b :line))))))))

(defun orgagent-flymake (report &rest _)
  "Give the audit's findings for this buffer to REPORT.  This is a Flymake backend."
  (let* ((buffer (current-buffer))
         (tick (buffer-chars-modified-tick))
         (file (and orgagent--share (orgagent--share-file orgagent--share)))
         (answer (lambda (findings)
                   (when (buffer-live-p buffer)
                     (with-current-buffer buffer
                       (when (and flymake-mode (eq report orgagent--flymake-report)
                                  (= tick (buffer-chars-modified-tick)))
                         (setq orgagent--has-findings (and findings t))
                         (funcall report (orgagent--diagnostics findings))))))))
    (setq orgagent--flymake-report report)
    (if (and (orgagent--watched-p) (file-exists-p file))
        (orgagent-call "audit" (list :task (concat file ":0") :model "none" :only_findings orgagent--most-diagnostics)
                       (lambda (reply) (funcall answer (plist-get (plist-get reply :value) :findings)))
                       :else (lambda (_) (funcall answer nil)))
      (funcall report nil))))

(defun orgagent--recheck ()
  "Have Flymake look at this buffer again, once it is in a window."
  (when flymake-mode
    (if (get-buffer-window nil t) (flymake-start) (flymake-start '(on-display)))))

(defun orgagent--start-flymake ()
  "Show findings in the current buffer."
  (add-hook 'flymake-diagnostic-functions #'orgagent-flymake nil t)
  (add-hook 'orgagent--settled-hook #'orgagent--recheck nil t)
  (when (and orgagent-flymake orgagent--share (not flymake-mode))
    ;; Checks follow our own timer, so that a keystroke does not start a second one.
    (setq-local flymake-no-changes-timeout nil
                flymake-mode-line-format `((orgagent--has-findings ,flymake-mode-line-format))
                flymake-diagnostic-functions (remq t flymake-diagnostic-functions))
    (setq orgagent--started-flymake t)
    (let ((flymake-start-on-flymake-mode nil))
      (flymake-mode 1))))

(defun orgagent--stop-flymake ()
  "Stop showing findings in the current buffer."
  (remove-hook 'flymake-diagnostic-functions #'orgagent-flymake t)
  (remove-hook 'orgagent--settled-hook #'orgagent--recheck t)
  (when (cl-shiftf orgagent--started-flymake nil)
    (kill-local-variable 'flymake-no-changes-timeout)
    (kill-local-variable 'flymake-mode-line-format)
    (flymake-mode -1)))

(provide 'orgagent-flymake)
;;; orgagent-flymake.el ends here
