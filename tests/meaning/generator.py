"""Small random workspaces that between them use all of Org's syntax."""

import posixpath
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import count
from random import Random

from tests.meaning import bodies, settings
from tests.meaning.settings import Keywords
from tests.meaning.workspace import Option, Workspace

TAGS = ("work", "home", "urgent", "draft", "noexport", "@town")
LAYOUTS = (("a.org",), ("a.org", "b.org"), ("a.org", "sub/c.org"), ("a.org", "b.org", "sub/c.org"))
TIMES = (datetime(2027, 1, 4, 14, 30), datetime(2027, 1, 4, 2, 15), datetime(2027, 1, 31, 23, 50))


@dataclass(eq=False)
class Entry:
    key: str
    level: int
    title: str
    front: list[str] = field(default_factory=list)  # the keyword, the priority and COMMENT
    tags: list[str] = field(default_factory=list)
    planning: list[str] = field(default_factory=list)
    properties: list[str] = field(default_factory=list)
    body: list[str] = field(default_factory=list)

    def named(self, name: str, value: str) -> str:
        """Its value of a property that links can use, which is set if it has none."""
        for line in self.properties:
            if line.startswith(f":{name}: "):
                return line.partition(" ")[2]
        self.properties.append(f":{name}: {value}")
        return value


@dataclass(eq=False)
class File:
    name: str
    keywords: Keywords
    odd: bool
    header: list[str] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    footnotes: list[str] = field(default_factory=list)
    local_options: list[Option] = field(default_factory=list)

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.name)

    def way_to(self, name: str) -> str:
        return posixpath.relpath(name, self.folder or ".")


def generate(random: Random) -> Workspace:
    return _Generator(random).workspace()


class _Generator:
    def __init__(self, random: Random):
        self.random = random
        self.numbers = count(1)
        self.now = random.choice(TIMES)
        self.others = dict(bodies.SHARED_FILES)
        self.options = self.some_options(settings.OPTIONS, random.choice([0, 1, 3, 5]))
        self.folder_options = self.some_options(settings.LOCAL_OPTIONS, random.choice([0, 0, 0, 2]))
        self.options_folder = random.choice(["", "sub"])

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def some_options(self, choices: tuple[Option, ...], most: int) -> list[Option]:
        return list(
            {option.variable: option for option in self.random.sample(choices, most)}.values()
        )

    def workspace(self) -> Workspace:
        files = [self.file(name) for name in self.random.choice(LAYOUTS)]
        for file in files:
            for _ in range(self.random.randint(0, 3)):
                self.link(file, self.random.choice(files))
        if self.folder_options:
            pairs = " ".join(
                f"({option.variable} . {option.lisp})" for option in self.folder_options
            )
            mode = self.random.choice(["org-mode", "nil"])
            self.others[posixpath.join(self.options_folder, ".dir-locals.el")] = (
                f"(({mode} . ({pairs})))\n".encode()
            )
        if self.chance(0.2):
            self.old_archive(files[0])
        contents = {file.name: self.encoded(file) for file in files}
        folders = sorted({file.folder or "." for file in files})
        agenda = list(contents) if self.chance(0.25) else folders
        return Workspace(contents | self.others, self.options, agenda, self.now)

    # Files

    def file(self, name: str) -> File:
        odd_by_option = any(option.variable == "org-odd-levels-only" for option in self.options)
        file = File(
            name, self.random.choice([settings.USUAL_KEYWORDS, *settings.KEYWORDS]), odd_by_option
        )
        groups = self.random.sample(settings.IN_FILE, self.random.choice([0, 1, 3, 5]))
        file.header = [*file.keywords.lines, *map(self.random.choice, groups)]
        if self.chance(0.05):
            file.odd = True
            file.header.append("#+STARTUP: odd")
        if file.header and self.chance(0.15):
            setup = f"shared/{next(self.numbers)}.setup"
            self.others[setup] = "\n".join([*file.header, ""]).encode()
            file.header = [f"#+SETUPFILE: {file.way_to(setup)}"]
        if self.chance(0.1):
            file.header.insert(
                0, f":PROPERTIES:\n:ID: whole-file-{next(self.numbers)}\n:OWNER: Di\n:END:"
            )
        if self.chance(0.2):
            file.header.append(self.filled(self.random.choice(bodies.PLAIN[:8]), file))
        if self.chance(0.15):
            file.local_options = self.some_options(settings.LOCAL_OPTIONS, 1)
        self.outline(file)
        if file.header and file.header[-1].startswith("#+") and self.chance(0.1):
            file.entries[-1].body.append(file.header.pop())  # a setting counts wherever it stands
        for _ in range(self.random.choice([0, 0, 1, 2])):
            self.pair(file)
        for _ in range(self.random.choice([0, 0, 1, 2])):
            self.footnote(file)
        return file

    def outline(self, file: File) -> None:
        level = 0
        for _ in range(self.random.randint(3, 7)):
            level = self.random.choice(
                [max(level - 1, 1), max(level, 1), level + 1, min(level + 1, 2)]
            )
            if file.entries and not file.odd and self.chance(0.04):
                level += 1
            file.entries.append(self.entry(file, level))
            if self.chance(0.1):
                file.entries.append(self.twin(file, file.entries[-1]))

    def old_archive(self, file: File) -> None:
        """An archive that Org made earlier."""
        lines = [
            "#    -*- mode: org -*-\n\n",
            f"Archived entries from file /elsewhere/{file.name}\n\n",
            f"* DONE Keep e{next(self.numbers)}x",
            ":PROPERTIES:",
            ":ARCHIVE_TIME: 2026-03-02 Mon 10:00",
            f":ARCHIVE_FILE: /elsewhere/{file.name}",
            ":ARCHIVE_TODO: DONE",
            ":END:",
            "Long ago.\n",
        ]
        self.others[f"{file.name}_archive"] = "\n".join(lines).encode()

    # Entries

    def entry(self, file: File, level: int) -> Entry:
        key = f"e{next(self.numbers)}x"
        entry = Entry(
            key, level, self.filled(self.random.choice(bodies.TITLES), file).replace("@KEY", key)
        )
        state = self.random.choice(["open", "open", "done", "done", None])
        if state:
            entry.front.append(self.random.choice(getattr(file.keywords, state)))
        if self.chance(0.25):
            entry.front.append(self.random.choice(["[#A]", "[#B]", "[#C]", "[#2]"]))
        if self.chance(0.03):
            entry.front.append("COMMENT")
        entry.tags = self.random.sample(TAGS, self.random.choice([0, 0, 0, 1, 1, 2]))
        if self.chance(0.03):
            entry.tags.append("ARCHIVE")
        self.plan(entry, file, state)
        properties = self.random.sample(bodies.PROPERTIES, self.random.choice([0, 0, 1, 2]))
        entry.properties = [self.filled(line, file) for line in _by_name(properties)]
        pieces = self.random.sample(bodies.PLAIN, self.random.choice([0, 1, 1, 2]))
        if self.chance(0.2):
            pieces.insert(0, self.random.choice(bodies.LOGS))
        if self.chance(0.04):
            pieces.append(self.random.choice(bodies.STRAYS))
        entry.body = [self.filled(piece, file) for piece in pieces]
        if self.chance(0.1):
            self.attach(entry, file)
        return entry

    def plan(self, entry: Entry, file: File, state: str | None) -> None:
        if state == "done" and self.chance(0.6):
            entry.planning.append(self.filled("CLOSED: [@PAST 17:00]", file))
        stamps = bodies.STAMPS if state == "open" else bodies.STAMPS[:6]
        for name in self.random.sample(
            ["SCHEDULED", "DEADLINE"], self.random.choice([0, 0, 1, 1, 2])
        ):
            entry.planning.append(self.filled(f"{name}: {self.random.choice(stamps)}", file))

    def twin(self, file: File, first: Entry) -> Entry:
        """A sibling of the same title, for `merge`."""
        second = self.entry(file, first.level)
        second.key, second.title = first.key, first.title
        first.front = second.front = [file.keywords.open[0]]
        first.properties.append(":MARK: a")
        second.properties.append(":MARK: b")
        return second

    def attach(self, entry: Entry, file: File) -> None:
        number = next(self.numbers)
        base = self.attachment_folder(file)
        kind = self.random.choice(["uuid", "time", "DIR"])
        if kind == "uuid":
            folder = f"{base}ab/{entry.named('ID', f'ab{number}-cdef')[2:]}"
        elif kind == "time":
            folder = f"{base}202601/{entry.named('ID', f'20260101T101010.{number:06}')[6:]}"
        else:
            folder = entry.named("DIR", f"papers/{number}")
        self.others[posixpath.join(file.folder, folder, "scan.txt")] = b"scan\n"
        if self.chance(0.7):
            entry.tags.append("ATTACH")
        if self.chance(0.7):
            entry.body.append("See [[attachment:scan.txt]].")

    def attachment_folder(self, file: File) -> str:
        in_force = [*self.options, *file.local_options]
        if file.name.startswith(self.options_folder):
            in_force += self.folder_options
        return (
            "files/"
            if any(option.variable == "org-attach-id-dir" for option in in_force)
            else "data/"
        )

    # References

    def link(self, file: File, other: File) -> None:
        source, target = self.random.choice(file.entries), self.random.choice(other.entries)
        number = next(self.numbers)
        way = file.way_to(other.name)
        prefix = "" if other is file and self.chance(0.8) else f"file:{way}::"
        kind = self.random.choice(["id", "custom", "heading", "file", "include"])
        is_plain = target.title.endswith(target.key) and not any(
            "MARK" in line for line in target.properties
        )
        if kind == "id" and bodies.SHARED_ID not in target.properties:
            source.body.append(f"See [[id:{target.named('ID', f'entry-{number}')}][that]].")
        elif kind == "heading" and is_plain:
            source.body.append(
                f"See [[{prefix}{self.random.choice(['*', '*', ''])}{target.title}]]."
            )
        elif kind == "file":
            source.body.append(f"See [[file:{way}]].")
        elif kind == "include" and other is not file:
            name = target.named("CUSTOM_ID", f"name-{number}")
            source.body.append(f'#+INCLUDE: "{way}::#{name}" :only-contents t')
        else:
            source.body.append(
                f"See [[{prefix}#{target.named('CUSTOM_ID', f'name-{number}')}][that]]."
            )

    def pair(self, file: File) -> None:
        pair = self.random.choice(bodies.PAIRS + bodies.SETTING_PAIRS)
        definition, use = self.filled("\0".join(pair), file).split("\0")
        at_top = pair in bodies.SETTING_PAIRS and self.chance(0.8)
        holder = file.header if at_top else self.random.choice(file.entries).body
        holder.append(definition)
        self.random.choice(file.entries).body.append(use)

    def footnote(self, file: File) -> None:
        # Files number their footnotes alike, so labels clash when entries move.
        taken = sum("[fn:" in piece for entry in file.entries for piece in entry.body)
        label = f"[fn:{taken + 1}]"
        users = self.random.sample(file.entries, self.random.choice([1, 1, 2]))
        for user in users:
            user.body.append(f"As noted{label}.")
        definition = f"{label} {self.filled(self.random.choice(bodies.FOOTNOTES), file)}"
        holder = file.footnotes if self.chance(0.6) else users[0].body
        holder.append(definition)

    # Text

    def filled(self, template: str, file: File) -> str:
        days = {
            "@DAY": 0,
            "@PAST": -self.random.choice([3, 10, 45]),
            "@SOON": self.random.choice([1, 9]),
        }
        for mark, offset in days.items():
            template = template.replace(mark, f"{self.now + timedelta(offset):%Y-%m-%d %a}")
        if file.odd:
            template = template.replace("*" * 15, "*" * 29)  # the level of an inline task
        top = "../" if file.folder else ""
        return template.replace("@FOLDER", top).replace("@N", str(next(self.numbers)))

    def encoded(self, file: File) -> bytes:
        indented, spaced = self.chance(0.2), self.chance(0.3)
        lines = list(file.header)
        for entry in file.entries:
            lines += _lines(entry, file.odd, indented)
            if spaced:
                lines.append("")
        if file.footnotes:
            lines += ["* Footnotes", "", "\n\n".join(file.footnotes)]
        first_line = []
        variables = [f"{option.variable}: {option.lisp}" for option in file.local_options]
        if variables and self.chance(0.3):
            first_line = variables
        elif variables:
            heading = self.random.choice(["\n", "\n", "* COMMENT Settings"])
            lines += [heading, "# Local Variables:", *(f"# {line}" for line in variables), "# End:"]
        encoding = self.random.choices(["utf-8", "utf-8-sig", "latin-1"], [18, 1, 1])[0]
        if encoding == "latin-1":
            first_line.append("coding: latin-1")
        if first_line:
            lines.insert(0, f"# -*- {'; '.join(first_line)} -*-")
        text = "\n".join(lines) if self.chance(0.07) else "\n".join([*lines, ""])
        if self.chance(0.07):
            text = text.replace("\n", "\r\n")
        return text.encode(encoding, errors="replace")


def _by_name(properties: list[str]) -> list[str]:
    """Only one line for each name."""
    return list({line.split()[0]: line for line in properties}.values())


def _lines(entry: Entry, odd: bool, indented: bool) -> list[str]:
    stars = "*" * (2 * entry.level - 1 if odd else entry.level)
    tags = [f":{':'.join(entry.tags)}:"] if entry.tags else []
    meta = [" ".join(entry.planning)] if entry.planning else []
    if entry.properties:
        meta += [":PROPERTIES:", *entry.properties, ":END:"]
    indent = " " * (len(stars) + 1) if indented else ""
    # A footnote's definition would take in whatever followed it.
    body = sorted(entry.body, key=lambda piece: piece.startswith("[fn:"))
    lines = [" ".join([stars, *entry.front, entry.title, *tags]), *(indent + line for line in meta)]
    if body:
        lines.append("\n\n".join(body))
    return lines
