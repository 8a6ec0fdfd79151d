"""Run a command interactively at a terminal: show each question, and wait for one key."""

import click
import msgspec

from orgagent.agent.session import Session
from orgagent.cli import progress, terminal
from orgagent.commands import Command
from orgagent.commands.shared.base import Request
from orgagent.commands.shared.guided import GuidedRequest, Key, Turn

_QUIT = Key("q", "quit", "q")


def guide(session: Session, command: Command, request: Request) -> bool:
    """Go through the command's pass, unless its flags say what to do. Say whether there was one."""
    assert isinstance(request, GuidedRequest)
    if request.is_scripted:
        return False
    request = msgspec.structs.replace(request, guided=True)
    while True:
        with progress.while_slow():
            turn = command.run(session, request)
        assert isinstance(turn, Turn)
        for warning in turn.warnings:
            terminal.complain(warning)
        out = terminal.display()
        turn.show(out, request)
        terminal.write(out.text)
        if turn.is_over:
            return True

        key = _read_key([*turn.keys, _QUIT])
        if key is _QUIT:
            return True
        heading = click.prompt("Part of the heading's title") if key.asks_heading else ""
        request = msgspec.structs.replace(request, token=turn.token, key=key.key, heading=heading)


def _read_key(keys: list[Key]) -> Key:
    labels = [f"[{each.shown_as}] {each.label}" for each in keys]
    terminal.write("  ".join(dict.fromkeys(labels)) + " ")

    by_key = {each.key: each for each in keys}
    pressed = ""
    while pressed not in by_key:
        pressed = click.getchar().lower()
    terminal.write(f"{pressed}\n\n")
    return by_key[pressed]
