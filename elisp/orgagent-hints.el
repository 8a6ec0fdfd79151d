;;; orgagent-hints.el --- Advice in Emacs's terms -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The daemon's advice names shell commands and their flags.  This file puts
;; the Emacs command or key in their place, before the advice is shown.

;;; Code:

(require 'subr-x)

(defconst orgagent--shell-phrases
  '(("`?orgagent review --accept [0-9]+`? applies it, and --reject [0-9]+"
     . "In M-x orgagent-review, a applies it, and r")
    ("`?orgagent undo --change [0-9]+`?" . "M-x orgagent-undo")
    ("`?orgagent redo --change [0-9]+`?" . "M-x orgagent-redo")
    ("`orgagent drift --accept`" . "M-x orgagent-forecast-menu")
    ("`orgagent watch\\(?: DIR\\)?` or " . "")
    ("--all \\(?:shows\\|lists\\)" . "+ shows")
    ("add --queue and run `orgagent review`" . "use M-x orgagent-review")
    ("or give --task" . "or put point on the task")
    ("--horizon [a-z]+ shows" . "M-x orgagent-next shows the first of")
    ("orgagent log --all" . "+ shows them")
    ("--diff shows, --apply writes" . "M-x orgagent-review shows them")
    ("--model\\(?: PROVIDER/NAME\\)?" . "-m in the menu")
    ("--base-url" . "base_url in the config")
    ("--task or --again\\|--again" . "-g in the menu")
    ("\\(?:name\\|narrow\\) \\(.*?\\) with --task" . "put point on \\1")
    ("choose with --method" . "choose with M-x orgagent-use-method")
    ("--case with its title" . "M-x orgagent-use-case")
    ("or use --method .*" . "or use M-x orgagent-use-method")
    ("with --set \\([^ =]+\\)=VALUE" . "as the property :\\1:")
    ("give --retry, and run again" . "use M-x orgagent-work-retry")
    ("--probe runs the checks.*" . "C-u M-x orgagent-diagnose runs the checks.")
    ("`replan --task`" . "M-x orgagent-replan")
    ("`forecast --capacity \\([0-9]+%\\)`"
     . "a capacity of \\1 in M-x orgagent-forecast-menu")
    ("--accept takes" . "accepting it in M-x orgagent-forecast-menu takes"))
  "Regexps for advice that is meant for a shell, each with its replacement.")

(defconst orgagent--shell-command
  "`orgagent \\([a-z]+\\)[^`]*`\\|\\(?2:: \\)orgagent \\(?1:[a-z]+\\)\\b"
  "A regexp for a shell command in advice.  Group 1 is its name.")

(defun orgagent--emacs-command (shell-command)
  "Return SHELL-COMMAND as the Emacs command of that name, if there is one.
The match data must be that of `orgagent--shell-command'."
  (let ((name (concat "orgagent-" (match-string 1 shell-command))))
    (if (commandp (intern-soft name))
        (concat (match-string 2 shell-command) "M-x " name)
      shell-command)))

(defun orgagent--for-emacs (text)
  "Return the daemon's TEXT with its advice in Emacs's terms."
  (if (not (string-match-p "--[a-z]\\|orgagent " text))
      text
    (let ((case-fold-search nil))
      (pcase-dolist (`(,phrase . ,replacement) orgagent--shell-phrases)
        (setq text (replace-regexp-in-string phrase replacement text t)))
      (replace-regexp-in-string orgagent--shell-command
                                #'orgagent--emacs-command text t t))))

(provide 'orgagent-hints)
;;; orgagent-hints.el ends here
