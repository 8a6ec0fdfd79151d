"""Where orgagent keeps its own files."""

import os
import sys
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path

import platformdirs

# This file is in the state folder while a change is being written, and after one was interrupted.
INTENT = "intent"

_GROUP_AND_OTHERS = 0o077
_MAX_RUNTIME_FOLDER = 70  # bytes; the rest of a socket's path is for its name


def expanded(name: str) -> Path:
    """A path that the user typed. As in a shell, `~name` stays if there is no such user."""
    return Path(os.path.expanduser(name))  # noqa: PTH111  # Path.expanduser raises


def config_file() -> Path:
    """The path of config.toml, which need not exist."""
    if named := os.environ.get("ORGAGENT_CONFIG"):
        return Path(named)
    folder = platformdirs.user_config_path("orgagent")
    if folder.is_dir():
        default = _default_folder("XDG_CONFIG_HOME", ".config")
        if default:
            _link_if_vacant(default, folder)
    return folder / "config.toml"


def state_folder() -> Path:
    """The folder of the journal, the locks and what Emacs has told."""
    folder = platformdirs.user_state_path("orgagent")
    if default := _default_folder("XDG_STATE_HOME", ".local/state"):
        _share_state(default, folder)
    return folder.resolve() if folder.is_symlink() else folder


def _default_folder(variable: str, parent: str) -> Path | None:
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
def _share_state(default: Path, chosen: Path) -> None:
    """Make both paths lead to one folder. Of two journals, a stray one is set aside."""
    if default.resolve() == chosen.resolve():
        return
    if default.is_dir() and not default.is_symlink() and not chosen.exists():
        _link_if_vacant(chosen, default)
        return
    if not default.is_symlink() and (default / "daemon.lock").exists():
        return  # a daemon has run there, so it is the user's own and no stray journal
    with suppress(OSError):  # such as a read-only home, or another process that does the same
        private_folder(chosen)
        if default.is_symlink():
            default.unlink()
        elif default.exists():
            default.rename(default.with_name(f"orgagent.unused-{datetime.now():%Y%m%d-%H%M%S}"))
    _link_if_vacant(default, chosen)


def _link_if_vacant(link: Path, target: Path) -> None:
    with suppress(OSError):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)


@cache
def _is_temporary(path: Path) -> bool:
    folders = (os.environ.get("TMPDIR") or "/tmp", "/tmp", "/var/tmp")
    return any(path.resolve().is_relative_to(Path(folder).resolve()) for folder in folders)


def emacs_settings_file() -> Path:
    """Where `emacs_setups` stores each Emacs's agenda files and Org options."""
    return state_folder() / "emacs.json"


def daemon_file() -> Path:
    """Locked by the daemon while it runs, and holding the path of its socket."""
    return state_folder() / "daemon.lock"


def cache_folder() -> Path:
    """The folder of files that can be deleted at any time."""
    return platformdirs.user_cache_path("orgagent")


def replies_folder() -> Path:
    """Where the replies of models are cached. It is made if need be."""
    return private_folder(private_folder(cache_folder()) / "replies")


def private_folder(folder: Path) -> Path:
    """Make sure that the folder exists and that only this user can enter it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & _GROUP_AND_OTHERS:
        folder.chmod(0o700)
    return folder


def runtime_folder() -> Path:
    """The folder for the daemon's socket, whose path may be at most about 100 bytes long."""
    folder = Path(os.environ.get("XDG_RUNTIME_DIR") or "/tmp")
    if folder.is_dir() and len(bytes(folder)) < _MAX_RUNTIME_FOLDER:
        return folder
    return Path("/tmp")


def daemon_address() -> str:
    """The socket of the running daemon, or of one that was killed; empty if there is neither."""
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
