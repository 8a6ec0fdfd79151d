;;; orgagent-fold.el --- Fold finished work -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; When a finished subtree gets its summary, its tasks are folded away, so
;; that the headline and the summary are what is left to see.  Nothing is
;; folded from under the cursor: that waits until point has left the tasks.

;;; Code:

(require 'org)
(require 'seq)

(defcustom orgagent-fold-finished t
  "Non-nil means fold a finished subtree down to the summary that it gets."
  :type 'boolean
  :group 'orgagent)

(defconst orgagent--summary-regexp
  "^[ \t]*#\\+begin_comment orgagent summary v1:"
  "Regexp that matches the first line of a summary.")

(defvar-local orgagent--headings-to-fold nil
  "Markers on the summarised headings that have yet to be folded.")

(defun orgagent--summarised-headings (edits)
  "Return markers on the headings that EDITS, not yet made, will summarise."
  (let ((case-fold-search t)
        (headings nil))
    (save-match-data
      (org-with-wide-buffer
       (dolist (edit (append edits nil))
         (when (string-match-p orgagent--summary-regexp (plist-get edit :text))
           ;; :start counts from 0, so this is the character before the edit.
           (goto-char (plist-get edit :start))
           (unless (org-before-first-heading-p)
             (org-back-to-heading t)
             (push (point-marker) headings))))))
    headings))

(defun orgagent--fold-finished (headings)
  "Fold the finished subtrees at the markers HEADINGS, now or later."
  (when (and orgagent-fold-finished headings)
    (setq orgagent--headings-to-fold
          (append headings orgagent--headings-to-fold))
    (add-hook 'post-command-hook #'orgagent--fold-pending nil t)
    (orgagent--fold-pending)))

(defun orgagent--fold-pending ()
  "Fold each subtree that waits for it, unless point is among its tasks."
  (setq orgagent--headings-to-fold
        (seq-remove #'orgagent--fold-to-summary orgagent--headings-to-fold))
  (unless orgagent--headings-to-fold
    (remove-hook 'post-command-hook #'orgagent--fold-pending t)))

(defun orgagent--fold-to-summary (heading)
  "Hide the tasks under the marker HEADING if they are all finished.
Return nil if that must wait, since point is among them."
  (let ((cursor (point)))
    (save-match-data
      (org-with-wide-buffer
       (goto-char heading)
       (let ((tasks (save-excursion (outline-next-preface) (point)))
             (end (orgagent--fold-end heading)))
         (cond ((not (and (< tasks end) (orgagent--shows-summary-p tasks))) t)
               ((and (< tasks cursor) (<= cursor end)) nil)
               ((orgagent--has-open-task-p end) t)
               (t (orgagent--set-folded tasks end t)
                  t)))))))

(defun orgagent--shows-summary-p (end)
  "Return non-nil if a summary is visible between point and END."
  (let ((case-fold-search t))
    (save-excursion
      (and (re-search-forward orgagent--summary-regexp end t)
           (not (org-invisible-p (1- (point))))))))

(defun orgagent--has-open-task-p (end)
  "Return non-nil if a task is open between point's heading and END."
  (let ((case-fold-search nil))
    (save-excursion
      (end-of-line)
      (re-search-forward org-not-done-heading-regexp end t))))

(defun orgagent--fold-end (heading)
  "Return where the fold of the subtree at the position HEADING should end."
  (save-excursion
    (goto-char heading)
    (org-end-of-subtree t t)
    (if (eobp) (point) (1- (point)))))

(defun orgagent--set-folded (start end folded)
  "Fold the text from START to END if FOLDED is non-nil, and else unfold it."
  (when (< start end)
    (funcall (if (fboundp 'org-fold-region) 'org-fold-region 'org-flag-region)
             start end folded 'outline)))

(provide 'orgagent-fold)
;;; orgagent-fold.el ends here
