;;; orgagent-import.el --- Import procedures from other notations  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Shows BPMN, behaviour trees, HDDL, PDDL or Golog as Org, in a new
;; buffer that is yours to save or to refile from.

;;; Code:

(require 'orgagent-command)

(declare-function dired-get-marked-files "dired")

(defun orgagent--files-to-import ()
  "Return the files that are marked in Dired, or else ask for some."
  (if (derived-mode-p 'dired-mode)
      (dired-get-marked-files)
    (let ((name (read-file-name "Import (wildcards work): ")))
      (or (and (not (file-exists-p name)) (file-expand-wildcards name t)) (list name)))))

;;;###autoload (autoload 'orgagent-import "orgagent" nil t)
(defun orgagent-import (files)
  "Show the procedures in FILES as Org methods, each under its receipt.
In Dired, FILES are the marked files."
  (interactive (list (orgagent--files-to-import)))
  (setq files (mapcar #'expand-file-name files))
  (when (seq-some #'file-remote-p files)
    (user-error "Only local files can be imported; copy them here first"))
  (orgagent-call
   "import" (list :paths (vconcat files))
   (lambda (reply)
     (let ((value (plist-get reply :value)))
       (with-current-buffer (generate-new-buffer (concat (file-name-base (car files)) ".org"))
         (setq default-directory (file-name-directory (car files)))
         (insert (plist-get value :org))
         (goto-char (point-min))
         (org-mode)
         (setq buffer-offer-save t)
         (orgagent--present (current-buffer)))
       (orgagent--warn value)))))

(provide 'orgagent-import)
;;; orgagent-import.el ends here
