"""What is kept of one file's times must follow a save in another file."""

from datetime import date, datetime

from orgagent.agent.session import Session
from orgagent.plan.timeline import timeline
from orgagent.workspace.config import Config
from orgagent.workspace.workspace import Workspace
from tests.support import replace

SCRIPT = "* TODO Write\n:PROPERTIES:\n:ID: script\n:END:\n"
SHOW = """* TODO Rehearse
DEADLINE: <2027-01-20 Wed>
:PROPERTIES:
:Effort: 2d
:BLOCKER: ids(script)
:END:
"""


def ready_with_deadlines(session, folder):
    forest = session.read([folder]).forest
    times = timeline(forest, session.now(), session.config.calendar)
    ready = times.ready(forest.roots, session.now())
    return {task.name: f"{times.due(task)}"[:10] for task in ready}


def test_blocks_and_deadlines_come_and_go_with_saves_in_another_file(write, home):
    script, show = write(SCRIPT, "script.org"), write(SHOW, "show.org")
    session = Session(Config(), Workspace(Config()), date(2027, 1, 4))
    assert ready_with_deadlines(session, home) == {"Write": "2027-01-18"}
    replace(show, "2027-01-20 Wed", "2027-01-27 Wed")
    assert ready_with_deadlines(session, home) == {"Write": "2027-01-25"}
    replace(script, "TODO", "DONE")
    assert ready_with_deadlines(session, home) == {"Rehearse": "2027-01-27"}
    replace(script, "DONE", "TODO")
    assert ready_with_deadlines(session, home) == {"Write": "2027-01-25"}
    replace(show, ":BLOCKER: ids(script)\n", "")
    assert ready_with_deadlines(session, home) == {"Rehearse": "2027-01-27", "Write": "None"}


def test_a_question_about_another_day_does_not_drop_todays_answers(write, home):
    write(SCRIPT, "script.org")
    edited = write("* TODO Read\n", "other.org")
    session = Session(Config(), Workspace(Config()))

    def part_on(day):
        forest = session.read([home]).forest
        times = timeline(forest, datetime(2027, 1, day), session.config.calendar)
        return times.part_of(forest.with_id("script"))

    today, tomorrow = part_on(4), part_on(5)
    replace(edited, "Read", "Rest")
    assert (part_on(4), part_on(5)) == (today, tomorrow)
    assert (today.today.day, tomorrow.today.day) == (4, 5)
