"""Laying a directed graph out in rows, callers above callees (Sugiyama's method)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean

SWEEPS = 4  # of ordering rows by their neighbours; graphs of this size gain nothing from more

Link = tuple[str, str]


@dataclass(frozen=True)
class Bend:
    """Where a link passes through a row. It has a place of its own there, so that it runs behind no node."""

    link: Link
    row: int


Slot = str | Bend


@dataclass(frozen=True)
class Layers:
    rows: list[list[Slot]]
    routes: dict[Link, list[Slot]]  # from top to bottom; a link that closes a cycle is turned round
    neighbours: dict[Slot, list[Slot]]


def layer(nodes: Sequence[str], links: Sequence[Link]) -> Layers:
    downward = _without_cycles(nodes, links)
    depth = _depths(nodes, downward)
    rows: list[list[Slot]] = [[] for _ in range(max(depth.values(), default=-1) + 1)]
    for node in nodes:
        rows[depth[node]].append(node)
    routes: dict[Link, list[Slot]] = {}
    neighbours: dict[Slot, list[Slot]] = defaultdict(list)
    for link in downward:
        bends = [Bend(link, row) for row in range(depth[link[0]] + 1, depth[link[1]])]
        for bend in bends:
            rows[bend.row].append(bend)
        routes[link] = [link[0], *bends, link[1]]
        for upper, lower in pairwise(routes[link]):
            neighbours[upper].append(lower)
            neighbours[lower].append(upper)
    return Layers(rows, routes, neighbours)


def place(layers: Layers, *, width: float, node_width: float, bend_width: float) -> dict[Slot, float]:
    """The centre of each slot, across the page. Every row must fit in `width`."""

    def size(slot: Slot) -> float:
        return bend_width if isinstance(slot, Bend) else node_width

    centres: dict[Slot, float] = {}
    for row in layers.rows:
        centres |= _pack(dict.fromkeys(row, width / 2), [size(slot) for slot in row], width)
    downward = list(pairwise(layers.rows))
    upward = list(pairwise(reversed(layers.rows)))
    for settled, row in (downward + upward) * SWEEPS + downward:
        wanted = {}
        for slot in row:
            anchors = [centres[other] for other in layers.neighbours[slot] if other in settled]
            wanted[slot] = fmean(anchors) if anchors else centres[slot]
        ordered = sorted(row, key=lambda slot: (wanted[slot], centres[slot]))
        centres |= _pack({slot: wanted[slot] for slot in ordered}, [size(slot) for slot in ordered], width)
    left = min((centre - size(slot) / 2 for slot, centre in centres.items()), default=0)
    right = max((centre + size(slot) / 2 for slot, centre in centres.items()), default=0)
    return {slot: centre + (width - right - left) / 2 for slot, centre in centres.items()}


def _pack(wanted: dict[Slot, float], sizes: list[float], width: float) -> dict[Slot, float]:
    """Put slots near where they are wanted, in order and apart: the mean of pushing them right and pushing left."""
    pushed_right, pushed_left = [], []
    edge = 0.0
    for index, (centre, size) in enumerate(zip(wanted.values(), sizes, strict=True)):
        edge = min(max(centre - size / 2, edge), width - sum(sizes[index:])) + size
        pushed_right.append(edge - size / 2)
    edge = width
    for index, (centre, size) in reversed(list(enumerate(zip(wanted.values(), sizes, strict=True)))):
        edge = max(min(centre + size / 2, edge), sum(sizes[: index + 1])) - size
        pushed_left.append(edge + size / 2)
    return {slot: (a + b) / 2 for slot, a, b in zip(wanted, pushed_right, reversed(pushed_left), strict=True)}


def _without_cycles(nodes: Sequence[str], links: Sequence[Link]) -> list[Link]:
    """Walk from the entry points; a link back to a node on the current path is the one that gets turned round."""
    callees = defaultdict(list)
    for caller, callee in links:
        callees[caller].append(callee)
    finished: dict[str, int] = {}
    seen = set()

    def visit(node: str) -> None:
        if node not in seen:
            seen.add(node)
            for callee in callees[node]:
                visit(callee)
            finished[node] = len(finished)

    called = {callee for _, callee in links}
    for node in sorted(nodes, key=called.__contains__):
        visit(node)
    return list(dict.fromkeys((a, b) if finished[a] > finished[b] else (b, a) for a, b in links if a != b))


def _depths(nodes: Sequence[str], links: Sequence[Link]) -> dict[str, int]:
    above: dict[str, list[str]] = {node: [] for node in nodes}
    below: dict[str, list[str]] = {node: [] for node in nodes}
    for upper, lower in links:
        above[lower].append(upper)
        below[upper].append(lower)
    order = list(TopologicalSorter(above).static_order())
    depth: dict[str, int] = {}
    for node in order:
        depth[node] = max((depth[upper] + 1 for upper in above[node]), default=0)
    for node in reversed(order):  # sinking a node that has more links below it than above shortens them
        if len(below[node]) > len(above[node]):
            depth[node] = min(depth[lower] for lower in below[node]) - 1
    return depth
