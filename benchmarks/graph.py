"""The dependency graph: long chains, dense plans, and an answer after a save."""

import statistics
import time
from pathlib import Path

from benchmarks.measure import ORGAGENT, Timing, daemon, once, orgparse_load, row, side_by_side
from benchmarks.plans import write_plans
from benchmarks.shapes import dense
from orgagent.daemon.client import connect
from orgagent.workspace.user_dirs import daemon_address


def chains(folder: Path) -> None:
    step = "** TODO Step {0}\n:PROPERTIES:\n:ID: t{0}\n{1}:END:\n"
    for name, top, blocker in (
        ("dependencies", "", ":BLOCKER: ids(t{})\n"),
        ("relative finders", "", ":BLOCKER: relatives(backward-wrap todo-only 1)\n"),
        ("ORDERED siblings", ":ORDERED: t\n", ""),
    ):
        commands = []
        for count in (10_000, 100_000):
            steps = (step.format(n, blocker.format(n - 1) if n else "") for n in range(count))
            plan = folder / f"{count}.org"
            plan.write_text(
                f"* TODO All\nDEADLINE: <2099-01-01>\n:PROPERTIES:\n{top}:END:\n" + "".join(steps)
            )
            commands.append([ORGAGENT, "next", plan])
        small, large = side_by_side(*commands)
        row(f"`next`, a chain of 10,000 {name}", small, "ten times as many", large)


def dense_dependencies(folder: Path) -> None:
    (plans := folder / "plans").mkdir()
    dense(plans, 100_000)
    ours, peer = side_by_side([ORGAGENT, "next", plans], orgparse_load(plans))
    row("`next`, 100,000 tasks that each wait for five", ours, "orgparse's load", peer)


def after_a_save(folder: Path) -> None:
    plans = write_plans(folder / "plans", 100_000, 200)
    times = []
    with daemon(plans):
        peer = connect(daemon_address())
        for number in range(22):
            plan = plans / f"plan-{number:04}.org"
            plan.write_text(
                f"* TODO [#A] Saved {number}\nDEADLINE: <{1999 - number}-01-01>\n{plan.read_text()}"
            )
            start = time.perf_counter()
            answer = peer.ask("command", {"name": "next"}, 60)
            times.append(time.perf_counter() - start)
            assert answer["value"]["tasks"][0]["title"] == f"Saved {number}"
            time.sleep(0.5)
    reload = once(orgparse_load(plans))
    row(
        "`next` after a one-file save, 100,000 headlines",
        Timing(statistics.median(times)),
        "orgparse's load",
        reload,
    )


BENCHMARKS = chains, dense_dependencies, after_a_save
