"""The audit's verdicts and checks, and the review of what it proposes."""

import os
import pty
import subprocess
import termios
import time

import pytest

from benchmarks.plans import headlines
from tests.support import ORGAGENT, replace

TODAY = ("--today", "2027-01-02")


def failed(*reasons):
    notes = (
        f"- Note taken on [2026-12-0{9 - n} Wed 10:00] \\\\\n  Failed: {why}\n"
        for n, why in enumerate(reasons)
    )
    return f":LOGBOOK:\n{''.join(notes)}:END:\n"


def waits_for(state):
    permit = f"* {state} Permit\n:PROPERTIES:\n:ID: p\n:END:\n"
    return permit + '* WAITING Job\n:PROPERTIES:\n:BLOCKER: ids("p")\n:END:\n'


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (waits_for("DONE"), "retry"),
        (waits_for("TODO"), "wait"),
        (waits_for("CANCELLED"), "retry"),
        ("* DONE Get the permit\n* WAITING Job\nWaiting for get the permit.\n", "retry"),
        ("* WAITING Job\nThe council meets in March.\n", "wait"),
        ("* FAILED Job\n" + failed("timeout"), "retry"),
        ("* FAILED Job\n" + failed("too big", "too big"), "restructure"),
        ("* FAILED Job\n" + failed("a", "b", "c"), "prune"),
    ],
)
def test_verdicts(cli, write, text, verdict):
    (finding,) = [
        f for f in cli.json("audit", write(text), *TODAY)["findings"] if f["rule"] == "verdict"
    ]
    assert (finding["title"], finding["verdict"]) == ("Job", verdict)
    assert finding["evidence"]


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("* TODO Project\n** WAITING a\n", "stuck"),
        ("* DONE Parent\n** TODO a\n", "done-with-open"),
        ("* TODO Parent\n** DONE a\n", "left-open"),
        ("* TODO a\nDEADLINE: <2027-01-01 Fri>\n", "overdue"),
        ("* Parent [1/3]\n** TODO a\n", "wrong-cookie"),
        (
            "* TODO a\n:PROPERTIES:\n:ID: x\n:END:\n* TODO b\n:PROPERTIES:\n:ID: x\n:END:\n",
            "duplicate-id",
        ),
        ("* TODO a\ntext\n:PROPERTIES:\n:ID: x\n:END:\n", "ignored-drawer"),
    ],
)
def test_checks(cli, write, text, rule):
    assert [
        f["rule"]
        for f in cli.json("audit", write(text), *TODAY)["findings"]
        if f["rule"] != "verdict"
    ] == [rule]


def test_a_tidy_plan_has_no_findings(cli, write):
    plan = write(
        "* TODO Parent [1/2]\n** DONE a\n** TODO b\nDEADLINE: <2027-01-02 Sat>\n* COMMENT x\n"
        "** DONE y [9/9]\n"
    )
    assert cli.json("audit", plan, *TODAY)["findings"] == []


def test_one_current_note_says_what_changed(cli, launch):
    cli("audit", launch, "--apply", *TODAY)
    replace(launch, "TODO [#A] Open sign-ups", "DONE [#A] Open the doors")
    cli("audit", launch, "--apply", "--today", "2027-01-09")
    assert launch.read_text().count("orgagent audit v1") == 1
    assert 'Since 2027-01-02: 1 finished ("Open the doors")' in launch.read_text()


def test_a_messy_file_gives_one_screen(cli, write):
    plan = write("".join(headlines(1000)))
    assert len(cli.json("audit", plan, *TODAY)["findings"]) > 100
    assert len(cli("audit", plan, *TODAY).out.splitlines()) <= 45


def test_age_and_likeness_are_findings_and_no_grounds(cli, write):
    result = cli.json(
        "prune",
        write("* TODO Buy the lamps\n* TODO Buy lamp\n* TODO Old\n[2020-01-01 Wed]\n"),
        *TODAY,
    )
    assert [finding["rule"] for finding in result["findings"]] == ["similar-title", "old"]
    assert result["proposals"] == []


def test_review_by_flag(cli, launch):
    cli("audit", launch, "--queue", *TODAY)
    waiting = {proposal["action"]: proposal["id"] for proposal in cli.json("review")["proposals"]}
    cli("review", "--accept", waiting["retry"], "--reject", waiting["prune"])
    assert "TODO Load test" in launch.read_text() and "FAILED Self-hosted" in launch.read_text()
    assert "prune" not in [
        proposal["action"] for proposal in cli.json("audit", launch, *TODAY)["proposals"]
    ]
    assert "is not waiting" in cli("review", "--accept", waiting["prune"], code=2).err


def test_a_proposal_lapses_when_its_task_changes(cli, launch):
    cli("prune", launch, "--queue")
    replace(launch, "Still filed as spam.", "It may work now.")
    assert cli.json("review")["proposals"] == []


@pytest.mark.parametrize("skip", [b" ", b"s"])
def test_review_at_a_terminal(cli, write, skip):
    plan = write("* DONE Gone :cancelled:\n** TODO a\n** TODO b\n** TODO c\n")
    cli("prune", plan, "--queue")
    ours, theirs = pty.openpty()
    with subprocess.Popen([ORGAGENT, "review"], stdin=theirs, stdout=theirs) as process:
        for key in (b"y", b"n", skip):
            shown = b""
            while b"[q] quit" not in shown:
                shown += os.read(ours, 4096)
            while (
                termios.tcgetattr(ours)[3] & termios.ICANON
            ):  # it drops what is typed before it listens
                time.sleep(0.01)
            os.write(ours, key)
        assert process.wait(20) == 0
    assert [h["status"] for h in cli.json("tree", plan)["headlines"]] == [
        "cancelled",
        "cancelled",
        "open",
        "open",
    ]
    assert [proposal["title"] for proposal in cli.json("review")["proposals"]] == ["c"]


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("* TODO Job\nDEADLINE: <2027-02-01> SCHEDULED: <2027-02-02>\n", "scheduled-late"),
        ("* TODO Job\nDEADLINE: <2027-02-01> SCHEDULED: <2027-02-01>\n", None),
        ("* DONE Job\nCLOCK: [2027-01-01 Fri 10:00]\n", "running-clock"),
        ("* TODO Job\nCLOCK: [2027-01-01 Fri 10:00]\n", None),
        ("#+TODO: TODO | DONE\n* NEXT Job\n* TODO Other\n", "unknown-keyword"),
        ("#+TODO: TODO | DONE\n* NEXTCLOUD\n* TODO Other\n", None),
    ],
)
def test_dates_clocks_and_keywords_that_do_not_fit(cli, write, text, rule):
    assert [each["rule"] for each in cli.json("audit", write(text), *TODAY)["findings"]] == [
        rule
    ] * bool(rule)


def test_review_says_the_reason_for_a_guess_once(cli, write):
    cli("audit", write("* TODO Return the books\nDone, dropped them off on Saturday.\n"), "--queue")
    assert cli("review").out.count("dropped them off") == 1


REVIEWED = "#+TODO: OFFEN APPROVED | DONE\n* DONE Job\n"


@pytest.mark.parametrize(
    ("text", "rule", "minor"),
    [
        ("* TODO Shed\n** WAITING Felt\n", "stuck", [True]),
        ("* TODO Shed\n** FAILED Felt\n", "stuck", [False]),
        ("* PROJ Shed\n#+TODO: TODO PROJ | DONE\n", "stuck", [False]),
        ("* TODO Shed\n+ [ ] Paint\n** WAITING Felt\n", "stuck", []),
        ("* TODO Yard\n** TODO Shed\n*** WAITING Felt\n*** Paint the door\n", "stuck", []),
        ("* DONE Yard\n** DONE Shed\n*** TODO Felt\n", "done-with-open", [False]),
        (REVIEWED + "** APPROVED Review\n", "done-with-open", [True]),
        (REVIEWED + "** OFFEN Review\n", "done-with-open", [False]),
        ("* IN-PROGRESS Dig\n* WAITING Pour\n", "unknown-keyword", [True]),
        ("#+TODO: DRAFT | AGREED\n* DRAFT Oak\n** TODO Sizes\n", "unknown-keyword", [True]),
        ("* TODO Dig\nDeep. * TODO Pour\nSCHEDULED: <2027-02-01>\n", "hidden-headline", [False]),
        ("* TODO Dig\nDeep. * TODO Pour\nSCHEDULED: <2027-02-01>\n", "ignored-drawer", []),
        ("* TODO Dig\nIt is 2 * 3 m.\nSCHEDULED: <2027-02-01>\n", "ignored-drawer", [False]),
    ],
)
def test_what_reaches_the_first_screen(cli, write, text, rule, minor):
    findings = cli.json("audit", write(text), "--all", *TODAY)["findings"]
    assert [each["minor"] for each in findings if each["rule"] == rule] == minor


def test_one_key_reopens_every_done_task_over_open_work(cli, write):
    plan = write("* DONE Yard\n** DONE Gate\n** DONE Shed\n*** TODO Felt\n")
    cli("audit", plan, "--queue", *TODAY)
    cli("review", "--accept-all")
    statuses = [each["status"] for each in cli.json("tree", plan)["headlines"]]
    assert statuses == ["open", "done", "open", "open"]


def first_screen(cli, plan):
    """The rules of the findings that ask for a decision, and the actions that are proposed."""
    result = cli.json("audit", plan, "--all", *TODAY)
    rules = [each["rule"] for each in result["findings"] if not each.get("minor")]
    return rules, [each["action"] for each in result["proposals"] if each["guess"]]


def test_a_task_whose_one_subtask_is_closed_is_not_proposed_as_done(cli, write):
    plan = write("* TODO Learn Czech\n** DONE Buy a grammar\nCLOSED: [2026-12-30 Wed]\n")
    assert first_screen(cli, plan) == (["left-open"], [])
    assert "add the next step" in cli("audit", plan, *TODAY).out


def test_a_standing_list_whose_tasks_are_closed_asks_for_nothing(cli, write):
    assert first_screen(cli, write("* TODO Admin\n** DONE Pay\n** DONE Ring\n")) == ([], [])


def test_a_done_task_is_not_reopened_for_a_subtask_that_only_lacks_its_closing(cli, write):
    plan = write("* DONE Move\n** TODO Pack\n*** DONE Books\n")
    assert first_screen(cli, plan) == (["left-open"], ["close"])


@pytest.mark.parametrize(
    ("reference", "rules"),
    [("", []), ("See [[id:twin][this]].\n", ["duplicate-id"])],
)
def test_a_repeated_id_matters_once_something_refers_to_it(cli, write, reference, rules):
    twin = ":PROPERTIES:\n:ID: twin\n:END:\n"
    plan = write(f"* DONE One\n{twin}* DONE Two\n{twin}* Notes\n{reference}")
    assert first_screen(cli, plan) == (rules, [])
    assert "has the same ID" in cli("audit", plan, "--all").out


def test_a_file_whose_tasks_are_all_archived_is_not_said_to_lack_keywords(cli, write):
    plan = write("* Old :ARCHIVE:\n** DONE Pack\n* Notes\n** On boxes\n")
    assert first_screen(cli, plan) == ([], [])


OLD = "CLOSED: [2026-03-02 Mon]\n"


@pytest.mark.parametrize(
    ("text", "rule", "is_minor"),
    [
        (f"* TODO Learn Czech\n** DONE Buy a grammar\n{OLD}", "left-open", True),
        ("* WAITING Sell the boat\n** DONE Wash it\n** DONE Advertise\n", "left-open", True),
        (f"* DONE Give the talk\n{OLD}** TODO Brainstorm\n", "done-with-open", True),
        (f"* DONE Move\n{OLD}** TODO Pay\nDEADLINE: <2027-02-01 Mon>\n", "done-with-open", False),
        ("* DONE Release\n** TODO [#C] A nicer icon\n", "done-with-open", True),
        ("* DONE Paint [1/2]\n- [X] Wall\n- [ ] Door\n", "not-delivered", True),
        ("* DONE Paint\nNot started.\n", "not-delivered", True),
        ("* DONE Use a cache\nReverted in 77ab.\n", "not-delivered", False),
    ],
)
def test_what_an_owner_probably_meant_so_is_minor(cli, write, text, rule, is_minor):
    findings = cli.json("audit", write(text), "--all", *TODAY)["findings"]
    assert [each.get("minor", False) for each in findings if each["rule"] == rule] == [is_minor]


def test_a_headline_that_is_commented_out_is_not_missed(cli, write):
    plan = write("* TODO Pack\n\n# ** TODO Drive\nSCHEDULED: <2027-02-01 Mon>\n")
    assert "hidden-headline" not in first_screen(cli, plan)[0]


def test_a_step_that_recurs_through_the_file_is_no_copy(cli, write):
    steps = "** TODO Add {0}\n** TODO Run the tests\n** TODO Document {0}\n** TODO Run the tests\n"
    plan = write(f"* TODO Maps\n{steps.format('maps')}* TODO Lists\n{steps.format('lists')}")
    assert cli.json("prune", plan)["proposals"] == []


def test_a_task_that_builds_on_finished_work_is_not_cancelled_as_its_repeat(cli, write):
    later = "** TODO Build a demo that plays reminder sounds in the kitchen timer\n"
    others = "** TODO Tidy up\n** TODO Save\n** TODO Load\n** TODO Plot\n"
    plan = write(f"* App\n{later}{others}** DONE Add reminder sounds to the kitchen timer\n")
    assert first_screen(cli, plan)[0] == []


def test_titles_that_name_different_days_are_different_work(cli, write):
    title = "Write up the notes of the chemistry lecture"
    plan = write(f"* DONE {title} <2026-12-01 Tue>\n* TODO {title} <2026-12-08 Tue>\n")
    assert first_screen(cli, plan) == ([], [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "* TODO Revise\n** DONE Send a draft\nCLOSED: [2027-01-01 Fri]\n*** DONE Edit\n",
            (["left-open"], []),
        ),
        ("* Keys\n** TODO kp get keypressed flag\n** TODO kP set keypressed flag\n", ([], [])),
        ("* WAITING Refund\nSCHEDULED: <2026-12-28 Mon>\n", (["stale"], ["chase"])),
        ("* HOLD Learn Czech\nSCHEDULED: <2026-12-28 Mon>\n", (["stale"], ["park"])),
        (
            "* WAITING Refund\nSCHEDULED: <2026-12-28 Mon>\n"
            '- State "WAITING"    from "TODO"       [2026-12-30 Wed 10:00]\n',
            ([], []),
        ),
    ],
)
def test_no_proposal_undoes_what_the_owner_meant(cli, write, text, expected):
    plan = write("#+TODO: TODO WAITING HOLD | DONE\n" + text)
    rules, actions = first_screen(cli, plan)
    assert ([rule for rule in rules if rule != "verdict"], actions) == expected
