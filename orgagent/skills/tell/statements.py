"""Work out which changes the user's text asks for, one statement at a time.

Fixed rules find the tasks that a statement names, and its days. A small model, if there is one, is
asked only what they cannot tell, and where it is unsure their answer stands.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from orgagent.api import Context, Task
from orgagent.skills.tell import cues, small_model
from orgagent.skills.tell.appointments import day_of_date, start_date_of
from orgagent.skills.tell.candidates import (
    Candidate,
    all_about,
    best_of,
    has_a_topic,
    ranked,
    stems,
)
from orgagent.skills.tell.dates import absence_named, day_named, is_due_day, rules_out_a_day
from orgagent.skills.tell.instructions import Instruction, Kind, Reading, Unclear, which_task

_ITEM_START = re.compile(r"^[ \t]*(?:[-+*]+|\d+[.)]) +(?:\[[ X-]\] +)?", re.MULTILINE)
_MARKUP_LINE = re.compile(
    r"^[ \t]*(?::\w+:|#\+|CLOCK:|CLOSED:|SCHEDULED:|DEADLINE:).*", re.MULTILINE
)
# A short line ends a statement. A long one was probably wrapped.
_WRAP = re.compile(r"(?<=[^\n]{60})\n[ \t]*(?=\w)")
_STATEMENT_END = re.compile(r"\n|; |(?<=[^\W\d]{2}[.!?]) +(?!\d)|(?<=[\u3002\uff01\uff1f])")
_NEED_NO_TASK = ("add", "away")
_MOST_CHOICES = 12
_SMALL_PLAN = 24  # open tasks, all of which a small model is shown


@dataclass(frozen=True)
class Subject:
    """The tasks that the user may be talking about."""

    tasks: Sequence[Task]  # the open tasks, and the appointments to come
    at_point: Task | None = None  # what "this" means
    is_named: bool = False  # the user chose `at_point`, so nothing outside it is meant


def split_statements(text: str) -> list[str]:
    """Cut text such as meeting notes into its sentences and list items."""
    text = _MARKUP_LINE.sub("", text.replace("\u2019", "'").replace("\r", ""))
    text = _WRAP.sub(" ", _ITEM_START.sub("\n", text))
    pieces = [" ".join(piece.split()).rstrip(".") for piece in _STATEMENT_END.split(text)]
    return [piece for piece in pieces if any(map(str.isalpha, piece))]


@dataclass
class Statement:
    """One sentence of the user's. With no model in the context, the rules alone read it."""

    context: Context
    subject: Subject
    said: str

    @cached_property
    def candidates(self) -> list[Candidate]:
        """The tasks that share words with it, the best first."""
        return ranked(self.said, self.subject.tasks)

    def read(self) -> list[Reading]:
        """Return what it asks for, and any question about that."""
        if self.said.endswith(("?", "\uff1f")):
            return []
        readings: list[Reading] = []
        unread = []
        for clause in self._clauses():
            if reading := clause._read_one() or clause._continuing(readings):
                readings.append(reading)
            else:
                unread.append(clause.said)
        if readings:  # otherwise the user would take it that the whole sentence was understood
            self.context.warnings.extend(f'found no change to make in "{each}"' for each in unread)
        return readings

    def _clauses(self) -> list["Statement"]:
        """Its clauses if each names or asks for a task of its own, and otherwise itself."""
        clauses = [replace(self, said=words) for words in cues.around_an_and(self.said)]
        if len(clauses) == 1:
            return [self]
        if all(cues.kind_of(clause.said, None, names_a_day=False) == "add" for clause in clauses):
            return clauses
        named = {best_of(clause.candidates) for clause in clauses}
        are_distinct = len(named) == len(clauses) and all(len(tasks) == 1 for tasks in named)
        return clauses if are_distinct else [self]

    def _continuing(self, earlier: Sequence[Reading]) -> Instruction | None:
        """Read "the band" in "cancel the cake and the band": a name, and no other word."""
        if not earlier or not isinstance(earlier[-1], Instruction):
            return None
        if not self.candidates:
            return None
        best = self.candidates[0]
        if earlier[-1].kind in ("done", "cancel") and best.in_title == set(stems(self.said)):
            return replace(earlier[-1], tasks=(best.task,))
        return None

    @cached_property
    def _names_a_day(self) -> bool:
        return day_named(self.said, self.context.today, None) is not None

    def _read_one(self) -> Reading | None:
        if dependency := self._dependency():
            return dependency
        named = self._named_tasks()
        kind = self._kind_by_rule(named)
        if not self.context.model or (kind is None and self._is_a_denial()):
            return self._reading(kind, named)

        by_rule = kind, named
        is_sought = not named and kind not in _NEED_NO_TASK and has_a_topic(self.said)
        if is_sought:
            here = self._task_at_point()
            named = small_model.tasks_meant(self.context, self.said, self._choices(), here)
        kind = self._kind_by_model(named)
        if is_sought and not named and kind and kind not in _NEED_NO_TASK:
            named = small_model.likeliest_task(self.context, self.said, self._choices())
            kind = self._kind_by_model(named) if named else kind
        reading = self._reading(kind, named)
        if isinstance(reading, Instruction) and (kind, named) != by_rule:
            return replace(reading, actor="model")
        return reading

    def _is_a_denial(self) -> bool:
        """A small model overlooks a "not", and would propose the opposite of what was said."""
        return cues.takes_back_a_change(self.said) or rules_out_a_day(self.said, self.context.today)

    def _kind_by_rule(self, named: Sequence[Task]) -> Kind | None:
        kind = cues.kind_of(self.said, named[0] if named else None, self._names_a_day)
        if kind == "add" and named and not cues.is_explicit_addition(self.said):
            return self._kind_of_need()
        return kind

    def _kind_by_model(self, named: Sequence[Task]) -> Kind | None:
        task = named[0] if named else None
        by_rule = self._kind_by_rule(named)
        return small_model.kind_meant(self.context, self.said, task, by_rule, self._names_a_day)

    def _kind_of_need(self) -> Kind | None:
        """Read a "must" or "has to" about a task: its deadline, a hold-up, or further work."""
        if is_due_day(self.said, self.context.today):
            return "deadline"
        order = cues.order_in(self.said)
        if order and not order.is_denied and cues.points_at_a_task(order.later):
            return "blocked"
        return "add"

    def _named_tasks(self) -> tuple[Task, ...]:
        """The task that its words name, or several if they fit as many."""
        best = best_of(self.candidates)
        here = self._task_at_point()
        if here is None:
            return best
        if best:
            return (here,) if here in best else best
        is_one_word = len(self.said.split()) == 1  # such as "done"
        if self.subject.is_named or is_one_word or cues.points_at_a_task(self.said):
            return (here,)
        return ()

    def _task_at_point(self) -> Task | None:
        here = self.subject.at_point
        return here if here in self.subject.tasks else None

    def _choices(self) -> list[Task]:
        """The few tasks to put to the model when no title is named."""
        if len(self.subject.tasks) <= _SMALL_PLAN:
            return list(self.subject.tasks)
        tasks = [candidate.task for candidate in self.candidates]
        if here := self.subject.at_point:
            near = set((here.parent or here).subtree)
            tasks += [task for task in self.subject.tasks if task in near]
        return list(dict.fromkeys(tasks))[:_MOST_CHOICES]

    def _dependency(self) -> Instruction | None:
        """Read "A has to wait for B", where both name a task."""
        order = cues.order_in(self.said)
        if order is None:
            return None
        waiting = replace(self, said=order.later)._named_tasks()
        awaited = best_of(ranked(order.earlier, self.subject.tasks))
        if len(waiting) != 1 or len(awaited) != 1 or waiting == awaited:
            return None
        if (
            cues.kind_of(order.later, waiting[0], False) in ("done", "cancel")
            and not order.is_denied
        ):
            return None  # "paid the bill after the repair" is no order of work
        kind: Kind = "independent" if order.is_denied else "depends"
        return Instruction(kind, self.said, waiting, prerequisite=awaited[0])

    def _reading(self, kind: Kind | None, named: tuple[Task, ...]) -> Reading | None:
        """Fill in what this kind of instruction needs, or ask for it."""
        if kind is None:
            return None
        if kind == "away":
            return Instruction(kind, self.said, period=absence_named(self.said, self.context.today))
        if kind == "add":
            return self._addition()
        if kind != "replace" and cues.means_several(self.said) and self.candidates:
            named = all_about(self.candidates)
        elif len(named) != 1:
            return which_task(self.said, named)

        if kind == "schedule" and is_due_day(self.said, self.context.today):
            kind = "deadline"
        instruction = Instruction(kind, self.said, named)
        if kind in ("schedule", "deadline"):
            current = day_of_date(
                named[0], "DEADLINE" if kind == "deadline" else start_date_of(named[0])
            )
            return replace(instruction, period=day_named(self.said, self.context.today, current))
        if kind == "split":
            return replace(instruction, titles=cues.named_parts(self.said))
        if kind == "replace":
            return self._with_title(instruction, named[0])
        return instruction

    def _addition(self) -> Reading:
        """A new task goes beside the task that is most like it, if there is one."""
        beside = best_of(self.candidates)
        hosts: tuple[Task, ...] = ()
        if beside and beside[0].parent and not self.subject.is_named:
            hosts = (beside[0].parent,)
        period = day_named(self.said, self.context.today, None)
        return self._with_title(Instruction("add", self.said, hosts, period=period), None)

    def _with_title(self, instruction: Instruction, replaced: Task | None) -> Reading:
        title = cues.new_title(self.said, instruction.kind)
        # "Come and look at it" means nothing apart from its sentence.
        needs_wording = replaced or not title or cues.needs_its_sentence(title)
        if needs_wording and (worded := small_model.title_meant(self.context, self.said, replaced)):
            return replace(instruction, titles=(worded,), actor="model")
        if not title:
            return Unclear(f'what is the new task in "{self.said}"?')
        return replace(instruction, titles=(title,))
