"""How the old version differs from itself: from sample to sample, instance to instance and hour to hour."""

import math
from dataclasses import dataclass

import numpy as np

from housecall.analysis.numbers import Array, groups, mean
from housecall.analysis.releases.noise import BORROWED, Noise, noise_of
from housecall.analysis.releases.pairs import Pair, pool
from housecall.core.tolerances import Allowance

# A canary must be worse than this quantile of the baseline's instances, or of the stretches of its past. Not than
# the very worst: one sick instance, or an outage that morning, must not widen what a release may do.
WORST = 0.9
SWING = 2.2  # interquartile ranges, or three standard deviations of a normal law. Quartiles ignore a blip
MOST_SWING = math.log(5)  # however noisy the baseline, a pass rules out this factor
MOST_INSTANCES = 20  # enough to know how instances differ
FEWEST_FOR_SHARING = 5  # samples. Fewer say nothing of whether two lines move together
DOUBT = 2.0  # standard errors taken off how closely they do, since a few samples often agree by chance
MOST_SHARED = 0.999  # identical lines would leave no noise at all


@dataclass(frozen=True)
class Scale:
    """Where noise is about even: shares as they are, and all else as logarithms. Up is worse."""

    floor: float | None
    sign: int

    def onto(self, values: Array) -> Array:
        return self.sign * (values if self.floor is None else np.log(values + self.floor))

    def at(self, level: float) -> float:
        if self.floor is not None and level + self.floor <= 0:
            return -self.sign * math.inf
        return float(self.onto(np.array(level)))

    def level(self, place: float) -> float:
        place *= self.sign
        return place if self.floor is None else max(math.exp(min(place, 700)) - self.floor, 0.0)


@dataclass(frozen=True)
class Usual:
    """All on the scale."""

    noise: Noise  # that the difference would have if the release changed nothing
    spread: float  # how far above the mean a level may lie and stay there, for no fault of a release
    swing: float  # how far single samples go


def scale_of(pair: Pair, allowance: Allowance) -> Scale:
    both = np.concatenate([pair.baseline, *(track.values for track in (*pair.new, *pair.old))])
    if pair.track.linear or np.nanmin(both) < 0:
        return Scale(None, allowance.sign)
    # Below the floor, a factor is no news: 0.1 ms to 0.3 ms.
    typical = float(mean(pair.baseline)) or float(mean(both)) or 1.0
    return Scale(max(allowance.absolute, typical / 100), allowance.sign)


def beside(pair: Pair, scale: Scale, columns: Array) -> Usual:
    """Each of the baseline's instances against the others is a release that changed nothing."""
    instances = groups([track.instance for track in pair.old])[:MOST_INSTANCES]
    lines = [pool([pair.old[row] for row in rows], len(pair.baseline))[0] for rows in instances]
    each = scale.onto(np.array(lines or [pair.baseline]))
    count = np.isfinite(each).sum(axis=0)
    gaps = np.where(count > 1, each - mean(each.T), np.nan)
    apart = gaps * count / np.maximum(count - 1, 1)  # from the mean of the others
    noises = [noise for line in apart if (noise := noise_of(line[np.isfinite(line)])).weight >= BORROWED]
    if noises:
        correlation, variance = np.mean([(noise.correlation, noise.variance) for noise in noises], axis=0)
        noise = Noise(float(correlation), float(variance), max(noise.weight for noise in noises))
    else:  # no two of them ran together for long
        noise = noise_of(scale.onto(pair.baseline[np.isfinite(pair.baseline)]), arms=2)
        noise = _unshared(noise, scale.onto(pair.canary[columns]), scale.onto(pair.baseline[columns]))
    return Usual(noise, _high(mean(gaps[:, columns])), _swing(each))


def _unshared(noise: Noise, new: Array, old: Array) -> Noise:
    """What moves both versions, such as a stall of their database, is no noise in their difference."""
    if len(new) < FEWEST_FOR_SHARING or not (np.ptp(new) and np.ptp(old)):
        return noise
    one, other = ((line - line.mean()) / np.ptp(line) for line in (new, old))
    seen = min(max(float(one @ other) / math.sqrt((one @ one) * (other @ other)), 0.0), MOST_SHARED)
    shared = max(math.tanh(math.atanh(seen) - DOUBT / math.sqrt(len(new) - 3)), 0.0)  # Fisher's lower bound
    correlation = (1 - shared) * noise.correlation + shared * noise_of(new - old).correlation
    return Noise(correlation, (1 - shared) * noise.variance, noise.weight)


def earlier(pair: Pair, scale: Scale, length: int) -> Usual:
    """Each stretch of the past is a release that changed nothing."""
    past = scale.onto(pair.baseline[np.isfinite(pair.baseline)])
    length = min(length, max(len(past) // 4, 1))
    stretches = np.convolve(past - past.mean(), np.full(length, 1 / length), "valid")
    return Usual(noise_of(past), _high(stretches), _swing(past[None]))


def _high(levels: Array) -> float:
    return max(_quantile(levels, WORST), 0.0)


def _swing(lines: Array) -> float:
    ranges = [_quantile(line, 0.75) - _quantile(line, 0.25) for line in lines if np.isfinite(line).any()]
    return SWING * sum(ranges) / max(len(ranges), 1)


def _quantile(values: Array, share: float) -> float:
    """Of one short series, for which this is several times as fast as NumPy's own. Zero if it is empty."""
    ordered = np.sort(values[np.isfinite(values)]).tolist() or [0.0]
    place = share * (len(ordered) - 1)
    low, high = ordered[math.floor(place)], ordered[math.ceil(place)]
    return float(low + (high - low) * (place % 1))
