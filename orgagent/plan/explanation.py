"""Explanations, planned as moves over facts. Each fact has a source and is said once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from orgagent.plan.task import Task

Mode = Literal["brief", "explain", "paragraph", "example", "walkthrough"]
Role = Literal["anchor", "support", "relation", "transition", "closure"]


class Citation(msgspec.Struct, frozen=True, omit_defaults=True):
    """One of: a file and line, a change in the journal, or a rule."""

    file: str | None = None
    line: int | None = None
    change: int | None = None
    rule: str | None = None


class Sentence(msgspec.Struct, frozen=True):
    move: Role
    text: str
    sources: tuple[Citation, ...]


def at(task: Task) -> Citation:
    return Citation(str(task.file.path), task.line)


@dataclass(frozen=True)
class Fact:
    """A clause with no capital and no full stop."""

    text: str
    source: Citation
    rule: str | None = None

    @property
    def sources(self) -> tuple[Citation, ...]:
        return (self.source, Citation(rule=self.rule)) if self.rule else (self.source,)


@dataclass
class Account:
    """What can be said of one question."""

    anchor: Fact
    relation: Fact | None = None  # the direct cause
    supports: list[Fact] = field(default_factory=list)
    transitions: list[Fact] = field(default_factory=list)  # the cause of that, and so on
    closure: Fact | None = None
    example: Fact | None = None


def plan_moves(account: Account, mode: Mode) -> list[Sentence]:
    anchor, relation, closure = account.anchor, account.relation, account.closure
    if mode == "brief":
        both = [anchor, *filter(None, [relation])]
        sources = tuple(dict.fromkeys(source for fact in both for source in fact.sources))
        return [Sentence("anchor", _sentence(": ".join(fact.text for fact in both)), sources)]
    supports: Sequence[Fact] = ()
    transitions: Sequence[Fact] = ()
    spare = (5 if mode == "paragraph" else 3) - sum(
        fact is not None for fact in (anchor, relation, closure)
    )
    if mode == "walkthrough":
        transitions = account.transitions
    elif mode == "example":
        supports = [*filter(None, [account.example])]
    else:
        transitions = account.transitions[: spare - bool(account.supports)] if spare else ()
        supports = account.supports[: spare - len(transitions)]
    roles: list[tuple[Role, Sequence[Fact | None]]] = [
        ("anchor", [anchor]),
        ("relation", [relation]),
    ]
    roles += [("transition", transitions), ("support", supports), ("closure", [closure])]
    return list(_once(roles))


def _once(roles: list[tuple[Role, Sequence[Fact | None]]]) -> Iterator[Sentence]:
    said: set[Fact] = set()
    for role, facts in roles:
        for fact in facts:
            if fact and fact not in said:
                said.add(fact)
                yield Sentence(role, _sentence(fact.text), fact.sources)


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."
