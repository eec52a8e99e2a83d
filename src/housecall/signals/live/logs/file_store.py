"""The lines of files, held in memory as a store. What no plan could ask for is let go as it comes."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from housecall.core.tables import TIME
from housecall.signals.live.logs.lines import COLUMNS
from housecall.signals.live.logs.store import Losses, Page, Reader, Selection, Span

THIN_AT = 3  # times `most` further rows
_SECOND = 10**9


@dataclass
class HeldLines:
    most: int
    losses: Losses = field(default_factory=Losses)
    _parts: list[pl.DataFrame] = field(default_factory=list)
    _totals: Counter[str] = field(default_factory=Counter)
    _trouble: Counter[str] = field(default_factory=Counter)
    _added: int = 0

    def add(self, rows: pl.DataFrame) -> None:
        for service, total, trouble in rows.group_by("service").agg(pl.len(), pl.sum("trouble")).rows():
            self._totals[service] += total
            self._trouble[service] += trouble
        self._parts.append(rows)
        self._added += rows.height
        if self._added > max(THIN_AT * self.most, self._parts[0].height):  # so that sorting stays linear in all
            self.settle()

    def settle(self) -> None:
        """Put the rows in order. Of a service that cannot be read whole, keep the trouble and a line a second."""
        if not self._parts:
            return
        rows = pl.concat(self._parts).sort("at", "block", maintain_order=True)
        if loud := [name for name, total in self._totals.items() if total > self.most]:
            shows_life = (pl.col("at") // _SECOND).is_first_distinct().over("service")
            rows = rows.filter(~pl.col("service").is_in(loud) | pl.col("trouble") | shows_life)
        self._parts, self._added = [rows], 0

    async def count(self, span: Span, trouble: bool) -> dict[str, int]:
        """Of all that was added, which is no less than the span holds."""
        return dict(self._trouble if trouble else self._totals)

    async def histograms(self, selection: Selection, span: Span, step: int) -> list[dict[int, int]]:
        counts = self._chosen(selection, span).group_by("service", pl.col("at") // step * step).len()
        return [dict(each.rows()) for each in counts.partition_by("service", include_key=False)]

    def reader(self, selection: Selection, span: Span, backward: bool) -> Reader:
        rows = self._chosen(selection, span)
        return _Slices(rows.reverse() if backward else rows)

    def _chosen(self, selection: Selection, span: Span) -> pl.DataFrame:
        chosen = pl.col("service").is_in(sorted(selection.services)) | (not selection.services)
        return self._parts[0].filter(span.holds, chosen, pl.col("trouble") | (not selection.trouble))

    def finish(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(time=(pl.col("at") // 1000).cast(TIME)).select(COLUMNS)


@dataclass
class _Slices:
    rows: pl.DataFrame

    async def next(self, size: int) -> Page:
        page, self.rows = self.rows.head(size), self.rows.slice(size)
        return Page(page) if page.height < size else Page(page, page["at"][-1], full=True)
