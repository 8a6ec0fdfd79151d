"""`next`: what can be started now."""

from typing import Annotated, Any

import msgspec

from orgagent.agent.session import Session
from orgagent.commands.base import Result, Selecting, flag, select
from orgagent.commands.display import Display
from orgagent.commands.tree import Headline, describe
from orgagent.plan.ready import ready_tasks
from orgagent.plan.status import NO_TASKS


class Ready(Headline, gc=False):
    path: list[str]  # the headlines above it


class Next(Result):
    tasks: list[Ready]
    more: int

    def show(self, out: Display, request: Any) -> None:
        for task in self.tasks:
            out.line(
                out.place(task.file, task.line), *task.parts, ("dim", f"  in {task.path[-1]}" if task.path else "")
            )
        if self.more:
            out.line(("dim", f"and {self.more:,} more: --all shows them"))
        elif not self.tasks:
            out.line("Nothing can be started now. `orgagent audit` says why.")


class NextRequest(Selecting, frozen=True, kw_only=True):
    limit: Annotated[int, msgspec.Meta(ge=1), flag("How many to show; ten by default.", "N")] = 10
    all: Annotated[bool, flag("Show every task that can be started.")] = False


def next_(session: Session, request: NextRequest) -> Next:
    """List what can be started, most urgent first."""
    selection = select(session, request)
    ready = list(filter(selection.matches, ready_tasks(selection.forest, selection.scope, session.now().date())))
    shown = ready if request.all else ready[: request.limit]
    if not ready and selection.scope and not any(root.tasks_below or root.status for root in selection.scope):
        selection.warnings.append(NO_TASKS)
    tasks = [Ready(*msgspec.structs.astuple(describe(task)), task.path[:-1]) for task in shown]  # type: ignore[call-arg]
    return Next(tasks=tasks, more=len(ready) - len(shown), warnings=selection.warnings)
