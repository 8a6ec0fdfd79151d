"""Turn a file's bytes into text and back, with the letters that Emacs shows and every byte kept.

A byte-order mark or a `coding:` line decides the encoding. Without either, chardet does.

Where the encoding is declared, Emacs keeps a byte that is no letter in it as a character of its
own. So do we, at the end of the last private-use plane: unlike Python's surrogate escapes, those
characters can go into JSON and the journal.
"""

import codecs
import re
from pathlib import Path
from typing import NamedTuple

from orgagent.errors import OrgagentError, Refused
from orgagent.org.file_variables import HEAD_SIZE, TAIL_SIZE, declared_coding

STRAY_BYTE = re.compile("[\U0010ff80-\U0010ffff]")
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_ESCAPE_TO_STRAY = 0x10FF80 - 0xDC80

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Emacs's names that Python lacks, or takes for something else, once `_LANGUAGE` is taken off.
_LANGUAGE = re.compile(
    r"^(?:mule|iso(?=-latin)|(?:chinese|japanese|korean|cyrillic|thai)(?!-iso))-",
)
_PYTHON_NAMES = {
    "utf-8-auto": "utf-8",
    "utf-8-emacs": "utf-8",
    "utf-8-with-signature": "utf-8",
    "prefer-utf-8": "",
    "latin-0": "iso8859-15",
    "koi8": "koi8-r",
    "cp878": "koi8-r",
    "alternativnyj": "cp866",
    "cyrillic-iso-8bit": "iso8859-5",
    "greek-iso-8bit": "iso8859-7",
    "hebrew-iso-8bit": "iso8859-8",
    "chinese-iso-8bit": "gb2312",
    "euc-china": "gb2312",
    "cn-gb": "gb2312",
    "cn-gb-2312": "gb2312",
    "cn-big5": "big5",
    "windows-936": "gbk",
    "japanese-iso-8bit": "euc-jp",
    "euc-japan": "euc-jp",
    "junet": "iso2022-jp",
    "korean-iso-8bit": "euc-kr",
    "euc-korea": "euc-kr",
    "th-tis620": "tis-620",
}
# Windows-949 and Windows-874 read these alike, and can hold more letters.
_SUBSETS = ("euc_kr", "tis-620")
_ASCII_SAMPLE = "# -*- coding: \\ +\n"


class Format(NamedTuple):
    """How a file stores its text: the encoding and the line ends."""

    encoding: str = "utf-8"
    newline: str = "\n"
    declared: bool = False  # by a byte-order mark or a `coding:` line

    @property
    def is_guessed(self) -> bool:
        """Whether it is a code page that nothing in the file names."""
        return not self.declared and not self.encoding.startswith(("utf-8", "utf-16"))

    def encode(self, text: str) -> bytes:
        """The bytes to store for a text whose line ends are line feeds."""
        text = text.replace("\n", self.newline)
        if self.encoding == "utf-16-be":
            text = "\ufeff" + text  # Python's codec leaves the byte-order mark to us
        if not self.declared:
            return text.encode(self.encoding)
        text = STRAY_BYTE.sub(lambda found: chr(ord(found[0]) - _ESCAPE_TO_STRAY), text)
        return text.encode(self.encoding, "surrogateescape")

    def decode(self, data: bytes) -> str:
        """The text of stored bytes, which `encode` turns back into them."""
        text = data.decode(self.encoding, "surrogateescape" if self.declared else "strict")
        if self.declared:
            text = _ESCAPED_BYTE.sub(lambda found: chr(ord(found[0]) + _ESCAPE_TO_STRAY), text)
        if self.encoding == "utf-16-be":
            text = text.removeprefix("\ufeff")
        return text.replace(self.newline, "\n")


class Decoded(NamedTuple):
    """A file's text, and the format in which to write it back."""

    text: str
    format: Format


def decoded(data: bytes, path: Path) -> Decoded:
    """The text of a file, with line feeds for line ends."""
    declared = _declared_encoding(data)
    format = Format(declared or _detected_encoding(data), declared=bool(declared))
    try:
        text = format.decode(data)
    except (UnicodeError, LookupError):
        cause = "this is not text in any one encoding"
        raise OrgagentError(cause, "save it as UTF-8", path) from None
    newline = _newline(text)
    return Decoded(text.replace(newline, "\n"), format._replace(newline=newline))


def encoded(text: str, format: Format, path: Path) -> bytes:
    """The bytes to write to a file. A character that its encoding lacks is refused."""
    try:
        return format.encode(text)
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        cause = f"{format.encoding} cannot hold {character!r}"
        raise Refused(cause, "save the file as UTF-8", path) from None


def encoding_named_in(text: str) -> str | None:
    """Python's name for the coding that a text declares. As in Emacs, an unknown one is ignored."""
    coding = _LANGUAGE.sub("", (declared_coding(text) or "").lower())
    name = _PYTHON_NAMES.get(coding, coding.replace("latin-", "latin"))
    try:
        # The line was read as ASCII, so an encoding that spells it otherwise is not the file's.
        if name and _ASCII_SAMPLE.encode(name) == _ASCII_SAMPLE.encode():
            return codecs.lookup(name).name
    except (LookupError, ValueError):
        pass
    return None


def _declared_encoding(data: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return encoding
    ends = data
    if len(data) > HEAD_SIZE + TAIL_SIZE:  # Emacs looks for `coding:` only at the two ends
        ends = data[:HEAD_SIZE] + data[-TAIL_SIZE:]
    return encoding_named_in(ends.decode("latin-1").replace("\r", "\n"))


def _detected_encoding(data: bytes) -> str:
    if data.isascii():  # there is nothing to decide, and a letter added later must be UTF-8
        return "utf-8"
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(data, encoding_era=era, max_bytes=len(data), exclude_encodings=_SUBSETS)
    return (found["encoding"] or "unknown").lower()


def _newline(text: str) -> str:
    """As in Emacs, a file with mixed line ends keeps its carriage returns in the text."""
    if "\r" not in text:
        return "\n"
    if "\n" not in text:
        return "\r"
    if text.count("\r\n") == text.count("\n"):
        return "\r\n"
    return "\n"
