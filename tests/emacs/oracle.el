;;; oracle.el --- What Org itself makes of a file  -*- lexical-binding: t -*-

;; The tests compare orgagent's answers with these.

;; Emacs 30 can leave a broken native build of Org in the user's cache.
(setq load-no-native t)

(require 'json)
(require 'org)
(require 'org-archive)
(require 'org-clock)
(require 'org-duration)
(require 'org-element)

(setq enable-local-variables nil
      make-backup-files nil
      create-lockfiles nil
      org-id-locations-file (expand-file-name "ids" (file-name-directory (getenv "XDG_CACHE_HOME")))
      org-inhibit-startup t
      org-resource-download-policy nil)

(defun oracle-run (function output &rest files)
  "Write to OUTPUT a JSON list of what FUNCTION returns in each of FILES."
  (let ((results (mapcar (lambda (file)
                           (with-current-buffer (find-file-noselect file t)
                             (org-mode)
                             (prog1 (funcall function)
                               (set-buffer-modified-p nil)
                               (kill-buffer))))
                         files))
        (coding-system-for-write 'utf-8-unix))
    (with-temp-file output (insert (json-encode (vconcat results))))))

(defun oracle--date (stamp)
  (when (and stamp (org-element-property :year-start stamp))
    (let ((part (lambda (name) (org-element-property name stamp))))
      (concat (apply #'format "%04d-%02d-%02d" (mapcar part '(:year-start :month-start :day-start)))
              (and (funcall part :hour-start)
                   (apply #'format "T%02d:%02d" (mapcar part '(:hour-start :minute-start))))))))

(defun oracle--clocked (headline)
  (when-let* ((section (assq 'section (org-element-contents headline)))
              (clocks (org-element-map section 'clock #'identity)))
    (apply #'+ (mapcar (lambda (clock)
                         (let ((stamp (org-element-property :value clock)))
                           (if (org-element-property :duration clock)
                               (round (float-time (time-subtract (org-timestamp-to-time stamp t)
                                                                 (org-timestamp-to-time stamp)))
                                      60)
                             0)))
                       clocks))))

(defun oracle-headlines ()
  (vconcat
   (org-element-map (org-element-parse-buffer 'element) 'headline
     (lambda (headline)
       (let ((get (lambda (name) (org-element-property name headline))))
         `((line . ,(line-number-at-pos (funcall get :begin)))
           (level . ,(funcall get :level))
           (keyword . ,(funcall get :todo-keyword))
           (done . ,(if (eq (funcall get :todo-type) 'done) t :json-false))
           (priority . ,(and (funcall get :priority) (string (funcall get :priority))))
           (title . ,(funcall get :raw-value))
           (tags . ,(vconcat (funcall get :tags)))
           (id . ,(org-string-nw-p (funcall get :ID)))
           (effort_minutes . ,(and (org-string-nw-p (funcall get :EFFORT))
                                   (ignore-errors (org-duration-to-minutes (funcall get :EFFORT)))))
           (clocked_minutes . ,(oracle--clocked headline))
           (scheduled . ,(oracle--date (funcall get :scheduled)))
           (deadline . ,(oracle--date (funcall get :deadline)))
           (closed . ,(oracle--date (funcall get :closed)))))))))

(defun oracle-recounted ()
  "The text once Org has counted its cookies."
  (let ((org-auto-align-tags nil))
    ;; As `org-update-statistics-cookies' on the whole buffer, except that this would apply the COOKIE_DATA at
    ;; point to every entry.
    (goto-char (point-min))
    (unless (org-at-heading-p) (org-update-checkbox-count))
    (org-map-region (lambda () (save-excursion (end-of-line) (org-update-checkbox-count))) (point-min) (point-max))
    (org-map-region #'org-update-parent-todo-statistics (point-min) (point-max))
    (buffer-substring-no-properties (point-min) (point-max))))

(defun oracle-constructs ()
  "How many elements and objects of each type there are, with links and timestamps by kind."
  (let ((counts (make-hash-table :test #'equal)))
    (org-element-map (org-element-parse-buffer) (append org-element-all-elements org-element-all-objects)
      (lambda (node)
        (let ((type (org-element-type node)))
          (cl-incf (gethash (pcase type
                              ((or 'link 'timestamp) (format "%s %s" type (org-element-property :type node)))
                              ('item (if (org-element-property :checkbox node) "checkbox" "item"))
                              (_ (symbol-name type)))
                            counts 0)))))
    counts))

(defun oracle-blocked ()
  "The lines of the entries that Org blocks."
  (let ((org-enforce-todo-dependencies t)
        (org-blocker-hook '(org-block-todo-from-children-or-siblings-or-parent)))
    (vconcat (delq nil (org-map-entries (lambda () (and (org-entry-blocked-p) (line-number-at-pos))))))))

(defun oracle-matches (matches)
  "For each of MATCHES, the lines that it selects."
  (vconcat (mapcar (lambda (match)
                     (condition-case problem
                         (vconcat (org-map-entries #'line-number-at-pos match))
                       (error (error "%s: %S" match problem))))
                   matches)))

(defun oracle-set-state (title state)
  "The text after `org-todo' has given the entry called TITLE this STATE, with an empty note if one is due."
  (goto-char (org-find-exact-headline-in-buffer title nil t))
  (org-todo state)
  (when (memq 'org-add-log-note post-command-hook)
    (setq org-log-note-how 'time)
    (let ((this-command (bound-and-true-p org-log-note-this-command))) (org-add-log-note)))
  (buffer-substring-no-properties (point-min) (point-max)))

(defun oracle-archive (titles)
  "Archive the entries called TITLES, and save."
  (dolist (title titles)
    (goto-char (org-find-exact-headline-in-buffer title nil t))
    (org-archive-subtree))
  (org-save-all-org-buffers)
  t)

(defun oracle-export ()
  (require 'ox-ascii)
  (let ((org-export-with-broken-links t) (org-export-use-babel nil))
    (org-export-as 'ascii nil nil t)))

(defun oracle-archive-finished ()
  "Archive each done entry with nothing open under it, and save."
  (let (markers)
    (org-map-entries (lambda ()
                       (when (and (org-entry-is-done-p)
                                  (not (memq t (org-map-entries (lambda () (and (org-entry-is-todo-p) t)) nil 'tree))))
                         (push (point-marker) markers)
                         (setq org-map-continue-from (save-excursion (org-end-of-subtree t) (point)))))
                     nil nil 'archive 'comment)
    (dolist (marker (nreverse markers))
      (goto-char marker)
      (org-archive-subtree)))
  (oracle-recounted)
  (org-save-all-org-buffers)
  t)

(defun oracle-links ()
  "Where each link leads when it is followed: a heading's title, or a file's name."
  (require 'org-attach)
  (require 'org-id)
  (let ((org-link-search-must-match-exact-headline t)
        (org-link-frame-setup '((file . find-file)))
        (org-file-apps '((t . emacs)))
        (auto-mode-alist '(("\\.org\\'" . org-mode))))
    (org-id-update-id-locations (directory-files-recursively command-line-default-directory "\\.org\\'") t)
    (vconcat (mapcar (lambda (start)
                       (save-window-excursion
                         (save-excursion
                           (goto-char start)
                           (condition-case nil
                               (progn (org-open-at-point)
                                      (cond ((derived-mode-p 'org-mode) (org-get-heading t t t t))
                                            ((file-exists-p buffer-file-name) buffer-file-name)
                                            (t "broken")))
                             (error "broken")))))
                     (org-element-map (org-element-parse-buffer) 'link
                       (lambda (link) (org-element-property :begin link)))))))
