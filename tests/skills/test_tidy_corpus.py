"""`--match` and each rule of `tidy` on other people's real files, with Emacs as the judge."""

import re
from collections import Counter
from itertools import pairwise

import pytest

from orgagent.org.syntax import COOKIE, PLANNING_LINE, PROPERTY
from orgagent.plan.match import compile_match
from orgagent.workspace.config import Config
from orgagent.workspace.disk import DiskFile
from orgagent.workspace.workspace import Workspace
from tests.support import CORPUS, copy_corpus, needs_corpus, oracle
from tests.support.operating import new_session

pytestmark = needs_corpus
KEYWORDS = ("--keywords", "TODO | DONE")
MATCHES = [
    *(
        "LEVEL=2",
        "LEVEL>2",
        "LEVEL<=1|LEVEL>=4",
        "LEVEL<>2",
        'TODO="TODO"',
        'TODO<>"DONE"+LEVEL=3',
        'TODO=""',
    ),
    *(
        "/TODO",
        "/!",
        "/-DONE",
        "/DONE|TODO",
        "LEVEL=2/!-TODO",
        "/!{^[N-T]}",
        "{.}",
        "-{^[a-m]}",
        "{e$}/!",
    ),
    *(
        'PRIORITY="A"',
        'PRIORITY<"C"/TODO',
        "ITEM={test}",
        r"ITEM={^\(Add\|Fix\) }",
        "ITEM<>{e}",
        'CATEGORY="todo"',
    ),
    *(
        'ID<>""',
        "ID={^[0-9]}",
        "Effort>1",
        "effort<2+Effort>0",
        'ORDERED="t"',
        "CUSTOM_ID={.}",
        "TAGS={:.*:.*:}",
    ),
    *(
        'CLOSED>"<2020-01-01>"',
        'DEADLINE<"<today>"',
        'SCHEDULED<="<+3w>"',
        'CLOSED<"<-2y>"',
        'CREATED>"[2021-06-01]"',
    ),
    *("ALLTAGS={a}", "noexport", "ARCHIVE"),
]


def test_match_selects_what_org_map_entries_does(record_property):
    files = [Workspace(Config(keywords=KEYWORDS[1])).load(path) for path in CORPUS]
    tags = [
        tag
        for tag, _ in Counter(
            tag for file in files for n in file.nodes for tag in n.tags
        ).most_common(12)
    ]
    matches = MATCHES + [f"{a}{sign}{b}" for a, b in pairwise(tags) for sign in ("|", "-", "&")]
    selected = Counter()
    for file, expected in zip(files, oracle("matches", CORPUS, matches), strict=True):
        for match, lines in zip(matches, expected, strict=True):
            fits = compile_match(match, new_session().now())
            assert [node.line for node in file.nodes[1:] if fits(node)] == lines, (
                file.path.name,
                match,
            )
            selected[match] += len(lines)
    record_property(
        "expressions, those that select something, headlines",
        (len(matches), len(+selected), selected.total()),
    )


def texts(folder):
    return {
        path.relative_to(folder): DiskFile(path).read().text
        for path in folder.rglob("*")
        if path.is_file()
    }


def essence(text):
    """Without what may differ: time, folder, coding, white space, and where links lead."""
    text = re.sub(
        r":ARCHIVE_(TIME|FILE):.*|; coding: \S+|Archived entries from file.*|\[\[[^]]*\]", "", text
    )
    return [words for line in text.split("\n") if (words := line.split())]


def test_the_archive_is_what_org_would_write(cli, home, record_property):
    ours, theirs = copy_corpus(home / "ours"), copy_corpus(home / "theirs")
    # Org recounts around whichever heading follows the one that it archived.
    # So it counts all, before and after.
    for file, text in zip(ours + theirs, oracle("recounted", ours) * 2, strict=True):
        file.write_text(text, encoding="utf-8")
    results = [
        cli.json("tidy", file, "--archive", 0, *KEYWORDS, "--apply", code=None) for file in ours
    ]
    # Where we keep something back, such as a repeating task, the two are not meant to agree.
    pairs = [
        (a, b)
        for a, b, result in zip(ours, theirs, results, strict=True)
        if result["applied"] and not result["findings"]
    ]
    oracle("archive-finished", [file for _, file in pairs])
    compared = 0
    for our, their in pairs:
        found, expected = texts(our.parent), texts(their.parent)
        assert found.keys() == expected.keys()
        if any("[fn:" in text for name, text in expected.items() if name.name != our.name):
            continue  # we take a footnote's definition along, and Org leaves it behind
        compared += 1
        for name in found:
            assert essence(found[name]) == essence(expected[name]), name
    record_property("files compared", compared)
    assert compared >= 30


def body_lines(folder):
    lines = (line for text in texts(folder).values() for line in text.split("\n"))
    prose = (
        line
        for line in lines
        if not (re.match(r"\*+ ", line) or PLANNING_LINE.match(line) or PROPERTY.match(line + "\n"))
    )
    return Counter(
        re.sub(r"\[\[[^]]*\]|file:\S+", "", COOKIE.sub("", line)).strip()
        for line in prose
        if line.strip()
    )


def clock_total(cli, folder):
    return sum(
        h["clocked_minutes"] or 0
        for h in cli.json("tree", *(folder / name for name in texts(folder)))["headlines"]
    )


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


RULES = {
    "--archive 30d": 10,
    "--sort status,priority,title": 35,
    "--refile {}/done.org::Finished --match /DONE": 35,
    "--merge": 1,
    "--split 20": 25,
    "--cookies": 3,
    "--repair": 2,
    "--rename-tag {tag}=renamed": 20,
    "--rename-keyword DONE=FINISHED": 5,
    "--shift +1w": 5,
}


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_keeps_the_text_is_idempotent_and_undoes(cli, home, record_property, rule):
    changed = 0
    for file in copy_corpus(home):
        folder = file.parent
        tag = next((tag for h in cli.json("tree", file)["headlines"] for tag in h["tags"]), "none")
        command = ("tidy", file, *rule.format(folder, tag=tag).split(), "--apply")
        before, lines, clocked = snapshot(folder), body_lines(folder), clock_total(cli, folder)
        if not cli.json(*command, code=None)["applied"]:
            assert snapshot(folder) == before
            continue
        changed += 1
        lost = lines - body_lines(folder)
        assert all("rename" in rule and line.startswith("#+") for line in lost), (file.name, lost)
        assert clock_total(cli, folder) == clocked, file.name
        assert "shift" in rule or not cli.json(*command, code=None)["applied"], file.name
        cli("undo")
        assert snapshot(folder) == before, file.name
    record_property("changed", changed)
    assert changed >= RULES[rule]
