"""The links and footnotes that work only while their ends stay in their files."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from orgagent.org.blocks import VERBATIM, without
from orgagent.org.outline import lazy
from orgagent.org.syntax import plain_title, split_tags
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task

_REFERENCE = re.compile(r"\[\[([^][]+)\]|\[(fn:[\w-]+)\]")
_ANCHOR = re.compile(
    r"<<<?([^<>\n]+)>>|^[ \t]*#\+name:[ \t]*(.+)|^\[(fn:[\w-]+)\]|\[(fn:[\w-]+):",
    re.MULTILINE | re.I,
)
_INCLUDE_KEYWORD = re.compile(r"#\+(?i:include):")
_CODE_LABEL = re.compile(r"\(ref:([-\w][-\w ]{0,200})\)")
_INLINE_TASK = re.compile(r"\n\*{5,}+ ")
_ELSEWHERE = ("http:", "https:", "id:", "file:", "mailto:")
INCLUDE = re.compile(
    r'^(?P<opening>[ \t]*#\+include:[ \t]*)(?P<quote>")?'
    r'(?P<path>(?(quote)[^"\n]+?|\S+?))(?P<search>::(?(quote)[^"\n]*|\S*))?(?(quote)"|(?!\S))',
    re.IGNORECASE | re.MULTILINE,
)
# A fixed-width line, =verbatim= or ~code~, where a link is only text.
QUOTED = re.compile(
    r"^[ \t]*: .*"
    r"""|(?<![^-\s('"{])(?P<mark>[=~])(?=\S).{1,300}?(?<=\S)(?P=mark)(?![^-\s.,;:!?'")}[])""",
    re.MULTILINE,
)
OTHER_FILE = re.compile(r"(?:file:|(?=\.{0,2}/|~/))([^:]*)::(.+)")


class Links:
    def __init__(self, forest: Forest) -> None:
        self.forest = forest

    def __iter__(self) -> Iterator[tuple[Task, str, Task]]:
        """Each link that leads somewhere, as (where it stands, its text, where it leads)."""
        for file in self.forest.files.values():
            yield from self.within(file)

    def within(self, file: PlanFile) -> Iterator[tuple[Task, str, Task]]:
        for source, link in file.derived(_references):
            if target := self.resolve(file, link):
                yield source, link, target

    @lazy
    def tied(self) -> dict[Task, str]:
        """The subtrees that cannot leave their file, each with a footnote that it defines for other text."""
        tied: dict[Task, str] = {}
        for source, link, target in self:
            if link.startswith("fn:"):
                tied |= {node: link for node in target.lineage() if not node.contains(source)}
        return tied

    def resolve(self, file: PlanFile, link: str) -> Task | None:
        if other := OTHER_FILE.fullmatch(link):
            path = (
                Path(os.path.normpath(file.path.parent / os.path.expanduser(other[1])))
                if other[1]
                else file.path
            )  # Path raises on an unknown user
            found = self.forest.known(path)
            return self._search(found, other[2]) if found else None
        return None if link.startswith(_ELSEWHERE) else self._search(file, link)

    def _search(self, file: PlanFile, search: str) -> Task | None:
        anchors, wanted = file.derived(_anchors), plain_title(search).casefold()
        if wanted.startswith("*"):
            return anchors.get("*" + wanted[1:].strip())
        return anchors.get(wanted) or anchors.get("*" + wanted)


def outside_quotes(line: str, change: Callable[[str], str]) -> str:
    """Change the parts of a line in which Org reads links."""
    pieces = []
    position = 0
    for quoted in QUOTED.finditer(line):
        pieces += [change(line[position : quoted.start()]), quoted[0]]
        position = quoted.end()
    return "".join(pieces) + change(line[position:])


def include_link(include: re.Match[str]) -> str:
    """What an #+INCLUDE line names, in the form of a link."""
    return f"file:{include['path']}{include['search'] or ''}"


def _references(file: PlanFile) -> list[tuple[Task, str]]:
    found: list[tuple[Task, str]] = []
    for source in file.matching(_REFERENCE):
        pairs = _REFERENCE.findall(QUOTED.sub("", without(source.text, VERBATIM)))
        found += ((source, link or footnote) for link, footnote in pairs)
    for source in file.matching(_INCLUDE_KEYWORD):
        includes = INCLUDE.finditer(without(source.text, VERBATIM))
        found += ((source, include_link(include)) for include in includes)
    return found


def _inline_title(heading: str, file: PlanFile) -> str:
    first, _, rest = heading.partition(" ")
    title, _ = split_tags((rest if first in file.settings.keywords else heading).rstrip())
    return plain_title(title)


def _anchors(file: PlanFile) -> dict[str, Task]:
    anchors = {"*" + node.name.casefold(): node for node in reversed(file.nodes[1:])}
    for node in file.matching(_INLINE_TASK):
        for heading in node.inline_headings:
            anchors.setdefault("*" + _inline_title(heading, file).casefold(), node)
    anchors |= {
        "#" + node.properties["CUSTOM_ID"].casefold(): node
        for node in file.with_property("CUSTOM_ID")[::-1]
    }
    for label in _CODE_LABEL.finditer(file.text):
        anchors.setdefault(f"({label[1].casefold()})", file.at(label.start()))
    for match in reversed(list(_ANCHOR.finditer(file.text))):
        anchors[plain_title(match[match.lastindex or 0]).casefold()] = file.at(match.start())
    return anchors
