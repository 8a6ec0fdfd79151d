"""Options of single operations: hours for a date, tasks that wait for new ones, and guesses."""

from datetime import date, datetime, time

import msgspec
import pytest

from orgagent.api import AddNote, AddTasks, SetDate, SetState, Step, propose, ref
from orgagent.change.gate import check
from orgagent.errors import Refused
from orgagent.plan.dependencies import DependencyGraph
from tests.change.test_states import edited
from tests.support.operating import apply, forest_of, task

NOW = datetime(2027, 1, 4, 9, 0)
DAY = date(2027, 1, 5)


@pytest.mark.parametrize(
    ("old", "end", "new"),
    [
        ("", None, "<2027-01-05 Tue 13:00>"),
        ("<2027-01-01 Fri>", time(13, 20), "<2027-01-05 Tue 13:00-13:20>"),
        ("<2027-01-01 Fri 9:00-11:00 +1w -2d>", None, "<2027-01-05 Tue 13:00 +1w -2d>"),
    ],
)
def test_a_date_can_be_given_hours(old, end, new):
    text = "* TODO Job\n" + (f"SCHEDULED: {old}\n" if old else "")
    after = edited(text, lambda job: SetDate(job, "SCHEDULED", DAY, start=time(13), end=end))
    assert after == f"* TODO Job\nSCHEDULED: {new}\n"


def test_hours_need_a_day_and_a_start():
    with pytest.raises(Refused, match="no start"):
        edited("* TODO Job\n", lambda job: SetDate(job, "SCHEDULED", DAY, end=time(13)))
    with pytest.raises(Refused, match="needs a day"):
        edited("* TODO Job\n", lambda job: SetDate(job, "SCHEDULED", None, start=time(13)))


def test_only_chosen_hours_may_go_on_a_full_day(write, config):
    config("hours_per_day = 4\n")
    effort = ":PROPERTIES:\n:Effort: 3:00\n:END:\n"
    path = write(f"* TODO Busy\nSCHEDULED: <2027-01-05 Tue>\n{effort}* TODO Job\n{effort}")

    def schedule(actor, start):
        def make(forest):
            return [SetDate(ref(task(forest, "Job")), "SCHEDULED", DAY, start=start)]

        apply(path, make, now=NOW, actor=actor)

    for actor, start in (("user", None), ("model", time(13))):
        with pytest.raises(Refused, match="over the limit"):
            schedule(actor, start)
    schedule("user", time(13))
    assert "<2027-01-05 Tue 13:00>" in path.read_text()


def test_existing_tasks_can_wait_for_new_ones(write):
    path = write("* TODO Party\n** TODO Send invitations\n")

    def add_for(title):
        def make(forest):
            steps = (Step("Book the library"),)
            waiting = (ref(task(forest, title)),)
            return [AddTasks(ref(task(forest, "Party")), steps, needed_by=waiting)]

        apply(path, make)

    with pytest.raises(Refused, match="its own subtask"):
        add_for("Party")
    add_for("Send invitations")
    forest = forest_of(path)
    unmet = forest.derived(DependencyGraph).unmet(task(forest, "Send invitations"))
    assert [each.target.name for each in unmet] == ["Book the library"]


def test_a_guess_needs_review(write):
    forest = forest_of(write("* TODO Job\n"))
    job = task(forest, "Job")
    proposal = propose("note", job, "test", [AddNote(ref(job), "It looks done.")])
    guess = msgspec.structs.replace(proposal, guess=True)
    assert proposal.safe and not guess.safe
    with pytest.raises(Refused, match="is a guess"):
        check(forest, [guess], NOW, reviewed=False)
    assert check(forest, [guess], NOW, reviewed=True)


def test_a_log_item_goes_on_over_an_inline_task():
    """Org's lists do so, and it puts the newest item after the end of the last."""
    stars = "*" * 15
    inline = f"{stars} TODO Aside\nSaid in passing.\n{stars} END\n"
    settings = "#+TODO: TODO | DONE(!)\n#+STARTUP: nologstatesreversed nologdrawer\n"
    text = f"{settings}* TODO Job\n{inline}"
    lines = edited(text, lambda job: SetState(job, "done", "fine")).splitlines()
    assert lines[3].startswith('- State "DONE"')
    assert lines[4:7] == inline.splitlines()
    assert lines[7].startswith("- Note taken on")
