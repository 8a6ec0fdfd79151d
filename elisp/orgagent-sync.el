;;; orgagent-sync.el --- Send buffers to the daemon -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Keeps the daemon's copy of each Org buffer up to date.  Typing only widens
;; a record of the changed region.  That is sent once the buffer has settled,
;; which means that it was left alone for `orgagent-settle-seconds'.

;;; Code:

(require 'cl-lib)
(require 'org)
(require 'orgagent-connection)

(defcustom orgagent-settle-seconds 1.5
  "How long a buffer must be left alone before its changes count as events.
Cycling through states faster than this sets nothing off."
  :type 'number
  :group 'orgagent)

(defcustom orgagent-watch-open-files nil
  "Whether milestones count in every open Org file.
If nil, they count only in agenda files and in the paths that the
config or `orgagent watch' names."
  :type 'boolean
  :group 'orgagent)

(defvar orgagent--settled-hook nil
  "Hook run in a buffer once the daemon has its settled text.")

(cl-defstruct (orgagent--document (:constructor orgagent--make-document)
                                  (:conc-name orgagent--doc-)
                                  (:copier nil))
  "A buffer of which the daemon has a copy, and how the two differ."
  (buffer nil :documentation "The buffer, which is never an indirect one.")
  (file nil :documentation "The real name of its file.")
  (head nil :documentation "Unchanged characters at the start; nil if all.")
  (tail nil :documentation "Unchanged characters at the end; nil if all.")
  (tick nil :documentation "Its `buffer-chars-modified-tick' as last sent.")
  (unsaved nil :documentation "Whether it was modified when last sent.")
  (watched nil :documentation "Whether the daemon acts in its file.")
  (changed-at 0 :documentation "When it was last edited, in seconds.")
  (timer nil :documentation "The timer that waits for it to settle."))

(defvar orgagent--documents nil
  "The documents of all tracked buffers.")

(defvar-local orgagent--document nil
  "This buffer's document, or nil.  An indirect clone has its base's.")

(defvar orgagent--sequence 0
  "The number of the latest update, by which the daemon orders them.")

(defun orgagent--local-file ()
  "Return the real name of this buffer's file, if the daemon can read it.
It cannot read one that is remote, encrypted or compressed."
  (and buffer-file-name
       (not (file-remote-p buffer-file-name))
       (not (string-match-p "\\.\\(?:gpg\\|asc\\|age\\|gz\\)\\'"
                            buffer-file-name))
       (file-truename buffer-file-name)))

(defun orgagent--find-document (file)
  "Return the document of FILE, a real name, or nil."
  (cl-find file orgagent--documents :key #'orgagent--doc-file :test #'equal))

(defun orgagent--watched-p ()
  "Return non-nil if the daemon acts in this buffer's file."
  (and orgagent--document
       (orgagent--ready-p)
       (or orgagent-watch-open-files
           (orgagent--doc-watched orgagent--document))))

;;;; Tracking changes

(defun orgagent--start-tracking ()
  "Keep the daemon's copy of the current buffer up to date."
  (add-hook 'after-save-hook #'orgagent--after-save nil t)
  (when-let* (((not orgagent--document))
              (file (orgagent--local-file)))
    (setq orgagent--document
          (orgagent--make-document :buffer (current-buffer) :file file))
    (push orgagent--document orgagent--documents)
    (add-hook 'after-change-functions #'orgagent--after-change nil t)
    (add-hook 'after-revert-hook #'orgagent--after-save nil t)
    (add-hook 'kill-buffer-hook #'orgagent--stop-tracking nil t)
    (add-hook 'change-major-mode-hook #'orgagent--stop-tracking nil t)
    (orgagent--sync orgagent--document)))

(defun orgagent--stop-tracking ()
  "Have the daemon drop its copy of the current buffer."
  (remove-hook 'after-save-hook #'orgagent--after-save t)
  (remove-hook 'after-change-functions #'orgagent--after-change t)
  (remove-hook 'after-revert-hook #'orgagent--after-save t)
  (remove-hook 'kill-buffer-hook #'orgagent--stop-tracking t)
  (remove-hook 'change-major-mode-hook #'orgagent--stop-tracking t)
  (let ((doc orgagent--document))
    (setq orgagent--document nil)
    ;; Killing an indirect clone leaves its base open.
    (when (and doc (eq (orgagent--doc-buffer doc) (current-buffer)))
      (setq orgagent--documents (delq doc orgagent--documents))
      (orgagent--cancel-settle-timer doc)
      (when (orgagent--ready-p)
        (orgagent--send 'close (list :file (orgagent--doc-file doc))
                        :timeout 60)))))

(defun orgagent--after-change (start end _length)
  "Note a change from START to END, at the least cost to a keystroke."
  (let* ((doc orgagent--document)
         (head (1- start))
         (tail (- (buffer-size) (1- end))))
    (setf (orgagent--doc-head doc) (min head (or (orgagent--doc-head doc) head))
          (orgagent--doc-tail doc) (min tail (or (orgagent--doc-tail doc) tail))
          (orgagent--doc-changed-at doc) (float-time))
    (unless (orgagent--doc-timer doc)
      (orgagent--sync-when-settled doc))))

(defun orgagent--after-save ()
  "Tell the daemon that this buffer equals its file, which may have a new name."
  (let ((doc orgagent--document))
    (cond ((and doc (equal (orgagent--local-file) (orgagent--doc-file doc)))
           (setf (orgagent--doc-changed-at doc) 0)
           (orgagent--sync doc))
          (t (orgagent--stop-tracking)
             (orgagent--start-tracking)))))

;;;; Settling

(defconst orgagent--poll-seconds 0.3
  "How often to look whether a capture or a log note is finished.")

(defun orgagent--capturing-p ()
  "Return non-nil while a capture is open."
  (and (boundp 'org-capture-mode)
       (cl-some (lambda (buffer) (buffer-local-value 'org-capture-mode buffer))
                (buffer-list))))

(defun orgagent--writing-note-p (doc)
  "Return non-nil while a log note is being written for the buffer of DOC."
  (when-let* (((or (get-buffer "*Org Note*")
                   (memq 'org-add-log-note post-command-hook)))
              (buffer (marker-buffer org-log-note-marker)))
    (eq (or (buffer-base-buffer buffer) buffer) (orgagent--doc-buffer doc))))

(defun orgagent--seconds-to-settle (doc)
  "Return the seconds until DOC may have settled, or nil if it has."
  (let* ((idle (- (float-time) (orgagent--doc-changed-at doc)))
         (left (- orgagent-settle-seconds idle)))
    (cond ((> left 0) left)
          ((or (orgagent--writing-note-p doc) (orgagent--capturing-p))
           orgagent--poll-seconds))))

(defun orgagent--cancel-settle-timer (doc)
  "Stop waiting for DOC to settle."
  (when-let* ((timer (orgagent--doc-timer doc)))
    (cancel-timer timer)
    (setf (orgagent--doc-timer doc) nil)))

(defun orgagent--sync-when-settled (doc)
  "Send DOC once it has settled."
  (orgagent--cancel-settle-timer doc)
  (if-let* ((seconds (orgagent--seconds-to-settle doc)))
      (setf (orgagent--doc-timer doc)
            (run-at-time seconds nil #'orgagent--sync-when-settled doc))
    (orgagent--sync doc)))

;;;; Sending

(defun orgagent--checksum ()
  "Return a digest of the whole buffer."
  (org-with-wide-buffer (md5 (current-buffer) nil nil 'utf-8-unix t)))

(defun orgagent--unsaved-p (doc)
  "Return t if the buffer of DOC is modified, and else nil."
  (and (buffer-modified-p (orgagent--doc-buffer doc)) t))

(defun orgagent--mark-sent (doc)
  "Record that the daemon has DOC as it is now, and return the update's number."
  (setf (orgagent--doc-head doc) nil
        (orgagent--doc-tail doc) nil
        (orgagent--doc-tick doc) (buffer-chars-modified-tick)
        (orgagent--doc-unsaved doc) (orgagent--unsaved-p doc))
  (cl-incf orgagent--sequence))

(defun orgagent--up-to-date-p (doc)
  "Return non-nil if DOC has not changed since it was sent."
  (and (eql (orgagent--doc-tick doc)
            (buffer-chars-modified-tick (orgagent--doc-buffer doc)))
       (eq (orgagent--doc-unsaved doc) (orgagent--unsaved-p doc))))

(defun orgagent--text-between (head tail)
  "Return an update's text: all but the first HEAD and last TAIL characters."
  (when (<= (+ head tail) (buffer-size))
    (org-with-wide-buffer
     (list :head head :tail tail
           :text (buffer-substring-no-properties (1+ head)
                                                 (- (point-max) tail))))))

(defun orgagent--changed-text (doc)
  "Return an update's text for what has changed in DOC, if that is unsaved."
  (when (and (buffer-modified-p) (orgagent--doc-head doc))
    (orgagent--text-between (orgagent--doc-head doc) (orgagent--doc-tail doc))))

(cl-defun orgagent--sync (doc &key (then #'ignore) whole)
  "Bring the daemon's copy of DOC up to date, and call THEN, even on failure.
If WHOLE is non-nil, send all of its text."
  (if (and (orgagent--ready-p) (memq doc orgagent--documents))
      (with-current-buffer (orgagent--doc-buffer doc)
        (orgagent--send-update doc whole then))
    (funcall then)))

(defun orgagent--send-update (doc whole then)
  "Send what is new in DOC, whose buffer is current, or its WHOLE text.
Call THEN when that is over."
  (let* ((file (orgagent--doc-file doc))
         (settled (not (orgagent--seconds-to-settle doc)))
         (text (if whole
                   (orgagent--text-between 0 0)
                 (orgagent--changed-text doc)))
         (update (list :file file
                       :checksum (orgagent--checksum)
                       :settled settled
                       :sequence (orgagent--mark-sent doc)
                       :unsaved (orgagent--unsaved-p doc)
                       :watch (and orgagent-watch-open-files
                                   (string-suffix-p ".org" file t)))))
    (unless (or settled (orgagent--doc-timer doc))
      (orgagent--sync-when-settled doc))
    (cl-labels ((on-reply (reply)
                  (setf (orgagent--doc-watched doc) (plist-get reply :watched))
                  (if (and (plist-get reply :resend) (not whole))
                      (orgagent--sync doc :then then :whole t)
                    (when settled
                      (orgagent--run-settled-hook doc))
                    (funcall then)))
                (send (message)
                  (orgagent--send 'sync message :timeout 60 :then #'on-reply
                                  :else (lambda (_) (funcall then)))))
      (condition-case nil
          (send (append update text))
        ;; Raw bytes, or too much.  Without the text, the daemon writes
        ;; nothing until the file is saved.
        (error (send update))))))

(defun orgagent--run-settled-hook (doc)
  "Run `orgagent--settled-hook' in the buffer of DOC, if it is still tracked."
  (when (memq doc orgagent--documents)
    (with-current-buffer (orgagent--doc-buffer doc)
      (run-hooks 'orgagent--settled-hook))))

(defun orgagent--sync-all ()
  "Send every document, as to a new daemon.
Unsaved text goes whole, or a command could overtake the request for it."
  (dolist (doc orgagent--documents)
    (orgagent--sync doc :whole (orgagent--unsaved-p doc))))

(defun orgagent--flush (then)
  "Call THEN once the daemon has the text of every buffer."
  (let* ((changed (cl-remove-if #'orgagent--up-to-date-p orgagent--documents))
         (left (length changed))
         (count-down (lambda ()
                       (when (zerop (cl-decf left))
                         (funcall then)))))
    (dolist (doc changed)
      (orgagent--sync doc :then count-down))
    (unless changed
      (funcall then))))

(provide 'orgagent-sync)
;;; orgagent-sync.el ends here
