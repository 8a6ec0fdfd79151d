;;; orgagent-command.el --- Run the daemon's commands -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; `orgagent-call' runs any of the program's commands in the daemon.  First
;; it connects, and sends the options and buffers that have changed, so that
;; the command sees what the user sees.

;;; Code:

(require 'cl-lib)
(require 'orgagent-daemon)
(require 'orgagent-hints)
(require 'orgagent-place)

(defvar orgagent--awaiting nil
  "Non-nil while a command waits for the daemon, and relies on its buffer.")

(defun orgagent--sync-options (&optional then)
  "Send the daemon Org's options if they have changed, and call THEN."
  (let ((then (or then #'ignore)))
    (if (and (orgagent--ready-p)
             (not (equal (orgagent--conn-options orgagent--conn)
                         (orgagent--option-values))))
        (orgagent--send-hello (lambda (_) (orgagent--sync-all) (funcall then))
                              (lambda (_) (funcall then)))
      (funcall then))))

(defun orgagent--when-synced (then else)
  "Call THEN once the daemon has all options and buffers as they are now.
If there is no daemon, call ELSE with the reason."
  (let ((flush (apply-partially #'orgagent--flush then)))
    (orgagent--when-ready (apply-partially #'orgagent--sync-options flush)
                          else)))

(defun orgagent--send-command (message then else)
  "Run the command that MESSAGE describes.
THEN gets the reply, or ELSE the reason for a failure."
  (let ((send (lambda ()
                (condition-case problem
                    (orgagent--send 'command message :then then :else else)
                  (error (funcall else (error-message-string problem)))))))
    ;; The daemon may have gone while the buffers were being sent.
    (orgagent--when-synced (apply-partially #'orgagent--when-ready send else)
                           else)))

(defun orgagent--tell-user (text)
  "Show the daemon's TEXT in the echo area, with its advice in Emacs's terms."
  (orgagent--message (orgagent--for-emacs text)))

(defun orgagent--names-tasks-p (request)
  "Return non-nil if REQUEST is about certain tasks, and not about all files."
  (or (plist-get request :task) (plist-get request :operations)))

(cl-defun orgagent-call (name request then &key text else changes here)
  "Run the daemon's command NAME with the plist REQUEST, without waiting.
THEN gets a plist.  Its :value is what the command line prints with
--json, and if TEXT is non-nil, its :rows are the lines for a person.
ELSE gets the reason for a failure, which by default is shown.
CHANGES says that the proposals waiting for review may change.
The file at point is read too if REQUEST names a task or HERE is non-nil."
  (let* ((id (cl-incf (orgagent--conn-last-id orgagent--conn)))
         (file (ignore-errors (orgagent--file)))
         (read-file (and file (or here (orgagent--names-tasks-p request)))))
    (cl-flet ((finish (function value)
                (orgagent--set-progress id nil)
                (funcall function value)))
      (orgagent--send-command
       (list :name name :request (orgagent--without-nils request)
             :id id :text text :changes changes
             :also (and read-file (vector file))
             :base (and file (file-name-directory file)))
       (apply-partially #'finish then)
       (apply-partially #'finish (or else #'orgagent--tell-user))))))

(defun orgagent-await (name request &optional seconds)
  "Return the value of the command NAME for REQUEST, within SECONDS.
This is for completion and for hooks, which cannot go on without it.
No buffer is changed meanwhile."
  (let ((deadline (+ (float-time) (or seconds 30)))
        (orgagent--awaiting t)
        reply problem)
    (save-match-data
      (save-excursion
        (orgagent-call name request (lambda (answer) (setq reply answer))
                       :else (lambda (reason) (setq problem reason))
                       :here t)
        (while (and (not reply) (not problem) (< (float-time) deadline))
          (accept-process-output nil 0.005))))
    (unless reply
      (user-error "%s" (orgagent--for-emacs
                        (or problem "The daemon did not answer in time"))))
    (plist-get reply :value)))

(defun orgagent-cancel ()
  "Stop the work that is under way."
  (interactive)
  (when (orgagent--ready-p)
    (orgagent--send 'cancel nil :else #'orgagent--message :timeout 60))
  (dolist (call (orgagent--conn-pending orgagent--conn))
    (when (eq (orgagent--callback-method call) 'command)
      (orgagent--fail-call call "cancelled")))
  (setf (orgagent--conn-progress orgagent--conn) nil)
  (force-mode-line-update t))

(provide 'orgagent-command)
;;; orgagent-command.el ends here
