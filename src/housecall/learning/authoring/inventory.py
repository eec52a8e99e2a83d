"""The names that the sources have held, run after run, and which of them took the place of which."""

from collections.abc import Collection, Iterable
from difflib import SequenceMatcher
from typing import Literal

from pydantic import AwareDatetime

from housecall.analysis.metrics.measures import measure_of, words
from housecall.core.globs import fits
from housecall.core.records import Record
from housecall.learning.authoring.ground import Ground, stem

Sort = Literal["service", "metric", "line"]
Name = tuple[Sort, str, str]  # with its service; a service has no further name

MOST_NAMES = 5000  # read and compared within a few milliseconds
MOST_COMPARED = 40  # of the names that went, and of those that came
SAME_THING = 0.55  # the likeness from which one name is taken for another's successor
CLEAR_LEAD = 0.03  # over the next best; two equally likely successors are no evidence for either
SAME_LINE = 0.65  # of words: two errors from one library share about half
_LOGGED = ("log.new", "log.surge", "log.relayed", "log.gone", "log.standing", "log.named")


class Inventory(Record):
    """An era ends whenever the set of names changes."""

    version: Literal[1] = 1
    era: int = 0
    at: AwareDatetime | None = None  # the time of the data that began it
    names: tuple[tuple[Sort, str, str, int, int], ...] = ()  # each with its first and last era
    edges: tuple[tuple[str, str], ...] = ()

    def eras(self) -> dict[Name, tuple[int, int]]:
        return {(sort, service, name): (first, last) for sort, service, name, first, last in self.names}

    def current(self) -> set[Name]:
        return {(sort, service, name) for sort, service, name, _, last in self.names if last == self.era}

    def after(self, held: Collection[Name], ground: Ground) -> "Inventory":
        era, known = self.era + 1, self.eras()
        known |= {name: (known.get(name, (era,))[0], era) for name in held}
        newest = sorted(known.items(), key=lambda item: (-item[1][1], item[0]))[: 2 * MOST_NAMES]
        edges = sorted({*self.edges, *ground.graph.edges})[:MOST_NAMES]
        return Inventory(era=era, at=ground.bundle.now, names=tuple((*n, *e) for n, e in newest), edges=tuple(edges))


def names_in(ground: Ground, watched: Collection[str]) -> set[Name]:
    """In a large estate, only the metrics of the `watched` services (globs), which Skills name."""
    pairs = ground.pairs
    if len(pairs) > MOST_NAMES:
        chosen = {service for service in ground.services if watched and fits(service, list(watched))}
        pairs = [pair for pair in pairs if pair[0] in chosen][:MOST_NAMES]
    held: set[Name] = {("service", service, "") for service in sorted(ground.services)[:MOST_NAMES]}
    held |= {("metric", service, stem(metric)) for service, metric in pairs}
    return held | {("line", fact.component, fact.field) for fact in ground.report.facts if fact.kind in _LOGGED}


class Turnover:
    """What has gone from the latest era, and what stands in its place."""

    def __init__(self, inventory: Inventory) -> None:
        self._edges, self.eras, self.held = inventory.edges, inventory.eras(), inventory.current()
        self.services = {service for sort, service, _ in self.held if sort == "service"}
        self._metrics: dict[str, set[str]] = {}
        for sort, service, name in self.eras:
            if sort == "metric":
                self._metrics.setdefault(service, set()).add(name)
        gone = [name for name in self.eras if name[0] == "service" and name not in self.held]
        came = [name for name in self.held if name[0] == "service"]
        self.renamed = {old[1]: new[1] for old, new in self._paired(gone, came).items()}

    def successor(self, old: Name) -> Name | None:
        sort, service, _ = old
        now = self.renamed.get(service, service)
        if sort == "service":
            return (sort, now, "") if now != service else None
        mine = [name for name in self.eras if name[:2] == old[:2] and (sort, now, name[2]) not in self.held]
        # A line that one service stopped may be reworded in the next to have the same trouble.
        came = [name for name in self.held if name[0] == sort and (name[1] == now or sort == "line")]
        return self._paired(
            mine, [name for name in came if (sort, service, name[2]) not in self.eras or name[1] == service]
        ).get(old)

    def same_estate(self, old: Name) -> bool:
        """Whether most of the services that were there with it still are. A bundle may be of another system."""
        era = self.eras[old][1]
        then = [name[1] for name, (first, last) in self.eras.items() if name[0] == "service" and first <= era <= last]
        return 2 * sum(service in self.services for service in then) >= len(then)

    def _paired(self, gone: Iterable[Name], came: Iterable[Name]) -> dict[Name, Name]:
        olds = sorted(gone, key=lambda name: (-self.eras[name][1], name))[:MOST_COMPARED]
        news = sorted(came, key=lambda name: (-self.eras[name][0], name))[:MOST_COMPARED]
        # Both names may be seen in one era, that of the release itself.
        pairs = [
            (old, new)
            for old in olds
            for new in news
            if self.eras[new][0] >= max(self.eras[old][0] + 1, self.eras[old][1] - 2)
        ]
        scores = {pair: self._likeness(*pair, alone=len(pairs) == 1) for pair in pairs}
        paired: dict[Name, Name] = {}
        for (old, new), score in sorted(scores.items(), key=lambda item: -item[1]):
            if score >= SAME_THING and old not in paired and new not in paired.values():
                rivals = (
                    scores.get((old, other), 0)
                    for other in news
                    if other[1:] != new[1:] and other not in paired.values() and (other[2] != new[2] or not new[2])
                )
                if score - max(rivals, default=0) >= CLEAR_LEAD:
                    paired[old] = new
        return paired

    def _likeness(self, old: Name, new: Name, alone: bool) -> float:
        """`alone`: one name went and one came, which is evidence in itself."""
        if old[0] == "line":
            ratio = SequenceMatcher(None, _real_words(old[2]), _real_words(new[2])).ratio()
            return ratio if ratio >= SAME_LINE else 0.0
        if old[0] == "metric":
            spelling = max(_shared(words(old[2]).split(), words(new[2]).split()), _spelling(old[2], new[2]))
            return 0.8 * spelling + (0.25 + 0.25 * alone) * (measure_of(old[2]) is measure_of(new[2]))
        spelling = _spelling(old[1], new[1])
        if not self.same_estate(old):
            return spelling if old[1] in new[1] or new[1] in old[1] else 0.0
        metrics = _shared(self._metrics.get(old[1], ()), self._metrics.get(new[1], ()))
        return 0.5 * spelling + (0.25 + 0.25 * alone) * metrics + 0.35 * _shared(self._ties(old[1]), self._ties(new[1]))

    def _ties(self, service: str) -> set[tuple[str, str]]:
        return {("", b) for a, b in self._edges if a == service} | {(a, "") for a, b in self._edges if b == service}


def _shared(one: Iterable[object], other: Iterable[object]) -> float:
    first, second = set(one), set(other)
    return len(first & second) / max(len(first | second), 1)


def _spelling(one: str, other: str) -> float:
    return SequenceMatcher(None, one.lower(), other.lower()).ratio()


def _real_words(template: str) -> list[str]:
    return words(template).split()
