"""What is usual for each series."""

from dataclasses import dataclass

import numpy as np

from housecall.analysis.metrics import measures
from housecall.analysis.metrics.series import Panel
from housecall.analysis.numbers import Array, mean, median, quantiles

FEWEST_BASELINE_POINTS = 2
LEAST_SPREAD = 0.02  # a constant baseline is taken to wobble by 2%
SHORT_BASELINE_SPREAD = 0.4  # divided by the number of points: few points understate the spread
FILLING = (measures.MEMORY, measures.FREE_MEMORY, measures.DISK, measures.FREE_DISK)

# In a normal distribution, how many standard deviations lie between the quartiles, and from the median to the 95th.
_QUARTILES_APART, _TAIL_OUT = 1.349, 1.645
_JITTERS = 3  # a ramp's spread, in its usual steps


@dataclass(frozen=True)
class Baseline:
    """An entry per series. All but `usual` are on the scale of badness, and spreads read as standard deviations."""

    usual: Array
    centre: Array
    body: Array  # the spread of most points
    upward: Array  # the spread with the tail counted: a series that often spikes must spike higher to be news
    downward: Array
    ramp: Array  # climbs through the baseline too, so it has no usual level and is measured from its first points
    enough: Array


def learn_baseline(panel: Panel, end: int) -> Baseline:
    past = panel.badness[:, :end]
    points = np.isfinite(past).sum(axis=1)
    low_tail, low, centre, high, high_tail = quantiles(past, 0.05, 0.25, 0.5, 0.75, 0.95)
    ramp = panel.flags(*FILLING) & climbs(past) & climbs(panel.badness) & climbs(panel.badness[:, end:])
    body = np.where(ramp, _JITTERS * median(np.abs(np.diff(past, axis=1))), (high - low) / _QUARTILES_APART)
    body = np.fmax(body, LEAST_SPREAD + SHORT_BASELINE_SPREAD / np.maximum(points, 1))
    return Baseline(
        usual=np.where(ramp, first_level(panel.values), median(panel.values[:, :end])),
        centre=np.where(ramp, first_level(panel.badness), centre),
        body=body,
        upward=np.where(ramp, body, np.fmax(body, (high_tail - centre) / _TAIL_OUT)),
        downward=np.fmax(body, (centre - low_tail) / _TAIL_OUT),
        ramp=ramp,
        enough=points >= FEWEST_BASELINE_POINTS,
    )


def first_level(values: Array) -> Array:
    """The median of the first three points."""
    return median(np.where(np.cumsum(np.isfinite(values), axis=1) <= 3, values, np.nan))


def climbs(values: Array) -> Array:
    """Whether each third of the points is clearly above the one before."""
    known = np.isfinite(values)
    count = known.sum(axis=1, keepdims=True)
    third = (np.cumsum(known, axis=1) - 1) * 3 // np.maximum(count, 1)
    early, middle, late = (mean(np.where(third == part, values, np.nan)) for part in range(3))
    return np.asarray((count[:, 0] >= 6) & (np.minimum(middle - early, late - middle) > 0.2 * abs(late - early)))
