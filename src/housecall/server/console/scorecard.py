"""The scorecard and the handover."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta

from housecall.core.spending import Spend
from housecall.reports import handover as shift_words
from housecall.reports.spending import money
from housecall.server.console.bars import Series, bar_chart
from housecall.server.console.drawing import View
from housecall.server.console.routes import Pages, Visit
from housecall.server.console.wording import share

# The days covered, the days in one bar, and the words for that. No bar is short of days.
PERIODS = {"7": (7, 1, "by day"), "": (30, 1, "by day"), "90": (91, 7, "by week"), "365": (364, 14, "by fortnight")}
SHIFTS = {"12": timedelta(hours=12), "168": timedelta(days=7)}

router = Pages()


@router.page("/scorecard")
def scorecard(visit: Visit) -> View:
    chosen = visit.asked("days") if visit.asked("days") in PERIODS else ""
    days, width, step = PERIODS[chosen]
    first = visit.now.astimezone(UTC).date() - timedelta(days=days - 1)
    since, starts = datetime.combine(first, time(), UTC), [first + timedelta(days=at) for at in range(0, days, width)]
    figures, paid = visit.store.incidents.figures(since, visit.now), visit.store.model_calls.spend_by_day(since)
    reviews = visit.store.corrections.accuracy(since)

    def summed(name: str, shade: str, by_day: Mapping[date, float]) -> Series:
        sums = (sum(by_day.get(start + timedelta(days=at), 0) for at in range(width)) for start in starts)
        return Series(name, shade, [total or None for total in sums])

    right = summed("Confirmed", "right", {each.day: each.confirmed for each in reviews})
    wrong = summed("Corrected", "wrong", {each.day: each.corrected for each in reviews})
    alerts = summed("Alerts", "first", {each.day: each.alerts for each in figures.days})
    told = summed("Notifications", "second", {each.day: each.notifications for each in figures.days})
    cost = summed("Cost", "second", {day: spend.dollars for day, spend in paid.items()})
    charts = {
        "accuracy": bar_chart(starts, step, [Series("Right", "right", _shares(right, wrong))], share, top=1),
        "reviews": bar_chart(starts, step, [right, wrong], _whole),
        "volume": bar_chart(starts, step, [alerts, told], _whole),
        "spend": bar_chart(starts, step, [cost], money, top=0.4),
    }
    return View(
        "scorecard.html",
        "scorecard",
        days=chosen,
        figures=figures,
        charts=charts,
        right=sum(each.confirmed for each in reviews),
        reviewed=sum(each.confirmed + each.corrected for each in reviews),
        spend=sum(paid.values(), Spend()),
        savings=visit.store.routing.savings(since),
        models=visit.store.model_calls.spend_by_model(since),
    )


def _shares(right: Series, wrong: Series) -> Sequence[float | None]:
    pairs = [(good or 0, bad or 0) for good, bad in zip(right.values, wrong.values, strict=True)]
    return [good / (good + bad) if good + bad else None for good, bad in pairs]


def _whole(amount: float) -> str:
    return f"{amount:,.0f}"


@router.page("/handover")
def handover_page(visit: Visit) -> View:
    from housecall.incidents.handover import USUAL_SHIFT, handover

    hours = visit.asked("hours") if visit.asked("hours") in SHIFTS else ""
    shift = handover(visit.store, visit.now - SHIFTS.get(hours, USUAL_SHIFT), visit.now)
    return View("handover.html", "handover", shift=shift, hours=hours, words=shift_words)
