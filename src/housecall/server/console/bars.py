"""The geometry of a bar chart over days. Positions are percentages, as in the reports' charts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

from housecall.reports.page.chart import Tick, value_levels
from housecall.reports.text import number

FILL = 0.76  # of a period's width; the rest sets it apart from the next
LEAST_HEIGHT = 1.5  # so that a few notifications still show beside thousands of alerts
DATES_NAMED = 4  # as many as fit across a phone


@dataclass(frozen=True)
class Series:
    name: str
    shade: str
    values: Sequence[float | None]  # one for each period; None where there is nothing to say


@dataclass(frozen=True)
class Bar:
    left: float
    width: float
    height: float
    shade: str
    words: str


@dataclass(frozen=True)
class BarChart:
    step: str
    series: Sequence[Series]
    bars: tuple[Bar, ...]
    values: tuple[Tick, ...]
    times: tuple[Tick, ...]
    rows: tuple[tuple[date, tuple[str, ...]], ...]  # the same numbers as a table, newest first


def bar_chart(
    starts: Sequence[date], step: str, series: Sequence[Series], say: Callable[[float], str], top: float = 0
) -> BarChart:
    """`top` is the least that the axis reaches. Without it the values are counts, and so are the axis's levels."""
    levels = value_levels([top, *(value for each in series for value in each.values if value)])
    slot = 100 / len(starts)
    width = slot * FILL / len(series)
    bars = tuple(
        Bar(
            left=slot * (at + (1 - FILL) / 2) + width * place,
            width=width,
            height=max(100 * value / levels[-1], LEAST_HEIGHT),
            shade=each.shade,
            words=f"{starts[at]}, {each.name.lower()}: {say(value)}",
        )
        for place, each in enumerate(series)
        for at, value in enumerate(each.values)
        if value is not None
    )
    named = range(len(starts) - 1, -1, -max(-(-len(starts) // DATES_NAMED), 1))
    columns = zip(*(each.values for each in series), strict=True)
    rows = [
        (start, tuple(say(value or 0) for value in values))
        for start, values in zip(starts, columns, strict=True)
        if any(value is not None for value in values)
    ]
    return BarChart(
        step=step,
        series=series,
        bars=bars,
        values=tuple(
            Tick(100 * (1 - level / levels[-1]), say(level) if top else number(level))
            for level in levels
            if top or level.is_integer()
        ),
        times=tuple(Tick(slot * (at + 0.5), f"{starts[at]:%m-%d}") for at in named),
        rows=tuple(reversed(rows)),
    )
