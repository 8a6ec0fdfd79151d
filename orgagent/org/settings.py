"""What `#+` lines, and failing those the user's own set-up, say about a file."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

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
_STARTUP_WORDS = {
    "log_done": "logdone lognotedone nologdone",
    "log_repeat": "logrepeat lognoterepeat nologrepeat",
    "log_drawer": "logdrawer nologdrawer",
    "log_redeadline": "logredeadline lognoteredeadline nologredeadline",
    "log_reschedule": "logreschedule lognotereschedule nologreschedule",
    "log_refile": "logrefile lognoterefile nologrefile",
    "log_states_order_reversed": "logstatesreversed nologstatesreversed",
    "odd_levels_only": "odd oddeven",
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
    name: str
    done: bool
    sequence: int
    on_entry: Logging
    on_exit: Logging


@lru_cache(maxsize=256)
def read_keywords(sequences: tuple[str, ...]) -> dict[str, Keyword]:
    """Read lines such as `TODO(t) HOLD(h@/!) | DONE`. With no bar, the last word is done."""
    keywords: dict[str, Keyword] = {}
    for number, sequence in enumerate(sequences):
        words = sequence.split()
        first_done = words.index("|") if "|" in words else len(words) - 1
        for position, word in enumerate(words):
            name, _, keys = word.partition("(") if word.endswith(")") else (word, "", "")
            if word != "|" and name and (parts := _KEYS.match(keys)):
                done = position >= first_done or (name in keywords and keywords[name].done)
                keywords[name] = Keyword(
                    name, done, number, _LOGGING.get(parts[1], ""), _LOGGING.get(parts[2], "")
                )
    if keywords and not any(keyword.done for keyword in keywords.values()):
        last = next(reversed(keywords))
        keywords[last] = keywords[last]._replace(done=True)
    return keywords


def keyword_lines(text: str) -> Iterator[tuple[str, str]]:
    """Each `#+NAME: value` outside verbatim blocks, with the name in upper case."""
    lines = [
        m
        for m in _KEYWORD_LINE.finditer(text)
        if not text[text.rfind("\n", 0, m.start()) + 1 : m.start()].strip(" \t")
    ]
    for match, verbatim in zip(
        lines, is_verbatim(text, [match.start() for match in lines]), strict=True
    ):
        if not verbatim:
            yield match[1].upper(), match[2].strip()


class Settings:
    """`include` gives the keyword lines of a `#+SETUPFILE`."""

    def __init__(
        self, text: str, defaults: Defaults, include: Callable[[str], list[tuple[str, str]]]
    ) -> None:
        self.defaults = defaults
        self.include = include
        self.lines: Lines = defaultdict(list)
        own = list(keyword_lines(text))
        if sum(name == "SETUPFILE" for name, _ in own) > MAX_SETUP_FILES:
            raise Refused(
                f"the file is over the limit of {MAX_SETUP_FILES} #+SETUPFILE lines",
                "gather them in one",
            )
        self.sources = [
            line
            for name, value in own
            for line in ((name, value), *(include(value) if name == "SETUPFILE" else ()))
        ]
        for name, value in self.sources:
            self.lines[name].append(value)
        sequences = (
            *self.lines["TYP_TODO"],
            *self.lines["TODO"],
            *self.lines["SEQ_TODO"],
        ) or defaults.keywords
        self.sequences = sequences
        self.keywords = read_keywords(sequences or (CONVENTIONAL_KEYWORDS,))
        # We read the conventional set, but the user's Emacs may know only Org's own two.
        self.writable_keywords = read_keywords(sequences or ("TODO | DONE",))
        self.startup = " ".join(self.lines["STARTUP"]).lower().split()
        if defaults.local:
            self._put_local_variables_first()
        self.tags = tuple(" ".join(self.lines["FILETAGS"]).replace(":", " ").split())
        self.properties: dict[str, str] = {}
        for line in self.lines["PROPERTY"]:
            if len(words := line.split(None, 1)) == 2:
                add_property(self.properties, words[0], words[1])

    def _put_local_variables_first(self) -> None:
        """Emacs sets local variables after Org has read the `#+` lines, so they win."""
        local = self.defaults.local
        overridden = {word for name in local for word in _STARTUP_WORDS.get(name, "").split()}
        self.startup = [word for word in self.startup if word not in overridden]
        if "archive_location" in local:
            # As a line of the file it gets no more trust than one: it may have come with a clone.
            self.lines["ARCHIVE"].insert(0, self.defaults.archive_location)

    @cached_property
    def tag_groups(self) -> TagGroups:
        declared = self.lines.get("TAGS") or [self.defaults.tag_alist]
        return TagGroups([self.defaults.tag_persistent_alist, *declared])

    def first(self, name: str) -> str | None:
        return next(iter(self.lines.get(name, ())), None)


def add_property(properties: dict[str, str], name: str, value: str) -> None:
    """Record a property; `NAME+` adds to the value so far."""
    name = name.upper()
    if name.endswith("+") and len(name) > 1:
        name = name[:-1]
        value = f"{properties.get(name, '')} {value}".strip()
    properties[name] = value
