;;; orgagent-request.el --- Turn the menu's choices into requests  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; What the commands of the menu share: where to work, whether to apply,
;; and which model to ask.

;;; Code:

(require 'orgagent-review)
(require 'transient)

(defvar orgagent--in-menu nil
  "Non-nil from the opening of the menu until its command has run.
Some versions of Transient still name the menu during later commands.")

(defun orgagent--leave-menu ()
  "Let the menu's choices lapse."
  (setq orgagent--in-menu nil)
  (remove-hook 'transient-exit-hook #'orgagent--leave-menu))

(defun orgagent--switches ()
  "Return what is set in the menu, if it ran this command."
  (and orgagent--in-menu (eq transient-current-command 'orgagent-menu) (transient-args 'orgagent-menu)))

(defun orgagent--scope (&optional usual)
  "Return the part of a request for where to work.
That is the menu's choice, else USUAL, else the task at point.
USUAL is \"file\" or \"all\"."
  (let ((place (orgagent--place)))
    (pcase (or (transient-arg-value "--scope=" (orgagent--switches)) usual)
      ((or "all" (guard (not place))) nil)
      ("file" (list :task (orgagent--ref (list :file (plist-get place :file) :line 0))))
      (_ (list :task (orgagent--ref place))))))

(defun orgagent--changing ()
  "Return the part of a request for the menu's choices on applying."
  (let ((switches (orgagent--switches)))
    (list :apply (and (member "--apply" switches) t) :again (and (member "--again" switches) t))))

(defun orgagent--model ()
  "Return the part of a request for the menu's model."
  (list :model (transient-arg-value "--model=" (orgagent--switches))))

(defun orgagent--with-model (name &rest request)
  "Propose the outcome of the command NAME for REQUEST, with the menu's model."
  (setq request (append request (orgagent--model)))
  (if (member "--show-prompt" (orgagent--switches))
      (orgagent-show name (append request '(:show_prompt t)))
    (orgagent-propose name (append request (orgagent--changing)))))

(provide 'orgagent-request)
;;; orgagent-request.el ends here
