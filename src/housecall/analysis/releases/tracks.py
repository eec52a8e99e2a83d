"""Turn the users' series, of whatever form, into the few signals that a release is judged on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from housecall.analysis.metrics import measures
from housecall.analysis.metrics.grid import Grid
from housecall.analysis.metrics.series import Series, prepare
from housecall.analysis.numbers import Array, groups
from housecall.analysis.releases.histograms import quantile_series
from housecall.analysis.releases.traffic import Traffic, is_outbound, per_sample
from housecall.analysis.releases.units import MOST_RATIO, unit_of
from housecall.core.gate import Signal, Unit
from housecall.core.tolerances import GateRules

_SIGNALS: dict[measures.Measure, Signal] = {
    measures.LATENCY: "latency",
    measures.CALL_LATENCY: "latency",
    measures.ERRORS: "errors",
    measures.SUCCESS: "errors",
    measures.CPU: "cpu",
    measures.MEMORY: "memory",
    measures.THROTTLING: "saturation",
    measures.SATURATION: "saturation",
    measures.DOWN: "downtime",
}
NO_FAILURES = "with no series of failures, so none"
PER_SECOND = "read as failures a second, as a share of requests"
_INSTANCE_LABELS = ("instance", "pod", "pod_name", "host", "hostname")
# Only these tell parts of a service apart. Any other label may differ between versions, as an image's tag does.
_PART_LABEL = re.compile(r"caller|callee|container|(\w+_)?(route|path|handler|uri|endpoint|operation|method)|span_name")
# An "error rate" is a share, but the rate of a counter of errors is not, however small.
_ERROR_RATE = re.compile(r"(?!.*\b(total|count)\b).*\brate")
# A part of a process's memory, such as its swap, may well be zero.
_WHOLE_MEMORY = re.compile(
    r"resident|rss$|working_?set|mem(ory)?_?(us[a-z]+|util[a-z]*|percent|bytes|$)", re.IGNORECASE
)


@dataclass(frozen=True)
class Track:
    series: Series
    signal: Signal
    unit: Unit
    values: Array  # in the unit, on the grid
    requests: Array | None = None  # behind each value
    note: str = ""  # how the values came from the metric's own

    @property
    def instance(self) -> str:
        return instance_of(self.series.labels)

    @property
    def about_requests(self) -> bool:
        return self.signal in ("errors", "latency")

    @property
    def linear(self) -> bool:
        """Shares of requests or of time add up, so their plain mean is what counts."""
        return self.unit == "share" and self.signal in ("errors", "downtime")

    @cached_property
    def outbound(self) -> bool:
        return self.about_requests and is_outbound(self.series)

    @cached_property
    def parts(self) -> tuple[tuple[str, str], ...]:
        edges = () if self.about_requests else ("caller", "callee")
        itself = ("caller", "callee") if self.outbound else ("callee",)
        return tuple(
            (name, value)
            for name, value in sorted(self.series.labels.items())
            if _PART_LABEL.fullmatch(name)
            and name not in edges
            and not (name in itself and value == self.series.service)
        )


def instance_of(labels: dict[str, str]) -> str:
    return next((labels[name] for name in _INSTANCE_LABELS if name in labels), "")


def read_tracks(grid: Grid, rules: GateRules) -> tuple[list[Track], Traffic]:
    found = _heeded([*_plain(grid), *quantile_series(grid)], rules)
    traffic = Traffic(found, grid)
    tracks = [*_by_status(traffic)]
    for rows in groups([(series.service, series.name) for series, _ in found]):
        peak = float(np.fmax.reduce(np.abs([found[row][1] for row in rows]), axis=None, initial=0.0))
        tracks += filter(None, (_track(*found[row], peak, traffic, rules) for row in rows))
    return _with_downtime([*tracks, *_never_failed(tracks, traffic)]), traffic


def _heeded(found: list[tuple[Series, Array]], rules: GateRules) -> list[tuple[Series, Array]]:
    labels = {label for series, _ in found for label in series.labels.items()}
    ignored = {(name, value) for name, value in labels if _PART_LABEL.fullmatch(name) and rules.ignores(value)}
    return [each for each in found if ignored.isdisjoint(each[0].labels.items())]


def _plain(grid: Grid) -> Iterator[tuple[Series, Array]]:
    if all(measures.measure_of(name) is None for name in grid.keys["metric"].unique()):
        return
    panel = prepare(grid)
    values = np.where(panel.seen, panel.values, np.nan)
    moves = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
    for rows in groups([series.name for series in panel.series]):
        first = panel.series[rows[0]]
        # A counter that stands still cannot be told from a gauge by its values, and has counted nothing.
        idle = first.metric.endswith("_total") and first.measure.cumulative and not (first.derived or moves[rows].any())
        for row in rows:
            yield (
                (replace(panel.series[row], derived="rate"), values[row] * 0)
                if idle
                else (panel.series[row], values[row])
            )


def _track(series: Series, values: Array, peak: float, traffic: Traffic, rules: GateRules) -> Track | None:
    signal = "custom" if rules.custom(series.metric) else _SIGNALS.get(series.measure)
    if signal is None or (signal == "errors" and measures.measure_of(series.metric) is measures.TRAFFIC):
        return None
    unit, size = unit_of(series.metric, signal, peak)
    if signal == "downtime":
        down = np.where(np.isfinite(values), values <= 0, np.nan)
        return Track(series, signal, "share", down, note="the share of samples at 0")
    if signal not in ("errors", "latency"):
        return Track(series, signal, unit, values * size)
    requests = traffic.behind(series)
    if signal == "latency":
        return Track(series, signal, unit, values * size, requests)
    if series.measure is measures.SUCCESS:
        failing = 1 - values * (size if unit == "share" else 1 if peak <= MOST_RATIO else 0.01)
        return Track(series, signal, "share", failing.clip(0, 1), requests, "what it lacks of 100%")
    a_rate = not series.derived and _ERROR_RATE.fullmatch(measures.words(series.metric))
    if unit == "share" or (a_rate and peak <= 1):
        return Track(series, signal, "share", (values * size).clip(0, 1), requests)
    if requests is None:
        return Track(series, signal, "number", values)
    # A count of failures often has no series until the first failure.
    failures = np.where(np.logical_or.accumulate(np.isfinite(values)), per_sample(series, values, traffic.grid), 0)
    note = PER_SECOND if a_rate else "as a share of requests"
    return Track(series, signal, "share", _share(failures, requests), requests, note)


def _share(failures: Array, requests: Array) -> Array:
    return np.asarray(failures.clip(0, requests) / np.where(requests > 0, requests, np.nan))


def _by_status(traffic: Traffic) -> Iterator[Track]:
    for count in traffic.counts:
        if count.has_status:
            share = _share(count.failures, count.requests)
            yield Track(count.series, "errors", "share", share, count.requests, "the share with a failing status")


def _never_failed(tracks: list[Track], traffic: Traffic) -> Iterator[Track]:
    """Requests that are counted, where no series tells of failures, have not failed."""

    def server(series: Series) -> tuple[str, str, str]:
        return series.service, series.labels.get("version", ""), instance_of(series.labels)

    own = [track for track in tracks if track.signal == "errors" and not track.outbound]
    for service in {count.series.service for count in traffic.counts}:
        others = [track for track in own if track.series.service == service]
        covered = {server(track.series) for track in others}
        # A rate of success has a series from the first request on, so its absence says nothing good.
        if any(track.series.measure is measures.SUCCESS or track.unit != "share" for track in others):
            continue
        for count in traffic.served(service):
            _, version, instance = server(count.series)
            if covered.isdisjoint((service, named, one) for named in (version, "") for one in (instance, "")):
                series = replace(others[0].series, labels=count.series.labels) if others else count.series
                none = _share(np.zeros_like(count.requests), count.requests)
                yield Track(series, "errors", "share", none, count.requests, NO_FAILURES)


def _with_downtime(tracks: list[Track]) -> list[Track]:
    """A process that uses no memory at all is not running, and its use of anything is then no measurement."""
    memories = [track for track in tracks if track.signal == "memory" and _WHOLE_MEMORY.search(track.series.metric)]
    zeroed = {track.series.metric for track in memories if (track.values == 0).any()}
    added = [
        Track(track.series, "downtime", "share", 1 - np.sign(track.values), note="the share of samples at 0")
        for track in memories
        if track.series.metric in zeroed
    ]
    stopped = {(track.series.service, track.instance): track.values == 1 for track in added if track.instance}
    return added + [
        replace(track, values=np.where(stopped[key], np.nan, track.values))
        if track.signal in ("cpu", "memory") and (key := (track.series.service, track.instance)) in stopped
        else track
        for track in tracks
    ]
