"""Decide whether one line is worse than another by more than is tolerated."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from housecall.analysis.numbers import Array, groups, mean, quantiles
from housecall.analysis.releases import sequential
from housecall.analysis.releases.noise import Estimate, Noise, estimate, noise_of
from housecall.analysis.releases.pairs import Pair
from housecall.core.gate import Status
from housecall.core.tolerances import Allowance

FALSE_PASS = 0.1  # the chance of ever ruling out a harm that is just at its limit
FEWEST_SAMPLES = 3  # fewer have no spread to speak of
FEWEST_TO_FAIL = 5  # one hiccup, smeared by a rate's window, spans about four samples
WORST_INSTANCE = 0.9  # the quantile of the baseline's instances that a canary must be worse than
MOST_SWING = math.log(4)  # however noisy the baseline, a pass rules out this factor
FADED = 0.5  # a difference that has fallen to this share of what it first was is a warm-up that is still going on
GROWTHS = (1.2, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 100)


@dataclass(frozen=True)
class Risks:
    fail: float  # of ever calling a tolerable difference worse
    suspect: float  # of calling it suspect at one look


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
class Weighed:
    status: Status
    baseline: float
    canary: float
    allowed: float
    limit: float
    at_best: float
    at_worst: float
    columns: Array  # of the grid, that were judged
    requests: float | None
    more: float | None
    doubt: Literal["", "fading", "earlier"]  # why a difference that is real may not be the release's


@dataclass(frozen=True)
class _Test:
    """All on the scale, as distances from the baseline."""

    found: Estimate
    allowed: float
    limit: float
    samples: float
    base: float
    requests: float | None  # for a share of requests
    strict: bool

    def best(self, risk: float) -> float:
        return self.found.mean - self._reach(risk)

    @property
    def worst(self) -> float:
        worst = self.found.mean + self._reach(FALSE_PASS)
        if self.requests is None:
            return worst
        errors = sequential.radius(self.samples, self.found.freedom, FALSE_PASS)
        return max(worst, sequential.highest_share(self.base + self.found.mean, self.requests, errors) - self.base)

    def _reach(self, risk: float) -> float:
        errors = sequential.radius(self.found.information, self.found.freedom, risk)
        return errors if math.isinf(errors) else errors * self.found.error

    def status(self, risks: Risks) -> Status:
        if self.samples >= FEWEST_TO_FAIL and self.best(risks.fail) > self.allowed:
            return "worse"
        if self.found.mean - sequential.one_look(self.found.freedom, risks.suspect) * self.found.error > self.allowed:
            return "suspect"
        cleared = self.worst <= self.limit and not (self.strict and self.found.mean > self.allowed)
        return "ok" if cleared and self.samples >= FEWEST_SAMPLES else "unsure"

    def grown(self, times: float) -> "_Test":
        requests = self.requests and self.requests * times
        return replace(self, found=self.found.grown(times), samples=self.samples * times, requests=requests)


def weigh(pair: Pair, allowance: Allowance, risks: Risks, load: float = 1.0) -> Weighed | None:
    """None where a side has no sample. `load` is how many times the baseline's traffic a new instance gets."""
    concurrent = pair.against == "baseline"
    columns = np.flatnonzero(np.isfinite(pair.canary + pair.baseline if concurrent else pair.canary))
    history = pair.baseline[np.isfinite(pair.baseline)]
    if not len(columns) or len(history) < (1 if concurrent else FEWEST_SAMPLES):
        return None
    scale = _scale(pair, allowance)
    counted = pair.requests[columns] if pair.requests is not None else None
    weights = counted if pair.track.unit == "share" else None
    new, old = scale.onto(pair.canary[columns]), scale.onto(pair.baseline[columns] if concurrent else history)
    if concurrent:
        base, differences = float(np.average(old, weights=weights)), new - old
        found = estimate(differences, noise_of(scale.onto(history), arms=2), weights)
    else:
        base, differences = float(old.mean()), new - old.mean()
        found = estimate(new, noise_of(old), weights).less(estimate(old, Noise()))
    baseline = scale.level(base)
    requests = float(weights.sum()) if weights is not None else None
    if requests:  # chance alone gives a share this much error, however steady its samples look
        share = min(max(baseline + allowance.tolerated(baseline), base + found.mean / 2), 0.5)
        found = replace(found, error=max(found.error, math.sqrt(share * (1 - share) / requests)))

    usual = scale.level(base + (_unevenness(pair, scale, columns) if concurrent else _wander(old, len(columns))))
    tolerated = allowance.sign * allowance.tolerated(baseline * load)
    allowed = (baseline if allowance.strict else usual) * load + tolerated
    limit = scale.at(allowed + (allowance.margin - 1) * tolerated) - base
    if scale.floor is not None and not allowance.strict:
        limit = max(limit, _swing(pair, scale))
    test = _Test(found, scale.at(allowed) - base, limit, len(columns), base, requests, allowance.strict)
    status = test.status(risks)
    doubt: Literal["", "fading", "earlier"] = ""
    if status == "worse" and pair.track.signal in ("latency", "cpu", "saturation") and _fades(differences):
        doubt = "fading"
    elif status == "worse" and not concurrent and old[-FEWEST_SAMPLES:].mean() - base > found.mean / 2:
        doubt = "earlier"
    settling = (times for times in GROWTHS if test.grown(times).status(risks) in ("ok", "worse"))
    return Weighed(
        status="suspect" if doubt else status,
        baseline=baseline,
        canary=scale.level(base + found.mean),
        allowed=allowed,
        limit=scale.level(base + limit),
        at_best=scale.level(base + test.best(risks.fail)),
        at_worst=scale.level(base + test.worst),
        columns=columns,
        requests=None if counted is None else float(counted.sum()),
        more=next(settling, None) if status in ("suspect", "unsure") else None,
        doubt=doubt,
    )


def _scale(pair: Pair, allowance: Allowance) -> Scale:
    both = np.concatenate([pair.baseline, *(track.values for track in (*pair.new, *pair.old))])
    if (pair.track.unit == "share" and pair.track.signal in ("errors", "downtime")) or np.nanmin(both) < 0:
        return Scale(None, allowance.sign)
    # Below the floor, a factor is no news: 0.1 ms to 0.3 ms.
    typical = float(np.nanmean(pair.baseline)) or float(np.nanmean(both)) or 1.0
    return Scale(max(allowance.absolute, typical / 100), allowance.sign)


def _unevenness(pair: Pair, scale: Scale, columns: Array) -> float:
    """How much worse than the rest some of the baseline's instances are. A slower node does not average out."""
    gaps: dict[str, list[float]] = {}
    for rows in groups([track.parts for track in pair.old]):
        levels = mean(scale.onto(np.array([pair.old[row].values[columns] for row in rows])))
        for row, gap in zip(rows, levels - mean(levels), strict=True):
            if math.isfinite(gap):
                gaps.setdefault(pair.old[row].instance, []).append(gap)
    each = np.array([sum(own) / len(own) for own in gaps.values()])
    return max(float(quantiles(each, WORST_INSTANCE)[0]), 0.0) if len(each) > 1 else 0.0


def _wander(past: Array, length: int) -> float:
    """How much worse than usual the past was, over its worst stretch of the same length."""
    length = min(length, max(len(past) // 4, 1))
    stretches = np.convolve(past - past.mean(), np.full(length, 1 / length), "valid")
    # An outage just before the release must not widen what the release may do, so one stretch is not enough.
    return max(float(quantiles(stretches, WORST_INSTANCE)[0]), 0.0)


def _swing(pair: Pair, scale: Scale) -> float:
    """Two standard deviations of one baseline instance's samples, by quartiles so that a blip does not count."""
    low, high = quantiles(scale.onto(np.array([track.values for track in pair.old] or [pair.baseline])), 0.25, 0.75)
    return min(1.5 * float(np.nan_to_num(mean(high - low))), MOST_SWING)


def _fades(differences: Array) -> bool:
    quarter = max(len(differences) // 4, 2)
    return bool(differences[-quarter:].mean() < FADED * differences[:quarter].mean())
