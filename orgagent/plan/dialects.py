"""Define a task dependency, and when each Org package's syntax counts it as met.

The packages are org-edna, org-depend, ox-taskjuggler and org-gtd. In all four, any done keyword
meets a dependency, a cancelled one too. They differ on a target that has no keyword.
"""

from typing import Literal

import msgspec

from orgagent.plan.status import DELIVERED
from orgagent.plan.task import Task

Truth = Literal["satisfied", "refuted", "unknown", "conflicted"]
Dialect = Literal["edna", "depend", "taskjuggler", "gtd"]
GTD_NEEDS = "ORG_GTD_DEPENDS_ON"
GTD_BLOCKS = "ORG_GTD_BLOCKS"
GTD_PROJECTS = "ORG_GTD_PROJECT_IDS"
PROPERTIES = ("BLOCKER", "DEPENDS", GTD_NEEDS, GTD_BLOCKS)  # those that state a dependency


class Dependency(msgspec.Struct, frozen=True):
    """One thing that a task waits for."""

    text: str  # as written
    target: Task | None  # None if it was not found, or is an inline task
    truth: Truth  # of "this lets the task go ahead"
    problem: str = ""  # why it is unknown or conflicted
    # This very target must be done: there is no other condition, and no choice of targets.
    firm: bool = False
    positional: bool = False  # it names one target by where that stands
    gap: str = ""  # a wait after the target is done

    @property
    def is_condition(self) -> bool:
        """Whether it waits on an org-edna condition such as `has-tags?`, which `text` names."""
        return self.text.endswith("?")

    @property
    def is_on_inline_task(self) -> bool:
        """Whether its target was found and judged, but is no headline."""
        return self.target is None and not self.problem


def delivered(target: Task) -> Truth:
    """Whether the work was really done. Cancelled work meets a dependency, but is not delivered."""
    if target.status:
        return _truth(target.status in DELIVERED)
    if target.is_cancelled or target.open_below:
        return "refuted"
    if not target.tasks_below:
        return "unknown"
    return _truth(any(node.status in DELIVERED for node in target.subtree))


def until_done(named: Dependency, dialect: Dialect) -> Dependency:
    """Judge a dependency that only waits for its target to be done."""
    target = named.target
    if named.problem or not target:
        return named
    truth = _is_over(target, dialect)
    problem = ""
    if truth == "unknown":
        problem = f"the heading on line {target.line} has no state"
    return Dependency(
        named.text, target, truth, problem, firm=True, positional=named.positional, gap=named.gap
    )


def _truth(holds: bool) -> Truth:
    return "satisfied" if holds else "refuted"


def _is_over(target: Task, dialect: Dialect) -> Truth:
    """Whether the dialect's own package would stop waiting for the target."""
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
    if dialect == "taskjuggler" and target.tasks_below:
        return "satisfied"
    return "unknown"
