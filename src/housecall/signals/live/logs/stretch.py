"""Read outward from the onset. Wherever that ends, what was read is one unbroken stretch with the onset in it."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace

import polars as pl

from housecall.core.errors import SourceError
from housecall.signals.live.logs.floods import flood_start, step_for
from housecall.signals.live.logs.plan import Part
from housecall.signals.live.logs.store import Reader, Selection, Span, Store

COARSEST = 10**6  # nanoseconds. An index orders lines by the millisecond, though their own times are finer


@dataclass(frozen=True)
class Stretch:
    selection: Selection
    rows: pl.DataFrame  # may have no columns
    span: Span  # in which no line of the selection is missing
    active: Span  # the part of it in which the services are not known to have been silent altogether
    problem: str  # the failure that ended the reading, if one did


@dataclass
class _Side:
    reader: Reader
    edge: int | None
    pages: list[pl.DataFrame] = field(default_factory=list)
    problem: str = ""

    @property
    def is_open(self) -> bool:
        return self.edge is not None and not self.problem

    async def advance(self, size: int) -> bool:
        """Whether it took all that it was offered."""
        try:
            page = await self.reader.next(size)
        except SourceError as error:
            self.problem = str(error)
            return False
        self.edge = page.edge
        if page.rows.height:
            self.pages.append(page.rows)
        return page.full


async def read_part(store: Store, part: Part, span: Span, onset: int) -> list[Stretch]:
    """One stretch around the onset; and where a flood began at another time, one around its start too."""
    active = await _active(store, part.selection, span) if part.selection.trouble else span
    step, start = step_for(active), None
    if part.floods:
        with suppress(SourceError):  # the onset will have to do
            start = flood_start(await store.histograms(part.selection, active, step), active, step)
    if start is None or abs(start - onset) <= step:
        stretches = [await read_stretch(store, part, span, min(onset, start or onset))]
    else:
        stretches = [first := await read_stretch(store, replace(part, limit=part.limit // 2), span, start)]
        if not first.span.start <= onset <= first.span.end:
            rest = Span(first.span.end, span.end) if start < onset else Span(span.start, first.span.start)
            stretches.append(
                await read_stretch(store, replace(part, limit=part.limit - first.rows.height), rest, onset)
            )
    return [replace(each, active=active.within(each.span)) for each in stretches]


async def read_stretch(store: Store, part: Part, span: Span, onset: int) -> Stretch:
    before = _Side(store.reader(part.selection, Span(span.start, onset), True), onset - 1)
    after = _Side(store.reader(part.selection, Span(onset, span.end), False), onset)
    while sides := [side for side in (before, after) if side.is_open]:
        left = part.limit - sum(page.height for page in before.pages + after.pages)
        # One line more than there is room for shows whether there is more.
        if left < 0 or all(await asyncio.gather(*(side.advance(left // len(sides) + 1) for side in sides))):
            break
    read = Span(span.start if before.edge is None else before.edge + 1, span.end if after.edge is None else after.edge)
    pages = [page.reverse() for page in reversed(before.pages)] + after.pages
    rows = pl.concat(pages, how="diagonal").filter(read.holds) if pages else pl.DataFrame()
    return Stretch(part.selection, rows, read, read, before.problem or after.problem)


async def first_time(reader: Reader) -> int | None:
    while (page := await reader.next(1)).edge is not None and not page.full:
        pass  # a server that takes only short ranges had nothing in this one
    return page.edge


async def _active(store: Store, selection: Selection, span: Span) -> Span:
    """From the services' first line to their last. Time before they logged at all is no baseline free of errors."""
    every_line = Selection(selection.services)

    async def known(backward: bool) -> int | None:
        with suppress(SourceError):
            return await first_time(store.reader(every_line, span, backward))
        return None

    first, last = await asyncio.gather(*(known(backward) for backward in (False, True)))
    return Span(span.start if first is None else first, span.end if last is None else last + COARSEST).within(span)
