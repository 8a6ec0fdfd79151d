;;; meaning-server.el --- Answer the tests  -*- lexical-binding: t -*-

;;; Commentary:

;; Reads one JSON call a line, and writes one JSON answer a line.

;;; Code:

;; Emacs 30 can leave a broken native build of Org in the user's cache.
(setq load-no-native t)
(defvar native-comp-enable-subr-trampolines)
(defvar comp-enable-subr-trampolines)
(setq native-comp-enable-subr-trampolines nil
      comp-enable-subr-trampolines nil)

(require 'json)
(require 'meaning-commands)
(require 'orgagent-settings)

(setq gc-cons-threshold (* 64 1024 1024)
      system-time-locale "C"
      enable-local-variables :all
      make-backup-files nil
      auto-save-default nil
      mode-require-final-newline nil
      create-lockfiles nil
      write-region-inhibit-fsync t
      vc-handled-backends nil
      org-modules nil
      org-inhibit-startup t
      org-bookmark-names-plist nil
      org-element-cache-persistent nil
      org-id-track-globally nil
      org-confirm-babel-evaluate nil
      org-export-use-babel nil
      org-export-with-broken-links t
      ;; The default of Org 9.7, and of Org 9.5 since Emacs 28.2.
      org-adapt-indentation nil)
;; The export asks where each ID leads, which is a fact of its own.
(advice-add 'org-id-find :override #'ignore)
(when (version< (org-version) "9.6")
  (define-advice org-up-heading-or-point-min (:around (go-up) first-headline)
    "Call GO-UP, unless that would take the first headline for the file.
Org 9.5 does so, and every entry then inherits that headline's properties."
    (if (eq (char-after (point-min)) ?*)
        (org-up-heading-safe)
      (funcall go-up))))

(prefer-coding-system 'utf-8-unix)

(defvar meaning-now nil "The time at which the clock stands.")

(defvar meaning--usual-options nil "The values that a workspace has replaced.")

(defun meaning--stop-clock-for (function position)
  "Make FUNCTION take `meaning-now' where its argument at POSITION is nil."
  (advice-add function :filter-args
              (lambda (arguments)
                (if (nth position arguments)
                    arguments
                  (append (seq-take arguments position)
                          (list meaning-now)
                          (nthcdr (1+ position) arguments))))))

(defun meaning--stop-clock ()
  "Make Org take `meaning-now' for the present."
  (advice-add 'current-time :override (lambda () meaning-now))
  (meaning--stop-clock-for 'format-time-string 1)
  (meaning--stop-clock-for 'time-less-p 1)
  (dolist (function '(decode-time float-time time-add time-subtract
                                  time-less-p))
    (meaning--stop-clock-for function 0)))

(defun meaning-open (root now options)
  "Turn to the workspace in ROOT, at the time NOW, with these OPTIONS.
OPTIONS is the text of an alist of variables and values.
Return the settings that orgagent's package would send to its daemon."
  (pcase-dolist (`(,name . ,value) meaning--usual-options)
    (set-default name value))
  (setq meaning--usual-options nil)
  (pcase-dolist (`(,name . ,value) (read options))
    (push (cons name (default-value name)) meaning--usual-options)
    (set-default name value))
  (setq meaning-root (file-name-as-directory root)
        meaning-now (encode-time (parse-time-string now))
        dir-locals-directory-cache nil)
  (clrhash meaning-cache)
  (org-reset-file-cache)
  (orgagent--settings))

(defun meaning--close-files ()
  "Forget the files, which may change before the next call."
  (dolist (buffer (buffer-list))
    (when (buffer-file-name buffer)
      (with-current-buffer buffer (set-buffer-modified-p nil))
      (kill-buffer buffer))))

(defun meaning--answer (line)
  "Make the call that LINE holds."
  (let ((call (let ((json-array-type 'list)) (json-read-from-string line)))
        (inhibit-interaction t)
        (inhibit-message t)
        (standard-output #'ignore))
    (condition-case problem
        (let ((value (with-temp-buffer (apply (intern (car call)) (cdr call)))))
          `((value . ,(or value :null))))
      (error `((error . ,(format "%S" problem)))))))

(defun meaning-serve ()
  "Answer calls until the input ends."
  (meaning--stop-clock)
  (cl-loop for line = (ignore-errors (read-from-minibuffer ""))
           while line
           do (send-string-to-terminal
               (concat (json-serialize (meaning--answer line)) "\n"))
           do (meaning--close-files)))

(provide 'meaning-server)
;;; meaning-server.el ends here
