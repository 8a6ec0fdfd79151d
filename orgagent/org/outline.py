"""Parse an Org file into headlines, keeping all of its text.

One pass finds the headlines, and everything else is parsed on demand. An `Outline` keeps the file's
text whole. A `Headline` is a position in that text and an index in a flat list, in which each
subtree is one slice. Every command runs this code for every headline, so `Outline.__init__` must
stay fast, and the properties try a cheap test before any regexp.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any, Generic, Self, TypeVar, overload

from orgagent.org import inline_tasks, syntax
from orgagent.org.settings import Defaults, Settings, add_property

T = TypeVar("T")

# A star at the start of a line. Unlike `^`, a literal in front lets the search skip to it.
_FIRST_STAR = r"\*(?<![^\n]\*)"
# It passes over the usual lines that open and close drawers, which are most of those with colons.
_PROPERTY_NAME = re.compile(r"\n[ \t]*+:(?!(?:END|PROPERTIES|LOGBOOK):\s)(\S+):(?=\s)")


class lazy(Generic[T]):
    """`functools.cached_property` without the lock that all instances share in Python 3.11."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute = compute
        self.name = compute.__name__

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type) -> T: ...
    def __get__(self, instance: object, owner: type) -> T | Self:
        if instance is None:
            return self
        value = self.compute(instance)
        setattr(instance, self.name, value)
        return value


def read_properties(text: str, start: int, end: int) -> dict[str, str]:
    """The values of the property drawer at `start`, if one is there, by upper-case name."""
    found: dict[str, str] = {}
    if drawer := syntax.PROPERTY_DRAWER.match(text, start, end):
        lines = syntax.PROPERTY.findall(drawer[1])
        if "+:" not in drawer[1]:  # the usual case, and the quick one
            return {name.upper(): value.strip() for name, value in lines}
        # `NAME+` adds to `NAME`, even if it comes first.
        for name, value in sorted(lines, key=lambda line: line[0].endswith("+")):
            add_property(found, name, value.strip())
    return found


def is_inherited(tag: str, defaults: Defaults) -> bool:
    """Whether children inherit a tag, as `org-tag-inherit-p` decides."""
    wanted = defaults.use_tag_inheritance
    if tag in defaults.tags_exclude_from_inheritance:
        return False
    if isinstance(wanted, str):
        from orgagent.org.regexp import compile_regexp

        return bool(compile_regexp(wanted).search(tag))
    return wanted if isinstance(wanted, bool) else tag in wanted


class Headline:
    """A headline and its own text. Level 0 is the file's root: the text before any headline."""

    # Slots keep a large plan small and quick. The dictionary holds only what `lazy` has worked out.
    __slots__ = (
        "__dict__",
        "heading",
        "index",
        "keyword",
        "level",
        "outline",
        "parent",
        "start",
        "stop",
    )

    def __init__(
        self,
        outline: "Outline[Self]",
        parent: Self | None,
        index: int,
        start: int,
        level: int,
        keyword: str | None,
        heading: str,
    ) -> None:
        self.outline = outline
        self.index = index
        self.start = start
        self.level = level
        self.keyword = keyword
        self.heading = heading  # the rest of the line: priority, title and tags
        self.parent = parent
        self.stop = index  # `Outline` moves it to the first headline after its subtree

    def __repr__(self) -> str:
        return f"<{self.line}: {self.keyword or ''} {self.title}>"

    @property
    def end(self) -> int:
        """Where its own text ends, which is at the next headline of any level."""
        return self.outline.starts[self.index + 1]

    @property
    def subtree_end(self) -> int:
        return self.outline.starts[self.stop]

    @property
    def text(self) -> str:
        outline = self.outline
        return outline.text[self.start : outline.starts[self.index + 1]]

    @property
    def line(self) -> int:
        """The number of its first line, counted from 1."""
        return self.outline.line_numbers[self.index]

    @property
    def subtree(self) -> list[Self]:
        """Itself and its descendants, in file order."""
        return self.outline.nodes[self.index : self.stop]

    @lazy
    def children(self) -> list[Self]:
        found = []
        index = self.index + 1
        while index < self.stop:
            found.append(self.outline.nodes[index])
            index = found[-1].stop
        return found

    @property
    def previous_sibling(self) -> Self | None:
        if not self.parent or self.index == self.parent.index + 1:
            return None
        # The headline before this one is that sibling, or lies below it.
        for node in self.outline.nodes[self.index - 1].lineage():
            if node.parent is self.parent:
                return node
        return None

    @property
    def next_sibling(self) -> Self | None:
        if self.parent and self.stop < self.parent.stop:
            return self.outline.nodes[self.stop]
        return None

    def lineage(self) -> Iterator[Self]:
        """Itself, then each ancestor up to the root."""
        node: Self | None = self
        while node:
            yield node
            node = node.parent

    def contains(self, other: "Headline") -> bool:
        """Whether the other is itself or one of its descendants."""
        return other.outline is self.outline and self.index <= other.index < self.stop

    @property
    def done(self) -> bool:
        """Whether Org counts the keyword as a done one."""
        return self.keyword is not None and self.outline.settings.keywords[self.keyword].done

    @lazy
    def _parts(self) -> tuple[str | None, bool, str, str]:
        """The priority, whether it is a COMMENT, the title and the tags; bare for speed."""
        opening = syntax.PRIORITY_AND_COMMENT.match(self.heading)
        assert opening
        title, tags = syntax.split_tags(self.heading[opening.end() :].rstrip(" \t\r"))
        return opening[1], bool(opening[2]), title.strip(" \t"), tags

    @property
    def priority(self) -> str | None:
        return self._parts[0] if self.heading.startswith("[#") else None

    @property
    def commented(self) -> bool:
        return "COMMENT" in self.heading and self._parts[1]

    @property
    def title(self) -> str:
        return self._parts[2]

    @property
    def tags(self) -> tuple[str, ...]:
        """Its own tags. The root's are those of `#+FILETAGS`."""
        if not self.level:
            return self.outline.settings.tags
        if ":" not in self.heading:
            return ()
        written = self._parts[3]
        return tuple(written[1:-1].split(":")) if written else ()

    @property
    def all_tags(self) -> list[str]:
        """Inherited tags, then its own."""
        return list(dict.fromkeys([*self.inherited_tags, *self.tags]))

    @property
    def inherited_tags(self) -> list[str]:
        return self.parent.tags_passed_on if self.parent else []

    @property
    def tags_passed_on(self) -> list[str]:
        """The tags that a child of it inherits."""
        tags: dict[str, None] = {}
        for node in reversed(list(self.lineage())):
            tags |= dict.fromkeys(node.tags)
        return [tag for tag in tags if is_inherited(tag, self.outline.settings.defaults)]

    @property
    def inline_headings(self) -> list[str]:
        """What follows the stars of each inline task in its text."""
        return [line[1] for line in inline_tasks.starred_lines(self.body)]

    @property
    def _second_line(self) -> int:
        """Where the planning line or the drawer would start. A file's drawer follows comments."""
        text = self.outline.text
        end = self.outline.starts[self.index + 1]
        if self.level:
            return text.find("\n", self.start, end) + 1 or end
        comments = syntax.LEADING_COMMENTS.match(text, 0, end)
        if comments and syntax.PROPERTY_DRAWER.match(text, comments.end(), end):
            return comments.end()
        return 0

    @property
    def planning(self) -> dict[str, str]:
        """The stamps after CLOSED, DEADLINE and SCHEDULED, as written; empty where malformed."""
        if not self.level:
            return {}
        text = self.outline.text
        second_line = text.find("\n", self.start) + 1 or len(text)
        line = syntax.PLANNING_LINE.match(text, second_line)
        return syntax.read_planning(line[0]) if line else {}

    @lazy
    def properties(self) -> dict[str, str]:
        """Its own properties, by upper-case name."""
        text = self.outline.text
        start = self._second_line
        end = self.outline.starts[self.index + 1]
        if planning := syntax.PLANNING_LINE.match(text, start, end):
            start = planning.end()
        return read_properties(text, start, end)

    def inherited(self, name: str) -> str | None:
        """A property's value here, or else on the nearest ancestor or in `#+PROPERTY`."""
        for node in self.lineage():
            if name in node.properties:
                return node.properties[name]
        return self.outline.settings.properties.get(name)

    @property
    def body(self) -> str:
        """Its own text after the planning line and the property drawer."""
        return self.outline.text[self._body_start : self.end]

    @lazy
    def _body_start(self) -> int:
        if not self.level:
            return 0
        _, drawer_end = syntax.meta_spans(self.outline.text, self._second_line, self.end)
        return drawer_end


H = TypeVar("H", bound=Headline, covariant=True)


@lru_cache(maxsize=256)
def _headline_pattern(keywords: tuple[str, ...]) -> re.Pattern[str]:
    """Its groups are the stars after the first, the keyword, and the rest of the line."""
    names = "|".join(map(re.escape, keywords)) or "(?!)"
    return re.compile(rf"{_FIRST_STAR}(\**+) [ \t]*+(?:({names})(?![^ \r\n])[ \t]*+|)(.*+)")


def _headlines(text: str, settings: Settings) -> Iterable[re.Match[str]]:
    lines = _headline_pattern(tuple(settings.keywords)).finditer(text)
    fewest = inline_tasks.fewest_stars(settings)
    if fewest and fewest < len(text) and "*" * fewest in text:
        return inline_tasks.headlines_among(list(lines), fewest)
    return lines


class Outline(Generic[H]):
    """`nodes` holds the root and then every headline, in file order."""

    def __init__(self, text: str, settings: Settings, kind: type[H]) -> None:
        self.text = text
        self.settings = settings
        self.root = last = kind(self, None, 0, 0, 0, None, "")
        self.nodes = nodes = [last]
        one_copy_of = {name: name for name in settings.keywords}.get
        for index, match in enumerate(_headlines(text, settings), 1):
            stars, keyword, heading = match.groups()
            level = len(stars) + 1
            # Close the subtrees that end here. What is left open is the parent.
            while last.level >= level:
                last.stop = index
                last = last.parent  # type: ignore[assignment]  # the root's level ends the loop
            last = kind(self, last, index, match.start(), level, one_copy_of(keyword), heading)
            nodes.append(last)
        for node in last.lineage():
            node.stop = len(nodes)
        self.starts = [node.start for node in nodes] + [len(text)]

    @lazy
    def line_numbers(self) -> list[int]:
        """The line at each of `starts`, whose last is the end of the text."""
        line = 1
        numbers = [line]
        for start, end in pairwise(self.starts):
            line += self.text.count("\n", start, end)
            numbers.append(line)
        return numbers

    def at(self, position: int) -> H:
        """The node whose own text holds a position."""
        return self.nodes[bisect_right(self.starts, position, 0, len(self.nodes)) - 1]

    def at_line(self, line: int) -> H:
        """The node whose own text holds a line, counted from 1."""
        return self.nodes[bisect_right(self.line_numbers, max(line, 1), hi=len(self.nodes)) - 1]

    def matching(self, pattern: re.Pattern[str]) -> list[H]:
        """The nodes whose own text holds the pattern: a quick way to pass over the others."""
        return list(dict.fromkeys(self.at(match.start()) for match in pattern.finditer(self.text)))

    @lazy
    def property_names(self) -> dict[str, list[str]]:
        """The upper-case names on all lines that look like a property, each with its spellings.

        Most properties that are asked for occur nowhere, and this one search tells that of all.
        """
        spellings: dict[str, list[str]] = {}
        for written in set(_PROPERTY_NAME.findall(self.text)):
            spellings.setdefault(written.upper().removesuffix("+"), []).append(written)
        return spellings

    def property_lines(self, *names: str) -> Iterable[re.Match[str]]:
        """What looks like one of the properties, in a drawer or not. Group 1 is its value."""
        spellings = []
        for name in names:
            spellings += self.property_names.get(name, [])
        if not spellings:
            return ()
        # A search for the exact spellings is much quicker than one that ignores letter case.
        return _property_pattern(*spellings).finditer(self.text)

    def with_property(self, *names: str) -> list[H]:
        """The nodes that have any of these properties as their own."""
        candidates = dict.fromkeys(self.at(line.start()) for line in self.property_lines(*names))
        return [node for node in candidates if not node.properties.keys().isdisjoint(names)]


@lru_cache(maxsize=256)
def _property_pattern(*spellings: str) -> re.Pattern[str]:
    return re.compile(rf":(?:{'|'.join(map(re.escape, spellings))}):[ \t]*+(.*)")


@lru_cache(maxsize=256)
def property_line(name: str) -> re.Pattern[str]:
    """Finds the values of whatever looks like the property, wherever it stands."""
    # The first letter lets the search pass over most colons at once.
    initials = name[0] + name[0].lower()
    return re.compile(rf":(?=[{initials}])(?i:{name})\+?:[ \t]*+(.*)")
