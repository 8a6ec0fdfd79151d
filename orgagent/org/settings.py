"""Read a file's Org settings from its `#+` lines, falling back on the user's Emacs options."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

from orgagent.errors import Refused
from orgagent.org.blocks import is_verbatim
from orgagent.org.tag_groups import TagGroups

CONVENTIONAL_KEYWORDS = (
    "TODO NEXT STARTED WAIT WAITING HOLD BLOCKED FAILED SOMEDAY MAYBE"
    " | DONE CANCELLED CANCELED CNCL KILL"
)
DEFAULT_ARCHIVE = "%s_archive::"
MAX_SETUP_FILES = 20

Logging = Literal["", "time", "note"]
Lines = dict[str, list[str]]

# A literal start lets the search skip through large files.
_KEYWORD_LINE = re.compile(r"#\+(\w+):(.*)")
_KEYS = re.compile(r"[^!@/)]?([!@]?)(?:/([!@]))?")
_LOGGING: dict[str | None, Logging] = {"!": "time", "@": "note"}
# `org-startup-options`: for some fields of `Defaults`, the value that each #+STARTUP word gives.
_STARTUP_WORDS: dict[str, dict[str, Any]] = {
    "log_done": {"logdone": "time", "lognotedone": "note", "nologdone": ""},
    "log_repeat": {"logrepeat": "time", "lognoterepeat": "note", "nologrepeat": ""},
    "log_drawer": {"logdrawer": "LOGBOOK", "nologdrawer": ""},
    "log_redeadline": {"logredeadline": "time", "lognoteredeadline": "note", "nologredeadline": ""},
    "log_reschedule": {"logreschedule": "time", "lognotereschedule": "note", "nologreschedule": ""},
    "log_refile": {"logrefile": "time", "lognoterefile": "note", "nologrefile": ""},
    "log_states_order_reversed": {"logstatesreversed": True, "nologstatesreversed": False},
    "odd_levels_only": {"odd": True, "oddeven": False},
}


class Defaults(NamedTuple):
    """The Emacs options that apply to a file. None means that we do not know the user's choice."""

    keywords: tuple[str, ...] = ()  # org-todo-keywords, each sequence as a #+TODO line holds it
    archive_location: str = DEFAULT_ARCHIVE
    log_done: Logging | None = None
    log_repeat: Logging = "time"
    log_drawer: str | None = None
    type_keywords: tuple[str, ...] = ()  # those sequences of `keywords` that are of the kind `type`
    todo_repeat_to_state: str | bool = False  # True is the state before
    log_states_order_reversed: bool = True
    log_redeadline: Logging = ""
    log_reschedule: Logging = ""
    log_refile: Logging = ""
    extend_today_until: int = 0
    use_effective_time: bool = False
    hierarchical_todo_statistics: bool = True
    checkbox_hierarchical_statistics: bool = True
    # Or "all-headlines", or the open keywords that count and perhaps the done ones.
    provide_todo_statistics: bool | str | tuple[tuple[str, ...], ...] = True
    tag_alist: str = ""  # as a #+TAGS line holds it
    tag_persistent_alist: str = ""
    use_tag_inheritance: bool | str | tuple[str, ...] = True  # all or none, a regexp, or some tags
    tags_exclude_from_inheritance: tuple[str, ...] = ()
    export_exclude_tags: tuple[str, ...] = ("noexport",)
    inlinetask_min_level: int | None = 15
    attach_id_dir: str = "data/"
    odd_levels_only: bool = False
    capture_headings: tuple[str, ...] = ()  # the titles under which capture templates file
    in_agenda: bool = False  # whether some Emacs has the file among its org-agenda-files
    capture_targets: tuple[str, ...] = ()  # where they put entries: FILE, FILE::TITLE or id:ID
    deadline_warning_days: int = 14
    deadline_past_days: int = 10000
    scheduled_delay_days: int = 0
    scheduled_past_days: int = 10000
    agenda_skip_scheduled_if_done: bool = False
    agenda_skip_deadline_if_done: bool = False
    agenda_skip_timestamp_if_done: bool = False
    # Or a number of days, or "pre-scheduled".
    agenda_skip_deadline_prewarning_if_scheduled: bool | int | str = False
    local: frozenset[str] = frozenset()  # which of these a file's or a folder's variables set


class Keyword(NamedTuple):
    """A TODO keyword, as it is declared."""

    name: str
    done: bool
    sequence: int  # which of the file's sequences holds it
    on_entry: Logging  # what Org logs when a task gets it
    on_exit: Logging


@lru_cache(maxsize=256)
def read_keywords(sequences: tuple[str, ...]) -> dict[str, Keyword]:
    """Read lines such as `TODO(t) HOLD(h@/!) | DONE`. With no bar, the last word is done."""
    keywords: dict[str, Keyword] = {}
    for number, sequence in enumerate(sequences):
        words = sequence.split()
        first_done = words.index("|") if "|" in words else len(words) - 1
        for position, word in enumerate(words):
            name, keys = word, ""
            if word.endswith(")"):
                name, _, keys = word.partition("(")
            marks = _KEYS.match(keys)
            if word == "|" or not name or not marks:
                continue
            done_elsewhere = name in keywords and keywords[name].done
            keywords[name] = Keyword(
                name,
                done=position >= first_done or done_elsewhere,
                sequence=number,
                on_entry=_LOGGING.get(marks[1], ""),
                on_exit=_LOGGING.get(marks[2], ""),
            )
    # As in Org, some keyword must be done, even after a line such as `TODO NEXT |`.
    if keywords and not any(keyword.done for keyword in keywords.values()):
        last = next(reversed(keywords))
        keywords[last] = keywords[last]._replace(done=True)
    return keywords


def keyword_lines(text: str) -> Iterator[tuple[str, str]]:
    """Each `#+NAME: value` outside verbatim blocks, with the name in upper case."""
    lines = []
    for found in _KEYWORD_LINE.finditer(text):
        line_start = text.rfind("\n", 0, found.start()) + 1
        if not text[line_start : found.start()].strip(" \t"):
            lines.append(found)
    quoted = is_verbatim(text, [line.start() for line in lines])
    for line, is_quoted in zip(lines, quoted, strict=True):
        if not is_quoted:
            yield line[1].upper(), line[2].strip()


def option_among(words: Iterable[str], name: str, default: Any) -> Any:
    """The value that some #+STARTUP words give to a field of `Defaults`. The last word wins."""
    value = default
    for word in words:
        value = _STARTUP_WORDS[name].get(word, value)
    return value


class Settings:
    """How Org reads one file. `include` gives the keyword lines of a `#+SETUPFILE`."""

    def __init__(
        self, text: str, defaults: Defaults, include: Callable[[str], list[tuple[str, str]]]
    ) -> None:
        self.defaults = defaults
        self.include = include
        self.sources = self._with_setup_files(list(keyword_lines(text)))  # in Org's order
        self.lines: Lines = defaultdict(list)  # the same values, by name
        for name, value in self.sources:
            self.lines[name].append(value)
        if "archive_location" in defaults.local:
            # As a line of the file it gets no more trust than one: it may have come with a clone.
            self.lines["ARCHIVE"].insert(0, defaults.archive_location)

        # Indexing would leave an empty list for each name, in each of perhaps very many files.
        stated = self.lines.get
        declared = (*stated("TYP_TODO", ()), *stated("TODO", ()), *stated("SEQ_TODO", ()))
        self.sequences = declared or defaults.keywords
        self.keywords = read_keywords(self.sequences or (CONVENTIONAL_KEYWORDS,))
        # We read the conventional set, but the user's Emacs may know only Org's own two.
        self.writable_keywords = read_keywords(self.sequences or ("TODO | DONE",))

        self.startup = " ".join(stated("STARTUP", ())).lower().split()
        self.tags = tuple(" ".join(stated("FILETAGS", ())).replace(":", " ").split())
        self.properties: dict[str, str] = {}
        for line in stated("PROPERTY", ()):
            name_and_value = line.split(None, 1)
            if len(name_and_value) == 2:
                add_property(self.properties, *name_and_value)

    def _with_setup_files(self, own: list[tuple[str, str]]) -> list[tuple[str, str]]:
        if sum(name == "SETUPFILE" for name, _ in own) > MAX_SETUP_FILES:
            cause = f"the file is over the limit of {MAX_SETUP_FILES} #+SETUPFILE lines"
            raise Refused(cause, "gather them in one")
        lines = []
        for name, value in own:
            lines.append((name, value))
            if name == "SETUPFILE":
                lines += self.include(value)
        return lines

    def option(self, name: str) -> Any:
        """The value in this file of a field of `Defaults` that #+STARTUP can set."""
        default = getattr(self.defaults, name)
        # Emacs sets local variables after Org has read the `#+` lines, so they win.
        if name in self.defaults.local:
            return default
        return option_among(self.startup, name, default)

    @cached_property
    def tag_groups(self) -> TagGroups:
        """Those of #+TAGS, or else of `org-tag-alist`, and the persistent ones."""
        declared = self.lines.get("TAGS") or [self.defaults.tag_alist]
        return TagGroups([self.defaults.tag_persistent_alist, *declared])

    def first(self, name: str) -> str | None:
        """The value of the first `#+NAME` line, if there is one."""
        values = self.lines.get(name)
        return values[0] if values else None


def add_property(properties: dict[str, str], name: str, value: str) -> None:
    """Record a property; `NAME+` adds to the value so far."""
    name = name.upper()
    if name.endswith("+") and len(name) > 1:
        name = name[:-1]
        value = f"{properties.get(name, '')} {value}".strip()
    properties[name] = value
