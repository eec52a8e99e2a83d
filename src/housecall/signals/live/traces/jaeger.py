"""Jaeger's query service, through its old JSON API or through v3."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal
from urllib.parse import quote, urlencode

import polars as pl
from pydantic import Field

from housecall.core.errors import SourceError
from housecall.core.records import Window
from housecall.net.failures import RefusedError
from housecall.signals.answer import Answer
from housecall.signals.live.source import Query
from housecall.signals.live.traces.jaeger_json import read_jaeger
from housecall.signals.live.traces.names import plain_names
from housecall.signals.live.traces.otlp import read_otlp
from housecall.signals.live.traces.sampling import spread
from housecall.signals.live.traces.spans import Batch, listed, mapping, objects, text, whole_number
from housecall.signals.live.traces.store import (
    MOST_PILOTS,
    PILOT_TRACES,
    Found,
    Glimpse,
    StoreSettings,
    TraceStore,
    attempts,
)

DEPENDENCIES_REACH = timedelta(days=1)  # most stores have them from a nightly job
LINK_LIMIT = 100
_ITSELF = ("jaeger", "jaeger-all-in-one", "jaeger-query")  # it traces the searches made of it
_NO_MATCH = re.compile(r"(?i)no traces found|trace not found")
_UNSUPPORTED = re.compile(r"(?i)not (?:implemented|supported)|unimplemented|no such index|unconfigured table")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class JaegerSettings(StoreSettings):
    """`url` is the query service, usually on port 16686."""

    api: Literal["auto", "legacy", "v3"] = "auto"
    """`auto` uses the legacy API where it still exists."""
    max_traces: int = Field(default=1200, ge=1, le=100_000)


class Jaeger(TraceStore):
    Settings = JaegerSettings
    capabilities = ("traces.spans", "topology.edges")
    SLICES, MOST_SERVICES = 20, 5
    TENANT_HEADER = "x-tenant"

    settings: JaegerSettings

    def __init__(self, settings: JaegerSettings) -> None:
        super().__init__(settings)
        self._v3 = settings.api == "v3"
        self._discovery: asyncio.Task[list[str]] | None = None

    async def fetch(self, query: Query) -> Answer:
        return await (self._topology(query) if query.capability == "topology.edges" else super().fetch(query))

    async def services(self, window: Window) -> list[str]:
        self._discovery = self._discovery or asyncio.create_task(self._discover())
        return await asyncio.shield(self._discovery)

    async def search(self, service: str, window: Window, limit: int) -> Found:
        path, params = self._request(service, window, limit)
        if self._v3:  # each parameter also under its earlier names; every release ignores those it does not know
            params |= {re.sub("[A-Z]", lambda big: f"_{big[0].lower()}", key): value for key, value in params.items()}
            params["query.num_traces"] = limit
        try:
            return await self.parsed(await self.http.send(path, params), self._read)
        except RefusedError as error:
            if error.status == 404 and _NO_MATCH.search(error.said):
                return Found.of(Batch())
            raise

    async def glimpse(self, service: str, window: Window) -> list[Glimpse]:
        spans = (await self.search(service, window, PILOT_TRACES)).spans
        tops = spans.sort(pl.col("parent_id").is_not_null(), "start").unique("trace_id", keep="first")
        return [Glimpse(*row) for row in tops.select("service", "start").rows()]

    async def survey(self, window: Window, services: Sequence[str]) -> list[Glimpse]:
        """Jaeger has no search across services. Those that call most and are never called are the best start."""
        (edges,) = await attempts([self._dependencies(window)])
        calls: Counter[str] = Counter()
        if not isinstance(edges, SourceError):
            called = {callee for _, callee, _ in edges}
            for caller, _, count in edges:
                calls[caller] += count * (caller not in called)
        tops = [name for name, _ in (+calls).most_common(MOST_PILOTS // 2)]
        seeds = dict.fromkeys([*tops, *spread(services, MOST_PILOTS - len(tops))])
        tried = await attempts(self.glimpse(name, window) for name in seeds)
        if tried and isinstance(tried[0], SourceError) and not any(isinstance(each, list) for each in tried):
            raise tried[0]
        return [seen for each in tried if isinstance(each, list) for seen in each]

    async def describe(self) -> str:
        return f"Jaeger, {'v3' if self._v3 else 'legacy'} API"

    def cite(self, services: Sequence[str], window: Window) -> tuple[str, str]:
        requests = [self._request(name, window, LINK_LIMIT) for name in services]
        written = [f"GET {path}?{urlencode(params, quote_via=quote, safe=':')}" for path, params in requests]
        page = _legacy_search(services[0], window, LINK_LIMIT) | {"lookback": "custom"}
        link = f"{self.settings.ui_url or self.settings.url}/search?{urlencode(page, quote_via=quote)}"
        return "; ".join(written), link

    async def _discover(self) -> list[str]:
        """The old API is tried first: where both exist, v3 is often a gateway that nobody has set up."""
        try:
            listing = await self._listing()
        except RefusedError as error:
            if self.settings.api != "auto" or not _is_absent(error):
                raise
            self._v3 = True
            listing = await self._listing()
        return sorted({text(name) for name in listing} - {"", *_ITSELF})

    async def _listing(self) -> list[Any]:
        body = await self.http.json("/api/v3/services" if self._v3 else "/api/services")
        key = "services" if self._v3 else "data"
        if body != {} and not (key in mapping(body) and isinstance(body[key], list | None)):  # protobuf omits a []
            raise SourceError(f"{self.settings.url} does not answer as Jaeger does. Check `type` and `url`.")
        return listed(body.get(key))

    def _request(self, service: str, window: Window, limit: int) -> tuple[str, dict[str, str | int]]:
        if not self._v3:
            return "/api/traces", _legacy_search(service, window, limit)
        return "/api/v3/traces", {
            "query.serviceName": service,
            "query.startTimeMin": _rfc3339(window.start),
            "query.startTimeMax": _rfc3339(window.end),
            "query.searchDepth": limit,
        }

    def _read(self, decoded: list[Any]) -> Found:
        """A 200 can carry errors: beside the data, or in v3 as the last document of a stream."""
        batch, errors = Batch(), []
        for document in map(mapping, decoded):
            (read_otlp if self._v3 else read_jaeger)(document, batch)
            errors += [text(each.get("msg")) for each in objects(document.get("errors"))]
            errors += [text(each.get("message")) for each in objects([document.get("error")])]
        errors = [each for each in errors if not _NO_MATCH.search(each)]
        if errors and not batch.spans:
            raise SourceError(f"{self.settings.url} could not search its storage ({errors[0]}).")
        return Found.of(batch, f"Jaeger reported an error beside its traces ({errors[0]})" if errors else "")

    async def _topology(self, query: Query) -> Answer:
        stored = await self.services(query.window)
        edges = await self._dependencies(query.window)
        if not edges:
            return Answer("empty", detail="it keeps no dependencies; the calls seen in spans are used")
        names = plain_names([*stored, *(name for edge in edges for name in edge[:2])], query)
        pairs = sorted({(names[caller], names[callee]) for caller, callee, _ in edges})
        table = pl.DataFrame(pairs, ["caller", "callee"], orient="row").filter(pl.col("caller") != pl.col("callee"))
        if table.height > self.settings.max_rows:
            lost = f"kept the first {self.settings.max_rows:,} of {table.height:,} edges (`max_rows`)"
            return Answer("partial", table.head(self.settings.max_rows), lost, "Jaeger's dependencies")
        return Answer("data", table, query="Jaeger's dependencies")

    async def _dependencies(self, window: Window) -> list[tuple[str, str, int]]:
        """Caller, callee and the number of calls. Only the latest releases have them in v3."""
        start = min(window.start, window.end - DEPENDENCIES_REACH)
        end_ms, start_ms = _microseconds(window.end) // 1000, _microseconds(start) // 1000
        ways: list[tuple[str, dict[str, str | int], str]] = [
            ("/api/v3/dependencies", {"startTime": _rfc3339(start), "endTime": _rfc3339(window.end)}, "dependencies"),
            ("/api/dependencies", {"endTs": end_ms, "lookback": end_ms - start_ms}, "data"),
        ]
        for path, params, key in ways if self._v3 else ways[1:]:
            try:
                links = objects(mapping(await self.http.json(path, params)).get(key))
            except RefusedError as error:
                if _is_absent(error) or _UNSUPPORTED.search(error.said):
                    continue
                raise
            edges = [
                (text(e.get("parent")), text(e.get("child")), whole_number(e.get("callCount")) or 1) for e in links
            ]
            return sorted(edge for edge in edges if all(edge) and edge[0] != edge[1])
        return []


def _is_absent(error: RefusedError) -> bool:
    """For a path that it does not know, Jaeger may serve its user interface with a 200."""
    return error.status in (200, 404, 405, 410, 501)


def _legacy_search(service: str, window: Window, limit: int) -> dict[str, str | int]:
    return {"service": service, "start": _microseconds(window.start), "end": _microseconds(window.end), "limit": limit}


def _microseconds(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(microseconds=1)


def _rfc3339(time: datetime) -> str:
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")
