;;; orgagent-today.el --- The day's plan as an agenda -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Shows the day's appointments and dated tasks, with work fitted into the
;; free hours.  Nothing is written until the user accepts the plan.

;;; Code:

(require 'json)
(require 'orgagent-agenda)
(require 'orgagent-plan-keys)
(require 'orgagent-save)

(defcustom orgagent-today-days 1
  "How many days `orgagent-today' plans."
  :type 'integer
  :group 'orgagent)

(defcustom orgagent-today-limit 50
  "How many tasks that have no time `orgagent-today' lists for a day."
  :type 'integer
  :group 'orgagent)

(defvar orgagent-today-map
  (let ((map (make-sparse-keymap)))
    (set-keymap-parent map orgagent-plan-keys-map)
    (define-key map "Y" #'orgagent-accept-plan)
    map)
  "The keys that a day plan adds to those of the agenda.")

(defun orgagent--item-hours (item)
  "Return the hours of ITEM as Org writes them, or nil if it has none."
  (when (plist-get item :start)
    (mapconcat (lambda (moment) (cadr (split-string moment "T")))
               (delq nil (list (plist-get item :start) (plist-get item :end)))
               "-")))

(defun orgagent--item-label (item)
  "Return the word to put before ITEM, such as \"Deadline:\"."
  (format "%-11s"
          (cond ((plist-get item :planned) "Plan:")
                ((not (plist-get item :fits)) "No room:")
                (t (pcase (plist-get item :kind)
                     ("deadline" "Deadline:")
                     ("scheduled" "Scheduled:")
                     ("habit" "Habit:")
                     ("follow-up" "Chase:")
                     (_ ""))))))

(defun orgagent--item-face (item)
  "Return the face for the line of ITEM."
  (cond ((plist-get item :done) 'org-agenda-done)
        ((not (plist-get item :fits)) 'org-scheduled-previously)
        (t (pcase (plist-get item :kind)
             ("appointment" 'org-agenda-calendar-event)
             ("deadline" 'org-upcoming-deadline)
             ("suggested" 'default)
             (_ 'org-scheduled-today)))))

(defun orgagent--item-remark (item)
  "Return why ITEM is there, and any doubts about it."
  (mapconcat #'identity
             (cons (plist-get item :reason)
                   (mapcar (lambda (doubt)
                             (concat "but " (plist-get doubt :message)))
                           (plist-get item :doubts)))
             "; "))

(defun orgagent--insert-item (item)
  "Insert the line of ITEM, which remembers any time that it would set."
  (let ((start (orgagent--insert-agenda-line
                item
                :label (orgagent--item-label item)
                :hours (orgagent--item-hours item)
                :remark (orgagent--item-remark item)
                :face (orgagent--item-face item))))
    (put-text-property start (1- (point)) 'orgagent-kind (plist-get item :kind))
    (when (plist-get item :settable)
      (let* ((marker (get-text-property start 'org-hd-marker))
             (scheduled (org-entry-get marker "SCHEDULED")))
        (put-text-property start (1- (point)) 'orgagent-block
                           (append (list :scheduled scheduled) item))))))

(defun orgagent--day-heading (day)
  "Return the heading of DAY: its date and its free hours."
  (cl-destructuring-bind
      (&key date free_minutes working_minutes is_over &allow-other-keys) day
    (format "%s: %s"
            (format-time-string "%A %-d %B" (org-time-string-to-time date))
            (cond
             ((zerop working_minutes) "a day off")
             (is_over "the working day is over")
             (t (format "%s free of %s"
                        (org-duration-from-minutes free_minutes 'h:mm)
                        (org-duration-from-minutes working_minutes 'h:mm)))))))

(defun orgagent--insert-day (day)
  "Insert the heading and the items of DAY."
  (let ((start (point))
        (number (org-time-string-to-absolute (plist-get day :date)))
        (more (plist-get day :more)))
    (orgagent--insert-agenda-heading
     (orgagent--day-heading day)
     (if (= number (org-today)) 'org-agenda-date-today 'org-agenda-date))
    (mapc #'orgagent--insert-item (plist-get day :items))
    (cond ((> more 0)
           (orgagent--insert-agenda-note
            (format "and %d more; see `orgagent-today-limit'" more)))
          ((not (plist-get day :items))
           (orgagent--insert-agenda-note "Nothing is planned")))
    (put-text-property start (point) 'day number)))

(defun orgagent--insert-risks (risks more)
  "Insert RISKS, the deadlines that cannot be met.  MORE were left out."
  (when risks
    (orgagent--insert-agenda-heading "At risk"))
  (dolist (risk risks)
    (orgagent--insert-agenda-line
     risk :remark (plist-get risk :reason) :face 'org-warning)
    (orgagent--insert-agenda-note
     (concat "  You could " (string-join (plist-get risk :ways_out) ", or "))))
  (when (> more 0)
    (orgagent--insert-agenda-note (format "and %d more" more))))

(defun orgagent--insert-today (match value)
  "Insert the plan in VALUE, which is that of the command `today' for MATCH."
  (let ((start (point)))
    (when (org-string-nw-p org-agenda-overriding-header)
      (orgagent--insert-agenda-heading org-agenda-overriding-header))
    (mapc #'orgagent--insert-day (plist-get value :days))
    (when (plist-get (car (last (plist-get value :days))) :is_over)
      (orgagent--insert-agenda-note
       "f plans tomorrow too"))
    (orgagent--insert-risks (plist-get value :at_risk)
                            (plist-get value :more_at_risk))
    (put-text-property start (point) 'keymap orgagent-today-map)
    (when (text-property-not-all start (point) 'orgagent-block nil)
      (insert-text-button
       (substitute-command-keys "\\<orgagent-today-map>\
\\[orgagent-accept-plan] accepts the plan, and sets its times on the tasks")
       'keymap (make-composed-keymap orgagent-today-map button-map)
       'follow-link t
       'action (lambda (_) (orgagent-accept-plan)))
      (insert (propertize "\n" 'keymap orgagent-today-map)))
    (add-text-properties
     start (point)
     (list 'orgagent-match match
           'orgagent-days (length (plist-get value :days))))))

;;;###autoload (autoload 'orgagent-today "orgagent" nil t)
(defun orgagent-today (&optional match days)
  "Show the day's agenda, with the best work fitted into the free hours.
MATCH narrows the tasks: it is a match of tags and properties.
With a number as the prefix argument DAYS, plan so many days.
In `org-agenda-custom-commands', this is the block (orgagent-today \"\")."
  (interactive (list nil (and current-prefix-arg
                              (prefix-numeric-value current-prefix-arg))))
  (let* ((request (append (orgagent--agenda-request match)
                          (list :days (or days orgagent-today-days)
                                :limit orgagent-today-limit)))
         (value (orgagent--agenda-ask "today" request))
         (items (seq-mapcat (lambda (day) (plist-get day :items))
                            (plist-get value :days))))
    (orgagent--draw-agenda
     "today" (apply-partially #'orgagent--insert-today match value)
     :items (append items (plist-get value :at_risk))
     :redo `(orgagent-today ',match ,days)
     :prefix 'agenda)
    (orgagent--show-warnings value)))

;;;; Accepting the plan

(defun orgagent--block-operation (block)
  "Return the operation that gives the task at point the time of BLOCK.
That is nil if the task has been closed or rescheduled since it was planned."
  (when (and (not (org-entry-is-done-p))
             (equal (org-entry-get nil "SCHEDULED")
                    (plist-get block :scheduled)))
    (pcase-let ((`(,day ,start) (split-string (plist-get block :start) "T"))
                (`(,_ ,end) (split-string (plist-get block :end) "T")))
      (list :op "set-date" :task (orgagent--task) :which "SCHEDULED" :day day
            :start (concat start ":00") :end (concat end ":00")))))

(defun orgagent--plan-operations ()
  "Return the operations for the visible planned lines of this buffer."
  (let (operations)
    (save-excursion
      (goto-char (point-min))
      (while (not (eobp))
        (when-let* ((block (org-get-at-bol 'orgagent-block))
                    ((not (invisible-p (point)))))
          (push (org-with-point-at (org-get-at-bol 'org-hd-marker)
                  (orgagent--block-operation block))
                operations))
        (forward-line)))
    (nreverse (delq nil operations))))

(defun orgagent--on-plan-accepted (buffer reply)
  "Draw BUFFER again, and report from REPLY how many times were set."
  (when (buffer-live-p buffer)
    (save-selected-window
      (with-current-buffer buffer
        (org-agenda-redo))))
  (let ((value (plist-get reply :value)))
    (when (plist-get value :applied)
      (message "Set %d of the plan's times; %s takes them back"
               (length (plist-get value :proposals))
               (substitute-command-keys
                "\\[universal-argument] \\[orgagent-undo]")))
    (orgagent--show-warnings value)))

(defun orgagent-accept-plan ()
  "Set the times of the plan in this buffer on its tasks, as one change.
Lines that a filter hides are left out."
  (interactive nil org-agenda-mode)
  (orgagent--save-first
   (mapcar (lambda (each) (orgagent--file-of-ref (plist-get each :task)))
           (orgagent--plan-operations)))
  ;; A hook may have moved lines while saving, so they are looked up again.
  (let ((operations (or (orgagent--plan-operations)
                        (user-error "This plan has no times to set"))))
    (orgagent-call
     "edit"
     (list :operations (json-encode (vconcat operations)) :apply t
           :from_plan t)
     (apply-partially #'orgagent--on-plan-accepted (current-buffer)))))

(provide 'orgagent-today)
;;; orgagent-today.el ends here
