"""Pick the lines of a failed command's output that say what went wrong.

Test runners and compilers end with a tally, and print the error itself further up.
"""

import re

_TERMINAL_ESCAPE = re.compile(r"\x1b\[[0-?]{0,40}[ -/]{0,4}[@-~]")
_ERROR = re.compile(
    r"(?:Error|Exception)\b(?::|$)"  # an exception's name
    r"|^E {2,}\S"  # pytest
    r"|^(?:--- )?(?:ERROR|FAIL)\b|^not ok\b"
    r"|(?i:\b(?:error|fatal|panic)(?:\[\w+\]| \w+\d)?:)|\bpanicked at\b"
    r"|^(?i:expected|received|actual|left|right|got|want)\b.{0,10}:"
    r"|^\S+\.\w+:\d+:(?:\d+:)? (?!in |warning|note)\S"
)
_TRACEBACK_FRAME = re.compile(r'File ".+", line \d+')
_LINE_CHARACTERS = 200
_ERROR_CHARACTERS = 500
_LAST_LINES = 3


def output_lines(output: str) -> list[str]:
    """The lines that are not blank, without colours or indentation."""
    lines = _TERMINAL_ESCAPE.sub("", output).splitlines()
    return [line.strip() for line in lines if line.strip()]


def error_excerpt(out: str, err: str) -> str:
    """The first errors and the last line, or else the end of both streams, on one line."""
    out_lines = output_lines(out)
    err_lines = output_lines(err)
    lines = out_lines + err_lines
    if errors := _first_errors(lines):
        return " / ".join(dict.fromkeys([*errors, lines[-1][:_LINE_CHARACTERS]]))
    ending = out_lines[-_LAST_LINES:] + err_lines[-_LAST_LINES:]
    return " / ".join(ending)[-_ERROR_CHARACTERS:]


def _first_errors(lines: list[str]) -> list[str]:
    """The first come first, since later errors often follow from them."""
    errors: list[str] = []
    innermost_frame = ""
    for whole_line in lines:
        line = whole_line[:_LINE_CHARACTERS]
        if _TRACEBACK_FRAME.match(line):
            innermost_frame = line
        elif _ERROR.search(line) and line not in errors:
            errors += [innermost_frame, line] if innermost_frame else [line]
            innermost_frame = ""
            if sum(map(len, errors)) > _ERROR_CHARACTERS:
                break
    return errors
