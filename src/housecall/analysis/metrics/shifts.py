"""For every series, the one stretch in which it departs most from its baseline."""

from dataclasses import dataclass

import numpy as np

from housecall.analysis.metrics import measures
from housecall.analysis.metrics.series import Panel
from housecall.analysis.numbers import Array, grade, mean, median, quantiles

FEWEST_BASELINE_POINTS = 2
NOTABLE_SIGMAS = 4.0  # among thousands of series, three sigmas happen all the time
LEAST_SPREAD = 0.02  # a constant baseline is taken to wobble by 2%
SHORT_BASELINE_SPREAD = 0.4  # divided by the number of points: few points understate the spread
LASTING_SHARE = 0.15  # of the time under study, for which a level must hold
LASTING_SECONDS = 120  # ... or this long, so that a short incident in a long window still counts
FEWEST_CALM_POINTS = 3
SHORT_BASELINE = 0.25  # of all columns
FEWEST_TEETH = 2
NEARLY_FULL = 0.85
_FILLING = (measures.MEMORY, measures.FREE_MEMORY, measures.DISK, measures.FREE_DISK)


@dataclass(frozen=True)
class Cut:
    """Three columns."""

    baseline_end: int
    start: int  # of the time under study
    live: int  # a shift counts only if it lasts to here


@dataclass(frozen=True)
class Shifts:
    """An entry per series."""

    strength: Array
    rose: Array  # whether badness rose, rather than fell
    start: Array  # the column at which half of the shift had happened
    first: Array  # the column at which it left its usual range
    end: Array
    eased: Array  # whether it has stayed back since `end`, for long enough to say so
    usual: Array  # in the series' own units, as is `level`
    level: Array
    factor: Array  # how many times worse it got
    climbing: Array  # still rising, steadily, as a leak does
    judged: Array  # had a baseline, and points to compare with it


def find_shifts(panel: Panel, columns_at: Cut) -> Shifts:
    baseline_end, cut = columns_at.baseline_end, columns_at.live
    baseline = panel.badness[:, :baseline_end]
    points = np.isfinite(baseline).sum(axis=1)
    low_tail, low, centre, high, high_tail = quantiles(baseline, 0.05, 0.25, 0.5, 0.75, 0.95)
    # A resource that climbs through the baseline too has no usual level. It is measured from its first points.
    ramp = (
        panel.flags(*_FILLING) & _climbs(baseline) & _climbs(panel.badness) & _climbs(panel.badness[:, baseline_end:])
    )
    centre = np.where(ramp, _edge(panel.badness), centre)
    excess = panel.badness - centre[:, None]

    blocks = _block_levels(panel, excess[:, cut:])
    lowest, highest = (np.nan_to_num(extreme) for extreme in quantiles(blocks, 0, 1))
    either_way = np.array([series.measure.either_way for series in panel.series], dtype=bool)
    rose = ~(either_way & (-lowest > highest))
    excess[~rose] *= -1
    height = np.maximum(np.where(rose, highest, -lowest), 0)

    # The tail counts too: a series that often spikes must spike higher than usual to be news.
    tail = np.where(rose, high_tail - centre, centre - low_tail) / 1.645
    jitter = median(np.abs(np.diff(baseline, axis=1)))
    tail = np.where(ramp, 0, tail)
    body = np.fmax(
        np.where(ramp, 3 * jitter, (high - low) / 1.349), LEAST_SPREAD + SHORT_BASELINE_SPREAD / np.maximum(points, 1)
    )
    spread = np.fmax(body, tail)

    start, end = _best_stretch(excess, height, cut)
    columns = np.arange(excess.shape[1])
    inside = (columns >= start[:, None]) & (columns <= end[:, None])
    stretch = np.where(inside, excess, np.nan)
    length = np.isfinite(stretch).sum(axis=1)
    values = np.where(inside, panel.values, np.nan)
    level = np.where(panel.flags(measures.ERRORS, measures.RESTARTS), mean(values), median(values))

    if baseline_end < SHORT_BASELINE * excess.shape[1]:
        # So short a baseline may hold only the trough of a collector's sawtooth, and then proves nothing.
        falls = (np.diff(excess, axis=1) < -height[:, None] / 2).sum(axis=1)
        height = np.where(panel.flags(*_FILLING) & (falls >= FEWEST_TEETH), 0, height)
    size = grade(height, panel.notable)
    nearly_full = level >= NEARLY_FULL * panel.full  # bad however often it has happened before
    size = np.where(nearly_full, np.sqrt(size), size)
    spread = np.where(nearly_full, body, spread)
    lasting = np.where((length == 1) & ~panel.flags(measures.RESTARTS), 0.5, 1.0)
    judged = (points >= FEWEST_BASELINE_POINTS) & np.isfinite(excess[:, cut:]).any(axis=1)
    strength = np.where(judged & (length > 0), size * grade(height / spread, NOTABLE_SIGMAS, 3) * lasting, 0)

    ordinary = (excess <= np.maximum(2 * spread, 0.1 * height)[:, None]) & (columns < start[:, None])
    departed = np.isfinite(excess) & (columns > np.where(ordinary, columns, -1).max(axis=1, keepdims=True))
    first = np.minimum(departed.argmax(axis=1), start)
    since_end = np.where(columns > end[:, None], excess, np.nan)
    calm_points = np.isfinite(since_end).sum(axis=1)
    eased = (calm_points >= np.maximum(FEWEST_CALM_POINTS, length // 4)) & (quantiles(since_end, 0.9)[0] < height / 2)
    usual = np.where(ramp, _edge(panel.values), median(panel.values[:, :baseline_end]))
    climbing = ramp | _climbs(np.where(columns >= first[:, None], panel.badness, np.nan))
    level = np.where(climbing, _edge(values[:, ::-1]), level)  # where it has got to, not where it was half-way
    return Shifts(
        strength, rose, start, first, end, eased, usual, level, np.exp(np.clip(height, 0.01, 100)), climbing, judged
    )


def _block_levels(panel: Panel, excess: Array) -> Array:
    """The level of each short run of columns. A lone spike does not move it."""
    count = excess.shape[1]
    lasting = min(LASTING_SHARE * count, LASTING_SECONDS / panel.grid.step.total_seconds())
    width = min(count, max(round(lasting), 2 if count < 8 else 3))
    blocks = np.lib.stride_tricks.sliding_window_view(excess, width, axis=1)
    blocks = blocks[:, :: -max(1, width // 2)]  # from the end, so that the newest points are always in one
    levels = median(blocks)
    # Failures come in bursts with calm between, and a median would call that calm.
    bursty = panel.flags(measures.ERRORS, measures.SUCCESS, measures.RESTARTS)
    levels[bursty] = mean(blocks[bursty])
    return levels


def _best_stretch(excess: Array, height: Array, cut: int) -> tuple[Array, Array]:
    """The run of columns that is most often above half the height, and ends at or after the cut."""
    half = height[:, None] / 2
    gain = np.where(np.isfinite(excess), np.clip(excess - half, -half, half), -1e-9)
    total = np.pad(np.cumsum(gain, axis=1), ((0, 0), (1, 0)))
    lowest_before = np.minimum.accumulate(total, axis=1)[:, :-1]
    end = cut + (total[:, 1:] - lowest_before)[:, cut:].argmax(axis=1)
    start = np.where(np.arange(total.shape[1]) <= end[:, None], total, np.inf).argmin(axis=1)
    return start, end


def _edge(values: Array) -> Array:
    """The median of the first three points."""
    return median(np.where(np.cumsum(np.isfinite(values), axis=1) <= 3, values, np.nan))


def _climbs(values: Array) -> Array:
    """Whether each third of the points is clearly above the one before."""
    known = np.isfinite(values)
    count = known.sum(axis=1, keepdims=True)
    third = (np.cumsum(known, axis=1) - 1) * 3 // np.maximum(count, 1)
    early, middle, late = (mean(np.where(third == part, values, np.nan)) for part in range(3))
    return np.asarray((count[:, 0] >= 6) & (np.minimum(middle - early, late - middle) > 0.2 * abs(late - early)))
