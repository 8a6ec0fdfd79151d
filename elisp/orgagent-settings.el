;;; orgagent-settings.el --- Org's options as JSON -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Collects the global values of the user's Org options as JSON for the daemon,
;; so that it reads and writes the agenda files as this Emacs would.  The keys
;; are the field names of the Python class `Defaults', in
;; orgagent/org/settings.py.

;;; Code:

(require 'cl-lib)
(require 'org)
(require 'orgagent-connection)

(defconst orgagent--options
  '((:keywords org-todo-keywords orgagent--sequences)
    (:type_keywords org-todo-keywords orgagent--type-sequences)
    (:archive_location org-archive-location identity)
    (:log_done org-log-done orgagent--logging)
    (:log_repeat org-log-repeat orgagent--logging)
    (:log_redeadline org-log-redeadline orgagent--logging)
    (:log_reschedule org-log-reschedule orgagent--logging)
    (:log_refile org-log-refile orgagent--logging)
    (:log_drawer org-log-into-drawer orgagent--drawer)
    (:log_states_order_reversed org-log-states-order-reversed orgagent--json)
    (:todo_repeat_to_state org-todo-repeat-to-state orgagent--json)
    (:extend_today_until org-extend-today-until identity)
    (:use_effective_time org-use-effective-time orgagent--json)
    (:hierarchical_todo_statistics org-hierarchical-todo-statistics
                                   orgagent--json)
    (:checkbox_hierarchical_statistics org-checkbox-hierarchical-statistics
                                       orgagent--json)
    (:provide_todo_statistics org-provide-todo-statistics orgagent--statistics)
    (:tag_alist org-tag-alist org-tag-alist-to-string)
    (:tag_persistent_alist org-tag-persistent-alist org-tag-alist-to-string)
    (:use_tag_inheritance org-use-tag-inheritance orgagent--json)
    (:tags_exclude_from_inheritance org-tags-exclude-from-inheritance vconcat)
    (:export_exclude_tags org-export-exclude-tags vconcat)
    (:inlinetask_min_level org-inlinetask-min-level identity)
    (:attach_id_dir org-attach-id-dir identity)
    (:odd_levels_only org-odd-levels-only orgagent--json)
    (:deadline_warning_days org-deadline-warning-days identity)
    (:deadline_past_days org-deadline-past-days identity)
    (:scheduled_delay_days org-scheduled-delay-days identity)
    (:scheduled_past_days org-scheduled-past-days identity)
    (:agenda_skip_scheduled_if_done org-agenda-skip-scheduled-if-done
                                    orgagent--json)
    (:agenda_skip_deadline_if_done org-agenda-skip-deadline-if-done
                                   orgagent--json)
    (:agenda_skip_timestamp_if_done org-agenda-skip-timestamp-if-done
                                    orgagent--json)
    (:agenda_skip_deadline_prewarning_if_scheduled
     org-agenda-skip-deadline-prewarning-if-scheduled orgagent--json)
    (:capture_targets org-capture-templates orgagent--capture-targets)
    (:capture_headings org-capture-templates orgagent--capture-headings))
  "The options that the daemon follows, as (KEY VARIABLE TO-JSON).")

(defun orgagent--json (value)
  "Return VALUE as JSON has it, with nil as false."
  (cond ((not value) :false)
        ((consp value) (vconcat (mapcar #'orgagent--json value)))
        ((eq value t) t)
        ((symbolp value) (symbol-name value))
        (t value)))

(defun orgagent--sequences (keywords)
  "Return each sequence of KEYWORDS as a #+TODO line would hold it."
  (vconcat (mapcar (lambda (sequence) (string-join (cdr sequence) " "))
                   (if (stringp (car keywords))
                       (list (cons nil keywords))
                     keywords))))

(defun orgagent--type-sequences (keywords)
  "Return those sequences of KEYWORDS that are of the kind `type'."
  (orgagent--sequences
   (cl-remove-if-not (lambda (sequence) (eq (car-safe sequence) 'type))
                     keywords)))

(defun orgagent--logging (value)
  "Return the word for VALUE, which is that of an option like `org-log-done'."
  (pcase value ('nil "") ('note "note") (_ "time")))

(defun orgagent--drawer (value)
  "Return the drawer that VALUE of option `org-log-into-drawer' names."
  (cond ((stringp value) value) (value "LOGBOOK") (t "")))

(defun orgagent--statistics (value)
  "Return VALUE of `org-provide-todo-statistics', with a list inside a list."
  (orgagent--json (if (stringp (car-safe value)) (list value) value)))

(defun orgagent--capture-headings (templates)
  "Return the titles and IDs of the headings under which TEMPLATES file."
  (let (headings)
    (dolist (template templates)
      (pcase (nth 3 template)
        (`(id ,id) (push (format "id:%s" id) headings))
        (`(,(or 'file+headline 'file+olp 'file+olp+datetree) ,_ . ,path)
         (push (car (last path)) headings))))
    (vconcat (cl-remove-if-not #'stringp headings))))

(defun orgagent--capture-file (file)
  "Return the true name of FILE, as a capture template gives it, or nil.
A function that would name the file is not called."
  (let ((name (cond ((equal file "") org-default-notes-file)
                    ((stringp file) file)
                    ((and (symbolp file) (boundp file)) (symbol-value file)))))
    (when (stringp name)
      (setq name (expand-file-name name org-directory))
      (unless (file-remote-p name)
        (file-truename name)))))

(defun orgagent--capture-target (template)
  "Return where TEMPLATE puts an entry, as FILE, FILE::TITLE or id:ID, or nil."
  (when (memq (nth 2 template) '(entry nil))
    (pcase (nth 3 template)
      (`(id ,id) (format "id:%s" id))
      (`(file ,file) (orgagent--capture-file file))
      (`(,(or 'file+headline 'file+olp) ,file . ,path)
       (when-let* ((name (orgagent--capture-file file))
                   (title (car (last path)))
                   ((stringp title)))
         (concat name "::" title))))))

(defun orgagent--capture-targets (templates)
  "Return the places where TEMPLATES put entries, which are the inboxes."
  (vconcat (delq nil (mapcar #'orgagent--capture-target templates))))

(defun orgagent--agenda-paths ()
  "Return the local files and folders of the variable `org-agenda-files'."
  (let* ((value (default-value 'org-agenda-files))
         (names (if (stringp value) (org-read-agenda-file-list) value)))
    (mapcar (lambda (name) (expand-file-name name org-directory))
            (cl-remove-if #'file-remote-p names))))

(defun orgagent--option-values ()
  "Return the values that the daemon's settings are made from."
  (cons (orgagent--agenda-paths)
        (mapcar (lambda (option)
                  (ignore-error void-variable
                    (copy-tree (default-value (nth 1 option)))))
                orgagent--options)))

(defun orgagent--settings ()
  "Return the user's Org set-up, for the daemon."
  (let ((settings (list :paths (vconcat (orgagent--agenda-paths))
                        :init_file user-init-file)))
    (pcase-dolist (`(,key ,variable ,to-json) orgagent--options)
      ;; One whose library is not loaded yet has Org's default.
      (when (default-boundp variable)
        (setq settings (plist-put settings key
                                  (funcall to-json (default-value variable))))))
    (orgagent--without-nils settings)))

(provide 'orgagent-settings)
;;; orgagent-settings.el ends here
