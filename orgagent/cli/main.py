"""The `orgagent` program. It imports only what the chosen command needs."""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

import click
import msgspec

from orgagent import __version__, commands
from orgagent.cli import options, terminal
from orgagent.cli.sessions import open_session
from orgagent.errors import OrgagentError
from orgagent.text.words import suggestion
from orgagent.workspace import user_dirs
from orgagent.workspace.config import Config, load_config

# Each is a click command in a module of its own name, and heads a section of the help.
_LONG_RUNNING = {"watch": "Start here", "work": "Agents", "mcp": "Agents"}
_RELAYED = ("next", "why", "horizons", "context")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_LONG_RUNNING, *commands.MODULES]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name in _LONG_RUNNING:
            gc.enable()
            found: click.Command = getattr(import_module(f"orgagent.cli.{name}"), name)
            return found
        if name not in commands.MODULES:
            return None
        command = commands.load(name)
        as_json = click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON document.")
        parameters = [*options.parameters(command.request), as_json]
        return click.Command(
            name, params=parameters, callback=partial(_run, name), help=command.run.__doc__
        )

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, Any, list[str]]:
        if args[0] not in (names := self.list_commands(ctx)) and not ctx.resilient_parsing:
            raise OrgagentError(
                f"there is no command named {args[0]!r}", suggestion(args[0], names, "see --help")
            )
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, shared in commands.SECTIONS.items():
            names = [
                *(name for name, section in _LONG_RUNNING.items() if section == title),
                *shared,
            ]
            with formatter.section(title):
                found = ((name, self.get_command(ctx, name)) for name in names)
                formatter.write_dl(
                    [
                        (f"{name:10}", command.get_short_help_str(70))
                        for name, command in found
                        if command
                    ]
                )


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="orgagent %(version)s")
def program() -> None:
    """Keep long plans in Org files short, current and honest.

    Each command takes files or folders; with none, the config's paths. Commands that change something only show
    it until you add --apply.
    """


def _run(name: str, as_json: bool, **values: Any) -> int:
    command = commands.load(name)
    if values.get("task"):
        from orgagent.plan.lookup import by_real_path

        values["task"] = by_real_path(values["task"])
    request = options.build(command.request, values)
    try:
        config = request.configure(load_config())
    except OrgagentError:
        if name != "doctor":  # which reports it, and goes on
            raise
        config = request.configure(Config())
    result = None
    if name in _RELAYED and (address := user_dirs.daemon_address()):
        from orgagent.cli.relay import relayed

        result = relayed(address, name, request, config, as_json)
    if result is None:
        with open_session(config, request.today) as session:
            session.for_program = as_json
            if name == "review" and not as_json and sys.stdin.isatty() and sys.stdout.isatty():
                from orgagent.cli.review import ask_about_each

                request = ask_about_each(session, request)
            result = command.run(session, request)
    if as_json:
        import json

        # msgspec is much the faster, but refuses the surrogates that stand for bytes in a path or a patch.
        try:
            terminal.write(msgspec.json.encode(result).decode() + "\n")
        except UnicodeEncodeError:
            terminal.write(json.dumps(msgspec.to_builtins(result)) + "\n")
    else:
        out = terminal.display()
        result.show(out, request)
        terminal.write(out.text)
    for warning in result.warnings:
        terminal.complain(warning)
    return result.exit_code(request)


def run(arguments: Sequence[str]) -> int:
    try:
        return program.main(arguments, prog_name="orgagent", standalone_mode=False) or 0
    except OrgagentError as error:
        terminal.complain(error)
    except click.ClickException as error:
        error.show()
    except click.Abort:
        return 130
    return 2


def main() -> NoReturn:
    # A command builds one large tree and ends. Collecting it, then or on the way, would cost more than the work.
    gc.disable()
    code = run(sys.argv[1:])
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(code)
