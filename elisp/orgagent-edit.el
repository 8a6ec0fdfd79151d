;;; orgagent-edit.el --- Apply the daemon's changes to a buffer  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; A change is one undo step that keeps point, marks, folds and
;; narrowing.  It is refused unless the buffer holds exactly the text
;; that it was made for.

;;; Code:

(require 'org)
(require 'org-clock)
(require 'orgagent-buffer)

(defun orgagent--edit (request)
  "Apply the edits of REQUEST, and return the buffer's new state."
  (let* ((file (plist-get request :file))
         (share (or (orgagent--share-of file)
                    (signal 'orgagent-stale (list (format "%s: the buffer was closed" file))))))
    ;; The daemon has stopped waiting, and would not journal the change.
    (when (or orgagent--awaiting (> (float-time) (plist-get request :deadline)))
      (signal 'orgagent-busy (list (format "%s: Emacs was busy" file))))
    (when (orgagent--capturing-p)
      (signal 'orgagent-busy (list (format "%s: a capture is open" file))))
    (with-current-buffer (orgagent--share-buffer share)
      (orgagent--catch-up-with-disk)
      (when (stringp (file-locked-p buffer-file-name))
        (signal 'orgagent-busy (list (format "%s: another Emacs has unsaved changes" file))))
      (unless (equal (orgagent--checksum) (plist-get request :checksum))
        (orgagent--sync share)
        (signal 'orgagent-stale (list (format "%s: the buffer changed while orgagent was working" file))))
      (let ((changed-at (orgagent--share-changed-at share)))
        (orgagent--apply-edits (plist-get request :edits))
        (setf (orgagent--share-changed-at share) changed-at))
      (list :sequence (orgagent--mark-sent share) :unsaved (or (orgagent--share-unsaved share) :false)))))

(defun orgagent--refresh (request)
  "Reread the file of REQUEST, which another Emacs has saved for us."
  (when-let* ((share (orgagent--share-of (plist-get request :file))))
    (with-current-buffer (orgagent--share-buffer share)
      (orgagent--catch-up-with-disk)))
  nil)

(defun orgagent--catch-up-with-disk ()
  "Reread this buffer's file if that has changed and nothing would be lost."
  (unless (or (buffer-modified-p) (verify-visited-file-modtime) (not (file-exists-p buffer-file-name)))
    (let ((buffer-read-only buffer-read-only)
          (inhibit-message t)
          (revert-buffer-insert-file-contents-function #'revert-buffer-insert-file-contents-delicately))
      (org-with-wide-buffer (revert-buffer t t t)))))

(defun orgagent--apply-edits (edits)
  "Apply EDITS, and save if nothing else was unsaved.  If saving fails, none apply."
  (let ((clean (not (buffer-modified-p)))
        (inhibit-read-only t)
        (inhibit-quit t)
        (deactivate-mark nil))
    (undo-boundary)
    (save-match-data
      (org-with-wide-buffer
       (atomic-change-group
         (let ((clock-line (orgagent--running-clock-line)))
           (dolist (edit (reverse edits))
             (orgagent--replace (1+ (plist-get edit :start)) (1+ (plist-get edit :end)) (plist-get edit :text)))
           (when clock-line
             (orgagent--follow-clock clock-line)))
         (when (seq-some #'orgagent--writes-audit-p edits)
           (orgagent--fold-audits))
         (when clean
           (orgagent--save-as-is)))))
    (undo-boundary)))

(defun orgagent--running-clock-line ()
  "Return the running clock's line, if that is in this buffer."
  (when (and (org-clocking-p) (eq (marker-buffer org-clock-marker) (current-buffer)))
    (goto-char org-clock-marker)
    (string-trim (buffer-substring-no-properties (line-beginning-position) (line-end-position)))))

(defun orgagent--follow-clock (line)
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

(defconst orgagent--audit-regexp "^[ \t]*#\\+begin_comment orgagent audit v1:")

(defun orgagent--writes-audit-p (edit)
  "Return non-nil if EDIT writes the first line of an audit note."
  (let ((case-fold-search t))
    (string-match-p orgagent--audit-regexp (plist-get edit :text))))

(defun orgagent--fold-audits ()
  "Fold each audit note in this buffer down to its first line."
  (org-with-wide-buffer
   (goto-char (point-min))
   (let ((case-fold-search t))
     (while (re-search-forward orgagent--audit-regexp nil t)
       (save-excursion
         (funcall (if (fboundp 'org-fold-hide-block-toggle) 'org-fold-hide-block-toggle 'org-hide-block-toggle)
                  t t))))))

(defun orgagent--replace (start end text)
  "Replace the lines from START to END with TEXT."
  (cond ((string-empty-p text) (delete-region start end))
        ((< start end) (replace-region-contents start end (lambda () text) 0.2))
        ((and (eq (char-before start) ?\n) (string-suffix-p "\n" text))
         ;; At the end of the line before, so that markers on the next heading stay on it.
         (orgagent--insert-after-line (1- start) (concat "\n" (substring text 0 -1))))
        (t (goto-char start)
           (insert-before-markers text))))

(defun orgagent--insert-after-line (position text)
  "Insert TEXT at POSITION, folded as far as it belongs to a folded entry."
  (goto-char position)
  (let ((folded (and (ignore-errors (outline-back-to-heading) t)
                     (org-invisible-p (line-end-position))
                     (point-marker))))
    (goto-char position)
    (insert text)
    (let* ((end (point))
           (hidden (if (not folded) position
                     (goto-char folded)
                     (max position (min end (progn (org-end-of-subtree t t) (if (eobp) end (1- (point)))))))))
      (orgagent--fold position hidden t)
      (orgagent--fold hidden end nil))))

(defun orgagent--fold (start end hide)
  "Fold the text from START to END if HIDE is non-nil, and else unfold it."
  (when (< start end)
    (funcall (if (fboundp 'org-fold-region) 'org-fold-region 'org-flag-region) start end hide 'outline)))

(defun orgagent--save-as-is ()
  "Save with no questions, and without the hooks that might change the text."
  (when (memq (coding-system-base (or buffer-file-coding-system 'undecided)) '(undecided us-ascii))
    (setq buffer-file-coding-system (coding-system-change-text-conversion buffer-file-coding-system 'utf-8)))
  (when (unencodable-char-position (point-min) (point-max) buffer-file-coding-system)
    (error "%s: %s cannot hold the new text" buffer-file-name buffer-file-coding-system))
  (unless (verify-visited-file-modtime)
    (signal 'orgagent-stale (list (format "%s: the file changed while orgagent was working" buffer-file-name))))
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

(provide 'orgagent-edit)
;;; orgagent-edit.el ends here
