"""Make series comparable: counters become rates, and values become factors of change in which up is bad."""

import re
from dataclasses import dataclass

import numpy as np

from housecall.analysis.metrics import measures
from housecall.analysis.metrics.counters import to_rates
from housecall.analysis.metrics.grid import Grid
from housecall.analysis.metrics.measures import Measure
from housecall.analysis.numbers import Array, groups, mean, median, quantiles

# Labels that tell replicas apart. A new replica has no past, and is compared with its siblings'.
REPLICA_LABELS = frozenset({"instance", "pod", "pod_name", "version", "host", "hostname", "node", "id", "uid"})
_NEGATED = {"false", "unknown"}
STATUS_LABEL = re.compile(r"status|code|outcome|result", re.IGNORECASE)
_FAILURE = re.compile(r"5(\d\d|xx)|.*(error|fail|timeout|unavailable|internal|deadline).*", re.IGNORECASE)

NEGLIGIBLE_SHARE = 0.003  # of requests failing: about what a 99.7% objective allows
NEGLIGIBLE_ROOM, ROOM_WEIGHT = 0.03, 0.5
NEGLIGIBLE_USE = 0.1  # of a limit: going from 1% to 5% of it is no fivefold trouble
# A change must also be large beside what the same metric shows on other services: 1 ms to 3 ms is not news.
PEER_SHARE = {measures.CPU: 0.5, measures.MEMORY: 0.25}
USUAL_PEER_SHARE = 0.1
NEGLIGIBLE_DISK_BYTES = 2e6  # a second: any disk does this without trying
MOST_OPERATIONS = 1e5  # a second; a disk metric that goes higher counts bytes


@dataclass(frozen=True)
class Series:
    service: str
    metric: str
    labels: dict[str, str]
    measure: Measure
    derived: str = ""  # how the values came from the metric's own: "rate" or "mean"

    @property
    def component(self) -> str:
        """What a caller measures of its calls to one callee is news about the callee."""
        about_calls = self.measure in (measures.CALL_LATENCY, measures.LATENCY, measures.ERRORS, measures.SUCCESS)
        return self.labels.get("callee", self.service) if about_calls else self.service

    @property
    def name(self) -> str:
        return f"{self.derived}({self.metric})" if self.derived else self.metric

    @property
    def failure(self) -> str:
        """The status that makes a count of requests one of errors, in words that can follow its name."""
        return "".join(f" with {name} {value}" for name, value in failing_labels(self.labels)[:1])

    @property
    def selector(self) -> str:
        labels = ", ".join(f'{name}="{value}"' for name, value in {"service": self.service, **self.labels}.items())
        return f"{self.derived}({self.metric}{{{labels}}})" if self.derived else f"{self.metric}{{{labels}}}"


@dataclass(frozen=True)
class Panel:
    """Every series, on one grid."""

    grid: Grid
    series: list[Series]
    values: Array  # as a person would plot them
    badness: Array  # on a log scale, so a difference is a factor; up is bad
    full: Array  # the value at which a resource is used up; NaN if unknown
    seen: Array  # where there really was a sample

    def flags(self, *wanted: Measure) -> Array:
        return np.array([series.measure in wanted for series in self.series], dtype=bool)

    @property
    def notable(self) -> Array:
        return np.log([series.measure.notable for series in self.series])


def prepare(grid: Grid) -> Panel:
    described = [_describe(key) for key in grid.keys.iter_rows(named=True)]
    useful = np.array([series is not None for series in described], dtype=bool)
    values = grid.values[useful]
    seen = np.isfinite(values)
    series = [each for each in described if each]
    counted = to_rates(values, grid.seconds, [each.metric for each in series], [each.measure for each in series])
    series = [_derive(each, "rate") if is_rate else each for each, is_rate in zip(series, counted, strict=True)]
    series = with_means(series, values)
    _fill_pasts(series, values, seen)
    badness, full = _badness(series, values)
    return Panel(grid, series, values, badness, full, seen)


def _describe(key: dict[str, str]) -> Series | None:
    service, metric = key.pop("service"), key.pop("metric")
    labels = {name: value for name, value in key.items() if value}
    measure = measures.measure_of(metric)
    if measure is measures.TRAFFIC and failing_labels(labels):
        measure = measures.ERRORS
    elif measure is measures.CALL_LATENCY and labels.get("callee"):
        measure = measures.LATENCY
    elif measure is measures.DOWN and _NEGATED & {labels.get(name, "").lower() for name in ("condition", "status")}:
        measure = measures.NOT_READY
    elif measure is measures.CPU and labels.get("mode") == "idle":
        measure = measures.VOLUME
    return Series(service, metric, labels, measure) if measure else None


def failing_labels(labels: dict[str, str]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in labels.items() if STATUS_LABEL.search(name) and _FAILURE.fullmatch(value)]


def _derive(series: Series, how: str, metric: str | None = None) -> Series:
    return Series(series.service, metric or series.metric, series.labels, series.measure, how)


def with_means(series: list[Series], values: Array) -> list[Series]:
    """A histogram's `_sum` over its `_count` is the mean; the sum alone rises with traffic."""
    place = {(each.service, each.metric, *each.labels.items()): row for row, each in enumerate(series)}
    result = list(series)
    for row, each in enumerate(series):
        stem = each.metric.removesuffix("_sum")
        count = place.get((each.service, f"{stem}_count", *each.labels.items()))
        if stem != each.metric and count is not None:
            values[row] /= np.where(values[count] > 0, values[count], np.nan)
            result[row] = _derive(each, "mean", stem)
    return result


def _fill_pasts(series: list[Series], values: Array, seen: Array) -> None:
    """Give a past to series that begin late, and blank the zeros that stand for "no traffic"."""
    timed = np.array([each.measure in (measures.LATENCY, measures.CALL_LATENCY) for each in series], dtype=bool)
    values[timed] = np.where(values[timed] > 0, values[timed], np.nan)
    unborn = ~np.logical_or.accumulate(seen, axis=1)
    kin = [
        (each.service, each.metric, *(item for item in each.labels.items() if item[0] not in REPLICA_LABELS))
        for each in series
    ]
    for rows in groups(kin):
        if len(rows) > 1 and unborn[rows].any():
            values[rows] = np.where(unborn[rows], median(values[rows].T), values[rows])
    # A count of failures often has no series until the first failure.
    for rows in groups([each.service for each in series]):
        failures = [row for row in rows if _counts_failures(series[row])]
        absent = unborn[failures] & np.isnan(values[failures]) & seen[rows].any(axis=0)
        values[failures] = np.where(absent, 0, values[failures])


def _counts_failures(series: Series) -> bool:
    by_status = any(map(STATUS_LABEL.search, series.labels))
    return series.measure is measures.ERRORS and (series.derived == "rate" or by_status)


def _badness(series: list[Series], values: Array) -> tuple[Array, Array]:
    badness, full = np.empty_like(values), np.full(len(series), np.nan)
    lowest, typical, highest = quantiles(np.abs(values), 0.25, 0.5, 1.0)
    for rows in groups([(each.metric, each.measure) for each in series]):
        metric, measure, amounts = series[rows[0]].metric, series[rows[0]].measure, values[rows]
        peak = float(np.nan_to_num(highest[rows]).max())
        whole = _whole(metric, measure, peak)
        if measure is measures.SUCCESS:
            amounts, floor = 1 - amounts / (whole or 1), np.array(NEGLIGIBLE_SHARE)
        elif measure is measures.DOWN:
            amounts, floor = 1 - amounts / np.maximum(highest[rows, None], 1e-9), np.array(NEGLIGIBLE_USE / 2)
        elif whole and measure is measures.ERRORS:
            floor, full[rows] = np.array(NEGLIGIBLE_SHARE * whole), whole
        elif whole and measure in (measures.CPU, measures.MEMORY, measures.DISK):
            floor, full[rows] = np.array(NEGLIGIBLE_USE * whole), whole
        else:
            peers = PEER_SHARE.get(measure, USUAL_PEER_SHARE) * _peer_level(measure, lowest[rows])
            # Where everything is zero, the series' own peak is the only scale that there is.
            scale = np.where(typical[rows] > 0, 0.01 * typical[rows], 0.05 * peak)
            floor = np.fmax(max(_negligible(measure, peak), peers, 1e-12), scale)[:, None]
        direction = -1 if measure.good_high and measure not in (measures.SUCCESS, measures.DOWN) else 1
        badness[rows] = direction * np.sign(amounts) * np.log1p(np.abs(amounts) / floor)
        if whole and measure in (measures.MEMORY, measures.DISK):
            # The room that is left counts too: from 88% to 100% is a small rise, and the end of the disk.
            badness[rows] -= ROOM_WEIGHT * np.log(np.maximum(1 - amounts / whole, 0) + NEGLIGIBLE_ROOM)
    return badness, full


def _negligible(measure: Measure, peak: float) -> float:
    in_bytes = measure is measures.DISK_IO and peak > MOST_OPERATIONS
    return NEGLIGIBLE_DISK_BYTES if in_bytes else measure.negligible


def _peer_level(measure: Measure, levels: Array) -> float:
    # CPU is shared, so what counts is a part of the total; for the rest, one giant must not set the scale.
    return float(np.nan_to_num(mean(levels) if measure is measures.CPU else median(levels)))


def _whole(metric: str, measure: Measure, peak: float) -> float | None:
    """100 or 1 for a metric that is a share of something, otherwise None."""
    if measures.is_percent(metric):
        return 100.0
    error_rate = measure is measures.ERRORS and peak <= 1 and "rate" in measures.words(metric)
    if measures.is_ratio(metric) or measure is measures.SUCCESS or error_rate:
        return 1.0 if peak <= 1.5 else 100.0
    return None
