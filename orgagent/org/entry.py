"""The splicing writer: edits to one headline's own text, each touching only what it must."""

import re
from collections.abc import Mapping, Sequence

from orgagent.org import syntax
from orgagent.org.blocks import containers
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
        first = (
            self.text[self.level :].partition("\n")[0].lstrip(" \t").partition(" ")[0].rstrip("\r")
        )
        return first if self.level and first in self.style.settings.keywords else None

    @property
    def properties(self) -> dict[str, str]:
        return read_properties(self.text, *self._meta)

    @property
    def planning(self) -> dict[str, str]:
        line = self.text[self._second_line : self._meta[0]]
        return {name.upper(): stamp for name, stamp in syntax.PLANNING_ITEM.findall(line)}

    def append(self, lines: str) -> None:
        """Add whole lines to the body, before the footnotes and blank lines that end it."""
        above = self.text[: self._footnotes_start]
        end = above.find("\n", len(above.rstrip())) + 1 if above.strip() else 0
        self._splice(end, end, lines)

    def set_keyword(self, old: str | None, new: str) -> None:
        opening = _OPENING.match(self.text)
        assert opening
        front, _, tags = self._headline_parts()
        rest = front[opening.end() + len(old or "") :]
        self._set_headline(opening[0] + new + ("" if old or not rest else " ") + rest, tags)

    def remove_keyword(self) -> None:
        front, _, tags = self._headline_parts()
        self._set_headline(front[: self.level] + front[self._after_keyword :], tags)

    @property
    def priority(self) -> str | None:
        cookie = _PRIORITY.match(self._headline_parts()[0], self._after_keyword)
        return cookie[1] if cookie else None

    def set_priority(self, priority: str | None) -> None:
        front, _, tags = self._headline_parts()
        cut = self._after_keyword
        old = _PRIORITY.match(front, cut)
        cookie = f" [#{priority}]" if priority else ""
        self._set_headline(front[:cut] + cookie + front[old.end() if old else cut :], tags)

    @property
    def _after_keyword(self) -> int:
        keyword = self.keyword
        return self.text.index(keyword, self.level) + len(keyword) if keyword else self.level

    @property
    def tags(self) -> list[str]:
        written = self._headline_parts()[2]
        return written[1:-1].split(":") if written else []

    def set_tags(self, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        before = self.tags
        self.replace_tags(
            [tag for tag in before if tag not in remove] + [tag for tag in add if tag not in before]
        )

    def replace_tags(self, tags: list[str]) -> None:
        if tags != self.tags:
            self._set_headline(self._headline_parts()[0], f":{':'.join(tags)}:" if tags else "")

    def set_cookies(self, cookies: Sequence[Cookie]) -> None:
        front, _, tags = self._headline_parts()
        for start, old, new, _ in sorted(cookies, reverse=True):
            if self.level and start < len(front):
                front = front[:start] + new + front[start + len(old) :]
            else:
                self._splice(start, start + len(old), new)
        if self.level:
            self._set_headline(front, tags)

    def set_planning(self, name: str, stamp: str | None) -> None:
        start, end = self._second_line, self._meta[0]
        line = self.text[start:end] or self.indent + "\n"
        old = next(
            (item for item in syntax.PLANNING_ITEM.finditer(line) if item[1].upper() == name), None
        )
        if old and stamp:
            line = f"{line[: old.start()]}{name}: {stamp}{line[old.end() :]}"
        elif old:
            before, after = line[: old.start()], line[old.end() :].lstrip(" \t")
            line = (
                before + after
                if after.strip()
                else before.rstrip() + after
                if before.strip()
                else ""
            )
        elif stamp:
            gap = " " if line.strip() else ""
            line = f"{self.indent}{name}: {stamp}{gap}" + line.lstrip(" \t")
        else:
            return
        self._splice(start, end, line)

    def set_property(self, name: str, value: str | None) -> None:
        self.set_properties({name: value})

    def set_properties(self, values: Mapping[str, str | None]) -> None:
        """Set properties, replacing their `NAME+` lines too. An emptied drawer is removed."""
        start, end = self._meta
        drawer = syntax.PROPERTY_DRAWER.match(self.text, start, end)
        indent = self._indent_at(start) if drawer else self.indent
        lines = {
            name.upper(): ""
            if value is None
            else f"{indent}{f':{name}:':10} {value}".rstrip() + "\n"
            for name, value in values.items()
        }
        inner = ""
        for old in syntax.PROPERTY.finditer(drawer[1] if drawer else ""):
            if (name := old[1].upper().rstrip("+")) in lines:
                inner, lines[name] = inner + lines[name], ""
            else:
                inner += old[0]
        inner += "".join(lines.values())
        if not drawer:
            self._splice(start, start, inner and f"{indent}:PROPERTIES:\n{inner}{indent}:END:\n")
        elif inner or not drawer[1]:
            self._splice(*drawer.span(1), inner)
        else:
            self._splice(start, end, "")

    def add_log(self, heading: str, note: str, drawer: str) -> None:
        """Add a log item to the named drawer, or else to the top of the body."""
        start = self._meta[1]
        newest_first = logs_newest_first(self.style.settings)
        blocks = containers(self.text[start : own_end(self.text)])
        existing = next((block for block in blocks if block.name == f":{drawer.lower()}"), None)
        indent = self.indent
        if existing:
            indent = self._indent_at(start + existing.start)
            start += existing.inner_start if newest_first else existing.inner_end
        elif not drawer:
            listed = list_indent(self.text, place_in_body(self.text, start, newest_first=True))
            indent = indent if listed is None else listed
            start = place_in_body(self.text, start, newest_first)
        body = fill(note, "  ", "  ", WIDTH - len(indent))
        lines = [f"- {heading}" + (" \\\\" if body else ""), *body]
        if drawer and not existing:
            lines = [f":{drawer}:", *lines, ":END:"]
        self._splice(start, start, "".join(f"{indent}{line}\n" for line in lines))

    def put_note(self, kind: Kind, source: str, items: Sequence[str], replace: bool = True) -> None:
        """Write one of our blocks. An item is a paragraph, unless it starts with `- `."""
        old = [note for note in read_notes(self.text, kind) if replace and not note.edited]
        indent = self._indent_at(old[0].start) if old else self._outside_lists
        limit = max(WIDTH - len(indent), WIDTH // 2)
        lines = []
        for item in items:
            lines += (
                fill(item[2:], "- ", "  ", limit)
                if item.startswith("- ")
                else fill(item, "", "", limit)
            )
        block = "".join(
            f"{indent}{line}\n"
            for line in note_lines(kind, source, lines, self.style.upper_case_blocks)
        )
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
        return min([self.indent, *_ITEM_INDENT.findall(self.text, self._meta[1])], key=len)

    @property
    def _footnotes_start(self) -> int:
        """Where the trailing footnote definitions start, or else the end."""
        body, end = self._meta[1], len(self.text)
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

    def _indent_at(self, position: int) -> str:
        line = _INDENTED.match(self.text, position)
        return line[1] if line else ""

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]

    def _headline_parts(self) -> tuple[str, str, str]:
        """The line up to the end of its title, the blanks after that, and the tags."""
        before_tags, tags = syntax.split_tags(self.text.partition("\n")[0].rstrip(" \t\r"))
        front = before_tags.rstrip(" \t")
        return front, before_tags[len(front) :], tags

    def _set_headline(self, front: str, tags: str) -> None:
        old_front, gap, old_tags = self._headline_parts()
        length = len(old_front + gap + old_tags)
        if not tags:
            gap = (
                " "
                if front.endswith("*") and not front.strip("*") and self.text[length] != " "
                else ""
            )
        elif not old_tags or (len(gap) > 1 and "\t" not in gap):
            column = width(old_front + gap + old_tags) if old_tags else self.style.tags_column
            gap = " " * max(column - width(front + tags), 1)
        self._splice(0, length, front + gap + tags)
