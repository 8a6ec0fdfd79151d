"""Questions that a skill can ask about tasks, beyond the attributes of `Task`."""

from orgagent.change.operations.archive import why_it_must_stay
from orgagent.org.notes import read_notes, without_notes
from orgagent.plan.alternatives import ONE_OF, succeeded, winner
from orgagent.plan.archives import archive_location
from orgagent.plan.context import SMALLEST_BUDGET, briefing, heading, what_came_of
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.dialects import Dependency
from orgagent.plan.failures import failure_count, failures, is_failing
from orgagent.plan.identity import Mark, marks_of, match_marks
from orgagent.plan.links import Links
from orgagent.plan.log_notes import NoteKind
from orgagent.plan.milestones import is_real_milestone
from orgagent.plan.outcomes import (
    closed_on,
    decisions,
    latest_note,
    note_text,
    opening,
    outcome,
    web_links,
    worked_on,
)
from orgagent.plan.status import NO_TASKS

__all__ = [
    "NO_TASKS",
    "ONE_OF",
    "SMALLEST_BUDGET",
    "Dependency",
    "DependencyGraph",
    "Links",
    "Mark",
    "NoteKind",
    "archive_location",
    "briefing",
    "closed_on",
    "decisions",
    "failure_count",
    "failures",
    "heading",
    "is_failing",
    "is_real_milestone",
    "latest_note",
    "marks_of",
    "match_marks",
    "note_text",
    "opening",
    "outcome",
    "read_notes",
    "succeeded",
    "web_links",
    "what_came_of",
    "why_it_must_stay",
    "winner",
    "without_notes",
    "worked_on",
]
