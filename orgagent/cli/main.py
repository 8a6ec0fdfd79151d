"""The `orgagent` program: parse the arguments, run one command, and print its result.

Start-up is most of the time that a small plan takes, so only the chosen command is imported.
"""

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
from orgagent.cli import options, progress, terminal
from orgagent.cli.sessions import open_session
from orgagent.commands.shared.base import EXIT_ERROR, EXIT_OK, Request, Result
from orgagent.errors import OrgagentError
from orgagent.text.words import suggestion
from orgagent.workspace import user_dirs
from orgagent.workspace.config import Config, load_config

# The commands that only the CLI has, and their sections of the help. Each is a click command in
# the module of `cli/` that has its name.
_LONG_RUNNING = {"watch": "Start here", "work": "Agents", "mcp": "Agents"}
# The questions that a running daemon answers faster than we can read the files.
_RELAYED = ("next", "why", "horizons", "context")
# The commands that ask about one item after another at a terminal.
_GUIDED = ("inbox", "week")
_SUMMARY_WIDTH = 70
_EXIT_INTERRUPTED = 130  # as a shell reports SIGINT


class _LazyGroup(click.Group):
    """A group that imports each command only when click asks for it."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_LONG_RUNNING, *commands.NAMES]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name in _LONG_RUNNING:
            gc.enable()  # `main` turned it off
            found: click.Command = getattr(import_module(f"orgagent.cli.{name}"), name)
            return found
        if name not in commands.NAMES:
            return None
        command = commands.load(name)
        as_json = click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON document.")
        return click.Command(
            name,
            params=[*options.parameters(command.request), as_json],
            callback=partial(_run_command, name),
            help=command.run.__doc__,
        )

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, Any, list[str]]:
        typed = args[0]
        names = self.list_commands(ctx)
        # Parsing is "resilient" while a shell completes a name that is not whole yet.
        if typed not in names and not ctx.resilient_parsing:
            hint = suggestion(typed, names, "see --help")
            raise OrgagentError(f"there is no command named {typed!r}", hint)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands under headings, where click would list them alphabetically."""
        for title, shared in commands.SECTIONS.items():
            long_running = [name for name, section in _LONG_RUNNING.items() if section == title]
            rows = []
            for name in (*long_running, *shared):
                if command := self.get_command(ctx, name):
                    rows.append((f"{name:10}", command.get_short_help_str(_SUMMARY_WIDTH)))
            with formatter.section(title):
                formatter.write_dl(rows)


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="orgagent %(version)s")
def program() -> None:
    """Keep long plans in Org files short, current and honest.

    Give a command files or folders; with none, it reads the config's paths. It only shows its
    changes until you add --apply or accept one with a key. But undo, redo, init, watch, work and
    mcp write at once.
    """


def _run_command(name: str, as_json: bool, **values: Any) -> int:
    """Run one of the shared commands on the values that click parsed, and return its exit code."""
    command = commands.load(name)
    request = options.build(command.request, values)
    config = _config_for(name, request)

    result = None
    if name in _RELAYED and (address := user_dirs.daemon_address()):
        from orgagent.cli.relay import ask_daemon

        result = ask_daemon(address, name, request, config, as_json)
    if result is None:
        with open_session(config, request.today) as session:
            session.for_program = as_json
            if name == "review" and not as_json and terminal.is_interactive():
                from orgagent.cli.review import ask_about_each

                ask_about_each(session, request)
            if name in _GUIDED and not as_json and terminal.is_interactive():
                from orgagent.cli.guided import guide

                gc.enable()  # each answer reads files again
                if guide(session, command, request):
                    return EXIT_OK
            with progress.while_slow():
                result = command.run(session, request)

    if request.paths and not request.reads_plans:
        result.warnings.append(f"`{name}` reads no plans, so it has ignored the paths")
    _print_result(result, request, as_json)
    return result.exit_code(request)


def _config_for(name: str, request: Request) -> Config:
    """The user's config. If it is broken, only `doctor` runs, since it reports that itself."""
    try:
        return request.configure(load_config())
    except OrgagentError:
        if name != "doctor":
            raise
        return request.configure(Config())


def _print_result(result: Result, request: Request, as_json: bool) -> None:
    if as_json:
        terminal.write(_to_json(result) + "\n")
    else:
        out = terminal.display()
        result.show(out, request)
        terminal.write(out.text)
    for warning in result.warnings:
        terminal.complain(warning)


def _to_json(result: Result) -> str:
    try:
        return msgspec.json.encode(result).decode()
    except UnicodeEncodeError:
        # msgspec is much the faster, but refuses the surrogates that stand for bytes in a path or
        # a patch.
        import json

        return json.dumps(msgspec.to_builtins(result))


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit code. Errors become messages on standard error."""
    try:
        return program.main(arguments, prog_name="orgagent", standalone_mode=False) or EXIT_OK
    except OrgagentError as error:
        terminal.complain(error)
    except click.ClickException as error:
        error.show()
    except click.Abort:
        return _EXIT_INTERRUPTED
    return EXIT_ERROR


def main() -> NoReturn:
    """The entry point of the installed program."""
    # A command builds one large tree and ends. Collecting it, on the way or at exit, would cost
    # more than the work.
    gc.disable()
    code = run(sys.argv[1:])
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(code)
