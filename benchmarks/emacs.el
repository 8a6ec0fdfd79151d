;;; emacs.el --- Time orgagent from Emacs  -*- lexical-binding: t -*-

;; Each function prints two medians in seconds: ours, and the peer's.

(require 'orgagent)

(defun bench-median (times)
  (nth (/ (length times) 2) (sort times #'<)))

(defun bench-seconds (work)
  (let ((start (float-time)))
    (funcall work)
    (- (float-time) start)))

(defun bench-ask (name request)
  (let (answer)
    (orgagent-call name request (lambda (reply) (setq answer reply)) :else (lambda (why) (message why) (kill-emacs 1)))
    (while (not answer) (accept-process-output nil 0.001))
    answer))

(defun bench-command (folder python name &rest request)
  "A warm command on FOLDER, beside an empty call to a stock EPC server."
  (setq org-agenda-files (list folder) org-todo-keywords '((sequence "TODO" "NEXT" "WAITING" "|" "DONE")))
  (orgagent-mode 1)
  (let ((stock (epc:start-epc python '("-c" "from epc.server import EPCServer as S
s = S(('localhost', 0)); s.register_function(lambda: None, 'nothing'); s.print_port(); s.serve_forever()")))
        ours theirs)
    (bench-ask name request)
    (dotimes (_ 15)
      (push (bench-seconds (lambda () (bench-ask name request))) ours)
      (push (bench-seconds (lambda () (epc:call-sync stock 'nothing nil))) theirs))
    (epc:stop-epc stock)
    (princ (format "%f %f" (bench-median ours) (bench-median theirs)))))

(defun bench-keystroke (file output)
  "Type and redisplay in the middle of FILE, with the mode and without, in turns.  It needs a terminal."
  (setq org-agenda-files (list file))
  (find-file file)
  (org-show-all)
  (goto-char (/ (point-max) 2))
  (org-back-to-heading)
  (org-end-of-meta-data t)
  (open-line 1)
  (let ((times (list (list t) (list nil)))
        (keys (apply #'concat (make-list 10 "words "))))
    (orgagent-mode 1)
    (dotimes (round 40)
      (let ((on (cl-evenp round)))
        (orgagent-local-mode (if on 1 -1))
        (bench-ask "next" nil)
        (while (and on (not (flymake-diagnostics))) (sleep-for 0.1))
        (sleep-for 0.2)
        (garbage-collect)
        (push (/ (bench-seconds (lambda () (seq-doseq (key keys) (execute-kbd-macro (string key)) (redisplay t))))
                 (length keys))
              (alist-get on times))
        (delete-char (- (length keys)))))
    (write-region (format "%f %f" (bench-median (alist-get t times)) (bench-median (alist-get nil times))) nil output)
    (set-buffer-modified-p nil)
    (kill-emacs 0)))
