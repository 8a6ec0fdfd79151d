;;; today.el --- Time the day's agenda -*- lexical-binding: t -*-

(require 'org-agenda)
(require 'orgagent)

(defun bench-seconds (function)
  "The wall-clock seconds that FUNCTION takes."
  (let ((start (float-time)))
    (funcall function)
    (- (float-time) start)))

(defun bench-agenda (folder day)
  "Print the seconds of Org's agenda of FOLDER on DAY, and of drawing it again."
  (setq org-agenda-files (list folder))
  (advice-add 'org-today :override
              (lambda () (org-time-string-to-absolute day)))
  (let* ((cold (bench-seconds (lambda () (org-agenda-list nil day 1))))
         (again (bench-seconds #'org-agenda-redo)))
    (princ (format "%f %f\n" cold again))))

(defun bench-today (folder day)
  "Print the median seconds of drawing the plan of FOLDER on DAY again."
  (setq org-agenda-files (list folder))
  (orgagent-mode 1)
  (orgagent-await "status" nil 120)
  (orgagent-today (list :today day))
  (let ((times (mapcar (lambda (_) (bench-seconds #'org-agenda-redo))
                       (make-list 9 nil))))
    (princ (format "%f\n" (nth 4 (sort times #'<))))))
