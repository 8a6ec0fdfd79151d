"""The change commands on other people's real files, with Emacs as the judge."""

import random
import re
import subprocess
from collections import Counter

import pytest

from orgagent.api import RefreshCookies, ref
from orgagent.org.syntax import COOKIE
from orgagent.workspace.disk import DiskFile
from tests.support import copy_corpus, needs_corpus, oracle
from tests.support.operating import apply

pytestmark = needs_corpus

MENDED = re.compile(rb"\[\[file:[^]:\n]*::")  # a link that now leads into or out of the archive
KEYWORDS = ("--keywords", "TODO | DONE")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def recount_doubtful_cookies(forest):
    """The audit only reports numbers that may be typed by hand, where Org recounts them."""
    return [RefreshCookies(ref(task), True) for task in forest if COOKIE.search(task.text)]


def plant_dead_parent(file):
    """Real plans are mostly tidy, so give `prune` work in each."""
    data = file.read_bytes()
    head, stars, rest = data.partition(b"\n** TODO ")
    line, _, tail = rest.partition(b"\n")
    if stars and b":" not in line and b"\r" not in data:
        file.write_bytes(
            head + b"\n** DONE " + line + b" :cancelled:\n*** TODO left behind\n" + tail
        )


def outline(headlines):
    return Counter(
        (COOKIE.sub("", h["title"]), h["id"], h["clocked_minutes"], h["deadline"], h["scheduled"])
        for h in headlines
    )


@pytest.mark.parametrize(
    ("command", "least"),
    [("compress", 3), ("compress --archive", 35), ("prune", 15), ("audit", 45)],
)
def test_apply_is_read_as_intended_is_idempotent_and_undoes(
    cli, home, record_property, command, least
):
    files = copy_corpus(home)
    if command == "prune":
        record_property(
            "changed unplanted", sum(bool(cli.json("prune", file)["proposals"]) for file in files)
        )
        for file in files:
            plant_dead_parent(file)
    before = {file: contents(file.parent) for file in files}
    read_before = dict(zip(files, oracle("headlines", files), strict=True))
    patches = {file: cli(*command.split(), file, *KEYWORDS, "--diff").out for file in files}
    results = {file: cli.json(*command.split(), file, *KEYWORDS, "--apply") for file in files}
    changed = [file for file in files if contents(file.parent) != before[file]]
    record_property("changed", len(changed))
    assert len(changed) >= least
    assert changed == [file for file in files if results[file]["applied"]]

    for file, emacs_reads in zip(changed, oracle("headlines", changed), strict=True):
        ours = cli.json("tree", file, *KEYWORDS)["headlines"]
        assert [{key: h[key] for key in emacs_reads[0]} for h in ours] == emacs_reads, file.name
        if "archive" in command:
            moved = sum(
                len(op["children"])
                for proposal in results[file]["proposals"]
                for op in proposal["operations"]
            )
            assert len(emacs_reads) <= len(read_before[file]) - moved
            assert not outline(emacs_reads) - outline(read_before[file])
        else:
            assert outline(emacs_reads) == outline(read_before[file]), file.name
        kept = Counter(
            MENDED.sub(b"[[", line).lstrip(b"*").strip()
            for data in contents(file.parent).values()
            for line in data.splitlines()
        )
        lines = MENDED.sub(b"[[", before[file][file.name]).splitlines()
        had = Counter(line.strip() for line in lines if not line.startswith(b"*"))
        assert all(
            not line
            or b":ARCHIVE_" in line
            or COOKIE.search(line.decode("latin-1"))
            or line.startswith((b"SCHED", b"DEADL"))
            for line in had - kept
        ), file.name
        assert cli.json(*command.split(), file, *KEYWORDS, "--apply")["proposals"] == [], file.name

    for file in changed:
        after = contents(file.parent)
        cli("undo", file)
        assert contents(file.parent) == before[file], file.name
        cli("redo", file)
        assert contents(file.parent) == after, file.name
        cli("undo", file)
        subprocess.run(
            ["git", "apply", "--whitespace=nowarn"],
            input=patches[file].encode(errors="surrogateescape"),
            check=True,
        )
        assert {name: len(data) for name, data in contents(file.parent).items()} == {
            name: len(data) for name, data in after.items()
        }


def test_restore_gives_the_outline_back(cli, home):
    restored = 0
    for file in copy_corpus(home):
        before = cli.json("tree", file)["headlines"]
        if cli.json("compress", file, "--archive", "--apply")["applied"]:
            cli("restore", file, "--apply")
            after = cli.json("tree", file)["headlines"]
            assert [
                (h["keyword"], COOKIE.sub("", h["title"]), h["tasks_below"]) for h in after
            ] == [(h["keyword"], COOKIE.sub("", h["title"]), h["tasks_below"]) for h in before], (
                file.name
            )
            restored += 1
    assert restored >= 35


@pytest.mark.parametrize("blanked", [False, True])
def test_cookies_equal_emacss(cli, home, record_property, blanked):
    files = copy_corpus(home)
    for file in files if blanked else ():
        file.write_bytes(
            COOKIE.sub(
                lambda cookie: "[%]" if "%" in cookie[0] else "[/]",
                file.read_bytes().decode("latin-1"),
            ).encode("latin-1")
        )
    expected = [COOKIE.findall(text) for text in oracle("recounted", files)]
    for file, cookies in zip(files, expected, strict=True):
        cli("audit", file, *KEYWORDS, "--apply")
        apply(file, recount_doubtful_cookies)
        assert COOKIE.findall(DiskFile(file).read().text) == cookies, file.name
    record_property("cookies", sum(map(len, expected)))


FAILURE = ":LOGBOOK:\n{}:END:\n"
NOTE = "- Note taken on [2026-0{}-01 Thu 10:00] \\\\\n  Failed: no luck.\n"
THRICE = FAILURE.format("".join(NOTE.format(month) for month in (3, 2, 1)))
# Each plant, with the number of its tasks called DEAD. Those called LIVE only look dead.
PLANTS = [
    "* DONE Dropped :cancelled:\n** TODO DEAD\n** Group\n*** TODO DEAD too\n"
    "** TODO LIVE weekly\nSCHEDULED: <2027-01-04 Mon +1w>\n",
    "* DONE Delivered\n** TODO LIVE follow-up\n",
    "* TODO Pick :oneof:\n** TODO DEAD\n*** TODO DEAD step\n** DONE Winner\n",
    "* TODO LIVE pick :oneof:\n** DONE Tried :cancelled:\n** TODO LIVE option\n*** DONE Step\n"
    "*** TODO LIVE step\n",
    "* TODO LIVE both\n** DONE One\n** TODO LIVE two\n",
    f"* TODO DEAD :failed:\n{THRICE}",
    f"* TODO LIVE once :failed:\n{FAILURE.format(NOTE.format(1))}",
    "* TODO LIVE prose\nThe build failed, failed again, and failed a third time.\n",
    "* TODO Copy\nsame\n* TODO Copy\n:PROPERTIES:\n:CREATED: DEAD\n:END:\nsame\n",
    "* TODO LIVE twin\none\n* TODO LIVE twin\nother\n",
    "* TODO LIVE near\n* TODO LIVE nears\n* A\n** TODO LIVE cousin\n* B\n** TODO LIVE cousin\n",
    "* DONE Chore\n* TODO Chore\n:PROPERTIES:\n:CREATED: LIVE\n:END:\n",
    "* TODO LIVE old\nSCHEDULED: <2009-01-01 Thu>\n",
]


def test_prune_finds_planted_dead_branches_and_spares_their_look_alikes(cli, home, record_property):
    chance = random.Random(7)
    totals = Counter()
    for file in copy_corpus(home):
        document = DiskFile(file).read()
        headlines = cli.json("tree", file)["headlines"]
        hosts = [
            h
            for h in headlines
            if h["status"] == "open" and h["keyword"] == "TODO" and not h["tasks_below"]
        ]
        hosts = [
            h
            for h in hosts
            if not any(
                other["line"] > h["line"] and other["level"] > h["level"]
                for other in headlines[headlines.index(h) + 1 :][:1]
            )
        ]
        ready = {task["line"] for task in cli.json("next", file, "--all")["tasks"]}
        hosts = [h for h in hosts if h["line"] in ready]
        if not hosts or not any(h["keyword"] == "DONE" for h in headlines):
            continue
        already = {proposal["title"] for proposal in cli.json("prune", file)["proposals"]}
        lines = (
            [*document.text.splitlines(keepends=True), "\n"] if "\f" not in document.text else []
        )
        chosen = sorted(
            chance.sample(hosts, min(len(hosts), len(PLANTS))), key=lambda h: -h["line"]
        )
        for host, plant in zip(
            chosen if lines else (), chance.sample(PLANTS, len(PLANTS)), strict=False
        ):
            end = next((h["line"] - 1 for h in headlines if h["line"] > host["line"]), len(lines))
            lines.insert(
                end,
                "".join(
                    "*" * host["level"] * line.startswith("*") + line
                    for line in plant.splitlines(keepends=True)
                ),
            )
        file.write_bytes(document.format.encode("".join(lines)))
        cli("prune", file, "--apply")
        after = cli.json("tree", file)["headlines"]
        text = DiskFile(file).read().text.split("\n")
        was_cancelled = {h["title"] for h in headlines if h["status"] == "cancelled"} | {
            "Dropped",
            "Tried",
        }
        for headline, following in zip(after, [*after[1:], {"line": len(text) + 1}], strict=True):
            entry = "\n".join(text[headline["line"] - 1 : following["line"] - 1])
            own = headline["title"] + (
                "DEAD" if ":CREATED: DEAD" in entry else "LIVE" if ":CREATED: LIVE" in entry else ""
            )
            kind = (
                "dead"
                if "DEAD" in own.replace("DEADL", "")
                else "live"
                if "LIVE" in own
                else "real"
            )
            if kind != "real" or (not already and headline["title"] not in was_cancelled):
                totals[kind] += 1
                totals[f"{kind} pruned"] += headline["status"] == "cancelled"
    record_property("totals", dict(totals))
    assert totals["dead"] > 100 and totals["live"] > 200
    assert totals["dead pruned"] >= 0.95 * totals["dead"]
    assert totals["live pruned"] == totals["real pruned"] == 0
