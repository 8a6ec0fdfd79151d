"""`watch`: be the daemon, or hand paths to the one that is running."""

import json
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import click
import msgspec

from orgagent.cli import terminal
from orgagent.daemon.client import TIMEOUT, connect
from orgagent.daemon.daemon import Daemon
from orgagent.daemon.service import serve, sole_socket
from orgagent.daemon.wire import PROTOCOL, Method
from orgagent.errors import OrgagentError
from orgagent.workspace import user_dirs
from orgagent.workspace.config import Autonomy, Config, load_config
from orgagent.workspace.discovery import real_roots

_JOIN_ATTEMPTS = 100


@click.command()
@click.argument("paths", nargs=-1, type=click.Path())
@click.option(
    "--autonomy",
    type=click.Choice(get_args(Autonomy)),
    help="What to apply unasked; safe by default.",
)
@click.option(
    "--keywords",
    multiple=True,
    metavar="WORDS",
    help='Keywords for files that declare none, as "TODO | DONE".',
)
@click.option(
    "--model", metavar="PROVIDER/NAME", help="The model to use, or `none` for the rules alone."
)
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

    def configure() -> Config:
        config = load_config().overridden(
            autonomy=flags["autonomy"], keywords_flag=flags["keywords"]
        )
        if flags["metrics_port"] is not None:
            config = msgspec.structs.replace(config, metrics_port=flags["metrics_port"])
        return config.with_model(flags["model"], flags["base_url"])

    config = configure()
    roots = [] if for_emacs else real_roots(paths or config.known_paths)
    for _ in range(_JOIN_ATTEMPTS):
        with sole_socket() as listener:
            if listener:
                return _be_daemon(configure, roots, not (paths or for_emacs), listener)
        if _join(roots, _given(config, flags)):
            return None
        time.sleep(0.1)  # it is starting or stopping
    raise OrgagentError(
        "another daemon is running but does not answer",
        "stop it and try again",
        user_dirs.daemon_file(),
    )


def _given(config: Config, flags: dict[str, Any]) -> dict[str, Any]:
    """The settings that flags have chosen, which a running daemon must have too."""
    names = ["keywords_flag" if name == "keywords" else name for name in flags if flags[name]]
    return {name: getattr(config, name) for name in names}


def _announce() -> None:
    terminal.write(json.dumps({"socket": user_dirs.daemon_address(), "protocol": PROTOCOL}) + "\n")


def _say(text: str) -> None:
    with suppress(OSError):  # the terminal may have gone
        terminal.write(text)


def _be_daemon(
    configure: Callable[[], Config], roots: list[Path], from_config: bool, listener: socket.socket
) -> None:
    daemon = Daemon(
        configure, roots, _say if roots else lambda _: None, terminal.display, from_config
    )
    daemon.session(
        daemon.config
    ).model()  # a wrong name is an error now, and not at the first milestone
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: daemon.owner.stop())
    if not roots:
        signal.signal(
            signal.SIGHUP, signal.SIG_IGN
        )  # another Emacs may outlive the one that started us
    metrics = ""
    if daemon.config.metrics_port is not None:
        from orgagent.daemon.metrics import serve_metrics

        metrics = f"; metrics at {serve_metrics(daemon, daemon.config.metrics_port)}"
    serve(daemon, listener)
    daemon.run(on_ready=(lambda: _say(f"{daemon.description}{metrics}\n")) if roots else _announce)


def _join(roots: list[Path], flags: dict[str, Any]) -> bool:
    """Say whether our work is done. A daemon that Emacs started lives only as long as its clients, so we stay."""
    methods: dict[str, Method] = dict.fromkeys(("waiting", "progress"), lambda *_: None)
    daemon = connect(
        user_dirs.daemon_address(), methods | {"report": lambda _, report: _say(report["text"])}
    )
    if daemon is None:
        return False
    if not roots:
        _announce()
        return True
    reply = daemon.ask("watch", {"paths": list(map(str, roots)), "flags": flags}, 10 * TIMEOUT)
    _say(f"joined the running daemon, now {reply['description']}\n")
    if not reply["standing"]:
        with suppress(KeyboardInterrupt):
            daemon.closed.wait()
            return False
    return True
