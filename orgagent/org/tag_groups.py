"""Tag groups, declared as in `#+TAGS: [ errand : shop post {@town.*} ]`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_FAST_KEY = re.compile(r"\(.\)$")


class Members(NamedTuple):
    """All that a tag stands for."""

    tags: frozenset[str]  # the tag itself is among them
    regexps: tuple[str, ...]  # in Emacs's syntax, without the braces


class TagGroups:
    """The groups that some #+TAGS lines declare. A member may itself be a group."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.groups: dict[str, list[str]] = {}
        members: list[str] | None = None
        previous = ""
        for written in " ".join(lines).split():
            word = _FAST_KEY.sub("", written)
            if word in ("[", "]", "{", "}"):
                members = None
            elif word == ":":
                members = self.groups.setdefault(previous, [])
            elif members is not None and word != "\\n":
                members.append(word)
            previous = word

    def members(self, tag: str) -> Members:
        found = {tag}
        pending = [tag]
        while pending:
            new = set(self.groups.get(pending.pop(), ())) - found
            found |= new
            pending += new
        braced = {word for word in found if word.startswith("{") and word.endswith("}")}
        regexps = sorted(word[1:-1] for word in braced)
        return Members(frozenset(found - braced), tuple(regexps))
