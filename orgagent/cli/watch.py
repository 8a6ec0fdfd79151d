"""`watch`: run the daemon that watches Org files, or pass paths to the one already running."""

import gc
import json
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click
import msgspec

from orgagent.cli import progress, terminal
from orgagent.commands.shared.base import MODEL_HELP
from orgagent.daemon.client import TIMEOUT, connect
from orgagent.daemon.daemon import Daemon
from orgagent.daemon.server import serve, sole_socket
from orgagent.daemon.wire import PROTOCOL, Method
from orgagent.errors import OrgagentError
from orgagent.workspace import user_dirs
from orgagent.workspace.config import Autonomy, Config, load_config
from orgagent.workspace.discovery import real_roots

_JOIN_ATTEMPTS = 100
_JOIN_PAUSE = 0.1  # seconds, while the other daemon starts or stops
_GC_THRESHOLDS = (20_000, 2, 2)
_READING_TIMEOUT = 10 * TIMEOUT  # the daemon reads our files before it answers


@click.command()
@click.argument("paths", nargs=-1, type=click.Path())
@click.option(
    "--autonomy",
    type=click.Choice(get_args(Autonomy)),
    help="What to apply unasked; safe by default.",
)
@click.option(
    "--keywords",
    "keywords_flag",
    multiple=True,
    metavar="WORDS",
    help='Keywords for files that declare none, as "TODO | DONE".',
)
@click.option("--model", metavar="MODEL", help=MODEL_HELP)
@click.option("--base-url", metavar="URL", help="The model's server.")
@click.option(
    "--metrics-port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help="Serve Prometheus metrics on loopback.",
)
@click.option("--for-emacs", is_flag=True, hidden=True)
def watch(paths: tuple[str, ...], for_emacs: bool, **flags: Any) -> None:
    """Summarise, prune and audit whenever a milestone is reached."""
    configure = partial(_config_with, flags)
    config = configure()
    roots = [] if for_emacs else real_roots(paths or config.known_paths)
    chosen = {name: getattr(config, name) for name in flags if flags[name]}
    for _ in range(_JOIN_ATTEMPTS):
        with sole_socket() as listener:
            if listener:
                _be_daemon(configure, roots, listener, from_config=not (paths or for_emacs))
                return
        if _join(roots, chosen):
            return
        time.sleep(_JOIN_PAUSE)
    cause = "another daemon is running but does not answer"
    raise OrgagentError(cause, "stop it and try again", user_dirs.daemon_file())


def _config_with(flags: dict[str, Any]) -> Config:
    config = load_config()
    config = config.overridden(autonomy=flags["autonomy"], keywords_flag=flags["keywords_flag"])
    if flags["metrics_port"] is not None:  # 0 asks for any free port
        config = msgspec.structs.replace(config, metrics_port=flags["metrics_port"])
    return config.with_model(flags["model"], flags["base_url"])


def _announce_to_emacs() -> None:
    announcement = {"socket": user_dirs.daemon_address(), "protocol": PROTOCOL}
    terminal.write(json.dumps(announcement) + "\n")


def _say(text: str) -> None:
    with suppress(OSError):  # the terminal may have gone
        progress.show("")
        terminal.write(text)


def _show_progress(text: str) -> None:
    with suppress(OSError):
        progress.show(text)


def _be_daemon(
    configure: Callable[[], Config], roots: list[Path], listener: socket.socket, from_config: bool
) -> None:
    for_emacs = not roots
    say = (lambda _: None) if for_emacs else _say
    daemon = Daemon(configure, roots, say, terminal.display, from_config, _show_progress)
    daemon.session(daemon.config).model()  # a wrong name is an error now, and not at a milestone
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: daemon.stop())
    if for_emacs:
        # Another Emacs may outlive the one that started us.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    metrics = ""
    if daemon.config.metrics_port is not None:
        from orgagent.daemon.metrics import serve_metrics

        metrics = f"; metrics at {serve_metrics(daemon, daemon.config.metrics_port)}"
    _collect_less_often()
    serve(daemon, listener)
    if for_emacs:
        daemon.run(on_ready=_announce_to_emacs)
    else:
        daemon.run(on_ready=lambda: _say(f"{daemon.description}{metrics}\n"))


def _collect_less_often() -> None:
    """By default Python would look for garbage dozens of times while one large file is read."""
    gc.freeze()  # the modules
    gc.set_threshold(*_GC_THRESHOLDS)


def _join(roots: list[Path], chosen: dict[str, Any]) -> bool:
    """Hand our paths to the running daemon, and say whether our work is done.

    The daemon must have the settings that our flags have chosen. One that Emacs started lives only
    as long as its clients, so then we stay.
    """
    methods: dict[str, Method] = {
        "waiting": lambda *_: None,
        "progress": lambda *_: None,
        "report": lambda _, report: _say(report["text"]),
    }
    daemon = connect(user_dirs.daemon_address(), methods)
    if daemon is None:
        return False
    if not roots:
        _announce_to_emacs()
        return True
    request = {"paths": [str(root) for root in roots], "flags": chosen}
    reply = daemon.ask("watch", request, _READING_TIMEOUT)
    _say(f"joined the running daemon, now {reply['description']}\n")
    if reply["standing"]:
        return True
    try:
        daemon.closed.wait()
    except KeyboardInterrupt:
        return True
    return False
