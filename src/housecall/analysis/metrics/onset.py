"""When things began to go wrong, from all series at once."""

from datetime import datetime, timedelta

import numpy as np

from housecall.analysis.metrics.baseline import FEWEST_BASELINE_POINTS
from housecall.analysis.metrics.series import Panel
from housecall.analysis.metrics.shifts import Cut
from housecall.analysis.numbers import Array, grade, mean

# Rules wait out a `for` clause and average over minutes, so an onset this long before its alert is half as likely.
ALERT_DELAY = timedelta(minutes=15)
STILL_LIVE = timedelta(minutes=2)  # what had ended longer than this before the alert is an earlier incident
CLEAR_CHANGE = 0.15  # the evidence of one series, of which a notable step explains a good half
# A gradual change has begun before its midpoint, which is what the scan finds: keep this much out of the baseline.
GUARD_SHARE = 0.25
GUARD = timedelta(minutes=10)
_CHUNK = 2048  # series at a time, to bound memory


def choose_cut(panel: Panel, at: datetime | None) -> Cut | None:
    """None if there is no baseline."""
    grid = panel.grid
    count = len(grid.times)
    latest = min(grid.column_at(at), count - 1) if at else count - 1
    live = min(grid.column_at(at - STILL_LIVE - grid.step), latest) if at else 0
    evidence = _step_evidence(panel, live)
    evidence[: max(FEWEST_BASELINE_POINTS, min(count // 10, 10))] = 0
    if at and latest >= FEWEST_BASELINE_POINTS:
        lead = np.maximum(grid.seconds[latest] - grid.seconds, 0)
        evidence /= 1 + (lead / ALERT_DELAY.total_seconds()) ** 2
        best = int(evidence[: latest + 1].argmax())
        cut = best if evidence[best] >= CLEAR_CHANGE else latest
    else:
        cut = int(evidence.argmax()) if evidence.max() > 0 else count // 2
    if cut < FEWEST_BASELINE_POINTS:
        return None
    guard = min(int(GUARD_SHARE * cut), cut - grid.column_at(grid.time(cut) - GUARD))
    return Cut(max(cut - guard, FEWEST_BASELINE_POINTS), cut, max(cut, live))


def likely_onset(panel: Panel, starts: Array, weights: Array, at: datetime | None) -> int:
    """The column at which most of the weight starts, preferring one near the alert."""
    grid = panel.grid
    votes = np.bincount(starts, weights, len(grid.times))
    reach = max(1, len(votes) // 50)
    near = np.convolve(np.pad(votes, reach), np.bartlett(2 * reach + 3)[1:-1], "valid")
    if at:
        distance = grid.seconds - (at - grid.time(0)).total_seconds()
        near /= 1 + (distance / ALERT_DELAY.total_seconds()) ** 2
    return int(np.where(votes > 0, near, -1).argmax())


def _step_evidence(panel: Panel, live: int) -> Array:
    """For each column, how well a step for the worse there explains the series, summed over them."""
    telling = np.flatnonzero([series.measure.telling for series in panel.series])
    rows = telling if len(telling) else np.arange(len(panel.series))
    notable = panel.notable
    evidence = np.zeros(len(panel.grid.times))
    for offset in range(0, len(rows), _CHUNK):
        chunk = rows[offset : offset + _CHUNK]
        evidence += _fit_steps(panel.badness[chunk], notable[chunk], live, either_way=not len(telling)).sum(axis=0)
    return evidence


def _fit_steps(badness: Array, notable: Array, live: int, either_way: bool) -> Array:
    count = badness.shape[1]
    centred = np.nan_to_num(badness - mean(badness)[:, None]).astype(np.float32)
    sums = np.pad(np.cumsum(centred, axis=1), ((0, 0), (1, 0)))
    points = np.pad(np.cumsum(np.isfinite(badness), axis=1, dtype=np.float32), ((0, 0), (1, 0)))
    variation = (centred**2).sum(axis=1, keepdims=True) + 1e-9
    before = points[:, :-1]
    level_before = sums[:, :-1] / np.maximum(before, 1)
    best: Array = np.zeros_like(centred)
    length = count
    while length >= 2:  # a fault may have ended by now, so steps of several lengths are tried
        ends = np.minimum(np.arange(count) + length, count)
        during = points[:, ends] - before
        step = (sums[:, ends] - sums[:, :-1]) / np.maximum(during, 1) - level_before
        explained = step**2 * (before * during / np.maximum(before + during, 1)) / variation
        size = grade(np.abs(step) if either_way else step, notable[:, None].astype(np.float32))
        np.maximum(best, explained**2 * size * ((during >= 2) & (ends > live)), out=best)
        length //= 3
    return best
