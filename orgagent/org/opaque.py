"""The markup inside which Org looks for no other markup, such as verbatim text, maths and URLs.

Every pattern is bounded, so that an opening with no end costs little.
"""

import re


def _verbatim(character: str) -> str:
    """The pattern of =verbatim= and ~code~, given that of one character inside them."""
    opening = r"""(?<![^\s('"{-])(?P<mark>[=~])(?=\S)"""
    closing = r"""(?<=\S)(?P=mark)(?![^\s.,;:!?'")}\[\\-])"""
    return f"{opening}(?:{character}){{1,500}}?{closing}"


VERBATIM_IN_LINE = _verbatim(".")
# It may run on over a line break, but not into the next paragraph, item or table row.
VERBATIM_IN_PARAGRAPH = _verbatim(r".|\n(?![ \t]*(?:[\n:|#]|[-+] ))")
INLINE_SOURCE = r"\bsrc_[^\s\[{]{1,40}(?:\[[^\n{]{0,500}\])?\{(?:[^{}]|\{[^{}]{0,300}\}){0,1000}+\}"
MACRO = r"\{\{\{.{0,500}?\}\}\}"
EXPORT_SNIPPET = r"@@[\w-]{1,40}:.{0,500}?@@"

_PATTERNS = [
    r"\[\[[^][]+\]",  # a link's target; its description may hold markup
    VERBATIM_IN_LINE,
    # Maths, in its four spellings.
    r"(?s:\$\$.{0,2000}?\$\$)",
    r"\$(?![\s,.;$])[^$\n]{0,300}(?:\n[^$\n]{0,300}){0,2}(?<![\s,.])\$(?!\w)",
    r"(?s:\\\(.{0,2000}?\\\))",
    r"(?s:\\\[.{0,2000}?\\\])",
    r"\\[a-zA-Z]{1,40}\*?(?:\[[^][{}\n]{0,300}\]|\{[^{}\n]{0,300}\})+",  # a LaTeX command
    INLINE_SOURCE,
    r"\bcall_[^\s\[(]{1,80}(?:\[[^]\n]{0,300}\])?\([^)\n]{0,300}\)(?:\[[^]\n]{0,300}\])?",
    MACRO,
    EXPORT_SNIPPET,
    r"<<[^<>\n]{1,300}>>",  # a target
    r"<[a-z][\w+-]{0,20}:[^>\n]{1,1000}>",  # a link in angle brackets
    r"\b(?:[a-z][a-z+]{0,20}://|(?:file|mailto|doi):|www\.)\S+",  # a bare link
]
_OPAQUE = re.compile("|".join(_PATTERNS))
_ENVIRONMENT = re.compile(r"^[ \t]*\\begin\{([A-Za-z0-9*]+)\}", re.MULTILINE)
_NOT_A_LINE_END = re.compile(r"[^\n]")


def blanked(text: str) -> str:
    """The text with each opaque part overwritten by dots, so that positions and lines stay."""
    if "\\begin{" in text:
        text = _blank_environments(text)
    return _OPAQUE.sub(lambda found: _dots(found[0]), text)


def _dots(text: str) -> str:
    return _NOT_A_LINE_END.sub(".", text)


def _blank_environments(text: str) -> str:
    """Overwrite the inside of each LaTeX environment."""
    pieces = []
    position = 0
    unclosed = set()  # so that the search for a missing end is made only once
    for opening in _ENVIRONMENT.finditer(text):
        name = opening[1]
        if opening.start() < position or name in unclosed:
            continue
        end = text.find(f"\\end{{{name}}}", opening.end())
        if end < 0:
            unclosed.add(name)
            continue
        pieces += [text[position : opening.end()], _dots(text[opening.end() : end])]
        position = end
    return "".join(pieces) + text[position:]
