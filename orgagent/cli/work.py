"""`work` at a terminal: a line for each thing that happens, and a clean stop on a signal."""

import json
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click
import msgspec

from orgagent.cli import options, terminal
from orgagent.cli.long_session import lasting_session
from orgagent.commands import work as work_command
from orgagent.commands.log_replay import show_event
from orgagent.commands.render.display import Display
from orgagent.work.ledger import RunEvent

_UNSAID = ("start", "end", "claimed", "passed", "refuted")  # the next line says as much
_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@click.command(params=options.parameters(work_command.WorkRequest), help=work_command.work.__doc__)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document at the end.")
@click.option("--for-emacs", is_flag=True, hidden=True)
def work(as_json: bool, for_emacs: bool, **values: Any) -> int:
    request = options.build(work_command.WorkRequest, values)
    assert isinstance(request, work_command.WorkRequest)

    def say(out: Display, event: RunEvent | None = None) -> None:
        terminal.progress("")
        with suppress(OSError):  # the terminal may have gone
            terminal.write(_json({"rows": out.rows, "event": event}) if for_emacs else out.text)

    with lasting_session(request) as (session, announce_review):

        def tell(event: RunEvent) -> None:
            if event.kind in ("review", "proposed"):
                announce_review()
            if not as_json and event.kind not in _UNSAID:
                show_event(out := terminal.display(), event)
                say(out, event)

        # A result is worth waiting for while the owner has unsaved changes.
        session.patience = float("inf")
        if not sys.stderr.isatty():
            session.progress = _waits_only()
        handlers = [
            signal.signal(number, lambda *_: session.cancelled.set()) for number in _STOPPING
        ]
        try:
            result = work_command.work(session, request, tell)
        finally:
            for number, handler in zip(_STOPPING, handlers, strict=True):
                signal.signal(number, handler)
    if as_json:
        terminal.write(_json(result))
    else:
        result.show(out := terminal.display(), request)
        say(out)
    for warning in result.warnings:
        terminal.complain(warning)
    return result.exit_code(request)


def _json(value: object) -> str:
    return json.dumps(msgspec.to_builtins(value)) + "\n"


def _waits_only() -> Callable[[str], None]:
    """With no terminal for a progress line, say once what the run waits for."""
    said: set[str] = set()

    def progress(text: str) -> None:
        if text.startswith("waiting") and text not in said:
            said.add(text)
            terminal.complain(text)

    return progress
