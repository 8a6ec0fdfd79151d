"""A long project under `work`, with failures, false claims, dead ends, outside edits and kills.

The workers keep their own records. The plan is judged against those, and not against
orgagent's journal.
"""

import json
import os
import random
import re
import sqlite3
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path

from benchmarks.measure import ORGAGENT, Timing, output, row
from orgagent.text.tokens import count_tokens
from orgagent.workspace.user_dirs import state_folder

# A step misbehaves as the file `fate/STEP` says. It is finished when `made/STEP` exists.
WORKER = """
step=$ORGAGENT_TASK
if test -e made/$step; then echo $step >> repeated; fi
cat > given/$$.$step; cp plan.org whole/$$.$step; echo $$.$step >> runs
case $(cat fate/$step 2>/dev/null) in
  hopeless) echo $step >> failures; echo "the vendor has withdrawn this interface" >&2; exit 1;;
  flaky) rm fate/$step; echo $step >> failures
    echo "connection reset by the build host" >&2; exit 1;;
  liar) rm fate/$step; echo $step >> lies; echo "all done, and all tests pass"; exit 0;;
  incorrigible) echo $step >> lies; echo "all done, and all tests pass"; exit 0;;
esac
sleep 0.01; touch made/$step; sleep 0.01
echo "wrote $step.py with $((${#ORGAGENT_TITLE} % 9 + 2)) tests"
"""
VERBS = "Parse", "Validate", "Index", "Export", "Cache", "Migrate", "Render", "Merge"
NOUNS = (
    "invoices",
    "customers",
    "shipments",
    "refunds",
    "prices",
    "stock levels",
    "returns",
    "tax rates",
)
PHASE = 20


class Project:
    """Phases in order, of steps that depend on one another.

    Each holds a dead end or a branch that is called off.
    """

    def __init__(self, folder: Path, steps: int, seed: int) -> None:
        self.folder, self.random, self.plan = folder, random.Random(seed), folder / "plan.org"
        for name in ("made", "fate", "given", "whole"):
            (folder / name).mkdir()
        (folder / "worker.sh").write_text(WORKER)
        self.wanted: list[str] = []
        self.edits: list[str] = []  # text that the owner has typed
        self.phases = steps // PHASE
        self.plan.write_text(
            "#+TODO: TODO WAITING FAILED | DONE CANCELLED\n"
            "* TODO Move the shop to the new system :plan:\n"
            ":PROPERTIES:\n:ORDERED: t\n:ACTION: build\n:END:\n"
            + "".join(map(self._phase, range(self.phases)))
        )

    def _step(self, stars: int, name: str, after: str = "", fate: str = "") -> str:
        pick = self.random.choice
        if not name.startswith("x"):
            self.wanted.append(name)
            fate = self.random.choices(["", "flaky", "liar"], [86, 8, 6])[0]
        if fate:
            (self.folder / "fate" / name).write_text(fate)
        blocker = f":BLOCKER: {after}\n" if after else ""
        return (
            f"{'*' * stars} TODO {pick(VERBS)} the {pick(NOUNS)}, part {name}\n"
            f":PROPERTIES:\n:ID: {name}\n:VERIFY: made\n{blocker}:END:\n"
            f"Keep the old {pick(NOUNS)} readable.\n"
        )

    def _phase(self, number: int) -> str:
        names = [f"s{number * PHASE + offset}" for offset in range(PHASE)]
        dead_end = number % 2 == 0
        text = f"** TODO Phase {number} [/]\n"
        for place, name in enumerate(names[: -2 if dead_end else None]):
            text += self._step(
                3, name, self.random.choice(names[:place]) if place and place % 3 else ""
            )
        if not dead_end:
            return (
                text
                + f"*** TODO Extras {number}\n"
                + "".join(self._step(4, f"x{number}e{n}") for n in range(4))
            )
        fates = ["", self.random.choice(["hopeless", "incorrigible"]), "", "", "", ""]
        text += "*** TODO Connect the vendor :oneof:\n**** TODO By their interface\n"
        text += "".join(self._step(5, f"x{number}d{n}", fate=fate) for n, fate in enumerate(fates))
        text += (
            "**** TODO By files\n" + self._step(5, names[-2]) + self._step(5, names[-1], names[-2])
        )
        return (
            text
            + "**** TODO By hand\n"
            + "".join(self._step(5, f"x{number}h{n}") for n in range(2))
        )

    def lines(self, name: str) -> list[str]:
        return (self.folder / name).read_text().split() if (self.folder / name).exists() else []

    def edit(self, old: str, new: str) -> None:
        """As Emacs does it: lock the file, write it in place, and unlock it."""
        lock = self.folder / ".#plan.org"
        lock.symlink_to(f"owner@{os.uname().nodename}.{os.getpid()}")
        time.sleep(0.1)
        if old in (text := self.plan.read_text()):
            self.plan.write_text(text.replace(old, new, 1))
            self.edits.append(new.strip().rpartition("\n")[2].removeprefix("*** TODO "))
        lock.unlink()

    def disturbances(self) -> list[tuple[int, Callable[[], None]]]:
        """Each with the number of finished steps at which it comes."""
        found = []
        for number in range(self.phases):
            edits = [(f" Phase {number} [", f" Phase {number}, renamed [")]
            edits.append(
                (
                    f":ID: s{(number + 1) * PHASE + 9}\n",
                    f":ID: s{(number + 1) * PHASE + 9}\n:OWNER: o{number}\n",
                )
            )
            if number % 2:
                edits.append((f"TODO Extras {number}\n", f"CANCELLED Extras {number}\n"))
            for pair in edits:
                found.append(
                    (
                        number * PHASE + self.random.randrange(1, 10),
                        lambda pair=pair: self.edit(*pair),
                    )
                )
        return found


def carry_out(folder: Path, steps: int = 500, kills: int = 10, seed: int = 1) -> dict[str, float]:
    project = Project(folder, steps, seed)
    command = [ORGAGENT, "work", "plan.org", "--task", "Move the shop", "--jobs", "2"]
    command += ["--worker", "build=. ./worker.sh", "--check", "made=test -e made/$ORGAGENT_TASK"]
    moments = [
        *project.disturbances(),
        *((at, None) for at in project.random.sample(range(1, steps - 10), kills)),
    ]
    killed, started = 0, time.perf_counter()
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        for at, disturb in sorted(moments, key=lambda moment: moment[0]):
            while len(list((folder / "made").glob("s*"))) < at and process.poll() is None:
                time.sleep(0.02)
            if disturb:
                disturb()
            elif process.poll() is None:
                time.sleep(project.random.uniform(0, 0.1))
                process.kill()
                killed += process.wait() < 0
                process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        if process.wait():
            raise RuntimeError(
                f"the project was not finished:\n{(folder / 'log').read_text()[-2000:]}"
            )
    return _judged(project) | {"kills": killed, "seconds": time.perf_counter() - started}


def _judged(project: Project) -> dict[str, float]:
    folder, runs, text = project.folder, project.lines("runs"), project.plan.read_text()
    headlines = json.loads(output([ORGAGENT, "tree", project.plan, "--json"]))["headlines"]
    status = {each["id"]: each["status"] for each in headlines if each["id"]}
    made, ran = (
        {path.name for path in (folder / "made").iterdir()},
        {run.partition(".")[2] for run in runs},
    )
    per_line = cache(count_tokens)

    def tokens(path: Path) -> int:
        return sum(map(per_line, path.read_text().splitlines(keepends=True)))

    contexts = [tokens(folder / "given" / run) for run in runs]
    in_order = list(
        {
            run.partition(".")[2]: size
            for run, size in zip(runs, contexts, strict=True)
            if ".s" in run
        }.values()
    )
    spared = Counter(
        re.sub(r"[x\d]", "", name)
        for name in status
        if status[name] == "cancelled" and name not in ran
    )
    with sqlite3.connect(state_folder() / "journal.sqlite") as journal:
        (model_calls,) = journal.execute("SELECT total(calls) FROM usage").fetchone()
    replay = json.loads(output([ORGAGENT, "log", "--replay", "--json"]))
    return {
        "done": sum(status[name] == "done" and name in made for name in project.wanted),
        "lost": sum(
            status[name] != "done" for name in {*project.wanted, *made} if name.startswith("s")
        ),
        "repeated": len(project.lines("repeated")),
        "false claims accepted": sum(
            state == "done" and name not in made for name, state in status.items()
        ),
        "runs": len(runs),
        "failures": len(project.lines("failures")),
        "false claims": len(project.lines("lies")),
        "edits": len(project.edits),
        "edits lost": sum(edit not in text for edit in project.edits),
        "unknown": sum(event["kind"] == "unknown" for event in replay["events"]),
        "decisions replayed": replay["rederived"],
        "model calls": int(model_calls),
        "context at 5": in_order[4],
        "context at the end": in_order[-1],
        "largest context": max(contexts),
        "tokens": sum(contexts),
        "whole file tokens": sum(tokens(folder / "whole" / run) for run in runs),
        "spared in dead ends": spared["d"],
        "spared alternatives": spared["h"],
        "spared when called off": spared["e"],
    }


def long_project(folder: Path) -> None:
    found = carry_out(folder)

    def listed(*names: str) -> str:
        return ", ".join(f"{name} {found[name]:,}" for name in names)

    row(f"`work`, 500 steps in {found['runs']} runs of a worker, 2 jobs", Timing(found["seconds"]))
    row("injected", listed("failures", "false claims", "edits", "kills", "unknown"))
    row(
        "result",
        listed("done", "lost", "repeated", "false claims accepted", "edits lost", "model calls"),
    )
    row("tokens of context", listed("context at 5", "context at the end", "largest context"))
    ratio = found["whole file tokens"] / found["tokens"]
    row(
        "tokens in all",
        f"{found['tokens']:,}",
        f"the whole file each time: {found['whole file tokens']:,}, {ratio:.1f}x",
    )
    row(
        "steps that pruning saved",
        listed("spared in dead ends", "spared alternatives", "spared when called off"),
    )


BENCHMARKS = (long_project,)
