"""Paging by time alone, for a server that gives no cursor."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import polars as pl

from housecall.signals.live.logs.store import Losses, Page, Span, moment


@dataclass(frozen=True)
class Batch:
    rows: pl.DataFrame  # the first lines of `span`, from the end at which reading starts, in that order
    limit: int  # what the server allowed, which may be less than was asked for
    span: Span  # likewise


@dataclass
class TimePager:
    """A full page's last instant may go on in the next page. So it is put back, and the next page starts with it.

    No line comes twice that way, and lines that really were logged twice both count.
    """

    ask: Callable[[Span, int], Awaitable[Batch]]
    left: Span
    backward: bool
    losses: Losses

    async def next(self, size: int) -> Page:
        if self.left.start >= self.left.end:
            return Page(pl.DataFrame())
        batch = await self.ask(self.left, size)
        rows = batch.rows
        if rows.height < batch.limit:
            return self._resume(rows, batch.span.start - 1 if self.backward else batch.span.end, full=False)
        last: int = rows["at"][-1]
        if rows["at"][0] != last or batch.limit == size:
            return self._resume(rows.filter(pl.col("at") != last), last, full=batch.limit == size)
        self.losses.gaps.update(rows["service"].unique())
        self.losses.notes.append(
            f"The server gives {batch.limit:,} lines at a time, and at least as many have one timestamp "
            f"({moment(last):%H:%M:%S} UTC), so some may be missing and their services' lines are not counted."
        )
        return self._resume(rows, last - 1 if self.backward else last + 1, full=False)

    def _resume(self, rows: pl.DataFrame, edge: int, full: bool) -> Page:
        self.left = Span(self.left.start, edge + 1) if self.backward else Span(edge, self.left.end)
        return Page(rows, edge if self.left.start < self.left.end else None, full)
