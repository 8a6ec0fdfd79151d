;;; orgagent-knowhow.el --- Plan with methods and past cases  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Choose a method and its parameters by completion, answer what a plan
;; asks, and turn finished plans into a method.

;;; Code:

(require 'orgagent-request)

(defun orgagent--read-method (methods)
  "Return one of METHODS, chosen by completion.
Those that serve the task at point come first."
  (let* ((names (mapcar (lambda (method) (plist-get method :name)) methods))
         (choices (mapcar (lambda (method)
                            (let ((name (plist-get method :name)))
                              (cons (if (member name (cdr (member name names)))
                                        (format "%s  %s" name (orgagent--method-place method))
                                      name)
                                    method)))
                          methods))
         (annotate (lambda (choice)
                     (cl-destructuring-bind (&key name goals guard serves &allow-other-keys) (cdr (assoc choice choices))
                       (concat (unless (equal (car goals) name) (concat "  " (car goals)))
                               (and guard (concat "  if " guard))
                               (and serves "  (serves this task)")))))
         (table (lambda (input predicate action)
                  (if (eq action 'metadata)
                      `(metadata (category . orgagent-method) (annotation-function . ,annotate)
                                 (display-sort-function . identity))
                    (complete-with-action action choices input predicate))))
         (default (and (plist-get (car methods) :serves) (caar choices))))
    (or (cdr (assoc (completing-read (format-prompt "Method" default) table nil t nil nil default) choices))
        (user-error "No method was chosen"))))

(defun orgagent--method-place (method)
  "Return the daemon's name for METHOD, which no namesake shares."
  (format "%s:%d" (file-name-nondirectory (plist-get method :file)) (plist-get method :line)))

(defun orgagent--read-parameters (method)
  "Ask for those parameters of METHOD that have no value, and return an alist.
Completion offers the objects of a parameter's type, and the values
that properties of its name have in this buffer."
  (cl-loop for parameter in (plist-get method :parameters)
           for (name default) = (list (plist-get parameter :name) (plist-get parameter :default))
           for value = (and (not (plist-get parameter :value))
                            (or default (plist-get parameter :required))
                            (completing-read (format-prompt "%s" default name)
                                             (append (plist-get parameter :choices)
                                                     (and (derived-mode-p 'org-mode) (org-property-values name)))
                                             nil nil nil nil default))
           when (and value (not (string-empty-p value)))
           collect (cons name value)))

;;;###autoload (autoload 'orgagent-use-method "orgagent" nil t)
(defun orgagent-use-method ()
  "Break down the task at point by a method that is chosen by completion.
Before the first heading, add the method's goal to the file."
  (interactive)
  (let* ((task (orgagent--task))
         (changing (orgagent--changing))
         (new (zerop (plist-get (orgagent--place) :line)))
         (method (orgagent--read-method (plist-get (orgagent-await "methods" (list :task task)) :methods)))
         (values (orgagent--read-parameters method))
         (goal (and new (replace-regexp-in-string
                         "{\\([^{}]+\\)}"
                         (lambda (whole) (or (cdr (assoc (downcase (substring whole 1 -1)) values)) whole))
                         (car (plist-get method :goals)) t t))))
    (orgagent-propose
     "decompose"
     (append (list :task task :goal goal :method (vector (orgagent--method-place method))
                   :set (vconcat (mapcar (lambda (pair) (format "%s=%s" (car pair) (cdr pair))) values)))
             changing))))

;;;###autoload (autoload 'orgagent-answer "orgagent" nil t)
(defun orgagent-answer ()
  "Record what the task at point has found out, and mark it done."
  (interactive)
  (org-with-point-at (orgagent--marker (or (orgagent--place) (user-error "There is no task here")))
    (let* ((fact (or (org-entry-get nil "OBSERVE") (user-error "This task finds nothing out")))
           (answers (split-string (or (org-entry-get nil "ANSWERS") "yes, no") "," t "[ \"]+"))
           (answer (completing-read (concat fact ": ") (remove "*" answers) nil (not (member "*" answers)))))
      (when (string-blank-p answer)
        (user-error "No answer was given"))
      (org-entry-put nil "ANSWER" answer)
      (org-todo 'done))))

;;;###autoload (autoload 'orgagent-follow "orgagent" nil t)
(defun orgagent-follow ()
  "Settle this file's branches and waiting goals by what is known now."
  (interactive)
  (orgagent-propose "run" (append '(:skill "follow") (orgagent--scope "file") (orgagent--changing))))

;;;###autoload (autoload 'orgagent-learn "orgagent" nil t)
(defun orgagent-learn (&optional from-one)
  "Propose a method from the finished plans that are like the task at point.
With a prefix argument FROM-ONE, a single one will do."
  (interactive "P")
  (orgagent-propose "learn" (append (list :task (orgagent--task) :from_one (and from-one t)) (orgagent--changing))))

;;;###autoload (autoload 'orgagent-methods "orgagent" nil t)
(defun orgagent-methods ()
  "List the methods.  Each line leads to one."
  (interactive)
  (orgagent-show "methods" (and (orgagent--place) (orgagent--scope "file"))))

(provide 'orgagent-knowhow)
;;; orgagent-knowhow.el ends here
