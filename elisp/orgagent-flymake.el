;;; orgagent-flymake.el --- The audit in Flymake -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Shows the audit's findings as Flymake diagnostics.  No model is asked.

;;; Code:

(require 'flymake)
(require 'orgagent-command)

(defcustom orgagent-flymake t
  "Whether to turn on Flymake in Org files, to show findings."
  :type 'boolean
  :group 'orgagent)

(defconst orgagent--max-diagnostics 300
  "The most findings to show in one buffer.")

(defvar-local orgagent--started-flymake nil
  "Non-nil if it was orgagent that turned on Flymake in this buffer.")

(defvar-local orgagent--has-findings nil
  "Non-nil if this buffer has findings, so that the mode line counts them.")

(defvar-local orgagent--flymake-report nil
  "The only report function that Flymake still listens to.")

(defun orgagent--finding-line (finding)
  "Return the line of FINDING."
  (plist-get finding :line))

(defun orgagent--diagnostic (finding)
  "Return FINDING as a diagnostic for the rest of the current line."
  (flymake-make-diagnostic (current-buffer) (point) (line-end-position)
                           (intern (concat ":" (plist-get finding :severity)))
                           (orgagent--for-emacs (plist-get finding :message))))

(defun orgagent--diagnostics (findings)
  "Return FINDINGS as diagnostics for the current buffer."
  (org-with-wide-buffer
   (goto-char (point-min))
   ;; In order, so that one pass over a large buffer finds all the lines.
   (let ((line 1)
         (diagnostics nil))
     (dolist (finding (seq-sort-by #'orgagent--finding-line #'< findings))
       (forward-line (- (orgagent--finding-line finding) line))
       (setq line (orgagent--finding-line finding))
       (push (orgagent--diagnostic finding) diagnostics))
     (nreverse diagnostics))))

(defun orgagent--report-findings (report buffer tick reply)
  "Call REPORT with the findings in REPLY, if BUFFER is still at TICK."
  (when (buffer-live-p buffer)
    (with-current-buffer buffer
      (when (and flymake-mode
                 (eq report orgagent--flymake-report)
                 (= tick (buffer-chars-modified-tick)))
        (let ((findings (plist-get (plist-get reply :value) :findings)))
          (setq orgagent--has-findings (and findings t))
          (funcall report (orgagent--diagnostics findings)))))))

(defun orgagent-flymake (report &rest _)
  "Give the audit's findings for this buffer to REPORT.
This is a Flymake backend."
  (setq orgagent--flymake-report report)
  (let ((file (and (orgagent--watched-p)
                   (orgagent--doc-file orgagent--document)))
        (on-reply (apply-partially #'orgagent--report-findings
                                   report (current-buffer)
                                   (buffer-chars-modified-tick))))
    (if (and file (file-exists-p file))
        (orgagent-call "audit"
                       (list :task (orgagent--file-ref file)
                             :model "none"
                             :only_findings orgagent--max-diagnostics)
                       on-reply
                       :else (lambda (_) (funcall on-reply nil)))
      (funcall report nil))))

(defun orgagent--recheck ()
  "Have Flymake look at this buffer again, once it is in a window."
  (when flymake-mode
    (if (get-buffer-window nil t)
        (flymake-start)
      (flymake-start '(on-display)))))

(defun orgagent--start-flymake ()
  "Show findings in the current buffer."
  (add-hook 'flymake-diagnostic-functions #'orgagent-flymake nil t)
  (add-hook 'orgagent--settled-hook #'orgagent--recheck nil t)
  (when (and orgagent-flymake orgagent--document (not flymake-mode))
    ;; Checks follow our own timer, so that a keystroke starts no second one.
    (setq-local flymake-no-changes-timeout nil)
    (setq-local flymake-mode-line-format
                `((orgagent--has-findings ,flymake-mode-line-format)))
    (setq-local flymake-diagnostic-functions
                (remq t flymake-diagnostic-functions))
    (setq orgagent--started-flymake t)
    (let ((flymake-start-on-flymake-mode nil))
      (flymake-mode 1))))

(defun orgagent--stop-flymake ()
  "Stop showing findings in the current buffer."
  (remove-hook 'flymake-diagnostic-functions #'orgagent-flymake t)
  (remove-hook 'orgagent--settled-hook #'orgagent--recheck t)
  (when orgagent--started-flymake
    (setq orgagent--started-flymake nil)
    (kill-local-variable 'flymake-no-changes-timeout)
    (kill-local-variable 'flymake-mode-line-format)
    (flymake-mode -1)))

(provide 'orgagent-flymake)
;;; orgagent-flymake.el ends here
