"""Where orgagent keeps its own files."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import platformdirs

INTENT = "intent"  # in the state folder while a change is being written, and after one was interrupted


def config_file() -> Path:
    return Path(os.environ.get("ORGAGENT_CONFIG") or platformdirs.user_config_path("orgagent") / "config.toml")


def state_folder() -> Path:
    return platformdirs.user_state_path("orgagent")


def emacs_settings_file() -> Path:
    return state_folder() / "emacs.json"


def daemon_file() -> Path:
    """Locked by the daemon while it runs, and holding the path of its socket."""
    return state_folder() / "daemon.lock"


def cache_folder() -> Path:
    return platformdirs.user_cache_path("orgagent")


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
