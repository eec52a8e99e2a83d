"""Log lines from OpenSearch or Elasticsearch."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Annotated, Self

import polars as pl
from pydantic import Field, model_validator

from housecall.core.config import Secret
from housecall.core.errors import SourceError
from housecall.core.records import Texts, Window
from housecall.net.failures import RefusedError
from housecall.net.settings import HttpSettings
from housecall.signals.answer import Answer
from housecall.signals.live.http_source import HttpSource
from housecall.signals.live.logs.opensearch_fields import Layout, discover
from housecall.signals.live.logs.opensearch_queries import lucene
from housecall.signals.live.logs.opensearch_store import KEEP_ALIVE, SearchStore, lack_in
from housecall.signals.live.logs.reading import read_logs
from housecall.signals.live.logs.store import MAX_ROWS, MaxRows, Selection, Span, moment, nanoseconds
from housecall.signals.live.source import Query
from housecall.signals.live.wording import age, census

CHECKED = timedelta(hours=1)

FieldName = Annotated[str, Field(pattern=r"^[^*,]+$")]


class OpenSearchSettings(HttpSettings):
    index: Texts = ()
    """Names or patterns. Indexes of the system, of spans and of metrics are not detected. Default: every index and data
    stream with a time, a message and a service."""
    selector: str = ""
    """A Lucene query that every line must match, such as `env:prod`."""
    time_field: FieldName | None = None
    """The field that holds a line's time. Default: detected."""
    message_field: FieldName | None = None
    """The field that holds its text. Default: detected."""
    service_field: FieldName | None = None
    """The field that names its service: a keyword, or text with a `.keyword`. Default: detected."""
    level_field: FieldName | None = None
    """The field that holds its level. Default: detected."""
    namespace_field: FieldName | None = None
    """The field that names its namespace: a keyword, or text with a `.keyword`. Default: detected."""
    api_key: Secret | None = None
    """An Elasticsearch API key, in its encoded form."""
    max_rows: MaxRows = MAX_ROWS
    """The most lines in one answer."""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.api_key and (self.bearer_token or self.basic_auth):
            raise ValueError("give only one of api_key, bearer_token and basic_auth")
        if any(not re.fullmatch(r"(?!\.+$)[^\s/\\?#\"|]+", index) for index in self.index):
            raise ValueError("write `index` as a name or a pattern, such as logs-*, or as a list of them")
        return self


class _ApiKey(Secret):
    def reveal(self) -> str:
        return "ApiKey " + super().reveal().removeprefix("ApiKey ")


@dataclass(frozen=True)
class _Flavour:
    name: str
    since: tuple[int, int]  # the first version that can break ties within a point in time by `_shard_doc`
    path: str  # after an index, it opens a point in time; alone, it closes one
    key: str


_OPENSEARCH = _Flavour("OpenSearch", (3, 3), "/_search/point_in_time", "pit_id")
_ELASTICSEARCH = _Flavour("Elasticsearch", (7, 12), "/_pit", "id")


@dataclass(frozen=True)
class _Server:
    layout: Layout
    title: str = "The server"  # credentials for one index may not ask what it is
    flavour: _Flavour | None = None  # None where paging must go by time


class OpenSearch(HttpSource):
    Settings = OpenSearchSettings
    capabilities = ("logs.lines",)
    settings: OpenSearchSettings

    def __init__(self, settings: OpenSearchSettings) -> None:
        if key := settings.api_key:
            header = _ApiKey.model_construct(value=key.value, env=key.env, file=key.file)
            settings = settings.model_copy(update={"headers": {**settings.headers, "Authorization": header}})
        super().__init__(settings)
        self._discovering = asyncio.Lock()
        self._server: _Server | None = None
        self._open: list[tuple[_Flavour, SearchStore]] = []

    async def fetch(self, query: Query) -> Answer:
        server = await self._discover()
        layout, selector = server.layout, self.settings.selector
        store = SearchStore(self.http, layout, query.namespace, selector)
        if layout.other_times:
            store.losses.notes.append(_other_times(layout))
        if server.flavour:
            await self._pin(server.flavour, store)
        answer = await read_logs(store, query, self.settings.max_rows)
        answer = replace(answer, query=f"{lucene(layout, {}, query.namespace, selector)} in {layout.index}")
        if answer.outcome == "empty":
            whose = f" from {', '.join(query.services)}" if query.services else ""
            where = f" of the namespace {query.namespace}" if query.namespace and layout.namespaces else ""
            return replace(
                answer, detail=f"{layout.index} has no line{whose}{where} in that time. {await _newest(store)}"
            )
        services = answer.table["service"].unique().sort().to_list() if answer.table.height else []
        typed = [lucene(layout, store.values_of([name]), query.namespace, selector) for name in services]
        return replace(answer, citations=pl.DataFrame({"service": services, "query": typed}))

    async def check(self) -> str:
        server = await self._discover()
        layout, now = server.layout, datetime.now(UTC)
        store = SearchStore(self.http, layout, None, self.settings.selector)
        counts = await store.count(Span.of(Window(start=now - CHECKED, end=now)), trouble=False)
        newest = await _newest(store)
        if not counts:
            mend = " ".join(store.losses.notes) or "Check `index`, `selector` and the collectors."
            raise SourceError(f"{layout.index} has no line of the last hour. {newest} {mend}")
        fields = ", ".join(name for name in layout.services if name in store.values_of(counts))
        notes = [*store.losses.notes, *([_other_times(layout)] if layout.other_times else [])]
        return " ".join([f"{server.title}: {layout.index} has {census(counts, fields)}.", newest, *notes])

    async def close(self) -> None:
        """Points in time are closed here, where there is time for it even after a reading ran out of its own."""
        try:
            for flavour, store in self._open:
                ids = [store.point_in_time] if flavour is _OPENSEARCH else store.point_in_time
                with suppress(SourceError):  # it then lapses by itself
                    await self.http.send(flavour.path, method="DELETE", body={flavour.key: ids})
        finally:
            await super().close()

    async def _discover(self) -> _Server:
        async with self._discovering:
            if self._server is None:
                meanings = ("time", "message", "service", "level", "namespace")
                given = {meaning: getattr(self.settings, f"{meaning}_field") for meaning in meanings}
                self._server = _Server(await discover(self.http, ",".join(self.settings.index) or None, given))
                with suppress(RefusedError, KeyError, TypeError, ValueError):
                    version = (await self.http.json("/"))["version"]
                    flavour = _OPENSEARCH if version.get("distribution") == "opensearch" else _ELASTICSEARCH
                    is_new = tuple(map(int, version["number"].split(".")[:2])) >= flavour.since
                    title = f"{flavour.name} {version['number']}"
                    self._server = _Server(self._server.layout, title, flavour if is_new else None)
            return self._server

    async def _pin(self, flavour: _Flavour, store: SearchStore) -> None:
        """Opening a point in time is a right of its own, which read-only credentials often lack."""
        with suppress(RefusedError):
            opened = await self.http.json(store.layout.path + flavour.path, {"keep_alive": KEEP_ALIVE}, method="POST")
            store.point_in_time = opened[flavour.key]
            self._open.append((flavour, store))
            # One may open without some shards, as when a node has too many, and its searches would not say so.
            store.is_pinned = not lack_in(opened)


async def _newest(store: SearchStore) -> str:
    try:
        rows, _ = await store.page(Selection(), Span(0, nanoseconds(datetime.now(UTC) + CHECKED)), True, 1)
    except SourceError:
        return "The age of its newest line could not be read."
    return f"Its newest line is {age(moment(rows['at'][0]))} old." if rows.height else "It has none of another time."


def _other_times(layout: Layout) -> str:
    return (
        f"Indices such as {layout.other_times[0]} have no {layout.time}, and went unread. "
        "Give them a source of their own, and set `index` in both."
    )
