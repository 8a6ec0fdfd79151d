"""Run the Emacs regexps in Org match strings, blockers and tag groups, with a time limit.

They come from the user's files, and a regexp can take exponential time. Each search has an
allowance that is ample for an ordinary regexp. Time beyond that comes from two reserves: one that
all regexps share, and a small one for each regexp. A regexp that needs more than is left is never
run again. Quick searches and idle time refill the reserves.
"""

import math
import re
from functools import lru_cache
from time import monotonic, thread_time
from typing import TYPE_CHECKING

from orgagent.errors import OrgagentError

if TYPE_CHECKING:
    import regex

# In seconds of processor time.
_SHARED_RESERVE = 1.0
_OWN_RESERVE = 0.01
_ALLOWANCE = 50e-6
_REFILL_SECONDS = 60  # of the clock, in which an empty reserve fills up

_MOST_COPIES = 100_000  # the library writes out counted repeats, and its time limit starts later

_SET = r"\[\^?+\]?+(?:\[:\w+:\]|[^]])*+\]"
_COUNT = r"\\\{(\d*)(,\d*)?\\\}"
_TOKEN = re.compile(rf"{_SET}|{_COUNT}|\\\(\?\d*:|\\[sScC_].|\\.|[*+?]+|.", re.DOTALL)
_SET_MEMBER = re.compile(r"\[:\w+:\]|.", re.DOTALL)
# A repeated group that holds one repeated item, and besides that only what may be left out.
_ITEM = rf"(?:{_SET}|\\[sS].|\\[^()|]|[^\\[])"
_NESTED_REPEAT = re.compile(rf"\\\((?:\?:)?(?:{_ITEM}\?)*+{_ITEM}[+*](?:{_ITEM}[?*])*+\\\)[+*]")

_WORD_CHARACTERS = r"\p{L}\p{M}\p{N}$%'"
_STARTS = ("", "\\(", "\\(?:", "\\|")
_ENDS = ("", "\\)", "\\|")


class SlowRegexp(OrgagentError):
    """A regexp has used up its time."""

    def __init__(self, source: str) -> None:
        super().__init__(f"the regexp {{{source}}} takes too long", "make it simpler")


class _Reserve:
    """Processor time that searches may draw on."""

    def __init__(self, seconds: float) -> None:
        self._full = self._left = seconds
        self._drawn_at = monotonic()

    @property
    def left(self) -> float:
        refill = self._full * (monotonic() - self._drawn_at) / _REFILL_SECONDS
        return min(self._left + refill, self._full)

    def draw(self, seconds: float) -> None:
        """Take time out, or put it back if it is negative."""
        self._left = max(self.left - seconds, 0)
        self._drawn_at = monotonic()


_shared_reserve = _Reserve(_SHARED_RESERVE)


class Regexp:
    """A compiled regexp with a limit on its time. Like Org's matches, it ignores letter case."""

    def __init__(self, source: str, in_tags: bool) -> None:
        import regex

        self.source = source
        self._reserve = _Reserve(_OWN_RESERVE)
        self._given_up = False
        try:
            flags = regex.IGNORECASE | regex.MULTILINE
            self._pattern = regex.compile(_translate(source, in_tags), flags)
        except (regex.error, ValueError, OverflowError, RecursionError) as error:
            cause = str(error).partition(" at position")[0]  # a position in our translation
            raise OrgagentError(f"cannot read the regexp {{{source}}}: {cause}") from None

    def search(self, text: str) -> "regex.Match[str] | None":
        """The first match in the text. Raises `SlowRegexp` once its time is used up."""
        if self._given_up:
            raise SlowRegexp(self.source)
        limit = _ALLOWANCE + self._reserve.left + _shared_reserve.left
        started = thread_time()
        try:
            # The library counts the time of all threads, so the others wait.
            return self._pattern.search(text, timeout=limit, concurrent=False)
        except TimeoutError:
            self._given_up = True
            raise SlowRegexp(self.source) from None
        finally:
            overrun = thread_time() - started - _ALLOWANCE
            self._reserve.draw(overrun)
            _shared_reserve.draw(overrun)


@lru_cache(maxsize=4096)
def compile_regexp(source: str, in_tags: bool = False) -> Regexp:
    """Compile a regexp in Emacs's syntax. In tags, `_` and `@` are part of a word."""
    return Regexp(source, in_tags)


def nested_repeat(text: str) -> str | None:
    """A part such as `\\(\\w+ ?\\)+`, on which Emacs's own search can take exponential time."""
    found = _NESTED_REPEAT.search(text)
    return found[0] if found else None


def _translate(source: str, in_tags: bool) -> str:
    """Rewrite an Emacs regexp in the syntax of the `regex` library."""
    least_counts = [int(least or 1) or 1 for least, _ in re.findall(_COUNT, source)]
    if math.prod(least_counts) > _MOST_COPIES:
        raise ValueError("its counts are too large")
    special = _special_tokens(in_tags)
    tokens = [found[0] for found in _TOKEN.finditer(source)]
    parts = []
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if token == "^":
            parts.append("^" if before in _STARTS else r"\^")
        elif token == "$":
            parts.append("$" if after in _ENDS else r"\$")
        elif token[0] in "*+?":
            parts.append(_repeat(token, is_first=before in (*_STARTS, "^")))
        else:
            parts.append(special.get(token) or _ordinary(token))
    return "".join(parts)


@lru_cache
def _special_tokens(in_tags: bool) -> dict[str, str]:
    """The translations that need no context. Words and symbols are as in Org's syntax table."""
    characters = _WORD_CHARACTERS + ("_@" if in_tags else "")
    word, other = f"[{characters}]", f"[^{characters}]"
    start, end = f"(?<!{word})(?={word})", f"(?<={word})(?!{word})"
    symbol = f"[{characters}_&*+/<=>|-]"
    return {
        ".": ".",
        "\\(": "(",
        "\\(?:": "(?:",
        "\\)": ")",
        "\\|": "|",
        "\\`": r"\A",
        "\\'": r"\Z",
        "\\<": start,
        "\\>": end,
        "\\b": f"(?:{start}|{end})",
        "\\B": f"(?!{start}|{end})",
        "\\_<": f"(?<!{symbol})(?={symbol})",
        "\\_>": f"(?<={symbol})(?!{symbol})",
        **dict.fromkeys(("\\w", "\\sw"), word),
        **dict.fromkeys(("\\W", "\\Sw"), other),
        **dict.fromkeys(("\\s-", "\\s "), r"\s"),
        **dict.fromkeys(("\\S-", "\\S "), r"\S"),
    }


def _repeat(operators: str, is_first: bool) -> str:
    """Emacs joins a run of repeat operators into one, and takes a leading one literally."""
    first, rest = operators[0], operators[1:]
    if is_first and not rest:
        return re.escape(first)
    if is_first:
        return re.escape(first) + _repeat(rest, is_first=False)
    # A later `?` makes the repeat lazy. Two different repeats together allow any number.
    repeats = {first, *rest.replace("?", "")}
    joined = first if len(repeats) == 1 else "*"
    return joined + "?" if "?" in rest else joined


def _ordinary(token: str) -> str:
    """Translate a set, a count, a back reference or a literal character."""
    if token in ("[", "\\", "\\{"):
        raise ValueError(f"{token} is unfinished")
    if token[0] == "[":
        return _set(token)
    if count := re.fullmatch(_COUNT, token):
        return f"{{{count[1] or 0}{count[2] or ''}}}"
    if re.fullmatch(r"\\[1-9]", token):
        return f"(?:{token})"
    if len(token) > 2:
        raise ValueError(f"only Emacs can evaluate {token}")
    return re.escape(token[-1])


def _set(token: str) -> str:
    """In Emacs a backslash between brackets stands for itself."""
    members = _SET_MEMBER.findall(token[1:-1])
    escaped = [f"\\{member}" if member in ("\\", "[", "]") else member for member in members]
    return f"[{''.join(escaped)}]".replace("[:nonascii:]", "[:^ascii:]")
