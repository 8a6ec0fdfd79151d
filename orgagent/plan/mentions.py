"""Take out of public entries what they repeat of private ones.

A link carries the title of its target. Our own summaries, audits and log notes quote tasks that
may have been made private since.
"""

import re
from collections import defaultdict
from collections.abc import Collection

from orgagent.org.notes import Note, read_notes
from orgagent.org.syntax import LINK, plain_title
from orgagent.plan.forest import Forest
from orgagent.plan.links import Links
from orgagent.plan.privacy import PRIVATE_TASK, may_come_from, titles_of
from orgagent.plan.task import OWN_LOG_NOTE, PlanFile, Task

_MAY_MENTION = re.compile(r"\[\[|orgagent|file:|olp\(")
_BARE_LINK = re.compile(r"<(file:[^<>\n]+)>|(?<!\[)\b(file:[^\s<>\]]*\w)")
_OUTLINE_PATH = re.compile(r'\bolp\((?:"[^"\n]*"|[^()"\n])*+\)')  # a finder of org-edna
_QUOTED = re.compile(r'"([^"]+)"')
_WORD = re.compile(r"\w+")


class Mentions:
    def __init__(self, forest: Forest, private: Collection[Task]) -> None:
        self._forest = forest
        self._private = private
        self._titles = {title for task in private for title in titles_of(task)}
        self._by_first_word: dict[str, list[str]] = defaultdict(list)
        for title in self._titles:
            if first := _WORD.search(title):
                self._by_first_word[first[0]].append(title.rstrip(":."))
        self._above_private = {node for task in private for node in task.lineage()}
        self._archived = [task for task in private if "ARCHIVE_TIME" in task.properties]

    def cleaned(self, file: PlanFile) -> dict[int, str]:
        """The new text of each public node that needs one, by index. No line moves."""
        texts = {}
        for node in file.matching(_MAY_MENTION):
            if node not in self._private and (text := self._clean(node)) != node.text:
                texts[node.index] = text
        return texts

    def _clean(self, node: Task) -> str:
        text = node.text
        for note in reversed(read_notes(text)):
            if self._may_quote(node, note):
                blank = "\n" * text.count("\n", note.start, note.end)
                text = text[: note.start] + blank + text[note.end :]
        text = OWN_LOG_NOTE.sub(lambda note: _QUOTED.sub(self._quotation, note[0]), text)
        text = _OUTLINE_PATH.sub(self._outline_path, text)
        text = LINK.sub(lambda link: self._link(node, link[0], link[1], link[2]), text)
        return _BARE_LINK.sub(lambda link: self._link(node, link[0], link[1] or link[2]), text)

    def _may_quote(self, host: Task, note: Note) -> bool:
        if note.kind == "audit" or host in self._above_private:
            return True
        if any(_was_under(entry, host) for entry in self._archived):
            return True
        return self.has_private_title(note.text)

    def has_private_title(self, text: str) -> bool:
        text = " ".join(text.split())
        words = set(_WORD.findall(text))
        return any(title in text for word in words for title in self._by_first_word.get(word, ()))

    def _outline_path(self, finder: re.Match[str]) -> str:
        return PRIVATE_TASK if self.has_private_title(finder[0]) else finder[0]

    def _quotation(self, quoted: re.Match[str]) -> str:
        title = " ".join(quoted[1].split())
        return _replacing(quoted[0]) if title in self._titles else quoted[0]

    def _link(self, source: Task, link: str, address: str, words: str | None = None) -> str:
        hidden = self._leads_to_private(source.file, address, words or "")
        return _replacing(link) if hidden else link

    def _leads_to_private(self, file: PlanFile, address: str, words: str) -> bool:
        if target := self._target(file, " ".join(address.split())):
            return target in self._private
        # The target has been archived or has moved, and the link still spells its title.
        searched = address.rpartition("::")[2].removeprefix("*")
        return any(plain_title(text) in self._titles for text in (searched, words))

    def _target(self, file: PlanFile, address: str) -> Task | None:
        links = self._forest.derived(Links)
        path, _, search = address.partition("::")
        if address.startswith("id:"):
            return self._forest.with_id(path.removeprefix("id:"))
        if target := links.resolve(file, address):
            return target
        other = self._forest.known(file.linked_path(path.removeprefix("file:")))
        if other is None:
            return None
        if search.isdecimal():
            return other.at_line(int(search[:9]))
        return other.root if other.root in self._private else None


def _was_under(entry: Task, host: Task) -> bool:
    path = entry.properties.get("ARCHIVE_OLPATH", "")
    return may_come_from(entry, host.file) and f"{path}/".startswith("/".join([*host.path, ""]))


def _replacing(text: str) -> str:
    """The words for a private task, and as many lines as the text had."""
    return PRIVATE_TASK + "".join(re.findall(r"\r?\n[ \t]*", text))
