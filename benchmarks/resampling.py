"""95% intervals by the percentile bootstrap."""

from collections.abc import Callable

import numpy as np


def interval(
    statistic: Callable[[np.ndarray], np.ndarray], units: int, seed: int = 0, resamples: int = 2_000
) -> tuple[float, float]:
    """`statistic` gets the places of the units drawn, a row for each resample, and gives a figure for each row."""
    drawn = np.random.default_rng(seed).integers(units, size=(resamples, units))
    low, high = np.quantile(statistic(drawn), [0.025, 0.975])
    return float(low), float(high)


def interval_of_mean(values: np.ndarray, resamples: int = 2_000) -> tuple[float, float]:
    return interval(lambda drawn: values[drawn].mean(axis=1), len(values), resamples=resamples)
