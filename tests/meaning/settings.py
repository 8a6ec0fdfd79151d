"""The settings that people change: in a file, in .dir-locals.el, and in their Emacs."""

from typing import NamedTuple

from tests.meaning.workspace import Option


class Keywords(NamedTuple):
    lines: tuple[str, ...]
    open: tuple[str, ...]
    done: tuple[str, ...]


USUAL_KEYWORDS = Keywords((), ("TODO",), ("DONE",))
KEYWORDS = (
    Keywords(
        ("#+TODO: TODO NEXT WAIT | DONE CANCELLED",),
        ("TODO", "NEXT", "WAIT"),
        ("DONE", "CANCELLED"),
    ),
    Keywords(
        ("#+TODO: TODO(t) WAIT(w@/!) | DONE(d!) KILL(k@)",), ("TODO", "WAIT"), ("DONE", "KILL")
    ),
    Keywords(
        ("#+SEQ_TODO: TODO | DONE", "#+SEQ_TODO: BUY(b) | BOUGHT(o!)"),
        ("TODO", "BUY"),
        ("DONE", "BOUGHT"),
    ),
    Keywords(("#+TYP_TODO: Fred Sara | DONE",), ("Fred", "Sara"), ("DONE",)),
    Keywords(("#+todo: TODO(t!) HOLD(h/!) FAILED DONE",), ("TODO", "HOLD", "FAILED"), ("DONE",)),
)

# "Summary of In-Buffer Settings", and the export settings. A file takes at most one of a group.
IN_FILE = (
    ("#+TITLE: Notes",),
    ("#+CATEGORY: house", "#+CATEGORY: office"),
    ("#+FILETAGS: :home:", "#+FILETAGS: :work:urgent:", "#+filetags: draft"),
    (
        "#+ARCHIVE: ::* Archive",
        "#+ARCHIVE: %s_archive::* From %s",
        "#+ARCHIVE: old/%s_archive::",
        "#+ARCHIVE: done.org::*** Finished",
        "#+ARCHIVE: %s_archive::datetree/",
        "#+ARCHIVE: %s_archive::datetree/* Finished",
    ),
    (
        "#+TAGS: work(w) home(h) urgent",
        "#+TAGS: { work home } urgent",
        "#+TAGS: [ place : work home ] [ all : place {urg.+} ]",
    ),
    ("#+PRIORITIES: A E C", "#+PRIORITIES: A C A", "#+PRIORITIES: 1 12 5"),
    (
        "#+PROPERTY: OWNER Ann",
        "#+PROPERTY: OWNER Ann\n#+PROPERTY: OWNER+ Bo",
        "#+PROPERTY: OWNER_ALL Ann Bo Cy",
    ),
    ("#+PROPERTY: header-args :tangle all.el", "#+PROPERTY: header-args:emacs-lisp :tangle yes"),
    ("#+COLUMNS: %25ITEM %OWNER %Effort{:}",),
    ("#+CONSTANTS: rate=2",),
    ("#+STARTUP: logdone", "#+STARTUP: lognotedone", "#+STARTUP: nologdone"),
    ("#+STARTUP: nologrepeat", "#+STARTUP: lognoterepeat"),
    ("#+STARTUP: logdrawer", "#+STARTUP: nologdrawer", "#+STARTUP: nologstatesreversed"),
    (
        "#+STARTUP: logreschedule logredeadline",
        "#+STARTUP: lognotereschedule",
        "#+STARTUP: logrefile",
    ),
    (
        "#+STARTUP: overview indent hidestars",
        "#+STARTUP: fnlocal align",
        "#+STARTUP: lognoteclock-out",
    ),
    ("#+EXCLUDE_TAGS: draft", "#+EXCLUDE_TAGS: draft noexport", "#+SELECT_TAGS: urgent"),
    (
        "#+OPTIONS: toc:nil ^:{} H:2",
        "#+OPTIONS: tasks:todo",
        "#+OPTIONS: arch:nil <:nil",
        "#+OPTIONS: d:nil |:nil",
        "#+OPTIONS: p:t c:t",
    ),
    ("#+bibliography: works.bib", "#+LANGUAGE: de", "#+LATEX_HEADER: \\usepackage{url}"),
)


# Org reads these when a command runs, so a file or a folder can have its own.
LOCAL_OPTIONS = (
    Option("org-log-done", "time"),
    Option("org-log-done", "note"),
    Option("org-log-repeat", "nil"),
    Option("org-log-into-drawer", "t"),
    Option("org-log-into-drawer", '"NOTES"'),
    Option("org-log-states-order-reversed", "nil"),
    Option("org-log-redeadline", "time"),
    Option("org-log-reschedule", "time"),
    Option("org-todo-repeat-to-state", "t"),
    Option("org-archive-location", '"all.org_archive::* %s"'),
    Option("org-attach-id-dir", '"files/"'),
    Option("org-hierarchical-todo-statistics", "nil"),
    Option("org-checkbox-hierarchical-statistics", "nil"),
    Option("org-tags-exclude-from-inheritance", '("urgent")'),
    Option("org-export-exclude-tags", '("draft")'),
)

OPTIONS = (
    *LOCAL_OPTIONS,
    Option("org-todo-keywords", '((sequence "TODO(t)" "NEXT(n!)" "|" "DONE(d)" "CANCELLED(c@)"))'),
    Option("org-todo-keywords", '((sequence "TODO" "DONE") (type "Fred" "Sara" "|" "FINISHED"))'),
    Option("org-provide-todo-statistics", "all-headlines"),
    Option("org-extend-today-until", "4"),
    Option("org-use-effective-time", "t"),
    Option("org-use-tag-inheritance", "nil"),
    Option("org-use-tag-inheritance", '("work" "draft")'),
    Option("org-use-tag-inheritance", '"^[hw]"'),
    Option(
        "org-tag-alist",
        '((:startgrouptag) ("place") (:grouptags) ("work") ("home") (:endgrouptag))',
    ),
    Option("org-tag-persistent-alist", '(("urgent" . ?u))'),
    Option("org-odd-levels-only", "t"),
)
