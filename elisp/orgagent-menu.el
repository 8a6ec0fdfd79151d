;;; orgagent-menu.el --- The menu of commands -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; `orgagent-menu' shows the six commands of daily use, and one key unfolds
;; the rest.  Their keys work whether or not they are shown.
;; A command is a few lines in another file, and a row here.

;;; Code:

(require 'orgagent-ask)
(require 'orgagent-change)
(require 'orgagent-depend)
(require 'orgagent-forecast)
(require 'orgagent-guided)
(require 'orgagent-import)
(require 'orgagent-init)
(require 'orgagent-methods)
(require 'orgagent-tell)
(require 'orgagent-tidy)
(require 'orgagent-undo)
(require 'orgagent-work)

(defun orgagent--place-title (place)
  "Return a name for PLACE: the title of its task, or the name of its file."
  (if (orgagent--whole-file-p place)
      (file-name-nondirectory (plist-get place :file))
    (org-with-point-at (orgagent--marker place)
      (org-link-display-format
       (or (ignore-errors (org-get-heading t t t t)) "")))))

(defun orgagent--menu-title ()
  "Return the menu's title, which names the task at point."
  (let ((place (ignore-errors (orgagent--place))))
    (concat "orgagent: "
            (cond (place (orgagent--place-title place))
                  ((derived-mode-p 'org-mode) (buffer-name))
                  (t "all files")))))

(defvar orgagent--menu-unfolded nil
  "Non-nil while the menu shows all of its commands.")

(defun orgagent--menu-folded-p ()
  "Return non-nil if only the commands of daily use are to be shown."
  (not orgagent--menu-unfolded))

(defun orgagent--toggle-menu ()
  "Show the rest of the menu, or hide it again."
  (interactive)
  (setq orgagent--menu-unfolded (not orgagent--menu-unfolded)))

(defun orgagent--toggle-label ()
  "Return the label of the key that unfolds and folds the menu."
  (if orgagent--menu-unfolded "Fewer commands" "More commands"))

;;;###autoload (autoload 'orgagent-menu "orgagent" nil t)
(transient-define-prefix orgagent-menu ()
  "Run one of orgagent's commands on the task at point."
  [:description
   orgagent--menu-title
   [("." "Today" orgagent-today)
    ("n" "Next" orgagent--next-in-scope)]
   [("i" "Empty the inbox" orgagent-inbox)
    ("v" "Review the week" orgagent-week)]
   [("\"" "Tell it what happened" orgagent-tell)
    ("r" "Review proposals" orgagent-review)]]
  [("SPC" orgagent--toggle-menu
    :description orgagent--toggle-label :transient t)]
  [:hide
   orgagent--menu-folded-p
   [("-s" "Scope" "--scope=" :choices ("task" "file" "all"))
    ("-a" "Apply without review" "--apply")
    ("-g" "Offer rejected ones" "--again")]
   [("-m" "Model" "--model=")
    ("-p" "Only show the prompt" "--show-prompt")]]
  [:hide
   orgagent--menu-folded-p
   ["Ask"
    ("w" "Why" orgagent-why)
    ("W" "Walk through" orgagent-walkthrough)
    ("h" "Horizons" orgagent-horizons)
    ("t" "Tree" orgagent-tree)
    ("x" "Context" orgagent-context)
    ("S" "Status report" orgagent-status-report)]
   ["Keep short"
    ("a" "Audit" orgagent-audit)
    ("c" "Compress" orgagent-compress)
    ("C" "Archive" orgagent-archive)
    ("R" "Restore" orgagent-restore)
    ("p" "Prune" orgagent-prune)
    ("s" "Run a skill" orgagent-run)]
   ["Plan"
    ("d" "Decompose" orgagent-decompose)
    ("g" "New goal" orgagent-goal)
    ("G" "From a file" orgagent-goal-from-file)
    ("b" "Wait for" orgagent-depend)
    ("o" "Report" orgagent-report)
    ("P" "Replan" orgagent-replan)]
   ["Reorganise"
    ("T" "Tidy" orgagent-tidy)
    ("B" "Group by" orgagent-regroup)
    ("O" "By model" orgagent-reorganize)
    ("J" "By JSON" orgagent-edit-json)
    ("I" "Import" orgagent-import)]
   ["Decide"
    ("u" "Undo" orgagent-undo)
    ("U" "Redo" orgagent-redo)
    ("l" "Log" orgagent-log)
    ("Z" "Forget" orgagent-forget)
    ("k" "Cancel work" orgagent-cancel)]]
  [:hide
   orgagent--menu-folded-p
   ["Look ahead"
    ("f" "Forecast" orgagent-forecast)
    ("F" "What if, drift" orgagent-forecast-menu)
    ("L" "Level" orgagent-level)]
   ["Carry out"
    ("e e" "Work" orgagent-work)
    ("e r" "Retry failed" orgagent-work-retry)
    ("e k" "Stop" orgagent-work-stop)
    ("e b" "Bindings" orgagent-work-bindings)]
   [""
    ("e c" "Claims" orgagent-claims)
    ("e l" "Replay" orgagent-replay)
    ("e d" "Diagnose" orgagent-diagnose)
    ("e i" "Give to agents" orgagent-init)]
   ["Methods"
    ("m m" "Use a method" orgagent-use-method)
    ("m c" "Use a past case" orgagent-use-case)
    ("m a" "Answer" orgagent-answer)
    ("m f" "Follow answers" orgagent-follow)
    ("m l" "Learn a method" orgagent-learn)
    ("m s" "Show methods" orgagent-methods)]
   ["Set up"
    (", s" "Status" orgagent-status)
    (", d" "Doctor" orgagent-doctor)
    (", k" "Skills" orgagent-skills)
    (", e" "Eval" orgagent-eval)]]
  (interactive)
  (setq orgagent--in-menu t
        orgagent--menu-unfolded nil)
  (add-hook 'transient-exit-hook #'orgagent--leave-menu)
  (transient-setup 'orgagent-menu))

(provide 'orgagent-menu)
;;; orgagent-menu.el ends here
