;;; orgagent-menu.el --- The menu of orgagent's commands  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; A command is a few lines here and a row in `orgagent-menu'.

;;; Code:

(require 'orgagent-next)
(require 'orgagent-request)

;;;; Ask

(defun orgagent--next-in-scope ()
  "List the tasks that can be started."
  (interactive)
  (orgagent-next (orgagent--scope "all")))

;;;###autoload (autoload 'orgagent-tree "orgagent" nil t)
(defun orgagent-tree ()
  "Show the subtree at point with its progress."
  (interactive)
  (orgagent-show "tree" (orgagent--scope)))

;;;###autoload (autoload 'orgagent-log "orgagent" nil t)
(defun orgagent-log ()
  "Show what orgagent has changed, and why."
  (interactive)
  (orgagent-show "log" '(:limit 30 :diff t)))

;;;; Change

;;;###autoload (autoload 'orgagent-audit "orgagent" nil t)
(defun orgagent-audit ()
  "Review the plan at point: what is blocked, overdue or untidy."
  (interactive)
  (apply #'orgagent--with-model "audit" (orgagent--scope)))

;;;###autoload (autoload 'orgagent-compress "orgagent" nil t)
(defun orgagent-compress ()
  "Summarise the finished work in the subtree at point."
  (interactive)
  (apply #'orgagent--with-model "compress" (orgagent--scope)))

;;;###autoload (autoload 'orgagent-archive "orgagent" nil t)
(defun orgagent-archive ()
  "Summarise the finished work in the subtree at point, and archive it."
  (interactive)
  (apply #'orgagent--with-model "compress" :archive t (orgagent--scope)))

;;;###autoload (autoload 'orgagent-restore "orgagent" nil t)
(defun orgagent-restore ()
  "Bring back what was archived from the subtree at point."
  (interactive)
  (orgagent-propose "restore" (append (orgagent--scope) (orgagent--changing))))

;;;###autoload (autoload 'orgagent-prune "orgagent" nil t)
(defun orgagent-prune ()
  "Cancel the dead branches in the subtree at point."
  (interactive)
  (apply #'orgagent--with-model "prune" (orgagent--scope)))

;;;; The menu

(defun orgagent--menu-title ()
  "Return the menu's title, which names the task at point."
  (let ((place (ignore-errors (orgagent--place))))
    (concat "orgagent: "
            (cond ((not place) "all files")
                  ((zerop (plist-get place :line)) (file-name-nondirectory (plist-get place :file)))
                  (t (org-with-point-at (orgagent--marker place)
                       (org-link-display-format (or (ignore-errors (org-get-heading t t t t)) ""))))))))

;;;###autoload (autoload 'orgagent-menu "orgagent" nil t)
(transient-define-prefix orgagent-menu ()
  "Run one of orgagent's commands on the task at point."
  [:description
   orgagent--menu-title
   [("-s" "Scope" "--scope=" :choices ("task" "file" "all"))
    ("-a" "Apply without review" "--apply")
    ("-g" "Offer rejected ones" "--again")]
   [("-m" "Model" "--model=")
    ("-p" "Only show the prompt" "--show-prompt")]]
  [["Ask"
    ("n" "Next" orgagent--next-in-scope)
    ("t" "Tree" orgagent-tree)
    ("l" "Log" orgagent-log)]
   ["Keep short"
    ("a" "Audit" orgagent-audit)
    ("c" "Compress" orgagent-compress)
    ("C" "Archive" orgagent-archive)
    ("R" "Restore" orgagent-restore)
    ("p" "Prune" orgagent-prune)]
   ["Decide"
    ("r" "Review" orgagent-review)
    ("u" "Undo" orgagent-undo)
    ("U" "Redo" orgagent-redo)
    ("k" "Cancel work" orgagent-cancel)]])

(provide 'orgagent-menu)
;;; orgagent-menu.el ends here
