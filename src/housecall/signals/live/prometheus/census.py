"""Which of some metrics have samples in a window, under which labels, and how many series they have."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from housecall.core.promql import any_of, quote
from housecall.core.records import Window
from housecall.net.failures import RefusedError
from housecall.signals.live.prometheus import views
from housecall.signals.live.prometheus.api import Api, Labels, Remarks, Series, Steps
from housecall.signals.live.prometheus.expressions import selector

FAMILY = "housecall_family"
LOOKBACK = 300  # seconds for which a server shows a sample, so closer looks add little
MOST_DOUBTFUL = 40
MOST_LOOKS = 8  # enough to learn labels from; rows are read at their own steps


@dataclass(frozen=True)
class Group:
    """Series of one metric that agree in every label that was asked about."""

    labels: Labels
    series: int


@dataclass(frozen=True)
class Census:
    groups: Mapping[str, Sequence[Group]]  # by metric; one with no samples has no entry
    seen: Mapping[str, tuple[float, float]]  # the first and the last look at which each was there
    looks: Steps


async def take_census(
    api: Api, names: Collection[str], labels: Iterable[str], window: Window, namespace: str | None, remarks: Remarks
) -> Census:
    start, end = window.start.timestamp(), window.end.timestamp()
    looks = Steps.across(start, end, min(math.ceil((end - start) / LOOKBACK), MOST_LOOKS))
    by = ", ".join(sorted({"__name__", *labels}))
    found = await api.series(_counting(names, by, namespace), looks, remarks) if names else []
    # What came and went between two looks is found by reading every sample, which is cheap for so little.
    if missing := set(names) - {each.labels.get(FAMILY) for each in found}:
        found += await api.series(_counting(missing, by, namespace, math.ceil(looks.step)), looks, remarks)
    return await asyncio.to_thread(_tally, found, looks)


async def native_histograms(api: Api, names: Sequence[str], window: Window) -> set[str]:
    """Those of the names that are. Only the samples tell one from a gauge, since metadata is often not kept."""
    promql = tagged({name: f"count(histogram_count({selector(name)}))" for name in names[:MOST_DOUBTFUL]})
    looks = Steps.across(window.start.timestamp(), window.end.timestamp(), MOST_LOOKS)
    try:
        return {each.labels[FAMILY] for each in await api.series(promql, looks, Remarks())} if names else set()
    except RefusedError:  # it does not know the function, and so has none
        return set()


def tagged(expressions: Mapping[str, str]) -> str:
    """Many small expressions as one, each with its key in the label FAMILY."""
    return " or ".join(
        f'label_replace({expression}, "{FAMILY}", {quote(key.replace("$", "$$"))}, "", "")'
        for key, expression in expressions.items()
    )


def _counting(names: Collection[str], by: str, namespace: str | None, over: int = 0) -> str:
    everywhere = {name for name in names if not (namespace and views.view_of(name).namespace)}
    selectors = [f"{{__name__=~{any_of(sorted(everywhere))}}}"] if everywhere else []
    if namespace and (rest := sorted(set(names) - everywhere)):
        # An exporter lives in one namespace and reports on others.
        matchers = [f"{label}={quote(namespace)}" for label in views.NAMESPACES[:2]]
        matchers.append(", ".join(f"{label}=~{any_of([namespace, ''])}" for label in views.NAMESPACES[2:]))
        selectors += [f"{{__name__=~{any_of(rest)}, {matcher}}}" for matcher in matchers]
    # `or` ignores the name, so it is copied to a label.
    return " or ".join(
        f"label_replace(count by ({by}) ({f'last_over_time({each}[{over}s])' if over else each}), "
        f'"{FAMILY}", "$1", "__name__", "(.+)")'
        for each in selectors
    )


def _tally(found: Sequence[Series], looks: Steps) -> Census:
    groups: dict[str, list[Group]] = defaultdict(list)
    seen: dict[str, tuple[float, float]] = {}
    for each in found:
        labels = {name: value for name, value in each.labels.items() if name not in (FAMILY, "__name__")}
        name = each.labels[FAMILY]
        groups[name].append(Group(labels, int(each.values.max())))
        earliest, latest = seen.get(name, (math.inf, -math.inf))
        seen[name] = (min(earliest, float(each.times[0])), max(latest, float(each.times[-1])))
    return Census(dict(groups), seen, looks)
