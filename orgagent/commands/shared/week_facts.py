"""Gather the parts of a weekly review. The overview, the guided pass and the report share them."""

from collections import Counter
from dataclasses import replace
from datetime import date
from functools import cached_property

from orgagent.agent.catalogue import built_in
from orgagent.agent.runner import Outcome, run_skill
from orgagent.agent.session import Session
from orgagent.api import Task
from orgagent.commands.render.week_result import (
    ComingDay,
    FinishedTask,
    ProjectHours,
    SlippedTask,
    WaitingTask,
    Week,
)
from orgagent.commands.shared.base import Named, Selection, naming
from orgagent.commands.shared.changes import drop_minor_guesses
from orgagent.commands.shared.day_reasons import at_risk
from orgagent.commands.shared.planned_slots import was_only_suggested
from orgagent.commands.today import plan_days
from orgagent.git.history import GitHistory
from orgagent.plan.calendar import midnight
from orgagent.weekly.load import coming_load, days_ahead
from orgagent.weekly.loose_ends import Slipped, Waiting, slipped_tasks, waiting_tasks
from orgagent.weekly.work_done import project_of, work_done

POSTPONED = "postponed"  # what the journal remembers of a task whose date a review put off

_RISKS_LISTED = 5
# The findings that ask what is to become of a task. `audit` has those about syntax and upkeep.
_DECISIONS = frozenset(
    {
        "after-cancelled",
        "awaits-review",
        "cycle",
        "dead-branch",
        "done-with-open",
        "duplicate",
        "left-open",
        "looks-done",
        "not-delivered",
        "obsolete",
        "scheduled-late",
        "stale",
        "stuck",
        "unstated-dependency",
        "vague",
    }
)


class WeekFacts:
    """The facts of the selected tasks, from a day until today."""

    def __init__(self, session: Session, selection: Selection, since: date) -> None:
        self._session = session
        self._selection = selection
        self._forest = selection.forest
        self.since = since
        self.today = session.now().date()

    @cached_property
    def _git(self) -> GitHistory:
        history = GitHistory(self._forest)
        history.read(self._forest.files.values())
        return history

    def empty(self) -> Week:
        """A result for the period, to which the parts are added."""
        return Week(since=self.since, until=self.today)

    def add_work_done(self, week: Week) -> None:
        """Add what was finished, and the hours by project."""
        done = work_done(self._forest, self.since, self.today, self._git.dates)
        for task, day, count in done.finished:
            if self._selection.includes(task):
                week.finished.append(FinishedTask(*naming(task), project_of(task), day, count))
        for file in self._forest.files.values():
            for gone in self._git.deleted(file):
                if self.since <= gone.ended <= self.today and self._selection.includes(gone.parent):
                    week.deleted += 1
        by_project: Counter[str] = Counter()
        for task, minutes in done.minutes.items():
            if self._selection.includes(task):
                by_project[project_of(task)] += minutes
        week.hours = [ProjectHours(*each) for each in by_project.most_common()]
        week.clocked_minutes = by_project.total()

    def slipped(self) -> list[Slipped]:
        """The tasks that slipped, the most pressing first."""
        found = slipped_tasks(self._forest, self.since, self.today, self._git.dates)
        selected = [each for each in found if self._selection.includes(each.task)]
        return [each for each in selected if self._was_promised(each)]

    def _was_promised(self, slipped: Slipped) -> bool:
        if "DEADLINE" in slipped.missed:
            return True
        return not was_only_suggested(self._session, slipped.task)

    def describe_slipped(self, slipped: Slipped) -> SlippedTask:
        """With Org's logging off, only the journal knows how often a review put a task off."""
        task = slipped.task
        remembered = self._session.journal.memories(str(task.file.path), task.key, POSTPONED)
        return SlippedTask(
            *naming(task),
            due=slipped.missed.get("DEADLINE"),
            scheduled=slipped.missed.get("SCHEDULED"),
            postponed=max(slipped.postponed, len(remembered)),
        )

    def waiting(self) -> list[Waiting]:
        """The tasks that wait, the oldest first."""
        found = waiting_tasks(self._forest, self._git.dates)
        return [each for each in found if self._selection.includes(each.task)]

    def describe_waiting(self, waiting: Waiting) -> WaitingTask:
        """A wait, with its length until today."""
        days = max((self.today - waiting.since).days, 0) if waiting.since else None
        return WaitingTask(*naming(waiting.task), waiting.since, days, waiting.note)

    def decisions(self, again: bool) -> Outcome:
        """What the audit's rules want decided. With `again`, also what was rejected before."""
        scope = [task.plan for task in self._selection.scope]
        options = {"again": again, "decisions_only": True}
        outcome = run_skill(self._session, built_in("audit"), self._forest, scope, options=options)
        drop_minor_guesses(outcome)
        # The audit only reports dead branches.
        pruning = run_skill(self._session, built_in("prune"), self._forest, scope, options=options)
        outcome.rejected_proposals += pruning.rejected_proposals
        findings = []
        for finding in outcome.findings:
            is_decision = finding.rule in _DECISIONS and not finding.minor
            if is_decision and self.selected_task(finding.file, finding.line):
                findings.append(finding)
        proposals = {}
        for proposal in (*outcome.proposals, *pruning.proposals):
            if not proposal.safe and self.selected_task(proposal.task.file, proposal.line):
                proposals[proposal.key] = proposal
        return replace(outcome, findings=findings, proposals=list(proposals.values()))

    def selected_task(self, file: str, line: int) -> Task | None:
        """The headline that a finding or a proposal is about, if it is among the selected."""
        found = self._forest.named(file)
        if found and self._selection.includes(found.at_line(line)):
            return found.at_line(line)
        return None

    def add_load(self, week: Week) -> None:
        """Add each coming day's work and free time."""
        plan_from = self._session.now()
        if self._session.today:
            plan_from = midnight(self.today)
        for day in coming_load(self._forest, self._session.config.calendar, plan_from):
            tasks = filter(self._selection.includes, day.dated)
            work = [day.work[task] for task in filter(self._selection.includes, day.work)]
            load = round(sum(each.minutes for each in work))
            guessed = round(sum(each.minutes for each in work if not each.estimated))
            named = [Named(*naming(task)) for task in tasks]
            week.coming.append(ComingDay(day.day, day.free_minutes, load, named, guessed))

    def add_risks(self, week: Week) -> None:
        """Add the deadlines that the free time cannot meet, as `today` finds them."""
        plan = plan_days(self._session, self._selection, days_ahead(self.today))
        week.at_risk = [at_risk(each, self.today) for each in plan.shortfalls(_RISKS_LISTED)]
        week.warnings += plan.free_time.warnings
