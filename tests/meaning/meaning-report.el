;;; meaning-report.el --- What Org files mean to Org  -*- lexical-binding: t -*-

;;; Commentary:

;; A report is a list of facts, each [SUBJECT ASPECT VALUE].  A subject is a
;; file's name or an entry's key, which stays the same wherever it moves.

;;; Code:

(require 'cl-lib)
(require 'subr-x)
(require 'ob-emacs-lisp)
(require 'ob-tangle)
(require 'org)
(require 'org-agenda)
(require 'org-archive)
(require 'org-attach)
(require 'org-clock)
(require 'org-element)
(require 'org-id)
(require 'org-inlinetask)
(require 'ox-org)

(defvar meaning-root nil "The folder of the workspace.")

(defvar meaning-cache (make-hash-table :test #'equal)
  "Answers that depend only on one file's name and bytes.")

(defconst meaning-inherited-properties
  '("OWNER" "header-args" "header-args:emacs-lisp" "LOGGING" "LOG_INTO_DRAWER"
    "COOKIE_DATA" "ARCHIVE" "COLUMNS" "OWNER_ALL"))

(defconst meaning-agenda-days '(0 1 9) "Days from today.")

(defconst meaning--commented-link "with \\[\\[file:\\([^]]*\\)]]"
  "A link in a comment or a property.  Org follows it, but does not parse it.")

(defvar meaning--facts)
(defvar meaning--starts nil "Each entry's position and key, the last first.")
(defvar meaning--exported)

;;;; Files and subjects

(defun meaning-name (file)
  "Return the name of FILE in the workspace."
  (string-remove-prefix meaning-root (expand-file-name file)))

(defun meaning--bytes (file)
  "Return what FILE holds."
  (with-temp-buffer
    (set-buffer-multibyte nil)
    (insert-file-contents-literally file)
    (buffer-string)))

(defun meaning--cached (file question answer)
  "Return what ANSWER gives in FILE, or gave to QUESTION for the same bytes."
  (let ((key (list (md5 (meaning--bytes file)) file question)))
    (car (or (gethash key meaning-cache)
             (with-current-buffer (find-file-noselect file t)
               (puthash key (list (org-with-wide-buffer (funcall answer)))
                        meaning-cache))))))

(defun meaning--key (title level mark)
  "Return the key of the entry with this TITLE, LEVEL and MARK property."
  (cond ((string-match " \\(e[0-9]+x\\)" title)
         (concat (match-string 1 title) mark))
        (mark (concat title "::" mark))
        (t (format "%s::%s::%s" (meaning-name buffer-file-name) level title))))

(defun meaning-subject-at-point ()
  "Return the key of the entry around point, or else the file's name."
  (save-excursion
    (end-of-line)
    (if (re-search-backward (concat "^" (org-get-limited-outline-regexp))
                            nil t)
        (meaning--key (org-get-heading t t t t)
                      (org-reduced-level (org-outline-level))
                      (org-entry-get nil "MARK"))
      (meaning-name buffer-file-name))))

(defun meaning--subject-at (position)
  "Return the subject that holds POSITION, during a report on its file."
  (cdr (cl-find position meaning--starts :key #'car :test #'>=)))

(defun meaning--note (subject aspect value)
  "Record that the ASPECT of SUBJECT is VALUE, unless that is empty."
  (when value
    (push (vector subject aspect (if (consp value) (vconcat value) value))
          meaning--facts)))

(defun meaning--note-all (aspect pairs)
  "Record ASPECT from PAIRS, each a subject and one of its values."
  (dolist (group (seq-group-by #'car pairs))
    (meaning--note (car group) aspect
                   (sort (mapcar #'cdr (cdr group)) #'string<))))

;;;; Text

(defun meaning--squeezed (text)
  "Return TEXT with one space between its words."
  (string-join (split-string text) " "))

(defun meaning--wording (data begin end)
  "Return the text of DATA, from BEGIN to END, without addresses and counts.
Where links lead, and what cookies say, are facts of their own."
  (let (pieces)
    (dolist (object (org-element-map data '(link statistics-cookie) #'identity))
      (let ((start (org-element-property :begin object)))
        (when (and (<= begin start)
                   (not (equal (org-element-property :type object) "radio")))
          (push (buffer-substring-no-properties begin start) pieces)
          (push (format "{%s}" (org-element-type object)) pieces)
          (setq begin (or (org-element-property :contents-begin object)
                          (- (org-element-property :end object)
                             (org-element-property :post-blank object)))))))
    (push (buffer-substring-no-properties begin end) pieces)
    (meaning--squeezed (apply #'concat (nreverse pieces)))))

(defun meaning--element-wording (element)
  "Return the type and the wording of ELEMENT."
  (replace-regexp-in-string
   (concat "#\\+INCLUDE: \"[^\"]*\"\\|" meaning--commented-link) "{address}"
   (format "%s: %s" (org-element-type element)
           (meaning--wording element (org-element-property :begin element)
                             (org-element-property :end element)))
   t t))

(defun meaning--aspect-of (element)
  "Return the aspect that the text of ELEMENT belongs to, if any."
  (let ((first-line (save-excursion
                      (goto-char (org-element-property :begin element))
                      (buffer-substring (point) (line-end-position)))))
    (cond ((memq (org-element-type element)
                 '(planning property-drawer footnote-definition))
           nil)
          ((string-match-p "Local Variables:\\|-\\*-" first-line) nil)
          ((string-match-p "_comment orgagent " first-line) "summaries")
          ((string-match-p "\\`[ \t]*:LOGBOOK:" first-line) "logbook")
          (t "text"))))

(defun meaning--items (element)
  "Return the items of ELEMENT if it is a list, and else ELEMENT alone.
Whether a log item joins the next list is only a matter of indentation."
  (if (eq (org-element-type element) 'plain-list)
      (copy-sequence (org-element-contents element))
    (list element)))

(defun meaning--note-text (subject section)
  "Record the wording of SECTION, which belongs to SUBJECT."
  (dolist (group (seq-group-by #'meaning--aspect-of
                               (org-element-contents section)))
    (when (car group)
      (meaning--note subject (car group)
                     (mapcar #'meaning--element-wording
                             (mapcan #'meaning--items (cdr group)))))))

;;;; References

(defun meaning--link (link)
  "Return where LINK points, as a plist for `meaning--follow'."
  (let ((type (org-element-property :type link))
        (path (org-element-property :path link)))
    (pcase type
      ("id" (list :id path))
      ("file" (list :file (if (string-empty-p path)
                              buffer-file-name
                            (expand-file-name path))
                    :search (org-element-property :search-option link)))
      ("attachment"
       (save-excursion
         (goto-char (org-element-property :begin link))
         (list :file (org-attach-expand path))))
      ((or "fuzzy" "custom-id" "coderef")
       (list :file buffer-file-name
             :search (org-element-property :raw-link link)))
      ("radio" nil)
      (_ (list :address (org-element-property :raw-link link))))))

(defun meaning--links (data &optional no-recursion)
  "Return where the links in DATA point, but not those inside NO-RECURSION."
  (org-element-map data 'link #'meaning--link nil nil no-recursion t))

(defun meaning--include (keyword)
  "Return where KEYWORD points, if it is an #+INCLUDE."
  (let ((value (org-element-property :value keyword)))
    (when (and (equal (org-element-property :key keyword) "INCLUDE")
               (string-match "\\`\"\\(.*?\\)\\(?:::\\(.*?\\)\\)?\"" value))
      (let ((search (match-string 2 value)))
        (list :file (expand-file-name (match-string 1 value))
              :search search)))))

(defun meaning--footnote (reference tree)
  "Return the wording and the links of what REFERENCE stands for in TREE."
  (let* ((label (org-element-property :label reference))
         (definition
          (org-element-map tree '(footnote-definition footnote-reference)
            (lambda (each)
              (and (equal (org-element-property :label each) label)
                   (org-element-contents each)
                   each))
            nil t)))
    (cond ((org-element-contents reference) nil)
          ((not definition) (list (list :address "broken")))
          (t (cons (list :address
                         (meaning--wording
                          definition
                          (org-element-property :contents-begin definition)
                          (org-element-property :contents-end definition)))
                   (meaning--links definition))))))

(defun meaning--named-data (section)
  "Return where the calls, variables and formulas in SECTION find their data."
  (let ((pattern (concat "\\(?:#\\+CALL: \\|call_\\|:var x=\\|remote(\\)"
                         "\\([a-z]+[0-9]+\\)"))
        found)
    (save-excursion
      (goto-char (org-element-property :begin section))
      (while (re-search-forward pattern (org-element-property :end section) t)
        (push (list :file buffer-file-name :search (match-string 1)) found)))
    found))

(defun meaning--unparsed-links (section)
  "Return where the links in the comments and properties of SECTION point."
  (org-element-map section '(comment node-property)
    (lambda (element)
      (let ((value (or (org-element-property :value element) "")))
        (when (string-match meaning--commented-link value)
          (list :file (expand-file-name (match-string 1 value))))))))

(defun meaning--note-references (subject title section tree)
  "Record where the TITLE and the SECTION of SUBJECT in TREE point."
  (let ((data (append title (and section (list section)))))
    (meaning--note subject "links"
                   (append (meaning--links data 'footnote-definition)
                           (meaning--unparsed-links section)))
    (meaning--note subject "includes"
                   (org-element-map data 'keyword #'meaning--include))
    (meaning--note subject "named data"
                   (and section (meaning--named-data section)))
    (meaning--note
     subject "footnotes"
     (apply #'append
            (org-element-map data 'footnote-reference
              (lambda (reference) (meaning--footnote reference tree))
              nil nil 'footnote-definition)))))

(defun meaning--search (search)
  "Return the subject in this buffer that SEARCH leads to."
  (goto-char (point-min))
  (condition-case nil
      (let ((org-link-search-must-match-exact-headline t))
        (org-link-search search nil t)
        (meaning-subject-at-point))
    (error "broken")))

(defun meaning--find-id (id)
  "Return the entry with ID, among the files that `org-id' would search."
  (let* ((agenda (org-agenda-files t))
         (archives (mapcan (lambda (file)
                             (copy-sequence
                              (meaning--cached file 'archives
                                               #'org-all-archive-files)))
                           agenda)))
    (cl-loop for file in (append agenda archives)
             thereis (and (file-exists-p file)
                          (cl-loop for fact across (meaning--report file)
                                   when (equal (seq-drop fact 1)
                                               (vector "property ID" id))
                                   return (aref fact 0))))))

(defun meaning--follow (reference)
  "Return the subject, the file or the address that REFERENCE leads to."
  (cl-destructuring-bind (&key address id file search) reference
    (cond (address)
          (id (or (meaning--find-id id) "broken"))
          ((not (file-exists-p file)) "broken")
          ((and search (string-match-p "\\.org\\(_archive\\)?\\'" file))
           (meaning--cached file search (lambda () (meaning--search search))))
          (t (concat (meaning-name file) (and search "::") search)))))

;;;; Entries

(defun meaning--clocked (section)
  "Return the minutes that Org sums up in SECTION."
  (when (org-element-map section 'clock #'identity nil t)
    (save-excursion
      (save-restriction
        (org-back-to-heading-or-point-min t)
        (narrow-to-region (point) (org-element-property :end section))
        (org-clock-sum)
        org-clock-file-total-minutes))))

(defun meaning--attachments ()
  "Return the files that are attached to the entry at point."
  (when-let* ((folder (org-attach-dir)))
    (mapcar (lambda (name) (meaning-name (expand-file-name name folder)))
            (org-attach-file-list folder))))

(defun meaning--title (headline)
  "Return the wording of the title of HEADLINE, which is at point."
  (let ((case-fold-search nil))
    (looking-at org-complex-heading-regexp)
    (when (match-beginning 4)
      (meaning--wording (org-element-property :title headline)
                        (match-beginning 4) (match-end 4)))))

(defun meaning--dates ()
  "Return the names of the planned dates of the entry at point, as written."
  (save-excursion
    (forward-line)
    (when (looking-at-p org-planning-line-re)
      (cl-loop while (re-search-forward "\\(SCHEDULED\\|DEADLINE\\):"
                                        (line-end-position) t)
               collect (match-string-no-properties 1)))))

(defun meaning--note-headline (key headline)
  "Record what HEADLINE, at point and known as KEY, says and inherits."
  (cl-flet ((part (name) (org-element-property name headline)))
    (meaning--note key "file" (meaning-name buffer-file-name))
    (meaning--note key "line" (line-number-at-pos))
    (meaning--note key "stars" (save-excursion (skip-chars-forward "*")))
    (meaning--note key "keyword" (part :todo-keyword))
    (meaning--note key "state" (and (part :todo-type)
                                    (symbol-name (part :todo-type))))
    (meaning--note key "priority" (part :priority))
    (meaning--note key "title" (meaning--title headline))
    (meaning--note key "own tags" (sort (org-get-tags nil t) #'string<))
    (meaning--note key "tags" (sort (copy-sequence (org-get-tags)) #'string<))
    (meaning--note key "category" (org-get-category))
    (meaning--note key "attachments" (meaning--attachments))
    (pcase-dolist (`(,name . ,slot) '(("SCHEDULED" . :scheduled)
                                      ("DEADLINE" . :deadline)
                                      ("CLOSED" . :closed)))
      (meaning--note key name (org-element-property :raw-value (part slot))))
    (meaning--note key "dates" (meaning--dates))
    (dolist (name meaning-inherited-properties)
      (meaning--note key (concat "inherited " (upcase name))
                     (org-entry-get nil name t 'literal-nil)))))

(defun meaning--own-property (name)
  "Return the value of the property NAME at point, without inheritance."
  (replace-regexp-in-string
   meaning--commented-link "{address}"
   (meaning--squeezed (string-join (org--property-local-values name t) " "))))

(defun meaning--note-contents (subject node tree)
  "Record what NODE, a headline or the whole TREE, holds as SUBJECT."
  (let* ((section (assq 'section (org-element-contents node)))
         (title (and (not (eq node tree)) (org-element-property :title node)))
         (drawer (assq 'property-drawer (org-element-contents section))))
    (meaning--note-text subject section)
    (meaning--note-references subject title section tree)
    (dolist (name (delete-dups
                   (org-element-map drawer 'node-property
                     (lambda (property)
                       (string-remove-suffix
                        "+" (upcase (org-element-property :key property)))))))
      (meaning--note subject (concat "property " name)
                     (meaning--own-property name)))
    (meaning--note subject "clocked" (meaning--clocked section))
    (meaning--note subject "cookies"
                   (org-element-map (append title (and section (list section)))
                       'statistics-cookie
                     (lambda (cookie) (org-element-property :value cookie))))
    (meaning--note subject "children"
                   (cl-loop for child in (org-element-contents node)
                            when (eq (org-element-type child) 'headline)
                            collect (meaning--subject-at
                                     (org-element-property :begin child))))))

;;;; Whole files

(defun meaning--export-headline (headline _contents info)
  "Keep what HEADLINE itself exports, given INFO."
  (let ((title (org-export-data (org-element-property :title headline) info))
        (section (assq 'section (org-element-contents headline))))
    (unless (org-element-property :footnote-section-p headline)
      (push (cons (meaning--key (org-element-property :raw-value headline)
                                (org-element-property :level headline)
                                (org-element-property :MARK headline))
                  (meaning--squeezed
                   ;; What precedes the key may be an unknown keyword.
                   (concat (replace-regexp-in-string "\\`.* e[0-9]+x" "" title)
                           " " (and section (org-export-data section info)))))
            meaning--exported))
    ""))

(org-export-define-derived-backend 'meaning 'org
  :translate-alist
  `((headline . meaning--export-headline)
    (section . ,(lambda (_section contents _info) contents))
    (link . ,(lambda (_link contents _info) (or contents "{link}")))
    (keyword . ignore)
    (statistics-cookie . ,(lambda (&rest _) "{cookie}"))
    (footnote-definition . ignore)
    (footnote-reference . ,(lambda (&rest _) "{footnote}"))))

(defun meaning--skip-included-entries (_backend)
  "Drop each #+INCLUDE of an entry, whose text is reported where it stands."
  (goto-char (point-min))
  (flush-lines "^[ \t]*#\\+INCLUDE: \"[^\"]*::"))

(defun meaning--note-export (name)
  "Record the exported text of the file NAME and of each of its entries."
  (let ((meaning--exported nil)
        (org-export-before-processing-hook '(meaning--skip-included-entries)))
    (condition-case problem
        (let ((preamble (org-export-as 'meaning nil nil t)))
          (meaning--note name "export" (org-string-nw-p
                                        (meaning--squeezed preamble)))
          (meaning--note-all "export" meaning--exported))
      (error (meaning--note name "export error"
                            (error-message-string problem))))))

(defun meaning--note-tangled (name)
  "Record the code that each entry of the file NAME tangles, and where to."
  (condition-case problem
      (meaning--note-all
       "tangled"
       (cl-loop
        for (target . blocks) in (org-babel-tangle-collect-blocks)
        append (cl-loop
                for (_language line _file _link _name _arguments code) in blocks
                do (goto-char (point-min))
                do (forward-line (1- line))
                collect (cons (meaning--subject-at (point))
                              (format "%s: %s" (meaning-name target) code)))))
    (error (meaning--note name "tangle error" (error-message-string problem)))))

(defun meaning--agenda-lines (days-ahead &rest types)
  "Return the agenda's entries of these TYPES, DAYS-AHEAD from today."
  (mapcar (lambda (line)
            (cons (meaning--subject-at (get-text-property 0 'org-marker line))
                  (format "+%s %s %s %s" days-ahead
                          (get-text-property 0 'type line)
                          (or (get-text-property 0 'extra line) "")
                          (or (get-text-property 0 'time-of-day line) ""))))
          (apply #'org-agenda-get-day-entries buffer-file-name
                 (calendar-gregorian-from-absolute (+ (org-today) days-ahead))
                 types)))

(defun meaning--note-agenda ()
  "Record where each entry shows in the agenda and in the TODO list."
  (org-agenda-prepare-buffers (list buffer-file-name))
  (setq org-agenda-buffer (current-buffer))
  (org-compile-prefix-format 'agenda)
  (meaning--note-all "agenda"
                     (append (meaning--agenda-lines 0 :todo)
                             (mapcan #'meaning--agenda-lines
                                     meaning-agenda-days))))

(defun meaning--note-settings (name)
  "Record the settings in force in the file NAME."
  (meaning--note name "local variables"
                 (sort (mapcar #'prin1-to-string file-local-variables-alist)
                       #'string<))
  (meaning--note name "logs refiling" (and org-log-refile t))
  (meaning--note name "keywords" org-todo-keywords-1)
  (meaning--note name "done keywords" org-done-keywords)
  (meaning--note name "tag groups"
                 (mapcar (lambda (group) (string-join group " "))
                         org-tag-groups-alist)))

(defun meaning--report-buffer ()
  "Return the facts of this buffer, with references not yet followed."
  (let* ((name (meaning-name buffer-file-name))
         (tree (org-element-parse-buffer))
         (headlines (org-element-map tree 'headline #'identity))
         (meaning--starts (list (cons (point-min) name)))
         (meaning--facts nil))
    (dolist (headline headlines)
      (goto-char (org-element-property :begin headline))
      (push (cons (point) (meaning-subject-at-point)) meaning--starts))
    (goto-char (point-min))
    (meaning--note name "file" name)
    (meaning--note-settings name)
    (meaning--note-contents name tree tree)
    (dolist (headline headlines)
      (goto-char (org-element-property :begin headline))
      (let ((key (meaning--subject-at (point))))
        (meaning--note-headline key headline)
        (meaning--note-contents key headline tree)))
    (when (string-suffix-p ".org" name)
      (meaning--note-export name)
      (meaning--note-tangled name))
    (when (member buffer-file-name (org-agenda-files t))
      (meaning--note-agenda))
    (vconcat (nreverse meaning--facts))))

(defun meaning--report (file)
  "Return the facts of FILE, with references not yet followed."
  (meaning--cached file 'report #'meaning--report-buffer))

(defun meaning-report (names)
  "Return the facts of the files with these NAMES."
  (vconcat
   (cl-loop
    for name in names
    append (cl-loop
            for fact across (meaning--report (concat meaning-root name))
            if (member (aref fact 1)
                       '("links" "includes" "footnotes" "named data"))
            collect (vector (aref fact 0) (aref fact 1)
                            (vconcat (mapcar #'meaning--follow (aref fact 2))))
            else collect fact))))

(provide 'meaning-report)
;;; meaning-report.el ends here
