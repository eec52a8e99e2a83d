"""Latency and errors that creep up too slowly for any alert on a change, or stepped up days ago and stayed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from housecall.analysis.inspection.failures import Failures
from housecall.analysis.inspection.growth import steady_growth
from housecall.analysis.inspection.history import DAY, HOUR, History, blocks, highest
from housecall.analysis.inspection.risks import (
    Key,
    Risk,
    Survey,
    between,
    key_of,
    measured,
    most_telling,
    span,
    stated,
    thinned,
)
from housecall.analysis.metrics import measures
from housecall.analysis.numbers import Array, median
from housecall.analysis.wording import number, percent
from housecall.core.inspection import Outlook

# Strength by how many times its first level a series has reached.
BY_GROWTH = {
    "latency": ((1.15, 0.1), (1.25, 0.2), (1.6, 0.45), (5, 0.7)),
    "errors": ((1.5, 0.1), (2, 0.2), (4, 0.45), (20, 0.7)),
}
SHORTEST = 3 * HOUR  # quicker than this is an incident, which `diagnose` is for
SHORTEST_OF_ALL = HOUR  # but in data that is itself shorter, nothing says that it began so lately
WITHIN_A_SEASON = 2  # growth over less than two days may be the morning's, so counts as its square root
FEW_ERRORS = 0.001  # a share under this is nobody's trouble, however it grew
# A step is an anomaly for some hours, and then the usual. It is still news while it is this far above all other days.
STEP = 1.5
LONGEST_STEP_DAYS = 7
FEWEST_DAYS_BEFORE = 4  # more than a weekend
# Some latencies swing for days at a time. A rise must be this many times what such swings bring about as a rule.
BEYOND_SWINGS = 1.5
IN_DOUBT = 0.15  # the strength of one that is not: it opens no finding, and closes none
SWING_HOURS = (5, 6, 7)  # long enough apart for swings to outgrow noise
OVER_NOISE = 2  # noise alone makes changes that far apart vary about as much as neighbours, and seldom twice
FEWEST_HOURS = 48  # of changes from one day to the next, to measure swings by
MEDIAN_SQUARE = 0.455  # of a normal variable, in variances


@dataclass(frozen=True)
class _Rise:
    first: float
    last: float
    seconds: float
    steady: bool  # or else a step


def examine_drift(history: History, survey: Survey, failures: Sequence[Failures]) -> None:
    timed = (measures.LATENCY, measures.CALL_LATENCY)
    rows = [row for row, one in enumerate(history.series) if one.measure in timed and history.fresh[row]]
    rows = [row for row in rows if measures.measure_of(history.series[row].metric)]
    for batch in history.batches(rows):
        values = history.values[batch]
        keys = [key_of("latency", history.series[row]) for row in batch]
        _examine(history, survey, keys, batch, np.where(values > 0, values, np.nan))  # zero means no traffic
    for batch in history.batches(range(len(failures))):
        own = [failures[place] for place in batch]
        shares = np.array([each.shares for each in own])
        _examine(history, survey, [each.key for each in own], [each.rows[0] for each in own], shares, share=True)
    covered = {each.key for each in failures}
    counts = [
        row
        for row, one in enumerate(history.series)
        if one.measure is measures.ERRORS and history.fresh[row] and key_of("errors", one) not in covered
    ]
    for batch in history.batches(counts):
        keys = [key_of("errors", history.series[row]) for row in batch]
        _examine(history, survey, keys, batch, history.values[batch])


def _examine(
    history: History, survey: Survey, keys: Sequence[Key], rows: Sequence[int], values: Array, *, share: bool = False
) -> None:
    known = np.isfinite(values)
    shortest = SHORTEST if history.width * history.step >= SHORTEST else SHORTEST_OF_ALL
    watched = (history.width - known.argmax(axis=1)) * history.step * known.any(axis=1)
    survey.examined |= {key for key, seconds in zip(keys, watched, strict=True) if seconds >= shortest}
    growths = steady_growth(values, history.step, robust=True)
    drifts = [np.array([growth.first, growth.last, growth.seconds]) for growth in growths]
    steps = _steps(values, history.columns(DAY))
    for place in np.flatnonzero((growths.longest.seconds >= shortest) | np.isfinite(steps[2])).tolist():
        own = values[place].copy()
        steady = [_rise(each[:, place], steady=True) for each in drifts if each[2, place] >= shortest]
        stepped = [_rise(steps[:, place], steady=False)] if np.isfinite(steps[2, place]) else []
        risks = [_risk(history, keys[place], rows[place], own, rise, share) for rise in (*steady, *stepped)]
        survey.risks += most_telling(risks)


def _rise(column: Array, *, steady: bool) -> _Rise:
    first, last, seconds = column.tolist()
    return _Rise(first, last, seconds, steady)


def _steps(values: Array, day: int) -> Array:
    """For series whose last days all stand well above every day before: the two levels, and for how many seconds."""
    found, days = np.full((3, len(values)), np.nan), median(blocks(values, day))
    for since in range(1, LONGEST_STEP_DAYS + 1):
        before, after = days[:, :-since], days[:, -since:]
        known = np.isfinite(before).sum(axis=1) >= FEWEST_DAYS_BEFORE
        stepped = known & (after.min(axis=1) > STEP * highest(before))
        found[:, stepped] = np.array(np.broadcast_arrays(median(before), median(after), since * DAY))[:, stepped]
    return found


def _swings(values: Array, step: int, seconds: float) -> float:
    """How far, as a logarithm, a series is apt to wander in that time, were it a random walk.

    The change from the day before has no season, and a drift only offsets it. From hour to hour it varies by noise
    alone, and over more hours by what the series wanders too.
    """
    hourly = np.log(median(blocks(values[None], max(HOUR // step, 1)))[0])
    changes = hourly[24:] - hourly[:-24]
    if np.isfinite(changes).sum() < FEWEST_HOURS:
        return 0
    noise, *apart = (median(np.square(changes[lag:] - changes[:-lag])[None])[0] for lag in (1, *SWING_HOURS))
    if not np.mean(apart) > OVER_NOISE * noise:
        return 0
    # A change holds the wandering of two days, so twice the variance.
    an_hour = (np.mean(apart) - noise) / MEDIAN_SQUARE / 2 / (np.mean(SWING_HOURS) - 1)
    return float(np.sqrt(an_hour * seconds / HOUR))


def _risk(history: History, key: Key, row: int, values: Array, rise: _Rise, share: bool) -> Risk | None:
    first, last, lasted = rise.first, rise.last, rise.seconds
    factor = last / max(first, last / 100) if last > 0 else 0
    credited = factor**0.5 if rise.steady and lasted < WITHIN_A_SEASON * DAY else factor
    if credited < BY_GROWTH[key.topic][0][0] or (key.topic == "errors" and last < FEW_ERRORS):
        return None
    strength = between(credited, *BY_GROWTH[key.topic])
    if key.topic == "latency" and np.log(factor) < BEYOND_SWINGS * _swings(values, history.step, lasted):
        strength = min(strength, IN_DOUBT)
    series, written = history.series[row], percent if share else number
    what = "The median share of requests failing" if share else "Its median"
    if rise.steady:
        detail = f"{what} rose steadily from {written(first)} to {written(last)} over {span(lasted)}"
    else:
        detail = f"{what} was {written(last)} in the last {span(lasted)}, and {written(first)} in the days before"
    fact = stated(
        key,
        key.topic,
        series.name,
        written(last),
        written(first),
        strength,
        [measured(history, row, lasted if rise.steady else lasted + FEWEST_DAYS_BEFORE * DAY, detail)],
        history.last(lasted).start,
        shape="steady" if rise.steady else "step",
        growth=percent(factor - 1),
        period=span(lasted),
    )
    title = "Share of requests failing" if share else series.name
    return Risk(key, fact, factor, series.selector, draw=partial(_outlook, history, title, values, first, share))


def _outlook(history: History, title: str, values: Array, first: float, share: bool) -> Outlook:
    points = thinned(history, values, peaks=False)
    return Outlook(title=title, points=points, share=share, usual=((points[0][0], first), (history.now, first)))
