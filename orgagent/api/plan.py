"""Export the helpers with which a skill inspects tasks, beyond the attributes of `Task`."""

from orgagent.change.operations.archive import why_it_must_stay
from orgagent.org.notes import Note, read_notes, without_notes
from orgagent.plan.abandonment import abandonment, gives_up, is_abandoned
from orgagent.plan.alternatives import ONE_OF, succeeded, winner
from orgagent.plan.archives import archive_location
from orgagent.plan.checkboxes import checkboxes, own_paragraphs
from orgagent.plan.clock_tables import has_clock_table
from orgagent.plan.context import SMALLEST_BUDGET, briefing, heading, what_came_of
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.dialects import Dependency
from orgagent.plan.failures import failure_count, failures, is_failing
from orgagent.plan.identity import Mark, marks_of, match_marks
from orgagent.plan.links import Links
from orgagent.plan.log_notes import NoteKind
from orgagent.plan.milestones import is_in_journal, is_real_milestone, is_standing_list
from orgagent.plan.outcomes import (
    close_reason,
    closed_on,
    decisions,
    labelled_outcome,
    latest_note,
    note_text,
    opening,
    outcome,
    was_closed_long_ago,
    was_closed_recently,
    web_links,
    worked_on,
)
from orgagent.plan.status import NO_TASKS, named_status
from orgagent.plan.verification import is_unverified

__all__ = [
    "NO_TASKS",
    "ONE_OF",
    "SMALLEST_BUDGET",
    "Dependency",
    "DependencyGraph",
    "Links",
    "Mark",
    "Note",
    "NoteKind",
    "abandonment",
    "archive_location",
    "briefing",
    "checkboxes",
    "close_reason",
    "closed_on",
    "decisions",
    "failure_count",
    "failures",
    "gives_up",
    "has_clock_table",
    "heading",
    "is_abandoned",
    "is_failing",
    "is_in_journal",
    "is_real_milestone",
    "is_standing_list",
    "is_unverified",
    "labelled_outcome",
    "latest_note",
    "marks_of",
    "match_marks",
    "named_status",
    "note_text",
    "opening",
    "outcome",
    "own_paragraphs",
    "read_notes",
    "succeeded",
    "was_closed_long_ago",
    "was_closed_recently",
    "web_links",
    "what_came_of",
    "why_it_must_stay",
    "winner",
    "without_notes",
    "worked_on",
]
