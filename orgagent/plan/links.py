"""Follow Org links and footnotes, to find those that a move to another file would break."""

import re
from collections.abc import Callable, Iterator

from orgagent.org.blocks import VERBATIM, without
from orgagent.org.opaque import VERBATIM_IN_LINE
from orgagent.org.outline import lazy
from orgagent.org.syntax import plain_title, split_tags
from orgagent.plan.archives import file_named
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task

BRACKET_LINK = re.compile(r"\[\[(?P<link>[^][]+)\]")  # up to its description, if it has one
_REFERENCE = re.compile(rf"{BRACKET_LINK.pattern}|\[(fn:[\w-]+)\]")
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
QUOTED = re.compile(rf"^[ \t]*: .*|{VERBATIM_IN_LINE}", re.MULTILINE)
OTHER_FILE = re.compile(r"(?:file:|(?=\.{0,2}/|~/))([^:]*)::(.+)")


class Links:
    """Follows a forest's links to the entries that they name."""

    def __init__(self, forest: Forest) -> None:
        self.forest = forest

    def __iter__(self) -> Iterator[tuple[Task, str, Task]]:
        """Each link that leads somewhere, as (where it stands, its text, where it leads)."""
        for file in self.forest.files.values():
            yield from self.within(file)

    def within(self, file: PlanFile) -> Iterator[tuple[Task, str, Task]]:
        """Those of one file's links that lead somewhere."""
        for source, link in file.derived(_references):
            if target := self.resolve(file, link):
                yield source, link, target

    @lazy
    def tied(self) -> dict[Task, str]:
        """The subtrees that define a footnote for other text, and so cannot leave their file."""
        tied: dict[Task, str] = {}
        for source, link, target in self:
            if not link.startswith("fn:"):
                continue
            for node in target.lineage():
                if not node.contains(source):
                    tied[node] = link
        return tied

    def resolve(self, file: PlanFile, link: str) -> Task | None:
        """The entry that a link in this file leads to; None for any other kind of target."""
        if other := OTHER_FILE.fullmatch(link):
            written_path, search = other.groups()
            found = self.forest.known(file_named(written_path, beside=file))
            return self._search(found, search) if found else None
        if link.startswith(_ELSEWHERE):
            return None
        return self._search(file, link)

    def _search(self, file: PlanFile, search: str) -> Task | None:
        """As `org-link-search`: a target or a name comes before a headline."""
        anchors = file.derived(_anchors)
        wanted = plain_title(search).casefold()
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
    """Each link, footnote and #+INCLUDE that Org would follow, with the entry that holds it."""
    found: list[tuple[Task, str]] = []
    for source in file.matching(_REFERENCE):
        pairs = _REFERENCE.findall(QUOTED.sub("", without(source.text, VERBATIM)))
        found += ((source, link or footnote) for link, footnote in pairs)
    for source in file.matching(_INCLUDE_KEYWORD):
        includes = INCLUDE.finditer(without(source.text, VERBATIM))
        found += ((source, include_link(include)) for include in includes)
    return found


def _inline_title(heading: str, file: PlanFile) -> str:
    first_word, _, rest = heading.partition(" ")
    if first_word in file.settings.keywords:
        heading = rest
    title, _ = split_tags(heading.rstrip())
    return plain_title(title)


def _anchors(file: PlanFile) -> dict[str, Task]:
    """All that a link can search for, spelt as in a link. Of two alike, the first wins."""
    anchors = {"*" + node.name.casefold(): node for node in reversed(file.nodes[1:])}
    for node in file.matching(_INLINE_TASK):
        for heading in node.inline_headings:
            anchors.setdefault("*" + _inline_title(heading, file).casefold(), node)
    for node in reversed(file.with_property("CUSTOM_ID")):
        anchors["#" + node.properties["CUSTOM_ID"].casefold()] = node
    for label in _CODE_LABEL.finditer(file.text):
        anchors.setdefault(f"({label[1].casefold()})", file.at(label.start()))
    for found in reversed(list(_ANCHOR.finditer(file.text))):
        name = found[found.lastindex or 0]  # each kind of anchor has its own group
        anchors[plain_title(name).casefold()] = file.at(found.start())
    return anchors
