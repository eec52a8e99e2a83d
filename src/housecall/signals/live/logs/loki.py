"""Log lines from Grafana Loki."""

import asyncio
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import polars as pl
from pydantic import AfterValidator, Field

from housecall.core.errors import SourceError
from housecall.core.records import Window
from housecall.net.failures import RefusedError
from housecall.net.settings import HttpSettings
from housecall.signals.answer import Answer
from housecall.signals.live.grafana import explore_link
from housecall.signals.live.http_source import HttpSource
from housecall.signals.live.logs import loki_streams
from housecall.signals.live.logs.lines import stored_lines
from housecall.signals.live.logs.loki_api import API, LokiApi, bounds, every
from housecall.signals.live.logs.loki_streams import TROUBLE, Streams, discover
from housecall.signals.live.logs.paging import Batch, TimePager
from housecall.signals.live.logs.reading import read_logs
from housecall.signals.live.logs.store import MAX_ROWS, Losses, MaxRows, Reader, Selection, Span, moment
from housecall.signals.live.logs.stretch import first_time
from housecall.signals.live.source import Query
from housecall.signals.live.wording import age

MOST_BATCHES = 10  # of services, counted apart because one query may give only so many series
CHECKED = timedelta(hours=1)

# Loki gives structured metadata among the stream's labels.
_KNOWN = {
    "level": loki_streams.LEVELS,
    "guess": ("detected_level",),
    "instance": (*loki_streams.PODS, "instance", "service_instance_id", "host", "hostname", "host_name"),
    "container": loki_streams.CONTAINERS,
    "trace_id": ("trace_id", "traceID", "traceId", "traceid"),
    "span_id": ("span_id", "spanID", "spanId", "spanid"),
    "version": ("version", "service_version", "app_kubernetes_io_version"),
    "error": ("exception_message", "exception_type"),
}
_NAME = "[A-Za-z_][A-Za-z0-9_]*"
_MATCHER = rf'{_NAME}\s*(?:=~|!~|!=|=)\s*(?:"(?:[^"\\]|\\.)*"|`[^`]*`)'


def _matchers(selector: str) -> str:
    inside = selector.strip().removeprefix("{").removesuffix("}").strip()
    if not re.fullmatch(rf"{_MATCHER}(?:\s*,\s*{_MATCHER})*", inside):
        raise ValueError("""write label matchers in quotes, such as '{cluster="prod"}', with no pipeline after them""")
    return inside


class LokiSettings(HttpSettings):
    service_label: Annotated[str, Field(pattern=f"^{_NAME}$")] | None = None
    """The stream label that names the service. Default: detected."""
    selector: Annotated[str, AfterValidator(_matchers)] = ""
    """Label matchers that are added to every query. Quote them, or YAML takes the braces for its own."""
    max_rows: MaxRows = MAX_ROWS
    """The most lines in one answer."""
    datasource_uid: str = "loki"
    """Of this Loki in the Grafana (10 or later) at `ui_url`. Evidence links to Explore there."""


class Loki(HttpSource):
    Settings = LokiSettings
    capabilities = ("logs.lines",)
    settings: LokiSettings

    def __init__(self, settings: LokiSettings) -> None:
        super().__init__(settings)
        self._api = LokiApi(self.http)
        self._discovering = asyncio.Lock()
        self._found: dict[tuple[Span, str | None], Streams | None] = {}

    async def fetch(self, query: Query) -> Answer:
        streams = await self._streams(query.window, query.namespace)
        if streams is None:
            return Answer("empty", detail=self._nothing("for that time"))
        store = _Store(self._api, streams)
        if streams.unnamed:
            store.losses.notes.append(loki_streams.unnamed_note(streams))
        answer = replace(await read_logs(store, query, self.settings.max_rows), query=streams.selector())
        if answer.outcome == "empty":
            whose = f" from {', '.join(query.services)}" if query.services else ""
            return replace(answer, detail=f"No line{whose} matches {streams.selector()} in that time.")
        return replace(answer, citations=self._citations(streams, answer.table, query.window))

    async def check(self) -> str:
        now = datetime.now(UTC)
        window = Window(start=now - CHECKED, end=now)
        streams = await self._streams(window, None)
        if streams is None:
            raise SourceError(self._nothing("for the last hour"))
        store = _Store(self._api, streams)
        if not streams.values:  # Loki would not list its streams
            await store.count(Span.of(window), trouble=False)
        newest = await first_time(store.reader(Selection(), Span.of(window), backward=True))
        if newest is None:
            raise SourceError(f"No line of the last hour matches {streams.selector()}. Check `selector`.")
        fresh = f"the newest line is {age(moment(newest))} old"
        found = f"Loki{await self._version()}: {loki_streams.summary(streams)}; {fresh}"
        return f"{found}. {loki_streams.unnamed_note(streams)}" if streams.unnamed else found

    async def _streams(self, window: Window, namespace: str | None) -> Streams | None:
        span, settings = Span.of(window), self.settings
        async with self._discovering:
            if (span, namespace) not in self._found:
                found = await discover(self._api, span, settings.service_label, settings.selector, namespace)
                self._found[span, namespace] = found
        return self._found[span, namespace]

    async def _version(self) -> str:
        try:
            return f" {(await self.http.json(API + '/status/buildinfo'))['version']}".rstrip()
        except (RefusedError, KeyError, TypeError):  # gateways often do not pass it on
            return ""

    def _nothing(self, when: str) -> str:
        has_tenant = "x-scope-orgid" in map(str.lower, self.settings.headers)
        mend = (
            "Check the tenant in X-Scope-OrgID: a wrong one looks like this" if has_tenant else "Check its collectors"
        )
        return f"Loki answers, but holds no logs {when}. {mend}."

    def _citations(self, streams: Streams, table: pl.DataFrame, window: Window) -> pl.DataFrame:
        ui_url, uid, rows = self.settings.ui_url, self.settings.datasource_uid, []
        values: dict[str, list[str]] = {}
        for value in sorted(streams.values):
            values.setdefault(streams.name(value), []).append(value)
        for service in table["service"].unique().sort() if table.height else ():
            logql = streams.selector(values[service])
            link = explore_link(ui_url, "loki", uid, {"expr": logql, "queryType": "range"}, window) if ui_url else ""
            rows.append((service, logql, link))
        return pl.DataFrame(rows, dict.fromkeys(("service", "query", "link"), pl.String), orient="row")


@dataclass
class _Store:
    api: LokiApi
    streams: Streams
    losses: Losses = field(default_factory=Losses)

    async def count(self, span: Span, trouble: bool) -> dict[str, int]:
        label, counts = self.streams.label, Counter[str]()

        async def ask(selector: str, piece: Span) -> Any:
            lines = f"{selector}{TROUBLE if trouble else ''} [{max((piece.end - piece.start) // 10**6, 1)}ms]"
            params = {"query": f"sum by ({label}) (count_over_time({lines}))", "time": str(piece.end - 1)}
            return await self.api.get("/query", params, self.losses)

        answers = await self.api.patiently(
            lambda: every([ask(selector, piece) for selector in self._batches() for piece in self.api.pieces(span)])
        )
        for series in (series for answer in answers for series in answer["result"]):
            self.streams.values.add(value := series["metric"][label])
            counts[self.streams.name(value)] += int(float(series["value"][1]))
        # A count's range leaves out its start, which reading takes in.
        return dict.fromkeys(map(self.streams.name, self.streams.values), 0) | counts

    async def histograms(self, selection: Selection, span: Span, step: int) -> list[dict[int, int]]:
        seconds = step // 10**9
        lines = f"{self.streams.logql(selection)} [{seconds}s]"
        params = {"query": f"sum by ({self.streams.label}) (count_over_time({lines}))", "step": f"{seconds}s"}
        answers = await self.api.patiently(
            lambda: every([self.api.get("/query_range", {**params, **bounds(each)}) for each in self.api.pieces(span)])
        )
        found: dict[str, dict[int, int]] = {}
        for series in (series for answer in answers for series in answer["result"]):
            points = {int(float(time) * 10**9) - step: int(float(count)) for time, count in series["values"]}
            found.setdefault(series["metric"][self.streams.label], {}).update(points)
        return list(found.values())

    def reader(self, selection: Selection, span: Span, backward: bool) -> Reader:
        params = {"query": self.streams.logql(selection), "direction": "backward" if backward else "forward"}

        async def ask(left: Span, size: int) -> Batch:
            limit, length = min(size, self.api.limits.entries), min(self.api.limits.range, left.end - left.start)
            piece = Span(left.end - length, left.end) if backward else Span(left.start, left.start + length)
            data = await self.api.get("/query_range", {**params, **bounds(piece), "limit": limit}, self.losses)
            return Batch(await asyncio.to_thread(self._merged, data["result"], backward), limit, piece)

        return TimePager(lambda left, size: self.api.patiently(lambda: ask(left, size)), span, backward, self.losses)

    def finish(self, rows: pl.DataFrame) -> pl.DataFrame:
        return stored_lines(rows)

    def _batches(self) -> list[str]:
        most, values = self.api.limits.series, sorted(self.streams.values)
        if most is None or not most < len(values) <= most * MOST_BATCHES:
            return [self.streams.selector()]
        return [self.streams.selector(values[first : first + most]) for first in range(0, len(values), most)]

    def _merged(self, results: Sequence[Mapping[str, Any]], backward: bool) -> pl.DataFrame:
        """Order holds only within a stream."""
        values = [each["stream"][self.streams.label] for each in results]
        self.streams.values.update(values)
        names = {value: self.streams.name(value) for value in set(values)}
        present = set[str]().union(*(each["stream"] for each in results))
        labels = pl.DataFrame({"service": [names[value] for value in values]}, {"service": pl.String}).with_columns(
            pl.coalesce(pl.Series([each["stream"].get(key) for each in results], dtype=pl.String) for key in keys)
            .replace("", None)
            .alias(name)
            for name, known in _KNOWN.items()
            if (keys := [key for key in known if key in present])
        )
        entries = [(place, int(entry[0]), entry[1]) for place, each in enumerate(results) for entry in each["values"]]
        rows = pl.DataFrame(entries, {"stream": pl.UInt32, "at": pl.Int64, "message": pl.String}, orient="row")
        rows = rows.drop("stream").hstack(labels[rows["stream"]])
        return rows.sort("at", descending=backward, maintain_order=True)
