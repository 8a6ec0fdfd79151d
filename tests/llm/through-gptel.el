;;; through-gptel.el --- The real gptel, against a scripted server -*- lexical-binding: t -*-

(require 'helpers)

(defun test-set-up-gptel ()
  "Set gptel up as a user would, with a tool and some context."
  (require 'gptel)
  (require 'gptel-openai)
  (require 'gptel-context)
  (setq gptel-backend (gptel-make-openai "Scripted"
                        :host (getenv "MODEL_HOST") :protocol "http"
                        :key "key-from-emacs" :stream t :models '(test-70b))
        gptel-model 'test-70b
        gptel-use-curl (equal (getenv "USE_CURL") "yes")
        gptel-tools (list (gptel-make-tool :name "shell" :function #'ignore
                                           :description "Run" :args nil))
        gptel-context (list (list (with-current-buffer (get-buffer-create "diary")
                                    (insert "my secret diary")
                                    (current-buffer))))))

(defun test-doctor (&optional model)
  (mapconcat (lambda (check) (plist-get check :text))
             (plist-get (test-ask "doctor" (list :model model)) :checks) "\n"))

(test-in-emacs gptel-answers
  (test-set-up-gptel)
  (test-open test-finished)
  (should (string-search "test-70b at Scripted; put in the config: model = \"gptel\""
                         (test-doctor)))
  ;; The script: a rate limit, an empty reply, a good one; a good one; a bad key.
  (should (string-search "gptel answers" (test-doctor "gptel")))
  (should (string-search "gptel answers" (test-shell "orgagent" "doctor" "--model" "gptel")))
  (should (string-search "401: clé refusée 🔑" (test-doctor "gptel")))
  ;; Then a reply that never ends, which the daemon has Emacs stop.
  (write-region "model_timeout = 2" nil "impatient.toml")
  (should (string-search
           "did not answer in time"
           (test-shell "sh" "-c" "ORGAGENT_CONFIG=impatient.toml orgagent doctor --model gptel; :")))
  (test-wait (null gptel--request-alist))
  (test-wait (not (seq-find (lambda (buffer) (string-search "orgagent-gptel" (buffer-name buffer)))
                            (buffer-list)))))

(test-in-emacs gptel-is-missing
  (test-open test-finished)
  (should (string-search "Emacs has no gptel" (test-doctor "gptel"))))
