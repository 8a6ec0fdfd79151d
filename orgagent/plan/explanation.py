"""Choose and order the sentences with which `why` answers, to fit the wanted length.

Each sentence has a role: the `anchor` answers, the `relation` gives the direct cause, `transition`s
follow that cause back, `support`s add related facts, and the `closure` says what to do. Each fact
has a source and is said once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from orgagent.plan.task import Task

Mode = Literal["brief", "explain", "paragraph", "example", "walkthrough"]
Role = Literal["anchor", "support", "relation", "transition", "closure"]

_MOST_SENTENCES = {"brief": 1, "explain": 3, "example": 4, "paragraph": 5}


class Citation(msgspec.Struct, frozen=True, omit_defaults=True):
    """Where a fact comes from: a file and line, a change in the journal, or a rule."""

    file: str | None = None
    line: int | None = None
    change: int | None = None
    rule: str | None = None


class Sentence(msgspec.Struct, frozen=True):
    """One sentence of an explanation, with its role and its sources."""

    move: Role
    text: str
    sources: tuple[Citation, ...]


def name_of(task: Task) -> str:
    """A task's title in quotes, or the words that stand for a private one."""
    if task.is_placeholder:
        return task.name
    return f'"{task.name}"'


def at(task: Task) -> Citation:
    """Cite a task's headline."""
    return Citation(str(task.file.path), task.line)


@dataclass(frozen=True)
class Fact:
    """One thing that can be said, as a clause with no capital and no full stop."""

    text: str
    source: Citation
    rule: str | None = None

    @property
    def sources(self) -> tuple[Citation, ...]:
        if self.rule:
            return (self.source, Citation(rule=self.rule))
        return (self.source,)


@dataclass
class Account:
    """What can be said of one question."""

    anchor: Fact
    relation: Fact | None = None  # the direct cause
    supports: list[Fact] = field(default_factory=list)
    transitions: list[Fact] = field(default_factory=list)  # the cause of that, and so on
    closure: Fact | None = None
    example: Fact | None = None


def plan_sentences(account: Account, mode: Mode) -> list[Sentence]:
    """Choose and order the sentences of an explanation."""
    if mode == "brief":
        return [_in_one_sentence(account)]
    transitions: Sequence[Fact] = ()
    supports: Sequence[Fact | None] = ()
    if mode == "walkthrough":
        transitions = account.transitions
    elif mode == "example":
        supports = [account.example]
    elif room := _spare_sentences(account, mode):
        # One sentence is kept for a support, if there is any.
        for_transitions = room - 1 if account.supports else room
        transitions = account.transitions[:for_transitions]
        supports = account.supports[: room - len(transitions)]
    return _each_fact_once(
        {
            "anchor": [account.anchor],
            "relation": [account.relation],
            "transition": transitions,
            "support": supports,
            "closure": [account.closure],
        }
    )


def with_caveats(sentences: list[Sentence], caveats: list[Sentence], mode: Mode) -> list[Sentence]:
    """Add caveats within the mode's length. They take the place of the last sentences."""
    if mode == "walkthrough":
        return sentences + caveats
    length = _MOST_SENTENCES[mode]
    caveats = caveats[: length - 1]
    return sentences[: length - len(caveats)] + caveats


def _in_one_sentence(account: Account) -> Sentence:
    text = account.anchor.text
    sources = account.anchor.sources
    if account.relation:
        text += f": {account.relation.text}"
        sources += account.relation.sources
    return Sentence("anchor", _sentence(text), tuple(dict.fromkeys(sources)))


def _spare_sentences(account: Account, mode: Mode) -> int:
    """How many sentences are left after those that are always said."""
    always = (account.anchor, account.relation, account.closure)
    return _MOST_SENTENCES[mode] - sum(fact is not None for fact in always)


def _each_fact_once(roles: dict[Role, Sequence[Fact | None]]) -> list[Sentence]:
    sentences: dict[Fact, Sentence] = {}
    for role, facts in roles.items():
        for fact in facts:
            if fact and fact not in sentences:
                sentences[fact] = Sentence(role, _sentence(fact.text), fact.sources)
    return list(sentences.values())


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."
