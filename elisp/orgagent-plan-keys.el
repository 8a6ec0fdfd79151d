;;; orgagent-plan-keys.el --- Date keys in the plan -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The keys that change the date or span in the buffer of `orgagent-today'.
;; That buffer looks like Org's day agenda, but Org's commands for dates
;; and spans work only in an agenda that Org has drawn.  These stand in for
;; them, under the same keys.

;;; Code:

(require 'org-agenda)

(declare-function orgagent-today "orgagent-today")

(defvar orgagent-plan-keys-map
  (let ((map (make-sparse-keymap)))
    (pcase-dolist (`(,theirs . ,ours)
                   '((org-agenda-do-date-later . orgagent-plan-date-later)
                     (org-agenda-do-date-earlier . orgagent-plan-date-earlier)
                     (org-agenda-date-prompt . orgagent-plan-date-prompt)
                     (org-agenda-later . orgagent-plan-more-days)
                     (org-agenda-earlier . orgagent-plan-fewer-days)
                     (org-agenda-day-view . orgagent-plan-one-day)
                     (org-agenda-goto-today . orgagent-plan-one-day)
                     (org-agenda-week-view . orgagent-plan-one-week)
                     (org-agenda-view-mode-dispatch . orgagent-plan-view)))
      (define-key map (vector 'remap theirs) ours))
    (dolist (theirs '(org-agenda-log-mode org-agenda-clockreport-mode
                      org-agenda-toggle-diary org-agenda-toggle-time-grid
                      org-agenda-year-view))
      (define-key map (vector 'remap theirs) #'orgagent-plan-refer-to-org))
    map)
  "What stands in the day's plan for Org's commands on dates and spans.")

;;;; The date of a line

(defun orgagent--stamp-position (kind)
  "Return where the entry at point has the stamp for a line of KIND, or nil."
  (let ((regexp (pcase kind
                  ("appointment" org-ts-regexp)
                  ("deadline" org-deadline-time-regexp)
                  (_ org-scheduled-time-regexp))))
    (and (re-search-forward regexp (org-entry-end-position) t)
         (match-beginning 1))))

(defun orgagent--on-line-stamp (command arg)
  "Call Org's COMMAND with ARG on the timestamp behind the line at point.
Return nil if the line's task has none."
  (let* ((heading (or (org-get-at-bol 'org-hd-marker) (org-agenda-error)))
         (kind (org-get-at-bol 'orgagent-kind))
         (position (org-with-point-at heading (orgagent--stamp-position kind))))
    (when position
      (move-marker (org-get-at-bol 'org-marker) position
                   (marker-buffer heading))
      (let ((org-agenda-type 'agenda))
        (funcall command arg))
      t)))

(defun orgagent-plan-date-later (arg)
  "Move the date of the line at point as `org-agenda-do-date-later' does.
ARG is as there.  A task with no date is scheduled for the next day."
  (interactive "P" org-agenda-mode)
  (unless (orgagent--on-line-stamp #'org-agenda-do-date-later arg)
    (let ((day (or (org-get-at-bol 'day) (org-today))))
      (org-agenda-schedule
       nil (format-time-string "%F" (org-time-from-absolute (1+ day)))))))

(defun orgagent-plan-date-earlier (arg)
  "Move the date of the line at point as `org-agenda-do-date-earlier' does.
ARG is as there."
  (interactive "P" org-agenda-mode)
  (unless (orgagent--on-line-stamp #'org-agenda-do-date-earlier arg)
    (user-error "This task has no date to move")))

(defun orgagent-plan-date-prompt (arg)
  "Ask for a new date for the line at point.  ARG is passed on to Org."
  (interactive "P" org-agenda-mode)
  (unless (orgagent--on-line-stamp #'org-agenda-date-prompt arg)
    (org-agenda-schedule arg)))

;;;; The days that are planned

(defun orgagent--plan-again (days)
  "Plan so many DAYS, at least one, of the tasks in the plan at point."
  (orgagent-today (org-get-at-bol 'orgagent-match) (max days 1)))

(defun orgagent-plan-more-days (count)
  "Plan COUNT more days.  A plan always begins today."
  (interactive "p" org-agenda-mode)
  (orgagent--plan-again (+ (org-get-at-bol 'orgagent-days) count)))

(defun orgagent-plan-fewer-days (count)
  "Plan COUNT fewer days."
  (interactive "p" org-agenda-mode)
  (orgagent-plan-more-days (- count)))

(defun orgagent-plan-one-day ()
  "Plan only today."
  (interactive nil org-agenda-mode)
  (orgagent--plan-again 1))

(defun orgagent-plan-one-week ()
  "Plan seven days."
  (interactive nil org-agenda-mode)
  (orgagent--plan-again 7))

(defun orgagent-plan-view ()
  "Ask whether to plan a day, a week, a fortnight or a month."
  (interactive nil org-agenda-mode)
  (let* ((spans '((?d "day") (?w "week") (?t "fortnight") (?m "month")))
         (key (car (read-multiple-choice "Plan a" spans))))
    (orgagent--plan-again
     (alist-get key '((?d . 1) (?w . 7) (?t . 14) (?m . 30))))))

(defun orgagent-plan-refer-to-org ()
  "Say that this key works only in Org's own agenda."
  (interactive nil org-agenda-mode)
  (user-error "The plan has no such view; M-x org-agenda-list has"))

(provide 'orgagent-plan-keys)
;;; orgagent-plan-keys.el ends here
