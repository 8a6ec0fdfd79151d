"""The links and footnotes that work only while their ends stay in their files."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from orgagent.org.blocks import VERBATIM, without
from orgagent.org.outline import lazy
from orgagent.org.syntax import plain_title
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task

_REFERENCE = re.compile(r"\[\[([^][]+)\]|\[(fn:[\w-]+)\]")
_ANCHOR = re.compile(r"<<<?([^<>\n]+)>>|^[ \t]*#\+name:[ \t]*(.+)|^\[(fn:[\w-]+)\]|\[(fn:[\w-]+):", re.MULTILINE | re.I)
_OTHER_FILE = re.compile(r"(?:file:|(?=\.{0,2}/|~/))([^:]*)::(.+)")


class Links:
    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        self._anchors: dict[Path, dict[str, Task]] = {}

    def __iter__(self) -> Iterator[tuple[Task, str, Task]]:
        """Each link that leads somewhere, as (where it stands, its text, where it leads)."""
        for file in self.forest.files.values():
            for source in file.matching(_REFERENCE):
                for link, footnote in _REFERENCE.findall(without(source.text, VERBATIM)):
                    if target := self.resolve(file, link or footnote):
                        yield source, link or footnote, target

    @lazy
    def tied(self) -> dict[Task, str]:
        """The subtrees that cannot leave their file, each with a link that crosses its edge."""
        tied: dict[Task, str] = {}
        for source, link, target in self:
            tied |= {node: link for node in target.lineage() if not node.contains(source)}
            if source.file is target.file and "::" not in link:
                tied |= {node: link for node in source.lineage() if not node.contains(target)}
        return tied

    def resolve(self, file: PlanFile, link: str) -> Task | None:
        if other := _OTHER_FILE.fullmatch(link):
            path = Path(os.path.normpath(file.path.parent / os.path.expanduser(other[1]))) if other[1] else file.path  # noqa: PTH111  # Path raises on an unknown user
            found = self.forest.files.get(path)
            return self._search(found, other[2]) if found else None
        return None if link.startswith(("http:", "https:", "id:")) else self._search(file, link)

    def _search(self, file: PlanFile, search: str) -> Task | None:
        if file.path not in self._anchors:
            self._anchors[file.path] = _anchors(file)
        anchors, wanted = self._anchors[file.path], plain_title(search).casefold()
        if wanted.startswith("*"):
            return anchors.get("*" + wanted[1:].strip())
        return anchors.get(wanted) or anchors.get("*" + wanted)


def _anchors(file: PlanFile) -> dict[str, Task]:
    anchors = {"*" + node.name.casefold(): node for node in reversed(file.nodes[1:])}
    anchors |= {"#" + node.properties["CUSTOM_ID"].casefold(): node for node in file.with_property("CUSTOM_ID")[::-1]}
    for match in reversed(list(_ANCHOR.finditer(file.text))):
        anchors[plain_title(match[match.lastindex or 0]).casefold()] = file.at(match.start())
    return anchors
