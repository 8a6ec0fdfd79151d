"""Hunks as a unified diff."""

from collections.abc import Iterator, Sequence

from orgagent.org.hunks import Hunk, inverted, line_count, split_lines

CONTEXT = 3


def unified(old: str, new: str, hunks: Sequence[Hunk]) -> str:
    """The `@@` sections. Lines come from the two texts, which may be spelt as on disk."""
    old_lines, new_lines = split_lines(old), split_lines(new)
    spans = [
        (
            hunk.start,
            hunk.start + line_count(hunk.old),
            back.start,
            back.start + line_count(back.old),
        )
        for hunk, back in zip(hunks, inverted(hunks), strict=True)
    ]
    groups: list[list[tuple[int, int, int, int]]] = []
    for span in spans:
        if groups and span[0] - groups[-1][-1][1] <= 2 * CONTEXT:
            groups[-1].append(span)
        else:
            groups.append([span])
    return "".join(line for group in groups for line in _section(old_lines, new_lines, group))


def _section(
    old: list[str], new: list[str], spans: list[tuple[int, int, int, int]]
) -> Iterator[str]:
    before, after = min(CONTEXT, spans[0][0]), min(CONTEXT, len(old) - spans[-1][1])
    old_range = _range(spans[0][0] - before, spans[-1][1] + after)
    yield f"@@ -{old_range} +{_range(spans[0][2] - before, spans[-1][3] + after)} @@\n"
    position = spans[0][0] - before
    for old_start, old_end, new_start, new_end in spans:
        yield from _marked(" ", old[position:old_start])
        yield from _marked("-", old[old_start:old_end])
        yield from _marked("+", new[new_start:new_end])
        position = old_end
    yield from _marked(" ", old[position : position + after])


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield mark + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")
