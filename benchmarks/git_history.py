"""Reading a plan's history from git, beside `git log -p` on the same file."""

import random
import resource
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.measure import Timing, row
from orgagent.git.history import GitHistory
from orgagent.workspace.config import Config
from orgagent.workspace.user_dirs import cache_folder
from orgagent.workspace.workspace import Workspace

COMMITS = 1000
RUNS = 3
FIRST_COMMIT = 1_700_000_000  # seconds since 1970
WORDS = """write check order paint plan call fix send book review draft move test clean measure
    report budget fence kitchen server invoice chapter garden release contract backup roof"""


def versions(tasks: int) -> Iterator[str]:
    """A plan of about so many tasks. Each commit adds one, and closes, edits or deletes another."""
    chance = random.Random(0)
    words = WORDS.split()

    def new_entry() -> str:
        title = " ".join(chance.sample(words, 5))
        note = " ".join(chance.sample(words, 11))
        return f"** TODO {title}\n{note}\n"

    entries = [new_entry() for _ in range(tasks)]
    for number in range(0, tasks, 20):
        entries[number] = f"* Part {number}\n"
    for number in range(COMMITS):
        yield "".join(entries)
        place = chance.choice([at for at, entry in enumerate(entries) if entry.startswith("** ")])
        if entries[place].startswith("** DONE"):
            del entries[place]
        elif number % 3:
            entries[place] = entries[place].replace("TODO", "DONE")
        else:
            entries[place] += f"Note {number}\n"
        if len(entries) <= tasks:
            entries.insert(chance.randrange(1, len(entries)), new_entry())


def write_repository(folder: Path, tasks: int) -> Path:
    git = ["git", "-C", folder]
    folder.mkdir()
    subprocess.run([*git, "init", "-q", "-b", "main"], check=True)
    with subprocess.Popen([*git, "fast-import", "--quiet"], stdin=subprocess.PIPE) as importer:
        for number, text in enumerate(versions(tasks)):
            moment = FIRST_COMMIT + number * 86_400
            importer.stdin.write(
                f"commit refs/heads/main\ncommitter A <a@example.org> {moment} +0000\ndata 0\n"
                f"M 100644 inline plan.org\ndata {len(text)}\n{text}\n".encode()
            )
    subprocess.run([*git, "reset", "-q", "--hard"], check=True)
    return folder / "plan.org"


def cpu_seconds(work: Callable[[], object]) -> float:
    """The time of this process and of those that it starts."""

    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    before = used()
    work()
    return used() - before


def read_history(path: Path) -> float:
    forest = Workspace(Config()).snapshot([path]).forest
    history = GitHistory(forest)
    seconds = cpu_seconds(lambda: history.dates(forest.roots[0].children[0]))
    assert history.deleted(forest.files[path])
    return seconds


def git_log(path: Path) -> float:
    command = ["git", "-C", path.parent, "log", "-p", "--", path.name]
    return cpu_seconds(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))


def git_history(folder: Path) -> None:
    """In CPU time, with git's own included."""
    for tasks in (10, 100, 1000, 5000):
        path = write_repository(folder / f"plan-{tasks}", tasks)
        rounds = []
        for _ in range(RUNS):
            shutil.rmtree(cache_folder() / "git", ignore_errors=True)
            rounds.append((read_history(path), read_history(path), git_log(path)))
        first, later, peer = (Timing(statistics.median(each)) for each in zip(*rounds, strict=True))
        plan = f"{COMMITS:,} commits of {tasks:,} headlines"
        row(f"history from git, {plan}, first reading", first, "`git log -p`", peer)
        row(f"history from git, {plan}, later readings", later)


BENCHMARKS = (git_history,)
