"""`today` and the order of `next`, from the command line."""

import random
import shutil
import time
from datetime import date, timedelta
from itertools import pairwise

import pytest

from orgagent.agent.session import Session
from orgagent.commands import today as today_command
from orgagent.workspace.config import Config
from orgagent.workspace.workspace import Workspace
from tests.support import CASES

DAILY = CASES / "daily"
MONDAY = ("--today", "2027-01-04")


def task(title, planning="", effort=None, body="", **properties):
    if effort:
        properties["Effort"] = effort
    drawer = [f":{name}: {value}" for name, value in properties.items()]
    lines = [f"* {title}", planning, *([":PROPERTIES:", *drawer, ":END:"] if drawer else []), body]
    return "".join(f"{line}\n" for line in lines if line)


@pytest.fixture
def today(cli):
    return lambda *arguments: cli.json("today", *arguments, *MONDAY)


def items_of(result, day=0):
    return {item["title"]: item for item in result["days"][day]["items"]}


def hours_of(result, day=0):
    timed = [item for item in result["days"][day]["items"] if item["end"]]
    return [f"{item['start'][11:]}-{item['end'][11:]} {item['title']}" for item in timed]


def next_titles(cli, path):
    return [row["title"] for row in cli.json("next", path, "--all", *MONDAY)["tasks"]]


def test_what_is_scheduled_comes_before_far_deadlines(cli, today):
    path = DAILY / "scheduled-today.org"
    items = items_of(today(path))
    assert items["Pick up the parcel"]["start"] == "2027-01-04T17:30"
    assert items["Refund from the airline"]["kind"] == "follow-up"
    assert items["Submit expenses"]["start"] < items["Reply to Marco"]["start"]
    assert not {"Pay rent", "Renew car insurance"} & items.keys()
    assert next_titles(cli, path)[:3] == ["Submit expenses", "Reply to Marco", "Pick up the parcel"]


def test_appointments_put_a_deadline_at_risk(cli, today):
    path = DAILY / "appointments.org"
    (risk,) = today(path)["at_risk"]
    assert (risk["title"], risk["needs_minutes"], risk["has_minutes"]) == (
        "Write the report",
        720,
        0,
    )
    assert risk["ways_out"] == ['move "Offsite"', "ask for 11 January"]
    assert next_titles(cli, path) == ["Write the report"]


def test_warnings_and_delays_hold_tasks_back(cli, today):
    assert items_of(today(DAILY / "warning.org")).keys() == {"Renew the passport", "Oil the gate"}
    week = today(DAILY / "delay.org", "--days", 5)
    shown = [day for day in range(5) if "Chase the invoice" in items_of(week, day)]
    assert shown == [3]
    assert next_titles(cli, DAILY / "delay.org") == ["Oil the gate"]


def test_diary_expressions_are_read(cli, today):
    kinds = {title: item["kind"] for title, item in items_of(today(DAILY / "diary.org")).items()}
    assert kinds == {
        "one-off delay": "scheduled",
        "habit": "habit",
        "diary deadline": "deadline",
        "Tax return, warn 60 days": "deadline",
        "something active": "suggested",
    }
    assert "diary scheduled" not in next_titles(cli, DAILY / "diary.org")


@pytest.mark.parametrize(
    "lisp", ['(shell-command "touch ran")', "(diary-float", "(org-cyclic 0 1 1 1)"]
)
def test_other_lisp_is_left_out_with_a_warning(today, write, home, lisp):
    result = today(write(f"* Dates\n%%{lisp} Party\n"))
    assert not items_of(result)
    assert "only Emacs can evaluate" in result["warnings"][0]
    assert not (home / "ran").exists()


@pytest.mark.parametrize(
    ("name", "first"),
    [("far-deadline.org", "[#A]"), ("blocker-priority.org", "[#C] Find the ladder")],
)
def test_priority_beats_a_far_deadline_and_reaches_blockers(cli, name, first):
    assert first in cli("next", DAILY / name, *MONDAY).out.splitlines()[0]


def test_why_explains_the_same_order(cli):
    path = DAILY / "blocker-priority.org"
    answer = " ".join(cli("why", path, "--task", "ladder", *MONDAY).out.split())
    assert 'priority A of "Fix the leaking roof", which waits for it' in answer


def test_priority_reaches_subtasks_and_a_mentioned_date_holds_nothing_back(cli, write):
    path = write("* TODO Buy a gift\nIt is on <2027-01-16 Sat>.\n* TODO [#A] Roof\n** TODO Tiles\n")
    assert next_titles(cli, path) == ["Tiles", "Buy a gift"]


def test_captures_are_offered_only_when_there_is_nothing_else(cli, today, write, home):
    write("* TODO Call the dentist\n", "inbox.org")
    assert next_titles(cli, home) == ["Call the dentist"]
    write("* TODO Oil the gate\n")
    result = cli.json("next", home)
    assert (len(result["tasks"]), result["more"], result["captures"]) == (1, 0, 1)
    assert items_of(today(home)).keys() == {"Oil the gate"}


def test_an_afternoon_plan_goes_on_with_what_is_clocked(today, write):
    clocks = "CLOCK: [2027-01-04 Mon 13:30]\nCLOCK: [2027-01-04 Mon 09:00]--[2027-01-04 Mon 10:00]"
    path = write(
        task("TODO [#A] Missed", "SCHEDULED: <2027-01-04 Mon 11:00-11:30>", "0:30")
        + task("TODO In hand", effort="2:00", body=clocks)
        + task("TODO Too long", "SCHEDULED: <2027-01-04 Mon>", "1:15")
        + task("Meeting", body="<2027-01-04 Mon 15:00-16:30>")
    )
    result = today(path, "--from", "2pm")
    assert hours_of(result) == ["14:00-14:30 In hand", "14:30-15:00 Missed", "15:00-16:30 Meeting"]
    assert result["days"][0]["free_minutes"] == 90
    assert not items_of(result)["Too long"]["fits"]


def test_a_deadline_takes_the_time_that_it_needs_from_a_priority(today, write):
    path = write(
        task("TODO [#A] Important", "SCHEDULED: <2027-01-04 Mon>", "8:00")
        + task("TODO Report", "DEADLINE: <2027-01-05 Tue -0d>", "14:00")
    )
    result = today(path, "--days", 2)
    assert hours_of(result) == ["09:00-11:00 Important", "11:00-17:00 Report"]
    assert hours_of(result, 1) == ["09:00-17:00 Report"]
    assert not result["at_risk"]


def test_work_that_waits_for_others_gets_no_time(today, write):
    path = write(
        task("WAITING Quote", ID="quote")
        + task("TODO Order", "SCHEDULED: <2027-01-04 Mon>", BLOCKER='ids("quote")')
        + task("TODO Theirs", allocate="sam")
    )
    result = today(path)
    assert not hours_of(result)
    assert 'waits for "Quote"' in items_of(result)["Order"]["reason"]


def test_accepting_is_one_change_that_leaves_repeaters_and_can_be_undone(cli, today, home):
    shutil.copytree(DAILY / "gtd", home, dirs_exist_ok=True)
    before = {path: path.read_bytes() for path in home.iterdir()}
    plan = today(home, "--days", 3)
    assert "+SCHEDULED" in cli("today", home, "--diff", *MONDAY).out
    assert {path: path.read_bytes() for path in home.iterdir()} == before

    accepted = today(home, "--days", 3, "--apply")
    assert accepted["applied"] and not accepted["refused"]
    assert "SCHEDULED: <2027-01-04 Mon 16:00-16:20>" in (home / "work.org").read_text()
    assert "SCHEDULED: <2026-12-20 Sun .+2m>" in (home / "personal.org").read_text()
    assert hours_of(today(home, "--days", 3)) == hours_of(plan)
    cli("undo")
    assert {path: path.read_bytes() for path in home.iterdir()} == before


ICS = """\
BEGIN:VCALENDAR
VERSION:2.0
BEGIN:VEVENT
UID:1
SUMMARY:Stand-up
DTSTART;TZID=America/New_York:20261228T030000
DTEND;TZID=America/New_York:20261228T040000
RRULE:FREQ=DAILY
EXDATE;TZID=America/New_York:20270105T030000
END:VEVENT
BEGIN:VEVENT
UID:2
SUMMARY:Birthday
DTSTART;VALUE=DATE:20270104
END:VEVENT
BEGIN:VEVENT
UID:3
SUMMARY:Called off
STATUS:CANCELLED
DTSTART:20270104T140000
DTEND:20270104T150000
END:VEVENT
BEGIN:VEVENT
UID:4
SUMMARY:Away
DTSTART;VALUE=DATE:20270106
DTEND;VALUE=DATE:20270108
END:VEVENT
END:VCALENDAR
"""


@pytest.fixture
def in_berlin(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        time.tzset()
        yield
    time.tzset()


def test_working_hours_and_calendar_files_decide_the_free_time(today, write, config, in_berlin):
    calendar = write(ICS, "work.ics")
    config(f'working_hours = ["09:00-12:00", "13:00-16:00"]\ncalendars = ["{calendar}"]')
    result = today(write(task("TODO Write", effort="3:00")), "--days", 5)
    assert [day["free_minutes"] for day in result["days"]] == [300, 360, 0, 0, 300]
    assert hours_of(result) == ["09:00-10:00 Stand-up", "10:00-12:00 Write", "13:00-14:00 Write"]
    assert items_of(result).keys() == {"Birthday", "Stand-up", "Write"}


@pytest.mark.parametrize("text", [None, "no calendar", ICS.replace("END:VCALENDAR", "")])
def test_a_calendar_that_cannot_be_read_is_named(today, write, config, home, text):
    if text:
        write(text, "work.ics")
    config(f'calendars = ["{home}/work.ics"]')
    result = today(write("* TODO Write\n"))
    assert "work.ics" in result["warnings"][0]
    assert hours_of(result)


@pytest.mark.parametrize(
    "line",
    [
        'working_hours = ["17:00-09:00"]',
        'working_hours = ["09:00-12:00", "11:00-14:00"]',
        'working_hours = ["09:00-12:00"]\nhours_per_day = 6',
    ],
)
def test_bad_working_hours_are_refused(cli, write, config, line):
    config(line)
    assert "config.toml" in cli("today", write("* TODO Write\n"), code=2).err


def test_horizons_forecasts_and_levelling_count_appointments(cli, write):
    work = task("TODO One", "SCHEDULED: <2027-01-04 Mon>", "4:00")
    work += task("TODO Two", "SCHEDULED: <2027-01-04 Mon>", "4:00")
    free = write(work, "free.org")
    meetings = task("Offsite", body="<2027-01-04 Mon>--<2027-01-06 Wed>")
    meetings += task("Course", body="<2027-01-07 Thu 09:00-13:00 +1d>")
    busy = write(work + meetings, "busy.org")

    def capacity(path):
        return cli.json("horizons", path, *MONDAY)["horizons"][0]["capacity_minutes"]

    assert (capacity(free), capacity(busy)) == (40 * 60, 8 * 60)
    assert cli.json("forecast", free, *MONDAY)["finish"]["p50"] <= "2027-01-05"
    assert cli.json("forecast", busy, *MONDAY)["finish"]["p50"] >= "2027-01-08"
    cli("replan", busy, "--apply", *MONDAY)
    dates = [row["scheduled"] for row in cli.json("tree", busy)["headlines"] if row["scheduled"]]
    assert dates == ["2027-01-07", "2027-01-08"]


def random_plan(chance):
    """The text of some tasks and meetings, and the title of what each task waits for."""
    text = ""
    blockers = {}
    for number in range(12):
        day = date(2027, 1, 4) + timedelta(chance.randrange(5))
        if chance.random() < 0.3:
            hour = chance.randrange(8, 17)
            text += task("Meeting", body=f"<{day} {hour}:15-{hour + 1}:40>")
        planning = chance.choice(["", f"DEADLINE: <{day}>", f"SCHEDULED: <{day}>"])
        properties = {"ID": f"t{number}"}
        if number and chance.random() < 0.4:
            blockers[f"t{number}"] = f"t{chance.randrange(number)}"
            properties["BLOCKER"] = f'ids("{blockers[f"t{number}"]}")'
        effort = chance.choice(["0:20", "1:00", "2:30", "9:00"])
        text += task(f"TODO t{number}", planning, effort, **properties)
    return text, blockers


@pytest.mark.parametrize("seed", range(25))
def test_a_week_keeps_to_appointments_order_and_dates(cli, today, write, seed):
    text, blockers = random_plan(random.Random(seed))
    path = write(text)
    result = today(path, "--days", 5)
    timed = [item for day in result["days"] for item in day["items"] if item["end"]]
    blocks = [item for item in timed if item["planned"]]
    assert all(one["end"] <= other["start"] for one, other in pairwise(blocks))
    for block in blocks:
        for meeting in timed:
            is_apart = meeting["end"] <= block["start"] or block["end"] <= meeting["start"]
            assert meeting["planned"] or is_apart

    rows = {row["title"]: row for row in cli.json("tree", path)["headlines"]}

    def is_done_by(title, moment):
        own = [block for block in blocks if block["title"] == title and block["end"] <= moment]
        minutes = sum(minute_of(block["end"]) - minute_of(block["start"]) for block in own)
        return minutes == rows[title]["effort_minutes"]

    for block in blocks:
        assert block["start"] >= (rows[block["title"]]["scheduled"] or "")
        if blocker := blockers.get(block["title"]):
            assert is_done_by(blocker, block["start"])
    at_risk = {risk["title"] for risk in result["at_risk"]}
    for title, row in rows.items():
        if row["deadline"]:
            assert is_done_by(title, f"{row['deadline']}T24") != (title in at_risk)


def minute_of(moment):
    return int(moment[11:13]) * 60 + int(moment[14:16])


def test_next_passes_on_the_audits_doubts(cli, write):
    path = write("* TODO Tidy the repo\n- [X] Remove the logs\n- [X] Sort the scripts\n")
    (row,) = cli.json("next", path)["tasks"]
    assert [doubt["rule"] for doubt in row["doubts"]] == ["looks-done"]
    assert "    but every box in it is ticked" in cli("next", path).out


def test_an_agent_sees_only_the_hours_of_calendar_events(write):
    calendar = write(ICS, "work.ics")
    config = Config(paths=(str(write("* TODO Write\n")),), calendars=(str(calendar),))
    session = Session(config, Workspace(config), date(2027, 1, 6), shared=True)
    result = today_command.today(session, today_command.TodayRequest())
    assert {(item.file, item.title) for item in result.days[0].items} == {("", "Busy")}
    assert result.days[0].free_minutes == 0


def test_the_steps_of_an_ordered_project_are_planned_in_turn(today, write):
    steps = "".join(f"*{task(f'TODO Step {number}', effort='3:00')}" for number in (1, 2, 3))
    result = today(write(task("TODO Project", "DEADLINE: <2027-01-04 Mon>", ORDERED="t") + steps))
    assert hours_of(result) == ["09:00-12:00 Step 1", "12:00-15:00 Step 2", "15:00-17:00 Step 3"]
    assert [(risk["title"], risk["needs_minutes"]) for risk in result["at_risk"]] == [
        ("Project", 540)
    ]


def test_absurd_dates_efforts_and_cycles_are_no_error(today, write):
    path = write(
        task("TODO a", "SCHEDULED: <9999-12-31 23:59 -999999y> DEADLINE: <0001-01-01 +1m -999y>")
        + task("TODO b", "SCHEDULED: <2027-01-04 29:30>", "99999999y")
        + task("TODO c", "DEADLINE: <2027-01-05>", "99999999y")
        + task("d", body="<2027-02-30>--<2027-13-01>\n%%(diary-float t 1 99999999999)\n%%(and)")
        + task("TODO e", "DEADLINE: <2027-01-05>", ID="e", BLOCKER='ids("f")')
        + task("TODO f", ID="f", BLOCKER='ids("e")')
    )
    assert [risk["title"] for risk in today(path, "--days", 2)["at_risk"]] == ["c"]


def test_one_long_job_does_not_make_every_errand_long(today, write):
    path = write(task("DONE Paint the walls", effort="4:00") + task("TODO Call the plumber"))
    assert hours_of(today(path)) == ["09:00-10:00 Call the plumber"]


def test_next_counts_the_captures_that_inbox_files(cli):
    filed = cli.json("inbox", DAILY / "gtd", *MONDAY)["items"]
    assert cli.json("next", DAILY / "gtd", *MONDAY)["captures"] == len(filed) == 6


def test_a_need_that_rests_on_stand_ins_is_called_a_guess(today, write):
    meeting = task("Workshop", "<2027-01-04 Mon 09:00-16:30>")
    due = "DEADLINE: <2027-01-04 Mon>"
    result = today(write(meeting + task("TODO Report", due) + task("TODO Slides", due, "2:00")))
    reasons = {risk["title"]: risk["reason"] for risk in result["at_risk"]}
    assert "needs 1:00 (a guess)" in reasons["Report"]
    assert "needs 2:00 and" in reasons["Slides"]


def test_work_that_is_offered_comes_with_its_doubts(cli, today, write):
    plan = write("* TODO Ship it\n- [X] build\n- [X] upload\n* TODO Oil the gate\n")
    items = items_of(today(plan))
    assert [doubt["rule"] for doubt in items["Ship it"]["doubts"]] == ["looks-done"]
    assert items["Oil the gate"]["doubts"] == []
    assert "  but " in cli("today", plan, *MONDAY).out


def test_in_the_evening_the_day_is_said_to_be_over(cli, write):
    plan = write(task("TODO Oil the gate"))
    shown = cli("today", plan, *MONDAY, "--from", "20:00").out
    assert "the working day is over" in shown and "--days 2" in shown
    assert "is over" not in cli("today", plan, *MONDAY, "--from", "16:00").out


def test_a_later_day_says_what_is_due_then(today, write):
    result = today(write(task("TODO Renew", "DEADLINE: <2027-01-06 Wed>")), "--days", "3")
    assert items_of(result, 2)["Renew"]["reason"].startswith("due that day")


def test_an_appointment_does_not_repeat_the_stamp_in_its_headline(cli, write):
    plan = write("* Swim <2026-12-28 Mon 17:30-18:30 +1w>\n")
    assert "17:30-18:30  Swim" in [
        line.strip() for line in cli("today", plan, *MONDAY).out.split("\n")
    ]


@pytest.mark.parametrize(
    ("stamp", "start"), [("2027-01-04 Mon 07:00", "10:00"), ("2027-01-03 Sun 20:00", "09:00")]
)
def test_a_habit_keeps_its_hour(today, write, stamp, start):
    plan = write(task("TODO Cello", f"SCHEDULED: <{stamp} .+1d>", "0:30", STYLE="habit"))
    (item,) = today(plan, "--from", start)["days"][0]["items"]
    assert (item["start"][11:], item["planned"]) == (stamp[-5:], False)


def test_delegated_work_is_chased_and_not_planned(today, write):
    text = "#+TODO: TODO DELEG | DONE\n" + task("DELEG Post it", "SCHEDULED: <2027-01-04 Mon>")
    assert items_of(today(write(text)))["Post it"]["kind"] == "follow-up"


def test_doctor_names_the_keywords_that_are_planned_as_work_for_want_of_a_meaning(cli, write):
    plan = write("#+TODO: TODO THEIRS UNUSED | DONE\n* THEIRS Post the advert\n* TODO Mine\n")
    assert "your own open work: THEIRS; " in cli("doctor", plan).out


@pytest.mark.parametrize(
    ("first", "reason"),
    [
        ("<2027-01-07 Thu>", 'scheduled today; waits for "Move"'),
        ("<2027-01-04 Mon 14:00-15:00>", 'scheduled today; waits for "Move"'),
        ("<2027-01-04 Mon 10:00-11:00>", "scheduled today"),
        ("<2027-01-04 Mon>", "scheduled today"),
    ],
)
def test_a_set_time_says_what_it_will_still_wait_for(today, write, first, reason):
    move = task("TODO Move", f"SCHEDULED: {first}", ID="m")
    sell = task("TODO Sell", "SCHEDULED: <2027-01-04 Mon 12:00-12:30>", BLOCKER='ids("m")')
    assert items_of(today(write(move + sell)))["Sell"]["reason"] == reason


@pytest.mark.parametrize(("day", "rounds"), [("2027-01-05", [1, 3]), ("2027-01-03", [0, 2])])
def test_a_habit_keeps_its_hour_on_later_days(today, write, day, rounds):
    plan = write(task("TODO Run", f"SCHEDULED: <{day} 07:00 .+2d/3d>", "0:40", STYLE="habit"))
    result = today(plan, "--days", "4")
    for number in range(4):
        assert hours_of(result, number) == (["07:00-07:40 Run"] if number in rounds else [])


def test_a_late_routine_keeps_its_hour_on_its_own_weekday(today, write):
    plan = write(task("TODO Review", "SCHEDULED: <2026-12-28 Mon 16:00 ++1w>", "0:45"))
    assert hours_of(today(plan)) == ["16:00-16:45 Review"]


@pytest.mark.parametrize(
    "stamp",
    ["2027-01-04 13:30-16:00", "2027-01-04 13:30 +1w", "2027-01-05 13:30-16:00", "2027-01-20"],
)
def test_a_task_that_was_begun_early_goes_on(today, write, stamp):
    exams = task("TODO Mark", f"SCHEDULED: <{stamp}>", "2:30", "CLOCK: [2027-01-04 Mon 09:00]")
    result = today(write(exams + task("TODO Invite")), "--from", "09:05", "--days", "2")
    assert hours_of(result) == ["09:05-11:30 Mark", "11:30-12:30 Invite"]
    assert hours_of(result, 1) == []


def test_a_risk_names_the_step_that_starts_too_late(today, write):
    goal = task("TODO Paint the room", "DEADLINE: <2027-01-21 Thu>")
    early = "*" + task("TODO Clear it", effort="2:00")
    late = "*" + task("TODO Paint the walls", "SCHEDULED: <2027-01-21 Thu>", "12:00")
    parcel = task("TODO Return the parcel", "DEADLINE: <2027-01-05 Tue>", "0:30")
    (risk,) = today(write(goal + early + late + parcel))["at_risk"]
    assert risk["message"] == (
        "due 21 January, has too little time from 21 January on. "
        'Schedule "Paint the walls" before 21 January or ask for 22 January.'
    )
