"""One stock's level over time, and the evidence and outlook that a risk gives for it."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from housecall.analysis.inspection.growth import Growth, band
from housecall.analysis.inspection.history import History
from housecall.analysis.inspection.risks import Key, measured, thinned
from housecall.analysis.inspection.stocks import Stock
from housecall.analysis.numbers import Array
from housecall.analysis.wording import number, percent
from housecall.core.facts import Evidence
from housecall.core.inspection import Outlook


@dataclass(frozen=True)
class StockCase:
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


def evidence_of(case: StockCase, seconds: float, detail: str) -> list[Evidence]:
    history, limit = case.history, case.stock.limit_row
    if case.stock.guessed:
        detail += f" (the metric names no unit, and is read as a share of {case.capacity:g})"
    evidence = [measured(history, case.stock.row, seconds, detail)]
    if limit is not None:
        evidence.append(measured(history, limit, history.step, f"The capacity is {number(case.capacity)}"))
    return evidence


def outlook_of(case: StockCase, level: float = 0, likely: float = 0, latest: float | None = None) -> Outlook:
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
