"""For every series, the one stretch in which it departs most from its baseline."""

from dataclasses import dataclass

import numpy as np

from housecall.analysis.metrics import measures
from housecall.analysis.metrics.baseline import FILLING, climbs, first_level, learn_baseline
from housecall.analysis.metrics.series import Panel
from housecall.analysis.numbers import Array, grade, mean, median, quantiles

NOTABLE_SIGMAS = 4.0  # among thousands of series, three sigmas happen all the time
LASTING_SHARE = 0.15  # of the time under study, for which a level must hold
LASTING_SECONDS = 120  # ... or this long, so that a short incident in a long window still counts
LONE_POINT = 0.5  # what is left of a shift that only one point shows
FEWEST_CALM_POINTS = 3
SHORT_BASELINE = 0.25  # of all columns
FEWEST_TEETH = 2
NEARLY_FULL = 0.85
CLEAN_POINTS, CLEAN_SIGMAS, CLEAN_POWER = 8, 2.0, 0.55
_STEPPING = (measures.CPU, measures.MEMORY)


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


def find_shifts(panel: Panel, cut: Cut) -> Shifts:
    baseline = learn_baseline(panel, cut.baseline_end)
    excess = panel.badness - baseline.centre[:, None]
    rose, height = _height(panel, excess, cut)
    excess[~rose] *= -1
    start, end = _best_stretch(excess, height, cut.live)
    columns = np.arange(excess.shape[1])
    values = np.where((columns >= start[:, None]) & (columns <= end[:, None]), panel.values, np.nan)
    length = np.isfinite(values).sum(axis=1)
    level = np.where(panel.flags(measures.ERRORS, measures.RESTARTS), mean(values), median(values))

    nearly_full = level >= NEARLY_FULL * panel.full  # bad however often it has happened before
    spread = np.where(nearly_full, baseline.body, np.where(rose, baseline.upward, baseline.downward))
    size = grade(height, panel.notable) ** np.where(nearly_full, 0.5, 1)
    rarity = grade(height / spread, NOTABLE_SIGMAS, 3)
    lasting = np.where((length == 1) & ~panel.flags(measures.RESTARTS), LONE_POINT, 1.0)
    judged = baseline.enough & np.isfinite(excess[:, cut.live :]).any(axis=1)

    first = _departure(excess, np.maximum(2 * spread, 0.1 * height), start)
    climbing = baseline.ramp | climbs(np.where(columns >= first[:, None], panel.badness, np.nan))
    # A resource that steps clear of its whole baseline, and stays there, matters even when the step is modest.
    (trough,) = quantiles(np.where(columns >= start[:, None], excess, np.nan), 0.1)
    clean = panel.flags(*_STEPPING) & (length >= CLEAN_POINTS) & (trough > CLEAN_SIGMAS * spread) & ~climbing
    return Shifts(
        strength=np.where(judged & (length > 0), (size * rarity * lasting) ** np.where(clean, CLEAN_POWER, 1), 0),
        rose=rose,
        start=start,
        first=first,
        end=end,
        eased=_eased(np.where(columns > end[:, None], excess, np.nan), height, length),
        usual=baseline.usual,
        level=np.where(climbing, first_level(values[:, ::-1]), level),  # a climb is told by where it has got to
        factor=np.exp(np.clip(height, 0.01, 100)),
        climbing=climbing,
        judged=judged,
    )


def _height(panel: Panel, excess: Array, cut: Cut) -> tuple[Array, Array]:
    """Which way each series went, and the furthest level that it held."""
    lowest, highest = map(np.nan_to_num, quantiles(_block_levels(panel, excess[:, cut.live :]), 0, 1))
    either_way = np.array([series.measure.either_way for series in panel.series], dtype=bool)
    rose = ~(either_way & (-lowest > highest))
    height = np.maximum(np.where(rose, highest, -lowest), 0)
    if cut.baseline_end < SHORT_BASELINE * excess.shape[1]:
        # So short a baseline may hold only the trough of a collector's sawtooth, and then proves nothing.
        falls = (np.diff(excess, axis=1) < -height[:, None] / 2).sum(axis=1)
        height[panel.flags(*FILLING) & (falls >= FEWEST_TEETH)] = 0
    return rose, height


def _departure(excess: Array, ordinary: Array, start: Array) -> Array:
    """Going back from the start, the column after the last ordinary one."""
    columns = np.arange(excess.shape[1])
    calm = (excess <= ordinary[:, None]) & (columns < start[:, None])
    departed = np.isfinite(excess) & (columns > np.where(calm, columns, -1).max(axis=1, keepdims=True))
    return np.asarray(np.minimum(departed.argmax(axis=1), start))


def _eased(afterwards: Array, height: Array, length: Array) -> Array:
    long_enough = np.isfinite(afterwards).sum(axis=1) >= np.maximum(FEWEST_CALM_POINTS, length // 4)
    return np.asarray(long_enough & (quantiles(afterwards, 0.9)[0] < height / 2))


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
