"""Order the writes of a move between files, so that a crash cannot lose the moved text."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from orgagent.change.draft import Revision
from orgagent.errors import Refused


def moves_in(revisions: Iterable[Revision]) -> set[tuple[Path, Path]]:
    """Each source and destination of the headlines that one draft takes from file to file."""
    return {(task.file.path, each.before.path) for each in revisions for task in each.arrivals}


def destinations_first(
    revisions: Mapping[Path, Revision], moves: Iterable[tuple[Path, Path]]
) -> list[Revision]:
    order = TopologicalSorter[Path](dict.fromkeys(revisions, ()))
    for source, destination in sorted(moves):
        order.add(source, destination)
    try:
        return [revisions[path] for path in order.static_order() if path in revisions]
    except CycleError as error:
        first, second, *_ = error.args[1]
        cause = f"refused: tasks would move both ways between this file and {second.name}"
        raise Refused(cause, "make the moves one after the other", first) from None
