"""`Session`: give a command access to the settings, files, journal of changes and clock.

The command line makes one session for its command. The daemon makes one for each command and each
event, and they share its workspace and its journal.
"""

import os
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from orgagent.agent.activity import DaemonActivity
from orgagent.errors import Cancelled, ModelUnavailable, OrgagentError
from orgagent.plan.forest import Forest
from orgagent.plan.git_dates import git_lookups
from orgagent.plan.task import PlanFile
from orgagent.workspace import user_dirs
from orgagent.workspace.config import Config
from orgagent.workspace.discovery import find_files
from orgagent.workspace.retry import retry_while_busy
from orgagent.workspace.workspace import Snapshot, Workspace

# Commands that only answer a question need none of these, and start faster without them.
if TYPE_CHECKING:
    from orgagent.change.gate import Screened
    from orgagent.change.journal import Cause, Journal, JournalEntry
    from orgagent.change.proposal import Proposal
    from orgagent.change.refs import Ref
    from orgagent.change.writer import Writer
    from orgagent.llm.client import Model
    from orgagent.llm.gptel import CallEmacs

T = TypeVar("T")

_BAR_WIDTH = 20
_ONE_DAY = timedelta(days=1)


def _directly(work: Callable[[], T]) -> T:
    return work()


@dataclass
class Session:
    """One command's access to the user's files, and its ways of telling the user things."""

    config: Config
    workspace: Workspace
    today: date | None = None  # set by --today
    _progress_bar: str = field(default="", kw_only=True)
    patience: float = 10  # seconds to wait for a file that Emacs has locked
    unattended: bool = False  # whether the daily cap on tokens holds

    # Runs work on the thread that owns the workspace.
    on_loop: Callable[[Callable[[], Any]], Any] = _directly
    progress: Callable[[str], None] = lambda _: None
    on_wait: Callable[[str], None] = lambda _: None  # told of waits too, apart from other progress
    on_stage: Callable[[str], None] = lambda _: None  # worth showing only if the work is slow
    warn: Callable[[str], None] = lambda _: None  # for what is no part of a result
    cancelled: threading.Event = field(default_factory=threading.Event)
    daemon_activity: Callable[[], DaemonActivity | None] = lambda: None
    call_emacs: "CallEmacs | None" = None  # the way to gptel, if there is a daemon

    for_program: bool = False  # the result is read as JSON, so nothing is left out for brevity
    shared: bool = False  # the result goes to an agent, so it holds nothing private
    folder: Path | None = None  # the user's current one, at a command line
    use_cache: bool = True  # for a model's replies

    tally: Counter[tuple[str, str]] = field(default_factory=Counter)  # by metric and label
    on_count: Callable[[str, str, float], None] = lambda *_: None

    # Metrics and progress

    def count(self, metric: str, label: str = "", amount: float = 1) -> None:
        """Add to a metric, for this session and for the daemon's totals."""
        self.tally[metric, label] += amount  # type: ignore[assignment]
        self.on_count(metric, label, amount)

    def counts(self, metric: str) -> dict[str, int]:
        """This session's totals of a metric, by label."""
        totals = list(self.tally.items())  # a copy, since other threads may count meanwhile
        return {label: amount for (name, label), amount in totals if name == metric}

    def show_progress(self, done: int, total: int, what: str) -> None:
        """Show a bar for so many steps of a total."""
        filled = "#" * (_BAR_WIDTH * done // max(total, 1))
        self._progress_bar = f"[{filled:{_BAR_WIDTH}}] {done}/{total} {what}"
        self.progress(self._progress_bar)

    def announce_wait(self, text: str) -> None:
        """Say that the work waits for someone else, and why."""
        self.progress(text)
        self.on_wait(text)

    # Time

    def wall_clock(self) -> datetime:
        """The time for stamps and for the journal."""
        now = datetime.now().replace(microsecond=0)
        if not self.today:
            return now
        moment = datetime.combine(self.today, now.time())
        if self._is_in_small_hours(moment):
            return moment + _ONE_DAY  # so that Org's today is the day that was asked for
        return moment

    def now(self) -> datetime:
        """The time to plan by. Under `org-extend-today-until`, a day ends after midnight."""
        now = self.wall_clock()
        if self._is_in_small_hours(now):
            return now.replace(hour=23, minute=59, second=0) - _ONE_DAY
        return now

    def _is_in_small_hours(self, moment: datetime) -> bool:
        return moment.hour < self.workspace.extend_today_until

    # Reading

    def read(self, roots: Sequence[Path]) -> Snapshot:
        """The files under the roots as they are now. A shared session gets the public view."""
        # A change is half written, or its writer was killed.
        if (user_dirs.state_folder() / user_dirs.INTENT).exists():
            try:
                self.recover()
            except OrgagentError as error:
                self.warn(str(error))
        self.on_stage("reading the files")
        snapshot: Snapshot = self.on_loop(lambda: self.workspace.snapshot(roots))
        snapshot.forest.derived(git_lookups).clear()
        self.on_stage("working on the plans")
        if self.shared:
            from orgagent.plan.public_view import public_view

            return snapshot._replace(forest=public_view(snapshot.forest))
        return snapshot

    def known_files(self) -> list[Path]:
        """Every Org file that the config, an agenda or the running daemon knows of."""
        names = list(self.config.known_paths)
        if activity := self.daemon_activity():
            names += activity.paths
        return find_files([Path(name).resolve() for name in names if os.path.lexists(name)])

    def other_files(self) -> list[PlanFile]:
        """The known files that can be read, so that a move can keep the links in them."""
        files = []
        for path in self.known_files():
            with suppress(OrgagentError):
                files.append(self.on_loop(partial(self.workspace.load, path)))
        return files

    # Writing

    @cached_property
    def journal(self) -> "Journal":
        """The user's journal, which is opened on first use."""
        from orgagent.change.journal import Journal

        return Journal(user_dirs.state_folder())

    def screen(
        self, forest: Forest, proposals: "Sequence[Proposal]", reviewed: bool = True
    ) -> "Screened":
        """Try proposals at the gate, with this session's clock and limits. Nothing is written."""
        from orgagent.change.gate import screen

        self.on_stage(f"checking the changes ({len(proposals):,})")
        now = self.wall_clock()
        return screen(forest, proposals, now, reviewed, self.config.team, self.other_files)

    def recover(self) -> None:
        """Complete or roll back a change that was interrupted, as every write does first."""
        self.write(lambda _: None)

    def write(self, work: "Callable[[Writer], T]") -> T:
        """Run work as the only writer, and again for a while if a file is locked or changes."""
        from orgagent.change.writer import Writer

        def under_lock() -> T:
            if self.cancelled.is_set():
                raise Cancelled("cancelled")
            with self.journal.locked():
                writer = Writer(self.workspace, self.journal)
                if recovered := writer.recover():
                    self.warn(recovered)
                return work(writer)

        result: T = retry_while_busy(
            lambda: self.on_loop(under_lock),
            self.patience,
            on_wait=lambda error: self.announce_wait(f"waiting: {error.cause}"),
        )
        return result

    def apply(
        self,
        roots: Sequence[Path],
        proposals: "Sequence[Proposal]",
        cause: "Cause",
        reviewed: bool,
        facts: "Sequence[Ref]" = (),
    ) -> "tuple[Screened, JournalEntry | None]":
        """Write, as one change, the proposals that pass the gate against the files as they are now.

        If one of `facts` no longer stands, nothing is written.
        """
        from orgagent.change.refs import resolve

        def commit(writer: "Writer") -> "tuple[Screened, JournalEntry | None]":
            forest = self.workspace.snapshot(roots).forest
            for fact in facts:
                resolve(forest, fact)
            screened = self.screen(forest, proposals, reviewed)
            self.count("proposals", "refused", len(screened.refused))
            if not screened.revisions:
                return screened._replace(passed=[]), None
            self.on_stage(f"writing the files ({len(screened.revisions):,})")
            entry = writer.commit(screened.revisions, screened.passed, cause, self.wall_clock())
            self.count("proposals", "applied", len(screened.passed))
            return screened, entry

        return self.write(commit)

    # The model

    def model(self, dry_run: bool = False, cached: bool = True) -> "Model | None":
        """The model that the user has named, if any. A dry run collects prompts and sends none."""
        config = self.config
        if not config.model:
            return None
        from orgagent.llm.client import Model

        settings = config.model_settings(config.model)
        if cached and self.use_cache:
            settings = settings._replace(replies=user_dirs.replies_folder())
        return Model(settings, self, dry_run)

    def before_call(self, prompt_tokens: int) -> None:
        """Hold the daemon to its daily cap, and tell the user that the model is being asked."""
        if self.unattended:
            _, used_today = self.journal.usage(date.today())
            if used_today + prompt_tokens > self.config.daily_tokens:
                hint = "raise `daily_tokens` in the config"
                raise ModelUnavailable("today's tokens are used up", hint)
        text = f"asking {self.config.model}"
        if answered := self.tally["model_calls", ""]:
            text += f" ({answered} answered)"
        self.progress(self._progress_bar or text)

    def after_call(self, model: str, tokens_in: int, tokens_out: int) -> None:
        """Count a call that the model has answered."""
        self.count("model_calls")
        self.count("model_tokens", "in", tokens_in)
        self.count("model_tokens", "out", tokens_out)
        self.journal.count_call(date.today(), model, tokens_in, tokens_out)
