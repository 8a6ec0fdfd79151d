;;; edits.el --- Time a question after an edit -*- lexical-binding: t -*-

;; Each command prints median seconds: for the next tasks, and for the day's.

(defun bench-after-edits (files question)
  "Return the median seconds of QUESTION, each time after an edit to one of FILES.
QUESTION returns text, which must show the task that the edit added."
  (funcall question)
  (let (times)
    (dotimes (number 9)
      (let ((title (format "Typed %d" (random 1000000))))
        (with-current-buffer (find-file-noselect (nth number files))
          (goto-char (point-max))
          (sleep-for 1)
          (insert (format "* TODO [#A] %s\nDEADLINE: <2001-01-01 Mon>\n" title)))
        (let* ((start (float-time))
               (answer (funcall question)))
          (push (- (float-time) start) times)
          (unless (string-search title answer)
            (error "The answer lacks the new task")))))
    (nth 4 (sort times #'<))))

(defun bench-print (folder next today)
  "Print the times of the questions NEXT and TODAY about the files in FOLDER."
  (let ((files (directory-files folder t "org\\'")))
    (princ (format "%f %f" (bench-after-edits files next)
                   (bench-after-edits files today)))))

(defun bench-orgagent (folder day)
  "Time orgagent's two agendas of FOLDER on DAY, drawing included."
  (require 'orgagent)
  (setq org-agenda-files (list folder))
  (orgagent-mode 1)
  (orgagent-await "status" nil 120)
  (cl-flet ((drawn (command)
              (funcall command (list :today day))
              (with-current-buffer org-agenda-buffer (buffer-string))))
    (bench-print folder
                 (lambda () (drawn #'orgagent-next))
                 (lambda () (drawn #'orgagent-today)))))

(defun bench-org-ql (folder day sort)
  "Time org-ql's selection of the like tasks in FOLDER on DAY, with no drawing.
SORT is nil, or the order to put them in."
  (require 'org-ql)
  (cl-flet ((selected (query)
              (mapconcat (lambda (task) (org-element-property :raw-value task))
                         (org-ql-select (directory-files folder t "org\\'") query
                           :sort sort)
                         "\n")))
    (bench-print folder
                 (lambda () (selected '(and (todo) (not (descendants (todo))))))
                 (lambda () (selected `(and (todo) (planning :to ,day)))))))

(defun bench-tree (folder)
  "Print the seconds until the outline of all of FOLDER is shown."
  (require 'orgagent)
  (setq org-agenda-files (list folder))
  (orgagent-mode 1)
  (orgagent-await "status" nil 120)
  (let ((start (float-time)))
    (orgagent-show "tree" nil)
    (while (not (get-buffer "*orgagent tree*"))
      (accept-process-output nil 0.01))
    (princ (- (float-time) start))))
