;;; orgagent-work.el --- Carry out a plan -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; `orgagent-work' carries out the tasks of the plan at point.  It runs the
;; commands that orgagent's config names: workers, which do a task, and checks,
;; which verify it.  The plan stays editable meanwhile, and the running tasks
;; are marked.

;;; Code:

(require 'orgagent-switches)

(defface orgagent-running '((t :inherit success))
  "Face for the mark on a task that a worker is running."
  :group 'orgagent)

(defvar orgagent--bindings nil
  "The file of bindings that was chosen for each plan file, as an alist.
It is no option, since a plan's own local variables must not choose it.")
(put 'orgagent--bindings 'risky-local-variable t)

(defvar-local orgagent--running nil
  "The overlay of each task that this buffer's run has under way.
This is an alist whose keys are (FILE . TASK).")

(defvar orgagent-work-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map "k" #'orgagent-work-stop)
    (define-key map "r" #'orgagent-review)
    map)
  "Keymap for `orgagent-work-mode'.")

(define-derived-mode orgagent-work-mode orgagent-result-mode "Work"
  "Major mode for what a run of `orgagent-work' has done.

\\{orgagent-work-mode-map}"
  :interactive nil
  (setq header-line-format " k stop   g run again   r review   RET visit")
  (add-hook 'kill-buffer-hook #'orgagent--unmark-all nil t))

(defun orgagent--bindings-of (file)
  "Return the bindings that were chosen for the plan FILE, or nil."
  (cdr (assoc file orgagent--bindings)))

;;;###autoload (autoload 'orgagent-work-bindings "orgagent" nil t)
(defun orgagent-work-bindings (bindings)
  "Take the commands for this file's plans from the TOML file BINDINGS.
The choice lasts until Emacs ends.  A directory takes it back."
  (interactive (list (read-file-name "Workers and checks (TOML): " nil nil t)))
  (let ((file (plist-get (orgagent--require-place) :file)))
    (setf (alist-get file orgagent--bindings nil t #'equal)
          (and (file-regular-p bindings) (expand-file-name bindings)))))

;;;; Starting and stopping

;;;###autoload (autoload 'orgagent-work "orgagent" nil t)
(defun orgagent-work (&optional jobs retry)
  "Carry out the subtree at point, with a check after each step.
With a prefix argument, run JOBS tasks together.
If RETRY is non-nil, also try again the tasks that have failed."
  (interactive "P")
  (let ((place (orgagent--require-place))
        (model (plist-get (orgagent--model) :model))
        (flags nil))
    (when model
      (push (concat "--model=" model) flags))
    (when retry
      (push "--retry" flags))
    (when jobs
      (push (format "--jobs=%d" (prefix-numeric-value jobs)) flags))
    (orgagent--start-work (orgagent--marker place)
                          :whole-file (orgagent--whole-file-p place)
                          :flags flags)))

;;;###autoload (autoload 'orgagent-work-retry "orgagent" nil t)
(defun orgagent-work-retry (&optional jobs)
  "Like `orgagent-work' with JOBS, but also try again what has failed."
  (interactive "P")
  (orgagent-work jobs t))

(cl-defun orgagent--start-work (marker &key whole-file flags)
  "Run the task at MARKER, or if WHOLE-FILE is non-nil, all of its file.
FLAGS are more arguments for the program."
  (let* ((place (org-with-point-at marker (orgagent--require-place)))
         (file (plist-get place :file))
         (task (if whole-file (orgagent--file-ref file) (orgagent--ref place)))
         (command (orgagent--work-command task file flags))
         (buffer (orgagent--make-work-buffer (marker-buffer marker))))
    (with-current-buffer buffer
      (setq default-directory (file-name-directory file))
      (setq orgagent--refresh-function
            (apply-partially #'orgagent--start-work marker
                             :whole-file whole-file :flags flags)))
    (display-buffer buffer)
    (orgagent--when-synced (apply-partially #'orgagent--run-work buffer command)
                           #'orgagent--message)))

(defun orgagent--make-work-buffer (plan)
  "Return an empty buffer for a run on the buffer PLAN."
  (with-current-buffer
      (get-buffer-create (format "*orgagent work: %s*" (buffer-name plan)))
    (when (process-live-p (get-buffer-process (current-buffer)))
      (pop-to-buffer (current-buffer))
      (user-error "This file is being worked on already; k stops that"))
    (let ((inhibit-read-only t))
      (erase-buffer))
    (orgagent-work-mode)
    (current-buffer)))

(defun orgagent--work-command (task file flags)
  "Return the command line that carries out TASK of FILE, with FLAGS."
  (let* ((bindings (orgagent--bindings-of file))
         (local-files (seq-remove #'file-remote-p (org-agenda-files t)))
         (agenda-files (seq-filter #'file-exists-p local-files)))
    (append (list orgagent-program "work" "--for-emacs" "--task" task)
            flags
            (and bindings (list "--bindings" bindings))
            (list file)
            (mapcar #'expand-file-name agenda-files))))

(defun orgagent--run-work (buffer command)
  "Start COMMAND, and show in BUFFER what it does."
  (with-current-buffer buffer
    ;; In a list, since a variable's plain string is shown as it is.
    (setq mode-line-process '(":%s"))
    (make-process :name "orgagent-work" :buffer buffer :command command
                  :connection-type 'pipe :coding 'utf-8-unix
                  :filter #'orgagent--work-filter
                  :sentinel #'orgagent--work-sentinel)))

(defun orgagent--work-process-p (process)
  "Return non-nil if PROCESS is a run of `orgagent-work' that is under way."
  (and (string-prefix-p "orgagent-work" (process-name process))
       (process-live-p process)))

;;;###autoload (autoload 'orgagent-work-stop "orgagent" nil t)
(defun orgagent-work-stop ()
  "Stop this buffer's run of `orgagent-work', or else all of them.
The next run first verifies the tasks that were under way."
  (interactive)
  (let ((runs (seq-filter #'orgagent--work-process-p (process-list))))
    (when (derived-mode-p 'orgagent-work-mode)
      (setq runs (cl-remove (current-buffer) runs
                            :key #'process-buffer :test-not #'eq)))
    (unless runs
      (user-error "No work is running"))
    (mapc #'interrupt-process runs)))

;;;; Showing a run

(defun orgagent--work-filter (process text)
  "Show each line of PROCESS that its output TEXT completes."
  (let* ((unread (concat (process-get process 'partial-line) text))
         (lines (split-string unread "\n")))
    (process-put process 'partial-line (car (last lines)))
    (when (buffer-live-p (process-buffer process))
      (with-current-buffer (process-buffer process)
        (mapc #'orgagent--insert-work-line (butlast lines))))))

(defun orgagent--work-sentinel (process _event)
  "Say how the run of PROCESS has ended, if it has."
  (when (and (buffer-live-p (process-buffer process))
             (not (process-live-p process)))
    (with-current-buffer (process-buffer process)
      (orgagent--unmark-all)
      (orgagent--message (if (zerop (process-exit-status process))
                             "the plan is finished"
                           (format "work has stopped; see %s"
                                   (buffer-name)))))))

(defun orgagent--parse-work-line (line)
  "Return LINE as a plist with :rows.  One that is not JSON is a warning."
  (if (string-prefix-p "{" line)
      (orgagent--decode line)
    `(:rows ((("yellow" ,line))))))

(defun orgagent--window-at-end-p (window)
  "Return non-nil if the point of WINDOW is at the end of this buffer."
  (= (window-point window) (point-max)))

(defun orgagent--insert-work-line (line)
  "Add LINE from the program to this buffer.  Windows at the end stay there."
  (let ((output (orgagent--parse-work-line line))
        (windows (seq-filter #'orgagent--window-at-end-p
                             (get-buffer-window-list nil nil t)))
        (start (point-max))
        (inhibit-read-only t))
    (save-excursion
      (goto-char start)
      (orgagent--insert-rows (plist-get output :rows))
      (when-let* ((event (plist-get output :event)))
        (orgagent--on-work-event event start)))
    (dolist (window windows)
      (set-window-point window (point-max)))))

(defun orgagent--on-work-event (event start)
  "Mark or unmark the task of EVENT, whose line in this buffer begins at START."
  (cl-destructuring-bind (&key kind file line task title text &allow-other-keys)
      event
    (let ((place (list :file file :line (max line 1) :heading title))
          (key (cons file task)))
      (orgagent--unmark key)
      (when (and file (find-buffer-visiting file))
        ;; The title finds the task after notes have pushed it down.
        (when (ignore-errors (orgagent--marker place))
          (put-text-property start (point) 'orgagent-place place))
        (when (equal kind "running")
          (orgagent--mark-running
           key (get-text-property start 'orgagent-place) text))))))

(defun orgagent--mark-running (key place worker)
  "Mark the task at PLACE as run by WORKER, and keep that mark under KEY."
  (let ((overlay (org-with-point-at (orgagent--marker place)
                   (make-overlay (line-beginning-position)
                                 (line-end-position)))))
    (overlay-put overlay 'after-string
                 (propertize (format "  running: %s" worker)
                             'face 'orgagent-running))
    (push (cons key overlay) orgagent--running)))

(defun orgagent--unmark (key)
  "Remove the mark that is kept under KEY, if any."
  (when-let* ((entry (assoc key orgagent--running)))
    (delete-overlay (cdr entry))
    (setq orgagent--running (delq entry orgagent--running))))

(defun orgagent--unmark-all ()
  "Unmark the tasks of this buffer's run."
  (mapc #'orgagent--unmark (mapcar #'car orgagent--running)))

;;;; Looking back

;;;###autoload (autoload 'orgagent-claims "orgagent" nil t)
(defun orgagent-claims ()
  "Show each claimed task, with its holder."
  (interactive)
  (orgagent-show "claim" (append '(:list t) (orgagent--scope "all"))))

;;;###autoload (autoload 'orgagent-replay "orgagent" nil t)
(defun orgagent-replay ()
  "Show the decisions of the latest run on this file, from the journal."
  (interactive)
  (let ((file (orgagent--file)))
    (orgagent-show "log" (list :replay t :paths (and file (vector file))))))

;;;###autoload (autoload 'orgagent-diagnose "orgagent" nil t)
(defun orgagent-diagnose (&optional probe)
  "Show the tasks that would explain the failures in this file.
With the prefix argument PROBE, run the read-only checks that tell them apart."
  (interactive "P")
  (let* ((file (orgagent--file))
         (request (list :probe (and probe t)
                        :bindings (orgagent--bindings-of file)
                        :folder (and file (file-name-directory file)))))
    (orgagent-show "diagnose" (append (orgagent--scope "file") request))))

(provide 'orgagent-work)
;;; orgagent-work.el ends here
