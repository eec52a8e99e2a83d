"""How many requests lie behind each sample."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from housecall.analysis.metrics import measures
from housecall.analysis.metrics.grid import Grid
from housecall.analysis.metrics.series import STATUS_LABEL, Series
from housecall.analysis.numbers import Array, groups, summed

_REFUSAL = re.compile(r"4(\d\d|xx)", re.IGNORECASE)
_OUTBOUND = re.compile(r"\b(client|outbound|outgoing|upstream|egress|dependency)\b")
_PER_MINUTE = re.compile(r"\b(rpm|per min\w*)\b")
_PER_SECOND = re.compile(r"\b(rate|[rqt]ps|per s\w*|throughput)\b")
_NO_REQUESTS = re.compile(r"\b(cache|load|scrape\w*|promhttp|metric handler)\b")
# They describe one series of a metric, not which requests it is about.
_OWN_LABELS = ("quantile", "le", "stat", "statistic")

Labels = tuple[str | None, ...]


@dataclass(frozen=True)
class Count:
    series: Series  # without its status
    requests: Array  # in each sample
    failures: Array
    has_status: bool
    refused: Array  # those with a 4xx status


def is_outbound(series: Series) -> bool:
    if callee := series.labels.get("callee"):
        return callee != series.service
    return bool(_OUTBOUND.search(measures.words(series.metric)))


def per_sample(series: Series, values: Array, grid: Grid) -> Array:
    """A rate as a count. A name that gives no unit of time is taken for a count already, which errs towards few."""
    words = measures.words(series.metric)
    seconds = grid.seconds[np.isfinite(values)]
    step = float(np.median(np.diff(seconds))) if len(seconds) > 1 else grid.step.total_seconds()
    if series.derived != "rate" and _PER_MINUTE.search(words):
        return values * step / 60
    return values * step if series.derived == "rate" or _PER_SECOND.search(words) else values


class Traffic:
    """Several metrics may count the same requests, so counts are only ever added up within one of them."""

    def __init__(self, found: Sequence[tuple[Series, Array]], grid: Grid) -> None:
        self.grid = grid
        rows = [(series, values) for series, values in found if _counts_requests(series)]
        bare = [_without_status(series) for series, _ in rows]
        self.counts: list[Count] = []
        for same in groups([(series.service, series.metric, *series.labels.items()) for series in bare]):
            every = summed([rows[row][1] for row in same]).clip(0)
            failed = [rows[row][1] for row in same if rows[row][0].measure is measures.ERRORS]
            requests = per_sample(bare[same[0]], every, grid)
            failures = _part(failed, every, requests)
            refused = [rows[row][1] for row in same if _is_refusal(rows[row][0])]
            has_status = any(rows[row][0].labels != bare[row].labels for row in same)
            self.counts.append(Count(bare[same[0]], requests, failures, has_status, _part(refused, every, requests)))
        self._families: dict[tuple[str, bool], dict[str, list[Count]]] = {}
        for count in self.counts:
            family = self._families.setdefault((count.series.service, is_outbound(count.series)), {})
            family.setdefault(count.series.metric, []).append(count)
        self._sums: dict[tuple[object, ...], dict[Labels, Array]] = {}

    def served(self, service: str) -> list[Count]:
        """The counts of the metric that saw the most of the service's requests."""
        families = [_finest(counts) for counts in self._families.get((service, False), {}).values()]
        return max(families, key=lambda counts: sum(np.nansum(count.requests) for count in counts), default=[])

    def behind(self, series: Series) -> Array | None:
        """The requests that have the series' labels, by the metric whose name is most like its own."""
        side = (series.service, is_outbound(series))
        names = tuple(name for name in series.labels if name not in _OWN_LABELS and not STATUS_LABEL.search(name))
        families = self._families.get(side, {})
        for metric in sorted(families, key=lambda name: -_alike(name, series.metric)):
            if (key := (side, metric, names)) not in self._sums:
                self._sums[key] = _sums(families[metric], names)
            if (found := self._sums[key].get(tuple(series.labels[name] for name in names))) is not None:
                return found
        return None


def _part(some: list[Array], every: Array, requests: Array) -> Array:
    return np.asarray(np.nansum(some, axis=0) * requests / np.where(every > 0, every, np.nan) if some else every * 0)


def _is_refusal(series: Series) -> bool:
    return any(STATUS_LABEL.search(name) and _REFUSAL.fullmatch(value) for name, value in series.labels.items())


def _alike(one: str, other: str) -> int:
    return next((place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), len(one))


def _sums(counts: list[Count], names: tuple[str, ...]) -> dict[Labels, Array]:
    keys = [tuple(map(count.series.labels.get, names)) for count in counts]
    return {
        keys[same[0]]: summed([count.requests for count in _finest([counts[row] for row in same])])
        for same in groups(keys)
    }


def _finest(counts: list[Count]) -> list[Count]:
    """Two calls may have read the same requests, whole and by route. Only the split ones are kept."""
    shapes = {frozenset(count.series.labels) for count in counts}
    whole = {shape for shape in shapes if "route" not in shape and shape | {"route"} in shapes}
    return [count for count in counts if frozenset(count.series.labels) not in whole]


def _counts_requests(series: Series) -> bool:
    by_name = measures.TRAFFIC in (series.measure, measures.measure_of(series.metric))
    return by_name and not _NO_REQUESTS.search(measures.words(series.metric))


def _without_status(series: Series) -> Series:
    labels = {name: value for name, value in series.labels.items() if not STATUS_LABEL.search(name)}
    return replace(series, labels=labels, measure=measures.TRAFFIC)
