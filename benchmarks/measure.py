"""Time whole processes, each with a journal and config of its own."""

import os
import shlex
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
EMACS = shutil.which(ROOT / ".tools/emacs-30/bin/emacs") or "emacs"
ORGAGENT = str(Path(sys.executable).with_name("orgagent"))
ORGPARSE_LOAD = """import contextlib, orgparse, pathlib, sys
loaded = []
for path in pathlib.Path(sys.argv[1]).rglob("*.org"):
    with contextlib.suppress(ValueError):  # it raises on a few real files
        loaded.append(orgparse.load(path))
"""
# A child's peak memory starts at its parent's size, so the parent must hold next to nothing.
_STOPWATCH = """import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""
_LONG_RUN_SECONDS = 1


class Timing(NamedTuple):
    seconds: float
    megabytes: float = 0

    def __str__(self) -> str:
        time = f"{self.seconds:.2f} s" if self.seconds >= 1 else f"{self.seconds * 1000:.3g} ms"
        return time + (f", {self.megabytes:.0f} MB" if self.megabytes else "")


def isolate(folder: Path) -> None:
    for name in ("CONFIG", "STATE", "CACHE"):
        os.environ[f"XDG_{name}_HOME"] = str(folder / name.lower())


def once(command: Sequence[object]) -> Timing:
    return Timing(*map(float, output([sys.executable, "-S", "-c", _STOPWATCH, *command]).split()))


def output(command: Sequence[object]) -> str:
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=True
    ).stdout


def side_by_side(
    *commands: Sequence[object], runs: int = 3, prepare: Callable[[], object] = lambda: None
) -> list[Timing]:
    """The median of each. They take turns, so that a busy moment slows all alike."""
    rounds = []
    for _ in range(runs):
        rounds.append([])
        for command in commands:
            prepare()
            rounds[-1].append(once(command))
    return [
        Timing(*map(statistics.median, zip(*timings, strict=True)))
        for timings in zip(*rounds, strict=True)
    ]


def row(work: str, ours: object, peer: str = "", theirs: Timing | None = None) -> None:
    ratio = f"{theirs.seconds / ours.seconds:.3g}" if theirs and isinstance(ours, Timing) else ""
    print(f"| {work} | {ours} | {f'{peer}: {theirs}' if theirs else peer} | {ratio} |", flush=True)


def orgparse_load(plans: Path) -> list[object]:
    """The command in which orgparse merely loads the Org files under a folder."""
    return [sys.executable, "-c", ORGPARSE_LOAD, plans]


def typical(command: Sequence[object]) -> Timing:
    """The median of three runs, or a single run if that is too long for noise to matter."""
    first = once(command)
    if first.seconds > _LONG_RUN_SECONDS:
        return first
    return sorted([first, once(command), once(command)])[1]


def growth(small: Timing, large: Timing) -> str:
    """By how much the time and the memory have grown."""
    return f"{large.seconds / small.seconds:.1f}, {large.megabytes / small.megabytes:.1f}"


def command_table(commands: Sequence[str], small_plans: Path, large_plans: Path) -> None:
    """Print each cold command beside orgparse's load, with its growth from the small plans."""
    peer = typical(orgparse_load(large_plans))
    print("| Command | Time and memory | Faster than orgparse's load by | Growth |")
    print(f"| orgparse's load | {peer} | | |")
    for command in commands:
        words = shlex.split(command)
        small = typical([ORGAGENT, *words, small_plans])
        large = typical([ORGAGENT, *words, large_plans])
        ratio = peer.seconds / large.seconds
        print(f"| `{words[0]}` | {large} | {ratio:.1f} | {growth(small, large)} |", flush=True)


@contextmanager
def daemon(*arguments: object) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(
        [ORGAGENT, "watch", *map(str, arguments)], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.terminate()
