"""Minimal hitting sets, smallest first. A set is an integer with a bit for each member."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

_MOST_WORK = 2_000_000  # looks at a conflict


class Hits(NamedTuple):
    sets: list[int]
    cut_short: str | None  # the bound that was reached; without one, these are all


def members(bits: int) -> Iterator[int]:
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1


def hitting_sets(conflicts: Sequence[int], largest: int, most: int) -> Hits:
    """The sets that meet every conflict and have no member to spare."""
    distinct = sorted(set(conflicts), key=lambda conflict: (conflict.bit_count(), conflict))
    found: list[int] = []
    work = 0
    for size in range(1, largest + 1):
        deeper = False
        # What is chosen, and what is barred because an earlier branch has covered the sets that hold it.
        pending = [(0, 0)]
        while pending:
            chosen, barred = pending.pop()
            if (work := work + len(distinct) + 1) > _MOST_WORK:
                return Hits(found, "the search was too long")
            if not _each_is_needed(chosen, distinct):
                continue
            unmet = next((conflict for conflict in distinct if not conflict & chosen), None)
            if unmet is None and chosen.bit_count() == size:
                if len(found) == most:
                    return Hits(found, f"there are more than {most:,}")
                found.append(chosen)
            elif unmet is not None and chosen.bit_count() == size:
                deeper = deeper or bool(unmet & ~barred)
            elif unmet is not None:
                open_ = unmet & ~barred
                branches = [
                    (chosen | 1 << bit, barred | open_ & (1 << bit) - 1) for bit in members(open_)
                ]
                pending += reversed(branches)
        if not deeper:
            return Hits(found, None)
    return Hits(found, f"sets of more than {largest} were not sought")


def _each_is_needed(chosen: int, conflicts: Sequence[int]) -> bool:
    needed = 0
    for conflict in conflicts:
        if (shared := conflict & chosen).bit_count() == 1:
            needed |= shared
    return needed == chosen
