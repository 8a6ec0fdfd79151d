"""Cold commands on plans with dependencies, failures and accents, beside orgparse's load."""

import json
import shlex
from pathlib import Path

from benchmarks.measure import command_table
from benchmarks.plans import write_plans

_PROBE = "* TODO Probe\n:PROPERTIES:\n:ID: probe\n:END:\n- Look\n- Listen\n"
AT_PROBE = {"task": "probe"}
# What each command is asked. `watch`, `work`, `tell` and `import` have benchmarks of their own.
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


def flags_of(name: str) -> list[str]:
    """A command's request, as it is typed."""
    return [f"--{key}={value}" for key, value in REQUESTS[name].items()]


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
    commands = [shlex.join([name, *flags_of(name)]) for name in REQUESTS]
    command_table(commands, small_plans, large_plans)


BENCHMARKS = (mixed,)
