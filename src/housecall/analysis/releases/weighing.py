"""Decide whether one line is worse than another by more than is tolerated."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from housecall.analysis.numbers import Array
from housecall.analysis.releases import sequential
from housecall.analysis.releases.noise import Estimate, Noise, estimate
from housecall.analysis.releases.pairs import Pair
from housecall.analysis.releases.usual import MOST_SWING, Scale, Usual, beside, earlier, scale_of
from housecall.core.gate import Status
from housecall.core.tolerances import Allowance

FALSE_PASS = 0.2  # the chance of ever ruling out a harm that is just at its limit: the customary power of 80%
FEWEST_SAMPLES = 3  # fewer have no spread to speak of
SHORTEST_HARM = 5  # steps. One hiccup, smeared by a rate's window, spans about four
FEWEST_FOR_SWING = 6  # samples, before a noisy baseline may lower the bar for a pass
FADED = 0.5  # a difference that has fallen to this share of what it first was is a warm-up that is still going on
GROWTHS = (1.2, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 100)  # of the data, tried in turn for a verdict
SOON = 1.5  # for a difference that is changing
RECENT = 12  # samples, whose median is the level at which the release found the service
_OPEN = ("suspect", "unsure")

Doubt = Literal["", "fading", "earlier", "lately", "typically"]


@dataclass(frozen=True)
class Risks:
    fail: float  # of ever calling a tolerable difference worse
    suspect: float  # of calling it suspect at one look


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
    doubt: Doubt


@dataclass(frozen=True)
class _Test:
    """All on the scale, as distances from the baseline."""

    found: Estimate
    wary: Estimate
    allowed: float
    limit: float
    samples: float
    span: float
    base: float
    requests: float | None  # for a share of requests
    strict: bool

    def best(self, risk: float) -> float:
        return self.wary.mean - self.wary.reach(risk)

    @property
    def worst(self) -> float:
        worst = self.found.mean + self.found.reach(FALSE_PASS)
        if self.requests is None:
            return worst
        errors = sequential.radius(self.samples, self.found.freedom, FALSE_PASS)
        return max(worst, sequential.highest_share(self.base + self.found.mean, self.requests, errors) - self.base)

    def status(self, risks: Risks) -> Status:
        if self.samples >= FEWEST_SAMPLES and self.span >= SHORTEST_HARM and self.best(risks.fail) > self.allowed:
            return "worse"
        if self.found.mean - sequential.one_look(self.found.freedom, risks.suspect) * self.found.error > self.allowed:
            return "suspect"
        cleared = self.worst <= self.limit and not (self.strict and self.found.mean > self.allowed)
        return "ok" if cleared and self.samples >= FEWEST_SAMPLES else "unsure"

    def grown(self, times: float) -> "_Test":
        requests = self.requests and self.requests * times
        return replace(
            self,
            found=self.found.grown(times),
            wary=self.wary.grown(times),
            samples=self.samples * times,
            span=self.span * times,
            requests=requests,
        )


def weigh(pair: Pair, allowance: Allowance, risks: Risks, load: float = 1.0) -> Weighed | None:
    """None where a side has no sample. `load` is how many times the baseline's traffic a new instance gets."""
    concurrent, signal = pair.against == "baseline", pair.track.signal
    columns = np.flatnonzero(np.isfinite(pair.canary + pair.baseline if concurrent else pair.canary))
    history = pair.baseline[np.isfinite(pair.baseline)]
    if not len(columns) or len(history) < (1 if concurrent else FEWEST_SAMPLES):
        return None
    scale = scale_of(pair, allowance)
    counted = pair.requests[columns] if pair.requests is not None else None
    weights = counted if pair.track.linear else None
    new, old = scale.onto(pair.canary[columns]), scale.onto(pair.baseline[columns] if concurrent else history)
    base = float(np.average(old, weights=weights if concurrent else None))
    differences = new - (old if concurrent else base)
    usual = beside(pair, scale, columns) if concurrent else earlier(pair, scale, len(columns))
    baseline = scale.level(base)
    requests = float(weights.sum()) if weights is not None else None
    least = 0.0
    if requests:  # chance alone gives a share this much error, however steady its samples look
        share = base + max(allowance.tolerated(base), float(np.average(differences, weights=weights)) / 2)
        least = math.sqrt(min(share, 0.5) * (1 - min(share, 0.5)) / requests)
    past = 0.0 if concurrent else estimate(old, Noise()).error
    found, wary = (
        estimate(differences, usual.noise, weights, climbing=flag and signal == "memory", wary=flag).widened(
            past, least
        )
        for flag in (False, True)
    )

    allowed, limit = _thresholds(baseline * load, base, allowance, scale, usual, len(columns))
    span = int(columns[-1] - columns[0]) + 1
    test = _Test(found, wary, scale.at(allowed) - base, limit, len(columns), span, base, requests, allowance.strict)
    status = test.status(risks)
    doubt = _doubt(pair, status, test, differences, old)
    if status == "ok" and not doubt and _typically_slower(pair, allowance, scale, new, old):
        doubt = "typically"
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
        more=SOON if doubt in ("fading", "lately") else next(settling, None) if status in _OPEN else None,
        doubt=doubt,
    )


def _thresholds(
    expected: float, base: float, allowance: Allowance, scale: Scale, usual: Usual, samples: int
) -> tuple[float, float]:
    """The level that is tolerated, and the distance on the scale that a pass must rule out."""
    tolerated = allowance.sign * allowance.tolerated(expected)
    limit = scale.at(expected + allowance.margin * tolerated) - base
    if allowance.strict:
        return expected + tolerated, limit
    uneven = scale.level(scale.at(expected) + usual.spread)
    lenient = scale.at(uneven + allowance.margin * tolerated) - base
    if scale.floor is not None:
        lenient = min(max(lenient, usual.swing if samples >= FEWEST_FOR_SWING else 0.0), MOST_SWING)
    return uneven + tolerated, max(limit, lenient)


def _typically_slower(pair: Pair, allowance: Allowance, scale: Scale, new: Array, old: Array) -> bool:
    """Bursts and busy hours raise the mean of the past and the bar with it, which must not hide a lasting rise."""
    if not (pair.against == "before" and pair.whole and pair.view == "own" and pair.track.signal == "latency"):
        return False
    typical = scale.level(max(float(np.median(old)), float(np.median(old[-RECENT:]))))
    return bool(np.median(new) > scale.at(typical + allowance.margin * allowance.tolerated(typical)))


def _doubt(pair: Pair, status: Status, test: _Test, differences: Array, old: Array) -> Doubt:
    """What the course of a difference says against the verdict on its mean."""
    signal, ends = pair.track.signal, max(len(differences) // 4, FEWEST_SAMPLES)
    if status == "worse":
        warming = signal in ("latency", "cpu", "saturation")
        if warming and differences[-ends:].mean() < FADED * differences[:ends].mean():
            return "fading"
        began = pair.against == "before" and np.median(old[-FEWEST_SAMPLES:]) - test.base > test.found.mean / 2
        return "earlier" if began else ""
    # Memory does not come back by itself, so there it is enough that the last samples are beyond the tolerance.
    bar = test.allowed if signal == "memory" else test.limit
    late = status == "ok" and len(differences) > FEWEST_SAMPLES and differences[-FEWEST_SAMPLES:].min() > bar
    return "lately" if late else ""
