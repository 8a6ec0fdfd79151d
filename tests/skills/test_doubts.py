"""The audit's rules that read a plan, their proposals, and who may apply a guess."""

import shutil
from datetime import date

import pytest

from benchmarks.audit_labels import KINDS, score
from orgagent.agent.reactions import react
from orgagent.api import Event
from orgagent.cli.sessions import open_session
from orgagent.testing import run_skill
from orgagent.workspace.config import Config
from tests.support import DATA, ROOT, needs_corpus

TODAY = ("--today", "2027-01-04")
READING = ROOT / "tests/cases/reading"
TICKED = "* TODO Tidy the repo\n- [X] Remove old scripts\n"
PARSER = "* TODO Write the parser\n"
PIT = "* TODO Dig the pit\n:PROPERTIES:\n:CUSTOM_ID: YARD-4\n:END:\n* TODO Pour the base\n"
JUNE = "* June 2025\n** DONE Weed\n"
WAITS = [
    PIT + "Blocked by YARD-4.\n",
    PIT + "** Remarks\nBlocked by the pit.\n",
    PIT + ":PROPERTIES:\n:REQUIRES: dry weather, the pit\n:END:\n",
    PIT + "As soon as we have a pit.\n",
    PIT + "The pit has to be finished before this.\n",
    PIT + "YARD-4 is with Sam. It must happen before we start.\n",
    PIT + "- Depends on :: =YARD-4=\n",
    PIT + "** Dependencies\n- YARD-4\n",
    PIT + "Uses gravel. Requires the drain from YARD-4.\n",
    PIT + "Do it once the pit is finished.\n",
    PIT + "Needs the pit.\n",
    PIT + "Do not start before YARD-4 is approved. Irreversible.\n",
    "* TODO Level the ground\n* TODO Pour\nafter the ground is levelled\n",
    PIT + "Holding until I finish the following: [[*Dig the pit]]\n",
    PIT + "Depends on the previous task.\n",
    PIT + "Deps: dry weather, the pit\n",
    "* TODO Dig the pit (yard-k3x)\n* TODO Pour the base\nBlocked by yard-k3x.\n",
    "* TODO 3. Dig\n* TODO 4. Pour\nOnly after step 3.\n",
    "* TODO Order gravel\n* TODO Lay the path (order the gravel first)\n",
    "* Wishes\n** TODO Dig the pit\n* TODO Pour\nBlocked by the pit. It waits on the wishes.\n",
    "* TODO Phase 1: Dig\n* TODO Test phase 1\n* TODO Pour\n/Needs: Phase 1./\n/Test: dry./\n",
    "* TODO Dig\n:PROPERTIES:\n:BLOCKS: YARD-5\n:END:\n* TODO YARD-5 Pour\n",
]
SOON = "SCHEDULED: <2027-01-06 Wed>\n"
HINGE = "* TODO GATE-1 Oil the hinge\n"
FINISHED = [
    "* TODO Repair the gate\nThe smith came on Monday, all done, bill in the drawer.\n",
    "* TODO Repair the gate\n\u2705 It shuts.\n",
    "* TODO Repair the gate\nMerged to main.\n",
    "* TODO Repair the gate\nThe new latch cured it, so this can be closed.\n",
    "* TODO Repair the gate\n- DONE hinge\n- latch (done)\n",
    "* TODO Repair the gate\n** Steps\n- [X] Hinge\n",
    "* TODO Repair the gate\nIt sticks.\n** Resolution\nFixed by a new latch.\n",
    "* TODO Repair the gate\n*2026-12-01* - Fixed.\n",
    "* TODO Repair the gate :fixed:\n",
    "* Completed\n** TODO Repair the gate\n",
    "* TODO Repair the gate\nIt sticks.\n\nImplemented: a new latch and hinge.\n",
    "* TODO Repair the gate\n:PROPERTIES:\n:ID: G-1\n:END:\n* DONE Hang it\nAlso fixes G-1.\n",
]
DROPPED = [
    "* TODO Repair the gate\nReplaced by YARD-9; it gets a new one.\n",
    "* TODO Remove the old gate\nWon't do, the neighbours like it.\n",
    "* TODO +Fax it+\n",
    "* TODO Fax it\nThey have a web form, so this is now moot.\n",
    "* TODO Fax it\nProbably no longer relevant.\n",
    HINGE + "* TODO Hang a new gate\nThis supersedes GATE-1.\n",
]
REPEATED = [
    HINGE + "* TODO Stop the squeak\nDuplicate of GATE-1.\n",
    HINGE + "* TODO Stop the squeak\nSame as [[*GATE-1 Oil the hinge]].\n",
    HINGE + "* A\n* B\n* C\n* TODO GATE-7 Oil hinges\n",
]
WAIT = "unstated-dependency"
IDLE = "".join(f"* DONE Job {n}\nCLOSED: [2026-02-0{n + 1}]\n" for n in range(6))
MINOR = {
    "* Stage A\n** TODO Dig\n* Stage B\nDepends on Stage A.\n** TODO Pour\n": WAIT,
    "* Drainage works\n** TODO Dig\n* TODO Pour\nBlocked by the drainage work.\n": WAIT,
    "* TODO Garden diary\n* TODO Buy chairs\nOnce the garden is done, pick four.\n": WAIT,
    "* TODO Repair the gate\nFixed by a wire. Weld when the mask comes.\n": "looks-done",
    "* TODO Repair the gate\nDone. Sam should look at the post.\n": "looks-done",
    "* TODO Repair the gate\nDone.\n\nIt is oak.\n\nRemaining: paint.\n\nSee Sam.\n": "looks-done",
    "* TODO Think about marketing\n": "vague",
    "* DONE Seal it\nIt leaks.\n** Resolution\nAccepted risk.\n": "not-delivered",
    "* DONE Improve the attic roof vents\n* TODO Improve the attic roof vents\n": "duplicate",
    PIT + "One corner is left bare until YARD-4 is done.\n": "unstated-dependency",
    "* DONE Paint it\nCLOSED: [2026-03-02 Mon]\n- [X] Wall\n- [ ] Door\n": "not-delivered",
    "* DONE Decorate\n** DONE Paint it\n- [ ] Primer\n- [ ] Top coat\n": "not-delivered",
    "* DONE Paint it\nCLOSED: [2025-03-01 Sat]\nNot needed.\n": "not-delivered",
    "* DONE Write the parser\n* TODO Ship it\nWaiting for the parser.\n": "unstated-dependency",
    "* DONE Dig the pit\n* TODO Pour\nThe pit must be dug before this.\n": WAIT,
    PIT + ":PROPERTIES:\n:BLOCKED_BY: YARD-4\n:END:\n": "unstated-dependency",
    "* TODO Phase 1: Dig\n* TODO Phase 2: Fill\nUse soil from Phase 1.\n": "unstated-dependency",
    "* TODO Sand the gate and paint the garden fence\n* TODO Paint garden fence\n": "duplicate",
    "* Shed\n** TODO Replace felt\n* Spring\n** TODO Replace the shed felt\n": "duplicate",
    IDLE + "* NEXT Paint the shed\n[2026-02-05 Thu]\n": "stale",
    "* TODO Paint it\n:PROPERTIES:\n:Effort: a while\n:END:\n": "bad-value",
}


def audited(text):
    return run_skill("audit", text, today=date(2027, 1, 4), options={"thorough": True})


def doubts(text):
    return [(each.rule, each.line) for each in audited(text).findings if each.rule in KINDS]


def copied(name, write):
    plan = write("")
    shutil.copyfile(READING / name, plan)
    return plan


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "prose-blocker.org",
            [
                ("unstated-dependency", 1),
                ("unstated-dependency", 1),
                ("obsolete", 12),
                ("looks-done", 13),
                ("not-delivered", 16),
            ],
        ),
        ("open-with-closed.org", [("looks-done", 1)]),
        ("close-reason.org", [("not-delivered", 2)]),
    ],
)
def test_each_case_is_found_and_one_review_settles_it(cli, write, name, expected):
    plan = copied(name, write)
    findings = cli.json("audit", plan, "--all", "--queue", *TODAY)["findings"]
    assert [(each["rule"], each["line"]) for each in findings] == expected
    assert all(each["evidence"] for each in findings)
    assert len(cli.json("review", "--accept-all")["accepted"]) == len(expected)
    assert doubts(plan.read_text()) == []


@pytest.mark.parametrize(
    ("text", "rule", "result"),
    [
        (TICKED, "looks-done", "* DONE Tidy"),
        ("* TODO Pay the smith\npaid 14/11\n", "looks-done", "* DONE Pay"),
        ("* TODO Order a latch\nOrdered 3 Dec from the forge.\n", "looks-done", "* DONE Order"),
        ("* TODO Repair the gate\nFixed in commit 77ab.\n", "looks-done", "* DONE Repair"),
        ("* TODO Repair the gate\n*Status:* Done\n", "looks-done", "* DONE Repair"),
        ("* TODO Repair the gate (done)\n", "looks-done", "* DONE Repair"),
        ("* TODO Repair the gate\nSeems to be fixed now.\n", "looks-done", "* DONE Repair"),
        ("* TODO Fax it\nWe no longer need this.\n", "obsolete", "Cancelled: it says"),
        (PARSER + "* TODO Ship\nDepends on:\n- the parser\n", "unstated-dependency", "BLOCKER"),
        (
            "* TODO Dig the pit\n* TODO Pour\nCan't start until [[*Dig the pit]] is done.\n",
            "unstated-dependency",
            "BLOCKER",
        ),
        (
            "* DONE Paint it\nCLOSED: [2027-01-02 Sat]\nToo wet. Postponed.\n",
            "not-delivered",
            "Cancelled: it is DONE",
        ),
        ("* DONE Do up\n** DONE Paint\n- [X] Wall\n- [ ] Door\n", "not-delivered", "** TODO Paint"),
        (
            "* DONE Prime\n:PROPERTIES:\n:ID: p\n:END:\nNot needed.\n"
            "* NEXT Paint it\n:PROPERTIES:\n:BLOCKER: ids(p)\n:END:\n",
            "not-delivered",
            "Cancelled: it is DONE",
        ),
        ("* DONE Paint it\n- [ ] Second coat\n", "not-delivered", "* TODO Paint"),
        ("* TODO Fax it\nSuperseded by the web form.\n", "obsolete", "Cancelled: it says"),
        ("* Old\nThis plan was abandoned.\n** TODO Fax it\n", "obsolete", "it is under"),
        (PARSER + "* TODO Ship it\nBlocked by the parser.\n", "unstated-dependency", "BLOCKER"),
        ("* TODO T1 Dig\n* TODO T2 Pour\nDepends on: T1\n", "unstated-dependency", "BLOCKER"),
        ("* TODO Dig\nBlocks [[*Pour]].\n* TODO Pour\n", "unstated-dependency", "BLOCKER"),
        ("* TODO Call the bank\n* TODO Phone bank\n", "duplicate", 'repeats "Call the bank"'),
        ("* TODO Call the bank\nAt 9.\n* TODO Call the bank\nAsk.\n", "duplicate", "At 9.\nAsk."),
        (
            "* DONE Add CSV export for invoices\n* TODO Implement invoice export to CSV\n",
            "duplicate",
            "Cancelled: it repeats",
        ),
        *((text, "unstated-dependency", "BLOCKER") for text in WAITS),
        *((text, "looks-done", "* DONE Repair") for text in FINISHED),
        *((text, "obsolete", "Cancelled: ") for text in DROPPED),
        *((text, "duplicate", "Cancelled: it repeats") for text in REPEATED),
        ("* DONE Paint it\nReverted, as it peeled.\n", "not-delivered", "* TODO Paint"),
        (
            "* TODO Move\n** Background\nToo small.\n** DONE Pack\n** DONE Drive\n",
            "left-open",
            "* DONE Move",
        ),
        ("* CANCELLED Move\n** TODO Pack\n", "dead-branch", "Cancelled: its parent"),
        (IDLE + "* TODO Pay the fine\nDEADLINE: <2026-03-05 Thu>\n", "stale", "Parked"),
        (
            "* DONE Paint it\nCLOSED: [2027-01-02 Sat]\nHalf done; the door still needs a coat.\n",
            "not-delivered",
            "* TODO",
        ),
        ("* March 2025\n** TODO Sow the beans\n" + JUNE, "stale", "ended on 2025-03-31"),
        ("* Q4 2024\n** DONE Dig\n* Q1\n** TODO Sow the beans\n" + JUNE, "stale", "2025-03-31"),
        (
            "* DONE Email the signed lease to the agent at her Leeds branch office\n"
            "* Flat\n** TODO Send the agent the signed lease\n",
            "duplicate",
            "Cancelled: it repeats",
        ),
        ("* NEXT Paint the shed\n[2026-05-01 Fri]\n", "stale", "* TODO Paint"),
        ("* TODO Paint the shed\nSCHEDULED: <2026-05-01 Fri>\n", "stale", "Parked: it was"),
        ("* TODO Enter the draw\nDEADLINE: <2024-05-01 Wed>\n", "stale", "Cancelled: it was due"),
        ("* WAITING Get a refund\nSCHEDULED: <2026-12-28 Mon>\n", "stale", "<2027-01-04 Mon>"),
        ("* TODO Think about marketing\n" + SOON, "vague", "** TODO Decide the first step"),
        ("* NEXT Taxes\n" + SOON, "vague", "** TODO Decide the first step"),
        (
            "* TODO Buy paint, clean the wall and call Jo\n" + SOON,
            "vague",
            "** TODO Clean the wall",
        ),
    ],
)
def test_a_doubt_comes_with_the_change_that_settles_it(text, rule, result):
    run = audited(text)
    assert [(each.rule, each.minor) for each in run.findings] == [(rule, False)]
    assert [each.guess for each in run.proposals if each.action != "record"] == [True]
    assert (run.refused, run.warnings) == ([], [])
    assert result in run.text
    assert doubts(run.text) == []


@pytest.mark.parametrize(
    "text",
    [
        "* TODO Repair the gate\nDone when it shuts.\n",
        "* TODO Style the table\nFixed width, with borders.\n",
        "* TODO Repair the gate\nDone, but the latch still sticks.\n",
        "* TODO Repair the gate\n- [X] Hinge\n- [ ] Latch\n",
        "* TODO Water plants\nSCHEDULED: <2026-01-05 Mon +1w>\n- [X] Ferns\n",
        "* DONE Launch it\n- [X] Domain\n- [ ] Logo (deferred to v2)\n",
        "* DONE Launch it\n#+begin_example\n- [ ] sample\n#+end_example\n",
        "* TODO Remove obsolete code\n",
        "* DONE Paint it\nWe still need to paint the door.\n",
        "* DONE Paint it\nOne caveat is the damp corner. Postponed.\n",
        "* DONE Paint it\nThe sill is rotten. Postponed.\n** Result\nTwo coats are on.\n",
        "* TODO Repair the gate\nDone: the hinge.\n\nRemaining: the latch.\n",
        "* TODO Repair the gate\n- DONE hinge\n- latch\n",
        "* TODO Repair the gate\n- [X] Hinge\n** Checks\n- [ ] It shuts\n",
        "* TODO Fax it\nIf the form goes online, this is moot.\n",
        "* TODO Tidy the shed\nThe old mower is no longer needed.\n",
        "* TODO GATE-1 Paint the gate\n* TODO Paint the shed\nSame as GATE-1, but in red.\n",
        "* TODO GATE-1 Oil the hinge\n* DONE Paint the shed\nFixes part of GATE-1.\n",
        "* TODO GATE-1 Oil the hinge\n* TODO Hang a new gate\nFixes GATE-1.\n",
        "* TODO INV-1 Pay the invoice\n* TODO INV-2 Pay the invoice\n",
        "* TODO Q1: Write sales report\n* A\n* B\n* C\n* TODO Q2: Write sales report\n",
        "* TODO Make the gate shut by itself\n* Acceptance\n** TODO The gate shuts by itself\n",
        PIT + "When the pit floods, pump it out.\n",
        PIT + "The pit needs a cover.\n",
        "* Van\n** DONE Renew the yearly road tax\n* Car\n** TODO Renew the yearly road tax\n",
        "* DONE Fit the loft water tank\n* TODO Fit the loft water tank\nLag both cold pipes.\n",
        PIT + "Clear the drains blocked by the pit.\n",
        "* Hall\n** TODO Choose the stair carpet\n* TODO Pay for stair carpet by Friday\n",
        PIT + "YARD-4 is with Sam.\n",
        PIT + "As soon as we have the money.\n",
        PIT + "** Remarks :private:\nBlocked by the pit.\n",
        "* March 2025\n** TODO Sow the beans\n",
        "* March\n** TODO Sow the beans\n" + JUNE,
        "* March 2025\n** TODO Sow the beans\n[2026-12-20 Sun]\n" + JUNE,
        "* December 2026\n** TODO Sow the beans\n* January 2027\n** TODO Weed the beds\n",
        "* Dropped frames\n** TODO Measure them\n",
        PARSER + "* TODO Ship it\nThis is not blocked by the parser.\n",
        PARSER + "* TODO Ship it\nWaiting for the parser team to answer.\n",
        "* A\n:PROPERTIES:\n:ORDERED: t\n:END:\n** TODO Dig\n** TODO Pour\nAfter [[*Dig]].\n",
        "* Parser\n** TODO Write unit tests\n* Lexer\n** TODO Write unit tests\n",
        "* TODO (1)\n** TODO Order oak boards\n* TODO (2)\n** TODO Order oak boards\n",
        "* Next\n** TODO Decide the details\n* Later\n** TODO Decide the details\n",
        "* TODO Call me\n* TODO Pack\nWaiting for me.\n",
        "* TODO Convert CSV to JSON\n* TODO Convert JSON to CSV\n",
        "* TODO Carry the old boxes up\n* A\n* B\n* C\n* TODO Carry the old boxes down\n",
        "* TODO Turn on the attic pump\n* A\n* B\n* C\n* TODO Turn off the attic pump\n",
        "* DONE Review the pump\n#+begin_src c\nx = 0;\n#+end_src\n\nThis is not needed.\n",
        "* DONE Fix the crash\nAborted (core dumped)\n",
        "* TODO Read chapter 1\n* TODO Read chapter 2\n",
        "* TODO Watch episode [1/8]\n* TODO Watch episode [2/8]\n",
        "* DONE Pay the office rent\n* TODO Pay the office rent\nDEADLINE: <2027-02-01 Mon>\n",
        "* NEXT Paint the shed\n[2026-12-20 Sun]\n",
        "* WAITING Get a refund\nSCHEDULED: <2027-01-20 Wed>\n[2025-01-01 Wed]\n",
        "* TODO Think about marketing :someday:\n",
        "* TODO Tidy the repo\n:PROPERTIES:\n:AGENT: off\n:END:\n- [X] Scripts\n",
    ],
)
def test_what_only_resembles_a_problem_is_passed_over(text):
    assert doubts(text) == []


@pytest.mark.parametrize(("text", "rule"), MINOR.items())
def test_a_minor_finding_is_listed_and_proposed_only_when_asked_for(cli, write, text, rule):
    plan = write(text)
    screen = cli("audit", plan, "--queue", *TODAY).out
    assert screen.startswith("Only minor findings")
    assert "to review" not in screen
    (found,) = cli.json("audit", plan, "--all", "--queue", *TODAY)["findings"]
    assert (found["rule"], found["minor"]) == (rule, True)
    cli("review", "--accept-all")
    assert doubts(plan.read_text()) == []


@pytest.mark.parametrize("step", ["", "** DONE Find the receipts\n** TODO Add them up\n"])
def test_one_key_puts_overdue_work_on_todays_list(cli, write, step):
    plan = write("* TODO File the tax return\nDEADLINE: <2026-12-28 Mon>\n" + step)
    assert "Proposed: schedule it for today" in cli("audit", plan, "--queue", *TODAY).out
    cli("review", "--accept-all")
    assert "<2026-12-28 Mon>" in plan.read_text()
    assert "SCHEDULED: <2027-01-04 Mon>" in plan.read_text().splitlines()[-1]
    assert "Nothing needs a decision now" in cli("audit", plan, *TODAY).out


def test_overdue_work_that_cannot_be_started_is_not_put_on_todays_list():
    steps = "** TODO Dig\nDEADLINE: <2026-12-28 Mon>\n** TODO Pour\nDEADLINE: <2026-12-29 Tue>\n"
    run = audited("* Patio\n:PROPERTIES:\n:ORDERED: t\n:END:\n" + steps)
    assert [each.title for each in run.findings if each.rule == "overdue"] == ["Dig", "Pour"]
    dig, pour = run.text.split("** TODO Pour")
    assert "SCHEDULED" in dig and "SCHEDULED" not in pour


def test_a_blocked_task_is_freed_when_the_ticket_that_it_names_is_done():
    run = audited("#+TODO: TODO BLOCKED | DONE\n* DONE Y-4 Dig\n* BLOCKED Pour\nBlocked by Y-4.\n")
    assert [each.verdict for each in run.findings] == ["retry"]


def test_two_tasks_that_call_each_other_a_copy_are_not_both_cancelled():
    run = audited("* TODO G-1 Oil it\nDuplicate of G-2.\n* TODO G-2 Grease\nDuplicate of G-1.\n")
    assert run.text.count("Cancelled:") == 1


def test_stale_goes_by_the_pace_of_the_plan():
    started = "* NEXT Paint the shed\n[2026-11-20 Fri]\n"
    daily = "".join(f"* DONE Job {n}\nCLOSED: [2026-12-1{n}]\n" for n in range(6))
    monthly = "".join(f"* DONE Job {n}\nCLOSED: [2026-0{n + 1}-10]\n" for n in range(6))
    assert doubts(started + daily) == [("stale", 1)]
    assert doubts(started + monthly) == []


def test_a_duplicate_in_another_file_hands_over_its_subtasks(cli, write):
    home = write("* TODO Renew the car insurance\nDEADLINE: <2027-03-01 Mon>\n", "home.org")
    inbox = write("* TODO Renew car insurance\n** TODO Get three quotes\n", "inbox.org")
    cli("audit", home, inbox, "--queue", *TODAY)
    cli("review", "--accept-all")
    assert "** TODO Get three quotes" in home.read_text()
    assert 'repeats "Renew the car insurance" in home.org' in " ".join(inbox.read_text().split())


def test_a_private_title_is_not_written_into_a_public_task():
    run = audited(
        "* CANCELLED Book the SECRET clinic :private:\n:PROPERTIES:\n:ID: c\n:END:\n"
        "* TODO Ask for leave\nBlocked by [[id:c][that]].\n"
    )
    assert "waits for" in run.text
    assert run.text.count("SECRET") == 1


def test_like_findings_are_one_item_with_one_proposal(cli, write):
    plan = write("".join(f"* TODO Job {n}\n- [X] All of it\n" for n in range(30)))
    result = cli.json("audit", plan, "--all", *TODAY)
    assert [each["line"] for each in result["findings"]] == list(range(1, 60, 2))
    (bulk,) = [each for each in result["proposals"] if each["guess"]]
    assert len(bulk["operations"]) == 30
    screen = cli("audit", plan, *TODAY).out
    assert "mark 30 tasks done" in screen
    assert len(screen.splitlines()) < 10


def test_a_bulk_proposal_keeps_to_the_match(cli, write):
    plan = write("".join(f"* TODO Job {n} :t{n % 2}:\n- [X] All of it\n" for n in range(10)))
    (bulk,) = cli.json("audit", plan, "--match", "t0", "--queue", *TODAY)["proposals"]
    assert len(bulk["operations"]) == 5


def test_no_autonomy_applies_a_guess(write):
    plan = write(TICKED + "* DONE Ship :milestone:\n")
    with open_session(Config(autonomy="full"), None) as session:
        forest = session.read([plan]).forest
        (reaction,) = react(session, [plan], forest, [Event("milestone", list(forest)[-1])])
    assert [each.action for each in reaction.queued] == ["close"]
    assert "* TODO Tidy" in plan.read_text()


@pytest.mark.parametrize("is_rejected", [False, True])
def test_a_milestone_lists_no_finding_that_a_bulk_guess_answers(cli, write, is_rejected):
    rooms = ("attic", "cellar", "porch", "shed")
    ticked = "".join(f"* TODO Sweep the {room}\n- [X] Floor\n" for room in rooms)
    plan = write(ticked + "* DONE Ship :milestone:\n")
    if is_rejected:
        cli("audit", plan, "--queue", *TODAY)
        cli("review", "--reject-all")
    with open_session(Config(), None) as session:
        forest = session.read([plan]).forest
        (reaction,) = react(session, [plan], forest, [Event("milestone", list(forest)[-1])])
    assert [each.action for each in reaction.queued] == ([] if is_rejected else ["close"])
    assert reaction.findings == []


def test_the_command_that_takes_a_change_back_ends_its_line(cli, write):
    plan = write(TICKED + "* TODO Pay\nDEADLINE: <2020-01-01 Wed>\n")
    *_, applied, left = cli("audit", plan, "--apply", *TODAY).out.splitlines()
    assert applied.startswith("Applied ") and "Left" not in applied
    assert left.startswith("Left ") and left.endswith("orgagent review")


def test_apply_leaves_a_guess_for_review(cli, write):
    plan = write(TICKED)
    assert cli.json("audit", plan, "--apply", *TODAY)["left_for_review"] == 1
    assert "* TODO Tidy" in plan.read_text()
    cli("audit", plan, "--check", *TODAY, code=0)
    cli("review", "--accept-all")
    assert "* DONE Tidy" in plan.read_text()


def test_a_rejected_guess_is_not_mentioned_again(cli, write):
    plan = write(TICKED)
    cli("audit", plan, "--queue", *TODAY)
    cli("review", "--reject-all")
    assert cli.json("audit", plan, *TODAY)["findings"] == []
    assert len(cli.json("audit", plan, "--again", *TODAY)["findings"]) == 1


def test_a_healthy_plan_is_said_to_be_healthy(cli, write):
    plan = write("* DONE Buy paint\n* TODO Paint the shed\n* WAITING Get a refund\nAsked.\n")
    screen = cli("audit", plan, *TODAY).out
    assert "healthy" in screen
    assert '1 done, 1 to do, 1 waiting. Next is "Paint the shed"' in screen
    assert "refund" not in screen
    assert len(screen.strip().splitlines()) == 1


def test_a_healthy_plan_names_the_bookkeeping_that_is_proposed(cli, write):
    plan = write("* Shed [0/2]\n** DONE Buy paint\n** TODO Paint the shed\n")
    assert 'recount "Shed"' in cli("audit", plan, *TODAY).out


def test_an_owner_who_does_not_tick_boxes_is_told_only_of_a_list_left_halfway():
    untouched = [f"* DONE Paint room {number}\n- [ ] Primer\n" for number in range(4)]
    halfway = "* DONE Paint the hall\n- [X] Primer\n- [ ] Top coat\n"
    assert len(doubts("".join(untouched[:3]) + halfway)) == 4
    assert len(doubts("".join(untouched) + halfway)) == 1


def test_open_boxes_under_a_keyword_of_unknown_meaning_raise_no_doubt():
    task = "#+TODO: TODO | DONE TEMPLATE\n* {} Release\n- [X] Tag it\n- [ ] Announce it\n"
    assert doubts(task.format("DONE"))
    assert not doubts(task.format("TEMPLATE"))


@pytest.mark.parametrize(("text", "rule"), MINOR.items())
def test_the_weekly_review_asks_nothing_about_a_minor_finding(cli, write, text, rule):
    week = cli.json("week", write(text), *TODAY)
    assert rule not in [finding["rule"] for finding in week["findings"]]
    assert not [proposal for proposal in week["proposals"] if proposal["guess"]]


def test_a_backlog_gets_an_offer_to_read_it():
    run = audited("* Backlog\n** Add search\n** Fix login\n")
    assert 'task_match = "LEVEL=2"' in run.findings[0].message
    assert run.text == "* Backlog\n** TODO Add search\n** TODO Fix login\n"
    assert "#+TODO: FIXME" in audited("* FIXME Search\n* FIXME Login\n").findings[0].message


def test_a_journal_and_an_editor_get_no_offer_of_keywords():
    run = audited("* 2027\n** 2027-01 January\n*** 2027-01-03 Sunday\n**** Cold day at the river\n")
    assert (run.findings, run.proposals) == ([], [])
    assert run_skill("audit", "* Soup\n* Bread\n", options={"only_findings": 9}).findings == []


def test_a_milestone_calls_no_task_ready_that_it_doubts(write):
    doubted = "* TODO Fax it\nNot needed any more.\n* TODO Ship\nBlocked by the parser.\n"
    plan = write(TICKED + doubted + PARSER + "* DONE Start :milestone:\n")
    with open_session(Config(), None) as session:
        forest = session.read([plan]).forest
        (reaction,) = react(session, [plan], forest, [Event("milestone", list(forest)[-1])])
    assert [task.name for task in reaction.ready] == ["Write the parser"]


def test_a_milestone_tells_of_no_wait_that_is_going_well(write):
    plan = write("* WAITING Get a refund\nAsked.\n* DONE Ship :milestone:\n")
    with open_session(Config(), None) as session:
        forest = session.read([plan]).forest
        (reaction,) = react(session, [plan], forest, [Event("milestone", list(forest)[-1])])
    assert reaction.findings == []


@pytest.mark.parametrize("others", [0, 3000])
def test_why_mentions_a_doubt(cli, write, others):
    plan = write(TICKED + "* Note\n" * others)
    assert "But every box in it is ticked." in cli("why", plan, *TODAY).out


def test_prune_uses_the_same_evidence():
    run = run_skill("prune", "* Old roadmap (superseded)\n** TODO Fax it\n" + TICKED)
    assert [(each.title, each.guess) for each in run.proposals] == [("Fax it", True)]


@needs_corpus
def test_the_rules_find_the_labelled_problems_of_the_corpus():
    result = score(DATA / "corpus", DATA / "data/judged/corpus.tsv")
    assert len(result.found) >= 0.8 * (len(result.found) + len(result.missed))
    assert len(result.false_alarms) < 0.05 * (len(result.false_alarms) + len(result.passed_over))


def test_audit_and_why_say_that_a_step_awaits_review(cli, write):
    plan = write("* Job\n:PROPERTIES:\n:ORDERED: t\n:END:\n** TODO Dig\n** TODO Pour\n")
    cli("report", plan, "--agent", "a", "--task", "Dig", "--done", "--apply")
    assert [each["rule"] for each in cli.json("audit", plan)["findings"]] == ["awaits-review"]
    said = cli("why", plan, "--task", "Pour").out
    assert '"Dig" was reported done' in said
    assert "Start with" not in said


def test_files_with_nothing_to_report_get_no_note(cli, write):
    files = [write("* TODO Water the ferns\n", "habits.org"), write(PARSER, "work.org")]
    assert cli.json("audit", *files, *TODAY)["proposals"] == []
    assert "proposed" not in cli("audit", files[0], *TODAY).out


def test_a_preview_of_many_files_shows_all_that_apply_would_write(cli, write):
    failed = "#+TODO: TODO FAILED | DONE\n* FAILED Call supplier {}\n"
    files = [write(failed.format(number), f"{number}.org") for number in range(12)]
    shown = cli.json("audit", *files, *TODAY)["proposals"]
    assert sum(each["action"] == "retry" for each in shown) == 12
    cli("audit", *files, "--apply", *TODAY)
    assert all("* TODO Call" in file.read_text() for file in files)


def test_prose_never_reverses_a_listed_dependency():
    run = audited("* TODO Y-1 Dig\nWait until Y-2 is ready.\n* TODO Y-2 Pour\nDepends on: Y-1\n")
    assert [each.title for each in run.findings] == ["Y-2 Pour"]


def test_like_tasks_in_the_files_of_two_projects_are_no_duplicates(cli, write):
    files = [write("* TODO Write the user guide\n", name) for name in ("kiln.org", "loom.org")]
    assert cli.json("audit", *files, "--all", *TODAY)["findings"] == []


def test_a_done_keyword_that_is_open_is_the_one_thing_to_decide(cli, write):
    tasks = "* DONE Y-1 Dig\nDEADLINE: <2026-12-28 Mon>\n* TODO Y-2 Pour\nDepends on: Y-1\n"
    plan = write("#+TODO: TODO DONE CANCELLED\n" + tasks)
    findings = cli.json("audit", plan, *TODAY)["findings"]
    assert [each["rule"] for each in findings if not each["minor"]] == ["open-keyword"]
    assert "put a | before DONE" in findings[0]["message"]
    assert doubts(plan.read_text()) == []
    assert audited("#+TODO: TODO FIXED | VERIFIED\n* FIXED Dig\n").findings == []


def test_an_undeclared_keyword_is_told_once(cli, write):
    plan = write("#+TODO: TODO | DONE\n* WIP Dig\n* WIP Pour\n* TODO Rest\n")
    screen = cli("audit", plan, *TODAY).out
    assert screen.count("WIP is no keyword here") == 1
    assert "this and 1 other headline" in screen


def test_many_old_dates_are_one_decision_even_in_an_idle_plan(cli, write):
    plan = write("".join(f"* TODO Job {n}\nDEADLINE: <2020-01-01 Wed>\n" for n in range(30)))
    assert "Proposed: cancel 30 tasks" in cli("audit", plan, *TODAY).out


@pytest.mark.parametrize(
    "plan",
    [
        "* Ports\n** TODO read-char\n** TODO write\n** TODO peek\n** TODO char-ready?\n",
        "#+TODO: TODO DOCUMENT | DONE\n* DOCUMENT Parser\n- [X] Lexer\n- [X] Grammar\n",
    ],
    ids=["identifiers", "a later stage"],
)
def test_what_the_owner_tells_apart_raises_no_doubt(cli, write, plan):
    rules = [each["rule"] for each in cli.json("audit", write(plan), "--all")["findings"]]
    assert {"duplicate", "looks-done"}.isdisjoint(rules)


@pytest.mark.parametrize(
    "text",
    [
        "* TODO Cancel the allotment\nNot needed any more.\n",
        "* TODO Remove the old gate\nSuperseded by the new one.\n",
        "* DONE Return the ladder\nCLOSED: [2027-01-02 Sat]\nNo longer needed.\n",
        "* TODO Fence it\n[2026-11-02 Mon] not needed any more\n[2026-12-07 Mon] the deer came\n",
        "* TODO Fence it\nNot needed any more.\n\nIt is back on, the deer came.\n",
        "* TODO Add search\nOut of scope: fuzzy matches.\n",
        "* TODO Add search\nUse the index.\n\n*Rejected*: a second index.\n",
        "* DONE Add search\nCLOSED: [2027-01-02 Sat]\nUse the index.\n\nNot done: synonyms.\n",
        "* TODO Pay the smith\nPaid the deposit.\n",
        "* TODO Order a latch\nOrdered 3 Dec, the wrong size came.\n",
        "* TODO Order and fit a latch\nOrdered 3 Dec.\n",
        "* WAITING Send the form\nSent yesterday.\n",
        "* DONE Cache it\nIt was slow. Reverted in 4f2a, then fixed with a lock.\n",
    ],
)
def test_words_that_are_no_verdict_on_the_task_or_were_overtaken_raise_no_doubt(text):
    assert doubts(text) == []


def test_a_revert_in_the_midst_of_a_note_is_found():
    (found,) = audited("* DONE Cache it\nIt was slower. Reverted in 4f2a. Kept the old.\n").findings
    assert (found.rule, found.message[-18:]) == ("not-delivered", '"Reverted in 4f2a"')


def test_nothing_is_made_to_wait_for_an_approval_that_has_come():
    log = (
        "- Note taken on [2026-12-21 Mon 09:00] \\\\\n  Approved!\n"
        '- State "WAITING" from "TODO" [2026-12-04 Fri 10:00] \\\\\n  They meet on the 18th.\n'
    )
    text = f"* WAITING Planning approval\n{log}* TODO Dig\nBlocked by the planning approval.\n"
    assert [proposal.action for proposal in audited(text).proposals if proposal.guess] == ["close"]


PIT_IS_DUG = "* DONE YARD-4 Dig the pit\n* WAITING Pour the base\nBlocked on YARD-4"


def test_a_wait_that_only_a_note_states_is_ended_only_in_review(cli, write):
    plan = write(f"{PIT_IS_DUG}.\n")
    assert "Proposed: retry it" in cli("audit", plan, *TODAY).out
    assert '"YARD-4 Dig the pit" has ended' in cli("why", plan, *TODAY).out
    cli("audit", plan, "--apply", *TODAY)
    assert "* WAITING Pour" in plan.read_text()
    cli("review", "--accept-all")
    assert "* TODO Pour" in plan.read_text()


def test_a_wait_for_a_task_and_for_something_else_goes_on():
    (found,) = audited(f"{PIT_IS_DUG} and on dry weather.\n").findings
    assert found.verdict == "wait"


@pytest.mark.parametrize(("start", "is_forgotten"), [("2027-01-03", False), ("2026-12-15", True)])
def test_a_forgotten_clock_is_reported_and_puts_no_task_first(cli, write, start, is_forgotten):
    plan = write(f"* TODO Weed\nCLOCK: [{start} 23:00]\n* TODO [#A] Water the seedlings\n")
    assert ("Clocks left running" in cli("audit", plan, *TODAY).out) == is_forgotten
    first = "Water the seedlings" if is_forgotten else "Weed"
    assert cli.json("next", plan, *TODAY)["tasks"][0]["title"] == first
    assert cli.json("today", plan, *TODAY)["days"][0]["items"][0]["title"] == first


def test_an_optional_task_under_a_done_one_is_minor():
    (found,) = audited("* DONE Launch\n** DONE Deploy\n** TODO Own domain (if desired)\n").findings
    assert (found.rule, found.minor) == ("done-with-open", True)


def test_a_plain_heading_deep_in_a_group_may_be_work_that_is_left():
    text = "* TODO Garden\n** Beds\n*** DONE Dig\n"
    assert [found.rule for found in audited(text).findings] == ["left-open"]
    assert audited(text + "*** Sow the beans\n").findings == []


def test_aborted_work_is_not_reopened_for_its_boxes():
    text = "* DONE Fit a pump\nAborted, because the well is dry.\n- [X] Buy it\n- [ ] Wire it\n"
    (found,) = audited(text).findings
    assert (found.rule, "the well is dry" in found.message) == ("not-delivered", True)


@pytest.mark.parametrize(
    "body",
    [
        "- [ ] Drop get-in\n  (mapcat #(if (seq? %) % [%]) ids)\n- [X] Drop assoc-in\n",
        "Give the yield in [%] of the whole.\n- [X] Weigh it\n",
        "The unit is [%]\n",
    ],
)
def test_an_empty_cookie_that_may_be_code_or_a_unit_is_left_as_typed(body):
    assert body in audited(f"* TODO Tune it\n{body}").text


@pytest.mark.parametrize("line", ["Steps [/]:", "- Steps [/] [%]", "- [/] Steps"])
def test_an_empty_cookie_over_boxes_is_filled_in(line):
    assert "[1/1]" in audited(f"* TODO Tune it\n{line}\n  - [X] Weigh it\n").text


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("* DONE Report\nCLOSED: [2020-01-06 Mon]\nIn progress.\n", "not-delivered"),
        ("* TODO Sail :someday:\n:PROPERTIES:\n:BLOCKER: gone\n:END:\n", "unknown-dependency"),
        (
            "* Site :taskjuggler_project:\n** Slack\n:PROPERTIES:\n:LENGTH: 2d\n:END:\n"
            "** TODO Release\n:PROPERTIES:\n:BLOCKER: previous-sibling\n:END:\n",
            "unknown-dependency",
        ),
    ],
)
def test_what_needs_no_decision_now_is_minor(text, rule):
    assert [(each.rule, each.minor) for each in audited(text).findings] == [(rule, True)]


def test_a_project_that_is_years_late_is_not_put_on_todays_list():
    run = audited("* TODO Protocol\nDEADLINE: <2021-12-15 Wed>\n** TODO Draft it\n")
    assert [each.rule for each in run.findings] == ["overdue"]
    assert "SCHEDULED" not in run.text


def test_of_two_copies_the_one_with_notes_stays():
    bare = "* Spring\n** TODO Repaint the garden fence\n"
    with_notes = "* Ideas\n** TODO Repaint the garden fence\nIn green.\n"
    assert doubts(bare + with_notes) == [("duplicate", 2)]
