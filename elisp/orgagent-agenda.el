;;; orgagent-agenda.el --- Task lists as Org agendas -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Draws the daemon's lists of tasks as Org draws its own, so that the
;; agenda's commands work on them.  Such a list is a buffer of its own, or a
;; block in `org-agenda-custom-commands'.
;;
;; Org visits and scans every agenda file before it draws anything.  Here the
;; daemon has read them, so only the files of the listed tasks are visited.

;;; Code:

(require 'org-agenda)
(require 'orgagent-result)

(defun orgagent--agenda-restriction ()
  "Return the part of a request for the agenda's restriction, if it has one."
  (let ((files (get 'org-agenda-files 'org-restrict)))
    (cond ((and files (bufferp org-agenda-restrict)
                (marker-buffer org-agenda-restrict-begin))
           (list :task (org-with-point-at org-agenda-restrict-begin
                         (orgagent--task))))
          (files (list :paths (vconcat files))))))

(defun orgagent--agenda-request (match)
  "Return the request for MATCH, which is a request or Org's kind of match."
  (append (if (stringp match)
              (list :match (org-string-nw-p match))
            match)
          (orgagent--agenda-restriction)))

(defun orgagent--agenda-ask (name request)
  "Return the value of the command NAME for REQUEST.
The file at point is read too only if REQUEST names a task."
  (let ((request (orgagent--without-nils request)))
    (if (plist-get request :task)
        (orgagent-await name request)
      (with-temp-buffer (orgagent-await name request)))))

(defun orgagent--files-to-prepare (items)
  "Return one of the files of ITEMS for each set of keywords and tags.
Those are all that the agenda needs to be told.  An item on line 0 is in no
Org file."
  (let (files)
    (dolist (item (cl-remove-if #'orgagent--whole-file-p items))
      (let ((file (plist-get item :file)))
        (with-current-buffer (org-get-agenda-file-buffer file)
          (let ((setup (list org-todo-keywords-1 org-done-keywords
                             org-current-tag-alist org-tag-groups-alist)))
            (unless (assoc setup files)
              (push (cons setup file) files))))))
    (mapcar #'cdr files)))

(cl-defun orgagent--draw-agenda (name insert &key items redo prefix)
  "Draw the agenda or block NAME, with the function INSERT for its text.
ITEMS are the places that it lists, and the form REDO draws it again.
PREFIX is the key in `org-agenda-prefix-format' for its lines."
  (catch 'exit
    (unless org-agenda-multi
      (setq org-agenda-buffer-name
            (if (or org-agenda-sticky org-agenda-doing-sticky-redo)
                (format "*Org Agenda(%s)*" name)
              "*Org Agenda*")))
    (let ((org-agenda-files nil))
      (org-agenda-prepare name))
    (org-agenda-prepare-buffers (orgagent--files-to-prepare items))
    (setq org-todo-keywords-for-agenda
          (org-uniquify org-todo-keywords-for-agenda))
    (org-compile-prefix-format prefix)
    (setq org-agenda-redo-command redo)
    (funcall insert)
    (goto-char (point-min))
    (add-text-properties (point-min) (point-max)
                         (list 'org-agenda-type 'todo 'org-redo-cmd redo))
    (unless org-agenda-multi
      (org-agenda-fit-window-to-buffer))
    (org-agenda-finalize)
    (setq buffer-read-only t)))

(defun orgagent--insert-agenda-heading (text &optional face)
  "Insert TEXT as a line that heads a list, in FACE."
  (let ((start (point)))
    (insert (propertize text 'face (or face 'org-agenda-structure)) "\n")
    (org-agenda-mark-header-line start)))

(defun orgagent--insert-agenda-note (text)
  "Insert TEXT as a line that stands for no task."
  (insert "  " (propertize text 'face 'shadow) "\n"))

(defun orgagent--with-remark (text remark)
  "Return TEXT, followed by REMARK if there is one."
  (if (org-string-nw-p remark)
      (concat text "  " (propertize remark 'face 'shadow 'orgagent-remark t))
    text))

(defun orgagent--task-line (place label hours remark)
  "Return the agenda's line for the entry that point is in, at PLACE.
For LABEL, HOURS and REMARK, see `orgagent--insert-agenda-line'."
  (let* ((is-heading (org-at-heading-p))
         (under-heading (not (org-before-first-heading-p)))
         (text (if is-heading (org-get-heading t) (plist-get place :title)))
         (effort (and is-heading (org-entry-get nil org-effort-property)))
         (minutes (and effort (ignore-errors (org-duration-to-minutes effort))))
         (level (make-string (or (org-current-level) 0) ?\s))
         (line (org-agenda-format-item
                label
                (propertize (orgagent--with-remark
                             (substring-no-properties text) remark)
                            'effort effort 'effort-minutes minutes)
                level (org-get-category) (and under-heading (org-get-tags))
                hours
                ;; As in Org's agenda, an appointment does not repeat its stamp.
                (and (equal (plist-get place :kind) "appointment")
                     org-tsr-regexp))))
    (org-add-props line nil
      'org-marker (org-agenda-new-marker)
      'org-hd-marker (and is-heading (org-agenda-new-marker))
      'org-not-done-regexp org-not-done-regexp
      'org-todo-regexp org-todo-regexp
      'org-complex-heading-regexp org-complex-heading-regexp
      'todo-state (and is-heading (org-get-todo-state))
      'priority (org-get-priority line)
      'effort effort 'effort-minutes minutes 'level level
      'type "todo" 'done-face 'org-agenda-done 'mouse-face 'highlight)))

(defun orgagent--event-line (event label hours)
  "Return the agenda's line for EVENT of a calendar file, with LABEL and HOURS."
  (org-agenda-format-item label (plist-get event :title) ""
                          (file-name-base (plist-get event :file)) nil hours))

(defun orgagent--apply-face (line face)
  "Give FACE to all of LINE but its remark, and return LINE."
  (let ((start (text-property-any 0 (length line) 'orgagent-remark t line)))
    (org-add-props line nil 'undone-face face)
    (add-face-text-property 0 (or start (length line)) face t line)
    line))

(cl-defun orgagent--insert-agenda-line (place &key label hours remark face)
  "Insert the agenda's line for the task at PLACE, and return its position.
LABEL and HOURS go before its title, and REMARK after it.  FACE is its face."
  (let* ((start (point))
         ;; Org joins the hours to the title before it reads them.
         (hours (and hours (concat hours " ")))
         (line (if (orgagent--whole-file-p place)
                   (orgagent--event-line place label hours)
                 (org-with-point-at (orgagent--marker place)
                   (orgagent--task-line place label hours remark)))))
    (insert (org-agenda-highlight-todo
             (orgagent--apply-face line (or face 'default)))
            "\n")
    start))

(provide 'orgagent-agenda)
;;; orgagent-agenda.el ends here
