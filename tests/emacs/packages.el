;;; packages.el --- Find the packages that orgagent and its tests need  -*- lexical-binding: t -*-

;; They come from Debian's sources, which any Emacs can load, or else from package.el in .tools.

(setq native-comp-jit-compilation nil)

(require 'package)

(let ((root (expand-file-name "../.." (file-name-directory load-file-name)))
      (debian "/usr/share/emacs/site-lisp/elpa-src")
      (wanted '(epc magit-section package-lint)))
  (setq package-user-dir (expand-file-name ".tools/elpa" root)
        package-directory-list (list debian)
        load-prefer-newer t)
  (package-initialize)
  (when (bound-and-true-p packages-install)
    (add-to-list 'package-archives '("melpa" . "https://melpa.org/packages/"))
    (package-refresh-contents)
    (mapc #'package-install wanted))
  (when (file-directory-p debian)
    (setq load-path (append load-path (directory-files debian t "\\`[a-z]"))))
  (dolist (name wanted)
    (or (locate-library (symbol-name name)) (error "%s is not installed" name)))
  (add-to-list 'load-path (expand-file-name "elisp" root)))
