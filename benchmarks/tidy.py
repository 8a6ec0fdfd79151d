"""Archiving in bulk, beside Org doing the same."""

import shutil
from pathlib import Path

from benchmarks.measure import EMACS, ORGAGENT, row, side_by_side

SUBTREE = """\
** DONE Job {0} :work:
CLOSED: [2026-03-02 Mon 10:00]
:LOGBOOK:
CLOCK: [2026-03-02 Mon 09:00]--[2026-03-02 Mon 10:00] =>  1:00
:END:
What was done in job {0}.
*** DONE A step of it
** TODO Open job {0}
"""
# Org at its quickest: the archive is saved once, and nothing is recounted, folded or announced.
ARCHIVING = """(let ((org-archive-subtree-save-file-p nil) (org-provide-todo-statistics nil)
      (inhibit-message t) (org-inhibit-startup t) (make-backup-files nil))
  (find-file "{}")
  (while (re-search-forward "^\\\\*\\\\* DONE " nil t) (org-archive-subtree) (beginning-of-line))
  (org-save-all-org-buffers))"""


def archiving(folder: Path) -> None:
    def commands(count: int) -> tuple[list[object], list[object]]:
        plan = folder / "work" / f"{count}.org"
        emacs = [EMACS, "-Q", "--batch", "-l", "org-archive", "--eval", ARCHIVING.format(plan)]
        return [ORGAGENT, "tidy", plan, "--archive", "30d", "--apply"], emacs

    def prepare() -> None:
        for name in ("work", "state"):
            shutil.rmtree(folder / name, ignore_errors=True)
        (folder / "work").mkdir()
        for count in (5000, 50_000):
            text = "".join(
                f"* Project {n}\n" * (n % 50 == 0) + SUBTREE.format(n) for n in range(count)
            )
            (folder / "work" / f"{count}.org").write_text(text)

    (emacs,) = side_by_side(commands(5000)[1], runs=1, prepare=prepare)
    assert (folder / "work/5000.org_archive").read_text().count(":ARCHIVE_TIME:") == 5000
    ours, larger = side_by_side(commands(5000)[0], commands(50_000)[0], prepare=prepare)
    assert (folder / "work/50000.org_archive").read_text().count(":ARCHIVE_TIME:") == 50_000
    row("`tidy --archive`, 5,000 subtrees", ours, "`emacs --batch`", emacs)
    row("the same", ours, "ten times as many", larger)


def many_links(folder: Path) -> None:
    """One entry links to each of the tasks that are archived."""
    commands = []
    for count in (8000, 80_000):
        links = "".join(f"- [[*Job {number}]]\n" for number in range(count))
        jobs = "".join(f"** DONE Job {number}\n" for number in range(count))
        plan = folder / f"{count}.org"
        plan.write_text(f"* Index\n{links}* Jobs\n{jobs}")
        commands.append([ORGAGENT, "tidy", plan, "--archive", "0"])
    small, large = side_by_side(*commands, runs=1)
    row("`tidy --archive`, 8,000 links in one entry", small, "ten times as many", large)


BENCHMARKS = archiving, many_links
