;;; dialects.el --- Ask the dependency packages  -*- lexical-binding: t -*-

;; Load oracle.el first, and put the packages on `load-path'.

(require 'org-id)

(defun dialects--know-only-this-file ()
  "Index this file's IDs, without rereading every file that came before."
  (setq org-id-files nil)
  (org-id-update-id-locations (list buffer-file-name) t))

(defun dialects--lines (test)
  "Return the lines of the entries at which TEST holds."
  (vconcat (delq nil (org-map-entries
                      (lambda ()
                        (and (save-excursion (funcall test))
                             (line-number-at-pos)))))))

(defun dialects--blocked-by (blocker)
  "Return the lines of the entries that the function BLOCKER blocks."
  (let ((org-blocker-hook (list blocker))
        (inhibit-message t))
    (dialects--know-only-this-file)
    (dialects--lines #'org-entry-blocked-p)))

(defun dialects-edna ()
  (require 'org-edna)
  (dialects--blocked-by #'org-edna-blocker-function))

(defun dialects-depend ()
  (require 'org-depend)
  (setq org-depend-tag-blocked nil)
  (dialects--blocked-by #'org-depend-block-todo))

(defun dialects-gtd ()
  (require 'org-gtd-dependencies)
  (dialects--lines
   (lambda ()
     (and (org-entry-is-todo-p)
          (org-gtd-task-deps-is-blocked-p
           (org-gtd-task-deps-from-task (org-entry-get nil "ID")))))))

(defun dialects-gtd-project ()
  "Return the IDs of the tasks of the first project, and of the ready ones."
  (require 'org-gtd-dependencies)
  (dialects--know-only-this-file)
  (outline-next-heading)
  (let ((project (point-marker)))
    `((tasks . ,(vconcat
                 (mapcar (lambda (task) (org-entry-get task "ID"))
                         (org-gtd-dependencies-collect-project-tasks project))))
      (ready . ,(vconcat
                 (org-gtd-dependencies-find-ready-tasks
                  (org-entry-get project "ID")
                  (org-gtd-get-project-first-tasks project)))))))
