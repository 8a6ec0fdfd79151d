;;; orgagent-daemon.el --- Start or join the daemon -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Starts the daemon or finds the running one, connects to it, and connects
;; again after a crash.  What needs the daemon meanwhile waits in a queue.

;;; Code:

(require 'orgagent-connection)
(require 'orgagent-settings)

(defcustom orgagent-program "orgagent"
  "The orgagent program: a name on the variable `exec-path', or a file."
  :type 'string
  :group 'orgagent)

(defconst orgagent--protocol 1
  "The version of the messages, which the daemon must have too.")

(defconst orgagent--max-failures 5
  "How often in a row to start the daemon again before giving up.")

(defconst orgagent--stable-seconds 10
  "How long a connection must last before earlier failures are forgotten.")

(defconst orgagent--log-buffer " *orgagent-log*"
  "The name of the buffer that holds the daemon's output.")

(defvar orgagent--handlers nil
  "What the daemon may call, as an alist of names and functions of a plist.")

(defvar orgagent--connected-hook nil
  "Hook run when a daemon has accepted this Emacs.")

(defun orgagent--when-ready (then else)
  "Call THEN once there is a connection, or ELSE with why there is none."
  (if (orgagent--ready-p)
      (funcall then)
    (push (orgagent--make-callback :then then :else else)
          (orgagent--conn-queue orgagent--conn))
    (orgagent--connect)))

(defun orgagent--take-queue ()
  "Empty the queue, and return its callbacks, oldest first."
  (let ((queue (orgagent--conn-queue orgagent--conn)))
    (setf (orgagent--conn-queue orgagent--conn) nil)
    (nreverse queue)))

;;;; Starting the program

(defun orgagent--starting-p ()
  "Return non-nil while a connection is being made."
  (eq (orgagent--conn-state orgagent--conn) 'starting))

(defun orgagent--connect ()
  "Start the daemon or find the running one, unless that is under way."
  (unless (orgagent--conn-state orgagent--conn)
    (setf (orgagent--conn-state orgagent--conn) 'starting)
    (let ((default-directory (expand-file-name "~/")))
      (if-let* ((program (executable-find orgagent-program)))
          (orgagent--launch program)
        (orgagent--disconnect
         (format "cannot find the program %S; install it with pipx as the \
README shows, or set orgagent-program" orgagent-program))))))

(defun orgagent--launch (program)
  "Run PROGRAM to learn where the daemon listens.
A daemon that it starts ends by itself with its last client."
  (make-process :name "orgagent-daemon"
                :command (list program "watch" "--for-emacs")
                :connection-type 'pipe :coding 'utf-8-unix :noquery t
                :filter #'orgagent--daemon-filter
                :sentinel #'orgagent--daemon-sentinel))

(defun orgagent--daemon-filter (process text)
  "Log TEXT from PROCESS, and connect once that has named the socket."
  (with-current-buffer (get-buffer-create orgagent--log-buffer)
    (goto-char (point-max))
    (insert text))
  (unless (process-get process 'socket)
    (let ((output (concat (process-get process 'output) text)))
      (process-put process 'output output)
      (when-let* ((socket (orgagent--socket-in output)))
        (process-put process 'socket socket)
        (when (orgagent--starting-p)
          (orgagent--open socket))))))

(defun orgagent--socket-in (output)
  "Return the socket that the program's OUTPUT names, or nil."
  (when (string-match "^\\({\"socket\".*}\\)\n" output)
    (plist-get (orgagent--decode (match-string 1 output)) :socket)))

(defun orgagent--daemon-sentinel (process _event)
  "Say why, if PROCESS has ended without naming a socket."
  (when (and (orgagent--starting-p)
             (not (process-live-p process))
             (not (process-get process 'socket)))
    (let* ((lines (split-string (or (process-get process 'output) "") "\n" t))
           (reason (or (car (last lines)) "no message")))
      (orgagent--disconnect
       (format "the daemon did not start: %s; `orgagent doctor' in a shell \
may say more" (string-remove-prefix "orgagent: " reason))))))

;;;; Connecting

(defun orgagent--make-manager (socket)
  "Return an EPC manager that is connected to SOCKET, or nil on failure."
  (when-let* ((process (ignore-error file-error
                         (make-network-process
                          :name "orgagent" :family 'local :service socket
                          :coding 'binary :noquery t))))
    (let* ((buffer (epc:make-procbuf " *orgagent-epc*"))
           (epc (make-epc:connection
                 :name "orgagent" :process process :buffer buffer
                 :channel (cc:signal-channel "orgagent"))))
      (set-process-buffer process buffer)
      (set-process-filter process (apply-partially #'epc:process-filter epc))
      (set-process-sentinel process #'orgagent--reconnect)
      (epc:init-epc-layer (make-epc:manager :connection epc)))))

(defun orgagent--open (socket)
  "Connect to SOCKET, and begin the handshake."
  (orgagent--close)
  (let ((manager (orgagent--make-manager socket)))
    (if (not manager)
        (orgagent--reconnect)
      (setf (orgagent--conn-manager orgagent--conn) manager)
      (pcase-dolist (`(,name . ,handler) orgagent--handlers)
        (epc:define-method manager name
                           (apply-partially #'orgagent--handle handler)))
      (orgagent--send-hello #'orgagent--on-accepted #'orgagent--on-refused))))

(defun orgagent--send-hello (then else)
  "Send the daemon our protocol and Org's options.
THEN gets the reply, or ELSE the reason for a failure."
  (setf (orgagent--conn-options orgagent--conn) (orgagent--option-values))
  (orgagent--send 'hello
                  (list :protocol orgagent--protocol
                        :settings (orgagent--settings))
                  :then then :else else :timeout 300))

(defun orgagent--on-accepted (reply)
  "End the handshake with the daemon's REPLY, and run what has waited."
  (setf (orgagent--conn-state orgagent--conn) 'ready
        (orgagent--conn-progress orgagent--conn) nil
        (orgagent--conn-waiting orgagent--conn) (plist-get reply :waiting))
  (run-at-time orgagent--stable-seconds nil #'orgagent--forget-failures
               (orgagent--conn-manager orgagent--conn))
  (run-hooks 'orgagent--connected-hook)
  (force-mode-line-update t)
  (dolist (callback (orgagent--take-queue))
    (funcall (orgagent--callback-then callback))))

(defun orgagent--on-refused (reason)
  "Give up for REASON, unless the handshake failed because the socket closed."
  (when (orgagent--conn-manager orgagent--conn)
    (orgagent--disconnect reason)))

(defun orgagent--forget-failures (manager)
  "Reset the count of failures, if MANAGER is still connected.
Only a connection that lasts shows that our files do not crash the daemon."
  (when (eq manager (orgagent--conn-manager orgagent--conn))
    (setf (orgagent--conn-failures orgagent--conn) 0)))

;;;; Disconnecting

(defun orgagent--close ()
  "Close the socket, and fail each call that is under way."
  (let ((timer (orgagent--conn-retry-timer orgagent--conn))
        (manager (orgagent--conn-manager orgagent--conn)))
    (setf (orgagent--conn-retry-timer orgagent--conn) nil
          (orgagent--conn-pieces orgagent--conn) nil
          (orgagent--conn-manager orgagent--conn) nil)
    (when timer
      (cancel-timer timer))
    (when manager
      (epc:stop-epc manager)))
  (dolist (call (orgagent--conn-pending orgagent--conn))
    (orgagent--fail-call call "the daemon has stopped"))
  (force-mode-line-update t))

(defun orgagent--reconnect (&rest _)
  "Connect again after the daemon has gone, waiting longer each time."
  (setf (orgagent--conn-state orgagent--conn) nil)
  (let ((failures (cl-incf (orgagent--conn-failures orgagent--conn))))
    (if (> failures orgagent--max-failures)
        (orgagent--disconnect
         (format "the daemon keeps stopping; its output is in the buffer %S"
                 orgagent--log-buffer))
      (orgagent--close)
      (setf (orgagent--conn-retry-timer orgagent--conn)
            (run-at-time (* 0.1 (expt 2 failures)) nil #'orgagent--connect)))))

(defun orgagent--disconnect (&optional reason)
  "Stop using the daemon until the next command, and show REASON, if any."
  (setf (orgagent--conn-state orgagent--conn) nil
        (orgagent--conn-failures orgagent--conn) 0)
  (orgagent--close)
  (dolist (callback (orgagent--take-queue))
    (funcall (orgagent--callback-else callback) (or reason "stopped")))
  (when reason
    (orgagent--message reason)))

(provide 'orgagent-daemon)
;;; orgagent-daemon.el ends here
