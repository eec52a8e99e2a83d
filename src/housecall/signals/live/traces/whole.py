"""From spans as they were read to whole traces.

A trace is kept or left out as one: a missing child would pass for time spent in its parent.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, timedelta

import numpy as np
import polars as pl

from housecall.core.phrases import counted
from housecall.core.records import Window
from housecall.core.report import Outcome
from housecall.signals.answer import Answer
from housecall.signals.live.source import Query

MAX_ROWS = 200_000
LARGEST_TRACE = 10_000  # spans; more is a batch job or a leaked context, and would outweigh every request
SETTLING = timedelta(seconds=15)  # SDKs export every 5 s, and collectors and indexes add their own delay

TRACE_ORDER = pl.col("trace_id").hash()  # has nothing to do with a trace's time, size or outcome
_KEY = ["trace_id", "span_id"]


@dataclass
class Account:
    """What an answer has to say for itself. A loss makes it partial; a note does not."""

    notes: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)
    broken: set[str] = field(default_factory=set)  # traces with a span that could not be read
    unfinished: set[str] = field(default_factory=set)  # traces with a span that is still being written
    nameless: int = 0

    def answer(self, spans: pl.DataFrame, query: str, citations: list[tuple[str, str, str]]) -> Answer:
        """A citation is a service, a query and a link."""
        outcome: Outcome = "data" if spans.height else "empty"
        if self.losses:
            outcome = "partial" if spans.height else "failed"
        cited = pl.DataFrame(citations, dict.fromkeys(("service", "query", "link"), pl.String), orient="row")
        return Answer(outcome, spans, "; ".join(dict.fromkeys(self.losses + self.notes)), query, cited)


def settled(window: Window) -> Window:
    """The traces that begin in a window's last moments are still arriving, or run on past its end."""
    return Window(start=window.start, end=window.end - min(SETTLING, (window.end - window.start) / 10))


def whole_traces(spans: pl.DataFrame, query: Query, account: Account) -> pl.DataFrame:
    """One row for each span in the window, of the traces that lack nothing there."""
    if account.broken:
        account.losses.append(f"left out {counted(len(account.broken), 'trace')} that could not be read whole")
    if account.nameless:
        account.losses.append(f"left out {counted(account.nameless, 'span')} with no readable trace id")
    start, end = pl.col("start"), query.window.end.astimezone(UTC)
    running = (start <= end) & (start + pl.duration(microseconds=(pl.col("duration_ms") * 1000).cast(pl.Int64)) > end)
    spans = spans.filter(
        ~pl.col("trace_id").is_in(list(account.broken | account.unfinished)),
        ~(running.any() & (start > end).any()).over("trace_id"),
        start.is_between(query.window.start.astimezone(UTC), end),
    )
    return _of_usual_size(_part_shared_ids(_in_namespace(spans, query.namespace, account)), account)


def within(spans: pl.DataFrame, max_rows: int, account: Account) -> pl.DataFrame:
    """The finished table, thinned by whole traces to `max_rows`."""
    if spans.height > max_rows:
        sizes = spans.group_by("trace_id").len().sort(TRACE_ORDER)
        kept = sizes.filter(pl.col("len").cum_sum() <= max_rows)
        account.losses.append(
            f"kept {kept.height:,} of {sizes.height:,} traces, picked evenly, to stay within `max_rows` ({max_rows:,})"
        )
        spans = spans.join(kept, on="trace_id", how="semi")
    return spans.drop("namespace").sort("start", *_KEY)


def mark_incidental(spans: pl.DataFrame, finds: pl.DataFrame) -> pl.DataFrame:
    """`finds` has each trace with the services whose searches returned it.

    A search for one service is a fair sample of that service and of what it calls. It is not one of its callers,
    all of whose requests in the sample happen to reach it. Analysis needs those spans, but must not count them.
    """
    rows = spans.select(*_KEY, "parent_id", "service").with_row_index("row")
    above = rows.select("trace_id", parent_id="span_id", above="row")
    linked = rows.join(above, on=["trace_id", "parent_id"], how="left", maintain_order="left")
    parent = linked["above"].fill_null(linked["row"]).to_numpy()
    fair = np.zeros(spans.height, dtype=bool)
    fair[rows.join(finds, on=["trace_id", "service"], how="semi")["row"].to_numpy()] = True
    for _ in range(LARGEST_TRACE.bit_length()):  # each round looks twice as far up
        fair, parent = fair | fair[parent], parent[parent]
    return spans.with_columns(incidental=pl.when(pl.Series(~fair)).then(pl.lit("true")))


def outside(spans: pl.DataFrame, holes: Collection[Window]) -> pl.DataFrame:
    """The traces that began in none of the times from which spans may be missing."""
    began = pl.col("start").min().over("trace_id")
    clear = [~began.is_between(hole.start.astimezone(UTC), hole.end.astimezone(UTC), "right") for hole in holes]
    return spans.filter(pl.all_horizontal(True, *clear))


def passing_through(spans: pl.DataFrame, services: Collection[str]) -> pl.DataFrame:
    return spans.filter(pl.col("service").is_in(list(services)).any().over("trace_id"))


def _in_namespace(spans: pl.DataFrame, namespace: str | None, account: Account) -> pl.DataFrame:
    """One store often serves staging too. A trace that names no namespace is given the benefit of the doubt."""
    if not namespace:
        return spans
    named = pl.col("namespace")
    kept = spans.filter(((named == namespace).any() | named.is_null().all()).over("trace_id"))
    if others := spans["trace_id"].n_unique() - kept["trace_id"].n_unique():
        account.notes.append(f"left out {counted(others, 'trace')} from outside the namespace {namespace}")
    return kept


def _part_shared_ids(spans: pl.DataFrame) -> pl.DataFrame:
    """Zipkin gives both sides of a call one id. The server keeps it, since its children and log lines name it."""
    is_client, is_server = (pl.col("kind").eq_missing(kind) for kind in ("client", "server"))
    shared = (is_client.any() & is_server.any()).over(_KEY)
    client_id = pl.col("span_id") + "-client"
    return spans.with_columns(
        span_id=pl.when(shared & is_client).then(client_id).otherwise("span_id"),
        parent_id=pl.when(shared & is_server).then(client_id).otherwise("parent_id"),
    ).unique(_KEY, keep="first", maintain_order=True)


def _of_usual_size(spans: pl.DataFrame, account: Account) -> pl.DataFrame:
    huge = spans.group_by("trace_id").len().filter(pl.col("len") > LARGEST_TRACE)
    if huge.height:
        count, example = counted(huge.height, "trace"), huge["trace_id"].sort()[0]
        account.losses.append(f"left out {count} of over {LARGEST_TRACE:,} spans, such as {example}")
    return spans.join(huge, on="trace_id", how="anti", maintain_order="left")
