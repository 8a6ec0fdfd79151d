"""What is blocked, compared with the real org-edna, org-depend and org-gtd on random outlines.

ORGAGENT_TEST_LISP names a folder with those packages' Lisp files, and those of f, s and dash.
"""

import json
import os
import random

import pytest

from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.relatives import RELATIVE_FINDERS
from tests.plan.test_dependencies import entry
from tests.plan.test_dialects import MEANING, add, inline
from tests.support import ROOT, emacs, lisp
from tests.support.operating import forest_of

PACKAGES = os.environ.get("ORGAGENT_TEST_LISP")
pytestmark = pytest.mark.skipif(not PACKAGES, reason="ORGAGENT_TEST_LISP names no packages")

HEADER = "#+TODO: TODO WAIT | DONE CNCL FAILED\n#+TAGS: [ warm : red {^ora} ]\n* Top\n"
KEYWORDS = ("TODO", "TODO", "TODO", "WAIT", "DONE", "DONE", "CNCL", "FAILED", "")
TAGS = ("", "", "", ":red:", ":blue:", ":orange:blue:", ":ARCHIVE:")
WALKS = (
    *("from-top", "from-bottom", "from-current", "no-wrap", "forward-wrap", "forward-no-wrap"),
    *("backward-wrap", "backward-no-wrap", "walk-up", "walk-up-with-self", "walk-down"),
    *("walk-down-with-self", "step-down"),
)
OPTIONS = (
    *("1", "1", "2", "0", "todo-only", "todo-and-done-only", "no-comment", "no-archive"),
    *('"+red"', '"-blue"', '"k [1-5]$"', "+red", "reverse-sort", "no-sort"),
    *("priority-up 1", "priority-down 1", "effort-up 1", "effort-down 2"),
    *("scheduled-up 1", "scheduled-down 1", "deadline-up 2", "timestamp-down 1"),
)
CONDITIONS = (
    *("done?", 'todo-state?("WAIT")', "todo-state?(CNCL)", 'has-property?("COLOR" "red")'),
    *('has-tags?("red" "orange")', 'matches?("warm")', 'matches?("blue+TODO=\\"TODO\\"")'),
    *("headings?", 're-search?("^\\\\*+ WAIT")'),
)
MATCHES = ("red", "warm-blue", "blue/!", "LEVEL=3+COLOR={^r}", "{e$}")
SCOPES = ("file", "buffer", "tree", "file archive", "buffer comment")


def ask(function, files, folder):
    output = folder / "answers.json"
    emacs(
        *("-L", PACKAGES, "-l", ROOT / "tests/emacs/oracle.el"),
        *("-l", ROOT / "tests/emacs/dialects.el", "--eval"),
        f"(apply #'oracle-run #'dialects-{function} {lisp(output)} {lisp(files)})",
        timeout=600,
    )
    return json.loads(output.read_text())


def edna_finder(chance, names):
    kind = chance.random()
    if kind < 0.15:
        return "ids({})".format(" ".join(f'"{name}"' for name in chance.choices(names, k=2)))
    if kind < 0.3:
        return f'match("{chance.choice(MATCHES)}" {chance.choice(SCOPES)})'
    if kind < 0.33:
        return "self"
    finder = chance.choice([*RELATIVE_FINDERS, "relatives", "chain-find"])
    options = chance.choices(OPTIONS, k=chance.choice([0, 1, 1, 2]))
    if not RELATIVE_FINDERS[finder]:
        options.append(chance.choice(WALKS))
    return f"{finder}({' '.join(options)})" if options else finder


def edna_form(chance, names):
    if chance.random() < 0.08:
        test, then, otherwise = (edna_form(chance, names) for _ in range(3))
        return f"if {test} then {then} else {otherwise} endif"
    words = []
    for _ in range(chance.choice([1, 1, 2])):
        if chance.random() < 0.25:
            words.append(f"consider({chance.choice(['all', 'any', '2', '0.5', '0.3'])})")
        words += [edna_finder(chance, names) for _ in range(chance.choice([1, 1, 2]))]
        for condition in chance.choices(CONDITIONS, k=chance.choice([0, 0, 1, 2])):
            words.append(chance.choice(["", "!"]) + condition)
    return " ".join(words)


def dependency(dialect, chance, names):
    if dialect == "edna":
        return {"BLOCKER": edna_form(chance, names)}
    if dialect == "gtd":
        return {"ORG_GTD_DEPENDS_ON": " ".join(chance.sample(names, chance.randint(1, 2)))}
    words = chance.sample([*names, *["previous-sibling"] * 6], chance.randint(1, 2))
    return {"BLOCKER": " ".join(words), "TRIGGER": "chain-siblings(TODO)"}


def outline(dialect, chance):
    """All lies under one heading, with no level skipped: elsewhere org-edna's wraps never end."""
    names = [f"{chance.getrandbits(40):x}-id" for _ in range(chance.randint(3, 14))]
    stamps = "SCHEDULED: <2027-01-0{}> DEADLINE: <2027-02-0{}>"
    text = HEADER.replace("* Top\n", entry("* Top\n" + stamps.format(1, 1), Effort="0:10"))
    text += "<2027-03-01>\n"
    level = 1
    for number, name in enumerate(names):
        level = chance.randint(2, level + 1)
        marks = chance.choice(["", "", "", "[#A]", "[#C]", "COMMENT"])
        words = ["*" * level, chance.choice(KEYWORDS), marks, f"Task {number}", chance.choice(TAGS)]
        planning = stamps.format(chance.randint(1, 4), chance.randint(1, 4))
        properties = {"ID": name, "COLOR": chance.choice(["red", "green"])}
        properties["Effort"] = chance.choice(["0:30", "1:00", "2:00"])
        if chance.random() < 0.7:
            properties |= dependency(dialect, chance, names)
        text += entry(" ".join(filter(None, words)) + f"\n{planning}", **properties)
        text += f"<2027-03-0{chance.randint(1, 4)}>\n"
    return text


@pytest.mark.parametrize(("dialect", "count"), [("edna", 500), ("depend", 150), ("gtd", 150)])
def test_blocked_agrees_with_the_package(write, tmp_path, record_property, dialect, count):
    chance = random.Random(16)
    files = [write(outline(dialect, chance), f"{number}.org") for number in range(count)]
    waiting = blocked = 0
    for file, lines in zip(files, ask(dialect, files, tmp_path), strict=True):
        forest = forest_of(file)
        graph = forest.derived(DependencyGraph)
        for task in graph.stated:
            if task.keyword and not task.done:
                assert bool(graph.unmet(task)) == (task.line in lines), (file, task)
                waiting += 1
        blocked += len(lines)
    record_property("open tasks with a dependency, and those blocked", (waiting, blocked))
    assert 0 < blocked < waiting


def test_org_gtd_sees_the_tasks_that_we_add(cli, write, tmp_path):
    plan = write((MEANING / "gtd-project.org").read_bytes())
    peel = {"title": "Peel", "after": [1], "steps": [{"title": "Soak"}]}
    add(cli, plan, "Paint the flat", [{"title": "Tape"}, peel])
    add(cli, plan, "Buy paint", [{"title": "Choose a colour"}])
    tasks = add(cli, plan, "Paint walls", [{"title": "Prime"}]).values()
    (seen,) = ask("gtd-project", [plan], tmp_path)
    assert set(seen["tasks"]) == {task.id for task in tasks if task.keyword}
    assert set(seen["ready"]) == {task.id for task in tasks if task.keyword == "NEXT"}


@pytest.mark.parametrize(("keyword", "lines"), [("TODO", [1]), ("DONE", [])])
def test_org_edna_also_waits_for_an_inline_task(write, tmp_path, keyword, lines):
    text = entry("* TODO Pay", BLOCKER='ids("id:call")') + "* Notes\n"
    plan = write(text + inline(f"{keyword} Call", ID="call"))
    graph = forest_of(plan).derived(DependencyGraph)
    assert ask("edna", [plan], tmp_path) == [lines]
    assert [task.line for task in graph.stated if graph.unmet(task)] == lines
