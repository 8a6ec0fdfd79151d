"""Fit a document of titled sections into a number of tokens.

The essential lines come first. If they are too long they are cut to one common length, and they are
dropped only where even short ones are too many. Optional lines then fill the room that is left. A
footer tells the reader what was left out.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from orgagent.text.tokens import MOST_CHARACTERS_PER_TOKEN, clip, count_tokens

# In tokens.
_FOOTER = 60
_SHORTEST_LINE = 16
_LONGEST_OPTIONAL_LINE = 70


class SectionLine(NamedTuple):
    """One item of a section."""

    section: str
    text: str
    weight: int = 1  # when lines are cut, it keeps this many times the common length


class BudgetedText:
    """A document that starts with its essential lines, and never outgrows its budget."""

    def __init__(self, essentials: list[SectionLine], budget: int) -> None:
        self._budget = budget - _FOOTER
        essentials = list(dict.fromkeys(essentials))
        self._sizes = {line: self._size(line) for line in essentials}
        kept = self._as_many_as_fit(essentials)
        length = _largest(self._budget, lambda length: self._fits(kept, length))
        self._lines = [line._replace(text=clip(line.text, length * line.weight)) for line in kept]

        dropped = _lines_per_section(essentials) - _lines_per_section(kept)
        self.left_out: list[str] = []  # phrases such as "3 from decisions"
        for section, count in dropped.items():
            self._note_dropped(section, count)
        if cut := sum(self._sizes[line] > length * line.weight for line in kept):
            self.left_out.append(f"{cut} cut short")
        self.room = self._budget - count_tokens(self._body())  # in tokens

    def add_optional(
        self, section: str, texts: Iterable[str], count: int, room: int, weight: int = 1
    ) -> None:
        """Add the first of `count` texts, within `room` tokens. The others are never read.

        A text that the document has already is skipped.
        """
        used = _title_cost(section)
        added = 0
        present = {line.text for line in self._lines}
        for text in texts:
            text = clip(text, _LONGEST_OPTIONAL_LINE * weight)
            if text in present:
                count -= 1
                continue
            present.add(text)
            cost = count_tokens(text) + 1  # with its line break
            if used + cost > room:
                break
            self._lines.append(SectionLine(section, text))
            used += cost
            added += 1
        if added:
            self.room -= used
        self._note_dropped(section, count - added)

    def says(self, words: str) -> bool:
        """Whether a line has these words already, however they are wrapped."""
        return any(words in " ".join(line.text.split()) for line in self._lines)

    def render(self) -> str:
        """The document as Markdown, with its footer."""
        if not self.left_out:
            return self._body()
        footer = clip(
            f"\nLeft out: {', '.join(self.left_out)}. A task's own context has more.", _FOOTER - 1
        )
        return f"{self._body()}{footer}\n"

    def _body(self) -> str:
        pieces: list[str] = []
        section = None
        for line in self._lines:
            if line.section != section:
                if pieces:
                    pieces.append("\n")
                section = line.section
                pieces.append(_title(section))
            pieces.append(line.text + "\n")
        return "".join(pieces)

    def _size(self, line: SectionLine) -> int:
        """A line's tokens. What could never fit is not counted, since a body can be huge."""
        return count_tokens(line.text[: MOST_CHARACTERS_PER_TOKEN * self._budget])

    def _as_many_as_fit(self, lines: list[SectionLine]) -> list[SectionLine]:
        """The first lines of each section, as many as fit when all are cut to the shortest."""

        def fits(count: int) -> bool:
            return self._fits(_first_of_each_section(lines, count), _SHORTEST_LINE)

        return _first_of_each_section(lines, _largest(len(lines), fits))

    def _fits(self, lines: list[SectionLine], length: int) -> bool:
        """Whether the lines are within the budget once they are cut to a common length."""
        cost = sum(map(_title_cost, _lines_per_section(lines)))
        for line in lines:
            cost += min(self._sizes[line], length * line.weight) + 1
        return cost <= self._budget

    def _note_dropped(self, section: str, count: int) -> None:
        if count:
            self.left_out.append(f"{count} from {section.lower()}")


def _largest(highest: int, fits: Callable[[int], bool]) -> int:
    """The largest number up to `highest` that fits, by binary search. It is at least 1."""
    fitting = bisect_left(range(1, highest + 1), True, key=lambda number: not fits(number))
    return max(fitting, 1)


def _first_of_each_section(lines: list[SectionLine], count: int) -> list[SectionLine]:
    seen: Counter[str] = Counter()
    kept = []
    for line in lines:
        seen[line.section] += 1
        if seen[line.section] <= count:
            kept.append(line)
    return kept


def _lines_per_section(lines: list[SectionLine]) -> Counter[str]:
    return Counter(line.section for line in lines)


def _title(section: str) -> str:
    return f"## {section}\n"


def _title_cost(section: str) -> int:
    """The tokens of a section's title and of the blank line before it."""
    return count_tokens(_title(section)) + 1
