;;; orgagent-switches.el --- Read the menu's switches -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Turns the switches of `orgagent-menu' into parts of a request: where to
;; work, whether to apply, and which model to ask.

;;; Code:

(require 'orgagent-review)
(require 'transient)

(defvar orgagent--in-menu nil
  "Non-nil from the opening of the menu until its command has run.
Some versions of Transient still name the menu during later commands.")

(defun orgagent--leave-menu ()
  "Stop applying what was set in the menu to commands."
  (setq orgagent--in-menu nil)
  (remove-hook 'transient-exit-hook #'orgagent--leave-menu))

(defun orgagent--switches ()
  "Return what is set in the menu, if it ran this command."
  (and orgagent--in-menu
       (eq transient-current-command 'orgagent-menu)
       (transient-args 'orgagent-menu)))

(defun orgagent--switch-p (switch)
  "Return t if SWITCH is set in the menu, and else nil."
  (and (member switch (orgagent--switches)) t))

(defun orgagent--scope-place ()
  "Return the place that a command is about, or nil for all files.
In an Org buffer the user means that buffer, even if the daemon has none."
  (or (orgagent--place)
      (when (derived-mode-p 'org-mode)
        (user-error "This buffer has no plain local file; \
scope \"all\" in the menu works on the agenda"))))

(defun orgagent--scope (&optional default)
  "Return the part of a request for where to work.
That is the menu's choice, else DEFAULT, else the task at point.
DEFAULT is \"file\" or \"all\"."
  (let* ((scope (or (transient-arg-value "--scope=" (orgagent--switches))
                    default))
         (place (unless (equal scope "all") (orgagent--scope-place))))
    (cond ((not place) nil)
          ((equal scope "file")
           (list :task (orgagent--file-ref (plist-get place :file))))
          (t (list :task (orgagent--ref place))))))

(defun orgagent--review-switches ()
  "Return the part of a request for what to do with proposals."
  (list :apply (orgagent--switch-p "--apply")
        :again (orgagent--switch-p "--again")))

(defun orgagent--model ()
  "Return the part of a request that names the menu's model."
  (list :model (transient-arg-value "--model=" (orgagent--switches))))

(defun orgagent--propose (name &rest parts)
  "Propose the outcome of the command NAME, as set in the menu.
PARTS are plists that together make the request."
  (orgagent-propose name (append (apply #'append parts)
                                 (orgagent--review-switches))))

(defun orgagent--propose-with-model (name &rest parts)
  "Like `orgagent--propose' with NAME and PARTS, for a command that has a model.
If the menu asks for the prompt, only show that."
  (let ((request (append (apply #'append parts) (orgagent--model))))
    (if (orgagent--switch-p "--show-prompt")
        (orgagent-show name (append request '(:show_prompt t)))
      (orgagent--propose name request))))

(provide 'orgagent-switches)
;;; orgagent-switches.el ends here
