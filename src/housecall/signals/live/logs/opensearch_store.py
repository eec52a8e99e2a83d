"""Counting and paging in OpenSearch and Elasticsearch."""

import asyncio
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from housecall.core.errors import SourceError
from housecall.net.client import Http
from housecall.net.failures import RefusedError
from housecall.signals.live.logs import opensearch_queries as queries
from housecall.signals.live.logs.lines import service_name, stored_lines
from housecall.signals.live.logs.opensearch_fields import LENIENT, PODS, Layout
from housecall.signals.live.logs.opensearch_queries import MILLISECOND, Clause
from housecall.signals.live.logs.paging import Batch, TimePager
from housecall.signals.live.logs.store import Losses, Page, Reader, Selection, Span
from housecall.signals.timestamps import parse_times

PAGE = 5000  # half of what a search may return by default
KEEP_ALIVE = "2m"  # between two requests; also how long a point in time outlives a run that was killed
_READ = ("message", "level", "status", "instance", "container", "trace_id", "span_id", "version", "error")


@dataclass
class SearchStore:
    http: Http
    layout: Layout
    namespace: str | None
    selector: str
    point_in_time: str | None = None  # the latest id, since each answer may bring another
    is_pinned: bool = False  # whether searches use it
    losses: Losses = field(default_factory=Losses)
    _seen: dict[str, set[tuple[str, str]]] = field(default_factory=dict)  # each service's fields and values

    async def count(self, span: Span, trouble: bool) -> dict[str, int]:
        found = (await self.search(span, trouble, [], {"size": 0, "aggs": queries.counts(self.layout)})).get(
            "aggregations", {}
        )
        counts = Counter[str]()
        for place, name in enumerate(self.layout.services if found else ()):
            values = found[str(place)]["values"]
            if values.get("sum_other_doc_count"):
                raise SourceError(f"{name} has too many values to count by.")
            for bucket in values["buckets"]:
                counts[self._named(name, bucket["key"])] += bucket["doc_count"]
        if found and not trouble and (odd := found["odd"]["doc_count"]):
            self.losses.notes.append(
                f"{odd:,} of the documents had no service or no message, and went unread. "
                "Set `service_field` or `message_field`, or leave them out with `index` or `selector`."
            )
        return counts

    async def histograms(self, selection: Selection, span: Span, step: int) -> list[dict[int, int]]:
        steps = {"date_histogram": {"field": self.layout.time, "fixed_interval": f"{step // MILLISECOND}ms"}}
        body = {"size": 0, "aggs": queries.counts(self.layout, {"steps": steps})}
        found = (await self.search(span, selection.trouble, self._chosen(selection), body)).get("aggregations", {})
        return [
            {each["key"] * MILLISECOND: each["doc_count"] for each in bucket["steps"]["buckets"]}
            for by_field in found.values()
            for bucket in by_field.get("values", {}).get("buckets", ())
        ]

    def reader(self, selection: Selection, span: Span, backward: bool) -> Reader:
        if self.is_pinned:
            return _Cursor(self, selection, span, backward)

        async def ask(left: Span, size: int) -> Batch:
            rows, _ = await self.page(selection, left, backward, min(size, PAGE))
            return Batch(rows, min(size, PAGE), left)

        return TimePager(ask, span, backward, self.losses)

    def finish(self, rows: pl.DataFrame) -> pl.DataFrame:
        # An index keeps milliseconds, but a request's lines are put in order by the digits after them.
        written = parse_times(rows["written"].set(~rows["written"].str.contains("^[0-9]{4}-").fill_null(False), None))
        finer = written.dt.epoch("us") * 1000
        rows = rows.with_columns(
            at=pl.when((finer - pl.col("at")).is_between(0, MILLISECOND - 1)).then(finer).otherwise("at"),
            message=pl.col("message").fill_null(""),
        )
        return stored_lines(rows)

    def values_of(self, services: Collection[str]) -> queries.Values:
        values: dict[str, list[str]] = {}
        for name, value in sorted(pair for service in services for pair in self._seen[service]):
            values.setdefault(name, []).append(value)
        return values

    async def page(
        self, selection: Selection, span: Span, backward: bool, size: int, after: object = None
    ) -> tuple[pl.DataFrame, object]:
        """The rows, and the place after the last of them."""
        layout, order = self.layout, "desc" if backward else "asc"
        by_time = {
            layout.time: {"order": order, "unmapped_type": "date"} | ({"numeric_type": "date"} if layout.nanos else {})
        }
        body = {
            "size": size,
            "sort": [by_time, {"_shard_doc": order}] if self.is_pinned else [by_time],
            "_source": [layout.time],
            # These come flat, whether a document's keys are dotted or nested.
            "fields": list(dict.fromkeys(name for meaning in _READ for name in layout.fields[meaning])),
            "docvalue_fields": layout.services,
        } | ({"search_after": after} if after else {})
        hits = (await self.search(span, selection.trouble, self._chosen(selection), body))["hits"]["hits"]
        rows, pairs = await asyncio.to_thread(_rows, hits, layout)
        names = {pair: self._named(*pair) for pair in set(pairs)}
        services = pl.Series("service", [names[pair] for pair in pairs], pl.String)
        return rows.with_columns(services), hits[-1]["sort"] if hits else None

    async def search(self, span: Span, trouble: bool, more: Sequence[Clause], body: Mapping[str, object]) -> Any:
        clauses = [*queries.scope(self.layout, span, self.namespace, self.selector), *more]
        clauses += [queries.is_trouble(self.layout)] if trouble else []
        # The server should give up when we do, and hand over what it has just before.
        patience = f"{max(int(self.http.settings.timeout.total_seconds() * 900), 1)}ms"
        body = {**body, "query": queries.all_of(clauses), "track_total_hits": False, "timeout": patience}
        try:
            answer = await self._send(body)
        except RefusedError as error:
            if self.selector and error.status == 400 and "parse" in error.said.lower():
                raise SourceError(f"{error} Write `selector` as a Lucene query, such as env:prod.") from None
            raise
        if lack := lack_in(answer):
            if body["size"] == 0:
                raise SourceError(f"{lack}.")
            self.losses.gaps_everywhere = True
            self.losses.notes.append(f"{lack}, so lines may be missing anywhere, and no rate is taken from them.")
        return answer

    async def _send(self, body: Mapping[str, object]) -> Any:
        if not self.is_pinned:
            return await self.http.json(f"{self.layout.path}/_search", LENIENT, method="POST", body=body)
        pinned = {**body, "pit": {"id": self.point_in_time, "keep_alive": KEEP_ALIVE}}
        answer = await self.http.json("/_search", method="POST", body=pinned)
        self.point_in_time = answer.get("pit_id") or self.point_in_time
        return answer

    def _chosen(self, selection: Selection) -> list[Clause]:
        named = [] if not selection.services else [queries.of_services(self.layout, self.values_of(selection.services))]
        return [queries.is_line(self.layout), *named]

    def _named(self, name: str, value: str) -> str:
        service = service_name(value, name.removesuffix(".keyword") in PODS) or "unnamed"
        self._seen.setdefault(service, set()).add((name, value))
        return service


@dataclass
class _Cursor:
    store: SearchStore
    selection: Selection
    span: Span
    backward: bool
    after: object = None

    async def next(self, size: int) -> Page:
        limit = min(size, PAGE)
        rows, self.after = await self.store.page(self.selection, self.span, self.backward, limit, self.after)
        return Page(rows) if rows.height < limit else Page(rows, rows["at"][-1], full=limit == size)


def lack_in(answer: Mapping[str, Any]) -> str:
    """Why an answer of 200 is not the whole of it."""
    shards, clusters = answer.get("_shards", {}), answer.get("_clusters", {})
    if answer.get("timed_out"):
        return "A search timed out on the server"
    if shards.get("failed") or shards.get("successful", 0) < shards.get("total", 0):
        failure = (shards.get("failures") or [{}])[0]
        why = ": ".join(str(each) for each in (failure.get("index"), failure.get("reason", {}).get("type")) if each)
        return (
            f"{shards['total'] - shards['successful']} of {shards['total']} shards failed{f' ({why})' if why else ''}"
        )
    return "A remote cluster did not answer" if clusters.get("skipped") or clusters.get("partial") else ""


def _rows(hits: Sequence[Mapping[str, Any]], layout: Layout) -> tuple[pl.DataFrame, list[tuple[str, str]]]:
    """Also each row's service field and its value."""
    documents = [hit["fields"] for hit in hits]

    def column(name: str) -> pl.Series:
        return pl.Series([str(each[name][0]) if each.get(name) else None for each in documents], dtype=pl.String)

    rows = pl.DataFrame(
        {
            "at": [int(hit["sort"][0]) * MILLISECOND for hit in hits],
            "written": [str(hit.get("_source", {}).get(layout.time)) for hit in hits],
        },
        {"at": pl.Int64, "written": pl.String},
    ).with_columns(
        pl.coalesce(*map(column, layout.fields[meaning]), pl.lit(None, pl.String)).alias(meaning) for meaning in _READ
    )
    return rows, [next((name, each[name][0]) for name in layout.services if each.get(name)) for each in documents]
