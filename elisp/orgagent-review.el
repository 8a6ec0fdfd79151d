;;; orgagent-review.el --- Review what orgagent proposes  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Proposals by plan, each with its reason, evidence and diff.

;;; Code:

(require 'diff-mode)
(require 'magit-section)
(require 'orgagent-command)

(defconst orgagent--review-buffer "*orgagent review*")
(defconst orgagent--review-limit 50)

(defvar orgagent--findings nil
  "The rows of what the last command found.")

(defvar-local orgagent--shown nil
  "The proposals in this review buffer.")
(defvar-local orgagent--accepted nil
  "The numbers of the changes that were accepted here, the latest first.")
(defvar-local orgagent--undone nil
  "Those of them that were undone here, the latest first.")

(defvar orgagent-review-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map "a" #'orgagent-review-accept)
    (define-key map "r" #'orgagent-review-reject)
    (define-key map "A" #'orgagent-review-accept-all)
    (define-key map "f" #'orgagent-review-feedback)
    (define-key map "w" #'orgagent-review-why)
    (define-key map "u" #'orgagent-undo)
    (define-key map "U" #'orgagent-redo)
    (define-key map (kbd "RET") #'orgagent-visit)
    (define-key map "?" 'orgagent-menu)
    (define-key map (kbd "C-c C-x /") 'orgagent-menu)
    map))

(define-derived-mode orgagent-review-mode magit-section-mode "Review"
  "What orgagent proposes.

\\{orgagent-review-mode-map}"
  :interactive nil
  (setq-local revert-buffer-function (lambda (&rest _) (orgagent--review nil))
              truncate-lines nil
              truncate-partial-width-windows nil
              word-wrap t
              header-line-format
              (mapconcat (lambda (key) (format " %s %s " (propertize (car key) 'face 'help-key-binding) (cdr key)))
                         '(("a" . "accept") ("r" . "reject") ("A" . "accept all") ("RET" . "visit")
                           ("f" . "feedback") ("w" . "why") ("u" . "undo") ("?" . "menu"))
                         "")))

;;;###autoload (autoload 'orgagent-review "orgagent" nil t)
(defun orgagent-review ()
  "Show the proposals that wait for review."
  (interactive)
  (setq orgagent--findings nil)
  (orgagent--review nil t))

(defun orgagent--review (request &optional show fresh)
  "Send the review REQUEST, and redraw the buffer.
If SHOW is non-nil, bring it up, with point on the proposal FRESH if any."
  (orgagent-call
   "review" (append request (list :diff t :limit orgagent--review-limit))
   (lambda (reply)
     (let ((review (plist-get reply :value)))
       (when (or show (get-buffer orgagent--review-buffer))
         (with-current-buffer (get-buffer-create orgagent--review-buffer)
           (orgagent--draw-review review)
           (setq orgagent--shown (plist-get review :proposals))
           (when (plist-get review :change)
             (push (plist-get review :change) orgagent--accepted))
           (when show
             (goto-char (point-min))
             (when-let* ((proposals (plist-get review :proposals))
                         (wanted (or (cl-find (orgagent--gist fresh) proposals :key #'orgagent--gist :test #'equal)
                                     (car proposals))))
               (goto-char (text-property-any (point) (point-max) 'orgagent-proposal (plist-get wanted :id))))
             (orgagent--present (current-buffer)))))
       (when (and request (not (orgagent--warn review)) (not (plist-get request :revise)))
         (message (if (plist-get review :accepted) "Accepted %d; u takes it back" "Rejected %d")
                  (length (or (plist-get review :accepted) (plist-get review :rejected)))))))
   :changes (and request t)))

(defun orgagent--gist (proposal)
  "Return a key for PROPOSAL, which may have no number yet."
  (mapcar (apply-partially #'plist-get proposal) '(:file :line :action)))

(defun orgagent--refresh-review ()
  "Redraw the review buffer, if there is one."
  (when (get-buffer orgagent--review-buffer)
    (orgagent--review nil)))

(defun orgagent--draw-review (review)
  "Fill the current buffer with REVIEW, keeping point on its proposal or the next."
  (unless (derived-mode-p 'orgagent-review-mode)
    (orgagent-review-mode))
  (let* ((inhibit-read-only t)
         (proposals (plist-get review :proposals))
         (here (orgagent--proposal-at-point))
         (later (and here (memq here (orgagent--proposals-in magit-root-section))))
         (line (line-number-at-pos)))
    (erase-buffer)
    (magit-insert-section (orgagent-root)
      (pcase-dolist (`((,plan . ,file) . ,group)
                     (seq-group-by (lambda (p) (cons (plist-get p :plan) (plist-get p :file))) proposals))
        (magit-insert-section (orgagent-plan (cons plan file))
          (magit-insert-heading (propertize plan 'font-lock-face 'magit-section-heading) "  "
            (if (equal plan (file-name-nondirectory file))
                ""
              (propertize (file-name-nondirectory file) 'font-lock-face 'orgagent-place)))
          (mapc #'orgagent--insert-proposal group)
          (insert "\n")))
      (cond ((not proposals) (insert "Nothing to review.\n\n"))
            ((> (plist-get review :more) 0) (insert (format "And %d more after these.\n\n" (plist-get review :more)))))
      (mapc #'orgagent--insert-audit (unless orgagent--findings (plist-get review :audits)))
      (when orgagent--findings
        (magit-insert-section (orgagent-findings)
          (magit-insert-heading "Findings")
          (orgagent--insert-rows orgagent--findings))))
    (magit-section-show magit-root-section)
    (goto-char (point-min))
    (if-let* ((next (cl-some (lambda (id) (text-property-any (point-min) (point-max) 'orgagent-proposal id)) later)))
        (goto-char next)
      (forward-line (if here 1 (1- line))))
    (dolist (window (get-buffer-window-list nil nil t))
      (set-window-point window (point)))))

(defun orgagent--insert-audit (audit)
  "Insert a section for the findings of a milestone's AUDIT."
  (magit-insert-section (orgagent-audit (plist-get audit :file))
    (magit-insert-heading (format "Audit, on %s" (plist-get audit :cause)))
    (orgagent--insert-rows
     (mapcar (lambda (finding)
               (cl-destructuring-bind (&key file line title message &allow-other-keys) finding
                 `(("" ,(format "%s:%d: " (file-name-nondirectory file) line) ,file ,line)
                   ("cyan" ,title) ("" ,(concat ": " message)))))
             (plist-get audit :findings)))
    (insert "\n")))

(defun orgagent--insert-proposal (proposal)
  "Insert a section for PROPOSAL."
  (cl-destructuring-bind (&key id action title reason model file line evidence diff rivals source &allow-other-keys) proposal
    (let ((start (point)))
      (magit-insert-section (orgagent-proposal id)
        (magit-insert-heading (propertize action 'font-lock-face 'font-lock-keyword-face) " "
          (propertize title 'font-lock-face 'bold)
          (propertize (if model (concat "  by " model) "") 'font-lock-face 'shadow))
        (insert (propertize (concat "  " reason "\n") 'wrap-prefix "  "))
        (when rivals
          (insert (propertize (format "  One of %d competing proposals; this is from %s\n" (1+ (length rivals))
                                      (abbreviate-file-name source))
                              'font-lock-face 'warning 'wrap-prefix "  ")))
        (dolist (text (split-string (or diff "") "\n" t))
          (insert (propertize (concat text "\n") 'wrap-prefix "    " 'font-lock-face
                              (pcase (aref text 0) (?+ 'diff-added) (?- 'diff-removed) (?@ 'diff-hunk-header)
                                     (_ 'diff-context)))))
        (add-text-properties start (point) (list 'orgagent-place (list :file file :line line) 'orgagent-proposal id))
        (save-excursion
          (goto-char start)
          (forward-line 2)
          (orgagent--insert-rows
           (mapcar (lambda (item)
                     (cl-destructuring-bind (&key file line text &allow-other-keys) item
                       `(("" "  ") ("" ,(format "%s:%d: " (file-name-nondirectory file) line) ,file ,line)
                         ("dim" ,text))))
                   evidence)))
        (goto-char (point-max))))))

(defun orgagent--proposals-in (section)
  "Return the numbers of the proposals in SECTION."
  (if (eq (oref section type) 'orgagent-proposal)
      (list (oref section value))
    (mapcan #'orgagent--proposals-in (oref section children))))

(defun orgagent--proposal-at-point ()
  "Return the number of the proposal at point, or nil."
  (magit-section-value-if 'orgagent-proposal))

(defun orgagent--chosen-proposals ()
  "Return the numbers of the proposals in the region or the section at point."
  (vconcat (or (magit-region-values 'orgagent-proposal)
               (and (magit-section-match '(orgagent-proposal orgagent-plan))
                    (orgagent--proposals-in (magit-current-section)))
               (user-error "There is no proposal here"))))

(defun orgagent-review-accept ()
  "Apply the proposal at point, or those of the plan or region."
  (interactive nil orgagent-review-mode)
  (orgagent--review (list :accept (orgagent--chosen-proposals))))

(defun orgagent-review-reject ()
  "Drop the proposal at point, or those of the plan or region.
It is not offered again until its facts change."
  (interactive nil orgagent-review-mode)
  (orgagent--review (list :reject (orgagent--chosen-proposals))))

(defun orgagent-review-feedback (feedback)
  "Have the model revise the proposal at point in line with FEEDBACK."
  (interactive "sWhat should change? " orgagent-review-mode)
  (orgagent--review (list :revise (aref (orgagent--chosen-proposals) 0) :feedback feedback)))

(defun orgagent-review-why ()
  "Explain the proposal at point."
  (interactive nil orgagent-review-mode)
  (orgagent-show "why" (list :proposal (aref (orgagent--chosen-proposals) 0) :mode "paragraph")))

(defun orgagent--tally (proposals key)
  "Return, in words, how many of PROPOSALS have each value of the function KEY."
  (mapconcat (lambda (group) (format "%d %s" (length (cdr group)) (car group)))
             (seq-group-by key proposals) ", "))

(defun orgagent-review-accept-all ()
  "Apply every proposal that is shown, after saying what that includes."
  (interactive nil orgagent-review-mode)
  (let* ((proposals (or orgagent--shown (user-error "Nothing to review")))
         (actions (orgagent--tally proposals (lambda (each) (plist-get each :action))))
         (files (orgagent--tally
                 proposals (lambda (each) (concat "in " (abbreviate-file-name (plist-get each :file)))))))
    (when (y-or-n-p (format "Accept %s (%s)? " actions files))
      (orgagent--review
       (list :accept (vconcat (mapcar (lambda (each) (plist-get each :id)) proposals)))))))

(defun orgagent--revert (name anywhere)
  "Run NAME, which is undo or redo, and say what it did.
Unless ANYWHERE is non-nil, keep to what the current buffer is about."
  (let* ((undoing (equal name "undo"))
         (change (and (not anywhere) (if undoing (pop orgagent--accepted) (pop orgagent--undone))))
         (file (and (not anywhere) (not change) (plist-get (orgagent--place) :file))))
    (when change
      (if undoing (push change orgagent--undone) (push change orgagent--accepted)))
    (orgagent-call name (list :change change :paths (and file (vector file)))
                   (lambda (reply)
                     (let* ((items (plist-get (car (plist-get (plist-get reply :value) :entries)) :items))
                            (more (1- (length items))))
                       (message "%s: %s \"%s\"%s" (capitalize name)
                                (plist-get (car items) :action) (plist-get (car items) :title)
                                (if (> more 0) (format " and %d more" more) "")))
                     (orgagent--refresh-review))
                   :changes t)))

;;;###autoload (autoload 'orgagent-undo "orgagent" nil t)
(defun orgagent-undo (&optional anywhere)
  "Take back orgagent's latest change to this file, keeping later edits.
In the review buffer, take back what was last accepted there.
With the prefix argument ANYWHERE, take back the latest in any file."
  (interactive "P")
  (orgagent--revert "undo" anywhere))

;;;###autoload (autoload 'orgagent-redo "orgagent" nil t)
(defun orgagent-redo (&optional anywhere)
  "Make an undone change to this file again.
With the prefix argument ANYWHERE, make the latest in any file again."
  (interactive "P")
  (orgagent--revert "redo" anywhere))

(defun orgagent-propose (name request)
  "Run the command NAME with REQUEST, and bring up its proposals and findings.
If REQUEST has :apply, the changes are made at once."
  (message "orgagent: %s..." name)
  (orgagent-call
   name (if (plist-get request :apply) request (append request '(:queue t)))
   (lambda (reply)
     (let* ((changes (plist-get reply :value))
            (count (length (plist-get changes :proposals)))
            (applied (plist-get changes :applied)))
       (setq orgagent--findings (plist-get reply :rows))
       (when (or orgagent--findings (and (> count 0) (not applied)))
         (orgagent--review nil t (car (plist-get changes :proposals))))
       (unless (orgagent--warn reply)
         (message "orgagent: %s" (cond (applied (format "applied %d; orgagent-undo takes it back" count))
                                       ((> count 0) (format "%d to review" count))
                                       ((> (plist-get changes :rejected_before) 0)
                                        "nothing new; -g in the menu offers what you rejected")
                                       (t "nothing to change"))))))
   :text "findings" :changes t))

(provide 'orgagent-review)
;;; orgagent-review.el ends here
