"""Detect a file's layout and logging conventions, so that new text matches the existing text."""

import re
from collections import Counter
from datetime import date, datetime, time, timedelta
from typing import Any

from orgagent.org.inert import width
from orgagent.org.outline import Headline, Outline, lazy
from orgagent.org.settings import Logging, option_among
from orgagent.org.syntax import split_tags
from orgagent.org.timestamps import format_moment

ORG_TAGS_COLUMN = 77

_FIRST_META_LINE = re.compile(
    r"^\*+ .*\n([ \t]*)(?:CLOSED:|DEADLINE:|SCHEDULED:|:[A-Za-z]+:\s)", re.MULTILINE
)
_STATE_IN_DRAWER = re.compile(r':LOGBOOK:\s*\n(?:[ \t]*CLOCK:.*\n)*[ \t]*- State "')
_NEW_DATE_OPTIONS = {"SCHEDULED": "log_reschedule", "DEADLINE": "log_redeadline"}


class Style:
    """Each answer comes from a setting where one is known, and else from what the file holds."""

    def __init__(self, outline: Outline[Any]) -> None:
        self.outline = outline
        self.settings = outline.settings

    @lazy
    def indents(self) -> bool:
        """Whether text is indented under its headline."""
        indents = _FIRST_META_LINE.findall(self.outline.text)
        return 2 * sum(map(bool, indents)) > len(indents)

    @lazy
    def upper_case_blocks(self) -> bool:
        """Whether the file mostly has `#+BEGIN_`, and not `#+begin_`."""
        return self.outline.text.count("#+BEGIN_") > self.outline.text.count("#+begin_")

    @lazy
    def tags_column(self) -> int:
        """The column where tags end; 0 where they follow the title after one space."""
        columns: Counter[int] = Counter()
        for node in self.outline.nodes[1:]:
            if node.tags:
                line = node.text.partition("\n")[0].rstrip().expandtabs()
                if split_tags(line)[0].endswith("  "):
                    columns[width(line)] += 1
                elif width(line) < ORG_TAGS_COLUMN:
                    columns[0] += 1
        return columns.most_common(1)[0][0] if columns else ORG_TAGS_COLUMN

    def log_done(self, headline: Headline) -> Logging:
        """What Org logs when the task is closed: `org-log-done`."""
        chosen = self._logging(headline, "log_done")
        return self._usual_log_done if chosen is None else chosen

    def log_repeat(self, headline: Headline) -> Logging:
        """What Org logs when the task repeats: `org-log-repeat`."""
        return self._logging(headline, "log_repeat") or ""

    def logs_new_date(self, name: str) -> bool:
        """Whether a change of SCHEDULED or DEADLINE is logged. The LOGGING property has no say."""
        return bool(self.settings.option(_NEW_DATE_OPTIONS[name]))

    @property
    def logs_refiling(self) -> bool:
        """Whether a move into this file is logged: `org-log-refile`."""
        return bool(self.settings.option("log_refile"))

    def log_drawer(self, headline: Headline) -> str:
        """The drawer for state notes; empty where they go in the body."""
        chosen = self._chosen_log_drawer(headline)
        return self._usual_log_drawer if chosen is None else chosen

    def note_drawer(self, headline: Headline) -> str:
        """The drawer for our notes, which stay out of the body unless the user wants them there."""
        chosen = self._chosen_log_drawer(headline)
        return "LOGBOOK" if chosen is None else chosen

    def today(self, now: datetime) -> date:
        """`org-today`: the day lasts until the hour that `org-extend-today-until` names."""
        return (now - timedelta(hours=self.settings.defaults.extend_today_until)).date()

    def log_stamp(self, now: datetime) -> str:
        """The timestamp for CLOSED and the log, at `org-current-effective-time`."""
        if self.settings.defaults.use_effective_time and self.today(now) < now.date():
            now = datetime.combine(self.today(now), time(23, 59))
        return f"[{format_moment(now)}]"

    def _chosen_log_drawer(self, headline: Headline) -> str | None:
        """`org-log-into-drawer` for the entry; None if we do not know it."""
        drawer: str | None = self.settings.option("log_drawer")
        own = headline.inherited("LOG_INTO_DRAWER")
        if own is not None:
            drawer = {"t": "LOGBOOK", "nil": ""}.get(own, own)
        return drawer

    @lazy
    def _usual_log_done(self) -> Logging:
        return "time" if "CLOSED: [" in self.outline.text else ""

    @lazy
    def _usual_log_drawer(self) -> str:
        return "LOGBOOK" if _STATE_IN_DRAWER.search(self.outline.text) else ""

    def _logging(self, headline: Headline, option: str) -> Logging | None:
        """A LOGGING property switches off all that it does not name."""
        words = headline.inherited("LOGGING")
        logging: Logging | None = self.settings.option(option)
        if words is not None:
            logging = option_among(words.split(), option, default="")
        return logging
