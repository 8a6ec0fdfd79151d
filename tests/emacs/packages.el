;;; packages.el --- Find the packages that orgagent and its tests need  -*- lexical-binding: t -*-

;; They come from Debian's sources, which any Emacs can load, or else from the user's own package.el.

(setq native-comp-jit-compilation nil)

(require 'package)

(let ((root (expand-file-name "../.." (file-name-directory load-file-name)))
      (debian "/usr/share/emacs/site-lisp/elpa-src")
      (wanted '(epc magit-section package-lint)))
  (setq package-directory-list (list debian)
        load-prefer-newer t)
  (package-initialize)
  (when (file-directory-p debian)
    (setq load-path (append load-path (directory-files debian t "\\`[a-z]"))))
  (dolist (name wanted)
    (or (locate-library (symbol-name name)) (error "%s is not installed" name)))
  (add-to-list 'load-path (expand-file-name "elisp" root)))
