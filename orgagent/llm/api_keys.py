"""Get a provider's API key, from the user's command or from the environment."""

import os
import shlex
import subprocess
import threading
from functools import cache

from orgagent.errors import ModelUnavailable

_COMMAND_SECONDS = 120  # it may ask for a passphrase

# Calls run in several threads, and the command must not prompt once for each.
_command_lock = threading.Lock()


def api_key(command: str | None, variable: str) -> str:
    """The key that `command` prints, or else the one in `variable`. It may be empty."""
    if command:
        with _command_lock:
            key = _first_line_of(command)
    else:
        key = os.environ.get(variable, "").strip()
    # The HTTP library would refuse such a header, and quote it in its error.
    if not (key.isascii() and key.isprintable()):
        raise ModelUnavailable("the API key holds characters that no key has", "copy it again")
    return key


@cache
def _first_line_of(command: str) -> str:
    """Run a command once. Only its first line counts, since `pass show` prints notes below."""
    try:
        done = subprocess.run(
            shlex.split(command),
            capture_output=True,
            text=True,
            timeout=_COMMAND_SECONDS,
            check=True,
            stdin=subprocess.DEVNULL,
        )
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise ModelUnavailable(
            f"`key_command` failed ({type(error).__name__})", "try it in a shell"
        ) from None
    return done.stdout.partition("\n")[0].strip()
