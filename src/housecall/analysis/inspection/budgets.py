"""How fast each service's error budget burns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from housecall.analysis.inspection.failures import Failures
from housecall.analysis.inspection.history import DAY, HOUR, History
from housecall.analysis.inspection.risks import Key, Risk, Survey, between, measured, span, stated, thinned
from housecall.analysis.metrics.measures import ERRORS, is_percent, is_ratio
from housecall.analysis.wording import percent
from housecall.core.inspection import Outlook

PERIOD = 30 * DAY  # that a budget is for
# Each window, and the strength by its burn rate. At 14.4, 6 and 1 they spend 2%, 5% and 10% of the budget.
WINDOWS = (
    (HOUR, ((5, 0.1), (6, 0.45), (14.4, 0.75), (100, 1))),
    (6 * HOUR, ((2.5, 0.1), (3, 0.45), (6, 0.75), (50, 1))),
    (3 * DAY, ((0.8, 0.1), (1, 0.2), (2, 0.45), (6, 0.74))),
)
STILL_BURNING = 12  # the last twelfth of a window must burn too, or the trouble is over
FEWEST_FAILURES = 10
FEWEST_SAMPLES = 2

Objective = Callable[[Key], float | None]  # the percentage of requests that must succeed


def examine_budgets(history: History, survey: Survey, failures: Sequence[Failures], objective: Objective) -> None:
    for each in failures:
        if (target := objective(each.key)) is None or np.isnan(each.share(history.columns(HOUR))):
            continue
        key = each.key._replace(topic="budget")
        survey.examined.add(key)
        risks = [_burn(history, replace(each, key=key), target, *window) for window in WINDOWS]
        survey.risks += sorted(filter(None, risks), key=lambda risk: -risk.fact.strength)[:1]


def _burn(
    history: History, failures: Failures, target: float, seconds: int, anchors: Sequence[tuple[float, float]]
) -> Risk | None:
    allowed, columns = 1 - target / 100, history.columns(seconds)
    known = np.isfinite(failures.shares[-columns:])
    # Ten minutes are enough to see a fast burn, but not to call it three days'.
    lasted = (len(known) - int(known.argmax())) * history.step
    if known.sum() < FEWEST_SAMPLES or (seconds > HOUR and lasted < seconds / 2):
        return None
    last_samples = len(known) - int(np.flatnonzero(known)[-FEWEST_SAMPLES])
    share, lately = failures.share(columns), failures.share(max(columns // STILL_BURNING, last_samples))
    failed = share * float(failures.weights[-columns:][known].mean()) * lasted
    burn = share / allowed
    if not (burn >= anchors[0][0] and lately / allowed >= anchors[0][0]):
        return None
    if failures.counted and failed < FEWEST_FAILURES:
        return None
    detail = f"{percent(share)} of requests failed in the last {span(lasted)}{failures.basis}"
    detail += f"; {target:g}% allows {100 - target:.3g}%"
    series = history.series[failures.rows[0]]
    named_share = is_ratio(series.metric) or is_percent(series.metric)
    guessed = series.measure is ERRORS and len(failures.rows) == 1 and not named_share
    detail += " (the metric never passes 1, so it is read as a share)" * guessed
    fact = stated(
        failures.key,
        "budget",
        series.name,
        percent(share),
        f"{target:g}%",
        between(burn, *anchors),
        [
            measured(history, row, lasted, "Requests that count towards the total" if place else detail)
            for place, row in enumerate(failures.rows)
        ],
        burn=f"{burn:.1f}" if burn < 10 else f"{burn:.0f}",
        period=span(lasted),
        lasts=span(PERIOD / burn),
        caveat=f", if {series.metric} is a share and not a count a second" * guessed,
    )
    return Risk(failures.key, fact, burn, draw=partial(_outlook, history, failures, allowed), cause="at once")


def _outlook(history: History, failures: Failures, allowed: float) -> Outlook:
    points = thinned(history, failures.shares, peaks=False)
    return Outlook(title="Share of requests failing", points=points, share=True, limit=allowed, limit_name="allowed")
