"""The building blocks that all importers use: safe titles, unique names and simple steps."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from orgagent.htn.conditions import Atom, literal
from orgagent.htn.method_writer import KEYWORDS
from orgagent.htn.model import MethodStep
from orgagent.org.inert import inert_title

# They hold the source's names. No worker looks at them, so an import can never start one unasked.
IMPORTED_ACTION = "IMPORTED_ACTION"
IMPORTED_ROLE = "IMPORTED_ROLE"

_LONGEST_NAME = 150
_WORDS_IN_A_FACT = 5


def plain(text: str | None) -> str:
    """Make foreign text safe to stand in a title or a property."""
    title = inert_title(literal(text or ""), KEYWORDS)
    return title.replace(" | ", " / ")  # a bar separates the wordings of a goal


def paragraphs(*texts: str) -> str:
    """Join the texts that are not empty, with blank lines between them."""
    return "\n\n".join(filter(None, texts))


class Names:
    """Hands out names that differ in more than case and punctuation, as goals and facts must."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._counts: dict[str, int] = {}

    def fresh(self, name: str, separator: str = " ") -> str:
        """Return the name, with a number after it if it is taken."""
        name = name[:_LONGEST_NAME].rstrip(": ")
        candidate = name
        while _key(candidate) in self._taken:
            self._counts[name] = self._counts.get(name, 1) + 1
            candidate = f"{name}{separator}{self._counts[name]}"
        self._taken.add(_key(candidate))
        return candidate


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def unbound(title: str, action: str = "", notes: str = "") -> MethodStep:
    """Make a task that names the source's action, and has no worker."""
    return MethodStep(title, properties={IMPORTED_ACTION: action or title}, notes=notes)


def sequence(title: str, steps: Sequence[MethodStep]) -> MethodStep:
    """Make a group whose steps are done in order."""
    return MethodStep(title, steps=tuple(steps), ordered=len(steps) > 1)


def subgoal(title: str) -> MethodStep:
    """Make a step that calls the methods for a goal."""
    return MethodStep(title, "goal")


class DecisionTask(NamedTuple):
    """A task that finds something out, and the fact that holds its answer."""

    step: MethodStep
    fact: Atom


def decision(title: str, facts: Names, notes: str = "") -> DecisionTask:
    """Make a task that stands in for a condition which cannot be evaluated."""
    words = re.findall(r"[^\W_]+", title.lower())[:_WORDS_IN_A_FACT]
    fact = Atom(facts.fresh("-".join(words) + "?", separator=""))
    task = unbound(f"Decide: {title}", action=title, notes=notes)
    return DecisionTask(replace(task, observe=fact), fact)
