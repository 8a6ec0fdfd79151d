;;; orgagent-buffer.el --- Share Org buffers with the daemon  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The daemon keeps a copy of each Org buffer.  Typing only widens a
;; record of the changed region, which is sent once the buffer is quiet.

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
  "Run in a buffer whose settled text the daemon has.")

(cl-defstruct (orgagent--share (:constructor orgagent--make-share) (:copier nil))
  "What the daemon knows of a buffer."
  buffer file
  head tail                             ; unchanged characters at each end; nil if all are
  tick unsaved                          ; as last sent
  watched                               ; whether the daemon acts in its file
  changed-at timer)

(defvar orgagent--shares nil)
(defvar orgagent--sequence 0)
(defvar-local orgagent--share nil
  "This buffer's share.  An indirect clone has its base's.")

(defun orgagent--shareable-file ()
  "Return the real name of this buffer's file, if it is local and not encrypted."
  (and buffer-file-name
       (not (file-remote-p buffer-file-name))
       (not (string-match-p "\\.\\(?:gpg\\|asc\\|age\\|gz\\)\\'" buffer-file-name))
       (file-truename buffer-file-name)))

(defun orgagent--share-of (file)
  "Return the share of FILE, a real name."
  (cl-find file orgagent--shares :key #'orgagent--share-file :test #'equal))

(defun orgagent--start-sharing ()
  "Share the current buffer."
  (add-hook 'after-save-hook #'orgagent--saved nil t)
  (when-let* (((not orgagent--share))
              (file (orgagent--shareable-file)))
    (setq orgagent--share (orgagent--make-share :buffer (current-buffer) :file file :changed-at 0))
    (push orgagent--share orgagent--shares)
    (add-hook 'after-change-functions #'orgagent--changed nil t)
    (add-hook 'after-revert-hook #'orgagent--saved nil t)
    (add-hook 'kill-buffer-hook #'orgagent--stop-sharing nil t)
    (add-hook 'change-major-mode-hook #'orgagent--stop-sharing nil t)
    (orgagent--sync orgagent--share)))

(defun orgagent--stop-sharing ()
  "Stop sharing the current buffer."
  (remove-hook 'after-save-hook #'orgagent--saved t)
  (remove-hook 'after-change-functions #'orgagent--changed t)
  (remove-hook 'after-revert-hook #'orgagent--saved t)
  (remove-hook 'kill-buffer-hook #'orgagent--stop-sharing t)
  (remove-hook 'change-major-mode-hook #'orgagent--stop-sharing t)
  (when-let* ((share (cl-shiftf orgagent--share nil))
              ((eq (orgagent--share-buffer share) (current-buffer))))
    (setq orgagent--shares (delq share orgagent--shares))
    (when (orgagent--share-timer share)
      (cancel-timer (orgagent--share-timer share)))
    (when (eq orgagent--state 'ready)
      (orgagent--call 'close (list :file (orgagent--share-file share)) nil #'ignore 60))))

(defun orgagent--changed (start end _length)
  "Note a change from START to END, at the least cost to a keystroke."
  (let ((share orgagent--share)
        (head (1- start))
        (tail (- (buffer-size) end -1)))
    (setf (orgagent--share-head share) (min head (or (orgagent--share-head share) head))
          (orgagent--share-tail share) (min tail (or (orgagent--share-tail share) tail))
          (orgagent--share-changed-at share) (float-time))
    (unless (orgagent--share-timer share)
      (orgagent--await-quiet share))))

(defun orgagent--quiet-in (share)
  "Return the seconds until SHARE has settled; none or fewer if it has."
  (max (- (+ (orgagent--share-changed-at share) orgagent-settle-seconds) (float-time))
       (if (or (orgagent--writing-note-p share) (orgagent--capturing-p)) 0.3 0)))

(defun orgagent--capturing-p ()
  "Return non-nil while a capture is open."
  (and (boundp 'org-capture-mode)
       (cl-some (lambda (buffer) (buffer-local-value 'org-capture-mode buffer))
                (buffer-list))))

(defun orgagent--watched-p ()
  "Return non-nil if the daemon has been given this buffer's file."
  (and orgagent--share (eq orgagent--state 'ready)
       (or orgagent-watch-open-files (orgagent--share-watched orgagent--share))))

(defun orgagent--writing-note-p (share)
  "Return non-nil while a log note is being written for the buffer of SHARE."
  (when-let* (((or (get-buffer "*Org Note*") (memq 'org-add-log-note post-command-hook)))
              (buffer (marker-buffer org-log-note-marker)))
    (eq (or (buffer-base-buffer buffer) buffer) (orgagent--share-buffer share))))

(defun orgagent--await-quiet (share)
  "Send SHARE once it has settled."
  (when (orgagent--share-timer share)
    (cancel-timer (cl-shiftf (orgagent--share-timer share) nil)))
  (let ((wait (orgagent--quiet-in share)))
    (if (> wait 0)
        (setf (orgagent--share-timer share) (run-at-time wait nil #'orgagent--await-quiet share))
      (orgagent--sync share))))

(defun orgagent--saved ()
  "Tell the daemon that this buffer equals its file, which may have a new name."
  (if (and orgagent--share (equal (orgagent--shareable-file) (orgagent--share-file orgagent--share)))
      (progn (setf (orgagent--share-changed-at orgagent--share) 0)
             (orgagent--sync orgagent--share))
    (orgagent--stop-sharing)
    (orgagent--start-sharing)))

(defun orgagent--checksum ()
  "Return a digest of the whole buffer."
  (org-with-wide-buffer (md5 (current-buffer) nil nil 'utf-8-unix t)))

(defun orgagent--mark-sent (share)
  "Record that the daemon has SHARE as it is now, and return a number for that."
  (setf (orgagent--share-head share) nil
        (orgagent--share-tail share) nil
        (orgagent--share-tick share) (buffer-chars-modified-tick)
        (orgagent--share-unsaved share) (and (buffer-modified-p) t))
  (cl-incf orgagent--sequence))

(defun orgagent--changed-text (share whole)
  "Return what is new in SHARE, or its WHOLE text, as part of a message."
  (when-let* ((head (if whole 0 (and (buffer-modified-p) (orgagent--share-head share))))
              (tail (if whole 0 (orgagent--share-tail share)))
              ((<= (+ head tail) (buffer-size))))
    (list :head head :tail tail
          :text (org-with-wide-buffer (buffer-substring-no-properties (1+ head) (- (point-max) tail))))))

(defun orgagent--sync (share &optional then whole)
  "Bring the daemon's copy of SHARE up to date, and call THEN.
With WHOLE, send all of its text."
  (let ((then (or then #'ignore)))
    (if (not (and (eq orgagent--state 'ready) (memq share orgagent--shares)))
        (funcall then)
      (with-current-buffer (orgagent--share-buffer share)
        (let* ((file (orgagent--share-file share))
               (settled (<= (orgagent--quiet-in share) 0))
               (text (orgagent--changed-text share whole))
               (message (list :file file :checksum (orgagent--checksum) :settled settled
                              :sequence (orgagent--mark-sent share) :unsaved (orgagent--share-unsaved share)
                              :watch (and orgagent-watch-open-files (string-suffix-p ".org" file t))))
               (done (lambda (reply)
                       (when reply
                         (setf (orgagent--share-watched share) (plist-get reply :watched)))
                       (if (and (plist-get reply :resend) (not whole))
                           (orgagent--sync share then t)
                         (when (and settled (memq share orgagent--shares))
                           (with-current-buffer (orgagent--share-buffer share)
                             (run-hooks 'orgagent--settled-hook)))
                         (funcall then))))
               (failed (lambda (_) (funcall then))))
          (unless (or settled (orgagent--share-timer share))
            (orgagent--await-quiet share))
          (condition-case nil
              (orgagent--send 'sync (append message text) done failed 60)
            ;; Raw bytes, or too much.  The daemon then writes nothing until the file is saved.
            (error (orgagent--send 'sync message done failed 60))))))))

(defun orgagent--sync-all ()
  "Tell a new daemon of every buffer.
Unsaved text goes whole, or a command could overtake the request for it."
  (dolist (share orgagent--shares)
    (orgagent--sync share nil (buffer-modified-p (orgagent--share-buffer share)))))

(defun orgagent--flush (then)
  "Call THEN once the daemon has the text of every buffer."
  (let* ((behind (cl-remove-if
                  (lambda (share)
                    (let ((buffer (orgagent--share-buffer share)))
                      (and (eql (orgagent--share-tick share) (buffer-chars-modified-tick buffer))
                           (eq (orgagent--share-unsaved share) (and (buffer-modified-p buffer) t)))))
                  orgagent--shares))
         (left (length behind)))
    (dolist (share behind)
      (orgagent--sync share (lambda () (when (zerop (cl-decf left)) (funcall then)))))
    (unless behind
      (funcall then))))

(provide 'orgagent-buffer)
;;; orgagent-buffer.el ends here
