;;; agenda-tests.el --- `today' and `next' as agendas -*- lexical-binding: t -*-

(require 'helpers)

(defun test-stamp (&optional rest days)
  "A timestamp for today, or for DAYS later, with REST after the date."
  (format-time-string (concat "<%Y-%m-%d %a" rest ">")
                      (time-add nil (days-to-time (or days 0)))))

(defun test-day-plan ()
  (test-lines "* TODO Oil the gate :home:"
              "* TODO [#A] Fix the roof :home:"
              ":PROPERTIES:" ":BLOCKER: ids(\"ladder\")" ":END:"
              "* TODO Find the ladder :shed:"
              ":PROPERTIES:" ":ID: ladder" ":Effort: 0:30" ":END:"
              "* Workshop" (test-stamp " 10:00-12:00")))

(defun test-agenda-titles ()
  "The titles of the tasks on the agenda's visible lines."
  (let (titles)
    (save-excursion
      (goto-char (point-min))
      (while (not (eobp))
        (when-let* ((marker (org-get-at-bol 'org-hd-marker))
                    ((not (invisible-p (point)))))
          (push (org-entry-get marker "ITEM") titles))
        (forward-line)))
    (nreverse titles)))

(defun test-agenda-goto (text)
  (goto-char (point-min))
  (search-forward text)
  (beginning-of-line))

(defun test-plan-a-working-day ()
  "Show the plan of a Monday that is still wholly ahead."
  (orgagent-today '(:today "2027-01-04")))

(test-in-emacs next-is-an-agenda-whose-keys-work
  (test-open (test-day-plan))
  (let ((plan (current-buffer)))
    (orgagent-next)
    (should (derived-mode-p 'org-agenda-mode))
    (should (equal (test-agenda-titles) '("Find the ladder" "Oil the gate")))
    (with-current-buffer plan
      (goto-char 1)
      (insert "* Pushes the others down\n"))
    (test-agenda-goto "Oil")
    (test-press "I")
    (should (equal org-clock-heading "Oil the gate"))
    (org-clock-cancel)
    (org-agenda-filter-apply (setq org-agenda-tag-filter '("+shed")) 'tag)
    (should (equal (test-agenda-titles) '("Find the ladder")))
    (org-agenda-filter-remove-all)
    (test-agenda-goto "Find")
    (test-press "t")
    (should (test-has "DONE Find the ladder"))
    (test-press "g")
    (should (equal (test-agenda-titles) '("Fix the roof" "Oil the gate")))
    (org-agenda-bulk-mark-all)
    (should (= (length org-agenda-bulk-marked-entries) 2))
    (org-agenda-bulk-unmark-all)
    (test-agenda-goto "Fix")
    (org-agenda-schedule nil "2035-01-05")
    (test-press "g")
    (should (equal (test-agenda-titles) '("Oil the gate")))))

(test-in-emacs the-plan-is-written-only-when-accepted-and-undone-as-one
  (let ((text (string-replace (test-stamp " 10:00-12:00")
                              "<2027-01-04 Mon 10:00-12:00>" (test-day-plan))))
    (test-open text)
    (let ((plan (current-buffer)))
      (test-plan-a-working-day)
      (should (test-has "10:00-12:00"))
      (should (test-has "Monday 4 January: 6:00 free of 8:00"))
      (should (equal (test-agenda-titles)
                     '("Find the ladder" "Workshop" "Fix the roof"
                       "Oil the gate")))
      (should (equal (with-current-buffer plan (buffer-string)) text))
      (test-press "Y")
      (test-wait (string-search "Set 3 of" (test-messages)))
      (set-buffer plan)
      (should (test-has "SCHEDULED: <2027-01-04 Mon 09:00-09:30>"))
      (should (test-has "SCHEDULED: <2027-01-04 Mon 12:00-13:00>"))
      (orgagent-undo)
      (test-wait (equal (buffer-string) text)))))

(test-in-emacs an-undo-from-the-agenda-draws-it-again
  (test-open (test-lines "* TODO One"))
  (test-plan-a-working-day)
  (test-press "Y")
  (test-wait (string-search "Set 1 of" (test-messages)))
  (should (test-has "Scheduled:"))
  (orgagent-undo t)
  (test-wait (string-search "Undo:" (test-messages)))
  (should-not (test-has "Scheduled:")))

(test-in-emacs accepting-leaves-what-the-user-has-changed-since
  (test-open (test-lines "* TODO One" "* TODO Two" "* TODO Three"))
  (let ((plan (current-buffer)))
    (test-plan-a-working-day)
    (test-agenda-goto "One")
    (org-agenda-schedule nil "2035-01-05")
    (test-agenda-goto "Two")
    (test-press "t Y")
    (test-wait (string-search "Set 1 of" (test-messages)))
    (set-buffer plan)
    (should (= 1 (how-many "2027-01-04 Mon ..:..-" (point-min))))
    (should (test-has "<2035-01-05"))))

(test-in-emacs both-are-blocks-of-a-custom-command
  (test-open (test-day-plan))
  (let ((org-agenda-custom-commands
         '(("d" "Day" ((orgagent-today "")
                       (tags "shed")
                       (orgagent-next
                        "home" ((org-agenda-overriding-header "At home")))))
           ("x" "Shed" orgagent-next "shed"))))
    (org-agenda nil "d")
    (dotimes (_ 2)
      (should (test-has "Workshop"))
      (should (test-has "At home"))
      (should (equal (last (test-agenda-titles) 2)
                     '("Find the ladder" "Oil the gate")))
      (org-agenda-redo))
    (org-agenda nil "x")
    (should (equal (test-agenda-titles) '("Find the ladder")))))

(test-in-emacs a-sticky-plan-is-drawn-again-in-its-own-buffer
  (test-open (test-day-plan))
  (let ((org-agenda-sticky t))
    (orgagent-next)
    (let ((buffer (current-buffer)))
      (org-agenda-redo)
      (should (eq buffer (current-buffer)))
      (test-plan-a-working-day)
      (should-not (eq buffer (current-buffer))))))

(test-in-emacs the-ordinary-agenda-skips-and-sorts-by-our-rules
  (test-open (test-day-plan))
  (let ((org-agenda-skip-function #'orgagent-agenda-skip-blocked))
    (org-todo-list)
    (should (equal (test-agenda-titles) '("Oil the gate" "Find the ladder"))))
  (let ((org-agenda-cmp-user-defined #'orgagent-agenda-compare)
        (org-agenda-sorting-strategy '(user-defined-up)))
    (org-todo-list)
    (should (equal (test-agenda-titles)
                   '("Find the ladder" "Oil the gate" "Fix the roof")))))

(test-in-emacs diary-lines-and-risks-are-shown
  (test-open (test-lines "%%(org-anniversary 1985 1 4) Tom is %d"
                         "* TODO Report" "DEADLINE: <2027-01-04 Mon>"
                         ":PROPERTIES:" ":Effort: 12:00" ":END:"))
  (test-plan-a-working-day)
  (should (test-has "Tom is 42"))
  (should (test-has "needs 12:00 and has 8:00"))
  (should (test-has "ask for tomorrow")))

(defmacro test-answering (answer &rest body)
  "Run BODY, giving ANSWER to each yes-or-no question.  Return the questions."
  (declare (indent 1))
  `(let (asked)
     (cl-letf (((symbol-function 'y-or-n-p)
                (lambda (prompt) (push prompt asked) ,answer)))
       ,@body)
     asked))

(test-in-emacs accepting-a-plan-over-unsaved-files-offers-to-save-them
  (test-open (test-lines "* TODO One") "a.org")
  (test-open (test-lines "* TODO Two") "b.org")
  (goto-char (point-max))
  (insert "Not saved yet.\n")
  (test-plan-a-working-day)
  (test-answering nil (should-error (orgagent-accept-plan) :type 'user-error))
  (should (buffer-modified-p (get-buffer "b.org")))
  (should (equal (test-answering t (test-press "Y"))
                 '("This changes several files; save b.org first? ")))
  (test-wait (string-search "Set 2 of" (test-messages)))
  (should-not (plist-get (test-ask "week" '(:today "2027-01-08")) :slipped)))

(test-in-emacs filing-into-an-unsaved-file-offers-to-save-it
  (test-open (test-lines "* TODO Oil the gate") "inbox.org")
  (test-open (test-lines "* Errands" "** TODO Paint the gate"))
  (goto-char (point-max))
  (insert "Not saved yet.\n")
  (orgagent-inbox)
  (test-shown "*orgagent inbox*" "Errands")
  (should (test-answering t (test-press "1")))
  (test-shown "plan.org" "** TODO Oil the gate"))

(test-in-emacs the-latest-proposal-comes-first-and-accepting-offers-to-save
  (test-open (test-lines "* TODO Two") "b.org")
  (test-open (test-lines "* TODO One" "* TODO Three") "a.org")
  (dolist (title '("One" "Two" "Three"))
    (test-ask "edit" (list :queue t :operations
                           (json-encode (list :op "set-priority" :task title
                                              :priority "A")))))
  (goto-char (point-max))
  (insert "* Not saved yet\n")
  (orgagent-review)
  (test-shown "*orgagent review*" "Two")
  (should (string-match-p "edit Three\\(.\\|\n\\)*edit One\\(.\\|\n\\)*edit Two"
                          (buffer-string)))
  (should (= 2 (length (test-answering t (test-press "A")))))
  (test-shown "b.org" "[#A] Two"))

(test-in-emacs the-keys-for-dates-and-spans-work-in-the-plan
  (test-open (test-lines "* TODO One" "SCHEDULED: <2027-01-04 Mon>"
                         "* TODO Two"
                         "* Swim <2027-01-04 Mon 17:30-18:30>"))
  (let ((plan (current-buffer))
        (org-agenda-move-date-from-past-immediately-to-today nil))
    (test-plan-a-working-day)
    (should-not (test-has "Swim <"))
    (dolist (title '("One" "Two" "Swim"))
      (test-agenda-goto title)
      (test-press "S-<right>"))
    (should (= 3 (with-current-buffer plan
                   (how-many "<2027-01-05 Tue" (point-min)))))
    (test-press "f")
    (should (test-has "Tuesday 5 January"))
    (test-press "b")
    (should-not (test-has "Tuesday 5 January"))
    (test-press "v w")
    (should (test-has "Sunday 10 January"))
    (should-error (test-press "l") :type 'user-error)))
