"""Score the audit's rules against labelled plans.

    python -m benchmarks.audit_labels FOLDER [LABELS.tsv] [--today DATE] [--verbose] [--no-minor]

The labels, by default FOLDER/labels.tsv, have the columns file, line, kind, other_line, sure and
resembles. A row of kind `fine` is a near miss, which must not be reported as what it resembles.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

KINDS = (
    "looks-done",
    "not-delivered",
    "obsolete",
    "unstated-dependency",
    "duplicate",
    "stale",
    "vague",
)
# The older rules that report the same facts.
SAME_FACT = {
    "left-open": "looks-done",
    "done-with-open": "not-delivered",
    "dead-branch": "obsolete",
}
# On a task that is marked as waiting, a verdict reports that the cause of its wait has gone.
WAIT_IS_OVER = "retry: what blocked it"


class Score(NamedTuple):
    """The labelled rows, by whether the audit reported them."""

    found: list[dict[str, str]]
    missed: list[dict[str, str]]
    false_alarms: list[dict[str, str]]
    passed_over: list[dict[str, str]]
    unlabelled: list[str]  # reports on lines that have no label


def reported(plan: Path, today: str, minor_too: bool) -> dict[int, set[str]]:
    """The kinds that `audit` reports at each line of a file, under default settings."""
    command = [sys.executable, "-m", "orgagent", "audit", str(plan), "--all", "--json"]
    with TemporaryDirectory() as home:
        folders = dict.fromkeys(
            ("HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"), home
        )
        done = subprocess.run(
            [*command, "--today", today], env=os.environ | folders, capture_output=True, check=False
        )
    if done.returncode:
        print(f"nothing is found in a refused file: {done.stderr.decode()}", file=sys.stderr)
        return defaultdict(set)
    kinds = defaultdict(set)
    for finding in json.loads(done.stdout)["findings"]:
        kind = SAME_FACT.get(finding["rule"], finding["rule"])
        if finding["message"].startswith(WAIT_IS_OVER):
            kind = "unstated-dependency"
        if finding["minor"] and not minor_too:
            continue
        if kind in KINDS:
            kinds[finding["line"]].add(kind)
    return kinds


def score(folder: Path, labels: Path, today: str = "2027-01-04", minor_too: bool = True) -> Score:
    """Compare the audit with the sure problems, and with all the near misses."""
    with labels.open(encoding="utf-8", newline="") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    reports = {
        name: reported(folder / name, today, minor_too) for name in {row["file"] for row in rows}
    }
    result = Score([], [], [], [], [])
    labelled = set()
    for row in rows:
        kinds = reports[row["file"]]
        lines = [int(row["line"])]
        if row["kind"] == "duplicate" and row["other_line"]:  # either direction counts
            lines.append(int(row["other_line"]))
        labelled.update((row["file"], line) for line in lines)
        if row["kind"] == "fine":
            is_flagged = row["resembles"] in kinds[lines[0]]
            (result.false_alarms if is_flagged else result.passed_over).append(row)
        elif row["sure"] == "yes":
            is_found = any(row["kind"] in kinds[line] for line in lines)
            (result.found if is_found else result.missed).append(row)
    for name, kinds in sorted(reports.items()):
        for line in sorted(kinds):
            if (name, line) not in labelled:
                result.unlabelled.extend(f"{name}:{line} {kind}" for kind in kinds[line])
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the audit against labelled plans.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("labels", type=Path, nargs="?")
    parser.add_argument("--today", default="2027-01-04")
    parser.add_argument("--verbose", action="store_true", help="list the mistakes")
    parser.add_argument("--no-minor", action="store_true", help="leave out the minor findings")
    given = parser.parse_args()
    labels = given.labels or given.folder / "labels.tsv"
    result = score(given.folder, labels, given.today, not given.no_minor)

    found = Counter(row["kind"] for row in result.found)
    sure = found + Counter(row["kind"] for row in result.missed)
    for kind, count in sure.items():
        print(f"{kind}: {found[kind]} of {count}")
    near_misses = len(result.false_alarms) + len(result.passed_over)
    print(f"found {found.total()} of {sure.total()} sure problems")
    print(f"flagged {len(result.false_alarms)} of {near_misses} near misses")
    print(f"reported {len(result.unlabelled)} more on lines with no label")
    if given.verbose:
        for word, rows in (("missed", result.missed), ("false alarm", result.false_alarms)):
            for row in rows:
                print(f"{word}: {row['file']}:{row['line']} {row['resembles'] or row['kind']}")
        print(*result.unlabelled, sep="\n")


if __name__ == "__main__":
    main()
