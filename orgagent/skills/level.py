"""Level the schedule: give tasks new dates or people, so that nobody is over capacity."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Any, NamedTuple

from orgagent.api import (
    AnyOperation,
    Context,
    Output,
    RunOptions,
    SetDate,
    SetProperty,
    Task,
    evidence,
    finding,
    propose,
    ref,
)
from orgagent.api.text import counted, digest
from orgagent.forecast.chances import Chances
from orgagent.forecast.forecaster import Scenario
from orgagent.forecast.levelling_problem import LastDay, LevellingProblem
from orgagent.forecast.outlook import Outlook
from orgagent.forecast.resource_leveller import Leveller, ScoredSchedule
from orgagent.forecast.simulation import Samples
from orgagent.forecast.step_facts import deadline_of
from orgagent.plan.team import ME
from orgagent.schedule.deadline_check import DeadlineCheck
from orgagent.skills.shared.simulations import change_of, deadline_effects, outlook_for

_CHOICES = "move that date, cut the task down, or free hours by then"


class LevelOptions(RunOptions, frozen=True, kw_only=True):
    """What the user may say about levelling."""

    matches: Any = None  # from --match: a test for the tasks that may move


class _Rescheduling(NamedTuple):
    task: Task
    words: str
    operations: list[AnyOperation]


def run(context: Context) -> Output:
    """Level the open work in scope."""
    if not any(root.is_open or root.open_below for root in context.scope):
        return
    outlook = outlook_for(context, context.scope)
    matches = context.options_as(LevelOptions).matches

    def may_move(task: Task) -> bool:
        return outlook.holds(task) and (not matches or matches(task))

    yield from levelled(context, outlook, may_move)


def levelled(context: Context, outlook: Outlook, may_move: Callable[[Task], bool]) -> Output:
    """Propose the best schedule as one change, since each new date counts on the others."""
    leveller = Leveller(outlook, may_move)
    best = leveller.candidates()[0]
    moves = _moves(outlook, best.scenario)
    yield from _work_that_does_not_fit(leveller.problem, best, may_move)
    yield from _overdue_work(leveller.problem, may_move)
    if not moves:
        has_inputs = any(step.minutes or step.not_before for step in outlook.project.steps)
        if outlook.work and not has_inputs and not outlook.deadlines():
            message = "no open task has an Effort or a SCHEDULED date"
            yield finding("not-levelled", outlook.scope[0], message)
        return

    operations: list[AnyOperation] = []
    for move in moves:
        yield finding("rescheduled", move.task, move.words)
        operations += move.operations
    anchor = _common_ancestor([move.task for move in moves])
    amount = counted(len(moves), "task")
    files = {move.task.file for move in moves}
    if len(files) > 1:
        amount += f" in {len(files):,} files"
    reason = f"{amount} rescheduled {best.name}"
    if outlook.has_basis:
        before = outlook.forecaster.run(Scenario(as_listed=True), traced=False)
        old = outlook.finish(before)
        new = outlook.finish(best.samples)
        if old.words("p80") == new.words("p80"):
            reason += f"; P80 stays {new.words('p80')}"
        else:
            reason += f"; P80 goes from {old.words('p80')} to {new.words('p80')}"
        if str(old) != str(new):
            yield finding("effect", anchor, f"for all the open work, {change_of(old, new)}")
        yield from _deadline_effects(outlook, before, best)
    shown = tuple(evidence(move.task, f"{move.task.label(anchor)}: {move.words}") for move in moves)
    basis = digest(*(move.words for move in moves))
    yield propose("level", anchor, reason, operations, evidence=shown, basis=basis)


def _deadline_effects(outlook: Outlook, before: Samples, best: ScoredSchedule) -> Output:
    chances = Chances(outlook)

    def rough_change(task: Task, day: date) -> float:
        step = outlook.project.ends[task]
        return best.samples.chance(step, day) - before.chance(step, day)

    def new_chance(task: Task, day: date) -> float:
        return chances.of(task, day, best.scenario)

    yield from deadline_effects(outlook, rough_change, new_chance, chances)


def _work_that_does_not_fit(
    problem: LevellingProblem, best: ScoredSchedule, may_move: Callable[[Task], bool]
) -> Output:
    """Say what cannot be done in time, with the choices that only the user can make."""
    outlook = problem.outlook
    check = problem.check
    tasks = outlook.project.tasks
    handed_over = {tasks[index] for index, names in best.scenario.people.items() if ME not in names}
    missed = dict.fromkeys(check.missed(handed_over))
    explained = set()
    for index, last in best.unfit.items():
        task = tasks[index]
        goal = tasks[last.cause]
        fits_in_parts = index in best.fit_in_parts
        if last.day == deadline_of(goal):
            if check.covers(task, goal) and task not in handed_over:
                fits_in_parts = goal not in missed
            if not fits_in_parts:
                explained.add(goal)
        yield finding("not-levelled", task, _why_unfit(outlook, index, last, fits_in_parts))

    # These are short of time for a reason that moves no date, such as a guessed length.
    for goal in missed:
        if goal not in explained and may_move(goal):
            yield finding("not-levelled", goal, _why_missed(check, goal))


def _overdue_work(problem: LevellingProblem, may_move: Callable[[Task], bool]) -> Output:
    outlook = problem.outlook
    tasks = outlook.project.tasks
    overdue = []
    for index in outlook.work:
        if tasks[index] in problem.overdue and may_move(tasks[index]):
            overdue.append(tasks[index])
    if overdue:
        message = "it is overdue, so it gets no date"
        if len(overdue) > 1:
            message = f"it and {counted(len(overdue) - 1, 'more task')} are overdue, so get no date"
        yield finding("not-levelled", overdue[0], f"{message}: do, drop, or set a new deadline")


def _why_missed(check: DeadlineCheck, goal: Task) -> str:
    choices = _CHOICES
    if check.rests_on_a_guess(goal):
        choices = f"correct the guessed length with an Effort, {choices}"
    return f"it does not fit by its deadline, {check.due(goal).date()}: {choices}"


def _why_unfit(outlook: Outlook, index: int, last: LastDay, fits_in_parts: bool) -> str:
    tasks = outlook.project.tasks
    limit = f"its deadline, {last.day}"
    if last.cause != index:
        limit = f"{last.day}, for {tasks[last.cause].label(tasks[index])}"
    if fits_in_parts:
        return f"it fits by {limit}, only in parts: split it, or free a day for it"
    scheduled = outlook.project.steps[index].not_before
    if scheduled and scheduled > last.day:
        choices = "schedule it earlier, or move that date"
        return f"it is scheduled for {scheduled}, which is too late for {limit}: {choices}"
    choices = _CHOICES
    if scheduled and scheduled > outlook.today:
        choices = f"start it before {scheduled}, {choices}"
    return f"it does not fit by {limit}: {choices}"


def _moves(outlook: Outlook, scenario: Scenario) -> list[_Rescheduling]:
    """List what a scenario changes, in the order of the new dates."""
    changed = sorted({*scenario.dates, *scenario.people})
    changed.sort(key=lambda index: scenario.dates.get(index, outlook.today))
    return [_move(outlook, scenario, index) for index in changed]


def _move(outlook: Outlook, scenario: Scenario, index: int) -> _Rescheduling:
    task = outlook.project.tasks[index]
    words = []
    operations: list[AnyOperation] = []
    if day := scenario.dates.get(index):
        text = f"{day:%a} {day}"
        if earlier := outlook.project.steps[index].not_before:
            text += f", from {earlier}"
        words.append(text)
        operations.append(SetDate(ref(task), "SCHEDULED", day, all_day=True))
    if people := scenario.people.get(index):
        assignments = outlook.team.assignments(task.file)
        # The name is spelt as it is on the colleague's own task.
        spellings = [each.written for each in assignments.values() if each.people == people]
        name = people[0] or outlook.team.settings.me
        if spellings:
            name = spellings[0]
        words.append(f"by {name}, not {assignments[task].written}")
        operations.append(SetProperty(ref(task), assignments[task].property, name))
    return _Rescheduling(task, "; ".join(words), operations)


def _common_ancestor(tasks: Sequence[Task]) -> Task:
    """Return the lowest headline over those of the tasks that share the first one's file."""
    first = tasks[0]
    same_file = [task for task in tasks if task.file is first.file]
    for node in first.lineage():
        if all(map(node.contains, same_file)):
            return node
    return first.file.root
