"""Disks, memory and quotas that are nearly used up or will be, and leaks with no limit in sight."""

from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import numpy as np

from housecall.analysis.inspection.growth import Growth, band, steady_growth, time_to
from housecall.analysis.inspection.history import DAY, HOUR, MINUTE, History, lowest
from housecall.analysis.inspection.risks import (
    Key,
    Risk,
    Survey,
    between,
    key_of,
    measured,
    most_telling,
    span,
    stated,
    thinned,
)
from housecall.analysis.inspection.stocks import Stock, filled, find_stocks, subject_of
from housecall.analysis.numbers import Array, mean
from housecall.analysis.wording import number, percent
from housecall.core.facts import Evidence
from housecall.core.inspection import Due, Outlook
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
# Strength by how many times its first level a leak has reached. Hours of growth may be a morning's, or a warm-up.
BY_GROWTH = ((1.1, 0.1), (1.2, 0.2), (1.5, 0.45), (4, 0.7))
BY_BRIEF_GROWTH = ((1.3, 0.1), (1.5, 0.2), (3, 0.45))
# Data grows by design, so a disk whose size is not known must grow by more, and is never more than worth knowing.
BY_DISK_GROWTH = ((1.3, 0.1), (1.5, 0.2), (4, 0.4))
SHORTEST_LEAK = 30 * MINUTE
FEWEST_LEAKED = 20  # descriptors, threads or connections


@dataclass(frozen=True)
class _Case:
    """One stock, as an amount that rises as it fills."""

    history: History
    stock: Stock
    key: Key
    amounts: Array
    full: float
    capacity: float
    growth: Growth
    place: int  # its row in `growth`

    @property
    def now(self) -> float:
        return float(self.amounts[self.history.seen[1][self.stock.row]])

    @property
    def metric(self) -> str:
        return self.history.series[self.stock.row].metric

    def shown(self, amounts: Array) -> Array:
        """As a share if the capacity is known, and otherwise as the series has it."""
        return amounts / self.capacity if self.capacity > 0 else -amounts if self.stock.free else amounts

    def amount(self, value: float) -> str:
        if self.capacity > 0:
            return percent(value / self.capacity)
        return f"{number(abs(value))} {self.stock.unit}".strip()

    @property
    def standing(self) -> str:
        return self.amount(self.now) + (" used" if self.capacity > 0 or not self.stock.free else " free")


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
                _Case(history, stock, key, amounts[place], full[place], capacity[place], g, place) for g in growths
            ]
            risks = most_telling([*map(_filling, cases), *map(_leaking, reversed(cases))])
            risks += filter(None, [_full(cases[0])])
            if np.isfinite(full[place]):
                survey.limited.add(key)
            elif stock.topic == "disk":
                unsized.append((key, most_telling(map(_swelling, reversed(cases)))))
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


def _filling(case: _Case) -> Risk | None:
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
        _evidence(case, lasted, detail),
        history.last(lasted).start,
        state="filling",
        when=when if likely >= history.step else "at any moment",
    )
    # Inside the last hours every inspection would find the time halved again.
    size = BY_DAYS_LEFT[-1][0] * DAY / max(likely, 6 * HOUR)
    draw = partial(_outlook, case, level, likely, latest)
    return Risk(case.key, fact, size, fact.evidence[0].query, due, draw, limited=True)


def _full(case: _Case) -> Risk | None:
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
        _evidence(case, max(held_for, history.step), detail),
        state="full",
        when="now",
    )
    return Risk(case.key, fact, size_of_full(share), fact.evidence[0].query, draw=partial(_outlook, case), limited=True)


def size_of_full(share: float) -> float:
    """Doubles as the room halves, down to the last hundredth."""
    return 0.3 / max(1 - share, 0.01)


def _known(case: _Case, seconds: float) -> float:
    history = case.history
    return float(min(seconds, (history.width - 1 - history.seen[0][case.stock.row]) * history.step))


def _leaking(case: _Case) -> Risk | None:
    growth, place, stock = case.growth, case.place, case.stock
    first, last, lasted = (float(each[place]) for each in (growth.first, growth.last, growth.seconds))
    if stock.topic == "disk" or stock.resource == "quota" or not first > 0 or lasted < SHORTEST_LEAK:
        return None
    anchors = BY_GROWTH if lasted >= 2 * DAY else BY_BRIEF_GROWTH
    unexplained = last / first / (1 if lasted >= DAY else _busier(case))
    if unexplained < anchors[0][0] or (stock.topic == "quota" and last - first < FEWEST_LEAKED):
        return None
    detail = f"Its mean rose from {case.amount(first)} to {case.amount(last)} over {span(lasted)}, and its troughs too"
    fact = stated(
        case.key,
        "leak",
        case.metric,
        case.amount(last),
        case.amount(first),
        between(unexplained, *anchors),
        _evidence(case, lasted, detail),
        case.history.last(lasted).start,
        resource=stock.resource,
        growth=percent(last / first - 1),
        period=span(lasted),
    )
    return Risk(case.key, fact, last / first, fact.evidence[0].query, draw=lambda: _outlook(case))


def _busier(case: _Case) -> float:
    """How many times the service's traffic grew meanwhile. What only keeps pace with the morning is no leak."""
    history, growth = case.history, case.growth
    rows = history.traffic.get(history.series[case.stock.row].service, [])
    window = history.values[rows, -history.columns(growth.seconds[case.place]) :]
    part = history.columns(growth.part[case.place])
    first, last = np.nansum(mean(window[:, :part])), np.nansum(mean(window[:, -part:]))
    return max(float(last / first), 1) if first > 0 else 1


def _swelling(case: _Case) -> Risk | None:
    """A disk that fills towards a size that is not known."""
    growth = case.growth
    first, last, lasted = (float(each[case.place]) for each in (growth.first, growth.last, growth.seconds))
    if not (first > 0 and lasted >= SHORTEST_LEAK and last / first >= BY_DISK_GROWTH[0][0]):
        return None
    fact = stated(
        case.key,
        "disk",
        case.metric,
        case.amount(last),
        case.amount(first),
        between(last / first, *BY_DISK_GROWTH),
        _evidence(case, lasted, f"Its mean rose from {case.amount(first)} to {case.amount(last)} over {span(lasted)}"),
        case.history.last(lasted).start,
        state="growing",
        when=f"in {span(lasted)}",
    )
    return Risk(case.key, fact, last / first, fact.evidence[0].query, draw=partial(_outlook, case))


def _evidence(case: _Case, seconds: float, detail: str) -> list[Evidence]:
    history, limit = case.history, case.stock.limit_row
    if case.stock.guessed:
        detail += f" (the metric names no unit, and is read as a share of {case.capacity:g})"
    evidence = [measured(history, case.stock.row, seconds, detail)]
    if limit is not None:
        evidence.append(measured(history, limit, history.step, f"The capacity is {number(case.capacity)}"))
    return evidence


def _outlook(case: _Case, level: float = 0, likely: float = 0, latest: float | None = None) -> Outlook:
    history = case.history
    seconds = np.linspace(0, 1.1 * min(latest or np.inf, 2 * likely), 25)
    lines = [case.shown(level + rise) for rise in band(case.growth, case.place, seconds)] if likely else []
    return Outlook(
        title=case.metric if np.isnan(case.capacity) else f"{case.key.subject}, share used",
        points=thinned(history, case.shown(case.amounts)),
        share=bool(case.capacity > 0),
        limit=None if np.isnan(case.full) else float(case.capacity > 0),
        limit_name="full",
        forecast=tuple(
            (history.now + timedelta(seconds=round(ahead)), min(one, other), middle, max(one, other))
            for ahead, one, middle, other in (zip(seconds, *lines, strict=True) if lines else ())
        ),
    )
