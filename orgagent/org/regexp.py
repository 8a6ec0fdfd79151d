"""Emacs regular expressions, as matches and tag groups hold them."""

import re

_TOKEN = re.compile(r"\\.|[()|]|\[:\w+:\]")
_IN_PYTHON = {
    "\\(": "(",
    "\\)": ")",
    "\\|": "|",
    "(": "\\(",
    ")": "\\)",
    "|": "\\|",
    "\\<": "\\b",
    "\\>": "\\b",
    "\\`": "\\A",
    "\\'": "\\Z",
    "[:alpha:]": "a-zA-Z",
    "[:digit:]": "0-9",
    "[:alnum:]": "\\w",
}


def compile_regexp(source: str) -> re.Pattern[str]:
    """Compile a regexp in Emacs's syntax. Like Org's matches, it ignores letter case."""
    translated = _TOKEN.sub(lambda token: _IN_PYTHON.get(token[0], token[0]), source)
    return re.compile(translated, re.IGNORECASE)
