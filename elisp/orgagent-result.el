;;; orgagent-result.el --- Show a command's answer -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Shows the rows that a command would print in a terminal, in a buffer where
;; each line that names a task leads to it.
;;
;; A row is a list of parts.  A part is (STYLE TEXT), or for a link
;; to a task (STYLE TEXT FILE LINE).

;;; Code:

(require 'orgagent-command)

(defconst orgagent--faces
  '(("bold" . bold)
    ("dim" . shadow)
    ("red" . error)
    ("green" . success)
    ("yellow" . warning)
    ("blue" . link)
    ("magenta" . font-lock-keyword-face)
    ("cyan" . font-lock-function-name-face))
  "The face for each of the daemon's styles.")

(defconst orgagent--typing-commands
  '(self-insert-command org-self-insert-command
    org-return org-delete-backward-char)
  "The commands after which an answer must not take the keyboard.")

(defvar-local orgagent--refresh-function nil
  "The function that fills this buffer afresh.")

(defun orgagent--with-face (text face)
  "Return TEXT in FACE, in a way that survives Font Lock."
  (propertize text 'font-lock-face face))

(defun orgagent--insert-link (text)
  "Insert TEXT as a button that visits the task of its line."
  (insert-text-button text
                      'face 'orgagent-place
                      'font-lock-face 'orgagent-place
                      'follow-link t
                      'action (lambda (_) (orgagent-visit))))

(defun orgagent--insert-styled (text style)
  "Insert TEXT in the daemon's STYLE.
Advice is plain, dim or bold.  Titles and diffs have colours, and stay as they
are."
  (insert (orgagent--with-face (if (member style '("" "dim" "bold"))
                                   (orgagent--for-emacs text)
                                 text)
                               (cdr (assoc style orgagent--faces)))))

(defun orgagent--insert-row (row)
  "Insert ROW as a line that leads to the first task that it names."
  (let ((start (point))
        (place nil))
    (pcase-dolist (`(,style ,text ,file ,line) row)
      (if file
          (orgagent--insert-link text)
        (orgagent--insert-styled text style))
      (when (and file (not place))
        (setq place (list :file file :line line))))
    (insert "\n")
    (add-text-properties start (point)
                         (list 'orgagent-place place 'wrap-prefix "    "))))

(defun orgagent--insert-rows (rows)
  "Insert ROWS from the daemon."
  (mapc #'orgagent--insert-row rows))

(defun orgagent--show-warnings (reply)
  "Show the warnings in REPLY, and return them."
  (when-let* ((warnings (plist-get reply :warnings)))
    (orgagent--tell-user (string-join warnings "\n"))
    warnings))

(defun orgagent--display (buffer)
  "Show BUFFER, and select it unless that would catch keys meant for another."
  (if (or (active-minibuffer-window)
          (memq last-command orgagent--typing-commands))
      (display-buffer buffer)
    (pop-to-buffer buffer)))

(defun orgagent--refresh-buffer (&rest _)
  "Fill this buffer afresh.  This is a `revert-buffer-function'."
  (when orgagent--refresh-function
    (funcall orgagent--refresh-function)))

(defvar-local orgagent--show-all-function nil
  "The function that fills this buffer afresh, with nothing left out.")

(defun orgagent-show-all ()
  "Show the lines that were left out of this buffer for brevity."
  (interactive)
  (funcall (or orgagent--show-all-function
               (user-error "Nothing is left out here"))))

(defun orgagent--bind-common-keys (map)
  "Bind in MAP the keys that all of orgagent's buffers have, and return it."
  (define-key map (kbd "RET") #'orgagent-visit)
  (define-key map "+" #'orgagent-show-all)
  (define-key map "?" 'orgagent-menu)
  (define-key map (kbd "C-c C-x /") 'orgagent-menu)
  map)

(defvar orgagent-result-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map "n" #'next-line)
    (define-key map "p" #'previous-line)
    (orgagent--bind-common-keys map))
  "Keymap for `orgagent-result-mode'.")

(define-derived-mode orgagent-result-mode special-mode "orgagent"
  "Major mode for the answer to a command.

\\{orgagent-result-mode-map}"
  :interactive nil
  (setq-local revert-buffer-function #'orgagent--refresh-buffer
              word-wrap t
              truncate-partial-width-windows nil))

(defun orgagent--show-reply (name request decorate reply)
  "Show the REPLY of the command NAME to REQUEST.
For DECORATE, see `orgagent-show'."
  (with-current-buffer (get-buffer-create (format "*orgagent %s*" name))
    (let ((inhibit-read-only t))
      (orgagent-result-mode)
      (erase-buffer)
      (orgagent--insert-rows (plist-get reply :rows))
      (when decorate
        (funcall decorate (plist-get reply :value))))
    (setq orgagent--refresh-function
          (apply-partially #'orgagent-show name request decorate))
    (when (save-excursion (search-backward "+ shows" nil t))
      (setq orgagent--show-all-function
            (apply-partially #'orgagent-show name (append request '(:all t))
                             decorate)))
    (goto-char (point-min))
    (orgagent--display (current-buffer)))
  (orgagent--show-warnings reply))

(defun orgagent-show (name request &optional decorate)
  "Run the command NAME with REQUEST, and show its answer in a buffer.
DECORATE, if given, is then called there with the command's value."
  (orgagent-call name request
                 (apply-partially #'orgagent--show-reply name request decorate)
                 ;; With t, the daemon sends the rows without the value.
                 :text (if decorate "too" t)))

(provide 'orgagent-result)
;;; orgagent-result.el ends here
