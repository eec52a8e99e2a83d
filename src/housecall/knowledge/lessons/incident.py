"""One incident's outline, with the questions that a lesson asks of it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from housecall.analysis.graph import CallGraph
from housecall.core.lessons import Clue, Outline, Picture, Relation, Trait
from housecall.knowledge.lessons.clues import Names, telling
from housecall.knowledge.lessons.traits import shows

AROUND = 0.5  # what facts on other components count for in a picture
FELLOW = 0.7  # of a clue's strength: from here another of its sort is taken to have the same cause
_POINTERS = ("namespace", "object", "pod", "instance", "container")  # details that say where a fact itself is


class Incident:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self._by_kind: dict[str, list[Clue]] = defaultdict(list)
        for clue in outline.clues:
            self._by_kind[clue.kind].append(clue)
        self._pictures: dict[str, Picture] = {}

    @cached_property
    def names(self) -> Names:
        return Names(self.outline.components)

    @cached_property
    def _graph(self) -> CallGraph:
        return CallGraph(self.outline.edges)

    def showing(self, trait: Trait, least: float) -> list[tuple[Clue, str]]:
        """Each clue with the trait, the most telling first, and the component that it then points at."""
        clues = [clue for clue in self._by_kind.get(trait.kind, ()) if clue.strength >= least and shows(clue, trait)]
        pointed = [(clue, self._related(clue, trait, clues)) for clue in clues]
        return [(clue, next(iter(found))) for clue, found in pointed if len(found) == 1]

    def relations(self, clue: Clue, cause: str) -> Iterator[tuple[Relation, str]]:
        """The ways in which a clue could point at the cause."""
        if clue.component == cause:
            yield "self", ""
            return
        yield from (("named", slot) for slot, text in _slots(clue).items() if cause in self.names.within(text))
        others: tuple[Relation, ...] = ("namespace", "explained", "node", "callee", "caller")
        yield from ((relation, "") for relation in others if cause in self._around(clue, relation))

    def _related(self, clue: Clue, trait: Trait, alike: list[Clue]) -> set[str]:
        if trait.relation == "named":
            return set(self.names.within(_slots(clue).get(trait.slot, ""))) - {clue.component}
        found = self._around(clue, trait.relation)
        if len(found) > 1:  # the one that all who show the trait have in common
            fellows = [other for other in alike if other.strength >= FELLOW * clue.strength]
            found = found.intersection(*(self._around(other, trait.relation) for other in fellows))
        return found

    def _around(self, clue: Clue, relation: Relation) -> set[str]:
        match relation:
            case "namespace":
                namespace = clue.details.get("namespace") or self.outline.namespace
                return {f"namespace/{namespace}"} if namespace else set()
            case "explained":
                return set(clue.explains)
            case "node":
                return set(self.outline.nodes.get(clue.component, ()))
            case "callee":
                return set(self._graph.callees(clue.component))
            case "caller":
                return set(self._graph.callers(clue.component))
        return {clue.component}

    def best_on(self, component: str) -> float:
        return next((telling(clue) for clue in self.outline.clues if clue.component == component), 0.0)

    def picture(self, cause: str) -> Picture:
        """The whole incident as seen from one component, with no name in it."""
        if cause not in self._pictures:
            places = dict.fromkeys(self._graph.dependants(cause), "above")
            places |= dict.fromkeys(self._graph.dependencies(cause), "below") | {cause: "own"}
            picture = {f"first {places.get(self.outline.first, 'elsewhere')}": AROUND}
            for clue in self.outline.clues:
                place = places.get(clue.component, "elsewhere")
                weight = telling(clue) * (1 if clue.component in (cause, self.outline.first) else AROUND) ** 2
                key = f"{place} {clue.kind}" + (f" {clue.field}" if clue.kind == "workload.odd" else "")
                picture[key] = max(picture.get(key, 0), round(weight, 2))
            self._pictures[cause] = picture
        return self._pictures[cause]


def own_part(picture: Picture) -> Picture:
    return {key: weight for key, weight in picture.items() if key.startswith("own ")}


def likeness(one: Picture, other: Picture) -> float:
    shared = sum(min(weight, other.get(key, 0)) for key, weight in one.items())
    return shared / (sum(one.values()) + sum(other.values()) - shared)


def nearest(picture: Picture, others: tuple[Picture, ...]) -> float:
    return max((likeness(picture, other) for other in others), default=0.0)


def _slots(clue: Clue) -> dict[str, str]:
    details = {name: text for name, text in clue.details.items() if name not in _POINTERS}
    return {"field": clue.field, "observed": clue.observed, "expected": clue.expected, **details}
