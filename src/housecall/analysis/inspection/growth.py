"""Steady growth: whether a series has it, how fast, and when it will reach a limit.

A window is cut into parts, and growth is steady if the troughs of nearly all parts rise. That leaves out a step, a
daily wave, and the sawtooth of log rotation or garbage collection, whose troughs stay where they were.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from housecall.analysis.inspection.history import DAY, HOUR, MINUTE, blocks, highest, lowest
from housecall.analysis.numbers import Array, mean, median

# Seconds in a part, and parts; longest first. Whole days cancel the daily season.
WINDOWS = (
    *((DAY, days) for days in (14, 10, 7, 6, 5, 4)),
    *((hours * HOUR, 6) for hours in (12, 8, 6, 4, 2, 1)),
    *((minutes * MINUTE, 6) for minutes in (30, 20, 10, 5, 2)),
)
STEADY = 3.0  # the mean rise from part to part, in its own standard errors; one step scores 1
STRAIGHT = 0.95  # or this correlation with time, over a week of parts; one step scores 0.87 at most
STILL_RISING = 0.15  # the last two rises, as a share of the mean one; a cache that has filled is under it
FASTER = 1.5  # a shorter window takes over when its pace is this many times the longer one's
CLEANER = 0.3  # or when it is faster at all, with this share of the scatter
# Growth that began lately must have passed the series' earlier peak by this share of its earlier range.
NEW_GROUND = 0.3
# Student's t at 95%, by the number of rises: the two sides leave 90%.
_T = {3: 2.92, 4: 2.35, 5: 2.13, 6: 2.02, 9: 1.83, 13: 1.78}
PACE_DOUBT = 0.1  # of the pace: however straight the past, the future is not known better than this
SLOWEST = 1e-30  # a second; less is the noise of denormal numbers, and cannot be divided by


@dataclass(frozen=True)
class Growth:
    """For each series. The pace is NaN where there is no steady growth."""

    pace: Array  # a second
    seconds: Array  # the window that it was measured over
    part: Array  # seconds
    scatter: Array  # of the rises from part to part
    first: Array  # the level of the window's first part
    last: Array  # and of its last
    peak: Array  # where the peaks stand now
    trough: Array


class Growths(NamedTuple):
    """Both are needed: a busy morning is the faster, yet too brief to show what the week does."""

    fastest: Growth
    longest: Growth


def steady_growth(values: Array, step: int, refills: Array | None = None, *, robust: bool = False) -> Growths:
    """A series that has been at its `refills` level before needs no new ground: it is known to go all the way.

    `robust` takes each part's median for its level and its trough, which suits latency and errors.
    """
    found, longest = np.full((2, 8, len(values)), np.nan)
    for seconds, count in WINDOWS:
        size = seconds // step
        if not size or seconds % step or size * (count - 0.1) > values.shape[1]:
            continue
        parts = blocks(values, size, count)
        levels = median(parts) if robust else mean(parts)
        troughs = levels if robust else lowest(parts)
        rises = np.diff(troughs, axis=1)
        rows = np.flatnonzero(((rises > 0).sum(axis=1) >= count - 1 - count // 6) & np.isfinite(levels).all(axis=1))
        if not len(rows):
            continue
        rise, scatter, steady = _steadiness(levels[rows], troughs[rows])
        pace = rise / seconds
        steady &= pace > SLOWEST
        ahead = parts[rows, -1] + pace[:, None] * step * np.arange(size)[::-1]
        earlier = values[rows, : max(values.shape[1] - size * count, 0)]
        if seconds * count < 7 * DAY:
            smooth = median(blocks(earlier, size)) if robust and earlier.size else earlier
            top = levels[rows, -1] if robust else highest(parts[rows, -1])
            steady &= _breaks_out(smooth, top, None if refills is None else refills[rows])
        steady &= robust | ~_begins_with_a_drop(parts[rows], None if refills is None else refills[rows])
        # A window that reaches back to before the growth began gives too slow a pace, and a wide scatter.
        known_pace, known_doubt = found[0, rows], found[3, rows] / found[2, rows] / found[0, rows]
        cleaner = (pace > known_pace) & (scatter < CLEANER * known_doubt * rise) & (seconds * count >= DAY)
        steady &= ~(pace <= FASTER * known_pace) | cleaner
        measures = (pace, seconds * count, seconds, scatter, levels[rows, 0], levels[rows, -1])
        found[:, rows[steady]] = np.array(np.broadcast_arrays(*measures, highest(ahead), lowest(ahead)))[:, steady]
        longest = np.where(np.isnan(longest[0]), found, longest)
    return Growths(Growth(*found), Growth(*longest))


def _steadiness(levels: Array, troughs: Array) -> tuple[Array, Array, Array]:
    """The mean rise from part to part, its scatter, and whether it is steady."""
    count = levels.shape[1]
    by_level, by_trough = np.diff(levels, axis=1), np.diff(troughs, axis=1)
    # A sawtooth that does not fit the parts shakes their means, and noise shakes their troughs.
    calmer = by_trough.std(axis=1) < by_level.std(axis=1) / 2
    rises = np.where(calmer[:, None], by_trough, by_level)
    rise, scatter = rises.mean(axis=1), rises.std(axis=1, ddof=1)
    time, centred = np.arange(count) - (count - 1) / 2, levels - levels.mean(axis=1, keepdims=True)
    straight = centred @ time > STRAIGHT * np.linalg.norm(time) * np.linalg.norm(centred, axis=1)
    steady = (rise * np.sqrt(count - 1) > STEADY * scatter) | (straight & (count >= 7))
    lasting = rises[:, -2:].mean(axis=1) > STILL_RISING * rise
    return rise, scatter, steady & lasting & (rise > 0) & (by_trough.mean(axis=1) > rise / 2)


def _breaks_out(earlier: Array, top: Array, refills: Array | None) -> Array:
    high, low = highest(earlier), lowest(earlier)
    beyond = ~(top <= high + NEW_GROUND * (high - low))  # true, too, where there is no earlier time
    return np.asarray(beyond if refills is None else beyond | (high >= refills))


def _begins_with_a_drop(parts: Array, refills: Array | None) -> Array:
    """The window may be one long tooth of a saw, with the peak of the tooth before just inside it."""
    peaks, spans = highest(parts), highest(parts) - lowest(parts)
    dropped = (spans[:, 0] > 2 * spans[:, 1]) & (peaks[:, -1] < peaks[:, 0] + NEW_GROUND * spans[:, 0])
    return np.asarray(dropped if refills is None else dropped & ~(peaks[:, 0] >= refills))


def band(growth: Growth, row: int, seconds: Array) -> tuple[Array, Array, Array]:
    """How far the series will have risen after each of `seconds`: at least, most likely and at most."""
    part, pace = growth.part[row], growth.pace[row]
    rises, ahead = round(growth.seconds[row] / part) - 1, seconds / part
    # The parts to come scatter as the past ones did, and the pace itself is only an estimate.
    spread = _T[rises] * growth.scatter[row] * np.sqrt(ahead + ahead**2 / rises)
    spread = np.hypot(spread, PACE_DOUBT * pace * seconds)
    return pace * seconds - spread, pace * seconds, pace * seconds + spread


def time_to(growth: Growth, row: int, room: float) -> tuple[float, float, float | None]:
    """Seconds until it has risen by `room`: earliest, most likely and latest. None if it may never."""
    likely = max(room, 0.0) / growth.pace[row]
    seconds = np.geomspace(0.02, 8, 400) * max(likely, 1.0)
    low, _, high = band(growth, row, seconds)
    # The limit is met by a peak, and the next peak may be a whole tooth of the saw away.
    wait = min(growth.part[row], (growth.peak[row] - growth.trough[row]) / growth.pace[row])
    latest = float(seconds[(low >= room).argmax()] + wait) if (low >= room).any() else None
    return min(float(seconds[(high >= room).argmax()]), likely), likely, latest
