"""The strongly connected components of a directed graph, by Tarjan's depth-first search."""

from collections.abc import Iterator, Sequence

_UNVISITED = -1


def strong_components(successors: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """Each component, after all those that it leads to. Vertices are numbered from 0.

    The search keeps its own stack, since a chain of dependencies can be deeper than Python's.
    """
    placed = len(successors)  # higher than any position, so it never lowers a link
    unplaced: list[int] = []  # the visited vertices that are in no component yet
    # For each of those, the lowest position in `unplaced` that it is known to reach.
    low_link = [_UNVISITED] * len(successors)
    # Each vertex being visited, its successors that are left, and its position in `unplaced`.
    path: list[tuple[int, Iterator[int], int]] = []

    def enter(vertex: int) -> None:
        low_link[vertex] = len(unplaced)
        path.append((vertex, iter(successors[vertex]), len(unplaced)))
        unplaced.append(vertex)

    for root in range(len(successors)):
        if low_link[root] == _UNVISITED:
            enter(root)
        while path:
            vertex, remaining, position = path[-1]
            for successor in remaining:
                link = low_link[successor]
                if link == _UNVISITED:
                    enter(successor)
                    break
                if link < low_link[vertex]:
                    low_link[vertex] = link
            else:
                path.pop()
                if low_link[vertex] < position:
                    predecessor = path[-1][0]
                    low_link[predecessor] = min(low_link[predecessor], low_link[vertex])
                    continue
                component = unplaced[position:]
                del unplaced[position:]
                for member in component:
                    low_link[member] = placed
                yield component
