"""Decide what to read when a query names its metrics."""

import asyncio
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from housecall.core.errors import SourceError
from housecall.core.globs import fits
from housecall.core.phrases import first_few
from housecall.signals.live.prometheus import resources, views
from housecall.signals.live.prometheus.absence import every_name, no_such_metric
from housecall.signals.live.prometheus.api import Api, Remarks
from housecall.signals.live.prometheus.census import Census, native_histograms, take_census
from housecall.signals.live.prometheus.directory import LISTINGS, Directory
from housecall.signals.live.prometheus.plans import Plan, Planner, census_labels
from housecall.signals.live.prometheus.recipes import QUANTILES, Recipe, Scope, Writer
from housecall.signals.live.prometheus.settings import PrometheusSettings
from housecall.signals.live.source import Query

MOST_NAMED = 40  # families, at one or two queries each
_WILDCARD = re.compile(r"(?<!\\)[*?]")


async def plan_named(
    api: Api, names: Collection[str], query: Query, settings: PrometheusSettings, remarks: Remarks
) -> tuple[Census, list[Plan]]:
    """The plans are in the order of the query's patterns. Raises SourceError if it names only what does not exist."""
    matched = {pattern: _matching(pattern, names) for pattern in query.metrics}
    chosen = list(dict.fromkeys(name for found in matched.values() for name in found))
    await _explain([pattern for pattern, found in matched.items() if not found], bool(chosen), api, query, remarks)
    chosen = [name for name in chosen if not _is_part(name, chosen, names)]
    if left := chosen[MOST_NAMED:]:
        remarks.losses.append(f"to bound the number of queries, {first_few(left)} went unread; name fewer metrics")
    chosen = chosen[:MOST_NAMED]
    recipes = await recipes_by_type(api, chosen, names, query)
    wanted = {recipe.family for recipe in recipes} | {name for name in LISTINGS if recipes and name in names}
    labels = {*census_labels(query, settings), *resources.LABELS}
    census = await take_census(api, wanted, labels, query.window, query.namespace, remarks)

    def plan() -> list[Plan]:
        planner = Planner(census, Directory(census, settings), query, settings)
        fitted = (replace(each, only=resources.containers_only(census, each.family)) for each in recipes)
        return list(filter(None, map(planner.plan, fitted)))

    return census, await asyncio.to_thread(plan)


async def recipes_by_type(api: Api, chosen: Sequence[str], names: Collection[str], query: Query) -> list[Recipe]:
    """Counters become rates and histograms quantiles, and every series is kept apart."""
    types = await api.optional("metadata", {"limit_per_metric": 1}) if chosen else {}
    kinds = {name: _kind(name, names, types) for name in chosen}
    doubtful = [name for name in chosen if kinds[name] == "gauge" and name not in types and "seconds" in name]
    kinds |= dict.fromkeys(await native_histograms(api, doubtful, query.window), "histogram")
    return [recipe for name, kind in kinds.items() for recipe in _recipes(name, kind, names, query)]


def _matching(pattern: str, names: Collection[str]) -> list[str]:
    """A histogram answers to its family's name too."""
    return sorted(name for name in names if fits(name, [pattern]) or fits(name.removesuffix("_bucket"), [pattern]))


async def _explain(unmatched: Sequence[str], others: bool, api: Api, query: Query, remarks: Remarks) -> None:
    exact = [pattern for pattern in unmatched if not _WILDCARD.search(pattern)]
    ever = await every_name(api, query) if exact else frozenset()
    wrong = [name for name in exact if ever and not _matching(name, ever)]
    if wrong and not others:
        raise SourceError(no_such_metric(wrong, ever))
    if wrong:
        remarks.losses.append(no_such_metric(wrong, ever))
    if rest := [pattern for pattern in unmatched if pattern not in wrong]:
        remarks.notes.append(f"nothing in the window matches {first_few(rest)}")


def _is_part(name: str, chosen: Collection[str], names: Collection[str]) -> bool:
    """Whether it only came along with another that says more."""
    stem, _, last = name.rpartition("_")
    return (last == "sum" and f"{stem}_bucket" in chosen) or (last == "created" and f"{stem}_total" in chosen)


def _recipes(name: str, kind: str, names: Collection[str], query: Query) -> Iterator[Recipe]:
    view, stem = views.view_of(name), name.removesuffix("_bucket")
    writers: dict[str, Writer]
    if kind == "histogram":
        shown = stem if fits(stem, query.metrics) else name
        writers = {f"{shown}:{tag}": _quantile(name, rank) for tag, rank in QUANTILES.items()}
    elif kind == "counter":
        writers = {f"{name}:rate": lambda scope: _own(name, bool(scope.pod), scope.rate(name))}
    else:
        writers = {name: lambda scope: _own(name, bool(scope.pod), scope.gauge(name))}
    family = f"{stem}_count" if stem != name and f"{stem}_count" in names else name
    return (Recipe(metric, family, view, write, whole=True) for metric, write in writers.items())


def _kind(name: str, names: Collection[str], types: Mapping[str, Any]) -> str:
    stem, _, last = name.rpartition("_")
    if last == "bucket":
        return "histogram"
    declared = next((str(entry.get("type")) for entry in types.get(name) or ()), "")
    if declared in ("counter", "gauge") or (declared == "histogram" and f"{name}_count" not in names):
        return declared
    paired = last in ("count", "sum") and f"{stem}_count" in names and f"{stem}_sum" in names
    return "counter" if ":" not in name and (last == "total" or paired) else "gauge"


def _quantile(name: str, rank: float) -> Writer:
    def write(scope: Scope) -> str:
        return f"histogram_quantile({rank}, {scope.rate(name)})"

    return write


def _own(name: str, in_pods: bool, inner: str) -> str:
    """A series goes on when its container restarts, or when kube-state-metrics moves to another address."""
    if name.startswith("container_"):
        return f"max without (id, image{', name' if in_pods else ''}) ({inner})"
    return f"max without (instance, job, endpoint) ({inner})" if name.startswith("kube_") else inner
