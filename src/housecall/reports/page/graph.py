"""The call graph as a drawing: as much of the suspects' neighbourhood as fits the page."""

import re
from collections import defaultdict, deque
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from rich.cells import cell_len, chop_cells

from housecall.core.report import Report
from housecall.reports.page.layers import Bend, Layers, Link, Slot, layer, place
from housecall.reports.story import tell
from housecall.reports.text import plain

Mark = Literal["cause", "best lead", "lead", "affected", "suspect", ""]
ArrowKind = Literal["call", "near", "hurt"]  # near: the first suspect's own calls; hurt: trouble passes along it

_ARROWS_BACK_TO_FRONT = ("call", "near", "hurt")

# Where a name that is too long for one line, and has no separator, is best broken.
_SEAM = re.compile(r"(?<=[a-z])(?=[A-Z]|service|server|worker|gateway|controller|manager)")

LINKS_PER_NODE = 1.5  # of a sheet's most nodes; with more arrows than this, none can be followed
CANDIDATES = 80  # nearest components that are tried for a place; each try lays the graph out again
SUSPECTS_MARKED = 3  # besides the first; further ones are too faint to point at
FAINTEST_SUSPECT = 0.01  # beside a cause; the text calls any less "<1%"
CELL_WIDTH = 6.7  # of the 11-pixel monospace type that names are set in
LINE_HEIGHT = 13
NAME_LINES = 3
NODE_GAP, ROW_GAP, BEND_WIDTH, PADDING = 10, 40, 9, 8


@dataclass(frozen=True)
class Sheet:
    width: int
    node_width: int
    most_nodes: int


WIDE = Sheet(width=900, node_width=132, most_nodes=24)
NARROW = Sheet(width=340, node_width=96, most_nodes=12)


@dataclass(frozen=True)
class Node:
    name: str
    mark: Mark
    x: float  # of its centre
    top: float
    lines: tuple[tuple[float, str], ...]  # each line of the name, with its baseline
    mark_y: float


@dataclass(frozen=True)
class Arrow:
    path: str
    down: bool
    up: bool
    kind: ArrowKind


@dataclass(frozen=True)
class Drawing:
    width: int
    height: float
    node_width: int
    node_height: float
    nodes: tuple[Node, ...]
    arrows: tuple[Arrow, ...]
    left_out: tuple[str, ...]
    marks_left_out: int
    absent: tuple[str, ...]  # suspects that the call graph does not know


def draw_graph(report: Report, sheet: Sheet) -> Drawing:
    links = list(dict.fromkeys((edge.caller, edge.callee) for edge in report.graph))
    neighbours: dict[str, list[str]] = defaultdict(list)
    for caller, callee in links:
        neighbours[caller].append(callee)
        neighbours[callee].append(caller)
    all_marks = _marks(report)
    marks = {name: mark for name, mark in all_marks.items() if name in neighbours}
    shown, layers = _choose(links, neighbours, marks, sheet)

    centres = place(layers, width=sheet.width, node_width=sheet.node_width + NODE_GAP, bend_width=BEND_WIDTH)
    names = {name: _name_lines(name, int((sheet.node_width - PADDING) / CELL_WIDTH)) for name in shown}
    height = max(len(names[name]) + (name in marks) for name in shown) * LINE_HEIGHT + 2 * PADDING
    row_height = float(height + ROW_GAP)
    tops = {slot: PADDING + index * row_height for index, row in enumerate(layers.rows) for slot in row}

    def node(name: str) -> Node:
        lines = names[name]
        baseline = tops[name] + (height - (len(lines) + (name in marks)) * LINE_HEIGHT) / 2 + LINE_HEIGHT - 3
        placed = tuple((baseline + index * LINE_HEIGHT, line) for index, line in enumerate(lines))
        return Node(name, marks.get(name, ""), centres[name], tops[name], placed, baseline + len(lines) * LINE_HEIGHT)

    def arrow(link: Link) -> Arrow:
        path = _path(layers.routes[link], centres, tops, height, sheet.node_width)
        ends = {marks.get(end) for end in link}
        kind: ArrowKind = (
            "hurt" if ends <= {"cause", "affected"} else "near" if ends & {"cause", "best lead"} else "call"
        )
        return Arrow(path, down=link in calls, up=link[::-1] in calls, kind=kind)

    calls = set(links)
    return Drawing(
        width=sheet.width,
        height=max(tops.values()) + height + PADDING,
        node_width=sheet.node_width,
        node_height=height,
        nodes=tuple(map(node, shown)),
        arrows=tuple(sorted(map(arrow, layers.routes), key=lambda drawn: _ARROWS_BACK_TO_FRONT.index(drawn.kind))),
        left_out=tuple(sorted(neighbours.keys() - set(shown))),
        marks_left_out=len(marks.keys() - set(shown)),
        absent=tuple(name for name, mark in all_marks.items() if name not in marks and mark != "affected"),
    )


def _marks(report: Report) -> dict[str, Mark]:
    """The components to point at, in the order in which they earn a place."""
    story = tell(report)
    if story.first is None:
        return {}
    marks: dict[str, Mark] = {story.first.component: "cause" if story.found else "best lead"}
    affected = story.first.affected if story.found else ()
    for other in story.others[:SUSPECTS_MARKED]:
        if other.component not in affected and (other.confidence >= FAINTEST_SUSPECT or not story.found):
            marks.setdefault(other.component, "suspect" if story.found else "lead")
    for name in affected:
        marks.setdefault(name, "affected")
    return marks


def _choose(
    links: list[Link], neighbours: dict[str, list[str]], marks: dict[str, Mark], sheet: Sheet
) -> tuple[list[str], Layers]:
    """Add components, the most relevant first, for as long as every row still fits the sheet."""
    everything = list(neighbours)
    if len(everything) <= sheet.most_nodes and _fits(whole := layer(everything, links), sheet):
        return everything, whole
    centre = next(iter(marks), None)
    if centre is None:
        centre = max(everything, key=lambda name: len(neighbours[name]))
    distance = _distances(centre, neighbours)
    far = len(everything)
    candidates = sorted(everything, key=lambda name: (name not in marks, distance.get(name, far), name))[:CANDIDATES]
    near = set(candidates)
    nearby_links = [link for link in links if near.issuperset(link)]
    shown: list[str] = []
    layers = layer([], [])
    for name in candidates:
        trial = [*shown, name]
        if len(trial) > sheet.most_nodes:
            break
        if shown and name not in marks and set(shown).isdisjoint(neighbours[name]):
            continue
        inside = set(trial)
        attempt = layer(trial, [link for link in nearby_links if inside.issuperset(link)])
        if _fits(attempt, sheet):
            shown, layers = trial, attempt
    return shown, layers


def _fits(layers: Layers, sheet: Sheet) -> bool:
    return len(layers.routes) <= LINKS_PER_NODE * sheet.most_nodes and all(
        sum(BEND_WIDTH if isinstance(slot, Bend) else sheet.node_width + NODE_GAP for slot in row) <= sheet.width
        for row in layers.rows
    )


def _distances(centre: str, neighbours: dict[str, list[str]]) -> dict[str, int]:
    distance = {centre: 0}
    queue = deque([centre])
    while queue:
        name = queue.popleft()
        for other in neighbours[name]:
            if other not in distance:
                distance[other] = distance[name] + 1
                queue.append(other)
    return distance


def _path(route: list[Slot], centres: dict[Slot, float], tops: dict[Slot, float], height: float, width: int) -> str:
    def port(slot: Slot, towards: Slot) -> float:
        """Links meet a node on the side that they come from, so that their arrowheads do not pile up."""
        offset = centres[towards] - centres[slot]
        return centres[slot] + (0 if isinstance(slot, Bend) else 0.42 * width * offset / (abs(offset) + 1.5 * width))

    steps = [f"M{port(route[0], route[1]):.1f},{tops[route[0]] + height:.1f}"]
    for upper, lower in pairwise(route):
        start, end = port(upper, lower), port(lower, upper)
        leave, arrive = tops[upper] + height + 6, tops[lower] - 6  # straight ends, for the arrowheads
        middle = (leave + arrive) / 2
        steps.append(f"V{leave:.1f} C{start:.1f},{middle:.1f} {end:.1f},{middle:.1f} {end:.1f},{arrive:.1f}")
    return " ".join([*steps, f"V{tops[route[-1]]:.1f}"])


def _name_lines(name: str, room: int) -> list[str]:
    """Break a name after its separators. If it is too long, its middle goes: similar names differ at the ends."""
    lines = [""]
    for word in re.findall(r"[^-_./: ]+[-_./: ]*|[-_./: ]+", plain(name)):
        pieces = _SEAM.split(word) if cell_len(word) > room else [word]
        for part in (part for piece in pieces for part in chop_cells(piece, room)):
            if lines[-1] and cell_len(lines[-1] + part) > room:
                lines.append("")
            lines[-1] += part
    if len(lines) <= NAME_LINES:
        return lines
    ending = chop_cells(plain(name)[: -room - 1 : -1], room - 1)[0][::-1]
    return [*lines[: NAME_LINES - 1], "…" + ending]
