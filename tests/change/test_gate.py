"""Each invariant refuses an operation that breaks it, and the file stays as it was."""

import pytest

from orgagent.api import AddNote, Archive, SetState, ref
from orgagent.change.operations.base import Operation
from orgagent.errors import Refused, Stale
from tests.support import replace
from tests.support.operating import apply, task

PLAN = """\
* TODO Goal :plan:
** DONE Old
:PROPERTIES:
:CUSTOM_ID: old
:END:
** TODO Job :x:
DEADLINE: <2027-02-01 Mon>
:PROPERTIES:
:DONE_WHEN: it works
:END:
first line
see [[#old]]
** TODO Off
:PROPERTIES:
:AGENT: off
:END:
*** TODO Inner
:PROPERTIES:
:AGENT: on
:END:
** TODO Secret :crypt:
"""


class Rogue(Operation, frozen=True):
    """An operation with a bug, or with bad intent."""

    old: str
    new: str
    declares: tuple | None = ()

    def apply(self, draft):
        node = draft.node(draft.task(self.task))
        entry = node.entry if self.declares is None else draft.edit(node, self.declares)
        assert self.old in entry.text
        entry.text = entry.text.replace(self.old, self.new)


@pytest.mark.parametrize(
    ("title", "rogue", "message"),
    [
        ("Job", ("first", "1st", None), "no target"),
        ("Job", ("first line\n", ""), "lose a line"),
        ("Job", (" :x:", ""), "lose its tag x"),
        ("Job", ("Job", "Work"), "lose its title"),
        ("Job", ("02-01", "03-01"), "lose its DEADLINE"),
        ("Job", ("first line\n", "first line\n** TODO Smuggled\n"), "headline by accident"),
        ("Job", ("** TODO", "*** TODO"), "wrong parent"),
        ("Old", (": old", ": new", ("property CUSTOM_ID",)), "link .* broken"),
        ("Inner", ("TODO", "DONE", ("keyword",)), "closed to orgagent"),
        ("Secret", ("TODO", "DONE", ("keyword",)), "closed to orgagent"),
    ],
)
def test_refusals(write, title, rogue, message):
    plan = write(PLAN)
    with pytest.raises(Refused, match=message):
        apply(plan, lambda forest: [Rogue(ref(task(forest, title)), *rogue)])
    assert plan.read_text() == PLAN


@pytest.mark.parametrize(
    ("title", "rogue"),
    [
        ("Job", ("02-01", "03-01", ("DEADLINE",))),
        ("Job", ("it works", "whenever", ("property DONE_WHEN",))),
        ("Goal", ("Goal", "Another goal", ("title",))),
    ],
)
def test_some_changes_need_a_person(write, title, rogue):
    plan = write(PLAN)
    with pytest.raises(Refused, match="without review"):
        apply(plan, lambda forest: [Rogue(ref(task(forest, title)), *rogue)], reviewed=False)
    apply(plan, lambda forest: [Rogue(ref(task(forest, title)), *rogue)], reviewed=True)
    assert rogue[1] in plan.read_text()


def test_a_model_may_cancel_but_never_finish(write):
    plan = write(PLAN)
    with pytest.raises(Refused, match="done by a model"):
        apply(plan, lambda forest: [SetState(ref(task(forest, "Job")), "done")], actor="model")
    apply(plan, lambda forest: [SetState(ref(task(forest, "Job")), "cancelled")], actor="model")
    assert ":x:cancelled:" in plan.read_text()


def test_facts_must_still_stand_but_other_edits_do_not_matter(write):
    plan = write(PLAN)

    def note(forest):
        return [AddNote(ref(task(forest, "Job")), "hello")]

    with pytest.raises(Stale):
        apply(plan, note, meanwhile=lambda: replace(plan, "first line", "new line"))
    apply(plan, note, meanwhile=lambda: replace(plan, "Goal", "Renamed goal"))
    assert "Renamed goal" in plan.read_text() and "hello" in plan.read_text()


def test_archiving_keeps_what_a_relative_finder_meant(cli, write, home):
    plan = write(
        "* Top\n** TODO First\n** DONE Second\n** TODO Third\n"
        ":PROPERTIES:\n:BLOCKER: previous-sibling\n:END:\n"
    )
    apply(plan, lambda forest: [Archive(ref(task(forest, "Top")), (ref(task(forest, "Second")),))])
    (archived,) = cli.json("tree", home / "plan.org_archive")["headlines"]
    assert f':BLOCKER:  ids("{archived["id"]}")' in plan.read_text()
    assert [task["title"] for task in cli.json("next", plan)["tasks"]] == ["First", "Third"]


def test_a_finder_that_cannot_be_restated_stops_the_move(write):
    blocker = ":PROPERTIES:\n:BLOCKER: previous-sibling todo-state?(TODO)\n:END:\n"
    plan = write("* Top\n** TODO First\n** DONE Second\n** TODO Third\n" + blocker)
    with pytest.raises(Refused, match="wait for something else"):
        apply(
            plan, lambda forest: [Archive(ref(task(forest, "Top")), (ref(task(forest, "Second")),))]
        )
