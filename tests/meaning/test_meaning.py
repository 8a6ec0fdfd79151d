"""Real Emacs judges random edits. To try one seed, set ORGAGENT_SEED."""

import os
from collections import Counter
from datetime import datetime

import pytest

from tests.meaning.emacs import Emacs
from tests.meaning.operations.in_place import Recount
from tests.meaning.shrinking import describe
from tests.meaning.trial import Trial
from tests.meaning.workspace import Workspace, write_files
from tests.support import EMACSEN
from tests.support.faults import SOAK

# A workspace takes ten operations, and some of those are undone.
WORKSPACES_PER_BATCH = 50 if SOAK else 30
BATCHES = 10 if SOAK else 1
MOST_REFUSED = 0.2
LEAST_APPLIED = 0.55


@pytest.fixture(scope="module")
def emacs(tmp_path_factory):
    assert EMACSEN, "these tests need Emacs; `make test` installs it"
    with Emacs(EMACSEN[-1], tmp_path_factory.mktemp("emacs")) as running:
        yield running


@pytest.fixture
def trial(emacs, tmp_path):
    return Trial(emacs, tmp_path.resolve() / "trial")


@pytest.mark.parametrize("batch", range(BATCHES))
def test_only_what_an_operation_declares_changes(trial, batch, record_property):
    seeds = range(batch * WORKSPACES_PER_BATCH, (batch + 1) * WORKSPACES_PER_BATCH)
    chosen = os.environ.get("ORGAGENT_SEED")
    for seed in [int(chosen)] if chosen else seeds:
        if failure := trial.run_seed(seed):
            pytest.fail(describe(trial, failure), pytrace=False)
    if chosen:
        return

    outcomes = Counter(outcome for _, outcome in trial.counts.elements())
    record_property("operations judged by Emacs", outcomes.total())
    record_property("operations applied", outcomes["applied"])
    record_property("operations refused", outcomes["refused"])
    # Refusing, or doing nothing, would keep every meaning too.
    assert outcomes["refused"] <= MOST_REFUSED * outcomes.total()
    assert outcomes["applied"] >= LEAST_APPLIED * outcomes.total()
    often_refused = {
        name
        for (name, outcome), times in trial.counts.items()
        if outcome == "refused" and times > 4
    }
    assert [name for name in often_refused if not trial.counts[name, "applied"]] == []


PLAN = """\
#+PROPERTY: OWNER Ann
#+MACRO: who Ann
* TODO Call e1x :work:
SCHEDULED: <2027-01-04 Mon>
:PROPERTIES:
:ID: ab-first
:END:
CLOCK: [2027-01-03 Sun 09:00]--[2027-01-03 Sun 10:00] =>  1:00
** Pay e2x
See [[id:ab-first]] and {{{who}}}[fn:1].
#+INCLUDE: "part.inc"
#+begin_src emacs-lisp :tangle out.el :noweb yes
<<part>>
#+end_src
* Write e3x
#+NAME: part
#+begin_src emacs-lisp
(part)
#+end_src

[fn:1] A note.


# Local Variables:
# org-log-done: time
# End:
"""


@pytest.mark.parametrize(
    ("old", "new", "noticed"),
    [
        ("who Ann", "who Bo", "export of e2x"),
        ("(part)", "(other)", "tangled of e2x"),
        ("2027-01-04 Mon>", "2027-03-01 Mon>", "agenda of e1x"),
        (":work:", ":home:", "tags of e2x"),
        ("OWNER Ann", "OWNER Bo", "inherited OWNER of e2x"),
        (":ID: ab-first", ":ID: ab-second", "links of e2x"),
        (":ID: ab-first", ":ID: ab-second", "attachments of e1x"),
        ("[fn:1] A", "[fn:2] A", "footnotes of e2x"),
        ("part.inc", "../part.inc", "includes of e2x"),
        ("10:00] =>", "11:00] =>", "clocked of e1x"),
        ("# End:\n", "# End:\n" + "# words\n" * 400, "local variables of a.org"),
    ],
    ids=lambda value: value[:24],
)
def test_an_undeclared_change_is_noticed(trial, old, new, noticed):
    files = {"a.org": PLAN.encode(), "part.inc": b"Words.\n", "data/ab/-first/scan.txt": b""}
    trial.open(Workspace(files, [], ["."], datetime(2027, 1, 4, 12)))
    before = trial.emacs.meaning(files)
    damaged = files | {"a.org": PLAN.replace(old, new).encode()}
    write_files(trial.root, damaged)
    faults = trial.judge(files, damaged, before, Recount(None))
    assert noticed in [fault.description.partition(":")[0] for fault in faults]
