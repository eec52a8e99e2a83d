"""The names that the sources have held, run after run, and which of them took the place of which."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher
from functools import cached_property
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
OVERLAP = 2  # eras in which both names may be seen: during the rollout, and while the window still reaches back to it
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
    # Which services have logs, spans or changes depends on the incident.
    services = sorted({service for service, _ in ground.pairs} | ground.workloads)
    held: set[Name] = {("service", service, "") for service in services[:MOST_NAMES]}
    held |= {("metric", service, stem(metric)) for service, metric in pairs}
    return held | {("line", fact.component, fact.field) for fact in ground.report.facts if fact.kind in _LOGGED}


class Turnover:
    """What has gone from the latest era, and what stands in its place."""

    def __init__(self, inventory: Inventory) -> None:
        self._edges, self.eras, self.held = inventory.edges, inventory.eras(), inventory.current()
        self.gone = [name for name in self.eras if name not in self.held]
        self._estates: dict[int, bool] = {}

    @cached_property
    def renamed(self) -> dict[str, str]:
        """Services."""
        gone, came = ([name for name in names if name[0] == "service"] for names in (self.gone, self.held))
        return {old[1]: new[1] for old, new in self._paired(gone, came).items()}

    def successor(self, old: Name) -> Name | None:
        sort, service, _ = old
        now = self.renamed.get(service, service)
        if sort == "service":
            return (sort, now, "") if now != service else None
        mine = [name for name in self.gone if name[:2] == old[:2] and (sort, now, name[2]) not in self.held]
        # A line that one service stopped may be reworded in the next to have the same trouble.
        came = [name for name in self.held if name[0] == sort and (name[1] == now or sort == "line")]
        new = [name for name in came if name[1] == service or (sort, service, name[2]) not in self.eras]
        return self._paired(mine, new).get(old)

    def same_estate(self, old: Name) -> bool:
        """Whether most of the services that were there with it still are. A bundle may be of another system."""
        if (era := self.eras[old][1]) not in self._estates:
            then = [name for name, (first, last) in self.eras.items() if name[0] == "service" and first <= era <= last]
            self._estates[era] = 2 * sum(name in self.held for name in then) >= len(then)
        return self._estates[era]

    def _paired(self, gone: Iterable[Name], came: Iterable[Name]) -> dict[Name, Name]:
        olds = sorted(gone, key=lambda name: (-self.eras[name][1], name))[:MOST_COMPARED]
        news = sorted(came, key=lambda name: (-self.eras[name][0], name))[:MOST_COMPARED]
        pairs = [
            (old, new)
            for old in olds
            for new in news
            if self.eras[new][0] >= max(self.eras[old][0] + 1, self.eras[old][1] - OVERLAP)
        ]
        scores = {pair: self._likeness(*pair, alone=len(pairs) == 1) for pair in pairs}
        paired: dict[Name, Name] = {}
        for (old, new), score in sorted(scores.items(), key=lambda item: -item[1]):
            if score >= SAME_THING and old not in paired and new not in paired.values():
                free = (other for other in news if other not in paired.values() and text_of(other) != text_of(new))
                rivals = (scores.get((old, other), 0) for other in free)
                if score - max(rivals, default=0) >= CLEAR_LEAD:
                    paired[old] = new
        return paired

    def _likeness(self, old: Name, new: Name, alone: bool) -> float:
        """`alone`: one name went and one came, which is evidence in itself.

        The weights let no weak sign suffice: a near spelling does, or the same kind or metrics with something more.
        """
        if old[0] == "line":
            ratio = SequenceMatcher(None, _real_words(old[2]), _real_words(new[2])).ratio()
            return ratio if ratio >= SAME_LINE else 0.0
        if old[0] == "metric":
            spelling = max(_shared(words(old[2]).split(), words(new[2]).split()), _spelling(old[2], new[2]))
            return 0.8 * spelling + (0.25 + 0.25 * alone) * (measure_of(old[2]) is measure_of(new[2]))
        spelling = _spelling(old[1], new[1])
        if not self.same_estate(old):
            return spelling if old[1] in new[1] or new[1] in old[1] else 0.0
        metrics, ties = (_shared(each[old[1]], each[new[1]]) for each in self._traits)
        return 0.5 * spelling + (0.25 + 0.25 * alone) * metrics + 0.35 * ties

    @cached_property
    def _traits(self) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
        """Each service's metrics, and its neighbours."""
        metrics, ties = defaultdict(set), defaultdict(set)
        for _, service, name in (name for name in self.eras if name[0] == "metric"):
            metrics[service].add(name)
        for caller, callee in self._edges:
            ties[caller].add(f"to {callee}")
            ties[callee].add(f"from {caller}")
        return metrics, ties


def text_of(name: Name) -> str:
    return name[2] or name[1]


def _shared(one: Iterable[object], other: Iterable[object]) -> float:
    first, second = set(one), set(other)
    return len(first & second) / max(len(first | second), 1)


def _spelling(one: str, other: str) -> float:
    return SequenceMatcher(None, one.lower(), other.lower()).ratio()


def _real_words(template: str) -> list[str]:
    return words(template).split()
