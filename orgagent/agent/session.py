"""What a command works with: the settings, the files, the journal and the clock."""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from orgagent.errors import Busy, Cancelled, ModelUnavailable, OrgagentError, Stale
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile
from orgagent.workspace import user_dirs
from orgagent.workspace.config import Config
from orgagent.workspace.discovery import find_files
from orgagent.workspace.workspace import Snapshot, Workspace

# Questions need none of these, and start faster without them.
if TYPE_CHECKING:
    from orgagent.agent.status import DaemonActivity
    from orgagent.change.gate import Screened
    from orgagent.change.journal import Cause, Journal, JournalEntry
    from orgagent.change.proposal import Proposal
    from orgagent.change.refs import Ref
    from orgagent.change.writer import Writer
    from orgagent.llm.client import Model

T = TypeVar("T")

_RETRY_PAUSE = 0.1
_BAR = 20


def _directly(work: Callable[[], T]) -> T:
    return work()


@dataclass
class Session:
    config: Config
    workspace: Workspace
    today: date | None = None
    _step: str = field(default="", kw_only=True)
    patience: float = 10  # seconds to wait for a file that Emacs has locked
    unattended: bool = False  # whether the daily cap on tokens holds
    on_owner: Callable[[Callable[[], Any]], Any] = (
        _directly  # runs work on the thread that owns the workspace
    )
    progress: Callable[[str], None] = lambda _: None
    warn: Callable[[str], None] = lambda _: None  # for what is no part of a result
    cancelled: threading.Event = field(default_factory=threading.Event)
    daemon_activity: "Callable[[], DaemonActivity | None]" = lambda: None
    for_program: bool = False  # the result is read as JSON, so nothing is left out for brevity
    shared: bool = False  # the result goes to an agent, so it holds nothing private
    folder: Path | None = None  # the user's current one, at a command line
    use_cache: bool = True
    tally: Counter[tuple[str, str]] = field(default_factory=Counter)  # by metric and label
    on_count: Callable[[str, str, float], None] = lambda *_: None

    def count(self, metric: str, label: str = "", amount: float = 1) -> None:
        self.tally[metric, label] += amount  # type: ignore[assignment]
        self.on_count(metric, label, amount)

    def counts(self, metric: str) -> dict[str, int]:
        return {
            label: amount for (name, label), amount in list(self.tally.items()) if name == metric
        }

    def show_progress(self, done: int, total: int, what: str) -> None:
        filled = _BAR * done // max(total, 1)
        self._step = f"[{'#' * filled:{_BAR}}] {done}/{total} {what}"
        self.progress(self._step)

    def wall_clock(self) -> datetime:
        """The time for stamps and for the journal."""
        now = datetime.now().replace(microsecond=0)
        if not self.today:
            return now
        is_small_hours = now.hour < self.workspace.extend_today_until
        return datetime.combine(
            self.today + timedelta(days=1) if is_small_hours else self.today, now.time()
        )

    def now(self) -> datetime:
        """The time to plan by. Under `org-extend-today-until`, the small hours end the day before."""
        now = self.wall_clock()
        if now.hour < self.workspace.extend_today_until:
            return now.replace(hour=23, minute=59, second=0) - timedelta(days=1)
        return now

    def known_files(self) -> list[Path]:
        """Every Org file that the config, an agenda or the running daemon knows of."""
        activity = self.daemon_activity()
        names = (*self.config.known_paths, *(activity.paths if activity else ()))
        return find_files([Path(name).resolve() for name in names if os.path.lexists(name)])

    def other_files(self) -> list[PlanFile]:
        """The known files that can be read, so that a move can keep the links in them."""
        files = []
        for path in self.known_files():
            with suppress(OrgagentError):
                files.append(self.on_owner(partial(self.workspace.load, path)))
        return files

    def screen(
        self, forest: Forest, proposals: "Sequence[Proposal]", reviewed: bool = True
    ) -> "Screened":
        """Try proposals at the gate, with this session's clock, limits and files. Nothing is written."""
        from orgagent.change.gate import screen

        return screen(
            forest, proposals, self.wall_clock(), reviewed, self.config.team, self.other_files
        )

    def read(self, roots: Sequence[Path]) -> Snapshot:
        if (
            user_dirs.state_folder() / user_dirs.INTENT
        ).exists():  # a change is half written, or its writer was killed
            try:
                self.write(lambda _: None)
            except OrgagentError as error:
                self.warn(str(error))
        snapshot: Snapshot = self.on_owner(lambda: self.workspace.snapshot(roots))
        if self.shared:
            from orgagent.plan.public_view import public_view

            return snapshot._replace(forest=public_view(snapshot.forest))
        return snapshot

    @cached_property
    def journal(self) -> "Journal":
        from orgagent.change.journal import Journal

        return Journal(user_dirs.state_folder())

    def write(self, work: "Callable[[Writer], T]") -> T:
        """Run work as the only writer, and again for a while if a file is locked or changes under it."""
        from orgagent.change.writer import Writer

        def locked() -> T:
            if self.cancelled.is_set():
                raise Cancelled("cancelled")
            with self.journal.locked():
                writer = Writer(self.workspace, self.journal)
                if recovered := writer.recover():
                    self.warn(recovered)
                return work(writer)

        deadline = time.monotonic() + self.patience
        while True:
            try:
                result: T = self.on_owner(locked)
                return result
            except (Busy, Stale) as error:
                if time.monotonic() >= deadline:
                    raise
                self.progress(f"waiting: {error.cause}")
                time.sleep(_RETRY_PAUSE)

    def apply(
        self,
        roots: Sequence[Path],
        proposals: "Sequence[Proposal]",
        cause: "Cause",
        reviewed: bool,
        facts: "Sequence[Ref]" = (),
    ) -> "tuple[Screened, JournalEntry | None]":
        """Pass proposals through the gate against the files as they are now, and write those that pass.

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
            entry = writer.commit(screened.revisions, screened.passed, cause, self.wall_clock())
            self.count("proposals", "applied", len(screened.passed))
            return screened, entry

        return self.write(commit)

    def model(self, dry_run: bool = False, cached: bool = True) -> "Model | None":
        config = self.config
        if not config.model:
            return None
        from orgagent.llm.client import Model, ModelSettings

        cache = user_dirs.private_folder(
            user_dirs.private_folder(user_dirs.cache_folder()) / "replies"
        )
        limits = (
            config.context_tokens,
            config.reply_tokens,
            config.model_timeout,
            config.model_concurrency,
        )
        return Model(
            ModelSettings(
                config.model,
                config.base_url,
                config.key_command,
                *limits,
                cache if cached and self.use_cache else None,
            ),
            self,
            dry_run,
        )

    def before_call(self, prompt_tokens: int) -> None:
        if (
            self.unattended
            and self.journal.usage(date.today())[1] + prompt_tokens > self.config.daily_tokens
        ):
            raise ModelUnavailable(
                "today's tokens are used up", "raise `daily_tokens` in the config"
            )
        answered = self.tally["model_calls", ""]
        self.progress(
            self._step
            or f"asking {self.config.model}" + (f" ({answered} answered)" if answered else "")
        )

    def after_call(self, model: str, tokens_in: int, tokens_out: int) -> None:
        self.count("model_calls")
        self.count("model_tokens", "in", tokens_in)
        self.count("model_tokens", "out", tokens_out)
        self.journal.count_call(date.today(), model, tokens_in, tokens_out)
