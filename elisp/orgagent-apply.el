;;; orgagent-apply.el --- Apply the daemon's edits -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Makes the daemon's changes in an open buffer.  A change is one undo step
;; that keeps point, marks, folds and narrowing.  It is refused unless the
;; buffer holds exactly the text that it was made for.  A buffer that had no
;; unsaved edits is then saved.

;;; Code:

(require 'org)
(require 'org-clock)
(require 'orgagent-command)
(require 'orgagent-fold)

(defun orgagent--refuse (kind file reason)
  "Signal the error KIND, to say that FILE is left alone for REASON."
  (signal kind (list (format "%s: %s" file reason))))

(defun orgagent--on-edit (request)
  "Apply the edits of REQUEST, and return the buffer's new state."
  (let* ((file (plist-get request :file))
         (doc (orgagent--find-document file)))
    (unless doc
      (orgagent--refuse 'orgagent-stale file "the buffer was closed"))
    ;; After the deadline the daemon would not journal the change.
    (when (or orgagent--awaiting (> (float-time) (plist-get request :deadline)))
      (orgagent--refuse 'orgagent-busy file "Emacs was busy"))
    (when (orgagent--capturing-p)
      (orgagent--refuse 'orgagent-busy file "a capture is open"))
    (with-current-buffer (orgagent--doc-buffer doc)
      (orgagent--revert-if-stale)
      (when (stringp (file-locked-p buffer-file-name))
        (orgagent--refuse 'orgagent-busy file
                          "another Emacs has unsaved changes"))
      (unless (equal (orgagent--checksum) (plist-get request :checksum))
        (orgagent--sync doc)
        (orgagent--refuse 'orgagent-stale file
                          "the buffer changed while orgagent was working"))
      ;; Our own edit does not count as the user's typing.
      (let ((changed-at (orgagent--doc-changed-at doc)))
        (orgagent--apply-edits (plist-get request :edits))
        (setf (orgagent--doc-changed-at doc) changed-at))
      (list :sequence (orgagent--mark-sent doc)
            :unsaved (or (orgagent--unsaved-p doc) :false)))))

(defun orgagent--on-refresh (request)
  "Reread the file of REQUEST, which another Emacs has saved for us."
  (when-let* ((doc (orgagent--find-document (plist-get request :file))))
    (with-current-buffer (orgagent--doc-buffer doc)
      (orgagent--revert-if-stale)))
  nil)

(defun orgagent--revert-if-stale ()
  "Reread this buffer's file if that has changed and nothing would be lost."
  (when (and (not (buffer-modified-p))
             (not (verify-visited-file-modtime))
             (file-exists-p buffer-file-name))
    (let ((buffer-read-only buffer-read-only)
          (inhibit-message t)
          (revert-buffer-insert-file-contents-function
           #'revert-buffer-insert-file-contents-delicately))
      (org-with-wide-buffer (revert-buffer t t t)))))

(defun orgagent--apply-edits (edits)
  "Apply EDITS, and save if nothing else was unsaved.
If saving fails, none of them apply."
  (let ((was-saved (not (buffer-modified-p)))
        (summarised (orgagent--summarised-headings edits))
        (inhibit-read-only t)
        (inhibit-quit t)
        (deactivate-mark nil))
    (undo-boundary)
    (save-match-data
      (org-with-wide-buffer
       (atomic-change-group
         (let ((clock-line (orgagent--running-clock-line)))
           ;; From the end, so that the positions of the others stay valid.
           (mapc #'orgagent--apply-edit (reverse edits))
           (when clock-line
             (orgagent--stop-clock-if-ended clock-line)))
         (when (seq-some #'orgagent--writes-audit-p edits)
           (orgagent--fold-audits))
         (when was-saved
           (orgagent--save-as-is)))))
    (orgagent--fold-finished summarised)
    (undo-boundary)))

(defun orgagent--apply-edit (edit)
  "Replace the lines between the :start and :end of EDIT with its :text."
  (let ((start (1+ (plist-get edit :start)))
        (end (1+ (plist-get edit :end)))
        (text (plist-get edit :text)))
    (cond ((string-empty-p text) (delete-region start end))
          ((< start end)
           (replace-region-contents start end (lambda () text) 0.2))
          ((and (eq (char-before start) ?\n) (string-suffix-p "\n" text))
           ;; At the end of the line before, so that markers on the next
           ;; heading stay on it.
           (goto-char (1- start))
           (orgagent--insert-keeping-folds (concat "\n" (substring text 0 -1))))
          (t (goto-char start)
             (insert-before-markers text)))))

;;;; The clock

(defun orgagent--running-clock-line ()
  "Return the running clock's line, if that is in this buffer."
  (when (and (org-clocking-p)
             (eq (marker-buffer org-clock-marker) (current-buffer)))
    (goto-char org-clock-marker)
    (string-trim (buffer-substring-no-properties (line-beginning-position)
                                                 (line-end-position)))))

(defun orgagent--stop-clock-if-ended (line)
  "Stop Emacs's clock if an edit has ended its LINE.
The edit has written the end, so the text stays as it is."
  (goto-char (point-min))
  (unless (re-search-forward (concat (regexp-quote line) "[ \t]*$") nil t)
    ;; With its marker gone, `org-clock-out' only puts the mode line right.
    (move-marker org-clock-marker nil)
    (move-marker org-clock-hd-marker nil)
    (org-clock-out nil t)
    (dolist (timer '(org-clock-mode-line-timer org-clock-idle-timer))
      (when (symbol-value timer)
        (cancel-timer (symbol-value timer))
        (set timer nil)))
    (setq org-clock-current-task nil)))

;;;; Folding

(defconst orgagent--audit-regexp "^[ \t]*#\\+begin_comment orgagent audit v1:"
  "Regexp that matches the first line of an audit note.")

(defun orgagent--writes-audit-p (edit)
  "Return non-nil if EDIT writes the first line of an audit note."
  (let ((case-fold-search t))
    (string-match-p orgagent--audit-regexp (plist-get edit :text))))

(defun orgagent--fold-audits ()
  "Fold each audit note in this buffer down to its first line."
  (org-with-wide-buffer
   (goto-char (point-min))
   (let ((case-fold-search t)
         (fold-block (if (fboundp 'org-fold-hide-block-toggle)
                         'org-fold-hide-block-toggle
                       'org-hide-block-toggle)))
     (while (re-search-forward orgagent--audit-regexp nil t)
       (save-excursion (funcall fold-block t t))))))

(defun orgagent--folded-heading ()
  "Return the position of the visible heading above point, if it is folded."
  (save-excursion
    (and (ignore-errors (outline-back-to-heading) t)
         (org-invisible-p (line-end-position))
         (point))))

(defun orgagent--insert-keeping-folds (text)
  "Insert TEXT, folded as far as it belongs to a folded entry."
  (let ((heading (orgagent--folded-heading))
        (start (point)))
    (insert text)
    (let* ((end (point))
           (fold-end (if heading (orgagent--fold-end heading) start))
           (boundary (max start (min end fold-end))))
      (orgagent--set-folded start boundary t)
      (orgagent--set-folded boundary end nil))))

;;;; Saving

(defun orgagent--ensure-encodable ()
  "Make sure that this buffer's coding system can hold its text.
A file that was plain ASCII becomes UTF-8."
  (when (memq (coding-system-base (or buffer-file-coding-system 'undecided))
              '(undecided us-ascii))
    (setq buffer-file-coding-system
          (coding-system-change-text-conversion buffer-file-coding-system
                                                'utf-8)))
  (when (unencodable-char-position (point-min) (point-max)
                                   buffer-file-coding-system)
    (error "%s: %s cannot hold the new text"
           buffer-file-name buffer-file-coding-system)))

(defun orgagent--save-as-is ()
  "Save with no questions, and without the hooks that might change the text."
  (orgagent--ensure-encodable)
  (unless (verify-visited-file-modtime)
    (orgagent--refuse 'orgagent-stale buffer-file-name
                      "the file changed while orgagent was working"))
  (let ((before-save-hook nil)
        (after-save-hook nil)
        (write-file-functions nil)
        (write-contents-functions nil)
        (require-final-newline nil)
        (delete-old-versions (or delete-old-versions 'never))
        ;; Saving by renaming is all or nothing, but would cut hard links.
        (file-precious-flag (memq (file-nlinks buffer-file-name) '(nil 1)))
        (backup-by-copying-when-linked t)
        (coding-system-for-write buffer-file-coding-system)
        (inhibit-message t)
        (message-log-max nil))
    (basic-save-buffer)))

(provide 'orgagent-apply)
;;; orgagent-apply.el ends here
