"""Series whose last hour is unlike their past."""

import math
from functools import partial

import numpy as np

from housecall.analysis.inspection.history import DAY, HOUR, WEEK, History
from housecall.analysis.inspection.risks import Risk, Survey, between, key_of, measured, stated, thinned
from housecall.analysis.inspection.season import VIEWS, Departures, departures, usual_hours
from housecall.analysis.metrics import measures
from housecall.analysis.metrics.series import Series
from housecall.analysis.wording import number
from housecall.core.inspection import Outlook

LEAST_SURPRISE = 3.0  # an hour in a thousand
# Strength by the surprise beyond the bar. A little under it, an open finding stays open.
BY_SURPRISE = ((-0.5, 0.1), (0, 0.2), (4, 0.45), (12, 0.6))
BRIEF = 0.4  # the most for a spike, which is over by the time that anyone looks
# These have their own examinations, or are set by people.
_LEFT_OUT = {"disk", "down", "restarts", "setting"}
_RISES_ONLY = {"latency", "call_latency", "errors", "throttling", "memory", "packet_loss", "saturation"}
_AGAINST = {"range": "its usual level", "day": "this time of day", "week": "this time of the week"}
DRAWN_SECONDS = (WEEK, 3 * DAY, 8 * DAY)  # for each view, enough to show its season
FEW_ERRORS = 0.003  # a share or a rate of errors under this is nobody's trouble


def bar(series: int) -> float:
    """Among more series, more look odd by chance, and faster than in proportion: real tails are heavy."""
    return max(LEAST_SURPRISE, 1 + 1.5 * math.log10(max(series, 1)))


def examine_seasons(history: History, survey: Survey, left_out: set[int]) -> None:
    rows = [row for row, one in enumerate(history.series) if history.fresh[row] and row not in left_out and _fits(one)]
    needed, judged = bar(len(rows)), 0
    for batch in history.batches(rows):
        series = [history.series[row] for row in batch]
        signs = np.array([-1.0 if one.measure.good_high else 1.0 for one in series])
        may_fall = np.array([one.measure.name not in _RISES_ONLY for one in series])
        values = history.values[batch]
        # Success is judged as failure, where a thousandth is a large change and not a small one.
        for place, one in enumerate(series):
            if one.measure is measures.SUCCESS:
                values[place], signs[place] = _whole(history, batch[place]) - values[place], 1
        least = np.array([FEW_ERRORS * (one.measure.name == "errors") for one in series])
        found = departures(values * signs[:, None], history.step, may_fall, least)
        judged += int(found.judged.sum())
        survey.examined |= {key_of("anomaly", series[place]) for place in np.flatnonzero(found.judged)}
        odd = np.flatnonzero(found.surprise > needed + BY_SURPRISE[0][0]).tolist()
        survey.risks += [_risk(history, batch[place], found, place, needed) for place in odd]
    if rows and not judged:
        survey.notes.append("The metrics cover less than a day, so anomalies against their season were not looked for.")


def _fits(series: Series) -> bool:
    return measures.measure_of(series.metric) is not None and series.measure.name not in _LEFT_OUT


def _whole(history: History, row: int) -> float:
    return 100.0 if np.nanmax(history.values[row]) > 1.5 else 1.0


def _risk(history: History, row: int, found: Departures, place: int, needed: float) -> Risk:
    series, hours, view = history.series[row], int(found.span[place]), int(found.view[place])
    observed, expected = float(found.observed[place]), float(found.expected[place])
    if series.measure is measures.SUCCESS:
        observed, expected = _whole(history, row) - observed, _whole(history, row) - expected
    elif series.measure.good_high:
        observed, expected = -observed, -expected
    rose, against = observed > expected, _AGAINST[VIEWS[view]]
    how = f"averaged {number(observed)}" if hours else f"{'peaked at' if rose else 'dipped to'} {number(observed)}"
    detail = f"It {how} in the last {f'{hours} h' if hours > 1 else 'hour'}, against {number(expected)} for {against}"
    strength = between(found.surprise[place] - needed, *BY_SURPRISE)
    key = key_of("anomaly", series)
    fact = stated(
        key,
        "anomaly",
        series.name,
        number(observed) + f" on average over {hours} h" * (hours > 1),
        number(expected),
        strength if hours else min(strength, BRIEF),
        [measured(history, row, max(hours, 1) * HOUR, detail)],
        direction="rose" if rose else "fell",
        against=against,
        measure=series.measure.name,
    )
    size = max(abs(observed), abs(expected)) / max(min(abs(observed), abs(expected)), abs(observed - expected) / 100)
    draw = partial(_outlook, history, row, view)
    return Risk(key, fact, size, series.selector, draw=draw, cause="the same hour")


def _outlook(history: History, row: int, view: int) -> Outlook:
    usual, size = usual_hours(history.values[row], history.step, view), history.columns(HOUR)
    middles = history.width - 1 - size * np.arange(len(usual))[::-1] - (size - 1) / 2
    first = max(history.seen[0][row], history.width - history.columns(DRAWN_SECONDS[view]))
    return Outlook(
        title=history.series[row].name,
        points=thinned(history, history.values[row, first:]),
        usual=tuple(
            (history.time(middle), float(f"{value:.5g}"))
            for middle, value in zip(middles, usual, strict=True)
            if np.isfinite(value) and middle >= first
        ),
    )
