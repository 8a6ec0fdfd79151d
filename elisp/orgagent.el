;;; orgagent.el --- A planning agent for Org files -*- lexical-binding: t -*-

;; Author: The orgagent contributors
;; Version: 0.1.0
;; URL: https://example.org/orgagent
;; Keywords: outlines, convenience
;; Package-Requires: ((emacs "28.1") (epc "0.1.1") (magit-section "3.3.0"))
;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; orgagent keeps long plans in Org files short, current and honest.
;; When you finish a milestone it summarises the finished work, audits
;; the plan, and proposes what to prune or retry.
;;
;; Install the orgagent program, which is written in Python, and then:
;;
;;   (orgagent-mode 1)
;;
;; In an Org file or the agenda, `orgagent-menu' reaches every command.
;;
;; This file holds the modes.  From the bottom up, the others are:
;;
;;   connection, daemon, settings   reach the daemon
;;   sync, apply                    send buffers to it, and make its edits
;;   gptel                          send its questions to gptel's model
;;   place, command, hints, result  run a command on the task at point
;;   sections, review, undo         decide on proposals
;;   flymake, eldoc                 show findings while you edit
;;   fold                           fold finished work down to its summary
;;   switches, menu                 the menu
;;
;; Each of the remaining files holds a group of the menu's commands.

;;; Code:

(require 'orgagent-apply)
(require 'orgagent-eldoc)
(require 'orgagent-flymake)
(require 'orgagent-gptel)
(require 'orgagent-menu)

;;;; Calls from the daemon

;; A handler's value is sent back as JSON, so those with no answer end in nil.
(setq orgagent--handlers '((edit . orgagent--on-edit)
                           (piece . orgagent--keep-piece)
                           (gptel . orgagent--on-gptel)
                           (refresh . orgagent--on-refresh)
                           (report . orgagent--on-report)
                           (waiting . orgagent--on-waiting)
                           (progress . orgagent--on-progress)))

(defun orgagent--on-report (report)
  "Show the headline of REPORT, and keep its text in a buffer."
  (with-current-buffer (get-buffer-create "*orgagent events*")
    (unless (derived-mode-p 'orgagent-result-mode)
      (orgagent-result-mode))
    (let ((inhibit-read-only t))
      (goto-char (point-max))
      (orgagent--insert-rows (plist-get report :rows))))
  (orgagent--refresh-review)
  (unless (active-minibuffer-window)
    (orgagent--message (plist-get report :headline)))
  nil)

(defun orgagent--on-waiting (message)
  "Take from MESSAGE how many proposals wait for review."
  (setf (orgagent--conn-waiting orgagent--conn) (plist-get message :count))
  (force-mode-line-update t)
  (orgagent--refresh-review)
  nil)

(defun orgagent--on-progress (message)
  "Take from MESSAGE what a command is doing."
  (orgagent--set-progress (plist-get message :id) (plist-get message :text))
  nil)

;;;; The mode line

(defvar orgagent--lighter-map
  (let ((map (make-sparse-keymap)))
    (define-key map [mode-line mouse-1] #'orgagent-review)
    map)
  "Keymap for the count of proposals in the mode line.")

(defun orgagent--lighter ()
  "Return the text for the mode line, which is empty while all is well."
  (let ((waiting (orgagent--conn-waiting orgagent--conn)))
    (cond ((not (orgagent--conn-state orgagent--conn)) " OA:off")
          ((orgagent--conn-progress orgagent--conn)
           (concat " OA:" (string-replace "%" "%%" (orgagent--progress))))
          ((> waiting 0)
           (propertize (format " OA[%d]" waiting)
                       'face 'warning
                       'local-map orgagent--lighter-map
                       'help-echo "Proposals to review"))
          (t ""))))

;;;; The modes

(defvar orgagent-local-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map (kbd "C-c C-x /") #'orgagent-menu)
    map)
  "Keymap for `orgagent-local-mode'.")

(defun orgagent--fold-audits-in (buffer)
  "Fold the audit notes of BUFFER, if it is still there."
  (when (buffer-live-p buffer)
    (with-current-buffer buffer
      (orgagent--fold-audits))))

(defun orgagent--set-up-buffer ()
  "Connect the current Org buffer to the daemon."
  (orgagent--sync-options)
  (orgagent--start-tracking)
  (orgagent--start-flymake)
  (orgagent--start-eldoc)
  ;; Org sets the file's visibility later than it runs its hook.
  (run-at-time 0 nil #'orgagent--fold-audits-in (current-buffer)))

(defun orgagent--tear-down-buffer ()
  "Disconnect the current Org buffer from the daemon."
  (orgagent--stop-eldoc)
  (orgagent--stop-flymake)
  (orgagent--stop-tracking))

(define-minor-mode orgagent-local-mode
  "The part of `orgagent-mode' in one Org or agenda buffer."
  :lighter (:eval (orgagent--lighter))
  (when (derived-mode-p 'org-mode)
    (if orgagent-local-mode
        (orgagent--set-up-buffer)
      (orgagent--tear-down-buffer))))

(defun orgagent--turn-on ()
  "Turn on `orgagent-local-mode' where it belongs."
  (when (or (derived-mode-p 'org-agenda-mode)
            (and (derived-mode-p 'org-mode)
                 (not (string-prefix-p " " (buffer-name)))))
    (orgagent-local-mode 1)))

(defun orgagent--on-agenda-files (_symbol _value operation _buffer)
  "Tell the daemon of new agenda files, if OPERATION is about to set them.
This watches the variable `org-agenda-files'."
  (when (eq operation 'set)
    (run-at-time 0 nil #'orgagent--sync-options)))

(defun orgagent--enable ()
  "Turn orgagent on in all Org buffers, present and future."
  (add-hook 'orgagent--connected-hook #'orgagent--sync-all)
  (add-hook 'org-mode-hook #'orgagent--turn-on)
  (add-hook 'org-agenda-mode-hook #'orgagent--turn-on)
  (add-variable-watcher 'org-agenda-files #'orgagent--on-agenda-files)
  (dolist (buffer (buffer-list))
    (with-current-buffer buffer
      (orgagent--turn-on)))
  (orgagent--connect))

(defun orgagent--disable ()
  "Turn orgagent off in all buffers, and leave the daemon."
  (remove-hook 'orgagent--connected-hook #'orgagent--sync-all)
  (remove-hook 'org-mode-hook #'orgagent--turn-on)
  (remove-hook 'org-agenda-mode-hook #'orgagent--turn-on)
  (remove-variable-watcher 'org-agenda-files #'orgagent--on-agenda-files)
  (dolist (buffer (buffer-list))
    (with-current-buffer buffer
      (when orgagent-local-mode
        (orgagent-local-mode -1))))
  (orgagent--disconnect))

;;;###autoload
(define-minor-mode orgagent-mode
  "Have orgagent follow your Org buffers and files.
It starts the daemon or joins the running one.  In an Org file or the
agenda, \\<orgagent-local-mode-map>\\[orgagent-menu] opens the menu."
  :global t
  :group 'orgagent
  (if orgagent-mode (orgagent--enable) (orgagent--disable)))

(provide 'orgagent)
;;; orgagent.el ends here
