;;; orgagent-sections.el --- Draw the review buffer -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Inserts the sections of the review buffer: proposals by plan, each with
;; its reason, evidence and diff, and then the findings.  The buffer's
;; commands are in `orgagent-review'.

;;; Code:

(require 'diff-mode)
(require 'magit-section)
(require 'orgagent-result)

(defun orgagent--insert-review (review findings)
  "Insert the daemon's REVIEW.
FINDINGS are rows to show in place of the review's own audits, or nil."
  (let ((proposals (plist-get review :proposals))
        (more (plist-get review :more)))
    (magit-insert-section (orgagent-root)
      ;; `seq-group-by' would order the plans by their last proposals.
      (let ((groups (seq-group-by #'orgagent--plan-of proposals)))
        (dolist (plan (seq-uniq (mapcar #'orgagent--plan-of proposals)))
          (orgagent--insert-plan plan (cdr (assoc plan groups)))))
      (cond ((not proposals) (insert "Nothing to review.\n\n"))
            ((> more 0) (insert (format "And %d more after these.\n\n" more))))
      (if findings
          (magit-insert-section (orgagent-findings)
            (magit-insert-heading "Findings")
            (orgagent--insert-rows findings))
        (mapc #'orgagent--insert-audit (plist-get review :audits))))
    (magit-section-show magit-root-section)))

(defun orgagent--plan-of (proposal)
  "Return the plan that PROPOSAL belongs to, as (TITLE . FILE)."
  (cons (plist-get proposal :plan) (plist-get proposal :file)))

(defun orgagent--insert-plan (plan proposals)
  "Insert a section for PLAN, which is (TITLE . FILE), with its PROPOSALS."
  (let ((title (car plan))
        (file (file-name-nondirectory (cdr plan))))
    (magit-insert-section (orgagent-plan plan)
      (magit-insert-heading
        (orgagent--with-face title 'magit-section-heading)
        "  "
        (orgagent--with-face (if (equal title file) "" file) 'orgagent-place))
      (mapc #'orgagent--insert-proposal proposals)
      (insert "\n"))))

(defun orgagent--insert-proposal (proposal)
  "Insert a section for PROPOSAL."
  (let ((id (plist-get proposal :id))
        (start (point)))
    (magit-insert-section (orgagent-proposal id)
      (magit-insert-heading (orgagent--proposal-heading proposal))
      (insert (propertize (format "  %s\n" (plist-get proposal :reason))
                          'wrap-prefix "  "))
      (orgagent--mark-proposal proposal start)
      ;; Each line of evidence leads to a place of its own.
      (mapc #'orgagent--insert-evidence (plist-get proposal :evidence))
      (setq start (point))
      (orgagent--insert-competition proposal)
      (orgagent--insert-diff (or (plist-get proposal :diff) ""))
      (orgagent--mark-proposal proposal start))))

(defun orgagent--mark-proposal (proposal start)
  "Make the text from START to point stand for PROPOSAL, and lead to its task."
  (let ((place (list :file (plist-get proposal :file)
                     :line (plist-get proposal :line))))
    (add-text-properties start (point)
                         (list 'orgagent-place place
                               'orgagent-proposal (plist-get proposal :id)))))

(defun orgagent--proposal-heading (proposal)
  "Return the first line of the section for PROPOSAL."
  (cl-destructuring-bind (&key action title model &allow-other-keys) proposal
    (concat (orgagent--with-face action 'font-lock-keyword-face)
            " "
            (orgagent--with-face title 'bold)
            (and model (orgagent--with-face (concat "  by " model) 'shadow)))))

(defun orgagent--link-part (place)
  "Return the part of a row that is a link to PLACE."
  (list "" (concat (orgagent--short-ref place) ": ")
        (plist-get place :file) (plist-get place :line)))

(defun orgagent--insert-evidence (evidence)
  "Insert a line for one piece of EVIDENCE."
  (orgagent--insert-row (list (list "" "  ")
                              (orgagent--link-part evidence)
                              (list "dim" (plist-get evidence :text)))))

(defun orgagent--insert-competition (proposal)
  "Insert a warning if other proposals compete with PROPOSAL."
  (when-let* ((others (plist-get proposal :rivals)))
    (insert (propertize
             (format "  One of %d competing proposals; this is from %s\n"
                     (1+ (length others))
                     (abbreviate-file-name (plist-get proposal :source)))
             'font-lock-face 'warning 'wrap-prefix "  "))))

(defun orgagent--diff-face (line)
  "Return the face for LINE of a diff."
  (pcase (aref line 0)
    (?+ 'diff-added)
    (?- 'diff-removed)
    (?@ 'diff-hunk-header)
    (_ 'diff-context)))

(defun orgagent--insert-diff (diff)
  "Insert the text DIFF in colour."
  (dolist (line (split-string diff "\n" t))
    (insert (propertize (concat line "\n")
                        'font-lock-face (orgagent--diff-face line)
                        'wrap-prefix "    "))))

(defun orgagent--insert-audit (audit)
  "Insert a section for the findings of a milestone's AUDIT."
  (magit-insert-section (orgagent-audit (plist-get audit :file))
    (magit-insert-heading (format "Audit, on %s" (plist-get audit :cause)))
    (dolist (finding (plist-get audit :findings))
      (orgagent--insert-row
       (list (orgagent--link-part finding)
             (list "cyan" (plist-get finding :title))
             (list "" (concat ": " (plist-get finding :message))))))
    (insert "\n")))

(defun orgagent--proposals-in (section)
  "Return the IDs of the proposals in SECTION."
  (if (eq (oref section type) 'orgagent-proposal)
      (list (oref section value))
    (mapcan #'orgagent--proposals-in (oref section children))))

(defun orgagent--proposal-position (id)
  "Return the start of the proposal with ID in this buffer, or nil."
  (text-property-any (point-min) (point-max) 'orgagent-proposal id))

(provide 'orgagent-sections)
;;; orgagent-sections.el ends here
