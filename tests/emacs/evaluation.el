;;; evaluation.el --- Try to run a file's code -*- lexical-binding: t -*-

(require 'org-agenda)
(require 'ox-ascii)

(defvar evaluation-count 0)

(defun boom (&rest _)
  "The function that the hostile texts of the tests call."
  (setq evaluation-count (1+ evaluation-count))
  "")

(defun evaluation-run (&rest files)
  "Print those of FILES that call `boom'.
Each is visited, exported and shown in the agenda, and its links are opened."
  (dolist (file files)
    (let ((enable-local-variables :all)
          (org-confirm-babel-evaluate nil)
          (org-link-elisp-confirm-function nil)
          (org-export-with-broken-links t)
          (org-agenda-files (list file))
          (evaluation-count 0))
      (with-current-buffer (find-file-noselect file t)
        (ignore-errors (org-export-as 'ascii))
        (ignore-errors (org-agenda-get-day-entries file '(1 4 2027)))
        (goto-char (point-min))
        ;; Unlike the parser, this also finds links in properties and comments,
        ;; which a click would follow too.
        (while (re-search-forward org-link-any-re nil t)
          (when (string-match-p "\\`[[<]*\\(?:elisp\\|shell\\):"
                                (match-string 0))
            (boom)))
        (kill-buffer))
      (when (> evaluation-count 0)
        (princ (concat file "\n"))))))
