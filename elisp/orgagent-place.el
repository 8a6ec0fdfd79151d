;;; orgagent-place.el --- Find and visit tasks -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Converts between positions in Emacs and the daemon's names for tasks.
;;
;; A place is a plist of :file, :line and perhaps :heading, the task's title.
;; Line 0 stands for the whole file.  In orgagent's own buffers, a line that
;; names a task has its place in the text property `orgagent-place'.

;;; Code:

(require 'org)
(require 'orgagent-sync)

(defface orgagent-place '((t :inherit shadow))
  "Face for a file and line."
  :group 'orgagent)

(defun orgagent--place ()
  "Return the place of the task at point, or nil.
This works in Org files, in the agenda and in orgagent's own buffers."
  (cond ((org-get-at-bol 'orgagent-place))
        ((org-get-at-bol 'org-hd-marker)
         (org-with-point-at (org-get-at-bol 'org-hd-marker)
           (orgagent--place-in-file)))
        ((derived-mode-p 'org-mode)
         (org-with-wide-buffer (orgagent--place-in-file)))))

(defun orgagent--place-in-file ()
  "Return the place of point in this Org buffer, or nil if it has no file."
  (when-let* ((base (or (buffer-base-buffer) (current-buffer)))
              (file (with-current-buffer base (orgagent--local-file))))
    (unless (file-exists-p file)
      (user-error "Save this file first"))
    (list :file file
          :line (if (org-before-first-heading-p)
                    0
                  (line-number-at-pos nil t)))))

(defun orgagent--require-place ()
  "Return the place of the task at point, or signal that there is none."
  (or (orgagent--place)
      (user-error "There is no task here; move to one in an Org file")))

(defun orgagent--file ()
  "Return the file of the task at point, or nil."
  (plist-get (orgagent--place) :file))

(defun orgagent--whole-file-p (place)
  "Return non-nil if PLACE stands for a file, and not for a task in it."
  (zerop (plist-get place :line)))

(defun orgagent--ref (place)
  "Return the daemon's name for the task at PLACE."
  (format "%s:%d" (plist-get place :file) (plist-get place :line)))

(defun orgagent--file-ref (file)
  "Return the daemon's name for all the tasks of FILE."
  (orgagent--ref (list :file file :line 0)))

(defun orgagent--short-ref (place)
  "Return PLACE as a line and a file, without the file's folder."
  (file-name-nondirectory (orgagent--ref place)))

(defun orgagent--task ()
  "Return the daemon's name for the task at point."
  (orgagent--ref (orgagent--require-place)))

(defun orgagent--nearest-heading (title)
  "Return the position of the heading with TITLE that is nearest to point."
  (let* ((regexp (format org-complex-heading-regexp-format
                         (regexp-quote title)))
         (before (save-excursion (re-search-backward regexp nil t)))
         (after (save-excursion
                  (and (re-search-forward regexp nil t) (match-beginning 0)))))
    (cond ((and before after (< (- (point) before) (- after (point)))) before)
          (after)
          (before)
          (t (user-error "That task is no longer there; press g")))))

(defun orgagent--marker (place)
  "Return a marker at PLACE, or at the nearest heading with its title."
  (let ((file (plist-get place :file)))
    (with-current-buffer (or (find-buffer-visiting file)
                             (find-file-noselect file))
      (org-with-wide-buffer
       (goto-char (point-min))
       (forward-line (1- (plist-get place :line)))
       (when-let* ((title (plist-get place :heading)))
         (goto-char (orgagent--nearest-heading title)))
       (point-marker)))))

(defun orgagent-visit ()
  "Visit the task that this line names."
  (interactive)
  (let ((marker (orgagent--marker (or (org-get-at-bol 'orgagent-place)
                                      (user-error "This line names no task")))))
    (switch-to-buffer-other-window (marker-buffer marker))
    (unless (<= (point-min) marker (point-max))
      (widen))
    (goto-char marker)
    (when (derived-mode-p 'org-mode)
      (org-reveal))))

(provide 'orgagent-place)
;;; orgagent-place.el ends here
