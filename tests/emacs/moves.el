;;; moves.el --- What a move must keep  -*- lexical-binding: t -*-

;; More questions for `oracle-run'.

;; Org hashes each buffer, and would ask how to encode a raw byte.
(setq coding-system-for-write 'utf-8)

(defun oracle-shown ()
  "The text as Emacs shows it, with each raw byte in octal."
  (replace-regexp-in-string
   "[\x3fff80-\x3fffff]"
   (lambda (byte) (format "\\%o" (logand (string-to-char byte) 255)))
   (buffer-substring-no-properties (point-min) (point-max)) t t))

(defun oracle-value (form)
  "The value of the Lisp in the string FORM."
  (eval (read form) t))
