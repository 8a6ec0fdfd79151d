"""The operation `set-goal`: replace the title and opening paragraph that state a plan's goal."""

from collections.abc import Sequence

from orgagent.change.draft import Draft
from orgagent.change.operations import state_changes
from orgagent.change.operations.base import Operation, headline
from orgagent.change.operations.headline import SetTitle
from orgagent.change.parts import GOAL, line_parts
from orgagent.errors import Refused
from orgagent.org.inert import WIDTH, fill
from orgagent.plan.goals import as_written, opening_paragraph, statement_of
from orgagent.plan.log_notes import NoteKind


class SetGoal(Operation, frozen=True):
    """Replace a headline's title and its opening paragraph. The old ones go into its log."""

    text: str

    @property
    def preview(self) -> Sequence[str]:
        return [self.text]

    def apply(self, draft: Draft) -> None:
        task = headline(draft, self.task)
        if not self.text.strip():
            raise Refused("a goal needs a text")
        new = as_written(self.text.strip())
        body = task.body
        old = opening_paragraph(body)
        entry = draft.edit(draft.node(task), [GOAL, *line_parts(body[old])])
        above, found, below = entry.text.rpartition(body) if body else (entry.text, "", "")
        if found != body:
            raise Refused("another operation changes this text", "set the goal first")
        indent = entry.indent
        lines = fill(new.text, limit=WIDTH - len(indent))
        paragraph = "".join(f"{indent}{line}\n" for line in lines)
        rest = body[old.stop :]
        if paragraph and rest.strip() and not body[old]:
            paragraph += "\n"  # or it would join the text that stays
        entry.text = (above + body[: old.start]).removesuffix("\n") + "\n" + paragraph + rest
        if not entry.text.endswith("\n"):
            entry.text += below  # the line feed that the file lacks at its end
        SetTitle(self.task, new.title).apply(draft)
        state_changes.add_note(draft, task, NoteKind.FORMER_GOAL.note(statement_of(task)))
