"""Close reasons, and work that was abandoned under a done keyword."""

import pytest

from orgagent.plan.abandonment import is_abandoned
from orgagent.plan.outcomes import close_reason
from orgagent.workspace.config import Config
from orgagent.workspace.workspace import Workspace


@pytest.fixture
def task_with(write):
    def task_with(body, title="Add a cache"):
        plan = write(f"* DONE {title}\n{body}\n")
        return Workspace(Config()).snapshot([plan]).forest.roots[0].children[0]

    return task_with


@pytest.mark.parametrize("name", ["CLOSE_REASON", "Closed-Reason", "RESOLUTION", "DONE_NOTE"])
def test_a_property_gives_the_close_reason(task_with, name):
    assert close_reason(task_with(f":PROPERTIES:\n:{name}: It works.\n:END:")) == "It works."


@pytest.mark.parametrize(
    "body",
    [
        ":PROPERTIES:\n:RESOLUTION: wontfix\n:END:",
        "- CLOSING NOTE [2027-01-01 Fri 10:00] \\\\\n  No longer needed.",
        "Pages load slowly.\n\nSuperseded by the new index.",
        "Pages load slowly.\n\nThis was abandoned, as the pages are fast enough.",
        "We decided not to add a cache.",
    ],
)
def test_a_done_task_may_say_that_it_was_given_up(task_with, body):
    assert is_abandoned(task_with(body))


@pytest.mark.parametrize(
    "body",
    [
        "Duplicate rows appear in the list.",
        "Cancelled orders are still charged.",
        "Outcome: dropped the old table, and pages load at once.",
        "We decided not to use Redis.",
        "- [X] Warm it at night?\n  Not needed.",
        "- Keys expire daily\n- Skipped: the admin pages",
    ],
)
def test_the_same_words_about_something_else_do_not(task_with, body):
    assert not is_abandoned(task_with(body))


def test_a_second_keyword_in_the_title_gives_the_task_up(task_with):
    assert is_abandoned(task_with("", "CANCELED Add a cache"))
    assert not is_abandoned(task_with("", "Cancelled orders are still charged"))
    assert not is_abandoned(task_with("", "CANCELLED ORDERS ARE STILL CHARGED"))
