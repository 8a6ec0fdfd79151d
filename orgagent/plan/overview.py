"""Write the overview of a whole plan that an agent reads when it starts with no context.

It gives the goal, the progress, the recorded facts and the next tasks. `context` writes the text
for a single task. Both read the plan with its private parts removed, so those never appear.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from itertools import islice

from orgagent.plan.context import Briefing, goal_lines, heading, require_budget, what_came_of
from orgagent.plan.facts import facts_in
from orgagent.plan.failures import CLAIM_REFUTED, failures
from orgagent.plan.forest import Forest
from orgagent.plan.handles import handle
from orgagent.plan.outcomes import DECIDING, closed_on, decisions, note_text
from orgagent.plan.task import Task
from orgagent.plan.token_budget import BudgetedText, SectionLine
from orgagent.text.tokens import count_tokens

NO_TASKS_YET = "The plan has no tasks yet: add tasks."

_MOST_GOALS = 5
_LINE_WEIGHT = 2  # an error or a fact that is cut short is of little use
_NEXT_SHOWN = 5
_DONE_SHOWN = 8
_PROPOSED_SHOWN = 3


def goals_in(top: Task) -> list[Task]:
    """What a subtree or file is for: the headlines tagged `plan`, a sole top one, or itself."""
    if top.level:
        return [top]
    children = [child for child in top.children if not child.is_placeholder]
    if tagged := [child for child in children if child.has_tag("plan")]:
        return tagged
    if len(children) == 1 and children[0].children:
        return children
    return [top]


def overview(
    view: Forest,
    scope: Sequence[Task],
    *,
    ready: Iterator[Task],
    under_way: Mapping[Task, str],
    proposed: Mapping[Task, str],
    budget: int,
) -> Briefing:
    """Brief someone who knows nothing of the plan, in at most `budget` tokens.

    `ready` yields what can be started, most urgent first. `under_way` says of each task that is
    claimed or awaits review what is happening to it. `proposed` names the changes that agents have
    asked the owner for.
    """
    require_budget(budget)
    goals: list[Task] = []
    tasks: list[Task] = []
    for top in scope:
        goals += [goal for goal in goals_in(top) if not goal.is_placeholder]
        tasks += [task for task in view.active(top) if task.status and not task.is_placeholder]

    essentials: list[SectionLine] = []
    for goal in goals[:_MOST_GOALS]:
        essentials += goal_lines(goal)
    essentials.append(SectionLine("Where things stand", _counts(scope, tasks)))
    for task in tasks:
        if task in under_way:
            essentials.append(SectionLine("Where things stand", _line(task, under_way[task])))
    for task, action in islice(proposed.items(), _PROPOSED_SHOWN):
        remark = f"the change `{action}` is proposed, and awaits the owner"
        essentials.append(SectionLine("Where things stand", _line(task, remark)))
    free = (task for task in ready if task not in under_way and not task.is_placeholder)
    for task in islice(free, _NEXT_SHOWN):
        remark = "its subtasks are closed, so only closing it is left" if task.tasks_below else ""
        essentials.append(SectionLine("Next", _line(task, remark)))

    document = BudgetedText(essentials, budget)
    stopped = [task for task in tasks if task.status == "waiting"]
    sections = {
        "Decisions and facts": _known(view, scope, goals),
        "Do not try again": _dead_ends(tasks),
        "Blocked": [_line(task, what_came_of(task)) for task in stopped],
        "Done lately": _done_lately(tasks),
    }
    filled = {title: lines for title, lines in sections.items() if lines}
    for sections_left, (title, lines) in zip(
        range(len(filled), 0, -1), filled.items(), strict=True
    ):
        # Each may take half of what remains, and the last all of it.
        room = document.room // min(sections_left, 2)
        document.add_optional(title, lines, len(lines), room, _LINE_WEIGHT)
    text = document.render()
    return Briefing(text, count_tokens(text), document.left_out)


def _line(task: Task, remark: str = "") -> str:
    return f"- {handle(task)} {heading(task)}: {remark}".removesuffix(": ")


def _counts(scope: Sequence[Task], tasks: list[Task]) -> str:
    if not tasks:
        is_empty = not any(top.tasks_below for top in scope)
        return NO_TASKS_YET if is_empty else "Its tasks are private."
    by_status = Counter(task.status for task in tasks)
    counts = ", ".join(f"{count:,} {status}" for status, count in by_status.most_common())
    return f"Tasks: {counts}."


def _known(view: Forest, scope: Sequence[Task], goals: list[Task]) -> list[str]:
    """The facts and decisions, apart from the goals' own, which are shown with them."""
    lines = []
    for top in scope:
        for fact in facts_in(view, top):
            if fact.task not in goals:
                lines.append(f"- {fact.task.name}: {fact.text}")
        for task in top.file.matching(DECIDING):
            if top.contains(task) and task not in goals and view.is_active(task):
                lines += [f"- {task.name}: {decision}" for decision in decisions(task)]
    return lines


def _dead_ends(tasks: list[Task]) -> list[str]:
    """The attempts that failed, those at unfinished tasks first, and the work that was dropped."""
    lines = []
    for task in sorted(tasks, key=lambda task: task.status == "done"):
        notes = []
        if task.is_cancelled and not (task.parent and task.parent.is_cancelled):
            notes.append(what_came_of(task))
        if "fail" in task.text.lower():  # which spares reading most logs
            for entry in reversed(failures(task)):
                note = note_text(entry.text)
                # A check that has passed since warns of no approach.
                if not (task.status == "done" and CLAIM_REFUTED in note):
                    notes.append(note)
        if notes:
            lines.append(_line(task, " / ".join(dict.fromkeys(notes))))
    return lines


def _done_lately(tasks: list[Task]) -> list[str]:
    """The latest finished work. A finished group stands for its subtasks."""
    done = [task for task in tasks if task.status == "done"]
    tops = [task for task in done if not (task.parent and task.parent.status == "done")]
    tops.sort(key=_finishing_order)
    return [_line(task, what_came_of(task)) for task in reversed(tops[-_DONE_SHOWN:])]


def _finishing_order(task: Task) -> tuple[date, datetime]:
    """By the day of closing, and within a day by the last note."""
    noted = [entry.when for entry in task.prose.log if entry.when]
    return closed_on(task) or date.min, max(noted, default=datetime.min)
