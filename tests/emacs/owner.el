;;; owner.el --- Keep plan.org open and type in it -*- lexical-binding: t -*-

;; It makes the file `typing', and types until there is a file `enough'.
;; Then it saves.

(require 'helpers)

(orgagent-mode 1)
(find-file "plan.org")
(let ((count 0))
  (while (not (file-exists-p "enough"))
    (goto-char (point-max))
    (insert (format "Thought %d.\n" (cl-incf count)))
    (when (= count 1)
      (test-ask "tree" nil)
      (write-region "" nil "typing"))
    (test-pause 0.4))
  (cl-assert (verify-visited-file-modtime))
  (save-buffer)
  (princ count))
