;;; orgagent.el --- A planning agent for Org files  -*- lexical-binding: t -*-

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

;;; Code:

(require 'orgagent-edit)
(require 'orgagent-flymake)
(require 'orgagent-menu)

(setq orgagent--greeting #'orgagent--settings
      orgagent--methods '((edit . orgagent--edit)
                          (refresh . orgagent--refresh)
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
    (orgagent--complain (plist-get report :headline)))
  nil)

(defun orgagent--on-waiting (news)
  "Take from NEWS how many proposals wait for review."
  (setq orgagent-waiting (plist-get news :count))
  (force-mode-line-update t)
  (orgagent--refresh-review)
  nil)

(defun orgagent--on-progress (news)
  "Show from NEWS what is under way."
  (orgagent--set-progress (plist-get news :id) (plist-get news :text)))

(defun orgagent--on-connection ()
  "Start afresh with a new daemon."
  (setq orgagent--progress nil)
  (orgagent--sync-all))

(defvar orgagent--lighter-map
  (let ((map (make-sparse-keymap)))
    (define-key map [mode-line mouse-1] #'orgagent-review)
    map))

(defun orgagent--lighter ()
  "Return the text for the mode line, which is empty while all is well."
  (cond ((not orgagent--state) " OA:off")
        (orgagent--progress (concat " OA:" (string-replace "%" "%%" (cdar orgagent--progress))))
        ((> orgagent-waiting 0)
         (propertize (format " OA[%d]" orgagent-waiting) 'face 'warning 'local-map orgagent--lighter-map
                     'help-echo "Proposals to review"))
        (t "")))

(defvar orgagent-local-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map (kbd "C-c C-x /") #'orgagent-menu)
    map))

(defun orgagent--fold-audits-in (buffer)
  "Fold the audit notes of BUFFER, if it is still there."
  (when (buffer-live-p buffer)
    (with-current-buffer buffer
      (orgagent--fold-audits))))

(define-minor-mode orgagent-local-mode
  "The part of `orgagent-mode' in one Org or agenda buffer."
  :lighter (:eval (orgagent--lighter))
  (cond ((not (derived-mode-p 'org-mode)))
        (orgagent-local-mode
         (orgagent--retell-settings)
         (orgagent--start-sharing)
         (orgagent--start-flymake)
         ;; After Org has set the file's visibility, which comes later than its hook.
         (run-at-time 0 nil #'orgagent--fold-audits-in (current-buffer))
         (add-hook 'eldoc-documentation-functions #'orgagent-eldoc nil t)
         (when (and orgagent-eldoc global-eldoc-mode)
           (eldoc-mode 1)))
        (t (remove-hook 'eldoc-documentation-functions #'orgagent-eldoc t)
           (orgagent--stop-flymake)
           (orgagent--stop-sharing))))

(defun orgagent--turn-on ()
  "Turn on `orgagent-local-mode' where it belongs."
  (when (or (derived-mode-p 'org-agenda-mode)
            (and (derived-mode-p 'org-mode) (not (string-prefix-p " " (buffer-name)))))
    (orgagent-local-mode 1)))

;;;###autoload
(define-minor-mode orgagent-mode
  "Have orgagent follow your Org buffers and files.
It starts the daemon or joins the running one.  In an Org file or the
agenda, \\<orgagent-local-mode-map>\\[orgagent-menu] opens the menu."
  :global t
  :group 'orgagent
  (let ((hook (if orgagent-mode #'add-hook #'remove-hook)))
    (funcall hook 'orgagent--connected-hook #'orgagent--on-connection)
    (funcall hook 'org-mode-hook #'orgagent--turn-on)
    (funcall hook 'org-agenda-mode-hook #'orgagent--turn-on))
  (dolist (buffer (buffer-list))
    (with-current-buffer buffer
      (cond (orgagent-mode (orgagent--turn-on))
            (orgagent-local-mode (orgagent-local-mode -1)))))
  (if orgagent-mode (orgagent--connect) (orgagent--give-up nil)))

(provide 'orgagent)
;;; orgagent.el ends here
