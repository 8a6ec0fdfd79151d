"""`week`: its facts, the status report, and the pass at a terminal."""

import pytest

from tests.support.terminal import at_terminal

TODAY = ("--today", "2027-01-08")
PLAN = """
    #+TODO: TODO WAITING SOMEDAY | DONE CANCELLED
    * TODO Launch
    ** DONE Draft
    CLOSED: [2027-01-05 Tue 10:00]
    CLOCK: [2026-12-31 Thu 23:00]--[2027-01-01 Fri 01:30] =>  2:30
    ** DONE Long ago
    CLOSED: [2026-12-20 Sun 10:00]
    ** CANCELLED Video
    CLOSED: [2027-01-05 Tue 10:00]
    ** TODO Print the programme
    SCHEDULED: <2027-01-06 Wed>
    :PROPERTIES:
    :Effort: 2:00
    :END:
    - Rescheduled from "[2027-01-20 Wed]" on [2027-01-03 Sun 09:00]
    - Rescheduled from "[2027-01-02 Sat]" on [2027-01-02 Sat 09:00]
    - Rescheduled from "[2026-12-28 Mon]" on [2026-12-29 Tue 09:00]
    ** WAITING Quote
    - State "WAITING"    from "TODO"       [2027-01-04 Mon 09:00]
    ** WAITING Permit
    - State "WAITING"    from "TODO"       [2026-12-09 Wed 09:00] \\\\
      They are REMARKABLY slow.
    * TODO Water plants
    SCHEDULED: <2027-02-11 Thu .+1m>
    - State "DONE"       from "TODO"       [2027-01-07 Thu 09:00]
    - State "DONE"       from "TODO"       [2027-01-03 Sun 09:00]
    * Workshop
    <2027-01-11 Mon 09:00-12:00>
    * CANCELLED Old idea
    ** TODO Leftover
    * Inbox
    ** TODO Print the launch posters
"""


@pytest.fixture
def plan(write):
    return write(PLAN)


def test_the_facts_of_the_week(cli, plan, write):
    archived = ":PROPERTIES:\n:ARCHIVE_TIME: 2027-01-06 Wed 10:00\n:ARCHIVE_OLPATH: Launch\n:END:\n"
    write(f"* DONE Logo\n{archived}", "plan.org_archive")
    week = cli.json("week", plan, *TODAY)
    finished = [(each["title"], each["project"], each["times"]) for each in week["finished"]]
    assert finished == [("Draft", "Launch", 1), ("Water plants", "plan", 2), ("Logo", "Launch", 1)]
    assert week["clocked_minutes"] == 90  # the part after midnight
    assert [(each["title"], each["postponed"]) for each in week["slipped"]] == [
        ("Print the programme", 2)
    ]
    waits = [(each["title"], each["days"]) for each in week["waiting"]]
    assert waits == [("Permit", 30), ("Quote", 4)]
    assert [each["title"] for each in week["inbox"]] == ["Print the launch posters"]
    assert [each["title"] for each in week["proposals"]] == ["Leftover"]
    days = {day["date"]: (day["load_minutes"], day["free_minutes"]) for day in week["coming"]}
    assert days["2027-01-08"] == (120, 480)
    assert days["2027-01-11"] == (0, 300)
    assert max(days) == "2027-01-17"


def test_since_widens_the_period_and_must_be_past(cli, plan):
    week = cli.json("week", plan, "--since", "2026-12-01", *TODAY)
    assert (len(week["finished"]), week["clocked_minutes"]) == (3, 150)
    assert "future" in cli("week", plan, "--since", "2027-02-01", *TODAY, code=2).err


@pytest.mark.parametrize("format", ["org", "markdown"])
def test_a_report_holds_nothing_private(cli, plan, write, format):
    clock = "CLOCK: [2027-01-05 Tue 09:00]--[2027-01-05 Tue 10:00] =>  1:00"
    done = f"CLOSED: [2027-01-05 Tue 10:00]\n{clock}\n"
    tasks = f"** DONE SECRET a\n{done}** WAITING SECRET b\n"
    tasks += "** TODO SECRET c\nDEADLINE: <2027-01-02>\n** TODO SECRET d\nDEADLINE: <2027-01-11>\n"
    write(f"* SECRET one :private:\n{tasks}* SECRET two :noexport:\n{tasks}", "more.org")
    origin = ":PROPERTIES:\n:ARCHIVE_OLPATH: SECRET one\n:ARCHIVE_ITAGS: private\n:END:\n"
    write(f"* DONE SECRET e\nCLOSED: [2027-01-05 Tue]\n{origin}", "more.org_archive")
    for flags in ((), ("--json",)):
        report = cli("week", ".", "--format", format, *flags, *TODAY).out
        assert "SECRET" not in report and "REMARKABLY" not in report
        assert "Draft (Tue 5 Jan)" in report and "Hours: 1:30" in report


def test_titles_stay_text_in_a_report(cli, write):
    title = "<img src=x> ![a](b) {{{time}}} src_sh{id} <2027-01-09 Sat>"
    plan = write(f"* DONE {title}\nCLOSED: [2027-01-05 Tue]\n")
    markdown = cli("week", plan, "--format", "markdown", *TODAY).out
    assert r"\<img src=x\> !\[a\](b)" in markdown
    org = cli("week", plan, "--format", "org", *TODAY).out
    assert not any(live in org for live in ("{{{", "src_sh", "<2027"))


def test_the_pass_is_left_and_resumed(cli, plan):
    first = at_terminal(["week", plan, *TODAY], [" ", "w", "c", "q"])
    assert "put off twice" in first
    assert "SCHEDULED: <2027-01-11 Mon>" in plan.read_text()
    assert "Permit\nSCHEDULED: <2027-01-15 Fri>" in plan.read_text()

    second = at_terminal(["week", plan, *TODAY], ["o", "1", "y", " "])
    assert "Permit" not in second.partition("Inbox")[0]
    assert "In all" in second and "The review is finished." in second
    assert "** TODO Quote" in plan.read_text()
    assert "** CANCELLED Leftover" in plan.read_text()
    assert plan.read_text().endswith("* Inbox\n")
    assert "What you did" in at_terminal(["week", plan, *TODAY], ["q"])


def test_putting_off_is_counted_where_org_logs_nothing(cli, write):
    plan = write("* TODO Print the programme\nSCHEDULED: <2027-01-06 Wed>\n")
    at_terminal(["week", plan, *TODAY], [" ", "w", " "])
    assert cli.json("week", plan, "--today", "2027-01-15")["slipped"][0]["postponed"] == 1


def test_putting_off_stops_at_the_deadline(write):
    plan = write("* TODO Send the form\nDEADLINE: <2027-01-09 Sat> SCHEDULED: <2027-01-06 Wed>\n")
    assert "when it is due" in at_terminal(["week", plan, *TODAY], [" ", "w", "q"])
    assert "SCHEDULED: <2027-01-09 Sat>" in plan.read_text()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("SCHEDULED: <2027-01-06 Wed 13:00-13:20>", "SCHEDULED: <2027-01-11 Mon>"),
        ("SCHEDULED: <2027-01-06 Wed 07:00 +1w>", "SCHEDULED: <2027-01-13 Wed 07:00 +1w>"),
        ("SCHEDULED: <2027-01-01 Fri 16:00 ++1w>", "SCHEDULED: <2027-01-15 Fri 16:00 ++1w>"),
        ("DEADLINE: <2027-01-01 Fri +1m>", "DEADLINE: <2027-02-01 Mon +1m>"),
        ("SCHEDULED: <2027-01-06 Wed .+1w>", "SCHEDULED: <2027-01-11 Mon .+1w>"),
        ("DEADLINE: <2027-01-06 Wed 17:00>", "DEADLINE: <2027-01-11 Mon 17:00>"),
    ],
)
def test_a_time_slot_stays_behind_but_not_the_hour_of_a_routine_or_deadline(write, before, after):
    plan = write(f"* TODO Send the form\n{before}\n")
    at_terminal(["week", plan, *TODAY], [" ", "w", "q"])
    assert after in plan.read_text()


def test_the_guessed_part_of_the_load_is_named(cli, write):
    plan = write("* TODO Send the form\nSCHEDULED: <2027-01-11 Mon>\n")
    assert "1:00 of it is a guess" in cli("week", plan, *TODAY).out


def test_work_with_only_a_deadline_takes_the_earliest_free_hours(cli, write):
    effort = ":PROPERTIES:\n:Effort: {}\n:END:\n".format
    report = "* TODO Report\nDEADLINE: <2027-01-13 Wed>\n" + effort("10:00")
    talk = "* TODO Talk\nSCHEDULED: <2027-01-08 Fri>\n" + effort("3:00")
    coming = cli.json("week", write(report + talk), *TODAY)["coming"]
    assert [day["load_minutes"] for day in coming[:6]] == [480, 0, 0, 300, 0, 0]
    assert [day["date"] for day in coming if day["tasks"]] == ["2027-01-08", "2027-01-13"]


def test_a_decision_is_shown_once(cli, write):
    shown = cli("week", write("* TODO Ship it\n- [X] build\n- [X] upload\n"), *TODAY).out
    assert shown.count("Ship it") == 1
    assert "Proposed: mark it done" in shown


def test_chasing_does_not_make_a_wait_younger(cli, write):
    plan = write("#+TODO: WAIT | DONE\n* WAIT New laptop\nOpened [2026-11-20 Fri].\n")
    at_terminal(["week", plan, *TODAY], [" ", "c", "q"])
    assert "Chased" in plan.read_text()
    assert cli.json("week", plan, "--today", "2027-01-09")["waiting"][0]["days"] == 50


@pytest.mark.parametrize("key", ["y", "n"])
def test_a_decision_that_is_taken_back_is_asked_again(write, key):
    plan = write("* TODO Ship it\n- [X] build\n- [X] upload\n")
    at_terminal(["week", plan, *TODAY], [" ", key, "u", "y", "q"])
    assert plan.read_text().startswith("* DONE Ship it")


@pytest.mark.parametrize("key", ["y", "n"])
def test_a_queued_proposal_that_is_taken_back_waits_again(cli, write, key):
    plan = write("* TODO Oil the gate\n")
    operation = '{"op": "set-priority", "task": "Oil", "priority": "A"}'
    cli("edit", plan, "--operations", operation, "--queue")
    at_terminal(["week", plan, *TODAY], [" ", key, "u", "y", "q"])
    assert "[#A]" in plan.read_text()


def test_what_was_put_off_can_be_moved_before_its_day_has_passed(write):
    log = '- Rescheduled from "[2027-01-06 Wed]" on [2027-01-07 Thu 09:00]\n'
    plan = write(f"* TODO Order the cake\nSCHEDULED: <2027-01-08 Fri 09:00-09:15>\n{log}")
    at_terminal(["week", plan, *TODAY], [" ", "w", "q"])
    assert "SCHEDULED: <2027-01-11 Mon>" in plan.read_text()


def test_work_that_only_filled_a_plan_has_not_slipped(cli, write):
    text = "* TODO Buy silicone\n* TODO Send the form\nSCHEDULED: <2027-01-04 Mon>\n"
    plan = write(f"#+STARTUP: logreschedule\n{text}")
    for day in ("2027-01-04", "2027-01-05", "2027-01-06"):
        assert cli.json("today", plan, "--today", day, "--apply")["times_set"] == 2
    slipped = cli.json("week", plan, *TODAY)["slipped"]
    assert [(each["title"], each["postponed"]) for each in slipped] == [("Send the form", 2)]
    plan.write_text(plan.read_text().replace("<2027-01-06 Wed", "<2027-01-07 Thu"))
    assert len(cli.json("week", plan, *TODAY)["slipped"]) == 2


def test_finished_work_is_labelled_by_its_list_and_never_by_itself(cli, write):
    closed = "CLOSED: [2027-01-05 Tue 10:00]\n"
    plan = write(f"* Admin\n** DONE Claim\n{closed}* DONE Leak\n{closed}** DONE Seal\n", "work.org")
    shown = cli("week", plan, *TODAY).out
    assert "Claim  Admin (work), Tue 5 Jan" in shown
    assert "Leak  Tue 5 Jan" in shown


def test_a_routine_is_not_offered_a_day_that_would_shift_it(write):
    plan = write("* TODO Bins\nSCHEDULED: <2027-01-06 Wed ++1w>\n")
    screen = at_terminal(["week", plan, *TODAY], [" ", "q"])
    assert "[w] skip to its round on Wed 13 Jan" in screen
    assert "[t]" not in screen


def test_someday_takes_a_task_out_of_the_agenda(cli, write):
    dates = "DEADLINE: <2027-01-07 Thu> SCHEDULED: <2027-01-06 Wed 14:15-14:45>"
    plan = write(f"#+TODO: TODO MAYBE | DONE\n* TODO Bleed the radiators\n{dates}\n")
    assert "with no deadline" in at_terminal(["week", plan, *TODAY], [" ", "s", "q"])
    assert "It was due on 2027-01-07." in plan.read_text()
    assert cli.json("today", plan, *TODAY)["days"][0]["items"] == []


def test_a_chase_is_not_the_start_of_a_wait(cli, write):
    plan = write("#+TODO: TODO WAIT | DONE\n* WAIT Tax form\n")
    at_terminal(["week", plan, *TODAY], [" ", "c", "q"])
    (wait,) = cli.json("week", plan, "--today", "2027-01-15")["waiting"]
    assert (wait["note"], wait["days"]) == ("Chased on 2027-01-08.", None)


def test_late_work_falls_on_the_next_day_with_free_hours(cli, write):
    plan = write(
        "* TODO Methods\nSCHEDULED: <2027-01-08 Fri>\n:PROPERTIES:\n:Effort: 8:00\n:END:\n"
    )
    days = cli.json("week", plan, "--today", "2027-01-09")["coming"]
    assert [day["date"] for day in days if day["load_minutes"]] == ["2027-01-11"]


def test_a_task_that_is_longer_than_a_day_runs_on_into_the_next(cli, write):
    plan = write("* TODO Write\nSCHEDULED: <2027-01-11 Mon>\n:PROPERTIES:\n:Effort: 12:00\n:END:\n")
    loads = {day["date"]: day["load_minutes"] for day in cli.json("week", plan, *TODAY)["coming"]}
    assert (loads["2027-01-11"], loads["2027-01-12"], sum(loads.values())) == (480, 240, 720)
