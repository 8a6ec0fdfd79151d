"""Tag groups, declared as in `#+TAGS: [ errand : shop post {@town.*} ]`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_FAST_KEY = re.compile(r"\(.\)$")


class Members(NamedTuple):
    """All that a tag stands for."""

    tags: frozenset[str]  # the tag itself is among them
    regexps: tuple[str, ...]  # in Emacs's syntax, without the braces

    def include(self, tag: str) -> bool:
        """Whether a match for the group selects the tag. In a group, Org ignores letter case."""
        from orgagent.org.regexp import compile_regexp  # every command reads tag groups

        if tag.lower() in map(str.lower, self.tags):
            return True
        return any(compile_regexp(source, in_tags=True).search(tag) for source in self.regexps)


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

    @classmethod
    def joined(cls, declarations: Iterable["TagGroups"]) -> "TagGroups":
        """The groups of several files together, as an agenda has them."""
        result = cls(())
        for each in declarations:
            for name, members in each.groups.items():
                result.groups.setdefault(name, []).extend(members)
        return result

    def group(self, tag: str) -> Members | None:
        """What the tag stands for in a match, if it names a group in any letter case."""
        return self.members(tag) if tag.lower() in map(str.lower, self.groups) else None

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
