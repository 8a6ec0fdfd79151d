;;; orgagent-import.el --- Import procedures as Org -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Shows BPMN, behaviour trees, HDDL, PDDL or Golog as Org, in a new
;; buffer that is yours to save or to refile from.

;;; Code:

(require 'orgagent-result)

(declare-function dired-get-marked-files "dired")

(defun orgagent--read-import-files ()
  "Return the files that are marked in Dired, or else ask for some."
  (if (derived-mode-p 'dired-mode)
      (dired-get-marked-files)
    (let ((name (read-file-name "Import (wildcards work): ")))
      (cond ((file-exists-p name) (list name))
            ((file-expand-wildcards name t))
            (t (list name))))))

(defun orgagent--show-import (file reply)
  "Show the Org text in REPLY, in a new buffer that is named after FILE."
  (let ((value (plist-get reply :value))
        (name (concat (file-name-base file) ".org")))
    (with-current-buffer (generate-new-buffer name)
      (setq default-directory (file-name-directory file))
      (insert (plist-get value :org))
      (goto-char (point-min))
      (org-mode)
      (setq buffer-offer-save t)
      (orgagent--display (current-buffer)))
    (orgagent--show-warnings value)))

;;;###autoload (autoload 'orgagent-import "orgagent" nil t)
(defun orgagent-import (files)
  "Show the procedures in FILES as Org methods, each with what was lost.
In Dired, FILES are the marked files."
  (interactive (list (orgagent--read-import-files)))
  (setq files (mapcar #'expand-file-name files))
  (when (seq-some #'file-remote-p files)
    (user-error "Only local files can be imported; copy them here first"))
  (orgagent-call "import" (list :paths (vconcat files))
                 (apply-partially #'orgagent--show-import (car files))))

(provide 'orgagent-import)
;;; orgagent-import.el ends here
