"""Read a file's old versions from git, parsing only the entries that are asked for.

Parsing every headline of a thousand versions would take minutes. Splitting a version into the
texts of its entries takes less time than git needs to unpack it.
"""

import codecs
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from orgagent.errors import OrgagentError
from orgagent.git.ledger import EntryState
from orgagent.org.settings import (
    CONVENTIONAL_KEYWORDS,
    Defaults,
    Settings,
    keyword_lines,
    read_keywords,
)
from orgagent.plan.task import PlanFile, Task
from orgagent.workspace.encoding import Format, decoded
from orgagent.workspace.file_checks import check_text

_BEFORE_HEADLINE = re.compile(r"\n(?=\*+ )")
_DECLARATIONS = ("TODO", "SEQ_TODO", "TYP_TODO")
_UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def split_entries(text: str) -> list[str]:
    """The text before the first headline, and then that of each entry, less its last line feed."""
    return _BEFORE_HEADLINE.split("\n" + text.removesuffix("\n"))


def level_of(entry: str) -> int:
    """How many stars the text of an entry begins with."""
    return entry.index(" ")


def state_of(task: Task) -> EntryState:
    """Whether it is a task at all, and then whether it is open."""
    if task.status is None:
        return "heading"
    return "open" if task.is_open else "closed"


class EntryReader:
    """Reads the old versions of a file as its present one is read.

    A keyword keeps its present meaning in all versions, so that a change to a `#+TODO` line closes
    nothing. `declared` collects the keywords of old versions, which may have been dropped since.
    """

    def __init__(self, present: PlanFile, declared: dict[str, bool]) -> None:
        self._present = present
        self._declared = declared
        self._settings = self._merged_settings()
        self._code_page: Format | None = None

    def text_of(self, data: bytes) -> str | None:
        """The text of a version. None if it is no text, or has a conflict's markers in it."""
        try:
            text = self._decoded(data).replace("\r\n", "\n").replace("\r", "\n")
            if "<<<<<<<" in text:
                check_text(self._present.path, text)
        except OrgagentError:
            return None
        return None if "\0" in text else text

    def _decoded(self, data: bytes) -> str:
        """Guessing a code page is slow, so the last guess is used for as long as it fits."""
        with suppress(UnicodeError):
            return data.decode().removeprefix("\ufeff")
        if self._code_page and not data.startswith(_UTF_16_MARKS):
            with suppress(UnicodeError):
                return self._code_page.decode(data)
        text, format = decoded(data, Path())
        if not data.startswith(_UTF_16_MARKS):
            self._code_page = format
        return text

    def note_declarations(self, text: str) -> None:
        """Learn the keywords that some text of a version declares."""
        if "#+" not in text:
            return
        lines = tuple(value for name, value in keyword_lines(text) if name in _DECLARATIONS)
        for name, keyword in read_keywords(lines).items():
            if name not in self._declared and name not in self._present.settings.keywords:
                self._declared[name] = keyword.done
                self._settings = self._merged_settings()

    def parse(self, entries: Sequence[str]) -> list[Task]:
        """A headline for each of the texts. Their parents and children mean nothing."""
        if not entries:
            return []
        text = "\n".join(entries) + "\n"
        present = self._present
        return PlanFile(present.path, text, self._settings, present.vocabulary).nodes[1:]

    def _merged_settings(self) -> Settings:
        conventional = read_keywords((CONVENTIONAL_KEYWORDS,))
        is_done = {name: keyword.done for name, keyword in conventional.items()}
        is_done |= self._declared
        is_done |= {name: word.done for name, word in self._present.settings.keywords.items()}
        unfinished = [name for name, done in is_done.items() if not done]
        finished = [name for name, done in is_done.items() if done]
        sequence = " ".join([*unfinished, "|", *finished])
        defaults = Defaults(keywords=(sequence,), inlinetask_min_level=None)
        return Settings("", defaults, include=lambda _: [])
