;;; orgagent-gptel.el --- Ask the model of gptel -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; With the model `gptel', the daemon has Emacs send its questions, so that
;; the user's own backend and keys are used.  It starts a request, asks now
;; and then whether that has ended, and then ends it.
;;
;; Each request has a hidden buffer, which holds its state.  In that buffer
;; gptel's tools and context are off, since a plan's text is untrusted.

;;; Code:

(require 'orgagent-connection)

;; gptel is optional.
(declare-function gptel-abort "ext:gptel")
(declare-function gptel-backend-host "ext:gptel")
(declare-function gptel-backend-name "ext:gptel")
(declare-function gptel-fsm-info "ext:gptel")
(declare-function gptel-fsm-state "ext:gptel")
(declare-function gptel-request "ext:gptel")

(defvar-local orgagent--gptel-fsm nil
  "The state machine of this buffer's request.")

(defvar-local orgagent--gptel-text nil
  "The model's reply to this buffer's request, once it has come.")

(defun orgagent--gptel-buffer (message)
  "Return the name of the buffer of the request that MESSAGE is about."
  (format " *orgagent-gptel %s*" (plist-get message :id)))

(defun orgagent--gptel-describe ()
  "Return gptel's default backend and model, as a plist."
  (unless (require 'gptel nil t)
    (error "Emacs has no gptel; install it, or name another model"))
  ;; A dry run makes gptel settle on a backend and a model, as a real one would.
  (let* ((info (with-temp-buffer
                 (setq-local gptel-use-context nil)
                 (gptel-fsm-info (gptel-request "?" :dry-run t))))
         (backend (plist-get info :backend)))
    (list :backend (gptel-backend-name backend)
          :model (format "%s" (plist-get info :model))
          :url (format "//%s" (gptel-backend-host backend))
          :is_ollama (or (eq (type-of backend) 'gptel-ollama) :false))))

(defun orgagent--gptel-receive (response info)
  "Keep RESPONSE in the buffer of the request INFO, unless it is thoughts."
  (let ((buffer (plist-get info :buffer)))
    (when (and (stringp response) (buffer-live-p buffer))
      (with-current-buffer buffer
        (setq orgagent--gptel-text response)))))

(defun orgagent--gptel-start (message)
  "Send the question in MESSAGE through gptel."
  (with-current-buffer (get-buffer-create (orgagent--gptel-buffer message))
    (setq default-directory (expand-file-name "~/"))
    (setq-local gptel-use-tools nil
                gptel-use-context nil
                gptel-max-tokens (plist-get message :max_tokens)
                gptel-temperature (plist-get message :temperature))
    (setq orgagent--gptel-fsm
          (gptel-request (plist-get message :turns)
                         :system (plist-get message :system)
                         :schema (plist-get message :schema)
                         :callback #'orgagent--gptel-receive)))
  nil)

(defun orgagent--gptel-error-text (problem)
  "Return the words of PROBLEM, which gptel has as a string or a plist."
  (if (stringp problem)
      problem
    (format "%s (%s)" (plist-get problem :message) (plist-get problem :type))))

(defun orgagent--gptel-outcome (message)
  "Return how the request of MESSAGE has ended, or nil if it has not."
  (with-current-buffer (orgagent--gptel-buffer message)
    ;; The callback would not do, since gptel skips it for an empty reply.
    (when (memq (gptel-fsm-state orgagent--gptel-fsm) '(DONE ERRS ABRT))
      (let* ((info (gptel-fsm-info orgagent--gptel-fsm))
             (problem (plist-get info :error)))
        (orgagent--without-nils
         (list :text (or orgagent--gptel-text "")
               :stop (format "%s" (plist-get info :stop-reason))
               :status (string-to-number (or (plist-get info :http-status) "0"))
               :error (and problem (orgagent--gptel-error-text problem))))))))

(defun orgagent--gptel-end (buffer)
  "Stop the request of BUFFER if it is under way, and forget it."
  (when-let* ((buffer (get-buffer buffer)))
    (let ((inhibit-message t))
      (gptel-abort buffer))
    (kill-buffer buffer))
  nil)

(defun orgagent--on-gptel (message)
  "Do the step of a request to gptel that MESSAGE asks for."
  (pcase (plist-get message :action)
    ("describe" (orgagent--gptel-describe))
    ("start" (orgagent--gptel-start message))
    ("poll" (orgagent--gptel-outcome message))
    ("end" (orgagent--gptel-end (orgagent--gptel-buffer message)))))

(provide 'orgagent-gptel)
;;; orgagent-gptel.el ends here
