"""Changes of state, date, tags and properties leave the text that Org's own commands leave."""

import json
import os
import random
import shutil
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple

import pytest

from orgagent.api import AddNote, SetDate, SetProperty, SetState, SetTags, propose, ref
from orgagent.change.gate import check
from orgagent.errors import Refused
from orgagent.org.settings import Defaults, Settings
from orgagent.plan.durations import estimate
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Vocabulary
from tests.support import CASES, ROOT, emacs
from tests.support.operating import forest_of, task

NOW = datetime(2027, 1, 4, 10, 42)
ROUNDS = int(os.environ.get("ORGAGENT_TEST_EDITS", "300"))


def edited(text, make, now=NOW, defaults=Defaults(), actor="user"):  # noqa: B008
    """The text after the operation that `make` gives for the task titled "Job"."""
    file = PlanFile(Path("/plan.org"), text, Settings(text, defaults, lambda _: []), Vocabulary())
    forest = Forest(
        [file],
        lambda _, location: PlanFile(location.path, "", file.settings, Vocabulary()),
    )
    job = next(node for node in file.nodes if node.name.startswith("Job"))
    proposal = propose("test", job, "test", [make(ref(job))], actor=actor)
    revisions = check(forest, [proposal], now, reviewed=True)
    return revisions[0].after.text if revisions else text


def done(target):
    return SetState(target, "done")


def by_emacs(cases, folder, *libraries):
    """The texts that tests/emacs/edits.el leaves."""
    source, result = folder / "cases.json", folder / "texts.json"
    source.write_text(json.dumps(cases))
    loads = [word for library in libraries for word in ("-l", library)]
    run = f'(edits-run "{source}" "{result}")'
    emacs("-l", ROOT / "tests/emacs/edits.el", *loads, "--eval", run, timeout=600)
    return json.loads(result.read_text())


class Option(NamedTuple):
    field: str
    value: object
    lisp: str


OPTIONS = [
    Option("log_done", "time", "(org-log-done . time)"),
    Option("log_repeat", "", "(org-log-repeat)"),
    Option("log_drawer", "LOGBOOK", "(org-log-into-drawer . t)"),
    Option("todo_repeat_to_state", True, "(org-todo-repeat-to-state . t)"),
    Option("todo_repeat_to_state", "NEXT", '(org-todo-repeat-to-state . "NEXT")'),
    Option("log_states_order_reversed", False, "(org-log-states-order-reversed)"),
    Option("log_redeadline", "time", "(org-log-redeadline . time)"),
    Option("log_reschedule", "note", "(org-log-reschedule . note)"),
    Option("extend_today_until", 4, "(org-extend-today-until . 4)"),
    Option("use_effective_time", True, "(org-use-effective-time . t)"),
]
STARTUP = [
    *("logdone", "lognotedone", "nologdone", "logrepeat", "lognoterepeat", "nologrepeat"),
    *("logdrawer", "nologdrawer", "logstatesreversed", "nologstatesreversed"),
    *("logreschedule", "nologreschedule", "logredeadline", "lognoteredeadline"),
]
PROPERTIES = [
    ":ID:       job",
    ":REPEAT_TO_STATE: NEXT",
    ":LOGGING:  nil",
    ":LOGGING:  DONE(!) logrepeat",
    ":LOGGING:  TODO(!) lognotedone",
    ":LOG_INTO_DRAWER: NOTES",
    ":COLOUR:   blue",
]
OLD_STATE = '- State "TODO"       from "WAIT"       [2026-02-01 Sun 10:00]\n'
BODIES = [
    "Some words.\n",
    "\n",
    OLD_STATE,
    OLD_STATE.replace("\n", " \\\\\n  because\n"),
    f":LOGBOOK:\n{OLD_STATE}:END:\n",
    ":LOGBOOK:\nCLOCK: [2027-01-03 Sun 21:15]\n:END:\n",
    "#+begin_example\nSTAMP\n#+end_example\n",
    "#+begin_quote\nSTAMP\n#+end_quote\n",
    ":MORE:\n#+begin_src org\nSTAMP\n#+end_src\n:END:\n",
    ": STAMP\n",
    "# STAMP\n",
    "Write =STAMP= or ~a STAMP~.\n",
    "- a =b\n- STAMP c= d\n",
    "See [[https://example.org][STAMP]] or src_sh{echo STAMP}.\n",
    "| STAMP |\n",
    "Meet on STAMP\n",
]
# A keyword, and the one that finishes it.
FINISHED = {"TODO": "DONE", "NEXT": "DONE", "WAIT": "DONE", "CART": "BOUGHT", "Sara": "SEEN"}


def random_stamp(chance, marks):
    day = chance.choice(["2026-10-31 Sat", "2026-12-28 Mon", "2027-01-03 Sun", "2027-01-04 Mon"])
    hours = chance.choice(["", "", " 08:30", " 19:00-21:00"])
    return f"<{day}{hours}{chance.choice(marks)}>"


def random_entry(chance, keyword, marks):
    keys = [chance.choice(["", "", "", "(!)", "(@)", "(x/!)"]) for _ in range(4)]
    text = "#+TODO: TODO{} NEXT WAIT{} | DONE{}\n#+TODO: BUY CART | BOUGHT{}\n".format(*keys)
    text += "#+TYP_TODO: Fred Sara | SEEN\n"
    text += f"#+STARTUP: {' '.join(chance.sample(STARTUP, chance.randrange(4)))}\n"
    text += f"* Top [0/1]\n** {keyword} Job{chance.choice(['', ' ' * 20 + ':home:'])}\n"
    names = chance.sample(["SCHEDULED", "DEADLINE"], chance.randrange(3))
    planning = [f"{name}: {random_stamp(chance, marks)}" for name in names]
    if keyword == "DONE":
        text = text.replace("[0/1]", "[1/1]")
        planning.insert(0, "CLOSED: [2027-01-01 Fri 09:00]")
    if planning:
        text += " ".join(planning) + "\n"
    lines = {line.split()[0]: line for line in chance.sample(PROPERTIES, chance.randrange(3))}
    if lines:
        text += "\n".join([":PROPERTIES:", *lines.values(), ":END:\n"])
    for body in chance.sample(BODIES, chance.randrange(4)):
        text += body.replace("STAMP", random_stamp(chance, [" +1w"]))
    return text + chance.choice(["", "* Other\n"])


class Edit(NamedTuple):
    text: str
    lisp: str
    make: object


def random_edit(chance):
    keyword = chance.choice(list(FINISHED))
    repeaters = ["", "", " +1w", " ++1w --2d", " .+2d/4d", " +2m -3d", " ++1m", " .+1y", " ++3d"]
    text = random_entry(chance, keyword, repeaters)
    which = chance.choice(["SCHEDULED", "DEADLINE"])
    command = "org-schedule" if which == "SCHEDULED" else "org-deadline"
    # Given only a day, Org drops the hours and the second of two marks. We keep them.
    dated = random_entry(chance, keyword, ["", " +1w"])
    dated = dated.replace(" 08:30", "").replace(" 19:00-21:00", "")
    closed = random_entry(chance, "DONE", [""])
    day = date(2027, 3, 1)
    note = '(progn (org-add-note) (edits-finish "orgagent: hello"))'
    tag = '(org-set-tags (append (org-get-tags nil t) \'("new")))'
    return chance.choice(
        [
            *[Edit(text, f'(org-todo "{FINISHED[keyword]}")', done)] * 6,
            Edit(closed, '(org-todo "TODO")', lambda job: SetState(job, "open")),
            Edit(dated, f'({command} nil "{day}")', lambda job: SetDate(job, which, day)),
            Edit(text, f"({command} '(4))", lambda job: SetDate(job, which, None)),
            Edit(text, note, lambda job: AddNote(job, "hello")),
            Edit(text, tag, lambda job: SetTags(job, ("new",))),
            Edit(
                text,
                '(org-set-property "COLOUR" "red")',
                lambda job: SetProperty(job, "COLOUR", "red"),
            ),
        ]
    )


def comparable(text, case):
    """Without what differs on purpose: we align tags as the file does, and end its last line."""
    lines = text.removesuffix("\n").split("\n")
    if "reversed" in case["text"] + case["options"]:  # Org writes a last item over a blank line
        lines = list(filter(None, lines))
    return [" ".join(line.split()) if line.startswith("*") else line.rstrip() for line in lines]


def test_random_edits_equal_orgs(tmp_path):
    if emacs("--eval", "(princ (org-version))").stdout < "9.7":
        pytest.skip("we follow Org 9.7; 9.5 ignores the effective time for LAST_REPEAT")
    chance = random.Random(16)
    cases, ours = [], []
    for _ in range(ROUNDS):
        edit = random_edit(chance)
        options = {option.field: option for option in chance.sample(OPTIONS, chance.randrange(5))}
        values = {field: option.value for field, option in options.items()}
        defaults = Defaults(log_done="", log_drawer="")._replace(**values)
        now = NOW.replace(hour=chance.choice([2, 10]))
        ours.append(edited(edit.text, edit.make, now, defaults))
        lisp = f"({' '.join(option.lisp for option in options.values())})"
        cases.append({"text": edit.text, "now": f"{now:%F %R}", "options": lisp, "edit": edit.lisp})
    theirs = by_emacs(cases, tmp_path)
    differing = [
        f"{case}\n--- ours\n{mine}--- Org's\n{orgs}"
        for case, mine, orgs in zip(cases, ours, theirs, strict=True)
        if comparable(mine, case) != comparable(orgs, case)
    ]
    assert not differing, f"{len(differing)} differ:\n" + "\n".join(sorted(differing, key=len)[:6])


@pytest.fixture
def case(home):
    return lambda name: Path(shutil.copy(CASES / "meaning" / name, home))


@pytest.fixture
def report(cli):
    def report(plan, title, verdict="--done"):
        cli("report", plan, "--task", title, verdict, "--apply", "--today", "2027-01-04")
        return plan.read_text()

    return report


def test_a_delay_for_one_round_is_dropped(case, report):
    assert "bins\nSCHEDULED: <2027-01-11 Mon ++1w>\n" in report(case("repeaters.org"), "bins")


def test_the_done_keyword_is_of_the_tasks_own_sequence(case, report):
    text = report(case("repeaters.org"), "coffee")
    assert "* WISH Buy coffee\nSCHEDULED: <2027-01-16 Sat +2w>" in text
    assert '- State "BOUGHT"     from "CART"' in text


def test_a_sequence_for_waiting_lends_no_word_for_done():
    text = "#+TODO: TODO | DONE\n#+TODO: WAITING | CANCELLED PHONE\n* WAITING Job\n"
    assert edited(text, done).endswith("* DONE Job\n")


def test_a_type_keyword_comes_back(case, report):
    assert "* Sara Take out bins\nSCHEDULED: <2027-01-11 Mon +1w>" in report(
        case("type-keywords.org"),
        "bins",
    )
    defaults = Defaults(keywords=("Fred Sara | DONE",), type_keywords=("Fred Sara | DONE",))
    assert edited("* Sara Job <2027-01-04 Mon +1w>\n", done, NOW, defaults).startswith(
        "* Sara Job <2027-01-11",
    )


def test_a_quoted_repeater_is_not_real(case, report):
    plan = case("quoted-repeater.org")
    before = plan.read_text()
    assert report(plan, "manual") == before.replace("TODO", "DONE")
    assert not task(forest_of(plan), "manual").repeats


def test_new_log_items_go_last_where_the_file_says_so(case, cli):
    plan = case("logorder.org")
    operations = [
        {"op": "set-state", "task": "A", "status": "open"},
        {"op": "set-date", "task": "A", "which": "DEADLINE", "day": "2027-03-01"},
        {"op": "shift-dates", "task": "A", "count": 1},
    ]
    cli("edit", plan, "--operations", json.dumps(operations[:2]), "--apply")
    cli("edit", plan, "--operations", json.dumps(operations[2:]), "--apply")
    state, deadline, shifted, end = plan.read_text().splitlines()[-4:]
    assert state.startswith('- State "TODO"       from "WAIT"')
    assert deadline.startswith('- New deadline from "[2027-02-01 Mon]" on [')
    assert shifted.startswith('- New deadline from "[2027-03-01 Mon]" on [')
    assert end == ":END:"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<2026-11-20 Fri 09:00 +1w --2d>", "<2027-03-01 Mon 09:00 +1w --2d>"),
        ("<2026-11-20 Fri +1y>--<2026-11-22 Sun>", "<2027-03-01 Mon +1y>"),
    ],
)
def test_a_new_date_keeps_its_repeater(old, new):
    day = date(2027, 3, 1)
    text = edited(f"* TODO Job\nSCHEDULED: {old}\n", lambda job: SetDate(job, "SCHEDULED", day))
    assert text == f"* TODO Job\nSCHEDULED: {new}\n"


def test_efforts_count_working_days(case):
    tasks = forest_of(case("effort-units.org")).roots[0].children
    assert [estimate(each, 8) / 60 for each in tasks] == [2.5, 11.5, 1.5, 11, 0.75, 56]


def test_a_blocked_keyword_after_the_bar_is_unfinished(case, cli):
    plan = case("blocked-after-bar.org")
    assert 4 in [each["line"] for each in cli.json("audit", plan, "--all", code=None)["findings"]]
    cli("compress", plan, "--archive", "--apply", code=None)
    cli("tidy", plan, "--archive", "0", "--apply")
    assert "** BLOCKED Fix the leak" in plan.read_text()


def test_deferred_and_someday_tasks_are_set_aside(case, cli, write):
    more = write("* TODO Sail :someday:\n* Ideas :Maybe:\n** TODO Paint\n")
    ready = cli.json("next", case("defer.org"), more)["tasks"]
    assert [each["title"] for each in ready] == ["Fix login"]


@pytest.mark.parametrize("status", ["done", "cancelled"])
def test_closing_stops_only_the_running_clock(status):
    forgotten, running = "CLOCK: [2026-05-01 Fri 09:00]\n", "CLOCK: [2027-01-04 Mon 09:00]"
    text = edited(f"* TODO Job\n{running}\n{forgotten}", lambda job: SetState(job, status))
    assert text.endswith(f"{running}--[2027-01-04 Mon 10:42] =>  1:42\n{forgotten}")


def test_a_checklist_is_reset_for_the_next_round():
    drawer = ":PROPERTIES:\n:RESET_CHECK_BOXES: t\n:END:\n"
    text = edited(
        f"* TODO Job [1/2]\nSCHEDULED: <2027-01-04 Mon +1w>\n{drawer}- [X] a\n- [ ] b\n",
        done,
    )
    assert text.startswith("* TODO Job [0/2]\n") and text.endswith("- [ ] a\n- [ ] b\n")


@pytest.mark.parametrize(
    "stamp",
    ["<2027-01-04 Mon +2h>", "<9999-12-31 Fri +1d>", "<2027-02-31 Mon +1d>"],
)
def test_a_timestamp_that_cannot_repeat_is_refused(stamp):
    with pytest.raises(Refused, match="cannot repeat"):
        edited(f"* TODO Job\nSCHEDULED: {stamp}\n", done)


def test_a_property_that_org_would_ignore_is_refused():
    with pytest.raises(Refused, match="Org works out"):
        edited("* TODO Job\n", lambda job: SetProperty(job, "Deadline", "soon"))
