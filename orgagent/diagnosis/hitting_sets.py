"""Find minimal hitting sets, smallest first: the fewest tasks that could explain some failures.

A hitting set shares a member with each of the given sets, the conflicts. It is minimal if no member
can be removed. The search is depth-first and repeated with a growing size. It takes a conflict that
is not yet hit and tries each member in turn. Each branch excludes the members that earlier branches
tried, so no set is found twice. A set is an integer with one bit for each member.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

_MOST_WORK = 2_000_000  # in looks at a conflict, so that the result does not depend on the clock


class HittingSets(NamedTuple):
    """The sets that were found, and why there may be more."""

    sets: list[int]
    cut_short: str | None  # the bound that was reached; without one, these are all


def members(bits: int) -> Iterator[int]:
    """The positions of the bits that are set, lowest first."""
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


def hitting_sets(conflicts: Sequence[int], largest: int, most: int) -> HittingSets:
    """Find up to `most` minimal hitting sets, each of up to `largest` members."""
    # Small conflicts come first, since they branch least.
    distinct = sorted(set(conflicts), key=lambda conflict: (conflict.bit_count(), conflict))
    found: list[int] = []
    work = 0
    for size in range(1, largest + 1):
        may_be_larger = False
        pending = [(0, 0)]  # plain pairs of chosen and excluded members: this is a hot loop
        while pending:
            chosen, excluded = pending.pop()
            work += len(distinct) + 1
            if work > _MOST_WORK:
                return HittingSets(found, "the search was too long")
            if not _each_is_needed(chosen, distinct):
                continue
            missed = _first_missed(chosen, distinct)
            if chosen.bit_count() < size:
                # A smaller set that misses nothing was found in an earlier round.
                if missed is not None:
                    pending += reversed(_branches(chosen, excluded, missed))
            elif missed is not None:
                if missed & ~excluded:
                    may_be_larger = True
            elif len(found) == most:
                return HittingSets(found, f"there are more than {most:,}")
            else:
                found.append(chosen)
        if not may_be_larger:
            return HittingSets(found, None)
    return HittingSets(found, f"sets of more than {largest} were not sought")


def _first_missed(chosen: int, conflicts: Sequence[int]) -> int | None:
    for conflict in conflicts:
        if not conflict & chosen:
            return conflict
    return None


def _branches(chosen: int, excluded: int, conflict: int) -> list[tuple[int, int]]:
    """What is chosen and excluded after each way to hit one more conflict."""
    branches = []
    for position in members(conflict & ~excluded):
        member = 1 << position
        branches.append((chosen | member, excluded))
        excluded |= member
    return branches


def _each_is_needed(chosen: int, conflicts: Sequence[int]) -> bool:
    """Whether each chosen member is the only one to hit some conflict."""
    needed = 0
    for conflict in conflicts:
        shared = conflict & chosen
        if shared.bit_count() == 1:
            needed |= shared
    return needed == chosen
