"""Grafana Tempo. A search gives only ids, so each trace costs a request of its own."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from math import ceil, floor
from typing import Any

import polars as pl
from pydantic import Field

from housecall.core.errors import SourceError
from housecall.core.promql import quote
from housecall.core.records import Window
from housecall.net.failures import RefusedError
from housecall.signals.live.grafana import explore_link
from housecall.signals.live.traces.otlp import read_otlp
from housecall.signals.live.traces.spans import Batch, hex_id, listed, mapping, objects, text, whole_number
from housecall.signals.live.traces.store import PILOT_TRACES, Found, Glimpse, StoreSettings, TraceStore, attempts

LONGEST_SEARCH = timedelta(hours=168)  # Tempo's default limit
AROUND = timedelta(hours=1)  # a lookup reads only the blocks this near, which still hold all of a request's trace
SPARE = 2  # times as many ids are asked for as are needed, since some belong to the slice before
_NO_ROOT = "<root span not yet received>"


class TempoSettings(StoreSettings):
    """`url` is the query front end, usually on port 3200. It needs TraceQL, so Tempo 2.0 or later."""

    max_traces: int = Field(default=320, ge=1, le=100_000)
    datasource_uid: str = "tempo"
    """Of this Tempo in the Grafana (10 or later) at `ui_url`. Evidence links to Explore there."""


class Tempo(TraceStore):
    Settings = TempoSettings
    capabilities = ("traces.spans",)
    SLICES, MOST_SERVICES = 16, 3
    TENANT_HEADER = "X-Scope-OrgID"
    UNSEARCHABLE = timedelta(seconds=35)  # Tempo 3 refuses a search within its `query_end_cutoff` of 30 s

    settings: TempoSettings

    def __init__(self, settings: TempoSettings) -> None:
        super().__init__(settings)
        self._v2 = True
        self._listings: dict[Window, asyncio.Task[list[str]]] = {}
        self._traces: dict[str, asyncio.Task[Found]] = {}

    async def services(self, window: Window) -> list[str]:
        if window not in self._listings:
            self._listings[window] = asyncio.create_task(self._discover(window))
        return await asyncio.shield(self._listings[window])

    async def search(self, service: str, window: Window, limit: int) -> Found:
        matches = await self._matches(_traceql([service]), window, SPARE * limit)
        ids = [hex_id(match.get("traceID")) for match in matches if _begins_in(match, window)]
        wanted = list(dict.fromkeys(filter(None, ids)))[:limit]
        for trace in wanted:
            if trace not in self._traces:  # another service's search may have found it too
                self._traces[trace] = asyncio.create_task(self._trace(trace, window))
        results = await attempts(self._traces[trace] for trace in wanted)
        found = [each for each in results if isinstance(each, Found)]
        failed = {trace: each for trace, each in zip(wanted, results, strict=True) if isinstance(each, SourceError)}
        if failed and not found:
            raise next(iter(failed.values()))
        complaints = [*(each.complaint for each in found), *(str(each).rstrip(".") for each in failed.values())]
        return Found(
            pl.concat([Batch().table(), *(each.spans for each in found)]),
            set(failed).union(*(each.broken for each in found)),
            sum(each.nameless for each in found),
            next(filter(None, complaints), ""),
        )

    async def glimpse(self, service: str, window: Window) -> list[Glimpse]:
        return _glimpses(await self._matches(_traceql([service]), window, PILOT_TRACES))

    async def survey(self, window: Window, services: Sequence[str]) -> list[Glimpse]:
        return _glimpses(await self._matches("{}", window, PILOT_TRACES * self.MOST_SERVICES))

    async def describe(self) -> str:
        (built,) = await attempts([self.http.json("/api/status/buildinfo")])  # a gateway may hide it
        return f"Tempo {text(mapping(built).get('version'))}".strip()

    def cite(self, services: Sequence[str], window: Window) -> tuple[str, str]:
        query, settings = _traceql(services), self.settings
        if not settings.ui_url:
            return query, ""
        fields = {"queryType": "traceql", "query": query}
        return query, explore_link(settings.ui_url, "tempo", settings.datasource_uid, fields, window)

    async def _discover(self, window: Window) -> list[str]:
        body = await self._json("/api/search/tag/service.name/values", _seconds(window), "tagValues")
        return sorted({text(name) for name in body} - {""})

    async def _matches(self, traceql: str, window: Window, limit: int) -> list[dict[str, Any]]:
        return objects(await self._json("/api/search", {"q": traceql, "limit": limit} | _seconds(window), "traces"))

    async def _json(self, path: str, params: dict[str, Any], key: str) -> list[Any]:
        """The list under a key, which protobuf leaves out when it is empty."""
        body = await self.http.json(path, params)
        if not isinstance(body, dict) or (body and key not in body and "metrics" not in body):
            raise SourceError(f"{self.settings.url} does not answer as Tempo does. Check `type` and `url`.")
        return listed(body.get(key))

    async def _trace(self, trace: str, window: Window) -> Found:
        """Only v2, from Tempo 2.6 on, can say that a trace is not whole."""
        near = _seconds(Window(start=window.start - AROUND, end=window.end + AROUND))
        path, reply = f"/traces/{trace:0>32}", None
        if self._v2:
            try:
                # Pruning, where it is the default, would fold repeated calls into one span.
                reply = await self.http.send("/api/v2" + path, near | {"span_pruning": "false"})
            except RefusedError as error:
                if error.status != 404:
                    raise
        if reply is None:
            try:
                reply = await self.http.send("/api" + path, near)
            except RefusedError as error:
                if error.status != 404:
                    raise
                return _read(trace, [])
            self._v2 = False
        return await self.parsed(reply, lambda decoded: _read(trace, decoded))


def _read(trace: str, decoded: list[Any]) -> Found:
    batch, body = Batch(), mapping(decoded[0] if decoded else None)
    if body.get("status") in ("PARTIAL", 1):
        return Found.of(Batch(broken={trace}), f"Tempo gave part of a trace ({text(body.get('message'))})")
    read_otlp(body, batch)
    if not (batch.spans or batch.broken):
        return Found.of(Batch(broken={trace}), "Tempo listed a trace that it then did not find")
    return Found.of(batch)


def _traceql(services: Sequence[str]) -> str:
    return "{ " + " || ".join(f"resource.service.name = {quote(name)}" for name in services) + " }"


def _seconds(window: Window) -> dict[str, Any]:
    end = ceil(window.end.timestamp())
    start = max(floor(window.start.timestamp()), end - int(LONGEST_SEARCH.total_seconds()))
    return {"start": min(start, end - 1), "end": end}


def _start(holder: dict[str, Any]) -> datetime | None:
    nanoseconds = whole_number(holder.get("startTimeUnixNano"))
    return datetime.fromtimestamp(nanoseconds / 1e9, UTC) if nanoseconds else None


def _begins_in(match: dict[str, Any], window: Window) -> bool:
    """Tempo matches whatever overlaps a slice, and slow traces overlap more, so they would be too many."""
    groups = objects(match.get("spanSets")) or objects([match.get("spanSet")])
    matched = min(filter(None, (_start(span) for each in groups for span in objects(each.get("spans")))), default=None)
    start = matched or _start(match)
    return start is None or window.start <= start < window.end


def _glimpses(matches: list[dict[str, Any]]) -> list[Glimpse]:
    seen = [(text(match.get("rootServiceName")), _start(match)) for match in matches]
    return [Glimpse(None if root == _NO_ROOT else root, start) for root, start in seen if start]
