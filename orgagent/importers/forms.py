"""The syntax that PDDL, HDDL and Golog share: names, keyword options and typed lists."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NoReturn

from orgagent.importers.receipt import ReceiptWriter
from orgagent.importers.source import Form, quoted
from orgagent.text.words import counted

Typed = dict[str, tuple[str, ...]]  # names, each with its types

_NAME = re.compile(r"\w[\w-]*")
VARIABLE = re.compile(r"\?[^\W\d][\w-]*")


def has_head(item: Form | str, head: str) -> bool:
    """Whether the item is a list that begins with this atom."""
    return isinstance(item, Form) and item.head == head


class FormReader:
    """Takes forms apart, with an error at the right line for one of the wrong shape.

    An atom does not know its line, so the form that it is `inside` is passed with it.
    """

    def __init__(self, receipt: ReceiptWriter) -> None:
        self.receipt = receipt  # that of the file being read

    def fail(self, form: Form, cause: str, hint: str = "") -> NoReturn:
        """Stop the import with an error at the form's line."""
        raise self.receipt.source.error(cause, hint, form.line)

    def form(self, item: Form | str, inside: Form) -> Form:
        """Require an item to be a list."""
        if isinstance(item, str):
            self.fail(inside, f"expected a list in parentheses but found {quoted(item)}")
        return item

    def operands(self, form: Form, count: int | None = None) -> list[Form | str]:
        """Return what follows the head, which must be `count` items if that is given."""
        operands = form[1:]
        if count is not None and len(form) - 1 != count:
            wanted = counted(count, "argument")
            self.fail(form, f"`{form.head}` takes {wanted}, not {len(operands)}")
        return operands

    def forms(self, form: Form, count: int | None = None) -> list[Form]:
        """Return the operands, which must all be lists."""
        return [self.form(item, form) for item in self.operands(form, count)]

    def conjuncts(self, form: Form) -> Iterator[Form]:
        """Yield the members of a conjunction, which may be empty or lack its `and`."""
        if form.head == "and":
            for part in self.forms(form):
                yield from self.conjuncts(part)
        elif form:
            yield form

    def name(self, item: Form | str, inside: Form, pattern: re.Pattern[str] = _NAME) -> str:
        """Require an item to be a name, or with that pattern, a variable."""
        if not isinstance(item, str) or not pattern.fullmatch(item):
            wanted = "a name" if pattern is _NAME else "a ?variable"
            self.fail(inside, f"expected {wanted} but found {quoted(item)}")
        return item

    def title(self, form: Form) -> str:
        """Return the name that a form such as `(:action NAME ...)` defines."""
        return self.name(form[1] if len(form) > 1 else "", form)

    def options(self, form: Form, known: Collection[str], start: int = 2) -> dict[str, Form]:
        """Read `:keyword (value)` pairs. A known keyword that is absent gets an empty list."""
        items = form[start:]
        if len(items) % 2:
            self.fail(form, f"a keyword of this `{form.head}` has no value")
        found = {key: Form() for key in known}
        seen = set()
        for key, value in zip(items[::2], items[1::2], strict=True):
            if not isinstance(key, str) or key in seen:
                self.fail(form, f"expected a new keyword but found {quoted(key)}")
            seen.add(key)
            if key in known:
                found[key] = self.form(value, form)
            else:
                self.receipt.lose(form, "this keyword is not known", construct=key)
        return found

    def typed(
        self, items: Sequence[Form | str], inside: Form, pattern: re.Pattern[str] = _NAME
    ) -> Typed:
        """Read a typed list such as `a b - t c`. A name that comes twice has both types."""
        found: Typed = {}
        untyped: list[str] = []
        rest = iter(items)
        for item in rest:
            if isinstance(item, Form) or not item.startswith("-"):
                name = self.name(item, inside, pattern)
                untyped.append(name)
                found.setdefault(name, ())
                continue
            # The type may follow its dash with no space.
            types = self._type_names(item[1:] or next(rest, ""), inside)
            for name in untyped:
                found[name] += tuple(each for each in types if each not in found[name])
            untyped = []
        return found

    def _type_names(self, item: Form | str, inside: Form) -> list[str]:
        """Read a type or an `(either ...)`. Everything is an `object`, so that is left out."""
        items = item[1:] if has_head(item, "either") else [item]
        return [self.name(each, inside) for each in items if each != "object"]
