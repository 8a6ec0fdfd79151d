"""Forecasts on public records, the scheduler on PSPLIB, and simulation beside TaskJuggler."""

import csv
import os
import random
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np

from benchmarks.measure import ORGAGENT, row, side_by_side
from orgagent.forecast.backtest import BacktestScore, Trial, effort_trial, score
from orgagent.forecast.forecaster import quantiles
from orgagent.forecast.history import History
from orgagent.forecast.task_history import TaskHistory
from orgagent.plan.team import ME
from orgagent.schedule.scheduler import Activity, Scheduler
from orgagent.workspace.config import Config

DATA = Path(os.environ.get("ORGAGENT_TEST_DATA", ""))
BUNDLE, LEAST_HISTORY, MOST_HISTORY = 10, 30, 200
START = date(2027, 1, 4)


def held(found: BacktestScore) -> str:
    return (
        "P50/P80/P95 held " + "/".join(f"{share * 100:.1f}" for share in found.held.values()) + "%"
    )


def bundles(path: Path) -> Iterator[tuple[list[TaskHistory], list[TaskHistory], date]]:
    """Ten consecutive tasks of one person, with all they finished before those were estimated."""
    people = defaultdict(list)
    with path.open() as file:
        for task in csv.DictReader(file):
            added, closed = date.fromisoformat(task["date"]), date.fromisoformat(task["done"])
            estimate, actual = float(task["estimate"]) * 60, float(task["actual"]) * 60
            record = TaskHistory(
                None, (ME,), False, False, added, closed, True, estimate, actual, [], []
            )
            people[task["person"]].append(record)
    for records in people.values():
        records.sort(key=lambda record: record.added)
        finished = sorted(records, key=lambda record: record.closed)
        for first in range(0, len(records) - BUNDLE + 1, BUNDLE):
            today = records[first].added
            if (
                known := bisect_left(finished, today, key=lambda record: record.closed)
            ) >= LEAST_HISTORY:
                yield (
                    records[first : first + BUNDLE],
                    finished[max(known - MOST_HISTORY, 0) : known],
                    today,
                )


def evidence_based(
    bundle: list[TaskHistory], past: list[TaskHistory], chance: np.random.Generator
) -> Trial:
    """Each estimate is scaled by the ratio of one past task, drawn at random."""
    ratios = chance.choice([record.spent / record.estimate for record in past], (len(bundle), 1000))
    estimates = np.array([record.estimate for record in bundle])
    return Trial(
        quantiles(estimates @ ratios), estimates.sum(), sum(record.spent for record in bundle)
    )


def calibration(_: Path) -> None:
    team, gains = Config().team, []
    for path in sorted(DATA.glob("data/estimates/*.csv")):
        cases, chance = list(bundles(path)), np.random.default_rng(0)
        ours = score(
            [effort_trial(bundle, History(past, {}), team, today) for bundle, past, today in cases]
        )
        theirs = score([evidence_based(bundle, past, chance) for bundle, past, _ in cases])
        gains.append(1 - ours.loss / theirs.loss)
        row(
            f"forecast of hours, {path.stem}, {ours.trials} bundles of {BUNDLE} tasks",
            f"{held(ours)}, loss {ours.loss * 100:.2f}",
            f"evidence-based scheduling: {held(theirs)}, loss {theirs.loss * 100:.2f}",
        )
    row(
        "forecast of hours, mean of those",
        f"loss {np.mean(gains):.1%} lower",
        "evidence-based scheduling",
    )


def read_instance(text: str) -> Scheduler:
    def table(title: str) -> list[list[int]]:
        lines = text.partition(title)[2].partition("***")[0].splitlines()
        return [
            list(map(int, line.split())) for line in lines if re.fullmatch(r"\s*\d[\d\s]*", line)
        ]

    after = defaultdict(list)
    for job, _, _, *followers in table("PRECEDENCE RELATIONS"):
        for follower in followers:
            after[follower].append(job - 1)
    activities = [
        Activity(
            length,
            after[job],
            [(resource, amount) for resource, amount in enumerate(needs) if amount],
        )
        for job, _, length, *needs in table("REQUESTS/DURATIONS")
    ]
    return Scheduler(activities, table("RESOURCEAVAILABILITIES")[0])


def psplib(_: Path) -> None:
    with (DATA / "data/psplib/bounds.csv").open() as file:
        optima = {
            each["instance"]: int(each["best_known"])
            for each in csv.DictReader(file)
            if each["set"] == "j30"
        }
    excesses, most = [], 0
    for name, optimum in optima.items():
        scheduler = read_instance((DATA / "data/psplib/j30" / name).read_text())
        excesses.append(
            scheduler.search(max, [scheduler.longest_chain_first()], 1000).cost / optimum - 1
        )
        most = max(most, scheduler.schedules)
    assert min(excesses) >= 0
    result = f"{np.mean(excesses):.2%} above the optimum; {excesses.count(0)} optimal"
    row(f"scheduler, {len(optima)} PSPLIB j30 projects, {most:,} schedules each", result)


def write_project(folder: Path, count: int, people: int) -> tuple[Path, Path]:
    """One project in both notations.

    It has groups of fifty tasks, each waiting for up to two of the 200 before it.
    """
    chance, org = random.Random(0), []
    tjp = [
        f'project p "P" {START} +3y {{ timezone "UTC" }}',
        *(f'resource r{n} "r{n}"' for n in range(people)),
    ]
    for number in range(count):
        hours, person = chance.choice((2, 4, 8, 16, 24)), chance.randrange(people)
        earlier = range(max(number - 200, 0), number)
        needs = chance.sample(earlier, min(chance.randint(0, 2), number))
        if not number % 50:
            org.append(f"* Group {number // 50}")
            tjp.append("}" * bool(number) + f'\ntask g{number // 50} "Group {number // 50}" {{')
        org += [f"** TODO Task {number}", ":PROPERTIES:", f":ID: t{number}", f":Effort: {hours}:00"]
        org += [
            f":allocate: r{person}",
            *[f":BLOCKER: {' '.join(f't{n}' for n in needs)}"] * bool(needs),
            ":END:",
        ]
        depends = f"depends {', '.join(f'g{n // 50}.t{n}' for n in needs)}" if needs else ""
        tjp.append(
            f'task t{number} "Task {number}" {{ effort {hours}h allocate r{person} {depends} }}'
        )
    tjp += ["}", 'taskreport schedule "schedule" { formats csv columns name, start, end }']
    paths = folder / "project.org", folder / "project.tjp"
    for path, lines in zip(paths, (org, tjp), strict=True):
        path.write_text("\n".join(lines) + "\n")
    return paths


def taskjuggler(folder: Path) -> None:
    """Both as whole processes, from reading the file to the answer."""
    org, tjp = write_project(folder, 5000, 50)
    ours, theirs = side_by_side(
        [ORGAGENT, "forecast", org, "--today", START], ["tj3", "-o", folder, tjp], runs=2
    )
    row(
        "`forecast`, 1,000 samples of 5,000 tasks and 50 people",
        ours,
        "one schedule by tj3",
        theirs,
    )


BENCHMARKS = calibration, psplib, taskjuggler
