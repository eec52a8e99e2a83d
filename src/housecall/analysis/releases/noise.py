"""How far the mean of a short series can be trusted, when each sample resembles the one before it."""

import math
from dataclasses import dataclass

import numpy as np

from housecall.analysis.numbers import Array
from housecall.analysis.releases.sequential import radius

# What the baseline's own noise counts for, in samples. It steadies the first looks, and fades as the canary's grow.
BORROWED = 8
# Correlation comes mostly from how a metric is measured, which a release does not change, and ten samples say little
# of it. So there the baseline counts for more.
BORROWED_FOR_CORRELATION = 30
WARINESS = 1.0  # standard errors. With none, strongly correlated series exceed the stated risk in simulation
MOST_CORRELATION = 0.95  # nearer to 1, no length of series says anything about its mean


@dataclass(frozen=True)
class Noise:
    """A first-order autoregression."""

    correlation: float = 0.0
    variance: float = 0.0  # of what is new in each sample
    weight: int = 0  # the samples behind it, less one


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float
    information: float  # as so many independent samples
    freedom: float

    def grown(self, times: float) -> "Estimate":
        """As it would be with that many times the data."""
        return Estimate(self.mean, self.error / math.sqrt(times), self.information * times, self.freedom * times)

    def widened(self, other: float, least: float) -> "Estimate":
        """With another, independent error added, and no smaller than `least`."""
        return Estimate(self.mean, max(math.hypot(self.error, other), least), self.information, self.freedom)

    def reach(self, risk: float) -> float:
        errors = radius(self.information, self.freedom, risk)
        return errors if math.isinf(errors) else errors * self.error


def noise_of(values: Array, arms: int = 1) -> Noise:
    """The noise of a series, or of the difference between two like it."""
    if len(values) < 3:
        return Noise()
    correlation = _correlation(values)
    centred = values - values.mean()
    variance = float(np.mean((centred[1:] - correlation * centred[:-1]) ** 2))
    return Noise(correlation, arms * variance, len(values) - 1)


def estimate(
    values: Array, usual: Noise, weights: Array | None = None, *, climbing: bool = False, wary: bool = False
) -> Estimate:
    """The mean, with the error that generalised least squares (Prais-Winsten) gives it.

    With `climbing`, only falls are noise. Otherwise the faster a leak, the less sure it would seem.
    With `wary`, the correlation is taken at the high end of what the samples allow, as a claim of harm needs.
    """
    count = len(values)
    mean = float(values.mean() if weights is None else values @ weights / weights.sum())
    # A sample of few requests strays further, and counts for less.
    centred = (values - mean) * (1 if weights is None else weights / weights.mean())
    if climbing:
        falls = values - np.maximum.accumulate(values)
        centred = falls - falls.mean()
    lent, borrowed = min(usual.weight, BORROWED_FOR_CORRELATION), min(usual.weight, BORROWED)
    correlation = (count * _correlation(centred) + lent * usual.correlation) / (count + lent)
    if wary:
        correlation = min(correlation + WARINESS * math.sqrt((1 - correlation**2) / (count + lent)), MOST_CORRELATION)
    first = 1 - correlation**2
    squares = first * centred[0] ** 2 + np.sum((centred[1:] - correlation * centred[:-1]) ** 2)
    freedom = max(count - 1 + borrowed, 1)
    variance = (squares + borrowed * usual.variance) / freedom
    information = first + (count - 1) * (1 - correlation) ** 2
    return Estimate(mean, math.sqrt(variance / information), information / first, freedom)


def _correlation(values: Array) -> float:
    """Between neighbours. A short series understates it by about (1 + 3r) / n, which is added back."""
    centred = values - values.mean()
    spread = float(centred @ centred)
    if spread <= 1e-18 * max(float(values @ values), 1e-300):
        return 0.0
    found = float(centred[1:] @ centred[:-1]) / spread
    return min(max(found + (1 + 3 * found) / len(values), 0.0), MOST_CORRELATION)
