;;; orgagent-connection.el --- Calls to the daemon -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The object that holds the connection's state, and the calls that travel
;; over it in both directions.  `orgagent-daemon' opens it.
;;
;; The protocol is EPC on a Unix socket.  One JSON string travels each way,
;; errors included, because EPC's own encoding changes some values in
;; silence.  Nothing here waits.

;;; Code:

(require 'cl-lib)
(require 'epc)
(require 'subr-x)

(defgroup orgagent nil
  "A planning agent for Org files."
  :group 'org
  :prefix "orgagent-")

(defun orgagent--message (text)
  "Show TEXT in the echo area, under orgagent's name."
  (message "orgagent: %s" text))

;;;; State

(cl-defstruct (orgagent--connection (:constructor orgagent--make-connection)
                                    (:conc-name orgagent--conn-)
                                    (:copier nil))
  "This Emacs's connection to the daemon, which outlasts restarts."
  (state nil :documentation "One of nil, `starting' and `ready'.")
  (manager nil :documentation "The EPC manager, while the socket is open.")
  (queue nil :documentation "The callbacks that wait for it, newest first.")
  (pending nil :documentation "The calls that wait for their reply.")
  (pieces nil :documentation "Long replies so far, by key, last piece first.")
  (failures 0 :documentation "How often in a row the daemon has gone.")
  (retry-timer nil :documentation "The timer that will connect again.")
  (options nil :documentation "Org's options as the daemon last got them.")
  (last-id 0 :documentation "The ID of the latest command.")
  (progress nil :documentation "An alist of command IDs and progress texts.")
  (waiting 0 :documentation "How many proposals wait for review."))

(defvar orgagent--conn (orgagent--make-connection)
  "The connection to the daemon.")

(cl-defstruct (orgagent--callback (:constructor orgagent--make-callback)
                                  (:copier nil))
  "What to do when a call, or the wait for a connection, ends."
  (method nil :documentation "The method that was called, if any.")
  (then nil :documentation "The function to call on success.")
  (else nil :documentation "The function to call with why it failed.")
  (timer nil :documentation "The timer that gives up, if any."))

(defun orgagent--ready-p ()
  "Return non-nil if the daemon can be called."
  (eq (orgagent--conn-state orgagent--conn) 'ready))

(defun orgagent--progress ()
  "Return the progress text of the latest command that has one."
  (cdar (orgagent--conn-progress orgagent--conn)))

(defun orgagent--set-progress (id text)
  "Show TEXT in the mode line for the command ID, or stop if TEXT is nil."
  (setf (alist-get id (orgagent--conn-progress orgagent--conn) nil t) text)
  (force-mode-line-update t))

;;;; Encoding

(defconst orgagent--largest-frame (- #xFFFFFF 200)
  "The most bytes in a message.  Past that, EPC garbles the stream.")

(defun orgagent--without-nils (plist)
  "Return PLIST without its nil values."
  (cl-loop for (key value) on plist by #'cddr
           when value append (list key value)))

(defun orgagent--too-large-p (json)
  "Return non-nil if JSON does not fit in a frame once it is quoted."
  ;; Quoting at most doubles the size, so most messages need not be quoted.
  (and (> (* 2 (string-bytes json)) orgagent--largest-frame)
       (> (string-bytes (prin1-to-string json)) orgagent--largest-frame)))

(defun orgagent--encode (plist)
  "Return PLIST as JSON, leaving out what is nil."
  (let ((json (json-serialize (orgagent--without-nils plist))))
    ;; Emacs 30 gives bytes, which EPC would send as octal escapes.
    (unless (multibyte-string-p json)
      (setq json (decode-coding-string json 'utf-8-unix)))
    (when (orgagent--too-large-p json)
      (error "The message is over the limit of 16 MB"))
    json))

(defun orgagent--decode (json)
  "Return JSON as plists and lists."
  (json-parse-string json :object-type 'plist :array-type 'list
                     :null-object nil :false-object nil))

;;;; Calls to the daemon

(defconst orgagent--error-hints
  '(("NoFiles"
     . "in an Org file, \\<org-mode-map>\\[org-agenda-file-to-front] \
adds it to `org-agenda-files'")
    ("NothingToRevert"
     . "\\[universal-argument] before the command tries all files, \
and \\[orgagent-log] lists the changes"))
  "What to do in Emacs about each kind of error.
These replace the daemon's own hints, which are meant for a shell.")

(defun orgagent--error-text (problem)
  "Return what to tell the user of PROBLEM, an error from the daemon."
  (let ((hint (cdr (assoc (plist-get problem :kind) orgagent--error-hints)))
        (cause (plist-get problem :cause)))
    (if (and hint cause)
        (concat cause "; " (substitute-command-keys hint))
      (plist-get problem :message))))

(defun orgagent--finish-call (call function value)
  "End CALL by calling FUNCTION with VALUE, unless it has ended already."
  (let ((pending (orgagent--conn-pending orgagent--conn)))
    (when (memq call pending)
      (setf (orgagent--conn-pending orgagent--conn) (remq call pending))
      (when-let* ((timer (orgagent--callback-timer call)))
        (cancel-timer timer))
      (with-demoted-errors "orgagent: %S"
        (funcall function value))))
  ;; Deferred would chain on whatever FUNCTION returns.
  nil)

(defun orgagent--fail-call (call reason)
  "End CALL as a failure, for REASON."
  (orgagent--finish-call call (orgagent--callback-else call)
                         (format "%s" reason)))

(defun orgagent--keep-piece (message)
  "Keep MESSAGE, a piece of a reply that is too long for one frame."
  (push (plist-get message :text)
        (alist-get (plist-get message :key)
                   (orgagent--conn-pieces orgagent--conn)))
  nil)

(defun orgagent--take-pieces (key)
  "Return the JSON whose pieces came under KEY, and forget them."
  (let ((pieces (alist-get key (orgagent--conn-pieces orgagent--conn))))
    (setf (alist-get key (orgagent--conn-pieces orgagent--conn) nil t) nil)
    (apply #'concat (nreverse pieces))))

(defun orgagent--decode-reply (json)
  "Return the reply JSON as a plist, from its pieces if it came in pieces."
  (let ((reply (orgagent--decode json)))
    (if-let* ((key (plist-get reply :pieces)))
        (orgagent--decode (orgagent--take-pieces key))
      reply)))

(defun orgagent--receive-reply (call json)
  "End CALL with the result or the error in its reply, JSON."
  (let ((reply (orgagent--decode-reply json)))
    (if-let* ((problem (plist-get reply :error)))
        (orgagent--fail-call call (orgagent--error-text problem))
      (orgagent--finish-call call (orgagent--callback-then call)
                             (plist-get reply :result)))))

(defun orgagent--write-call (call json)
  "Send CALL with the message JSON, and arrange for its reply."
  ;; EPC prints the message, and the user's settings could corrupt it.
  (let* ((print-circle nil)
         (print-escape-multibyte nil)
         (print-escape-control-characters nil)
         (sent (epc:call-deferred (orgagent--conn-manager orgagent--conn)
                                  (orgagent--callback-method call)
                                  (list json)))
         (received (deferred:nextc sent
                     (apply-partially #'orgagent--receive-reply call))))
    (deferred:error received (apply-partially #'orgagent--fail-call call))))

(cl-defun orgagent--send (method message &key then else timeout)
  "Call the daemon's METHOD with the plist MESSAGE, on the open socket.
THEN gets the result, or ELSE the reason for a failure.  Give up after
TIMEOUT seconds, if any.  Signal an error if MESSAGE cannot be encoded."
  (let ((json (orgagent--encode message))
        (call (orgagent--make-callback :method method
                                       :then (or then #'ignore)
                                       :else (or else #'ignore))))
    (push call (orgagent--conn-pending orgagent--conn))
    (when timeout
      (setf (orgagent--callback-timer call)
            (run-at-time timeout nil #'orgagent--fail-call
                         call "the daemon did not answer in time")))
    (condition-case nil
        (orgagent--write-call call json)
      (error (orgagent--fail-call call "the daemon has stopped")))))

;;;; Calls from the daemon

(define-error 'orgagent-stale "The buffer has changed")
(define-error 'orgagent-busy "The buffer cannot be changed now")

(defun orgagent--error-reply (kind text)
  "Return the reply that reports an error of KIND, with TEXT."
  (list :error (list :kind kind :message text)))

(defun orgagent--run-handler (handler json)
  "Return the reply of the function HANDLER to the message JSON, as a plist."
  (condition-case problem
      (list :result (funcall handler (orgagent--decode json)))
    (orgagent-stale (orgagent--error-reply "Stale" (cadr problem)))
    (orgagent-busy (orgagent--error-reply "Busy" (cadr problem)))
    ((error quit)
     (orgagent--error-reply "Refused" (error-message-string problem)))))

(defun orgagent--json-escape (text)
  "Return TEXT as JSON escapes, one for each unit of its UTF-16."
  (let ((bytes (encode-coding-string text 'utf-16be-unix)))
    (cl-loop for start below (length bytes) by 2
             concat (format "\\u%02x%02x"
                            (aref bytes start) (aref bytes (1+ start))))))

(defun orgagent--handle (handler json)
  "Return the reply of the function HANDLER to the message JSON, as JSON.
It is plain ASCII, which the user's print settings cannot corrupt."
  (let ((reply (orgagent--encode (orgagent--run-handler handler json))))
    (replace-regexp-in-string "[^ -~]" #'orgagent--json-escape reply t t)))

(provide 'orgagent-connection)
;;; orgagent-connection.el ends here
