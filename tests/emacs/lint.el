;;; lint.el --- Fail on any word from the compiler, checkdoc or package-lint  -*- lexical-binding: t -*-

(require 'checkdoc)
(require 'epc)
(require 'package-lint)

(let* ((folder (file-name-directory (locate-library "orgagent")))
       (files (directory-files folder t "\\.el\\'"))
       (byte-compile-error-on-warn t)
       (byte-compile-dest-file-function (lambda (file) (expand-file-name (concat (file-name-nondirectory file) "c"))))
       (package-lint-main-file (expand-file-name "orgagent.el" folder))
       (complaints nil))
  ;; What is installed stands in for the archives, which may be out of reach.
  (setq package-archive-contents package-alist)
  (dolist (file files)
    (unless (byte-compile-file file)
      (push (list file "does not compile cleanly") complaints))
    (with-current-buffer (find-file-noselect file)
      (let ((checkdoc-create-error-function
             (lambda (text start &rest _) (push (list file (line-number-at-pos start) text) complaints) nil)))
        (checkdoc-current-buffer t))
      (dolist (problem (package-lint-buffer))
        ;; Debian's package-lint is older than Emacs 28.
        (unless (string-search "uninstallable in all released" (nth 3 problem))
          (push (cons file problem) complaints)))))
  (dolist (complaint (reverse complaints))
    (message "%S" complaint))
  (kill-emacs (if complaints 1 0)))
