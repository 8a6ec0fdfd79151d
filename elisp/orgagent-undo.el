;;; orgagent-undo.el --- Undo and redo changes -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Commands to undo and redo the changes that orgagent made to Org files.  They
;; use the daemon's log of changes, and preserve any edits that the user has
;; made since.

;;; Code:

(require 'orgagent-review)

(declare-function org-agenda-redo "org-agenda")

(defvar-local orgagent--redo-stack nil
  "The numbers of the changes that were undone here, the latest first.")

(defun orgagent--on-reverted (name buffer reply)
  "Say what the command NAME, undo or redo, has done according to REPLY.
If BUFFER, where it was given, is an agenda, draw that again."
  (when (buffer-live-p buffer)
    (save-selected-window
      (with-current-buffer buffer
        (when (derived-mode-p 'org-agenda-mode)
          (org-agenda-redo)))))
  (let* ((entry (car (plist-get (plist-get reply :value) :entries)))
         (items (plist-get entry :items))
         (more (length (cdr items))))
    (message "%s: %s \"%s\"%s"
             (capitalize name)
             (plist-get (car items) :action)
             (plist-get (car items) :title)
             (if (> more 0) (format " and %d more" more) "")))
  (orgagent--refresh-review))

(cl-defun orgagent--revert (name &key change file)
  "Run the command NAME, undo or redo, on the change with the number CHANGE.
Without one, take the latest change to FILE, or else to any file.
A CHANGE comes from the review buffer, so its proposals return there."
  (orgagent-call name (list :change change :paths (and file (vector file))
                            :offer_again (and change t))
                 (apply-partially #'orgagent--on-reverted name (current-buffer))
                 :changes t))

;;;###autoload (autoload 'orgagent-undo "orgagent" nil t)
(defun orgagent-undo (&optional anywhere)
  "Take back orgagent's latest change to this file, keeping later edits.
In the review buffer, take back what was last accepted there.
With the prefix argument ANYWHERE, take back the latest in any file."
  (interactive "P")
  (cond (anywhere (orgagent--revert "undo"))
        (orgagent--undo-stack
         (let ((change (pop orgagent--undo-stack)))
           (push change orgagent--redo-stack)
           (orgagent--revert "undo" :change change)))
        (t (orgagent--revert "undo" :file (orgagent--file)))))

;;;###autoload (autoload 'orgagent-redo "orgagent" nil t)
(defun orgagent-redo (&optional anywhere)
  "Make an undone change to this file again.
With the prefix argument ANYWHERE, make the latest in any file again."
  (interactive "P")
  (cond (anywhere (orgagent--revert "redo"))
        (orgagent--redo-stack
         (let ((change (pop orgagent--redo-stack)))
           (push change orgagent--undo-stack)
           (orgagent--revert "redo" :change change)))
        (t (orgagent--revert "redo" :file (orgagent--file)))))

(provide 'orgagent-undo)
;;; orgagent-undo.el ends here
