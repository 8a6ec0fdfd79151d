;;; orgagent-next.el --- List the ready tasks -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; `orgagent-next' shows the tasks that can be started now as an agenda, most
;; urgent first.  For Org's own agendas, this file also has a skip function that
;; hides blocked tasks, and a comparison function that sorts tasks in the order
;; of `orgagent-next'.

;;; Code:

(require 'orgagent-agenda)
(require 'orgagent-depend)

(defcustom orgagent-next-limit 50
  "How many tasks `orgagent-next' lists."
  :type 'integer
  :group 'orgagent)

(defun orgagent--next-remark (task)
  "Return what the headline of TASK does not say: its dates, and any doubts."
  (cl-destructuring-bind (&key due scheduled path doubts &allow-other-keys) task
    (cl-flet ((day (text) (car (split-string text "T"))))
      (string-join
       (delq nil `(,(and due (concat "due " (day due)))
                   ,(and scheduled (concat "scheduled " (day scheduled)))
                   ,(and path (concat "in " (car (last path))))
                   ,@(mapcar (lambda (doubt)
                               (concat "but " (plist-get doubt :message)))
                             doubts)))
       "; "))))

(defun orgagent--insert-next (value)
  "Insert the tasks in VALUE, which is that of the command `next'."
  (cl-destructuring-bind
      (&key tasks more captures awaiting_review &allow-other-keys) value
    (orgagent--insert-agenda-heading
     (or (org-string-nw-p org-agenda-overriding-header) "Next actions"))
    (dolist (task awaiting_review)
      (orgagent--insert-agenda-line task :remark "awaits your review"))
    (dolist (task tasks)
      (orgagent--insert-agenda-line task :remark (orgagent--next-remark task)))
    (unless (or tasks awaiting_review)
      (orgagent--insert-agenda-note
       "Nothing can be started now; M-x orgagent-why on a task says why"))
    (when (> more 0)
      (orgagent--insert-agenda-note (format "and %d more" more)))
    (when (> captures 0)
      (orgagent--insert-agenda-note
       (format "The inbox holds %d; M-x orgagent-inbox files them"
               captures)))))

;;;###autoload (autoload 'orgagent-next "orgagent" nil t)
(defun orgagent-next (&optional match)
  "Show the tasks that can be started as an agenda, the most urgent first.
MATCH narrows them: it is a match of tags and properties, or a request.
In `org-agenda-custom-commands', this is the block (orgagent-next \"\")."
  (interactive)
  (let* ((request (append (orgagent--agenda-request match)
                          (list :limit orgagent-next-limit)))
         (value (orgagent--agenda-ask "next" request)))
    (orgagent--draw-agenda
     "next" (apply-partially #'orgagent--insert-next value)
     :items (append (plist-get value :awaiting_review) (plist-get value :tasks))
     :redo `(orgagent-next ',match)
     :prefix 'todo)
    (orgagent--show-warnings value)))

;;;; For Org's own agendas

;;;###autoload (autoload 'orgagent-agenda-skip-blocked "orgagent")
(defun orgagent-agenda-skip-blocked ()
  "Return the end of the entry at point if it is blocked, or else nil.
This is a value for `org-agenda-skip-function'."
  (when (and orgagent--document (not (org-before-first-heading-p)))
    (save-excursion
      (org-back-to-heading t)
      (when (orgagent--blocked-p (point))
        (org-entry-end-position)))))

(defconst orgagent--most-ranked 1000
  "How many of the ready tasks `orgagent-agenda-compare' puts in order.")

(defvar orgagent--ranks nil
  "The rank of each ready task, by its name, and of agenda lines once seen.")

(defvar orgagent--ranks-time nil
  "The `org-agenda-last-marker-time' for which the ranks were fetched.")

(defun orgagent--fetch-ranks ()
  "Ask the daemon for the order of the ready tasks."
  (let ((value (with-demoted-errors "orgagent: %S"
                 (orgagent--agenda-ask
                  "next" (list :limit orgagent--most-ranked))))
        (rank 0))
    (setq orgagent--ranks (make-hash-table :test #'equal)
          orgagent--ranks-time org-agenda-last-marker-time)
    (dolist (task (plist-get value :tasks))
      (puthash (orgagent--ref task) (cl-incf rank) orgagent--ranks))))

(defun orgagent--rank (line)
  "Return the rank of the task on the agenda's LINE.  With none it comes last."
  (let ((marker (get-text-property 0 'org-hd-marker line)))
    (or (and marker (gethash marker orgagent--ranks))
        (let ((place (and marker (org-with-point-at marker
                                   (orgagent--place-in-file)))))
          (puthash marker
                   (gethash (and place (orgagent--ref place)) orgagent--ranks
                            most-positive-fixnum)
                   orgagent--ranks)))))

;;;###autoload (autoload 'orgagent-agenda-compare "orgagent")
(defun orgagent-agenda-compare (one other)
  "Compare the agenda lines ONE and OTHER by their order in `orgagent-next'.
This is a value for `org-agenda-cmp-user-defined', to be used with
`user-defined-up' in `org-agenda-sorting-strategy'."
  ;; Org makes markers as it collects lines, and none while it sorts them.
  (unless (eql orgagent--ranks-time org-agenda-last-marker-time)
    (orgagent--fetch-ranks))
  (let ((difference (- (orgagent--rank one) (orgagent--rank other))))
    (unless (zerop difference)
      (cl-signum difference))))

(provide 'orgagent-next)
;;; orgagent-next.el ends here
