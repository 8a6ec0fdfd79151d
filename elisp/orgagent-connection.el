;;; orgagent-connection.el --- Talk to the orgagent daemon  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Starts or joins the daemon, and calls it over EPC on a Unix socket.
;; One JSON string travels each way, errors included, because EPC's own
;; encoding changes some values in silence.  Nothing here waits.

;;; Code:

(require 'cl-lib)
(require 'epc)
(require 'subr-x)

(defgroup orgagent nil
  "A planning agent for Org files."
  :group 'org
  :prefix "orgagent-")

(defcustom orgagent-program "orgagent"
  "The orgagent program: a name on the variable `exec-path', or a file."
  :type 'string)

(defconst orgagent--protocol 1)
(defconst orgagent--largest-frame (- #xFFFFFF 200)
  "Past this many bytes EPC garbles the stream.")
(defconst orgagent--attempts 5)

(define-error 'orgagent-stale "The buffer has changed")
(define-error 'orgagent-busy "The buffer cannot be changed now")

(defvar orgagent--methods nil
  "What the daemon may call, as an alist of names and functions of a plist.")
(defvar orgagent--greeting #'ignore
  "A function that gives the settings to tell the daemon.")
(defvar orgagent--connected-hook nil)

(defvar orgagent--state nil
  "One of nil, `starting' and `ready'.")
(defvar orgagent--manager nil)
(defvar orgagent--failures 0)
(defvar orgagent--retry nil)
(defvar orgagent--queue nil
  "What waits for the connection, as (PROCEED . FAIL), newest first.")
(defvar orgagent--pending nil
  "Calls that await their reply, as (METHOD . FAIL).")

(defvar orgagent--awaiting nil
  "Non-nil while a command waits for the daemon, and relies on its buffer.")

(defvar orgagent-waiting 0
  "How many proposals wait for review.")

(defun orgagent--complain (problem)
  "Tell the user of PROBLEM."
  (message "orgagent: %s" problem))

;;;; The wire

(defun orgagent--compact (plist)
  "Return PLIST without its nil values."
  (cl-loop for (key value) on plist by #'cddr when value append (list key value)))

(defun orgagent--encode (plist)
  "Return PLIST as JSON, leaving out what is nil."
  (let ((json (json-serialize (orgagent--compact plist))))
    ;; Emacs 30 gives bytes, which EPC would send as octal escapes.
    (unless (multibyte-string-p json)
      (setq json (decode-coding-string json 'utf-8-unix)))
    (when (and (> (* 2 (string-bytes json)) orgagent--largest-frame)
               (> (string-bytes (prin1-to-string json)) orgagent--largest-frame))
      (error "The message is over the limit of 16 MB"))
    json))

(defun orgagent--decode (json)
  "Return JSON as plists and lists."
  (json-parse-string json :object-type 'plist :array-type 'list
                     :null-object nil :false-object nil))

(defun orgagent--send (method message then else &optional timeout)
  "Call METHOD with MESSAGE, and then THEN with the result or ELSE with why not.
Give up after TIMEOUT seconds, if that is not nil."
  (let* ((json (orgagent--encode message))
         (call (list method))
         (timer nil)
         (finish (lambda (function value)
                   (when (memq call orgagent--pending)
                     (setq orgagent--pending (delq call orgagent--pending))
                     (when timer (cancel-timer timer))
                     (with-demoted-errors "orgagent: %S" (funcall function value)))
                   nil))
         (print-circle nil)
         (print-escape-multibyte nil)
         (print-escape-control-characters nil))
    (setcdr call (apply-partially finish else))
    (push call orgagent--pending)
    (when timeout
      (setq timer (run-at-time timeout nil (cdr call) "the daemon did not answer in time")))
    (condition-case nil
        (let ((reply (epc:call-deferred orgagent--manager method (list json))))
          (deferred:error
            (deferred:nextc reply
              (lambda (text)
                (let* ((document (orgagent--decode text))
                       (problem (plist-get (plist-get document :error) :message)))
                  (funcall finish (if problem else then) (or problem (plist-get document :result))))))
            (lambda (problem) (funcall finish else (format "%s" problem)))))
      (error (funcall finish else "the daemon has stopped")))))

(defun orgagent--answer (function json)
  "Return the reply of FUNCTION to the message JSON.
It is plain ASCII, which the user's print settings cannot corrupt."
  (replace-regexp-in-string
   "[^ -~]" "?"
   (orgagent--encode
    (condition-case problem
        (list :result (funcall function (orgagent--decode json)))
      ((error quit)
       (let ((kind (pcase (car problem) ('orgagent-stale "Stale") ('orgagent-busy "Busy"))))
         (list :error (list :kind (or kind "Refused")
                            :message (if kind (cadr problem) (error-message-string problem))))))))
   t t))

(defun orgagent--call (method message &optional then else timeout)
  "Call the daemon's METHOD with MESSAGE, connecting first if need be.
THEN gets the result.  ELSE gets the reason for a failure, which by
default is shown.  TIMEOUT is in seconds."
  (let ((else (or else #'orgagent--complain)))
    (orgagent--when-ready
     (lambda ()
       (condition-case problem
           (orgagent--send method message (or then #'ignore) else timeout)
         (error (funcall else (error-message-string problem)))))
     else)))

;;;; Starting and stopping

(defun orgagent--when-ready (proceed fail)
  "Call PROCEED once there is a connection, or FAIL with why there is none."
  (if (eq orgagent--state 'ready)
      (funcall proceed)
    (push (cons proceed fail) orgagent--queue)
    (orgagent--connect)))

(defun orgagent--connect ()
  "Start the daemon or find the running one, unless that is under way."
  (unless orgagent--state
    (setq orgagent--state 'starting)
    (let* ((default-directory (expand-file-name "~/"))
           (program (executable-find orgagent-program)))
      (if program
          (orgagent--launch program)
        (orgagent--give-up
         (format "cannot find the program %S; install it with pipx as the README shows, or set orgagent-program"
                 orgagent-program))))))

(defun orgagent--launch (program)
  "Run PROGRAM to learn where the daemon listens.
A daemon that it starts ends by itself with its last client."
  (let ((output "") (announced nil))
    (make-process
     :name "orgagent-daemon" :command (list program "watch" "--for-emacs")
     :connection-type 'pipe :coding 'utf-8-unix :noquery t
     :filter (lambda (_ text)
               (with-current-buffer (get-buffer-create " *orgagent-log*")
                 (goto-char (point-max))
                 (insert text))
               (unless announced
                 (setq output (concat output text))
                 (when (string-match "^\\({\"socket\".*}\\)\n" output)
                   (setq announced t)
                   (when (eq orgagent--state 'starting)
                     (orgagent--open (plist-get (orgagent--decode (match-string 1 output)) :socket))))))
     :sentinel (lambda (process _)
                 (unless (or announced (process-live-p process) (not (eq orgagent--state 'starting)))
                   (orgagent--give-up
                    (format "the daemon did not start: %s; `orgagent doctor' in a shell may say more"
                            (string-remove-prefix
                             "orgagent: " (or (car (last (split-string output "\n" t))) "no message")))))))))

(defun orgagent--open (socket)
  "Connect to SOCKET and greet the daemon."
  (orgagent--close)
  (let* ((buffer (epc:make-procbuf " *orgagent-epc*"))
         (process (ignore-error file-error
                    (make-network-process :name "orgagent" :family 'local :service socket
                                          :coding 'binary :buffer buffer :noquery t)))
         (connection (make-epc:connection :name "orgagent" :process process :buffer buffer
                                          :channel (cc:signal-channel "orgagent"))))
    (if (not process)
        (orgagent--lost)
      (set-process-filter process (apply-partially #'epc:process-filter connection))
      (set-process-sentinel process (lambda (&rest _) (orgagent--lost)))
      (setq orgagent--manager (epc:init-epc-layer (make-epc:manager :connection connection)))
      (pcase-dolist (`(,name . ,function) orgagent--methods)
        (epc:define-method orgagent--manager name (apply-partially #'orgagent--answer function)))
      (orgagent--send 'hello (orgagent--hello) #'orgagent--greeted
                      (lambda (problem) (when orgagent--manager (orgagent--give-up problem)))
                      300))))

(defun orgagent--hello ()
  "Return the message that opens a connection."
  (list :protocol orgagent--protocol :settings (funcall orgagent--greeting)))

(defun orgagent--greeted (reply)
  "Take the daemon's REPLY to our greeting, and send what has waited."
  (setq orgagent--state 'ready
        orgagent-waiting (plist-get reply :waiting))
  ;; Only a connection that lasts shows that the daemon is not crashing on our files.
  (let ((manager orgagent--manager))
    (run-at-time 10 nil (lambda () (when (eq manager orgagent--manager) (setq orgagent--failures 0)))))
  (run-hooks 'orgagent--connected-hook)
  (force-mode-line-update t)
  (dolist (waiter (nreverse (cl-shiftf orgagent--queue nil)))
    (funcall (car waiter))))

(defun orgagent--close ()
  "Close the connection, and fail each call that is under way."
  (when orgagent--retry
    (cancel-timer (cl-shiftf orgagent--retry nil)))
  (when-let* ((manager (cl-shiftf orgagent--manager nil)))
    (epc:stop-epc manager))
  (dolist (call orgagent--pending)
    (funcall (cdr call) "the daemon has stopped"))
  (force-mode-line-update t))

(defun orgagent--lost ()
  "Start again after the daemon has gone."
  (setq orgagent--state nil)
  (if (> (cl-incf orgagent--failures) orgagent--attempts)
      (orgagent--give-up "the daemon keeps stopping; its output is in the buffer \" *orgagent-log*\"")
    (orgagent--close)
    (setq orgagent--retry (run-at-time (* 0.1 (expt 2 orgagent--failures)) nil #'orgagent--connect))))

(defun orgagent--give-up (problem)
  "Stop, with PROBLEM as the reason unless it is nil.
The next command tries again."
  (setq orgagent--state nil
        orgagent--failures 0)
  (orgagent--close)
  (dolist (waiter (cl-shiftf orgagent--queue nil))
    (funcall (cdr waiter) (or problem "stopped")))
  (when problem
    (orgagent--complain problem)))

(provide 'orgagent-connection)
;;; orgagent-connection.el ends here
