"""Tests that stay valid however often they are repeated as data comes in.

Each is a likelihood ratio averaged over sizes of effect. With no effect that is a martingale, and by Ville's
inequality it ever reaches 1/risk with a chance of at most `risk`.
"""

import math
from statistics import NormalDist

import numpy as np

# Effects are averaged over a normal law, whose precision in units of the noise sets where the test is sharpest.
# A small risk takes a large effect to show in ten samples, about two standard deviations; a large risk, about one.
SHARP, BROAD, LARGE_RISK = 0.25, 1.0, 0.1
_MULTIPLES = 2.0 ** np.arange(1, 13)  # of the tolerated rate of events


def radius(information: float, freedom: float, risk: float) -> float:
    """The standard errors by which a mean may ever stray to one side. Infinite while there is too little data.

    This inverts the mixture t-test, which needs no known variance. `information` is the number of samples if they
    are independent. Averaging over one side only doubles the ratio, hence twice the risk.
    """
    precision = BROAD if risk >= LARGE_RISK else SHARP
    shrink = precision / (precision + information)
    bar = ((2 * risk) ** 2 * shrink) ** (1 / (freedom + 1))
    return math.sqrt(freedom * (1 - bar) / (bar - shrink)) if bar > shrink else math.inf


def one_look(freedom: float, risk: float) -> float:
    """The same for a single look: Student's quantile, to its first correction."""
    normal = NormalDist().inv_cdf(1 - risk)
    return normal * (1 + (normal**2 + 1) / (4 * freedom))


def too_many(events: float, expected: float, risk: float) -> bool:
    """Whether a count shows a Poisson rate above the one that would give `expected`."""
    ratios = events * np.log(_MULTIPLES) - (_MULTIPLES - 1) * expected
    return bool(np.logaddexp.reduce(ratios) - math.log(len(_MULTIPLES)) >= -math.log(risk))


def highest_share(share: float, trials: float, errors: float) -> float:
    """Wilson's upper bound at that many standard errors. Unlike a sample's spread, it is not zero when none failed."""
    if math.isinf(errors) or trials <= 0:
        return 1.0
    share, pull = min(max(share, 0.0), 1.0), errors**2 / trials
    return (share + pull / 2 + math.sqrt(pull * share * (1 - share) + pull**2 / 4)) / (1 + pull)
