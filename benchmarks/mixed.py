"""Cold commands on plans with dependencies, failures and accents, beside orgparse's load."""

import json
import shlex
from pathlib import Path

from benchmarks.measure import ORGAGENT, command_table, output
from benchmarks.plans import write_plans

_PROBE = "* TODO Probe\n:PROPERTIES:\n:ID: probe\n:END:\n- Look\n- Listen\n"
AT_PROBE = {"task": "probe"}
# What each command is asked. `watch`, `work` and `import` have benchmarks of their own.
REQUESTS: dict[str, dict[str, str]] = {
    "next": {},
    "today": {},
    "inbox": {},
    "week": {},
    "audit": {},
    "why": AT_PROBE,
    "tree": {},
    "horizons": {},
    "forecast": {},
    "drift": {},
    "compress": {},
    "restore": {},
    "prune": {},
    "tell": {"text": "Probe is done"},
    "decompose": AT_PROBE,
    "report": AT_PROBE | {"note": "Seen"},
    "replan": {},
    "tidy": {"sort": "priority"},
    "reorganize": {"by": "tag"},
    "edit": {"operations": json.dumps({"op": "add-note", "text": "Seen"} | AT_PROBE)},
    "methods": {},
    "learn": AT_PROBE,
    "context": AT_PROBE,
    "diagnose": {},
    "status": {},
    "review": {},
    "log": {},
    "skills": {},
}


def as_typed(name: str) -> list[str]:
    """A command with its request, as it is typed before the paths."""
    request = REQUESTS[name]
    return [name, *(_argument(key, value) for key, value in request.items())]


def _argument(key: str, value: str) -> str:
    return value if key == "text" else f"--{key}={value}"


def with_probe(plans: Path) -> Path:
    """The plans, with one more task for the commands that need to be given one."""
    (plans / "probe.org").write_text(_PROBE)
    return plans


def write_mixed_plans(folder: Path, count: int) -> Path:
    """So many headlines, in files of 500."""
    return write_plans(folder, count, count // 500)


def mixed(folder: Path) -> None:
    """Each command at 100,000 headlines, and the growth of its time and memory from 10,000."""
    small_plans = with_probe(write_mixed_plans(folder / "small", 10_000))
    large_plans = with_probe(write_mixed_plans(folder / "large", 100_000))
    commands = [shlex.join(as_typed(name)) for name in REQUESTS]
    command_table(commands, small_plans, large_plans)


def mixed_drift(folder: Path) -> None:
    """`drift` on the day after a baseline, and four weeks later, when many plans have drifted."""
    small_plans = write_mixed_plans(folder / "small", 10_000)
    large_plans = write_mixed_plans(folder / "large", 100_000)
    for plans in (small_plans, large_plans):
        output([ORGAGENT, "drift", plans, "--accept", "--today", "2026-12-07"])
    commands = ["drift --today 2026-12-08", "drift --today 2027-01-04"]
    command_table(commands, small_plans, large_plans)


BENCHMARKS = (mixed, mixed_drift)
