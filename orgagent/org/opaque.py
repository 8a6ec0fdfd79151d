"""The parts of running text in which Org looks for no other markup, such as maths and URLs."""

import re

# Each is bounded, so that an opening with no end costs little.
_PATTERNS = [
    r"\[\[[^][]+\]",  # a link's target; its description may hold markup
    r"(?<![^\s('\"{-])(?P<mark>[=~])(?=\S).{1,300}?(?<=\S)(?P=mark)(?![^\s.,;:!?'\")}\[\\-])",
    r"(?s:\$\$.{0,2000}?\$\$)",
    r"\$(?![\s,.;$])[^$\n]{0,300}(?:\n[^$\n]{0,300}){0,2}(?<![\s,.])\$(?!\w)",
    r"(?s:\\\(.{0,2000}?\\\))",
    r"(?s:\\\[.{0,2000}?\\\])",
    r"\\[a-zA-Z]{1,40}\*?(?:\[[^][{}\n]{0,300}\]|\{[^{}\n]{0,300}\})+",  # a LaTeX command
    r"\bsrc_[^\s\[{]{1,40}(?:\[[^\n{]{0,300}\])?\{(?:[^{}]|\{[^{}]{0,300}\}){0,1000}+\}",
    r"\bcall_[^\s\[(]{1,80}(?:\[[^]\n]{0,300}\])?\([^)\n]{0,300}\)(?:\[[^]\n]{0,300}\])?",
    r"\{\{\{.{0,300}?\}\}\}",  # a macro
    r"@@[\w-]{1,40}:.{0,300}?@@",  # an export snippet
    r"<<[^<>\n]{1,300}>>",  # a target
    r"<[a-z][\w+-]{0,20}:[^>\n]{1,1000}>",  # a link in angle brackets
    r"\b(?:[a-z][a-z+]{0,20}://|(?:file|mailto|doi):|www\.)\S+",
]
_OPAQUE = re.compile("|".join(_PATTERNS))
_ENVIRONMENT = re.compile(r"^[ \t]*\\begin\{([A-Za-z0-9*]+)\}", re.MULTILINE)
_NOT_A_LINE_END = re.compile(r"[^\n]")


def blanked(text: str) -> str:
    """The text with each opaque part overwritten by dots, so that positions and lines stay."""
    if "\\begin{" in text:
        text = _without_environments(text)
    return _OPAQUE.sub(lambda found: _dots(found[0]), text)


def _dots(text: str) -> str:
    return _NOT_A_LINE_END.sub(".", text)


def _without_environments(text: str) -> str:
    pieces = []
    position = 0
    unclosed = set()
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
