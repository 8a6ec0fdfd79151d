;;; day-agenda.el --- What Org's agenda shows -*- lexical-binding: t -*-

(require 'cl-lib)
(require 'json)
(require 'org-agenda)
(require 'org-habit)
(require 'org-inlinetask)

(defun day-agenda-entry (text)
  "The line, source and start time of the agenda's entry TEXT."
  (let* ((type (get-text-property 0 'type text))
         (marker (get-text-property
                  0 (if (equal type "sexp") 'org-marker 'org-hd-marker) text)))
    (vector (line-number-at-pos marker t)
            (cond ((string-search "scheduled" type) "scheduled")
                  ((string-search "deadline" type) "deadline")
                  (t "appointment"))
            (get-text-property 0 'time-of-day text))))

(defun day-agenda-entries (file day today)
  "The entries of FILE on DAY when it is TODAY, or `failed' if Org fails."
  (cl-letf (((symbol-function 'org-today)
             (lambda () (org-time-string-to-absolute today)))
            ((symbol-function 'sleep-for) #'ignore))
    (condition-case nil
        (with-current-buffer (find-file-noselect file t)
          (vconcat (mapcar #'day-agenda-entry
                           (org-agenda-get-day-entries
                            file (org-date-to-gregorian day)
                            :deadline :scheduled :timestamp :sexp))))
      (error "failed"))))

(defun day-agenda-run (input output)
  "Answer the questions in the JSON file INPUT, each [FILE DAY TODAY]."
  (let ((enable-local-variables nil)
        (inhibit-message t))
    (org-compile-prefix-format 'agenda)
    (let ((answers (mapcar (lambda (question)
                             (apply #'day-agenda-entries (append question nil)))
                           (json-read-file input))))
      (write-region (json-encode (vconcat answers)) nil output))))
