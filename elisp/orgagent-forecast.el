;;; orgagent-forecast.el --- Forecasts and drift -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Commands that forecast when the plan at point will finish, with a chart as an
;; image where Emacs can show one.  Others ask what-if questions, show how far
;; the plan has drifted from its forecast, and propose a new schedule without a
;; language model.

;;; Code:

(require 'orgagent-switches)

(defcustom orgagent-forecast-pictures t
  "Whether a forecast comes with a picture, on displays that can show one.
Without one, or without the program's `plot' extra, the chart is text."
  :type 'boolean
  :group 'orgagent)

(defun orgagent--picture-type ()
  "Return the type of image to ask for, or nil for a chart in text."
  (and orgagent-forecast-pictures
       (display-images-p)
       (seq-find #'image-type-available-p '(png svg))))

(defun orgagent--insert-picture (type value)
  "Put the picture of TYPE from VALUE, if any, at the top."
  (when-let* ((picture (plist-get value :picture)))
    (goto-char (point-min))
    (insert-image (create-image (base64-decode-string picture) type t
                                :max-width (window-body-width nil t))
                  "[chart]")
    (insert "\n\n")))

(defun orgagent--forecast (chart &rest request)
  "Show the forecast with CHART for REQUEST, by default of the task at point."
  (unless (plist-get request :task)
    (setq request (append request (orgagent--scope))))
  (setq request (append request (list :chart chart)))
  (if-let* ((type (orgagent--picture-type)))
      (orgagent-show "forecast"
                     (append request (list :inline (symbol-name type)))
                     (apply-partially #'orgagent--insert-picture type))
    (orgagent-show "forecast" request)))

;;;###autoload (autoload 'orgagent-forecast "orgagent" nil t)
(defun orgagent-forecast ()
  "Show when the subtree at point will finish, with a burn-up chart."
  (interactive)
  (orgagent--forecast "burnup"))

;;;###autoload (autoload 'orgagent-gantt "orgagent" nil t)
(defun orgagent-gantt ()
  "Show when the subtree at point will finish, with a Gantt chart."
  (interactive)
  (orgagent--forecast "gantt"))

;;;###autoload (autoload 'orgagent-backtest "orgagent" nil t)
(defun orgagent-backtest ()
  "Show how often forecasts of the plan at point would have held."
  (interactive)
  (orgagent-show "forecast" (append '(:backtest t) (orgagent--scope))))

;;;###autoload (autoload 'orgagent-what-if-without "orgagent" nil t)
(defun orgagent-what-if-without ()
  "Show when this file's work would finish without the task at point."
  (interactive)
  (orgagent--forecast "burnup"
                      :without (vector (orgagent--task))
                      :task (orgagent--file-ref (orgagent--file))))

;;;###autoload (autoload 'orgagent-what-if-away "orgagent" nil t)
(defun orgagent-what-if-away (first last)
  "Show the forecast at point if nobody worked from FIRST to LAST."
  (interactive (list (org-read-date nil nil nil "Away from")
                     (org-read-date nil nil nil "Away until")))
  (orgagent--forecast "burnup" :away (vector (concat first ".." last))))

;;;###autoload (autoload 'orgagent-what-if-capacity "orgagent" nil t)
(defun orgagent-what-if-capacity (capacity)
  "Show the forecast at point under CAPACITY, such as \"50%\" or \"4h\"."
  (interactive "sCapacity (50%%, or hours a day as 4h): ")
  (orgagent--forecast "burnup" :capacity capacity))

;;;###autoload (autoload 'orgagent-drift "orgagent" nil t)
(defun orgagent-drift ()
  "Show how far the plan at point has moved from its forecast."
  (interactive)
  (orgagent-show "drift" (orgagent--scope)))

;;;###autoload (autoload 'orgagent-answer-drift "orgagent" nil t)
(defun orgagent-answer-drift (answer)
  "Deal with the drift of the plan at point.
ANSWER is \"propose\" for what a small or medium drift calls for, \"cut\"
or \"deadline\" for a way out of a large one, or \"accept\"."
  (interactive
   (let ((choices '((?p "propose") (?c "cut") (?d "deadline") (?a "accept"))))
     (list (cadr (read-multiple-choice "Drift" choices)))))
  (pcase answer
    ("accept" (orgagent-show "drift" (append '(:accept t) (orgagent--scope))))
    ("propose" (orgagent--propose "drift" (orgagent--scope)))
    (_ (orgagent--propose "drift" (list :choose answer) (orgagent--scope)))))

;;;###autoload (autoload 'orgagent-level "orgagent" nil t)
(defun orgagent-level ()
  "Propose dates under which the work at point fits the time that there is."
  (interactive)
  (orgagent--propose "replan" '(:level t) (orgagent--scope)))

;;;###autoload (autoload 'orgagent-emergency "orgagent" nil t)
(defun orgagent-emergency ()
  "Propose to park all in this file that its essential tasks do not need."
  (interactive)
  (orgagent--propose "replan" '(:emergency t) (orgagent--scope "file")))

;;;###autoload (autoload 'orgagent-forecast-menu "orgagent" nil t)
(transient-define-prefix orgagent-forecast-menu ()
  "Ask when the plan at point will finish, and what to do about it."
  [["Forecast"
    ("f" "Burn-up" orgagent-forecast)
    ("g" "Gantt chart" orgagent-gantt)
    ("b" "Backtest" orgagent-backtest)]
   ["What if"
    ("w" "Without this" orgagent-what-if-without)
    ("a" "Away" orgagent-what-if-away)
    ("c" "Capacity" orgagent-what-if-capacity)]
   ["Replan"
    ("d" "Drift" orgagent-drift)
    ("D" "Answer drift" orgagent-answer-drift)
    ("l" "Level" orgagent-level)
    ("e" "Emergency" orgagent-emergency)]])

(provide 'orgagent-forecast)
;;; orgagent-forecast.el ends here
