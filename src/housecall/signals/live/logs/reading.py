"""One strategy for every log store: all of it if that fits, and otherwise only what can still be counted."""

import asyncio
from collections.abc import Mapping, Sequence
from datetime import timedelta

import polars as pl

from housecall.core.deadline import deadline, seconds_left
from housecall.core.errors import SourceError
from housecall.core.excerpts import EXCERPT, GAPS, Excerpt
from housecall.core.globs import fits
from housecall.core.phrases import first_few
from housecall.signals.answer import Answer
from housecall.signals.live.logs.plan import Part, make_plan
from housecall.signals.live.logs.store import Selection, Span, Store, moment, nanoseconds
from housecall.signals.live.logs.stretch import Stretch, read_part
from housecall.signals.live.source import Query

COUNTING_SHARE = 0.4  # of the time left: counts only guide the reading, and must not use it all up
DAY = 86_400.0  # stands in for no deadline at all


async def read_logs(store: Store, query: Query, most: int, within: Span | None = None) -> Answer:
    """`within` is the part of the window that the store holds, if that is not all of it."""
    asked = Span.of(query.window)
    span = within or asked
    with deadline(timedelta(seconds=min(seconds_left(), DAY) * COUNTING_SHARE)):
        parts, totals = await _plan(store, query, span, most)
    onset = min(max(nanoseconds(query.onset), span.start), span.end)
    read = await asyncio.gather(*(read_part(store, part, span, onset) for part in parts))
    stretches = [stretch for each in read for stretch in each]
    problems = [each.problem for each in stretches if each.problem]
    if problems and not any(each.rows.height for each in stretches):
        raise SourceError(problems[0])
    table = await asyncio.to_thread(_table, store, stretches, asked, query.services)
    notes = [*filter(None, (_left_out(each, totals, span) for each in read)), *problems[:1], *store.losses.notes]
    if any(each.selection.trouble or (each.span != span and not each.problem) for each in stretches):
        total = f"{sum(totals.values()):,}" if span == asked and sum(totals.values()) > most else "more"
        notes.insert(0, f"There are {total} lines, and `max_rows` is {most:,}.")
    return Answer(
        "partial" if notes else "data" if table.height else "empty", table, detail=" ".join(dict.fromkeys(notes))
    )


async def _plan(store: Store, query: Query, span: Span, most: int) -> tuple[list[Part], Mapping[str, int]]:
    try:
        counted = await store.count(span, trouble=False)
    except SourceError:
        return [Part(Selection(), most)], {}  # a count is the heavier query, so lines may still be had
    totals = {name: count for name, count in counted.items() if fits(name, query.services)}
    if sum(totals.values()) <= most:
        chosen = Selection(frozenset(totals)) if query.services else Selection()
        return [Part(chosen, most)] if totals else [], totals
    try:
        trouble = await store.count(span, trouble=True)
    except SourceError:
        trouble = totals
    return make_plan(totals, trouble, query.leads, most), totals


def _table(store: Store, stretches: Sequence[Stretch], asked: Span, services: Sequence[str]) -> pl.DataFrame:
    parts = [
        each.rows.with_columns(pl.lit(_label(each, asked), pl.String).alias(EXCERPT))
        for each in stretches
        if each.rows.height
    ]
    if not parts:
        return pl.DataFrame()
    rows = pl.concat(parts, how="diagonal")
    rows = rows.filter(pl.col("service").is_in([name for name in rows["service"].unique() if fits(name, services)]))
    gaps = pl.col("service").is_in(sorted(store.losses.gaps)) | store.losses.gaps_everywhere
    rows = rows.with_columns(pl.when(gaps).then(pl.lit(GAPS)).otherwise(EXCERPT).alias(EXCERPT))
    table = store.finish(rows).sort("time", "service", maintain_order=True)
    return table.drop(name for name in (EXCERPT, "version") if not table[name].count())


def _label(stretch: Stretch, asked: Span) -> str | None:
    if stretch.selection.trouble:
        return Excerpt("trouble", stretch.active.window).label
    return None if stretch.span == asked else Excerpt("all", stretch.span.window).label


def _left_out(stretches: Sequence[Stretch], totals: Mapping[str, int], span: Span) -> str:
    """The stretches are those of one part."""
    selection, spans = stretches[0].selection, [each.span for each in stretches if each.span.start < each.span.end]
    loudest_first = sorted(selection.services, key=lambda name: (-totals[name], name))
    whose = f" of {first_few(loudest_first, 5)}" if loudest_first else ""
    what = "warnings and errors" if selection.trouble else "lines"
    if stretches[0].span == span:
        return f"Only the {what}{whose} were read." if selection.trouble else ""
    when = " and ".join(f"from {moment(each.start):%H:%M:%S} to {moment(each.end):%H:%M:%S}" for each in spans)
    return f"Only the {what}{whose} {when} UTC were read." if spans else f"No line{whose} was read."
