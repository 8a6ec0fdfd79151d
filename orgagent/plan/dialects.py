"""What a dependency is, and when org-edna, org-depend, ox-taskjuggler and org-gtd count it as met.

In all four, any done keyword meets it, a cancelled one too. They differ on a target that has
no keyword.
"""

from typing import Literal, NamedTuple

from orgagent.plan.task import Task

Truth = Literal["satisfied", "refuted", "unknown", "conflicted"]
Dialect = Literal["edna", "depend", "taskjuggler", "gtd"]
GTD_NEEDS, GTD_BLOCKS = "ORG_GTD_DEPENDS_ON", "ORG_GTD_BLOCKS"
GTD_PROJECTS = "ORG_GTD_PROJECT_IDS"
PROPERTIES = ("BLOCKER", "DEPENDS", GTD_NEEDS, GTD_BLOCKS)


class Dependency(NamedTuple):
    text: str  # as written
    target: Task | None
    truth: Truth  # of "this lets the task go ahead"
    problem: str = ""  # why it is unknown or conflicted
    firm: bool = False  # this very target must be done: there is no other condition, and no choice of targets
    positional: bool = False  # it names one target by where that stands
    gap: str = ""  # a wait after the target is done


def delivered(target: Task) -> Truth:
    """Whether the work was really done. Cancelled work meets a dependency, but is not delivered."""
    if target.status:
        return "satisfied" if target.status in ("done", "closed") else "refuted"
    if target.is_cancelled or target.open_below:
        return "refuted"
    if not target.tasks_below:
        return "unknown"
    return (
        "satisfied"
        if any(node.status in ("done", "closed") for node in target.subtree)
        else "refuted"
    )


def until_done(named: Dependency, dialect: Dialect) -> Dependency:
    """Judge a dependency that only waits for its target to be done."""
    target = named.target
    if named.problem or not target:
        return named
    truth = _is_over(target, dialect)
    problem = f"the heading on line {target.line} has no state" if truth == "unknown" else ""
    return Dependency(named.text, target, truth, problem, True, named.positional, named.gap)


def _is_over(target: Task, dialect: Dialect) -> Truth:
    if target.keyword:
        return "satisfied" if target.done else "refuted"
    if target.is_open:  # the user's `task_match` makes it a task
        return "refuted"
    if dialect == "edna":
        return "satisfied"
    if dialect == "taskjuggler" and target.properties.get("COMPLETE") == "100":
        return "satisfied"
    if target.open_below:
        return "refuted"
    # To TaskJuggler a group ends with its parts. The others wait for a done keyword.
    return "satisfied" if dialect == "taskjuggler" and target.tasks_below else "unknown"
