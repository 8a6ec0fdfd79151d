;;; import-tests.el --- Importing from Emacs -*- lexical-binding: t -*-

(require 'helpers)
(require 'orgagent-import)

(defun test-tree (name body)
  (write-region (format "<root><BehaviorTree ID='%s'>%s</BehaviorTree></root>"
                        name body)
                nil (concat name ".xml")))

(test-in-emacs an-import-opens-as-org
  (test-tree "tea"
             "<Sequence><Boil name='Wasser kochen ☕'/><Pour/></Sequence>")
  (cl-letf (((symbol-function 'read-file-name) (lambda (&rest _) "t*.xml")))
    (call-interactively #'orgagent-import))
  (test-shown "tea.org" "Wasser kochen ☕")
  (should (derived-mode-p 'org-mode))
  (should (equal (org-entry-get nil "IMPORT_SOURCE") "tea.xml"))
  (should (equal (org-map-entries
                  (lambda () (org-entry-get nil "IMPORTED_ACTION"))
                  "IMPORTED_ACTION={.}")
                 '("Boil" "Pour"))))

(test-in-emacs marked-files-are-imported-and-losses-told
  (test-tree "a" "<Timeout msec='5'><Boil/></Timeout>")
  (test-tree "b" "<Pour/>")
  (dired default-directory)
  (dired-mark-files-regexp "xml$")
  (call-interactively #'orgagent-import)
  (test-shown "a.org" "Imported: b")
  (should (test-has ":LOSS: Timeout"))
  (should (string-search "not runnable" (test-messages))))

(test-in-emacs a-refusal-names-the-line
  (write-region "<root>\n<BehaviorTree>\n</root>" nil "bad.xml")
  (orgagent-import '("bad.xml"))
  (test-wait (string-search "bad.xml:3: this is not well-formed XML"
                            (test-messages)))
  (should-not (get-buffer "bad.org")))
