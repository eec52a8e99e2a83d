"""Fit a recipe to the labels that its metric really has, and to what a query asks for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from housecall.core.globs import fits
from housecall.core.promql import any_of, quote
from housecall.signals.labels import POD_LABELS, is_exporter, split_pod
from housecall.signals.live.prometheus import views
from housecall.signals.live.prometheus.api import Labels
from housecall.signals.live.prometheus.census import Census, Group
from housecall.signals.live.prometheus.directory import Directory, Place, matchers_for
from housecall.signals.live.prometheus.recipes import Recipe, Scope, Writer
from housecall.signals.live.prometheus.settings import LABEL_NAME, PrometheusSettings
from housecall.signals.live.prometheus.views import POD_TEMPLATE, POD_WORKLOAD, View, first, value
from housecall.signals.live.source import Query

MOST_NAMED_IN_MATCHER = 200  # with more, it is cheaper to read every service and drop the others
_LOGICAL = ("instance", "version", "route", "namespace")
_WEAK = ("container", "job", "instance", *views.NODES)
UNNAMED = "unnamed"


@dataclass(frozen=True)
class Reader:
    """Reads one family's labels for one query."""

    view: View
    query: Query
    directory: Directory
    lenient: bool = False  # whether a series that is about no service is kept all the same

    def place(self, labels: Labels) -> Place | None:
        """None if the query does not want the series."""
        query, view = self.query, self.view
        if query.namespace and value(labels, view.namespace) not in ("", query.namespace):
            return None
        place = self.directory.place(labels, view) or (self._elsewhere(labels) if self.lenient else None)
        if place is None or fits(place.component, query.services):
            return place
        return place if view.callee and fits(self.directory.callee(labels, view), query.services) else None

    def instance(self, labels: Labels, place: Place) -> str | None:
        """The label that tells the place's replicas apart."""
        own = (label for label in self.view.instance if label == place.label or not is_exporter(labels.get(label, "")))
        return first(labels, own)

    def logical(self, labels: Labels, place: Place) -> dict[str, str]:
        """The labels that analysis knows, under its names for them."""
        view, by = self.view, self.query.by
        callee = self.directory.callee(labels, view)
        found = {
            "instance": labels.get(self.instance(labels, place) or "", ""),
            "version": value(labels, view.version) or (self.directory.version(labels) if "version" in by else ""),
            "caller": callee and place.component,
            "callee": callee,
            "callee_version": value(labels, view.callee_version),
            "namespace": value(labels, view.namespace) if "namespace" in by else "",
            "route": value(labels, views.ROUTES) if "route" in by else "",
        }
        return {name: text for name, text in found.items() if text}

    def _elsewhere(self, labels: Labels) -> Place:
        """A probe is about its target, and an exporter that is down is about itself."""
        probed = "blackbox" in labels.get("job", "") or "://" in labels.get("instance", "")
        label = first(labels, ("instance", "job") if probed else ("job", "instance"))
        if label is None:
            return Place(self.query.owner or self.query.service or UNNAMED, "job", "")
        place = self.directory.place({label: labels[label]}, views.APPLICATION)
        return place or Place(labels[label], label, labels[label])


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    reader: Reader
    members: Sequence[tuple[Group, Place]]
    summed: bool = False  # over instances
    bounds: tuple[str, ...] = Scope.bounds

    @cached_property
    def services(self) -> frozenset[str]:
        return frozenset(place.component for _, place in self.members)

    @cached_property
    def by(self) -> tuple[str, ...]:
        view, query = self.reader.view, self.reader.query
        roles = [view.version, view.namespace, view.callee]
        roles += [view.callee_version] if "version" in query.by else []
        roles += [views.ROUTES] if "route" in query.by else []
        found: set[str | None] = {*self.recipe.keep, *further_labels(query)}
        for group, place in self.members:
            found |= {place.label, *(first(group.labels, role) for role in roles)}
            if view.of_targets and place.component.startswith("node/"):
                found |= {"job", "instance"}  # by which its exporter is known
            if not self.summed:
                found.add(self.reader.instance(group.labels, place))
            if "version" in query.by and not first(group.labels, view.version):
                found.add(first(group.labels, POD_LABELS))
        if self.summed and found & set(POD_LABELS):
            found = (found - set(POD_LABELS)) | {POD_WORKLOAD, POD_TEMPLATE if "version" in query.by else None}
        return tuple(sorted(filter(None, found)))

    @cached_property
    def series(self) -> int:
        """About how many its answer will have."""
        if self.recipe.whole:
            return sum(group.series for group, _ in self.members)
        keys = set()
        for group, _ in self.members:
            parts = zip((POD_WORKLOAD, POD_TEMPLATE), split_pod(value(group.labels, POD_LABELS)), strict=True)
            keys.add(tuple(map({**group.labels, **dict(parts)}.get, self.by)))
        return len(keys)

    @property
    def series_read(self) -> int:
        return self.recipe.weight * sum(group.series for group, _ in self.members)

    @cached_property
    def pod(self) -> str | None:
        return next((label for label in POD_LABELS if any(label in group.labels for group, _ in self.members)), None)

    def promql(self, seconds: int, places: Iterable[Place] | None = None, write: Writer | None = None) -> str:
        """For some places, or else for all that the query wants. `write` gives a part in place of the whole."""
        if places is None:
            wanted = self.reader.query.services and len(self.services) <= MOST_NAMED_IN_MATCHER
            places = [place for _, place in self.members] if wanted else []
        if self.summed and self.pod:
            places = [replace(place, label=self.pod) if place.label in POD_LABELS else place for place in places]
        selections = [(*self._matchers, matcher) for matcher in matchers_for(places)] or [self._matchers]
        write = write or self.recipe.write
        return " or ".join(write(Scope(each, self.by, seconds, self.pod, self.bounds)) for each in selections)

    def place(self, labels: Labels) -> Place | None:
        """For a series of its answer, which may have lost the labels that showed it to be an exporter's own."""
        place = self.reader.place(labels)
        return place if place and (place.label not in _WEAK or place.component in self.services) else None

    @cached_property
    def _matchers(self) -> tuple[str, ...]:
        only = tuple(f"{label}{'=' if text.isalnum() else '=~'}{quote(text)}" for label, text in self.recipe.only)
        namespace, labels = self.reader.query.namespace, self.reader.view.namespace
        used = {first(group.labels, labels) for group, _ in self.members}
        label = next((label for label in labels if label in used), None)
        if not (namespace and label):
            return only
        return (*only, f"{label}={quote(namespace)}" if len(used) == 1 else f"{label}=~{any_of([namespace, ''])}")


def further_labels(query: Query) -> list[str]:
    """What the query keeps apart by a label's own name."""
    return [label for label in query.by if label not in _LOGICAL and LABEL_NAME.fullmatch(label)]


def census_labels(query: Query, settings: PrometheusSettings) -> set[str]:
    placing = {label for view in views.EVERY for label in view.under(settings).labels}
    return {*placing, *further_labels(query), *(views.ROUTES if "route" in query.by else ())}


@dataclass(frozen=True)
class Planner:
    census: Census
    directory: Directory
    query: Query
    settings: PrometheusSettings

    def plan(self, recipe: Recipe) -> Plan | None:
        """None if the metric has nothing that the query wants."""
        named = recipe.whole and not recipe.optional
        reader = Reader(recipe.view.under(self.settings), self.query, self.directory, lenient=named)
        members = [
            (group, place)
            for group in self.census.groups.get(recipe.family, ())
            if all(re.fullmatch(pattern, group.labels.get(label, "")) for label, pattern in recipe.only)
            and (place := reader.place(group.labels))
        ]
        return Plan(recipe, reader, members) if members else None
