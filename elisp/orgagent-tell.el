;;; orgagent-tell.el --- Say what happened -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; `orgagent-tell' turns a sentence, or a region such as meeting notes, into
;; proposals for the review buffer.  Where several tasks could be meant, it
;; asks which one, and sends the sentence again for that task.

;;; Code:

(require 'orgagent-switches)
(require 'seq)

(defvar orgagent--tell-history nil
  "What has been said to `orgagent-tell'.")

(defun orgagent--read-news ()
  "Return the text of the active region, or else ask for a sentence."
  (if (use-region-p)
      (prog1 (buffer-substring-no-properties (region-beginning) (region-end))
        (deactivate-mark))
    (read-string "Tell: " nil 'orgagent--tell-history)))

(defun orgagent--tell-choices (reply)
  "Return the tasks that REPLY asks the user to choose from, if that is all.
Each is a cons of a label and the daemon's name for the task."
  (let* ((changes (plist-get reply :value))
         (findings (plist-get changes :findings))
         (question (car findings)))
    (when (and (equal (plist-get question :rule) "question")
               (not (cdr findings))
               (not (plist-get changes :proposals)))
      (seq-map (lambda (place)
                 (cons (format "%s (%s)" (plist-get place :text)
                               (orgagent--short-ref place))
                       (orgagent--ref place)))
               (plist-get question :evidence)))))

(defun orgagent--tell-again (request choices)
  "Ask which of CHOICES is meant, and send REQUEST for that task alone."
  ;; Emacs's own completion shows no candidates until TAB is pressed.
  (let* ((prompt (format "Which task, %s? " (mapconcat #'car choices " or ")))
         (label (completing-read prompt choices nil t)))
    (when-let* ((task (cdr (assoc label choices))))
      (orgagent-propose "tell" (append (list :task task) request)))))

(defun orgagent--on-told (request reply)
  "Bring up the proposals in REPLY to REQUEST, or put its question."
  (let ((choices (orgagent--tell-choices reply)))
    (if (and choices (not (active-minibuffer-window)))
        ;; A process filter must not wait for the user.
        (run-at-time 0 nil #'orgagent--tell-again request choices)
      (orgagent--on-proposed nil reply))))

;;;###autoload (autoload 'orgagent-tell "orgagent" nil t)
(defun orgagent-tell (text)
  "Propose what TEXT asks for, across all your plans.
TEXT says what has happened or what you want, and \"this\" in it is the
task at point.  Interactively, it is the region if that is active."
  (interactive (list (orgagent--read-news)))
  (when (string-blank-p text)
    (user-error "Say what has happened, or what you want"))
  (let* ((place (orgagent--place))
         (request (append (list :text text
                                :at (and place (orgagent--ref place)))
                          (orgagent--model)
                          (orgagent--review-switches)))
         (queue (not (plist-get request :apply))))
    (if (orgagent--switch-p "--show-prompt")
        (orgagent-show "tell" (append request '(:show_prompt t)))
      (orgagent--message "tell...")
      (orgagent-call "tell" (append request (list :queue queue))
                     (apply-partially #'orgagent--on-told request)
                     :text "findings" :changes t :here t))))

(provide 'orgagent-tell)
;;; orgagent-tell.el ends here
