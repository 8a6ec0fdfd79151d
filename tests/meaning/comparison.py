"""Hold what an operation did against what it declared, and against Org's own command."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from typing import Any, NamedTuple

from tests.meaning.declaration import (
    Anything,
    Between,
    Cookies,
    Declaration,
    Expectation,
    OneOf,
    Present,
)
from tests.meaning.facts import Fact, Meaning

# Operations need these to find their way, but they mean nothing.
LAYOUT = ("line", "dates")
EXCLUDING_TAGS = ("noexport", "draft")
# A move keeps these, even where Org's own command would break them.
KEPT_BY_MOVES = ("links", "includes", "footnotes", "named data", "attachments", "clocked")
# These follow from where an entry stands.
PLACE = ("file", "stars", "children")
# A move may set these on an entry so that it keeps what it had. Other facts show whether it does.
MEANS_OF_KEEPING = ("own tags", "property CATEGORY", "property DIR")


class Difference(NamedTuple):
    fact: Fact
    before: Any
    after: Any
    expected: str

    def __str__(self) -> str:
        subject, aspect = self.fact
        change = f"was {self.before!r}, is {self.after!r}"
        return f"{aspect} of {subject}: {change}, should be {self.expected}"


@dataclass
class Comparison:
    declared: Declaration
    before: Meaning
    after: Meaning
    by_org: Meaning | None  # after Org's own commands, if it has any
    recounted_before: Meaning  # once Org has counted the cookies
    recounted_after: Meaning

    def differences(self) -> list[Difference]:
        facts = self.before.values | self.after.values | self.reference.values
        facts |= self.declared.expected
        found = []
        for fact in facts:
            expectation, value = self.expectation(fact), self.after.get(*fact)
            if not any(map(expectation.accepts, _equivalents(fact, value))):
                found.append(Difference(fact, self.before.get(*fact), value, str(expectation)))
        return found

    @property
    def reference(self) -> Meaning:
        return self.by_org or self.before

    def expectation(self, fact: Fact) -> Expectation:
        if fact in self.declared.expected:
            return self.declared.expected[fact]
        if fact.aspect in LAYOUT or self.declared.allows(fact) or self._pins_dependency(fact):
            return Anything()
        if fact.aspect.startswith("export") and self._has_no_known_export(fact.subject):
            return Anything()
        if fact.aspect == "cookies":
            sources = self.before, self.reference, self.recounted_before, self.recounted_after
            return Cookies(*(source.get(*fact, []) for source in sources))
        if fact.subject in self.declared.moved:
            return self._of_moved_entry(fact)
        stays_behind = self.declared.moved and fact.subject in self.before.subjects
        if stays_behind and fact.aspect != "children":
            if fact.aspect == "export" and self._is_above_moved_entry(fact.subject):
                # With #+SELECT_TAGS, a headline is exported for the sake of one below it.
                return OneOf(self.before.get(*fact), self.reference.get(*fact))
            # Org's commands break what other entries need of the moved one. Ours must not.
            return OneOf(self.before.get(*fact))
        return OneOf(self.reference.get(*fact))

    def _of_moved_entry(self, fact: Fact) -> Expectation:
        old, by_org = self.before.get(*fact), self.reference.get(*fact)
        if fact.aspect in KEPT_BY_MOVES:
            return OneOf(old)
        if fact.aspect == "property ARCHIVE_OLPATH" and by_org:
            # Org drops a cookie from the path only once it holds a count. We drop every one.
            # Org 9.5 keeps COMMENT there, and 9.7 does not.
            return OneOf(by_org, by_org.replace(" [/]", "").replace("COMMENT ", ""))
        if fact.aspect == "property ARCHIVE_ITAGS" and by_org:
            return OneOf(*map(" ".join, permutations(by_org.split())))
        is_archive_context = fact.aspect.startswith("property ARCHIVE_")
        if is_archive_context or fact.aspect in (*PLACE, "text", "logbook"):
            return OneOf(by_org)
        if fact.aspect in MEANS_OF_KEEPING:
            return Anything()
        if fact.aspect == "tags":
            # The tags that Org would give it, and any of those that it had.
            most = {*(old or []), *(by_org or [])}
            if not self.before.get(fact.subject, "export"):
                most.update(EXCLUDING_TAGS)  # by which it stays out of the export
            return Between(by_org or [], list(most))
        if fact.aspect == "export" and self._keeps_hiding_tag(fact.subject):
            # A tag that it keeps means what its new file says. ARCHIVE hides all but the title.
            is_title_only = "ARCHIVE" in self.after.get(fact.subject, "own tags", [])
            return Anything() if is_title_only else OneOf(old, by_org, None)
        if fact.aspect == "export" and old and self._org_breaks_export(fact.subject):
            return Present()  # the wording follows the options of its new file
        if fact.aspect.startswith("property ") and self._keeps_inherited(fact):
            return Anything()
        return OneOf(old, by_org)

    def _is_above_moved_entry(self, subject: str) -> bool:
        below = [*self.before.subtree(subject), *self.after.subtree(subject)]
        return subject in self.before.entries and not self.declared.moved.isdisjoint(below)

    def _keeps_hiding_tag(self, subject: str) -> bool:
        """Whether it has such a tag that Org's command would have left behind."""
        ours, by_org = (set(each.get(subject, "tags", [])) for each in (self.after, self.reference))
        return not (ours - by_org).isdisjoint([*EXCLUDING_TAGS, "ARCHIVE"])

    def _has_no_known_export(self, subject: str) -> bool:
        """Whether its file's export failed before or, for a new subject, after Org's edit."""
        meaning = self.before if subject in self.before.subjects else self.reference
        return bool(meaning.get(meaning.get(subject, "file"), "export error"))

    def _org_breaks_export(self, subject: str) -> bool:
        return bool(self.reference.get(self.reference.get(subject, "file"), "export error"))

    def _pins_dependency(self, fact: Fact) -> bool:
        """Whether a move may have to say by ID what an entry's parent said for it."""
        is_new_id = fact.aspect == "property ID" and fact not in self.before.values
        if not self.declared.moved or not (is_new_id or fact.aspect == "property BLOCKER"):
            return False
        stating = ("property ORDERED", "property BLOCKER")
        return any(each.aspect in stating for each in self.before.values)

    def _keeps_inherited(self, fact: Fact) -> bool:
        """Whether a property of the entry's own now says what it used to inherit."""
        inherited = Fact(fact.subject, fact.aspect.replace("property", "inherited", 1))
        old = self.before.get(*inherited)
        return old is not None and old == self.after.get(*inherited)


def _equivalents(fact: Fact, value: Any) -> Iterator[Any]:
    """The value, and those that count as the same."""
    yield value
    # The heading that holds the Local Variables must stay last, for Emacs to find them.
    if fact.aspect == "children" and value and value[-1].startswith("Settings::"):
        *others, settings = value
        for position in range(len(others)):
            yield [*others[:position], settings, *others[position:]]
