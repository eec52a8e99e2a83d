"""From the sources' answers to one redacted bundle, just as it would be read back from a file."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from housecall.core.catalogue import CATALOGUE
from housecall.core.errors import BundleError
from housecall.core.excerpts import EXCERPT, GAPS
from housecall.core.redaction import redact, redact_record
from housecall.core.report import Outcome, SourceStatus
from housecall.core.tables import CITATIONS, Signals
from housecall.signals.answer import Answer
from housecall.signals.bundle import tables
from housecall.signals.bundle.formats import sheet_of
from housecall.signals.bundle.metrics import metrics_table
from housecall.signals.bundle.sheets import Sheet
from housecall.signals.live.source import Query
from housecall.signals.log_lines import cut_long
from housecall.signals.redaction import mask_key_lines, redact_column, redact_table

DETAIL_LIMIT = 1500

_BUILDERS: dict[str, Callable[[Sheet], pl.DataFrame]] = {
    "metrics": partial(metrics_table, services=()),
    "logs": tables.logs_table,
    "spans": tables.spans_table,
    "changes": tables.changes_table,
    "topology": tables.topology_table,
}
_TOPICS = {"logs.tail": "last lines", "kubernetes.state": "state"}


@dataclass(frozen=True)
class Reading:
    """One source's answer to one query."""

    source: str
    query: Query
    answer: Answer

    @property
    def table(self) -> str:
        return CATALOGUE[self.query.capability].table


def tidy(reading: Reading) -> Reading:
    """Give an answer the schema of its table. Rows that do not fit are lost, and the answer says so."""
    answer = reading.answer
    if reading.table not in _BUILDERS:
        return reading
    rows = getattr(Signals(), reading.table)
    if answer.table.is_empty():
        outcome: Outcome = "empty" if answer.outcome == "data" else answer.outcome
        return replace(reading, answer=replace(answer, outcome=outcome, table=rows))
    try:
        sheet = sheet_of(answer.table)
        rows, losses = _BUILDERS[reading.table](sheet), sheet.losses
    except (BundleError, pl.exceptions.PolarsError) as error:
        losses = ["its rows cannot be used: " + str(error).partition("\n")[0]]
    outcome = ("partial" if rows.height else "failed") if losses else answer.outcome
    if reading.table == "changes" and "query" not in rows.columns and answer.query:
        rows = _with_own_queries(rows, answer)
    detail = "; ".join(filter(None, [answer.detail, *losses]))
    return replace(reading, answer=replace(answer, outcome=outcome, table=rows, detail=detail))


def _with_own_queries(changes: pl.DataFrame, answer: Answer) -> pl.DataFrame:
    """One service's changes come from several sources, so each row says from which."""
    cited = answer.citations
    queries = dict(cited.select("service", "query").rows()) if {"service", "query"} <= {*cited.columns} else {}
    return changes.with_columns(
        query=pl.Series([queries.get(name, answer.query) for name in changes["service"]], dtype=pl.String)
    )


def joined(readings: Sequence[Reading], table: str) -> pl.DataFrame:
    """Queries may overlap. A row that two of them return counts once."""
    parts = [each.answer.table for each in readings if each.table == table and each.answer.table.height]
    if table == "logs":
        parts = _one_log_a_service(parts)
    if len(parts) <= 1:
        return parts[0] if parts else getattr(Signals(), table)
    whole = pl.concat(parts, how="diagonal")
    if table == "logs":  # a line that was logged twice counts twice
        return whole
    keys = {"spans": ["trace_id", "span_id"], "metrics": [name for name in whole.columns if name != "value"]}
    return whole.unique(keys.get(table), keep="first", maintain_order=True)


def assemble(readings: Sequence[Reading], known: Sequence[str]) -> tuple[Signals, tuple[SourceStatus, ...]]:
    """`readings` are tidy, and best first. `known` credentials are masked wherever they occur."""
    found = {table: joined(readings, table) for table in _BUILDERS}
    found["logs"] = mask_key_lines(found["logs"])
    found = {name: redact_table(rows, known) for name, rows in found.items()}
    found["logs"] = found["logs"].with_columns(cut_long(found["logs"]["message"])[0])
    cluster = next((each.answer.cluster for each in readings if each.answer.cluster), None)
    signals = Signals(**found, citations=_citations(readings, known), cluster=cluster and redact_record(cluster, known))
    return signals, tuple(_status(each, readings, known) for each in readings)


def _one_log_a_service(parts: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """A log store and the pods hold the same lines, so a service's come from the first answer that has any.

    Only the pods know which lines were a container's last before it restarted, and those are kept all the same.
    """
    kept: list[pl.DataFrame] = []
    taken: Collection[str] = set()
    taken_previous: Collection[str] = set()
    service, previous = pl.col("service"), pl.col("run").is_not_null()
    for part in parts:
        part = part.filter(~pl.when(previous).then(service.is_in([*taken_previous])).otherwise(service.is_in([*taken])))
        last_run = part.filter(previous)
        # Lines that analysis will not count must leave no hole in those that it does.
        counted = last_run.filter(pl.col(EXCERPT).ne_missing(GAPS)) if EXCERPT in part.columns else last_run
        if counted.height:
            same = [service, pl.col("message"), pl.col("time").dt.truncate("1s")]
            kept = [each.join(counted, on=same, how="anti", maintain_order="left") for each in kept]
        kept.append(part)
        taken = {*taken, *part.filter(~previous)["service"].unique()}
        taken_previous = {*taken_previous, *last_run["service"].unique()}
    return kept


def _citations(readings: Sequence[Reading], known: Sequence[str]) -> pl.DataFrame:
    parts = [CITATIONS.to_frame()]
    for each in readings:
        if each.answer.citations.height and "query" in each.answer.citations.columns:
            parts.append(each.answer.citations.select(pl.all().cast(pl.String), source=pl.lit(each.table)))
        if each.answer.query and each.answer.table.height and each.table != "metrics":
            parts.append(pl.DataFrame({"source": each.table, "query": each.answer.query}))
    rows = pl.concat(parts, how="diagonal").select(CITATIONS.names()).filter(pl.col("query") != "")
    rows = rows.unique(["source", "service", "metric"], keep="first", maintain_order=True)
    # A link holds its query in percent-encoding, in which no credential would be recognised.
    clean = redact_column(rows["query"], known) == rows["query"]
    return redact_table(rows.with_columns(link=pl.when(clean & (pl.col("link") != "")).then("link")), known)


def _status(reading: Reading, readings: Sequence[Reading], known: Sequence[str]) -> SourceStatus:
    query, answer = reading.query, reading.answer
    alone = sum(each.source == reading.source for each in readings) == 1
    topic = query.name or ", ".join(query.metrics[:2]) or _TOPICS.get(query.capability, reading.table)
    cluster = answer.cluster
    return SourceStatus(
        name=redact(reading.source if alone or topic == reading.source else f"{reading.source} ({topic})", known),
        outcome=answer.outcome,
        rows=sum(map(len, dict(cluster.live).values())) if cluster else answer.table.height,
        query=redact(answer.query, known),
        detail=redact(answer.detail, known)[:DETAIL_LIMIT],
        capability=query.capability,
        metric=query.name,
    )
