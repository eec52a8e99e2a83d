"""How far the last hour lies outside all that a series has done before, by itself and against its season.

No shape of noise is assumed. Each series' own extremes say how extreme it gets, so one that often spikes must spike
far higher to be noticed, and a nightly job is no news on its second night.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from housecall.analysis.inspection.history import HOUR, blocks, highest, lowest
from housecall.analysis.numbers import Array, mean, median

FEWEST_HOURS = 24
TAIL = 8  # how many of the most extreme hours stand for the tail
OWN_HOURS = 6  # the hours just past may be part of what is happening now, so are not taken as usual
SPANS = (0, 1, 6)  # hours that are averaged; 0 takes single samples
LEAST_CHANGE = 0.1  # of the usual level: less is not worth a look, however sure
# With under a week of history a weekend or a Monday may be the first, so a change must pass the earlier extremes
# by more than those bring, this factor, unless it is a spike out of an ordinary hour.
FIRST_WEEK = 1.6
NEARLY_A_WEEK = 6 * 24 + 12  # hours
STEADY = 0.004  # of the level: the least spread that a tail is credited with
VIEWS = ("range", "day", "week")


@dataclass(frozen=True)
class Departures:
    """For each series, the most surprising way to see its last hour."""

    surprise: Array  # minus the base-10 logarithm of the chance of an hour like it; 0 for none
    judged: Array  # whether there was enough history
    rose: Array
    observed: Array
    expected: Array
    span: Array  # of SPANS
    view: Array  # an index into VIEWS


def departures(values: Array, step: int, may_fall: Array, least: Array | float = 0) -> Departures:
    """`values` is series by columns, and its last column is now.

    `may_fall` marks series whose fall is news too. A rise that ends under `least` is none.
    """
    hours = blocks(values, HOUR // step)
    means = mean(hours)
    judged = (np.isfinite(means[:, :-1]).sum(axis=1) >= FEWEST_HOURS) & np.isfinite(means[:, -1])
    level = np.abs(np.nan_to_num(median(means[:, :-1])))
    knows_week = np.isfinite(means[:, :-NEARLY_A_WEEK]).any(axis=1)
    before, past = means[:, -2:-1], means[:, :-OWN_HOURS]
    was_ordinary = (before < past).any(axis=1) & (before > past).any(axis=1)
    best = np.zeros((6, len(values)))
    for span, sign in product(SPANS, (1, -1)) if judged.any() else ():
        figures = _trailing(means, span) if span else highest(hours) if sign > 0 else lowest(hours)
        own = OWN_HOURS + span if span else 1
        for view, usual in enumerate(_expectations(figures, figures if span else _widened(figures, sign))):
            if usual is None:
                continue
            excess = sign * (figures - usual)
            surprise = _surprise(excess[:, :-own], excess[:, -1], STEADY * level)
            large = excess[:, -1] > LEAST_CHANGE * np.abs(usual[:, -1])
            wanted = np.abs(figures[:, -1]) >= least if sign > 0 else may_fall
            edge = np.abs(usual[:, -1] + sign * highest(excess[:, :-own]))
            far_beyond = figures[:, -1] > FIRST_WEEK * edge if sign > 0 else figures[:, -1] < edge / FIRST_WEEK
            sudden = was_ordinary & (span == 0) & (view == 0)
            no_weekend = knows_week | far_beyond | sudden
            better = judged & large & wanted & no_weekend & (surprise > best[0])
            found = np.broadcast_arrays(surprise, sign > 0, figures[:, -1], usual[:, -1], span, view)
            best[:, better] = np.array(found)[:, better]
    return Departures(best[0], judged, best[1] > 0, best[2], best[3], best[4].astype(int), best[5].astype(int))


def usual_hours(values: Array, step: int, view: int) -> Array:
    """One series' expected mean for each hour, to draw behind it."""
    means = mean(blocks(values[None], HOUR // step))
    expectations = _expectations(means, means)
    return np.asarray(next(usual for usual in (expectations[view], *expectations) if usual is not None)[0])


def _trailing(means: Array, span: int) -> Array:
    padded = np.pad(means, ((0, 0), (span - 1, 0)), constant_values=np.nan)
    return np.asarray(np.lib.stride_tricks.sliding_window_view(padded, span, axis=1).mean(axis=-1))


def _widened(extremes: Array, sign: int) -> Array:
    """Each hour's extreme with its neighbours', since a nightly job does not keep to the minute."""
    padded = np.pad(sign * extremes, ((0, 0), (1, 1)), constant_values=np.nan)
    return sign * highest(np.lib.stride_tricks.sliding_window_view(padded, 3, axis=1))


def _expectations(figures: Array, precedents: Array) -> tuple[Array | None, ...]:
    """What each hour should have been, by each of VIEWS. None where the history is too short for one."""
    flat = np.broadcast_to(median(figures[:, :-1])[:, None], figures.shape)
    if figures.shape[1] < 3 * 24:
        return flat, None, None
    daily = same_hour(precedents)
    last_week, week_before = _earlier(precedents, 7 * 24), _earlier(precedents, 14 * 24)
    # Either will do as an excuse: a weekend is like the last one, and last week's incident must not echo.
    weekly = np.where(np.isfinite(week_before[:, -1:]), _nearer(figures, last_week, week_before), np.nan)
    weekly[:, :-1] = np.where(np.isfinite(weekly[:, -1:]), last_week[:, :-1], np.nan)
    daily[:, -1] = _nearer(figures, daily, last_week)[:, -1]
    return flat, daily, weekly


def same_hour(figures: Array) -> Array:
    """For each hour, the median of that hour on the other days."""
    days = blocks(figures, 24).transpose(0, 2, 1)
    ordered, known = np.sort(days, axis=-1), np.isfinite(days)
    others = known.sum(axis=-1, keepdims=True) - known

    def among_others(place: Array) -> Array:
        # Leaving a day out moves those above it down by one place.
        place = np.clip(place, 0, days.shape[-1] - 2)
        at, above = (np.take_along_axis(ordered, place + up, axis=-1) for up in (0, 1))
        return np.where(days <= at, above, at)

    middle = np.where(others >= 2, (among_others((others - 1) // 2) + among_others(others // 2)) / 2, np.nan)
    return middle.transpose(0, 2, 1).reshape(len(figures), -1)[:, -figures.shape[1] :]


def _earlier(figures: Array, hours: int) -> Array:
    return np.pad(figures, ((0, 0), (hours, 0)), constant_values=np.nan)[:, : figures.shape[1]]


def _nearer(figures: Array, one: Array, other: Array) -> Array:
    return np.where(np.abs(figures - other) < np.abs(figures - one), other, one)


def _surprise(past: Array, now: Array, least_spread: Array) -> Array:
    """The tail beyond the TAIL highest hours is taken as exponential, with allowance for how little they tell."""
    count = np.isfinite(past).sum(axis=1)
    if past.shape[1] <= TAIL:
        return np.zeros(len(past))
    top = -np.sort(-past, axis=1)[:, : TAIL + 1]  # NaN sorts last
    threshold = top[:, -1]
    # One earlier incident must not hide the next, so the highest hour counts as the second does.
    spread = (top[:, 1:-1].sum(axis=1) + top[:, 1]) / TAIL - threshold
    spread = np.maximum(spread, np.maximum(least_spread, 1e-3 * np.abs(now)) + 1e-300)
    beyond = np.maximum(now - threshold, 0) / spread
    surprise = np.log10(np.maximum(count, 1) / TAIL) + TAIL * np.log10(1 + beyond / TAIL)
    return np.where((count > TAIL) & (now > top[:, 1]), surprise, 0)
