"""Edit one headline's own text, changing only what each edit requires.

The text is the only state. Each edit finds its place afresh and splices there, so whatever it
does not understand stays byte for byte as it was.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from orgagent.org import syntax
from orgagent.org.blocks import Container, containers
from orgagent.org.cookies import Cookie
from orgagent.org.inert import WIDTH, fill, width
from orgagent.org.logbook import list_indent, place_in_body
from orgagent.org.notes import Kind, note_lines, read_notes
from orgagent.org.outline import read_properties
from orgagent.org.prose import logs_newest_first
from orgagent.org.repeaters import own_end
from orgagent.org.style import Style

_OPENING = re.compile(r"(\*+) [ \t]*")
_INDENTED = re.compile(r"^([ \t]*)\S", re.MULTILINE)
_PRIORITY = re.compile(r"[ \t]+\[#([A-Za-z]|\d+)\]")
_ITEM_INDENT = re.compile(r"^([ \t]*)(?:[-+]|\d+[.)]|(?<=[ \t])\*) ", re.MULTILINE)
_FOOTNOTE = re.compile(r"^\[fn:[\w-]+\]", re.MULTILINE)
_END_OF_FOOTNOTE = re.compile(r"\n(?:[ \t\r]*\n){2}")
_BULLET = re.compile(r"(?:[-+*]|\d+[.)]) ")


class _HeadlineParts(NamedTuple):
    front: str  # the line up to the end of its title
    gap: str  # the blanks after that
    tags: str  # as in `:a:b:`


class Entry:
    """`text` is the headline and all up to the next one. It is empty or ends in a line feed."""

    def __init__(self, text: str, style: Style) -> None:
        self.text = text
        self.style = style

    @property
    def level(self) -> int:
        opening = _OPENING.match(self.text)
        return len(opening[1]) if opening else 0

    def set_level(self, level: int) -> None:
        self.text = "*" * level + self.text[self.level :]

    @property
    def keyword(self) -> str | None:
        if not self.level:
            return None
        heading = self.text[self.level :].partition("\n")[0].lstrip(" \t")
        first_word = heading.partition(" ")[0].rstrip("\r")
        return first_word if first_word in self.style.settings.keywords else None

    @property
    def properties(self) -> dict[str, str]:
        return read_properties(self.text, *self._meta)

    @property
    def planning(self) -> dict[str, str]:
        """The stamps after CLOSED, DEADLINE and SCHEDULED, as written."""
        return syntax.read_planning(self.text[self._second_line : self._drawer_start])

    def append(self, lines: str) -> None:
        """Add whole lines to the body, before the footnotes and blank lines that end it."""
        above = self.text[: self._footnotes_start]
        end = 0
        if above.strip():
            end = above.find("\n", len(above.rstrip())) + 1
        self._splice(end, end, lines)

    def set_keyword(self, old: str | None, new: str) -> None:
        """Replace the keyword. `old` is given, since a moved entry's file may not know it."""
        opening = _OPENING.match(self.text)
        assert opening
        front, _, tags = self._headline_parts()
        rest = front[opening.end() + len(old or "") :]
        if rest and not old:
            rest = " " + rest
        self._set_headline(opening[0] + new + rest, tags)

    def remove_keyword(self) -> None:
        front, _, tags = self._headline_parts()
        self._set_headline(front[: self.level] + front[self._after_keyword :], tags)

    @property
    def priority(self) -> str | None:
        cookie = _PRIORITY.match(self._headline_parts().front, self._after_keyword)
        return cookie[1] if cookie else None

    def set_priority(self, priority: str | None) -> None:
        """Set the priority cookie, or remove it."""
        front, _, tags = self._headline_parts()
        start = end = self._after_keyword
        if old := _PRIORITY.match(front, start):
            end = old.end()
        cookie = f" [#{priority}]" if priority else ""
        self._set_headline(front[:start] + cookie + front[end:], tags)

    def set_title(self, title: str) -> None:
        """Replace what stands between the keyword and priority, and the tags."""
        front, _, tags = self._headline_parts()
        priority = _PRIORITY.match(front, self._after_keyword)
        cut = priority.end() if priority else self._after_keyword
        self._set_headline(f"{front[:cut]} {title}", tags)

    @property
    def _after_keyword(self) -> int:
        keyword = self.keyword
        if not keyword:
            return self.level
        return self.text.index(keyword, self.level) + len(keyword)

    @property
    def tags(self) -> list[str]:
        written = self._headline_parts().tags
        return written[1:-1].split(":") if written else []

    def set_tags(self, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        """Add and remove tags. The others keep their order."""
        before = self.tags
        kept = [tag for tag in before if tag not in remove]
        new = [tag for tag in add if tag not in before]
        self.replace_tags(kept + new)

    def replace_tags(self, tags: list[str]) -> None:
        """Give the headline exactly these tags."""
        if tags == self.tags:
            return
        written = f":{':'.join(tags)}:" if tags else ""
        self._set_headline(self._headline_parts().front, written)

    def set_cookies(self, cookies: Sequence[Cookie]) -> None:
        """Write new counts. The last goes first, so that the others' positions hold."""
        front, _, tags = self._headline_parts()
        for start, old, new, _ in sorted(cookies, reverse=True):
            if self.level and start < len(front):
                front = front[:start] + new + front[start + len(old) :]
            else:
                self._splice(start, start + len(old), new)
        if self.level:
            self._set_headline(front, tags)

    def set_planning(self, name: str, stamp: str | None) -> None:
        """Set or remove CLOSED, DEADLINE or SCHEDULED. A new one goes first in the line."""
        start, end = self._second_line, self._drawer_start
        line = self.text[start:end] or self.indent + "\n"
        old = _planning_item(line, name)
        if old and stamp:
            line = f"{line[: old.start()]}{name}: {stamp}{line[old.end() :]}"
        elif old:
            line = _without_item(line, old)
        elif stamp:
            gap = " " if line.strip() else ""
            line = f"{self.indent}{name}: {stamp}{gap}" + line.lstrip(" \t")
        else:
            return
        self._splice(start, end, line)

    def set_property(self, name: str, value: str | None) -> None:
        """Set a property, or remove it if the value is None."""
        self.set_properties({name: value})

    def set_properties(self, values: Mapping[str, str | None]) -> None:
        """Set properties, replacing their `NAME+` lines too. An emptied drawer is removed."""
        start, end = self._meta
        drawer = syntax.PROPERTY_DRAWER.match(self.text, start, end)
        if not drawer:
            indent = self.indent
            if inner := _with_properties("", values, indent):
                self._splice(start, start, f"{indent}:PROPERTIES:\n{inner}{indent}:END:\n")
            return
        inner = _with_properties(drawer[1], values, self._indent_at(start))
        if drawer[1] and not inner:
            self._splice(start, end, "")
        else:
            self._splice(drawer.start(1), drawer.end(1), inner)

    def add_log(self, heading: str, note: str, drawer: str) -> None:
        """Add a log item to the named drawer, or else to the top of the body."""
        body = position = self._body_start
        newest_first = logs_newest_first(self.style.settings)
        existing = self._drawer_named(drawer)
        indent = self.indent
        if existing:
            indent = self._indent_at(body + existing.start)
            position += existing.inner_start if newest_first else existing.inner_end
        elif not drawer:
            # It joins a list that opens the body.
            first_line = place_in_body(self.text, body, newest_first=True)
            listed = list_indent(self.text, first_line)
            if listed is not None:
                indent = listed
            position = place_in_body(self.text, body, newest_first)

        lines = [f"- {heading}"]
        if note_text := fill(note, "  ", "  ", WIDTH - len(indent)):
            lines = [f"- {heading} \\\\", *note_text]
        if drawer and not existing:
            lines = [f":{drawer}:", *lines, ":END:"]
        self._splice(position, position, _indented(lines, indent))

    def _drawer_named(self, name: str) -> Container | None:
        """Its positions count from the start of the body."""
        for block in containers(self.text[self._body_start : own_end(self.text)]):
            if block.name == f":{name.lower()}":
                return block
        return None

    def put_note(self, kind: Kind, source: str, items: Sequence[str], replace: bool = True) -> None:
        """Write one of our blocks. An item is a paragraph, unless it starts with `- `."""
        old = [note for note in read_notes(self.text, kind) if replace and not note.edited]
        indent = self._indent_at(old[0].start) if old else self._outside_lists
        limit = max(WIDTH - len(indent), WIDTH // 2)
        lines = []
        for item in items:
            if item.startswith("- "):
                lines += fill(item.removeprefix("- "), "- ", "  ", limit)
            else:
                lines += fill(item, "", "", limit)
        block = _indented(note_lines(kind, source, lines, self.style.upper_case_blocks), indent)
        if old:
            self._splice(old[0].start, old[0].end, block)
        else:
            self.append(block)

    def remove_notes(self, kind: Kind, source: str | None = None) -> None:
        """Remove our blocks of this kind, but for those that the user has edited."""
        for note in reversed(read_notes(self.text, kind)):
            if not note.edited and source in (None, note.source):
                self._splice(note.start, note.end, "")

    @property
    def indent(self) -> str:
        """How far new lines are indented: as its own are, or else as is usual in the file."""
        if not self.level:
            return ""
        first = _INDENTED.search(self.text, self._second_line)
        # Lists are often indented where nothing else is.
        if first and not (first[1] and _BULLET.match(self.text, first.end(1))):
            return first[1]
        return " " * (self.level + 1) if self.style.indents else ""

    @property
    def _outside_lists(self) -> str:
        """The usual indentation, or less where that would make a block part of a list item."""
        return min([self.indent, *_ITEM_INDENT.findall(self.text, self._body_start)], key=len)

    @property
    def _footnotes_start(self) -> int:
        """Where the trailing footnote definitions start, or else the end."""
        body, end = self._body_start, len(self.text)
        blocks = [range(block.start, block.end) for block in containers(self.text)]
        for definition in reversed(list(_FOOTNOTE.finditer(self.text, body, end))):
            if any(definition.start() in block for block in blocks):
                continue
            if _END_OF_FOOTNOTE.search(self.text[definition.start() : end].rstrip()):
                break
            end = definition.start()
        return end

    @property
    def _second_line(self) -> int:
        return self.text.find("\n") + 1 if self.level else 0

    @property
    def _meta(self) -> tuple[int, int]:
        return syntax.meta_spans(self.text, self._second_line, len(self.text))

    @property
    def _drawer_start(self) -> int:
        """Where the property drawer is, or would go."""
        return self._meta[0]

    @property
    def _body_start(self) -> int:
        return self._meta[1]

    def _indent_at(self, position: int) -> str:
        line = _INDENTED.match(self.text, position)
        return line[1] if line else ""

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]

    def _headline_parts(self) -> _HeadlineParts:
        line = self.text.partition("\n")[0].rstrip(" \t\r")
        before_tags, tags = syntax.split_tags(line)
        front = before_tags.rstrip(" \t")
        return _HeadlineParts(front, before_tags[len(front) :], tags)

    def _set_headline(self, front: str, tags: str) -> None:
        """Replace the headline. Tags that were aligned end in the column where they did."""
        old = self._headline_parts()
        old_line = "".join(old)
        was_aligned = len(old.gap) > 1 and "\t" not in old.gap
        gap = old.gap
        if not tags:
            # Without a space after them, stars alone would be no headline.
            only_stars = set(front) == {"*"}
            gap = " " if only_stars and self.text[len(old_line)] != " " else ""
        elif was_aligned or not old.tags:
            column = width(old_line) if old.tags else self.style.tags_column
            gap = " " * max(column - width(front + tags), 1)
        self._splice(0, len(old_line), front + gap + tags)


def _indented(lines: Sequence[str], indent: str) -> str:
    return "".join(f"{indent}{line}\n" for line in lines)


def _planning_item(line: str, name: str) -> re.Match[str] | None:
    for item in syntax.PLANNING_ITEM.finditer(line):
        if item[1].upper() == name:
            return item
    return None


def _without_item(line: str, item: re.Match[str]) -> str:
    """The planning line less one item; empty if that was all that it held."""
    before = line[: item.start()]
    after = line[item.end() :].lstrip(" \t")
    if after.strip():
        return before + after
    if before.strip():
        return before.rstrip() + after
    return ""


def _with_properties(old_lines: str, values: Mapping[str, str | None], indent: str) -> str:
    """The inside of a drawer with new values, each in its old place or else at the end."""
    new_lines = {}
    for name, value in values.items():
        line = ""
        if value is not None:
            line = f"{indent}{f':{name}:':10} {value}".rstrip() + "\n"  # `org-property-format`
        new_lines[name.upper()] = line

    lines = []
    for old in syntax.PROPERTY.finditer(old_lines):
        name = old[1].upper().rstrip("+")
        if name in new_lines:
            lines.append(new_lines[name])
            new_lines[name] = ""  # any further lines of that name go
        else:
            lines.append(old[0])
    return "".join([*lines, *new_lines.values()])
