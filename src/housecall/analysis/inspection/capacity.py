"""Disks, memory and quotas that are nearly used up or will be."""

from datetime import timedelta
from functools import partial

import numpy as np

from housecall.analysis.inspection.growth import steady_growth, time_to
from housecall.analysis.inspection.history import DAY, HOUR, History, lowest
from housecall.analysis.inspection.leaks import leaking, swelling
from housecall.analysis.inspection.risks import Risk, Survey, between, key_of, most_telling, span, stated
from housecall.analysis.inspection.stock_case import StockCase, evidence_of, outlook_of
from housecall.analysis.inspection.stocks import Stock, filled, find_stocks, subject_of
from housecall.analysis.wording import percent
from housecall.core.inspection import Due
from housecall.core.phrases import first_few

REACH = 6  # a forecast looks at most this many times as far ahead as the growth has lasted
# Strength by days left: critical within two days, a warning within a week, worth knowing within two.
BY_DAYS_LEFT = ((0, 1), (2, 0.75), (7, 0.45), (14, 0.2), (21, 0.1))
# Strength by the share in use. Memory and quotas are sized to be used, so they are allowed closer.
BY_SHARE = {
    "disk": ((0.87, 0.1), (0.9, 0.45), (0.97, 0.75), (1, 1)),
    "memory": ((0.9, 0.1), (0.93, 0.2), (0.96, 0.45), (1, 0.7)),
    "quota": ((0.85, 0.1), (0.9, 0.2), (0.95, 0.45), (1, 0.7)),
}
BRIM = 0.95  # a series that has been this full before is not one that something empties in time


def examine_capacity(history: History, survey: Survey) -> set[int]:
    """Returns the rows that now have a risk."""
    stocks, troubled, unsized = find_stocks(history), set(), []
    for batch in history.batches(range(len(stocks))):
        own = [stocks[place] for place in batch]
        amounts, full, capacity = filled(history, own)
        collected = np.array([stock.resource == "heap" for stock in own])
        growths = steady_growth(amounts, history.step, np.where(collected, np.nan, BRIM * capacity))
        for place, stock in enumerate(own):
            series = history.series[stock.row]
            key = key_of(stock.topic, series, subject_of(stock, series))
            cases = [
                StockCase(history, stock, key, amounts[place], full[place], capacity[place], g, place) for g in growths
            ]
            risks = most_telling([*map(_filling, cases), *map(leaking, reversed(cases))])
            risks += filter(None, [_full(cases[0])])
            if np.isfinite(full[place]):
                survey.limited.add(key)
            elif stock.topic == "disk":
                unsized.append((key, most_telling(map(swelling, reversed(cases)))))
            survey.risks += risks
            troubled |= {stock.row} if risks else set()
            if risks or _long_enough(history, stock):
                survey.examined.add(key)
    unsized = [(key, risks) for key, risks in unsized if key not in survey.limited]  # another series may have the size
    survey.risks += [risk for _, risks in unsized for risk in risks]
    if names := sorted({key.component for key, _ in unsized}):
        survey.notes.append(
            f"The data gives no size for disks of {first_few(names)}, so how full they are is not known."
        )
    return troubled


def _long_enough(history: History, stock: Stock) -> bool:
    """A snapshot shows that a disk is not full, but a restarted process has had no time to leak."""
    watched = (history.width - history.seen[0][stock.row]) * history.step
    return stock.topic != "memory" or bool(watched >= min(6 * HOUR, history.width * history.step))


def _filling(case: StockCase) -> Risk | None:
    growth, place, history = case.growth, case.place, case.history
    if np.isnan(growth.pace[place]) or np.isnan(case.full):
        return None
    # A collected heap touches its limit all day; it is in trouble when what survives collection does.
    level = float((growth.trough if case.stock.resource == "heap" else growth.peak)[place])
    earliest, likely, latest = time_to(growth, place, case.full - level)
    lasted = float(growth.seconds[place])
    if likely > min(REACH * lasted, BY_DAYS_LEFT[-1][0] * DAY) or case.now >= case.full:
        return None
    due = Due(
        at=history.now + timedelta(seconds=round(likely)),
        earliest=history.now + timedelta(seconds=round(earliest)),
        latest=None if latest is None else history.now + timedelta(seconds=round(latest)),
    )
    when = f"in about {span(likely)} ({span(earliest)} to {'never' if latest is None else span(latest)})"
    unit, name = (DAY, "a day") if lasted >= 2 * DAY else (HOUR, "an hour")
    pace = f"{case.amount(growth.pace[place] * unit)} {name}"
    detail = f"{case.standing}, filling by {pace} over the last {span(lasted)}"
    fact = stated(
        case.key,
        case.stock.topic,
        case.metric,
        case.standing,
        pace,
        between(likely / DAY, *BY_DAYS_LEFT),
        evidence_of(case, lasted, detail),
        history.last(lasted).start,
        state="filling",
        when=when if likely >= history.step else "at any moment",
    )
    # Inside the last hours every inspection would find the time halved again.
    size = BY_DAYS_LEFT[-1][0] * DAY / max(likely, 6 * HOUR)
    draw = partial(outlook_of, case, level, likely, latest)
    return Risk(case.key, fact, size, fact.evidence[0].query, due, draw, limited=True)


def _full(case: StockCase) -> Risk | None:
    history, anchors = case.history, BY_SHARE[case.stock.topic]
    if np.isnan(case.full) or (np.isnan(case.capacity) and (case.now < 0 or not (case.amounts < 0).any())):
        return None  # what has never had any room is not in use
    # A disk is full the moment that it is; memory and pools must stay so.
    held_for = 0 if case.stock.topic == "disk" else HOUR
    level = float(np.fmin(lowest(case.amounts[-history.columns(held_for) :]), case.now))
    share = level / case.capacity if case.capacity > 0 else float(level >= 0)
    if share < anchors[0][0]:
        return None
    detail = case.standing + (f", and at least {percent(share)} for {span(_known(case, held_for))}" if held_for else "")
    fact = stated(
        case.key,
        case.stock.topic,
        case.metric,
        case.standing,
        f"under {percent(anchors[0][0])}",
        between(share, *anchors),
        evidence_of(case, max(held_for, history.step), detail),
        state="full",
        when="now",
    )
    return Risk(
        case.key, fact, size_of_full(share), fact.evidence[0].query, draw=partial(outlook_of, case), limited=True
    )


def size_of_full(share: float) -> float:
    """Doubles as the room halves, down to the last hundredth."""
    return 0.3 / max(1 - share, 0.01)


def _known(case: StockCase, seconds: float) -> float:
    history = case.history
    return float(min(seconds, (history.width - 1 - history.seen[0][case.stock.row]) * history.step))
