"""Level the schedule under capacity, with no model."""

from collections.abc import Callable
from functools import partial

from orgagent.api import (
    Context,
    Output,
    SetDate,
    SetProperty,
    Task,
    evidence,
    finding,
    propose,
    ref,
)
from orgagent.change.proposal import AnyOperation
from orgagent.forecast.forecaster import Scenario
from orgagent.forecast.levelling import Leveller
from orgagent.forecast.outlook import Outlook
from orgagent.skills.shared.simulations import change_of, deadline_effects, outlook_for
from orgagent.text.digest import digest
from orgagent.text.words import counted


def run(context: Context) -> Output:
    if not any(root.is_open or root.open_below for root in context.scope):
        return
    outlook, matches = outlook_for(context, context.scope), context.options.get("matches")
    yield from levelled(
        outlook, lambda task: outlook.holds(task) and (not matches or matches(task))
    )


def levelled(outlook: Outlook, may_move: Callable[[Task], bool]) -> Output:
    """One proposal, since each new date counts on the others."""
    best, *others = Leveller(outlook, may_move).candidates()
    changes = {
        index: _change(outlook, index, best.scenario)
        for index in {*best.scenario.dates, *best.scenario.people}
    }
    if not changes:
        if outlook.work and not any(
            step.minutes or step.not_before for step in outlook.project.steps
        ):
            yield finding(
                "not-levelled", outlook.scope[0], "no open task has an Effort or a SCHEDULED date"
            )
        return
    in_order = sorted(
        changes, key=lambda index: (best.scenario.dates.get(index, outlook.today), index)
    )
    moves = [(outlook.project.tasks[index], changes[index][0]) for index in in_order]
    yield from (finding("rescheduled", task, words) for task, words in moves)
    first = moves[0][0]
    neighbours = [task for task, _ in moves if task.file is first.file]
    anchor = next(node for node in first.lineage() if all(map(node.contains, neighbours)))
    reason = f"{counted(len(moves), 'task')} rescheduled {best.name}"
    if outlook.has_basis:
        before = outlook.forecaster.run(Scenario(as_listed=True))
        old, new = outlook.finish(before), outlook.finish(best.futures)
        reason += f"; P80 {'stays' if old.p80 == new.p80 else f'goes from {old.p80} to'} {new.p80}"
        yield finding("effect", anchor, change_of(old, new))
        yield from deadline_effects(outlook, before, partial(outlook.chance, best.futures))
        for other in others:
            scores = f"lateness {other.score:.2f} against {best.score:.2f}"
            yield finding(
                "effect",
                anchor,
                f"passed over, {other.name}: {outlook.finish(other.futures)}; {scores}",
            )
    operations = [operation for index in in_order for operation in changes[index][1]]
    shown = tuple(evidence(task, f"{task.label(anchor)}: {words}") for task, words in moves)
    yield propose(
        "level",
        anchor,
        reason,
        operations,
        evidence=shown,
        basis=digest(*(words for _, words in moves)),
    )


def _change(outlook: Outlook, index: int, scenario: Scenario) -> tuple[str, list[AnyOperation]]:
    step, task = outlook.project.steps[index], outlook.project.tasks[index]
    words = []
    operations: list[AnyOperation] = []
    if day := scenario.dates.get(index):
        words.append(f"{day:%a} {day}" + (f", from {step.not_before}" if step.not_before else ""))
        operations.append(SetDate(ref(task), "SCHEDULED", day))
    if people := scenario.people.get(index):
        assignments = outlook.team.assignments(task.file)
        # The name is spelt as it is on the colleague's own task.
        name = next(
            (each.written for each in assignments.values() if each.people == people),
            people[0] or outlook.team.settings.me,
        )
        words.append(f"by {name}, not {assignments[task].written}")
        operations.append(SetProperty(ref(task), assignments[task].property, name))
    return "; ".join(words), operations
