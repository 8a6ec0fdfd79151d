"""Past cases, `learn` and rules. None of them needs a model."""

from datetime import datetime
from pathlib import Path

import pytest

from orgagent.agent.reactions import react
from orgagent.agent.session import Session
from orgagent.plan.events import Event
from orgagent.workspace.config import load_config
from orgagent.workspace.workspace import Workspace
from tests.support import ROOT, replace, wait_for
from tests.support.planning import Planning, node, reason, said, task, titles


@pytest.fixture
def plan(cli, server):
    return Planning(cli, server)


def meetup(city, hours=3, extra="", **properties):
    start, end = datetime(2026, 5, 4, 9), datetime(2026, 5, 4, 9 + hours)
    return (
        node(
            f"* DONE Host the {city} meetup\n"
            "CLOSED: [2026-05-08 Fri 10:00] DEADLINE: <2026-05-08 Fri>",
            **properties,
        )
        + node(
            f"** DONE Book a hall in {city}\nDEADLINE: <2026-05-05 Tue>",
            ID=f"hall-{city}",
            Effort="1:00",
        )
        + f":LOGBOOK:\nCLOCK: [{start:%F %a %R}]--[{end:%F %a %R}] => {hours}:00\n:END:\n"
        + "** CANCELLED Find a sponsor\n"
        + ":LOGBOOK:\n- Note taken on [2026-05-06 Wed 10:00] \\\\\n"
        + "  Failed: nobody replied\n:END:\n"
        + node("** DONE Send invitations", BLOCKER=f"ids(hall-{city})")
        + extra
    )


NEW = "* TODO Host the Lyon meetup\nDEADLINE: <2099-03-10>\n"


@pytest.mark.parametrize("where", ["plan.org", "plan.org_archive", "tagged"])
def test_the_nearest_case_is_adapted_with_its_differences_durations_and_failures(
    plan, write, where
):
    past = (
        meetup("Oslo", GUESTS=40)
        + "* DONE Host the big annual dinner\n** DONE Cook\n** DONE Serve\n"
    )
    if where == "tagged":
        past, where = past.replace("Oslo meetup", "Oslo meetup :ARCHIVE:"), "plan.org"
    write(NEW)
    write(NEW * (where == "plan.org") + past, where)
    result = plan.decompose()
    assert 'the past case "Host the Oslo meetup"' in reason(result)
    for fact in (
        '"Lyon" for "Oslo"',
        "GUESTS was 40",
        "5 days",
        "3:00 of work against an estimate of 1:00",
        "nobody",
    ):
        assert fact in said(result, "precedent")
    assert titles() == ["Book a hall in Lyon", "Send invitations"] and plan.ready() == [
        "Book a hall in Lyon"
    ]
    hall = task("Book a hall in Lyon")
    assert (hall.effort_minutes, str(hall.day("DEADLINE"))) == (180, "2099-03-07")


def test_a_case_that_a_guard_rules_out_is_dropped(plan, write):
    write("#+PROPERTY: BUDGET 50\n" + NEW + meetup("Oslo") + meetup("Rome", GUARD="budget > 100"))
    result = plan.decompose(line=2)
    assert "Oslo" in reason(result) and "ruled out: it applies only if budget > 100" in said(
        result, "precedent"
    )


@pytest.mark.parametrize(
    "past, goal, near",
    [
        ("Trip to Oslo", "Trip to San Remo", True),
        ("March invoices", "April invoices", True),
        ("Q1 tax return", "Q2 tax return", True),
        ("Paint the spare room", "Paint the living room", True),
        ("Host the Oslo meetup", "Cancel the Oslo meetup", False),
        ("Improve UI", "Improve CI", False),
        ("Fix images", "Fix", False),
        ("Fix the fence", "Fix the printer", False),
    ],
)
def test_which_titles_are_near(cli, write, past, goal, near):
    write(f"* TODO {goal}\n* DONE {past}\n** DONE One\n** DONE Two\n")
    assert bool(cli.json("decompose", "plan.org", "--task", "plan.org:1")["proposals"]) == near


def test_plans_that_share_only_a_name_are_not_copied(cli, write):
    sprints = (
        "* DONE Sprint 1\n** DONE Add login\n** DONE Fix search\n"
        "* DONE Sprint 2\n** DONE Port\n** DONE Pay\n"
    )
    write(f"* TODO Sprint 3\n{sprints}")
    result = cli.json("decompose", "plan.org", "--task", "Sprint 3")
    assert not result["proposals"] and "different steps" in said(result, "precedent")


def test_another_case_can_be_chosen(plan, write):
    write(NEW + meetup("Oslo") + meetup("Rome"))
    assert "Oslo" in reason(plan.decompose("--case", "Host the Oslo meetup"))


@pytest.mark.parametrize(
    "old, new",
    [
        ("Oslo meetup", "Oslo meetup :private:"),
        ("* DONE Host", "* CANCELLED Host"),
        ("DONE Send", "TODO Send"),
    ],
)
def test_only_public_successes_are_cases(cli, write, old, new):
    write(NEW + meetup("Oslo").replace(old, new))
    result = cli.json("decompose", "plan.org", "--task", "Lyon")
    assert not result["proposals"] and not said(result, "precedent")


def test_learn_proposes_what_the_cases_share_and_waits_for_review(plan, cli, write, tmp_path):
    write(meetup("Oslo", 2, "** DONE Buy skis\n") + meetup("Rome", 3) + meetup("San Remo", 7))
    learned = tmp_path / "config/orgagent/methods/learned.org"
    result = cli.json("learn", "plan.org", "--task", "Oslo meetup", "--queue")
    assert (
        '"Host the {name} meetup"' in reason(result)
        and "Buy skis" in reason(result)
        and not learned.exists()
    )
    cli("review", "--accept-all")
    assert not cli.json("learn", "plan.org", "--task", "Oslo meetup", "--apply")["proposals"]
    assert "TODO" not in learned.read_text()
    write(NEW)
    assert "learned.org" in reason(plan.decompose())
    assert titles() == ["Book a hall in Lyon", "Send invitations"] and plan.ready() == [
        "Book a hall in Lyon"
    ]
    assert task("Book a hall in Lyon").effort_minutes == 180


def test_one_success_makes_no_method_by_itself(cli, write):
    write("* DONE Ship 1.0\n** DONE Tag 1.0\n** DONE Tell\n")
    result = cli.json("learn", "plan.org", "--task", "Ship", "--apply")
    assert not result["proposals"] and "one success" in said(result, "not-learned")
    assert "Tag {version}" in cli("learn", "plan.org", "--task", "Ship", "--from-one").out


# Rules


@pytest.fixture
def rule(write):
    return lambda name, text: write(text, f"../config/orgagent/skills/{name}.org")


def finished(title):
    """React as the daemon does, and say which skills ran."""
    config, roots = load_config(), [Path("plan.org").resolve()]
    session = Session(config, Workspace(config))
    forest = session.read(roots).forest
    react(
        session, roots, forest, [Event("done", next(each for each in forest if each.name == title))]
    )
    return set(session.counts("skill_runs")) - {"follow", "prune"}


def test_a_rule_adds_its_steps_once_after_the_task(plan, write, rule):
    rule("after", (ROOT / "examples/skills/after-release.org").read_text())
    write("* Work\n** DONE Ship 1.0 :release:\n*** DONE Tag\n** TODO Ship 2.0 :release:\n")
    plan("run", "after", "plan.org", "--apply")
    assert titles() == ["Read the bug reports on Ship 1.0", "Update the road map", "Ship 2.0"]
    assert task("Ship 1.0").tags == ("release", "shipped") and not task("Tag").tags
    assert not plan("run", "after", "plan.org", "--again")["proposals"]


def test_the_daemon_applies_a_rule(write, rule, watch, home):
    rule(
        "after",
        "#+TRIGGER: done\n#+MATCH: release\n#+GOAL: Ship {version}\n"
        "* Steps\n** Announce {version}\n",
    )
    path = write("* TODO Ship 1.0 :release:\n")
    watch(home, "--autonomy", "full")
    replace(path, "TODO", "DONE")
    wait_for(lambda: "* TODO Announce 1.0" in path.read_text())


def test_only_rules_whose_inputs_changed_are_evaluated(write, rule, config):
    config('autonomy = "full"')
    for number in range(20):
        rule(
            f"r{number}",
            f"#+TRIGGER: done\n#+MATCH: t{number}\n#+CONDITION: f{number}\n"
            f"* Steps\n** Step {number}\n",
        )
    path = write(
        node("* DONE Ship :t3:", F3="no") + node("* TODO Approve", EFFECT="f3") + "* DONE Other\n"
    )
    assert finished("Other") == set()
    assert finished("Ship") == {"r3"} and "Step 3" not in path.read_text()
    replace(path, "TODO Approve", "DONE Approve")
    assert finished("Approve") == {"r3"} and "TODO Step 3" in path.read_text()


def test_a_rule_with_an_unknown_condition_asks_first(write, rule, config):
    config('autonomy = "full"')
    rule("news", "#+TRIGGER: done\n#+MATCH: release\n#+CONDITION: public\n* Steps\n** Announce\n")
    path = write("* DONE Ship :release:\n")
    finished("Ship")
    assert "Announce" not in path.read_text()
    replace(path, "TODO Find out", "DONE Find out")
    replace(path, ":OBSERVE:", ":ANSWER: yes\n:OBSERVE:")
    finished("Find out: public?")
    assert "TODO Announce" in path.read_text()


def test_competing_proposals_wait_and_are_shown_side_by_side(cli, write, rule, config):
    config('autonomy = "full"')
    for name in ("blog", "mail"):
        rule(name, f"#+TRIGGER: done\n* Operations\n- set-property :: CHANNEL={name}\n")
    path = write("* DONE Ship\n")
    finished("Ship")
    assert "CHANNEL" not in path.read_text()
    first, second = cli.json("review")["proposals"]
    assert (first["rivals"], second["rivals"]) == ([second["id"]], [first["id"]])
    assert first["source"].endswith("blog.org") and second["source"].endswith("mail.org")
    assert any(
        ":CHANNEL: blog" in line and ":CHANNEL: mail" in line
        for line in cli("review").out.splitlines()
    )


@pytest.mark.parametrize(
    "text, complaint",
    [
        ("#+CONDITION: a and\n* Steps\n** X\n", "#+CONDITION"),
        ("* Operations\n- explode :: now\n", "is no operation"),
        ("* Steps\n", "does nothing"),
    ],
)
def test_a_faulty_rule_is_named(cli, rule, text, complaint):
    rule("bad", text)
    assert complaint in cli("skills").err
