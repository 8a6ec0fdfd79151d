;;; forecast-tests.el --- Forecasts and drift -*- lexical-binding: t -*-

(require 'helpers)
(require 'orgagent-forecast)

(defun test-day (days)
  (format-time-string "%F" (time-add nil (days-to-time days))))

(defun test-task (title effort &optional planning)
  (format "** TODO %s\n%s:PROPERTIES:\n:Effort: %s\n:END:\n"
          title (if planning (concat planning "\n") "") effort))

(defun test-open-shed ()
  (let ((date (format "SCHEDULED: <%s>" (test-day 3))))
    (test-open (concat "* Shed :plan:\n"
                       (test-task "Floor :essential:" "6:00" date)
                       (test-task "Walls" "6:00" date)
                       (test-task "Paint" "3d"))))
  (test-goto "Shed"))

(test-in-emacs forecast-is-text-where-there-are-no-images
  (test-open-shed)
  (orgagent-gantt)
  (test-shown "*orgagent forecast*" "Finish of 3 open tasks")
  (should (test-has "█ critical"))
  (search-forward "Most often decide")
  (forward-line)
  (test-press "RET")
  (with-current-buffer (window-buffer)
    (should (member (org-get-heading t t) '("Floor" "Walls" "Paint")))))

(test-in-emacs forecast-shows-its-picture-inline
  (test-open-shed)
  (cl-letf (((symbol-function 'display-images-p) #'always)
            ((symbol-function 'image-type-available-p) #'always)
            ;; Emacs may be built without images, and has no display here.
            ((symbol-function 'create-image)
             (lambda (data type &rest _) (list 'image :type type :data data))))
    (orgagent-forecast)
    (test-shown "*orgagent forecast*" "P95"))
  (let ((image (cdr (get-text-property (point-min) 'display))))
    (should (string-prefix-p "\211PNG" (plist-get image :data))))
  (should-not (test-has "█")))

(test-in-emacs a-deadline-has-one-chance-wherever-point-is
  (test-open (concat "* Shed :plan:\n"
                     (test-task "Floor" "4d"
                                (format "DEADLINE: <%s>" (test-day 6)))
                     (test-task "Walls" "4d"
                                (format "DEADLINE: <%s>" (test-day 10)))))
  (let (chances)
    (dolist (question '(("Shed" . "Finish of 2") ("Walls" . "Finish of 1")))
      (switch-to-buffer "plan.org")
      (test-goto (car question))
      (orgagent-forecast)
      (test-shown "*orgagent forecast*" (cdr question))
      (goto-char (point-min))
      (re-search-forward "Walls: [-0-9]+, \\([0-9]+%\\)")
      (push (match-string 1) chances))
    (should (apply #'equal chances))))

(test-in-emacs what-if-questions-change-nothing
  (test-open-shed)
  (let ((before (test-disk)))
    (dolist (question
             `(("without \"Paint\""
                ,(lambda () (test-goto "Paint") (orgagent-what-if-without)))
               ("with 50% of the time"
                ,(lambda () (orgagent-what-if-capacity "50%")))
               (", away "
                ,(lambda () (orgagent-what-if-away (test-day 0) (test-day 14))))
               ("nothing to replay" orgagent-backtest)))
      (switch-to-buffer "plan.org")
      (test-goto "Shed")
      (funcall (cadr question))
      (test-shown "*orgagent forecast*" (car question)))
    (should (equal before (test-disk "plan.org")))))

(test-in-emacs levelling-and-the-emergency-go-to-review
  (test-open-shed)
  (orgagent-level)
  (test-shown "*orgagent review*" "rescheduled")
  (switch-to-buffer "plan.org")
  (orgagent-emergency)
  (test-shown "*orgagent review*" "park 2 branches"))

(test-in-emacs large-drift-is-shown-and-answered
  (test-open (concat "* Shed :plan:\n" (format "DEADLINE: <%s>\n" (test-day 1))
                     (mapconcat (lambda (title) (test-task title "2d"))
                                '("Floor" "Walls" "Roof" "Door") "")))
  (test-ask "audit" (list :today (test-day -200) :task (orgagent--task)))
  (test-goto "Shed")
  (orgagent-drift)
  (test-shown "*orgagent drift*" "large drift")
  (switch-to-buffer "plan.org")
  (orgagent-answer-drift "deadline")
  (test-shown "*orgagent review*" "move the deadline to")
  (switch-to-buffer "plan.org")
  (orgagent-answer-drift "accept")
  (test-shown "*orgagent drift*" "new baseline"))
