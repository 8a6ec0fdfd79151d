"""Where orgagent keeps its own files."""

import os
import sys
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path

import platformdirs

INTENT = (
    "intent"  # in the state folder while a change is being written, and after one was interrupted
)


def expanded(name: str) -> Path:
    """A path that the user typed. As in a shell, `~name` stays as it is if there is no such user."""
    return Path(os.path.expanduser(name))  # noqa: PTH111  # Path.expanduser raises


def config_file() -> Path:
    if named := os.environ.get("ORGAGENT_CONFIG"):
        return Path(named)
    folder = platformdirs.user_config_path("orgagent")
    if folder.is_dir() and (usual := _usual_place("XDG_CONFIG_HOME", ".config")):
        _link_if_vacant(usual, folder)
    return folder / "config.toml"


def state_folder() -> Path:
    folder = platformdirs.user_state_path("orgagent")
    if usual := _usual_place("XDG_STATE_HOME", ".local/state"):
        _share_state(usual, folder)
    return folder.resolve() if folder.is_symlink() else folder


def _usual_place(variable: str, parent: str) -> Path | None:
    """Where a process that lacks an XDG variable looks, if ours sets it.

    MCP clients, cron and launchd start programs with few variables, so that place must lead to the
    chosen one. With two journals, two agents would be handed the same task.
    """
    if not (chosen := os.environ.get(variable)):
        return None
    home = Path.home()
    if _is_temporary(Path(chosen)) and not _is_temporary(home):
        return None  # a trial must neither capture the real state nor share it
    if sys.platform == "darwin":
        parent = "Library/Application Support"
    return home / parent / "orgagent"


@cache
def _share_state(usual: Path, chosen: Path) -> None:
    if usual.resolve() == chosen.resolve():
        return
    if usual.is_dir() and not usual.is_symlink() and not chosen.exists():
        _link_if_vacant(chosen, usual)
        return
    with suppress(OSError):  # such as a read-only home, or another process that does the same
        private_folder(chosen)
        if usual.is_symlink():
            usual.unlink()
        elif usual.exists():
            usual.rename(usual.with_name(f"orgagent.unused-{datetime.now():%Y%m%d-%H%M%S}"))
    _link_if_vacant(usual, chosen)


def _link_if_vacant(link: Path, target: Path) -> None:
    with suppress(OSError):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)


@cache
def _is_temporary(path: Path) -> bool:
    folders = (os.environ.get("TMPDIR") or "/tmp", "/tmp", "/var/tmp")
    return any(path.resolve().is_relative_to(Path(folder).resolve()) for folder in folders)


def emacs_settings_file() -> Path:
    return state_folder() / "emacs.json"


def daemon_file() -> Path:
    """Locked by the daemon while it runs, and holding the path of its socket."""
    return state_folder() / "daemon.lock"


def cache_folder() -> Path:
    return platformdirs.user_cache_path("orgagent")


def replies_folder() -> Path:
    """Where the replies of models are cached. It is made if need be."""
    return private_folder(private_folder(cache_folder()) / "replies")


def private_folder(folder: Path) -> Path:
    """Make sure that the folder exists and that only this user can enter it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    return folder


def runtime_folder() -> Path:
    """For the socket, whose path may be at most about 100 bytes long."""
    folder = Path(os.environ.get("XDG_RUNTIME_DIR") or "/tmp")
    return folder if folder.is_dir() and len(bytes(folder)) < 70 else Path("/tmp")


def daemon_address() -> str:
    """The socket of the daemon that is running, or of one that was killed; empty if there is neither."""
    try:
        return daemon_file().read_text()
    except OSError:
        return ""


def drop_replies(before: datetime | None) -> int:
    """Remove the cached replies of models, or those from before a time, and count them."""
    dropped = 0
    for reply in (cache_folder() / "replies").glob("*"):
        with suppress(FileNotFoundError):
            if not before or datetime.fromtimestamp(reply.stat().st_mtime) < before:
                reply.unlink()
                dropped += 1
    return dropped
