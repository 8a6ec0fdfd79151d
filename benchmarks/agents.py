"""What an agent waits for: the briefing for a fresh start, and moving in from beads."""

import json
from pathlib import Path

from benchmarks.measure import ORGAGENT, output, row, side_by_side

_ISSUES = 5000
_EPIC_SIZE = 10


def write_issues(path: Path) -> Path:
    """Epics whose tasks each wait for the one before."""
    lines = []
    for number in range(_ISSUES):
        place = number % _EPIC_SIZE
        links = []
        if place:
            links.append({"type": "parent-child", "depends_on_id": f"bd-{number - place}"})
        if place > 1:
            links.append({"type": "blocks", "depends_on_id": f"bd-{number - 1}"})
        issue = {"id": f"bd-{number}", "title": f"Issue {number}", "dependencies": links}
        lines.append(json.dumps(issue | {"description": "Some words on it. " * 20}))
    path.write_text("\n".join(lines))
    return path


def agents(folder: Path) -> None:
    importing = [ORGAGENT, "import", write_issues(folder / "issues.jsonl")]
    plan = folder / "plan.org"
    plan.write_text(output(importing))
    imported, briefed = side_by_side(importing, [ORGAGENT, "context", plan])
    row(f"`import`, {_ISSUES:,} issues of beads", imported)
    row("`context` with no task, on those", briefed)


BENCHMARKS = (agents,)
