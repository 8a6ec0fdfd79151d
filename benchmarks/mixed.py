"""Cold commands on plans with dependencies, failures and accents, beside orgparse's load."""

from pathlib import Path

from benchmarks.measure import command_table
from benchmarks.plans import write_plans

COMMANDS = (
    "next",
    "today",
    "tree",
    "horizons",
    "audit",
    "week",
    "inbox",
    "reorganize --by tag",
    "drift",
    "replan",
)


def write_mixed_plans(folder: Path, count: int) -> Path:
    """So many headlines, in files of 500."""
    return write_plans(folder, count, count // 500)


def mixed(folder: Path) -> None:
    """Each command at 100,000 headlines, and the growth of its time and memory from 10,000."""
    small_plans = write_mixed_plans(folder / "small", 10_000)
    large_plans = write_mixed_plans(folder / "large", 100_000)
    command_table(COMMANDS, small_plans, large_plans)


BENCHMARKS = (mixed,)
