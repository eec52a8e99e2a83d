"""Put a weighed pair into a report's terms."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from housecall.analysis.metrics.grid import ABSURD, Grid
from housecall.analysis.metrics.measures import words
from housecall.analysis.metrics.series import Series
from housecall.analysis.numbers import Array, mean
from housecall.analysis.releases.pairs import Pair
from housecall.analysis.releases.sides import Sides
from housecall.analysis.releases.tracks import Track
from housecall.analysis.releases.units import written
from housecall.analysis.releases.weighing import FEWEST_SAMPLES, Weighed
from housecall.core.facts import Evidence
from housecall.core.gate import Comparison, Points
from housecall.core.records import Window

MOST_POINTS = 120  # of one line
_NOUNS = {"cpu": "CPU use", "memory": "Memory use", "errors": "Errors", "latency": "Latency", "downtime": "Downtime"}
_DOUBTS = {
    "": "",
    "fading": " The difference is shrinking, as in a long warm-up.",
    "lately": " But its last samples are beyond that.",
    "typically": " But most of its samples are far above most of those before.",
    "earlier": " It began before the release did.",
}


def names(sides: Sides, against: str, mixed: bool) -> tuple[str, str]:
    """How a sentence refers to each side."""
    release = sides.release
    if against == "baseline":
        return f"on {release.canary}", f"on {release.baseline or 'the baseline'}"
    return "since the release" if mixed or not release.canary else f"on {release.canary}", "before"


def subject(pair: Pair) -> str:
    parts = dict(pair.parts)
    name = _NOUNS.get(pair.track.signal, pair.track.series.name)
    if pair.track.signal == "errors" and pair.track.unit == "number":
        name += f" ({pair.track.series.name})"
    elif pair.track.signal == "latency":
        name += f" ({_statistic(pair.track)})" if _statistic(pair.track) else ""
    if callee := parts.pop("callee", None):
        name += f" in calls to {callee}"
    elif pair.view == "calls":
        name += " in its own calls"
    if caller := parts.pop("caller", None):
        name += f" seen by {caller}" if pair.view == "callers" else f" in calls from {caller}"
    return name + (f" for {' '.join(parts.values())}" if parts else "")


def _statistic(track: Track) -> str:
    series = track.series
    if quantile := series.labels.get("quantile"):
        return f"quantile {quantile}"
    named = (word for word in words(series.metric).split() if re.fullmatch(r"p\d+|mean|avg|median|max", word))
    return series.derived or next(named, "")


def state(pair: Pair, weighed: Weighed, sides: Sides, *, required: bool) -> Comparison:
    track = pair.track
    new, old = names(sides, pair.against, pair.mixed)
    levels = (weighed.canary, weighed.baseline, weighed.allowed)
    canary, baseline, allowed = (written(level, track.unit) for level in levels)
    bound = "at least" if weighed.allowed < weighed.baseline else "up to"
    summary = f"{subject(pair)}: {canary} {new} against {baseline} {old}; {bound} {allowed} is tolerated."
    if weighed.status == "unsure":
        worst = written(weighed.at_worst, track.unit) if _bounded(weighed.at_worst) else None
        summary = f"{subject(pair)}: {canary} {new} against {baseline} {old}, but " + (
            f"it could be {worst}, and a pass must rule out {written(weighed.limit, track.unit)}."
            if worst and len(weighed.columns) >= FEWEST_SAMPLES
            else "from too few samples to rule harm out."
        )
    return Comparison(
        signal=track.signal,
        view=pair.view,
        metric=track.series.name,
        subject=subject(pair),
        part=" ".join(value for _, value in pair.parts),
        against=pair.against,
        status=weighed.status,
        required=required,
        summary=summary + _DOUBTS[weighed.doubt],
        unit=track.unit,
        baseline=weighed.baseline,
        canary=weighed.canary,
        allowed=weighed.allowed,
        limit=weighed.limit if _bounded(weighed.limit) else None,
        at_best=_bound(weighed.at_best, pair),
        at_worst=_bound(weighed.at_worst, pair),
        samples=len(weighed.columns),
        requests=None if weighed.requests is None else round(weighed.requests),
        more=weighed.more,
        evidence=_evidence(pair, weighed, sides),
    )


def _bounded(level: float) -> bool:
    return math.isfinite(level) and abs(level) < ABSURD


def _bound(level: float, pair: Pair) -> float | None:
    if pair.track.linear:
        return min(max(level, 0.0), 1.0)
    return level if _bounded(level) else None


def _evidence(pair: Pair, weighed: Weighed, sides: Sides) -> tuple[Evidence, ...]:
    past = np.flatnonzero(np.isfinite(_measured(pair)))
    if pair.against == "baseline":  # an old version that stopped early stands in for the rest with its median
        past = next(each for each in (np.intersect1d(past, weighed.columns), past, weighed.columns) if len(each))
    new, old = names(sides, pair.against, pair.mixed)
    requests = "" if weighed.requests is None else f" and about {weighed.requests:,.0f} requests"
    return tuple(
        Evidence(
            source="metrics",
            query=selector([track.series for track in tracks]),
            detail=f"{written(level, pair.track.unit)} {name}, over {len(columns):,} samples{counted}"
            + (f" ({tracks[0].note})" if tracks[0].note else "" if pair.track.linear else " (geometric mean)"),
            window=window(sides.grid, columns),
        )
        for tracks, name, level, columns, counted in (
            (pair.new, new, weighed.canary, weighed.columns, requests),
            (pair.old, old, weighed.baseline, past, ""),
        )
        if tracks
    )


def _measured(pair: Pair) -> Array:
    """The baseline without what was filled in where the old version has no sample."""
    sampled = np.isfinite([track.values for track in pair.old]).any(axis=0)
    return np.where(sampled, pair.baseline, np.nan)


def selector(series: Sequence[Series]) -> str:
    """By the labels that all the series share."""
    first = series[0]
    labels = {name: value for name, value in first.labels.items() if all(s.labels.get(name) == value for s in series)}
    return replace(first, labels=labels, derived=first.derived if first.derived in ("rate", "mean") else "").selector


def window(grid: Grid, columns: Array) -> Window:
    return Window(start=grid.time(int(columns[0])), end=grid.time(int(columns[-1])))


def with_points(comparison: Comparison, pair: Pair, sides: Sides) -> Comparison:
    """With some of the past, and the same for every plot, so that they can be read together."""
    past = max(sides.seconds[-1] / 2, 5 * sides.grid.step.total_seconds())
    shown = np.flatnonzero(sides.seconds >= -past)
    lines = {"canary_points": pair.drawn, "baseline_points": _measured(pair)}
    return comparison.model_copy(update={name: _points(line, shown, sides.grid) for name, line in lines.items()})


def _points(line: Array, shown: Array, grid: Grid) -> Points:
    width = -(-len(shown) // MOST_POINTS)
    padded = np.append(line[shown], np.full(-len(shown) % width, np.nan))
    levels = mean(padded.reshape(-1, width))
    return tuple(
        (grid.time(int(column)), float(level))
        for column, level in zip(shown[::width], levels, strict=True)
        if math.isfinite(level)
    )
