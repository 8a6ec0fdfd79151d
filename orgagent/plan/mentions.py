"""Hide the titles of private tasks where public entries link to them or quote them.

A link carries the title of its target. Our own summaries, audits and log notes quote tasks that
may have been made private since.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import partial

from orgagent.org.notes import Note, read_notes
from orgagent.org.syntax import LINK, plain_title
from orgagent.plan.forest import Forest
from orgagent.plan.links import Links
from orgagent.plan.log_notes import OWN_LOG_NOTE
from orgagent.plan.privacy import PRIVATE_TASK, may_come_from, titles_of
from orgagent.plan.task import PlanFile, Task

_MAY_MENTION = re.compile(r"\[\[|orgagent|file:|olp\(")
_BARE_LINK = re.compile(r"<(file:[^<>\n]+)>|(?<!\[)\b(file:[^\s<>\]]*\w)")
_OUTLINE_PATH = re.compile(r'\bolp\((?:"[^"\n]*"|[^()"\n])*+\)')  # a finder of org-edna
_QUOTED = re.compile(r'"([^"]+)"')
_WORD = re.compile(r"\w+")
# A summary shortens a long title, but never below its first characters.
_LONG_TITLE = 60
_ALWAYS_QUOTED = 15


class Mentions:
    """Finds and removes the references to some private tasks in the rest of a forest."""

    def __init__(self, forest: Forest, private: Collection[Task]) -> None:
        self._forest = forest
        self._private = private
        self._titles = {title for task in private for title in titles_of(task)}
        # An index, so that a text is searched only for the titles that could be in it.
        self._by_first_word: dict[str, list[str]] = defaultdict(list)
        for title in self._titles:
            if first := _WORD.search(title):
                self._by_first_word[first[0]].append(_as_quoted(title))
        self._above_private = {node for task in private for node in task.lineage()}
        self._archived = [task for task in private if "ARCHIVE_TIME" in task.properties]

    def cleaned(self, file: PlanFile) -> dict[int, str]:
        """The new text of each public node that needs one, by index. No line moves."""
        texts = {}
        for node in file.matching(_MAY_MENTION):
            if node in self._private:
                continue
            text = self._clean(node)
            if text != node.text:
                texts[node.index] = text
        return texts

    def _clean(self, node: Task) -> str:
        """A node's text without its references to private tasks."""
        text = node.text
        for note in reversed(read_notes(text)):
            if self._may_quote(node, note):
                blank = "\n" * text.count("\n", note.start, note.end)
                text = text[: note.start] + blank + text[note.end :]
        text = OWN_LOG_NOTE.sub(lambda note: _QUOTED.sub(self._quotation, note[0]), text)
        text = _OUTLINE_PATH.sub(self._outline_path, text)
        text = LINK.sub(partial(self._bracket_link, node.file), text)
        return _BARE_LINK.sub(partial(self._bare_link, node.file), text)

    def _may_quote(self, host: Task, note: Note) -> bool:
        """Whether a summary or an audit of ours could repeat anything private."""
        if note.kind == "audit" or host in self._above_private:
            return True
        if any(_was_under(entry, host) for entry in self._archived):
            return True
        return self.has_private_title(note.text)

    def has_private_title(self, text: str) -> bool:
        """Whether the title of a private task occurs in a text, however that is wrapped."""
        text = " ".join(text.split())
        for word in set(_WORD.findall(text)):
            for title in self._by_first_word.get(word, ()):
                if title in text:
                    return True
        return False

    def _outline_path(self, finder: re.Match[str]) -> str:
        return PRIVATE_TASK if self.has_private_title(finder[0]) else finder[0]

    def _quotation(self, quoted: re.Match[str]) -> str:
        title = " ".join(quoted[1].split())
        return _redacted(quoted[0]) if title in self._titles else quoted[0]

    def _bracket_link(self, file: PlanFile, link: re.Match[str]) -> str:
        address = link[1]
        description = link[2] or ""
        if self._leads_to_private(file, address, description):
            return _redacted(link[0])
        return link[0]

    def _bare_link(self, file: PlanFile, link: re.Match[str]) -> str:
        address = link[1] or link[2]  # in angle brackets, or not
        if self._leads_to_private(file, address, description=""):
            return _redacted(link[0])
        return link[0]

    def _leads_to_private(self, file: PlanFile, address: str, description: str) -> bool:
        if target := self._target(file, " ".join(address.split())):
            return target in self._private
        # The target has been archived or has moved, and the link still spells its title.
        searched = address.rpartition("::")[2].removeprefix("*")
        return any(plain_title(text) in self._titles for text in (searched, description))

    def _target(self, file: PlanFile, address: str) -> Task | None:
        """The entry that a link in a file leads to, if that can be told."""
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
        # Whatever a link searches for in a private file, it tells something of that file.
        if other.root in self._private:
            return other.root
        return None


def _as_quoted(title: str) -> str:
    """The part of a title that any summary which names it holds."""
    title = title.rstrip(":.")
    return title if len(title) <= _LONG_TITLE else title[:_ALWAYS_QUOTED]


def _was_under(entry: Task, host: Task) -> bool:
    """Whether an archived entry may have stood in the host's subtree."""
    former_path = entry.properties.get("ARCHIVE_OLPATH", "") + "/"
    host_path = "/".join([*host.path, ""])
    return may_come_from(entry, host.file) and former_path.startswith(host_path)


def _redacted(text: str) -> str:
    """The words for a private task, and as many lines as the text had."""
    return PRIVATE_TASK + "".join(re.findall(r"\r?\n[ \t]*", text))
