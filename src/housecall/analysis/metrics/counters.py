"""Tell counters from gauges, and turn them into rates."""

from collections.abc import Sequence

import numpy as np

from housecall.analysis.metrics.measures import Measure, is_gauge, rises_for_counter
from housecall.analysis.numbers import Array, groups

MOST_SERIES = 0.7  # of a metric's moving series must look like counters
FEWEST_RISES = 10  # for a series that only its values show to be a counter
LONGEST_HOLD = 60  # steps


def to_rates(values: Array, seconds: Array, metrics: Sequence[str], measures: Sequence[Measure]) -> Array:
    """Replace each counter's values by its rate a second, and say which series those were.

    A name alone does not make a counter, because exports of `rate(x_total)` keep the name: the values decide.
    """
    known = np.isfinite(values)
    latest = np.maximum.accumulate(np.where(known, np.arange(values.shape[1]), 0), axis=1)
    rise = np.diff(np.take_along_axis(values, latest, axis=1), axis=1, prepend=np.nan)
    rise[~known] = np.nan
    steps, ups, downs = np.isfinite(rise).sum(axis=1), (rise > 0).sum(axis=1), (rise < 0).sum(axis=1)
    resets = ((rise < 0) & (values < -rise)).sum(axis=1)  # fell to under half
    never_falls = (downs == resets) & (resets <= np.maximum(1, steps // 20)) & (ups > resets)
    # A gauge that climbs does so from some moment on. A counter rises from the start.
    early = np.cumsum(np.isfinite(rise), axis=1) <= steps[:, None] // 4
    keeps_rising = (ups >= FEWEST_RISES) & (((rise > 0) & early).sum(axis=1) >= ups / 6)

    counted = np.zeros(len(metrics), dtype=bool)
    for rows in groups(metrics):
        # One metric is one type: its idle series are counters too, and one rising gauge among many is not.
        metric, enough = metrics[rows[0]], rises_for_counter(metrics[rows[0]])
        shown = never_falls[rows] & (ups[rows] >= enough if enough else keeps_rising[rows] & (not is_gauge(metric)))
        may_be = measures[rows[0]].cumulative or metric.endswith("_sum")
        if may_be and shown.sum() > MOST_SERIES * (ups[rows] + downs[rows] > 0).sum():
            counted[rows] = True
            gained = np.where(rise[rows] < 0, values[rows], rise[rows])
            values[rows] = _rate(gained, seconds[latest[rows]], _hold(steps[rows], ups[rows]))
    return counted


def _hold(steps: Array, ups: Array) -> int:
    """An export at a finer step than the scrape repeats each value. The busiest series shows for how many steps."""
    busy = ups >= FEWEST_RISES
    return min(round(float((steps[busy] / ups[busy]).min())), LONGEST_HOLD) if busy.any() else 1


def _rate(gained: Array, seen_at: Array, hold: int) -> Array:
    total = np.cumsum(np.nan_to_num(gained), axis=1)
    back = np.maximum(np.arange(total.shape[1]) - hold, 0)
    elapsed = np.maximum(seen_at - seen_at[:, back], 1e-6)
    whole_window = np.cumsum(np.isfinite(gained), axis=1) >= hold
    return np.where(np.isfinite(gained) & whole_window, (total - total[:, back]) / elapsed, np.nan)
