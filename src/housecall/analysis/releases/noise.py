"""How far the mean of a short series can be trusted, when each sample resembles the one before it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from housecall.analysis.numbers import Array

# What the baseline's own noise counts for, in samples. It steadies the first looks, and fades as the canary's grow.
BORROWED = 8
MOST_CORRELATION = 0.95  # nearer to 1, no length of series says anything about its mean


@dataclass(frozen=True)
class Noise:
    """A first-order autoregression."""

    correlation: float = 0.0
    variance: float = 0.0  # of what is new in each sample
    weight: int = 0


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float
    information: float
    freedom: float

    def grown(self, times: float) -> "Estimate":
        """As it would be with that many times the data."""
        return Estimate(self.mean, self.error / math.sqrt(times), self.information * times, self.freedom * times)

    def less(self, other: "Estimate") -> "Estimate":
        return replace(self, mean=self.mean - other.mean, error=math.hypot(self.error, other.error))


def noise_of(values: Array, arms: int = 1) -> Noise:
    """The noise of a series, or of the difference between two like it."""
    if len(values) < 3:
        return Noise()
    correlation = _correlation(values)
    centred = values - values.mean()
    variance = float(np.mean((centred[1:] - correlation * centred[:-1]) ** 2))
    return Noise(correlation, arms * variance, min(BORROWED, len(values) - 1))


def estimate(values: Array, usual: Noise, weights: Array | None = None) -> Estimate:
    """The mean, with the error that generalised least squares (Prais-Winsten) gives it."""
    count = len(values)
    mean = float(np.average(values, weights=weights))
    # A sample of few requests strays further, and counts for less.
    centred = (values - mean) * (1 if weights is None else weights / weights.mean())
    correlation = (count * _correlation(centred) + usual.weight * usual.correlation) / (count + usual.weight)
    first = 1 - correlation**2
    squares = first * centred[0] ** 2 + np.sum((centred[1:] - correlation * centred[:-1]) ** 2)
    freedom = max(count - 1 + usual.weight, 1)
    variance = (squares + usual.weight * usual.variance) / freedom
    information = first + (count - 1) * (1 - correlation) ** 2
    return Estimate(mean, math.sqrt(variance / information), information, freedom)


def _correlation(values: Array) -> float:
    """Between neighbours. A short series understates it by about (1 + 3r) / n, which is added back."""
    centred = values - values.mean()
    spread = float(centred @ centred)
    if spread <= 1e-18 * max(float(values @ values), 1e-300):
        return 0.0
    found = float(centred[1:] @ centred[:-1]) / spread
    return min(max(found + (1 + 3 * found) / len(values), 0.0), MOST_CORRELATION)
