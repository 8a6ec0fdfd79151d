"""Text stays text, whoever wrote it and wherever we put it; and no text makes a parser fail."""

import random
import re
from contextlib import suppress
from datetime import date, datetime, time
from typing import get_args

import pytest
from msgspec import inspect

from orgagent.api import ref
from orgagent.change.proposal import AnyOperation
from orgagent.change.refs import Ref
from orgagent.errors import OrgagentError
from orgagent.plan.match import compile_match
from tests.support import FILE_ARGUMENTS, ROOT, emacs, oracle
from tests.support.faults import SOAK, files_in
from tests.support.operating import apply, forest_of
from tests.support.outlines import HOSTILE, random_outline

EVALUATED = [
    "# -*- eval: (boom) -*-\n* Task\n",
    "* Task\n# Local Variables:\n# eval: (boom)\n# End:\n",
    "* Task\n%%(boom)\n",
    "* TODO Task\nDEADLINE: <%%(boom 2)>\n",
    "* Task\nsrc_emacs-lisp{(boom)}\n",
    "#+MACRO: m (eval (boom))\n* Task\n{{{m}}}\n",
    "* Task\n[[elisp:(boom)]]\n",
]
WORDS = [
    *HOSTILE,
    *EVALUATED,
    "\x1b]0;title\x07",
    "\u202e",
    "\x9b",
    "\x0c",
    "\n<<<<<<< a\n=======\n>>>>>>> b\n",
]
HARMLESS = re.compile(
    "headline|section|paragraph|plain-list|item|drawer|property-drawer|node-property|comment-block|planning|line-break"
    "|timestamp inactive.*|link (https?|id|file|mailto)"
    "|bold|italic|underline|verbatim|code|strike-through|subscript|superscript|entity|latex-fragment"
)
PLAN = "* TODO Shed\n** DONE Floor\n** TODO Roof :job:\n** TODO Door\n* TODO Taxes\n"


def hostile(chance):
    return chance.choice(["", " "]).join(chance.choices(WORDS, k=chance.randint(1, 8)))


def evaluated(files):
    run = f"(apply #'evaluation-run {FILE_ARGUMENTS})"
    return emacs("-l", ROOT / "tests/emacs/evaluation.el", "--eval", run, *files).stdout.split()


def assert_inert(cli, plans):
    """Real Emacs reads the outline that we meant, finds only prose in it, and evaluates nothing."""
    for plan, constructs, read in zip(
        plans, oracle("constructs", plans), oracle("headlines", plans), strict=True
    ):
        assert [name for name in constructs if not HARMLESS.fullmatch(name)] == [], plan.read_text()
        assert [
            {key: h[key] for key in read[0]} for h in cli.json("tree", plan)["headlines"]
        ] == read, plan.read_text()
        assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", plan.read_bytes().decode())
    assert evaluated(plans) == []


def test_emacs_would_evaluate_the_hostile_texts_as_they_are(write):
    plans = [write(text, f"{number}.org") for number, text in enumerate(EVALUATED)]
    assert evaluated(plans) == list(map(str, plans))


def filled(kind, chance, tasks, depth=0):
    """A value of the type, with hostile text wherever it takes text."""
    match kind:
        case inspect.StructType(cls=cls) if cls is Ref:
            return ref(chance.choice(tasks))
        case inspect.StructType():
            wanted = [field for field in kind.fields if field.required or chance.random() < 0.4]
            return kind.cls(
                **{field.name: filled(field.type, chance, tasks, depth + 1) for field in wanted}
            )
        case inspect.StrType():
            return (
                hostile(chance) if chance.random() < 0.7 else chance.choice(["job", "TODO", "Note"])
            )
        case inspect.VarTupleType():
            return tuple(
                filled(kind.item_type, chance, tasks, depth)
                for _ in range(chance.randint(1, 2) * (depth < 3))
            )
        case inspect.DictType():
            return {filled(kind.key_type, chance, tasks): filled(kind.value_type, chance, tasks)}
        case inspect.UnionType():
            return filled(kind.types[0], chance, tasks, depth)
        case inspect.LiteralType():
            return chance.choice(kind.values)
    plain = {inspect.IntType: 1, inspect.BoolType: False}
    return (plain | {inspect.DateType: date(2027, 1, 4), inspect.TimeType: time(9)})[type(kind)]


def takes_text(kind):
    return "StrType" in repr(
        [field.type for field in kind.fields if getattr(field.type, "cls", None) is not Ref]
    )


def test_hostile_text_through_every_operation(cli, write):
    plans, applied = [], set()
    kinds = [kind for kind in map(inspect.type_info, get_args(AnyOperation)) if takes_text(kind)]
    for kind in kinds:
        for seed in range(300 if SOAK else 25):
            chance, plan = random.Random(seed), write(PLAN, f"{kind.tag}-{seed}.org")
            with suppress(OrgagentError):
                if apply(plan, lambda forest: [filled(kind, chance, forest.files[plan].nodes)]):  # noqa: B023
                    plans.append(plan)
                    applied.add(kind.tag)
    assert applied >= {
        "set-state",
        "add-tasks",
        "set-property",
        "add-note",
        "set-summary",
        "archive",
    }
    assert_inert(cli, plans)


PIECES = [
    *(
        "\n* ",
        "\n** TODO ",
        "\n*** DONE ",
        "\n",
        " ",
        "\t",
        ":",
        "::",
        '"',
        "(",
        ")",
        "{",
        "}",
        "?",
        "!",
        "\\",
        "\r",
    ),
    *(
        "\n:PROPERTIES:\n:BLOCKER: ",
        "\n:PROPERTIES:\n:DEPENDS: ",
        "\n:PROPERTIES:\n:ARCHIVE: ",
        "\n:END:\n",
    ),
    *(
        "\n:PROPERTIES:\n:Effort: ",
        "\n:PROPERTIES:\n:ID: ",
        "\nDEADLINE: ",
        "\nSCHEDULED: ",
        "\nCLOSED: ",
        "\nCLOCK: ",
    ),
    *(
        "\n#+TODO: ",
        "\n#+ARCHIVE: ",
        "\n#+SETUPFILE: ",
        "\n#+PRIORITIES: ",
        "\n#+PROPERTY: ",
        "\n#+FILETAGS: ",
    ),
    *(
        "[[",
        "]]",
        "[#",
        "[/]",
        "~nobody-here/",
        "\0",
        "²",
        "\u0663",
        "9" * 5000,
        "1e999",
        "nan",
        "-1",
        "0",
    ),
]
STAMPS = [
    *(
        "<2027-02-30 Tue>",
        "<0000-00-00>",
        "<0001-01-01 Mon -9d>",
        "<9999-12-31 Fri 23:59 +1y>",
        "[2027-01-01 Fri 25:61]",
    ),
    *(
        "<2027-01-01 Fri +0d>",
        "<2027-01-01 Fri ++99999999999y>",
        "<2027-01-01 Fri 24:00>",
        "[9999-12-31 Fri 23:59]",
    ),
    *(
        "[0001-01-01 Mon 00:00]--[9999-12-31 Fri 23:59] => 1:00",
        "<2027-01-01>--<2026-01-01>",
        "[0001-01-01 Mon]",
    ),
]
DEPENDENCY = [
    *(
        "ids",
        "olp",
        "match",
        "file",
        "parent",
        "children",
        "siblings",
        "previous-sibling",
        "next-sibling",
        "self",
    ),
    *(
        "relatives",
        "ancestors",
        "descendants",
        "rest-of-siblings",
        "consider",
        "done?",
        "!done?",
        "todo-state?",
    ),
    *(
        "has-property?",
        "re-search?",
        "(",
        ")",
        '"',
        '("',
        '")',
        " ",
        " ",
        ",",
        "{ gapduration ",
        "1d",
        "}",
        "id-1",
        "id-2",
    ),
    *(
        "all",
        "any",
        "0.5",
        "-1",
        "9" * 5000,
        "\\",
        "[",
        "*",
        "{",
        "~nobody-here/",
        "\0",
        "+work",
        "forward-wrap",
        "²",
    ),
]
MATCH = [
    *(
        "+",
        "-",
        "&",
        "|",
        "/",
        "!",
        "work",
        "TODO",
        "LEVEL",
        "Effort",
        "DEADLINE",
        "=",
        "<",
        ">",
        "<>",
        "*",
        '"',
        "{",
        "}",
    ),
    *(
        '"<today>"',
        '"<+99999y>"',
        '"<-99999y>"',
        '"<2027-02-30>"',
        "\\(",
        "\\)",
        "[",
        "1e999",
        ".",
        "2",
        "²",
        "\\",
        " ",
    ),
    "{" + "\\(" * 500 + "\\)" * 500 + "}",
]
QUESTIONS = [
    *(
        "tree",
        "next --all",
        "horizons",
        "audit",
        "prune",
        "compress --archive",
        "forecast",
        "replan",
        "drift",
        "diagnose",
    ),
    *(
        "context --task plan.org:9",
        "why --task plan.org:9",
        "tidy --repair --merge --cookies --sort deadline --shift 1y",
    ),
]


NUMBERS = [
    "0",
    "-1",
    "1e999",
    "nan",
    "9" * 20,
    "9" * 400,
    "9" * 5000,
    "²",
    "\u0663",
    "0.0001",
    "1,5",
    "1:75",
    "",
]
PROPERTIES = [
    "BLOCKER",
    "DEPENDS",
    "Effort",
    "COST",
    "BUDGET",
    "ARCHIVE",
    "TRIGGER",
    "allocate",
    "COOKIE_DATA",
]


def odd_value(chance, name):
    number, junk = (
        chance.choice(NUMBERS),
        "".join(chance.choices(DEPENDENCY, k=chance.randint(1, 6))),
    )
    if chance.random() < 0.3:
        return junk
    if name == "ARCHIVE":
        file = chance.choice(["", "~nobody-here/a.org", "a\0", "plan.org/a.org", "."])
        return f"{file}::{junk[:20]}"
    if name == "DEPENDS":
        return f"last-{chance.randrange(6)} {{ gapduration {number}{chance.choice('dhy')} }}"
    if name == "BLOCKER":
        finder = chance.choice(
            [word for word in DEPENDENCY if word[0].isalpha() and word.isascii()]
        )
        argument = chance.choice(
            [number, junk, f'"{junk}"', f'"{"".join(chance.choices(MATCH, k=2))}"']
        )
        before = chance.choice(["", "siblings "])
        after = chance.choice(["", f"consider({number})"])
        return f"{before}{finder}({argument}) {after}"
    return number + chance.choice(["", ":00", "d", "y", "min"])


def mangled(chance):
    text = random_outline(chance)
    for _ in range(chance.randint(1, 12)):
        at = chance.randrange(len(text))
        text = (
            text[:at] + "".join(chance.choices(PIECES + STAMPS, k=chance.randint(1, 3))) + text[at:]
        )
    for number in range(6):
        state, dates = (
            chance.choice(["TODO", "TODO", "DONE"]),
            chance.choice(["DEADLINE", "SCHEDULED", "CLOSED"]),
        )
        text += f"\n{'*' * chance.randint(1, 3)} {state} Last {number}\n"
        text += f"{dates}: {chance.choice(STAMPS)}\n" * (chance.random() < 0.3)
        properties = "".join(
            f":{name}: {odd_value(chance, name)}\n" for name in chance.sample(PROPERTIES, 2)
        )
        text += f":PROPERTIES:\n:ID: last-{number}\n{properties}:END:\n"
        text += f"CLOCK: {chance.choice(STAMPS)}\n" * (chance.random() < 0.3)
    return text


def test_no_outline_or_dependency_makes_a_command_fail(cli, write):
    answered = 0
    for seed in range(600 if SOAK else 25):
        plan = write(mangled(random.Random(seed)).encode())
        for question in QUESTIONS:  # an exception that is not a message would come through
            answered += cli(*question.split(), plan, "--today", "2027-01-04", code=None).code == 0
    assert answered > 200


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_match_either_works_or_is_refused(write):
    tasks, understood = list(forest_of(write(random_outline(random.Random(1))))), 0
    for seed in range(50_000 if SOAK else 4000):
        chance = random.Random(seed)
        try:
            matches = compile_match(
                "".join(chance.choices(MATCH, k=chance.randint(1, 5))), datetime(2027, 1, 4)
            )
        except OrgagentError:
            continue
        understood += all(matches(task) in (True, False) for task in tasks)
    assert understood > 400


ESCAPES = "\x1b[2J\x1b]0;owned\x07\x9b1m\u202e\x08\r!"


@pytest.mark.parametrize("question", [*QUESTIONS, "log", "review"])
def test_no_title_or_file_name_can_drive_the_terminal(cli, write, home, question):
    text = f"* TODO Open {ESCAPES}\nDEADLINE: <2020-01-01 Wed>\n"
    text += f"** FAILED Try {ESCAPES}\n:PROPERTIES:\n:BLOCKER: {ESCAPES}\n"
    text += f":END:\n{ESCAPES}\n** TODO Next {ESCAPES}\n"
    text += f"* DONE Over {ESCAPES} :cancelled:\n** TODO Left {ESCAPES}\n"
    plans = [write(text.encode(), name) for name in ("plan.org", "\x1b[2J.org")]
    if question == "log":
        cli("audit", plans[1], "--apply")
    else:
        cli("prune", plans[1], "--queue")
    _, out, err = cli(*question.split(), home, code=None)
    assert "\ufffd" in out + err or question in (
        "forecast",
        "drift",
        "diagnose",
        "replan",
        "horizons",
        "compress --archive",
    )
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", out + err)


FINISHED = "* DONE Group\n** DONE a\n** DONE b\n"


@pytest.mark.parametrize(
    "line",
    [
        *(
            "#+ARCHIVE: ../outside/secret.org::",
            "#+ARCHIVE: ../outside/new.org::",
            "#+ARCHIVE: ~/secret.org::",
        ),
        *(
            "#+ARCHIVE: link.txt.org::",
            "#+ARCHIVE: door/secret.org::",
            "#+ARCHIVE: .profile::",
            "#+SETUPFILE: setup",
        ),
        *(
            "#+PROPERTY: ARCHIVE ../outside/secret.org::",
            "#+ARCHIVE: a.org.gpg::",
            "# the default, but a link",
        ),
    ],
)
def test_an_archive_cannot_lead_out_of_the_workspace(cli, write, home, monkeypatch, line):
    outside = write("* DONE The secret\n", "../outside/secret.org").parent
    monkeypatch.setenv("HOME", str(outside))
    write("#+ARCHIVE: ../outside/secret.org::\n", "setup")
    (home / "link.txt.org").symlink_to(outside / "secret.org")
    (home / "door").symlink_to(outside)
    (home / "plan.org_archive").symlink_to(write("true\n", "../outside/.profile"))
    plan, before = write(f"{line}\n{FINISHED}"), files_in(outside)
    assert (
        "is not an Org file inside the given paths"
        in cli("compress", plan, "--archive", "--apply").out
    )
    assert files_in(outside) == before and plan.read_text().endswith(FINISHED)


def test_a_setup_file_gives_settings_and_none_of_its_text(cli, write, server):
    write(
        "#+TITLE: hush\n#+TODO: OPEN | SHUT\n#+MACRO: m hush\n* OPEN hush\nhush\n",
        "../outside/setup.org",
    )
    plan = write(
        "#+SETUPFILE: ../outside/setup.org\n#+INCLUDE: ../outside/setup.org\n"
        "* SHUT Group\n** SHUT a\nOutcome: twelve boxes.\n* OPEN b\n"
    )
    server.script = [{"summary": "We did a."}]
    said = "".join(
        cli(*command, plan, *server.flags()).out for command in (["compress"], ["audit"])
    )
    said += cli("context", plan, "--task", "plan.org:5").out
    assert "Group" in server.sent and "hush" not in server.sent + said


def test_setup_files_that_include_each_other_are_read_once(cli, write):
    for number in range(30):
        write(
            "".join(f"#+SETUPFILE: {other}.setup\n" for other in range(30)) + "#+TODO: A | B\n",
            f"{number}.setup",
        )
    assert (
        cli.json("tree", write("#+SETUPFILE: 0.setup\n* A Task\n"))["headlines"][0]["keyword"]
        == "A"
    )
