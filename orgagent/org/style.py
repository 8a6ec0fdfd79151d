"""How a file's owner lays things out and logs, so that new text can look like its neighbours."""

import re
from collections import Counter
from datetime import date, datetime, time, timedelta
from typing import Any

from orgagent.org.inert import width
from orgagent.org.outline import Headline, Outline, lazy
from orgagent.org.settings import Logging
from orgagent.org.syntax import split_tags
from orgagent.org.timestamps import format_moment

ORG_TAGS_COLUMN = 77

_FIRST_META_LINE = re.compile(
    r"^\*+ .*\n([ \t]*)(?:CLOSED:|DEADLINE:|SCHEDULED:|:[A-Za-z]+:\s)", re.MULTILINE
)
_STATE_IN_DRAWER = re.compile(r':LOGBOOK:\s*\n(?:[ \t]*CLOCK:.*\n)*[ \t]*- State "')
_LOG_DONE: dict[str, Logging] = {"logdone": "time", "lognotedone": "note", "nologdone": ""}
_LOG_REPEAT: dict[str, Logging] = {"logrepeat": "time", "lognoterepeat": "note", "nologrepeat": ""}
_LOG_REFILE: dict[str, Logging] = {"logrefile": "time", "lognoterefile": "note", "nologrefile": ""}
_LOG_REDATING: dict[str, dict[str, Logging]] = {
    "SCHEDULED": {"logreschedule": "time", "lognotereschedule": "note", "nologreschedule": ""},
    "DEADLINE": {"logredeadline": "time", "lognoteredeadline": "note", "nologredeadline": ""},
}


class Style:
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
        default = self.settings.defaults.log_done
        return self._logging(
            headline, _LOG_DONE, self._usual_log_done if default is None else default
        )

    def log_repeat(self, headline: Headline) -> Logging:
        return self._logging(headline, _LOG_REPEAT, self.settings.defaults.log_repeat)

    def logs_new_date(self, name: str) -> bool:
        """Whether a change of SCHEDULED or DEADLINE is logged. The LOGGING property has no say."""
        defaults, words = self.settings.defaults, _LOG_REDATING[name]
        default = defaults.log_redeadline if name == "DEADLINE" else defaults.log_reschedule
        return self._logs(words, default)

    @property
    def logs_refiling(self) -> bool:
        return self._logs(_LOG_REFILE, self.settings.defaults.log_refile)

    def _logs(self, words: dict[str, Logging], default: Logging) -> bool:
        chosen = [words[word] for word in self.settings.startup if word in words]
        return bool(chosen[-1] if chosen else default)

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
        if (value := headline.inherited("LOG_INTO_DRAWER")) is not None:
            return {"t": "LOGBOOK", "nil": ""}.get(value, value)
        for word in reversed(self.settings.startup):
            if word in ("logdrawer", "nologdrawer"):
                return "LOGBOOK" if word == "logdrawer" else ""
        return self.settings.defaults.log_drawer

    @lazy
    def _usual_log_done(self) -> Logging:
        return "time" if "CLOSED: [" in self.outline.text else ""

    @lazy
    def _usual_log_drawer(self) -> str:
        return "LOGBOOK" if _STATE_IN_DRAWER.search(self.outline.text) else ""

    def _logging(self, headline: Headline, words: dict[str, Logging], default: Logging) -> Logging:
        local = headline.inherited("LOGGING")
        chosen = [
            words[word]
            for word in (self.settings.startup if local is None else local.split())
            if word in words
        ]
        return chosen[-1] if chosen else default if local is None else ""
