;;; lint.el --- Check the package's source -*- lexical-binding: t -*-

;; Fails on any word from the compiler, checkdoc or package-lint, on a line
;; that is too long, and on a variable without a docstring.

(require 'checkdoc)
(require 'epc)
(require 'package-lint)

(defconst lint-columns 80)

(defvar lint-failed nil)

(defun lint-report (file line text)
  (setq lint-failed t)
  (message "%s:%d: %s" file line text))

(defun lint-report-here (position text)
  (lint-report buffer-file-name (line-number-at-pos position) text))

(defun lint-compile (file)
  (let ((byte-compile-error-on-warn t)
        (byte-compile-dest-file-function
         (lambda (_) (expand-file-name "compiled.elc"))))
    (unless (byte-compile-file file)
      (lint-report file 1 "does not compile cleanly"))))

(defun lint-checkdoc ()
  (let ((checkdoc-create-error-function
         (lambda (text start &rest _)
           (lint-report-here start text)
           nil)))
    (checkdoc-current-buffer t)))

(defun lint-package ()
  (pcase-dolist (`(,line ,_column ,_type ,text) (package-lint-buffer))
    ;; Debian's package-lint is older than Emacs 28.
    (unless (string-search "uninstallable in all released" text)
      (lint-report buffer-file-name line text))))

(defun lint-line-lengths ()
  (goto-char (point-min))
  (while (not (eobp))
    (end-of-line)
    (when (> (current-column) lint-columns)
      (lint-report-here (point) (format "over %d columns" lint-columns)))
    (forward-line)))

(defun lint-variable-docstrings ()
  (goto-char (point-min))
  (while (re-search-forward "^(def\\(?:var\\|const\\)" nil t)
    (goto-char (match-beginning 0))
    (unless (stringp (nth 3 (read (current-buffer))))
      (lint-report-here (point) "the variable has no docstring"))))

;; What is installed stands in for the archives, which may be out of reach.
(setq package-archive-contents package-alist)

(let* ((folder (file-name-directory (locate-library "orgagent")))
       (package-lint-main-file (expand-file-name "orgagent.el" folder)))
  (dolist (file (directory-files folder t "\\.el\\'"))
    (lint-compile file)
    (with-current-buffer (find-file-noselect file)
      (lint-checkdoc)
      (lint-package)
      (lint-line-lengths)
      (lint-variable-docstrings))))

(kill-emacs (if lint-failed 1 0))
