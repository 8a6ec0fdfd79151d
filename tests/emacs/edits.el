;;; edits.el --- Make edits with Org's own commands  -*- lexical-binding: t -*-

;;; Commentary:

;; `edits-run' reads cases from a JSON file, and writes the text that
;; each leaves.  A case has a text, a time, Lisp that sets options, and
;; Lisp that edits the entry titled "Job".

;;; Code:

(require 'cl-lib)
(require 'json)
(require 'org)
(require 'org-clock)
(require 'org-id)

(defun edits-finish (&optional note)
  "Store the log item that a command has asked for, with NOTE."
  (when org-log-setup
    (let ((org-log-note-how 'note))
      (save-current-buffer
        (org-add-log-note)
        (insert (or note ""))
        (org-store-log-note)))))

(defun edits--resume-clock ()
  "Take the buffer's open clock line for the running clock."
  (save-excursion
    (goto-char (point-min))
    (when (re-search-forward "^ *CLOCK: \\[[^]]*\\]$" nil t)
      (move-marker org-clock-marker (point))
      (move-marker org-clock-hd-marker (progn (org-back-to-heading) (point))))))

(defun edits--case (case)
  "Return the text that CASE leaves."
  (let-alist case
    (let ((now (org-time-string-to-time .now))
          (less (symbol-function 'time-less-p))
          (options (read .options)))
      (cl-letf (((symbol-function 'current-time) (lambda () now))
                ((symbol-function 'float-time)
                 (lambda (&optional time)
                   (float (time-convert (or time now) 'integer))))
                ((symbol-function 'time-since)
                 (lambda (time) (time-subtract now time)))
                ((symbol-function 'time-less-p)
                 (lambda (a b) (funcall less (or a now) (or b now))))
                ((symbol-function 'y-or-n-p) #'always))
        (cl-progv (mapcar #'car options) (mapcar #'cdr options)
          (with-temp-buffer
            (insert .text)
            (org-mode)
            (edits--resume-clock)
            (goto-char (point-min))
            (re-search-forward "^\\*+ .*Job")
            (org-back-to-heading)
            (eval (read .edit) t)
            (edits-finish)
            (move-marker org-clock-marker nil)
            (buffer-substring-no-properties (point-min) (point-max))))))))

(defun edits-run (input output)
  "Run the cases in the file INPUT, and write their texts to OUTPUT."
  (let* ((inhibit-message t)
         (texts (mapcar #'edits--case (json-read-file input))))
    (with-temp-file output
      (insert (json-encode (vconcat texts))))))

;; Replacing a built-in function would otherwise start the native compiler.
(defvar native-comp-enable-subr-trampolines)
(defvar comp-enable-subr-trampolines)
(setq native-comp-enable-subr-trampolines nil
      comp-enable-subr-trampolines nil)

;; Compiled code calls built-in functions directly, so it would see the
;; real time.
(load (concat (file-name-sans-extension (locate-library "org")) ".el")
      nil t)

(provide 'edits)
;;; edits.el ends here
