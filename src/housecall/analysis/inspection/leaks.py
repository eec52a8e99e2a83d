"""Memory and disks that keep growing, whether or not a limit is in sight."""

from functools import partial

import numpy as np

from housecall.analysis.inspection.history import DAY, MINUTE
from housecall.analysis.inspection.risks import Risk, between, span, stated
from housecall.analysis.inspection.stock_case import StockCase, evidence_of, outlook_of
from housecall.analysis.numbers import mean
from housecall.analysis.wording import percent

# Strength by how many times its first level a leak has reached. Hours of growth may be a morning's, or a warm-up.
BY_GROWTH = ((1.1, 0.1), (1.2, 0.2), (1.5, 0.45), (4, 0.7))
BY_BRIEF_GROWTH = ((1.3, 0.1), (1.5, 0.2), (3, 0.45))
# Data grows by design, so a disk whose size is not known must grow by more, and is never more than worth knowing.
BY_DISK_GROWTH = ((1.3, 0.1), (1.5, 0.2), (4, 0.4))
SHORTEST_LEAK = 30 * MINUTE
FEWEST_LEAKED = 20  # descriptors, threads or connections


def leaking(case: StockCase) -> Risk | None:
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
        evidence_of(case, lasted, detail),
        case.history.last(lasted).start,
        resource=stock.resource,
        growth=percent(last / first - 1),
        period=span(lasted),
    )
    return Risk(case.key, fact, last / first, fact.evidence[0].query, draw=lambda: outlook_of(case))


def _busier(case: StockCase) -> float:
    """How many times the service's traffic grew meanwhile. What only keeps pace with the morning is no leak."""
    history, growth = case.history, case.growth
    rows = history.traffic.get(history.series[case.stock.row].service, [])
    window = history.values[rows, -history.columns(growth.seconds[case.place]) :]
    part = history.columns(growth.part[case.place])
    first, last = np.nansum(mean(window[:, :part])), np.nansum(mean(window[:, -part:]))
    return max(float(last / first), 1) if first > 0 else 1


def swelling(case: StockCase) -> Risk | None:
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
        evidence_of(
            case, lasted, f"Its mean rose from {case.amount(first)} to {case.amount(last)} over {span(lasted)}"
        ),
        case.history.last(lasted).start,
        state="growing",
        when=f"in {span(lasted)}",
    )
    return Risk(case.key, fact, last / first, fact.evidence[0].query, draw=partial(outlook_of, case))
