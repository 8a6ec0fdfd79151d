"""Run `work` at a terminal: print a line for each event, and stop cleanly on a signal."""

import json
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click
import msgspec

from orgagent.cli import options, progress, terminal
from orgagent.cli.long_session import long_session
from orgagent.commands import work as work_command
from orgagent.commands.log_replay import show_event
from orgagent.commands.render.display import Display
from orgagent.work.ledger import RunEvent

_UNPRINTED = ("start", "end", "claimed", "passed", "refuted")  # the next line says as much
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@click.command(params=options.parameters(work_command.WorkRequest), help=work_command.work.__doc__)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document at the end.")
@click.option("--for-emacs", is_flag=True, hidden=True)
def work(as_json: bool, for_emacs: bool, **values: Any) -> int:
    """Run the command, printing its events as they happen, and return the exit status."""
    request = options.build(work_command.WorkRequest, values)
    assert isinstance(request, work_command.WorkRequest)
    with long_session(request) as (session, announce_review):

        def on_event(event: RunEvent) -> None:
            if event.kind in ("review", "proposed"):
                announce_review()
            if not as_json and event.kind not in _UNPRINTED:
                line = terminal.display()
                show_event(line, event)
                _print(line, for_emacs, event)

        # A result is worth waiting for while the owner has unsaved changes.
        session.patience = float("inf")
        if not sys.stderr.isatty():
            session.on_wait = _print_waits_once()
        with _signals_set(session.cancelled):
            result = work_command.work(session, request, on_event)
    if as_json:
        terminal.write(_json_line(result))
    else:
        summary = terminal.display()
        result.show(summary, request)
        _print(summary, for_emacs)
    for warning in result.warnings:
        terminal.complain(warning)
    return result.exit_code(request)


@contextmanager
def _signals_set(cancelled: threading.Event) -> Iterator[None]:
    """Let a signal only ask the run to stop, so that it can record what it was doing."""
    previous = {}
    for number in _STOP_SIGNALS:
        previous[number] = signal.signal(number, lambda *_: cancelled.set())
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _print(out: Display, for_emacs: bool, event: RunEvent | None = None) -> None:
    """Print lines in place of the progress line. Emacs gets them as JSON, with their styles."""
    text = _json_line({"rows": out.rows, "event": event}) if for_emacs else out.text
    progress.show("")
    with suppress(OSError):  # the terminal may have gone
        terminal.write(text)


def _json_line(value: object) -> str:
    return json.dumps(msgspec.to_builtins(value)) + "\n"


def _print_waits_once() -> Callable[[str], None]:
    """With no terminal for a progress line, say once what the run waits for."""
    printed: set[str] = set()

    def print_wait(text: str) -> None:
        if text not in printed:
            printed.add(text)
            terminal.complain(text)

    return print_wait
