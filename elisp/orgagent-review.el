;;; orgagent-review.el --- Accept or reject proposals -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The review buffer and its commands, and `orgagent-propose', which runs a
;; command and brings what it proposes there.

;;; Code:

(require 'orgagent-save)
(require 'orgagent-sections)

(defconst orgagent--review-buffer "*orgagent review*"
  "The name of the review buffer.")

(defconst orgagent--review-limit 50
  "The most proposals that the review buffer shows at once.")

(defvar orgagent--findings nil
  "The rows of what the last command found.")

(defvar orgagent--all-findings-function nil
  "The function that shows all that the last command found.")

(defvar-local orgagent--proposals nil
  "The proposals in this review buffer.")

(defvar-local orgagent--undo-stack nil
  "The numbers of the changes that were accepted here, the latest first.")

(defvar orgagent-review-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map "a" #'orgagent-review-accept)
    (define-key map "r" #'orgagent-review-reject)
    (define-key map "A" #'orgagent-review-accept-all)
    (define-key map "R" #'orgagent-review-reject-all)
    (define-key map "f" #'orgagent-review-feedback)
    (define-key map "w" #'orgagent-review-why)
    (define-key map "u" 'orgagent-undo)
    (define-key map "U" 'orgagent-redo)
    (orgagent--bind-common-keys map))
  "Keymap for `orgagent-review-mode'.")

(defconst orgagent--review-keys
  '(("a" . "accept") ("r" . "reject") ("A/R" . "all") ("RET" . "visit")
    ("f" . "feedback") ("w" . "why") ("u" . "undo") ("?" . "menu"))
  "The keys that the header line lists, each with what it does.")

(defun orgagent--format-key (entry)
  "Return ENTRY of `orgagent--review-keys' as text for the header line."
  (format " %s %s "
          (propertize (car entry) 'face 'help-key-binding) (cdr entry)))

(define-derived-mode orgagent-review-mode magit-section-mode "Review"
  "Major mode for reviewing what orgagent proposes.

\\{orgagent-review-mode-map}"
  :interactive nil
  (setq-local revert-buffer-function #'orgagent--refresh-review
              truncate-lines nil
              truncate-partial-width-windows nil
              word-wrap t
              header-line-format
              (mapconcat #'orgagent--format-key orgagent--review-keys "")))

;;;; Filling the buffer

(defun orgagent--call-review (request then)
  "Send the review REQUEST, and call THEN with the review that results."
  (orgagent-call "review"
                 (append request (list :diff t :newest_first t
                                       :limit orgagent--review-limit))
                 (lambda (reply) (funcall then (plist-get reply :value)))
                 :changes (and request t)))

(defun orgagent--redraw-review (review)
  "Show REVIEW in the review buffer, if there is one."
  (when-let* ((buffer (get-buffer orgagent--review-buffer)))
    (with-current-buffer buffer
      (unless (derived-mode-p 'orgagent-review-mode)
        (orgagent-review-mode))
      (orgagent--replace-review review)
      (setq orgagent--proposals (plist-get review :proposals)
            orgagent--show-all-function
            (and orgagent--findings orgagent--all-findings-function))
      (when-let* ((change (plist-get review :change)))
        (push change orgagent--undo-stack))
      (dolist (window (get-buffer-window-list nil nil t))
        (set-window-point window (point))))))

(defun orgagent--replace-review (review)
  "Fill this buffer with REVIEW, keeping point on its proposal or the next."
  (let* ((inhibit-read-only t)
         (here (magit-section-value-if 'orgagent-proposal))
         (remaining
          (and here (memq here (orgagent--proposals-in magit-root-section))))
         (line (line-number-at-pos)))
    (erase-buffer)
    (orgagent--insert-review review orgagent--findings)
    (goto-char (point-min))
    (let ((next (cl-some #'orgagent--proposal-position remaining)))
      (cond (next (goto-char next))
            (here (forward-line 1))
            (t (forward-line (1- line)))))))

(defun orgagent--refresh-review (&rest _)
  "Bring the review buffer up to date, if there is one."
  (when (get-buffer orgagent--review-buffer)
    (orgagent--call-review nil #'orgagent--redraw-review)))

(defun orgagent--same-proposal-p (one other)
  "Return non-nil if ONE and OTHER are the same action on the same task.
A proposal that a command has just returned has no ID to compare."
  (cl-loop for key in '(:file :line :action)
           always (equal (plist-get one key) (plist-get other key))))

(defun orgagent--display-review (proposal review)
  "Bring up REVIEW, with point on PROPOSAL, or else on the first."
  (with-current-buffer (get-buffer-create orgagent--review-buffer)
    (orgagent--redraw-review review)
    (goto-char (point-min))
    (when-let* ((shown (or (cl-find proposal orgagent--proposals
                                    :test #'orgagent--same-proposal-p)
                           (car orgagent--proposals))))
      (goto-char (orgagent--proposal-position (plist-get shown :id))))
    (dolist (window (get-buffer-window-list nil nil t))
      (set-window-point window (point)))
    (orgagent--display (current-buffer))))

(defun orgagent--open-review (&optional proposal)
  "Fetch the review and bring it up, with point on PROPOSAL, if any."
  (orgagent--call-review
   nil (apply-partially #'orgagent--display-review proposal)))

;;;###autoload (autoload 'orgagent-review "orgagent" nil t)
(defun orgagent-review ()
  "Show the proposals that wait for review."
  (interactive)
  (setq orgagent--findings nil)
  (orgagent--open-review))

;;;; Deciding

(defun orgagent--proposals-between (start end)
  "Return the IDs of the proposals whose first line lies from START to END.
As in Magit, the line that the region ends on counts."
  (let ((start (save-excursion (goto-char start) (line-beginning-position))))
    (seq-filter (lambda (id) (<= start (orgagent--proposal-position id) end))
                (orgagent--proposals-in magit-root-section))))

(defun orgagent--selected-proposals ()
  "Return the IDs of the proposals in the region or the section at point."
  (vconcat (or (and (use-region-p)
                    (orgagent--proposals-between (region-beginning)
                                                 (region-end)))
               (and (magit-section-match '(orgagent-proposal orgagent-plan))
                    (orgagent--proposals-in (magit-current-section)))
               (user-error "There is no proposal here"))))

(defun orgagent--on-decided (review)
  "Show REVIEW, and say what was accepted or rejected."
  (orgagent--redraw-review review)
  (cl-destructuring-bind (&key accepted rejected &allow-other-keys) review
    (cond ((orgagent--show-warnings review))
          (accepted (message "Accepted %d; u takes it back" (length accepted)))
          (rejected (message "Rejected %d" (length rejected))))))

(defun orgagent--decide (&rest request)
  "Send REQUEST, which accepts, rejects or revises proposals."
  (orgagent--save-first
   (cl-loop for proposal in orgagent--proposals
            when (seq-contains-p (plist-get request :accept)
                                 (plist-get proposal :id))
            append (plist-get proposal :files)))
  (orgagent--call-review request #'orgagent--on-decided))

(defun orgagent-review-accept ()
  "Apply the proposal at point, or those of the plan or region."
  (interactive nil orgagent-review-mode)
  (orgagent--decide :accept (orgagent--selected-proposals)))

(defun orgagent-review-reject ()
  "Drop the proposal at point, or those of the plan or region.
It is not offered again until its facts change."
  (interactive nil orgagent-review-mode)
  (orgagent--decide :reject (orgagent--selected-proposals)))

(defun orgagent-review-feedback (feedback)
  "Have the model revise the proposal at point in line with FEEDBACK."
  (interactive "sWhat should change? " orgagent-review-mode)
  (orgagent--decide :revise (aref (orgagent--selected-proposals) 0)
                    :feedback feedback))

(defun orgagent-review-why ()
  "Explain the proposal at point."
  (interactive nil orgagent-review-mode)
  (orgagent-show "why" (list :proposal (aref (orgagent--selected-proposals) 0)
                             :mode "paragraph")))

(defun orgagent--proposal-values (key)
  "Return the value of KEY in each proposal of this buffer."
  (mapcar (lambda (proposal) (plist-get proposal key)) orgagent--proposals))

(defun orgagent--count-each (template texts)
  "Return how often each of TEXTS occurs, in words.
TEMPLATE formats a count and a text."
  (mapconcat (pcase-lambda (`(,text . ,copies))
               (format template (length copies) text))
             (seq-group-by #'identity texts)
             ", "))

(defun orgagent--describe-actions ()
  "Return what the proposals of this buffer would do, in words."
  (mapconcat (pcase-lambda (`(,wording . ,copies))
               (string-replace "{}"
                               (if (cdr copies)
                                   (format "%d tasks" (length copies))
                                 "1 task")
                               wording))
             (seq-group-by #'identity (orgagent--proposal-values :wording))
             ", "))

(defun orgagent-review-accept-all ()
  "Apply every proposal that is shown, after saying what that includes."
  (interactive nil orgagent-review-mode)
  (orgagent--decide-all :accept "Accept"))

(defun orgagent-review-reject-all ()
  "Drop every proposal that is shown, after saying what that includes."
  (interactive nil orgagent-review-mode)
  (orgagent--decide-all :reject "Reject"))

(defun orgagent--decide-all (decision verb)
  "Send DECISION for all proposals shown, if the user agrees to VERB them."
  (unless orgagent--proposals
    (user-error "Nothing to review"))
  ;; The buffer may be redrawn during the question, so take the IDs first.
  (let ((ids (orgagent--proposal-values :id))
        (actions (orgagent--describe-actions))
        (files (mapcar #'abbreviate-file-name
                       (orgagent--proposal-values :file))))
    (when (y-or-n-p (format "%s all: %s (%s)? " verb actions
                            (orgagent--count-each "%d in %s" files)))
      (orgagent--decide decision (vconcat ids)))))

;;;; Proposing

(defun orgagent--describe-changes (value)
  "Return what came of a command, in words, from its VALUE."
  (let ((count (length (plist-get value :proposals))))
    (cond ((plist-get value :applied)
           (format "applied %d; M-x orgagent-undo takes it back" count))
          ((> count 0) (format "%d new to review" count))
          ((> (plist-get value :rejected_before) 0)
           "nothing new; -g in the menu offers what you rejected")
          (t "nothing to change"))))

(defun orgagent--describe-omission (file)
  "Return a note if FILE is no part of \"all files\", and else nil."
  (when-let* ((doc (orgagent--find-document file))
              ((not (with-current-buffer (orgagent--doc-buffer doc)
                      (orgagent--watched-p)))))
    (format "%s was left out, as it is in no agenda; scope \"file\" covers it"
            (file-name-nondirectory file))))

(defun orgagent--on-proposed (file reply &optional show-all)
  "Bring up the proposals and findings in REPLY, and say what came of it.
SHOW-ALL is a function that shows every finding.
FILE is where the user asked for all files, or nil for any other scope."
  (let* ((changes (plist-get reply :value))
         (proposals (plist-get changes :proposals))
         (lines (or (plist-get reply :warnings)
                    (list (orgagent--describe-changes changes))))
         (omission (orgagent--describe-omission file)))
    (setq orgagent--findings (plist-get reply :rows)
          orgagent--all-findings-function show-all)
    (when (or orgagent--findings
              (and proposals (not (plist-get changes :applied))))
      (orgagent--open-review (car proposals)))
    (when omission
      (setq lines (append lines (list omission))))
    (orgagent--tell-user (string-join lines "\n"))))

(defun orgagent-propose (name request)
  "Run the command NAME with REQUEST, and bring up its proposals and findings.
If REQUEST has :apply, the changes are made at once."
  (let ((file (unless (or (orgagent--names-tasks-p request)
                          (plist-get request :paths))
                (ignore-errors (orgagent--file))))
        (show-all (apply-partially #'orgagent-show name
                                   (org-combine-plists
                                    request '(:all t :apply nil)))))
    (unless (plist-get request :apply)
      (setq request (append request '(:queue t))))
    (orgagent--message (concat name "..."))
    (orgagent-call name request
                   (lambda (reply) (orgagent--on-proposed file reply show-all))
                   :text "findings" :changes t)))

(provide 'orgagent-review)
;;; orgagent-review.el ends here
