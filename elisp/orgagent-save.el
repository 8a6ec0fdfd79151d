;;; orgagent-save.el --- Offer to save buffers first -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The daemon changes several files at once only if all are saved: else a
;; crash of Emacs could lose one half of a move.  The agenda's own keys leave
;; buffers unsaved, so the commands that make such a change offer to save.

;;; Code:

(require 'seq)

(defun orgagent--file-of-ref (ref)
  "Return the file in REF, which names a task as FILE:LINE."
  (replace-regexp-in-string ":[0-9]+\\'" "" ref))

(defun orgagent--save-first (files)
  "If FILES are several, offer to save those that have unsaved edits.
Signal an error if the user declines, since the change would be refused."
  (let* ((files (seq-uniq files))
         (buffers (delq nil (mapcar #'find-buffer-visiting files)))
         (unsaved (seq-filter #'buffer-modified-p buffers)))
    (when (and (cdr files) unsaved)
      (unless (y-or-n-p (format "This changes several files; save %s first? "
                                (mapconcat #'buffer-name unsaved ", ")))
        (user-error "Nothing was changed"))
      (dolist (buffer unsaved)
        (with-current-buffer buffer
          (save-buffer))))))

(provide 'orgagent-save)
;;; orgagent-save.el ends here
