;;; orgagent-tidy.el --- Tidy a subtree by rules -*- lexical-binding: t -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; A menu of the rules of the command `tidy', such as sorting and refiling.

;;; Code:

(require 'orgagent-switches)

(defun orgagent--tidy-value (name value)
  "Return VALUE of the switch NAME in the form that the daemon takes."
  (cond ((not value) t)
        ((string-prefix-p "rename" name) (vector value))
        ((and (equal name "refile")
              (string-match-p "\\.org\\(?:::\\|\\'\\)" value))
         (expand-file-name value))
        (t value)))

(defun orgagent--tidy-option (switch)
  "Return SWITCH, such as \"--sort=title\", as part of a request."
  (string-match "\\`--\\([^=]+\\)\\(?:=\\(.*\\)\\)?" switch)
  (let ((name (match-string 1 switch))
        (value (match-string 2 switch)))
    (unless (equal name "scope")
      (list (intern (concat ":" (string-replace "-" "_" name)))
            (orgagent--tidy-value name value)))))

(defun orgagent--tidy (switches)
  "Tidy the subtree at point by the chosen rules.
SWITCHES are those of `orgagent-tidy'."
  (interactive (list (transient-args 'orgagent-tidy)))
  (let ((scope (orgagent--scope (transient-arg-value "--scope=" switches)))
        (options (mapcan #'orgagent--tidy-option switches)))
    (orgagent-propose "tidy" (append scope options))))

;;;###autoload (autoload 'orgagent-tidy "orgagent" nil t)
(transient-define-prefix orgagent-tidy ()
  "Choose rules, and tidy the subtree at point by them."
  [["Rules"
    ("a" "Archive older than" "--archive=")
    ("s" "Sort by" "--sort="
     :choices ("status" "priority" "deadline" "scheduled" "effort" "title"))
    ("f" "Refile to" "--refile=")
    ("m" "Merge duplicates" "--merge")
    ("x" "Split above so many" "--split=")]
   [""
    ("c" "Refresh cookies" "--cookies")
    ("p" "Repair" "--repair")
    ("t" "Rename tag OLD=NEW" "--rename-tag=")
    ("k" "Rename keyword OLD=NEW" "--rename-keyword=")
    ("d" "Shift dates by" "--shift=")]]
  ["Tidy"
   ("n" "Named rules" "--rules=")
   ("-s" "Scope" "--scope=" :choices ("task" "file" "all"))
   ("-m" "Only what matches" "--match=")
   ("-a" "Apply without review" "--apply")
   ("RET" "Go" orgagent--tidy)])

(provide 'orgagent-tidy)
;;; orgagent-tidy.el ends here
