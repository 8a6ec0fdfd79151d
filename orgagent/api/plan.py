"""Questions that a skill can ask about tasks, beyond the attributes of `Task`."""

from orgagent.change.operations.archive import why_it_must_stay
from orgagent.org.notes import read_notes, without_notes
from orgagent.plan.alternatives import ONE_OF, succeeded, winner
from orgagent.plan.archives import archive_location
from orgagent.plan.context import SMALLEST_BUDGET, briefing, heading, what_came_of
from orgagent.plan.dependencies import Graph
from orgagent.plan.dialects import Dependency
from orgagent.plan.failures import RETRY_AFTER_FAILURE, failure_count, failures, is_failing
from orgagent.plan.identity import Mark, marks_of, match_marks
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
from orgagent.plan.links import Links
from orgagent.plan.status import NO_TASKS

__all__ = ['why_it_must_stay', 'read_notes', 'without_notes', 'ONE_OF', 'succeeded', 'winner', 'archive_location', 'SMALLEST_BUDGET', 'briefing', 'heading', 'what_came_of', 'Graph', 'Dependency', 'RETRY_AFTER_FAILURE', 'failure_count', 'failures', 'is_failing', 'Mark', 'marks_of', 'match_marks', 'is_real_milestone', 'closed_on', 'decisions', 'latest_note', 'note_text', 'opening', 'outcome', 'web_links', 'worked_on', 'Links', 'NO_TASKS']
