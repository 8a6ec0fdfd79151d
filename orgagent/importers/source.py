"""Read a file for `import` as XML or s-expressions, with line numbers and within fixed limits."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, cast
from xml.etree.ElementTree import Element, ParseError, TreeBuilder
from xml.parsers.expat import ErrorString

import sexpdata
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from orgagent.errors import OrgagentError
from orgagent.workspace.disk import DiskFile

MAX_MEGABYTES = 8
MAX_BYTES = MAX_MEGABYTES * 2**20
MAX_DEPTH = 64
_MOST_DIGITS = 8
_TOO_DEEP = (
    f"this is nested deeper than the limit of {MAX_DEPTH} levels",
    "move a part into a procedure of its own",
)

_DECLARED_ENCODING = re.compile(
    rb"""<\?xml[^>]{1,80}encoding\s*=\s*["'](?!utf)([\w.-]+)""", re.IGNORECASE
)
_COMMENT = re.compile(r";.*")
_FOREIGN_TO_LISP = re.compile(r"[^\w\s()?:=<>+*/.#-]")


@dataclass(frozen=True)
class Source:
    """One file to be imported."""

    path: Path
    text: str
    sha256: str

    def error(self, cause: str, hint: str = "", line: int | None = None) -> OrgagentError:
        """Make an error that points into this file."""
        return OrgagentError(cause, hint, self.path, line)

    @property
    def is_xml(self) -> bool:
        return self.text.lstrip().startswith("<")


def read_source(path: Path) -> Source:
    """Read a file in the encoding that it declares, or else as an Org file would be read."""
    file = DiskFile(path)
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise OrgagentError(
            f"the file is over the import limit of {MAX_MEGABYTES} MB", "split it", path
        )
    data = file.read_bytes()
    if data is None:
        raise OrgagentError("there is no such file", "check the path", path)
    declared = _DECLARED_ENCODING.match(data)
    try:
        text = data.decode(declared[1].decode()) if declared else file.read().text
    except (UnicodeError, LookupError):
        raise OrgagentError(
            "this is not in the encoding that it declares", "save it as UTF-8", path, 1
        ) from None
    return Source(path, text.removeprefix("\ufeff"), sha256(data).hexdigest())


class XmlNode(Element):
    """An XML element that knows its line."""

    line = 0

    @property
    def kind(self) -> str:
        """Its tag without the namespace."""
        return self.tag.rpartition("}")[2]

    @property
    def children(self) -> list["XmlNode"]:
        return [child for child in self if isinstance(child, XmlNode)]

    @property
    def subtree(self) -> list["XmlNode"]:
        """It and all the elements under it, in document order."""
        return [each for each in self.iter() if isinstance(each, XmlNode)]


def read_xml(source: Source) -> XmlNode:
    """Parse XML, refusing entities, document types and deep nesting."""

    class Builder(TreeBuilder):
        """Notes each element's line and limits the depth."""

        depth = 0

        def start(self, tag: Any, attributes: Any) -> Any:
            node: Any = super().start(tag, attributes)
            node.line = expat.CurrentLineNumber
            self.depth += 1
            if self.depth > MAX_DEPTH:
                raise source.error(*_TOO_DEEP, node.line)
            return node

        def end(self, tag: Any) -> Any:
            self.depth -= 1
            return super().end(tag)

    parser = DefusedXMLParser(target=Builder(element_factory=XmlNode), forbid_dtd=True)
    expat = parser.parser
    try:
        parser.feed(source.text)
        return cast(XmlNode, parser.close())
    except DefusedXmlException:
        raise source.error(
            "XML entities and document types are refused",
            "remove the DOCTYPE",
            expat.CurrentLineNumber,
        ) from None
    except ParseError as error:
        raise source.error(
            f"this is not well-formed XML: {ErrorString(error.code)}",
            "fix it there",
            error.position[0],
        ) from None


class Form(list["Form | str"]):
    """A parenthesised list. Its atoms are strings in lower case."""

    line = 0

    @property
    def head(self) -> str:
        """Its first item if that is an atom, and otherwise empty."""
        return self[0] if self and isinstance(self[0], str) else ""

    def quoted_head(self) -> str:
        """Name the form in an error message."""
        return repr(self.head) if self.head else quoted(self)

    def __str__(self) -> str:
        return f"({' '.join(map(str, self))})"


def quoted(item: Form | str) -> str:
    """Show the beginning of an item in an error message."""
    return repr(str(item)[:40])


def read_count(text: str) -> int | None:
    """Read a whole number of a modest size, or return None."""
    if text.isdecimal() and len(text) <= _MOST_DIGITS:
        return int(text)
    return None


def read_forms(source: Source) -> Form:
    """Parse s-expressions, and return a list of the top-level ones."""
    text = _COMMENT.sub("", source.text)
    line_ends = [found.end() for found in re.finditer("\n", text)]

    def line_at(position: int) -> int:
        return bisect_right(line_ends, position) + 1

    # Strings, quotes and brackets mean something to sexpdata, and nothing in these notations.
    if foreign := _FOREIGN_TO_LISP.search(text):
        raise source.error(
            f"the character {foreign[0]!r} cannot stand here", "remove it", line_at(foreign.start())
        )

    class Parser(sexpdata.Parser):  # type: ignore[misc]
        """Makes lower-case atoms and `Form`s, and reports unbalanced parentheses by line."""

        depth = -1

        def atom(self, token: str) -> str:
            return token.lower()

        def parse_sexp(self, start: int) -> tuple[int, Form]:
            self.depth += 1
            if self.depth > MAX_DEPTH:
                raise source.error(*_TOO_DEEP, line_at(start))
            end, items = super().parse_sexp(start)
            if self.depth and end == len(text):
                raise source.error(
                    "this parenthesis is never closed", "add a `)`", line_at(start - 1)
                )
            if not self.depth and end < len(text):
                raise source.error("this parenthesis closes nothing", "remove a `)`", line_at(end))
            self.depth -= 1
            form = Form(items)
            form.line = line_at(start - 1)
            return end, form

    forms: Form = Parser(re.sub(r"\s", " ", text)).parse()
    return forms
