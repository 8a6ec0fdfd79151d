;;; helpers.el --- A real daemon for each test -*- lexical-binding: t -*-

(require 'ert)
(require 'org-agenda)
(require 'orgagent)

(defconst test-plan
  (concat "* TODO Move house [1/2]\n** DONE Pack\n"
          "Outcome: twelve boxes.\n** TODO Drive\n"
          "CLOCK: [2027-01-01 Fri 10:00]--[2027-01-01 Fri 11:00] =>  1:00\n"
          "* TODO Other\nnotes\n"))
(defconst test-finished
  (concat "* DONE Move house\n** DONE Pack\nOutcome: twelve boxes.\n"
          "** DONE Drive\n* TODO Other\nnotes\n"))
(defconst test-dead
  "* DONE Gone :cancelled:\n** TODO First\n** TODO Second\n** TODO Third\n")

(defconst test-patience (string-to-number (or (getenv "ERT_PATIENCE") "60"))
  "How many seconds to wait for something before a test fails.")

(defmacro test-wait (&rest body)
  "Let timers and the daemon run until BODY is true."
  `(let ((deadline (+ (float-time) test-patience))
         (result nil))
     (while (not (setq result (progn ,@body)))
       (when (> (float-time) deadline)
         (ert-fail (list "timed out" ',body (buffer-string) (test-messages))))
       (accept-process-output nil 0.005))
     result))

(defun test-pause (seconds)
  (let ((end (+ (float-time) seconds)))
    (test-wait (> (float-time) end))))

(defun test-messages ()
  (with-current-buffer (messages-buffer) (buffer-string)))

(defun test-has (text)
  (string-search text (org-with-wide-buffer (buffer-string))))

(defun test-disk (&optional name)
  (let ((file (if name (expand-file-name name) buffer-file-name)))
    (with-temp-buffer
      (set-buffer-multibyte nil)
      (insert-file-contents-literally file)
      (buffer-string))))

(defun test-open (text &optional name coding)
  "Visit a new file that holds TEXT, and wait until the daemon has seen it."
  (let ((coding-system-for-write (or coding 'utf-8-unix)))
    (write-region text nil (or name "plan.org")))
  (switch-to-buffer (find-file-noselect (or name "plan.org")))
  (buffer-enable-undo)
  (test-ask "tree" nil)
  (test-pause 0.1))

(defun test-ask (name request)
  "The value of a command, or the reason for its failure."
  (let (answer)
    (orgagent-call name request
                   (lambda (reply) (setq answer (plist-get reply :value)))
                   :else (lambda (problem) (setq answer problem)))
    (test-wait answer)))

(defun test-next-titles ()
  (mapcar (lambda (task) (plist-get task :title))
          (plist-get (test-ask "next" nil) :tasks)))

(defun test-slow-request ()
  "A request that is applied once a slow model has answered."
  (list :apply t :model "openai/slow" :base_url (getenv "SLOW_MODEL")))

(defun test-lines (&rest lines)
  (concat (string-join lines "\n") "\n"))

(defun test-goto (title)
  (goto-char (org-find-exact-headline-in-buffer title nil t)))

(defun test-finish (&rest titles)
  (dolist (title titles)
    (test-goto title)
    (org-todo "DONE")))

(defun test-shell (&rest command)
  "Run COMMAND while Emacs goes on serving, and return its output."
  (with-temp-buffer
    (let* ((ended nil)
           (process (make-process :name "test" :command command
                                  :buffer (current-buffer)
                                  :connection-type 'pipe
                                  :sentinel (lambda (&rest _) (setq ended t)))))
      (test-wait ended)
      (ert-info ((buffer-string))
        (should (zerop (process-exit-status process))))
      (buffer-string))))

(defun test-other-emacs (&rest forms)
  (let ((emacs (expand-file-name invocation-name invocation-directory))
        (folders (mapcan (lambda (folder) (list "-L" folder))
                         (reverse load-path)))
        (program (prin1-to-string `(progn (orgagent-mode 1) ,@forms))))
    (apply #'test-shell emacs "-Q" "--batch"
           (append folders (list "-l" "helpers" "--eval" program)))))

(defun test-press (keys)
  "Type KEYS in the selected window."
  (set-buffer (window-buffer))
  (execute-kbd-macro (kbd keys)))

(defun test-shown (name text)
  "Wait until the buffer NAME holds TEXT, and select it."
  (test-wait (and (get-buffer name) (with-current-buffer name (test-has text))))
  (pop-to-buffer name))

(defun test-daemon ()
  (seq-find (lambda (process)
              (and (string-prefix-p "orgagent-daemon" (process-name process))
                   (process-live-p process)))
            (process-list)))

(defmacro test-in-emacs (name &rest body)
  "Define the test NAME, to run BODY in a folder of its own with the mode on."
  (declare (indent 1))
  `(ert-deftest ,name ()
     (let* ((folder (file-name-as-directory
                     (make-temp-file (expand-file-name "test-") t)))
            (process-environment
             (append (list (concat "XDG_STATE_HOME=" folder ".state")
                           (concat "XDG_CACHE_HOME=" folder ".cache"))
                     process-environment))
            (orgagent-settle-seconds 0.3)
            (org-agenda-files (list folder))
            (before (buffer-list)))
       (with-current-buffer (messages-buffer)
         (let ((inhibit-read-only t)) (erase-buffer)))
       (unwind-protect
           (with-temp-buffer
             (setq default-directory folder)
             (orgagent-mode 1)
             ,@body)
         (orgagent-mode -1)
         (when-let* ((daemon (test-daemon)))
                    (interrupt-process daemon)
                    (test-wait (not (process-live-p daemon))))
         (dolist (buffer (seq-difference (buffer-list) before))
           (when (buffer-live-p buffer)
             (with-current-buffer buffer
               (set-buffer-modified-p nil)
               (kill-buffer))))))))

(provide 'helpers)
