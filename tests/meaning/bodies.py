"""What an entry can hold, in the order of the chapters of Org's manual.

In each piece, `@N` becomes a number of its own, `@FOLDER` the way to the top of the workspace, and
`@DAY`, `@PAST` and `@SOON` become dates.
"""

from typing import NamedTuple

PLAIN = (
    # Document Structure
    "Some words, @N of them.",
    "Grüße from the café, number @N.",
    "- apples @N\n- pears\n  1. ripe\n  2. [@5] green\n\n  more of them",
    "+ term @N :: what it means\n+ other :: something else",
    "  * a starred item @N\n  * another",
    ":DETAILS:\nIn a drawer, @N.\n:END:",
    "#+begin_quote\nSo they said, @N.\n#+end_quote",
    "#+BEGIN_CENTER\nIn the middle, @N.\n#+END_CENTER",
    "*************** TODO Inline @N\nSaid in passing.\n*************** END\nThe paragraph goes on.",
    "*************** DONE Inline @N :urgent:\nCLOSED: [@PAST 09:00]\n*************** END",
    "*************** Inline @N with no end\nThe paragraph goes on.",
    "*************** TODO Inline @N\nSCHEDULED: <@PAST +1w>\n*************** END",
    "\tIndented with a tab, @N.  ",
    "*bold* at the start of a line, @N.",
    # Tables
    "| [[file:@FOLDERshared/notes.txt]] | <@SOON> | [1/2] |",
    "| a | b |\n|---+---|\n| @N | 2 |\n#+TBLFM: $2=$1*2",
    "+---+---+\n| a | b |\n+---+---+",
    # Hyperlinks
    "See https://example.org/@N and <mailto:ann@example.org>.",
    "See [[https://example.org/a%20b/[1/2]][a page]] or [[https://example.org/@N]].",
    "See [[file:@FOLDERshared/notes.txt]] and [[file:@FOLDERshared/notes.txt::second][a line]].",
    "See file:@FOLDERshared/notes.txt and <file:@FOLDERshared/two words.txt>.",
    "See [[./@FOLDERshared/two words.txt][words]] in [[file+sys:@FOLDERshared/]].",
    "Written as =[[file:nowhere.txt]]= or ~file:nowhere.txt~, @N.",
    "See [[file:@FOLDERshared/notes.txt][a link that runs\nover two lines]].",
    "See [[https://example.org][file:@FOLDERshared/picture.png]].",
    # TODO Items
    "- [X] packed @N\n- [ ] posted\n- [-] paid [1/2]\n  - [X] deposit\n  - [ ] rest",
    "Steps [0%]\n1. [ ] first @N\n2. [X] second",
    # Properties and Columns
    "#+BEGIN: columnview :id local\n| ITEM |\n|------|\n| @N |\n#+END:",
    # Dates and Times
    "Meet on <@SOON 10:00-11:30>.",
    "Away <@DAY>--<@SOON>, as agreed on [@PAST].",
    "Every week from <@PAST 08:00 +1w>.",
    "<%%(diary-float t 1 1)>",
    "%%(diary-anniversary 1 5 1990) Birthday @N",
    "Written as =<@PAST +1d>= or [@PAST +1w].",
    "#+BEGIN: clocktable :scope subtree\n| Headline | Time |\n#+END:",
    "- 0:01:05 :: a timed note @N",
    # Markup for Rich Contents
    "*Bold* /slanted/ _lined_ +struck+ x^2 a_{i} \\alpha and a break\\\\\nat @N.",
    "#+begin_verse\nA line @N\n   and an indented one\n#+end_verse",
    "The range $[1/2]$ and \\([50%]\\), @N.\n\\begin{equation}\nx = [1/3]\n\\end{equation}",
    "#+begin_example\n,* TODO not a headline @N\nSCHEDULED: <@PAST +1d>\n"
    "[[file:nowhere.txt]] [1/2]\n#+end_example",
    "#+begin_example\n:PROPERTIES:\n:ID: quoted\n:END:\n#+TAGS: work\n#+end_example",
    ": fixed width @N [[file:nowhere.txt]] <@PAST +1d>",
    "#+CAPTION: A picture @N\n#+ATTR_HTML: :width 50%\n[[file:@FOLDERshared/picture.png]]",
    "-----",
    "An aside[fn::said in passing, @N].",
    # Exporting
    "#+TOC: headlines 1 local",
    '#+INCLUDE: "@FOLDERshared/part.inc"',
    '#+include: "@FOLDERshared/notes.txt" example :lines "1-2"',
    "In {{{title}}}, for {{{property(OWNER)}}}.",
    "# A comment @N, with [[file:@FOLDERshared/notes.txt]] and <@PAST +1d>",
    "#+begin_comment\nNot for export, @N.\n#+end_comment",
    "#+begin_export html\n<b>@N</b>\n#+end_export\n@@latex:\\newpage@@",
    "#+begin_aside\nA special block @N.\n#+end_aside",
    # Citation handling
    "As shown [cite:see @key p. @N].",
    # Working with Source Code
    "#+begin_src emacs-lisp\n(code @N)\n#+end_src",
    '#+begin_src emacs-lisp :tangle out.el\n(code @N\n      "[1/2] <@PAST +1d>")\n#+end_src',
    "#+HEADER: :tangle yes\n#+BEGIN_SRC emacs-lisp\n(code @N)\n#+END_SRC\n\n#+RESULTS:\n: @N",
    "#+begin_src org\n,* DONE Quoted @N\n,#+TODO: A | B\n[fn:1] Not a footnote.\n#+end_src",
    "Inline src_emacs-lisp{(list @N [1/2])} code.",
)


class Pair(NamedTuple):
    """Two pieces of one file, the second of which needs the first."""

    definition: str
    use: str


PAIRS = (
    Pair("A place <<target@N>> to come back to.", "Back to [[target@N]]."),
    Pair("A <<<radio@N>>> target.", "It mentions radio@N again."),
    Pair("#+NAME: table@N\n| 1 | @N |", "See [[table@N][the table]]."),
    Pair("#+NAME: table@N\n| 1 | @N |", "| 0 |\n#+TBLFM: $1=remote(table@N,@1$2)"),
    Pair(
        "#+NAME: table@N\n| 1 | @N |",
        "#+begin_src emacs-lisp :var x=table@N :tangle out.el\nx\n#+end_src",
    ),
    Pair("#+NAME: block@N\n#+begin_src emacs-lisp\n(part @N)\n#+end_src", "#+CALL: block@N()"),
    Pair(
        "#+NAME: block@N\n#+begin_src emacs-lisp\n(part @N)\n#+end_src",
        "#+begin_src emacs-lisp :noweb yes :tangle out.el\n(progn <<block@N>>)\n#+end_src",
    ),
    Pair(
        "#+begin_src emacs-lisp :noweb-ref piece@N\n(part @N)\n#+end_src",
        "#+begin_src emacs-lisp :noweb yes :tangle out.el\n(progn <<piece@N>>)\n#+end_src",
    ),
    Pair("#+begin_src emacs-lisp -n -r\n(line) (ref:line@N)\n#+end_src", "In [[(line@N)]]."),
    Pair("Named[fn:inline@N:in passing].", "As before[fn:inline@N]."),
)

# The definition of each of these goes at the top of the file, or now and then into an entry.
SETTING_PAIRS = (
    Pair("#+MACRO: greet@N Hello, $1", "{{{greet@N(you)}}}"),
    Pair("#+LINK: site@N https://example.org/%s", "See [[site@N:page]]."),
    Pair("#+LINK: shelf@N file:@FOLDERshared/%s", "See [[shelf@N:notes.txt]]."),
)

FOOTNOTES = (
    "A note, @N.",
    "A note on [[file:@FOLDERshared/notes.txt][notes]].",
    "One paragraph, @N.\n\nAnd a second.",
)

LOGS = (
    ":LOGBOOK:\nCLOCK: [@PAST 09:00]--[@PAST 10:30] =>  1:30\n:END:",
    ':LOGBOOK:\n- State "TODO"       from              [@PAST 08:00]\n'
    "CLOCK: [@PAST 09:00]--[@PAST 09:20] =>  0:20\n:END:",
    ":LOGBOOK:\n- Note taken on [@PAST 08:00] \\\\\n  Rang them.\n:END:",
    ":LOGBOOK:\nCLOCK: [@DAY 00:30]\n:END:",
    ":LOGBOOK:\n:END:",
    "CLOCK: [@PAST 09:00]--[@PAST 09:45] =>  0:45",
    '- State "TODO"       from              [@PAST 08:00]',
)

# Emacs ignores these for their place, and `tidy --repair` moves them.
STRAYS = ("Words first.\nDEADLINE: <@SOON>", "Words first.\n:PROPERTIES:\n:Effort: 0:10\n:END:")

# For planning lines. A range of days is left out, since Org's own commands garble one there.
STAMPS = (
    "<@DAY>",
    "<@SOON>",
    "<@PAST>",
    "<@SOON 09:30>",
    "<@SOON 09:30-11:00>",
    "<@SOON -2d>",
    "<@PAST +1w>",
    "<@PAST ++1w>",
    "<@PAST 08:00 .+2d>",
    "<@PAST +1m -3d>",
    "<@PAST +1w --2d>",
    "<@PAST .+2d/4d>",
    "<@PAST 22:00 ++12h>",
    "<2026-12-31 Thu +2m>",
    "<2024-02-29 Thu +1y>",
)

SHARED_ID = ":ID: ab-twice"

PROPERTIES = (
    ":OWNER: Bo",
    ":OWNER+: Cy",
    ":Effort: 1:30",
    ":CATEGORY: garden",
    ":ORDERED: t",
    ":STYLE: habit",
    ":COOKIE_DATA: todo recursive",
    ":COOKIE_DATA: checkbox",
    ":LOGGING: nil",
    ":LOGGING: DONE(!) logrepeat",
    ":LOG_INTO_DRAWER: NOTES",
    ":REPEAT_TO_STATE: NEXT",
    ":LAST_REPEAT: [2026-11-02 Mon 08:00]",
    ":SOURCE: with [[file:@FOLDERshared/notes.txt]]",
    ":NOBLOCKING: t",
    ":ARCHIVE: other.org_archive::* Elsewhere",
    ":header-args: :tangle part.el",
    ":header-args:emacs-lisp+: :tangle no",
    ":EXPORT_FILE_NAME: out",
    ":VISIBILITY: folded",
    ":EMPTY:",
    SHARED_ID,
)

TITLES = (
    "Call @KEY",
    "Pay @KEY",
    "buy @KEY at the café",
    "Write @KEY [/]",
    "[0%] Plan @KEY",
    "Check @KEY [1/3]",
    "Read @KEY about *this* and =that=",
    "Visit @KEY <@SOON>",
    "Open @KEY [[https://example.org][the page]]",
    "File @KEY in [[file:@FOLDERshared/notes.txt][the notes]]",
    "Pay @KEY\tin 円",
    "Sort @KEY: in/out, 50%",
)

SHARED_FILES = {
    "shared/notes.txt": b"first\nsecond\n",
    "shared/two words.txt": b"words\n",
    "shared/picture.png": b"picture\n",
    "shared/part.inc": b"Included words.\n",
}
