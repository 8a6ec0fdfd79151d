;;; orgagent-methods.el --- Plan with methods -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; A method is a reusable way to break down a goal.  These commands choose
;; one and its parameters by completion, answer what a plan asks, and turn
;; finished plans into a method.

;;; Code:

(require 'orgagent-switches)

(defun orgagent--method-label (method methods)
  "Return METHOD as a candidate for completion among METHODS.
That is its name, with its place if another has the same name."
  (let* ((name (plist-get method :name))
         (count (cl-count name methods :test #'equal
                          :key (lambda (other) (plist-get other :name)))))
    (if (> count 1)
        (format "%s  %s" name (orgagent--short-ref method))
      name)))

(defun orgagent--annotate-method (choices label)
  "Return the annotation for LABEL, a key of the alist CHOICES."
  (cl-destructuring-bind (&key name goals guard serves &allow-other-keys)
      (cdr (assoc label choices))
    (concat (unless (equal (car goals) name) (concat "  " (car goals)))
            (when guard (concat "  if " guard))
            (when serves "  (serves this task)"))))

(defun orgagent--method-table (choices)
  "Return a completion table of CHOICES, annotated and in their order."
  (let ((annotate (apply-partially #'orgagent--annotate-method choices)))
    (lambda (input predicate action)
      (if (eq action 'metadata)
          `(metadata (category . orgagent-method)
                     (annotation-function . ,annotate)
                     (display-sort-function . identity))
        (complete-with-action action choices input predicate)))))

(defun orgagent--read-method (task)
  "Return a method, chosen by completion.  Those that serve TASK come first."
  (let* ((methods (plist-get (orgagent-await "methods" (list :task task))
                             :methods))
         (choices (cl-loop for method in methods
                           for label = (orgagent--method-label method methods)
                           collect (cons label method)))
         (default (and (plist-get (car methods) :serves) (caar choices)))
         (label (completing-read (format-prompt "Method" default)
                                 (orgagent--method-table choices)
                                 nil t nil nil default)))
    (or (cdr (assoc label choices))
        (user-error "No method was chosen"))))

(defun orgagent--read-parameter (parameter)
  "Ask for the value of PARAMETER if it needs one, and else return nil.
Completion offers the objects of its type, and the values that
properties of its name have in this buffer."
  (cl-destructuring-bind
      (&key name value default required choices &allow-other-keys) parameter
    (when (and (not value) (or default required))
      (let ((used (and (derived-mode-p 'org-mode) (org-property-values name))))
        (completing-read (format-prompt "%s" default name)
                         (append choices used)
                         nil nil nil nil default)))))

(defun orgagent--read-arguments (method)
  "Ask for the parameters of METHOD, and return an alist of names and values."
  (cl-loop for parameter in (plist-get method :parameters)
           for value = (orgagent--read-parameter parameter)
           unless (member value '(nil ""))
           collect (cons (plist-get parameter :name) value)))

(defun orgagent--method-goal (method arguments)
  "Return the goal of METHOD, with each {name} filled from ARGUMENTS."
  (cl-flet ((fill (placeholder)
              (let ((name (downcase (substring placeholder 1 -1))))
                (or (cdr (assoc name arguments)) placeholder))))
    (replace-regexp-in-string "{[^{}]+}" #'fill
                              (car (plist-get method :goals)) t t)))

;;;###autoload (autoload 'orgagent-use-method "orgagent" nil t)
(defun orgagent-use-method ()
  "Break down the task at point by a method that is chosen by completion.
Before the first heading, add the method's goal to the file."
  (interactive)
  (let* ((place (orgagent--require-place))
         (task (orgagent--ref place))
         ;; The menu's switches are gone once the minibuffer has been used.
         (switches (orgagent--review-switches))
         (method (orgagent--read-method task))
         (arguments (orgagent--read-arguments method))
         (assignments (cl-loop for (name . value) in arguments
                               collect (concat name "=" value)))
         (request (list :task task
                        :goal (when (orgagent--whole-file-p place)
                                (orgagent--method-goal method arguments))
                        :method (vector (orgagent--short-ref method))
                        :set (vconcat assignments))))
    (orgagent-propose "decompose" (append request switches))))

(defun orgagent--finished-plans ()
  "Return the titles of this buffer's finished tasks that have subtasks."
  (when (derived-mode-p 'org-mode)
    (delq nil (org-map-entries
               (lambda ()
                 (and (org-entry-is-done-p)
                      (save-excursion (org-goto-first-child))
                      (org-get-heading t t t t)))))))

;;;###autoload (autoload 'orgagent-use-case "orgagent" nil t)
(defun orgagent-use-case ()
  "Break down the task at point in the way that a finished plan went.
Completion offers those of this buffer, and any other title may be typed."
  (interactive)
  (let* ((task (orgagent--ref (orgagent--require-place)))
         (switches (orgagent--review-switches))
         (title (completing-read "Finished plan: " (orgagent--finished-plans))))
    (orgagent-propose "decompose"
                      (append (list :task task :case title) switches))))

(defun orgagent--read-answer ()
  "Ask for the fact that the task at point observes, and return the answer."
  (let* ((fact (or (org-entry-get nil "OBSERVE")
                   (user-error "This task finds nothing out")))
         (answers (split-string (or (org-entry-get nil "ANSWERS") "yes, no")
                                "," t "[ \"]+"))
         (any-allowed (member "*" answers))
         (answer (completing-read (concat fact ": ") (remove "*" answers)
                                  nil (not any-allowed))))
    (when (string-blank-p answer)
      (user-error "No answer was given"))
    answer))

;;;###autoload (autoload 'orgagent-answer "orgagent" nil t)
(defun orgagent-answer ()
  "Record what the task at point has found out, and mark it done."
  (interactive)
  (org-with-point-at (orgagent--marker (orgagent--require-place))
    (org-entry-put nil "ANSWER" (orgagent--read-answer))
    (org-todo 'done)))

;;;###autoload (autoload 'orgagent-follow "orgagent" nil t)
(defun orgagent-follow ()
  "Settle this file's branches and waiting goals by what is known now."
  (interactive)
  (orgagent--propose "run" '(:skill "follow") (orgagent--scope "file")))

;;;###autoload (autoload 'orgagent-learn "orgagent" nil t)
(defun orgagent-learn (&optional from-one)
  "Propose a method from the finished plans that are like the task at point.
With a prefix argument FROM-ONE, a single one will do."
  (interactive "P")
  (orgagent--propose
   "learn" (list :task (orgagent--task) :from_one (and from-one t))))

;;;###autoload (autoload 'orgagent-methods "orgagent" nil t)
(defun orgagent-methods ()
  "List the methods.  Each line leads to one."
  (interactive)
  (orgagent-show "methods" (and (orgagent--place) (orgagent--scope "file"))))

(provide 'orgagent-methods)
;;; orgagent-methods.el ends here
