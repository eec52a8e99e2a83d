"""What Jaeger and Tempo have in common: they cannot be read whole, so they are sampled."""

import asyncio
from abc import abstractmethod
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar, TypeVar

import polars as pl
from pydantic import Field

from housecall.core.errors import SourceError
from housecall.core.globs import fits
from housecall.core.phrases import counted, first_few
from housecall.core.records import Window
from housecall.core.redaction import distinctive
from housecall.core.times import minute_of
from housecall.net.failures import Reply, refusal
from housecall.net.settings import HttpSettings
from housecall.signals.answer import Answer
from housecall.signals.live.http_source import HttpSource
from housecall.signals.live.source import Query
from housecall.signals.live.traces.names import plain_names, unknown
from housecall.signals.live.traces.sampling import balanced, choose, slices, spread
from housecall.signals.live.traces.spans import Batch, documents
from housecall.signals.live.traces.whole import MAX_ROWS, Account, mark_incidental, settled, whole_traces, within
from housecall.signals.live.wording import census

PILOT_TRACES = 10  # of one service, to learn where its requests begin
MOST_PILOTS = 5
CHECKED = timedelta(days=1)

T = TypeVar("T")


class StoreSettings(HttpSettings):
    max_traces: int = Field(ge=1, le=100_000)
    """The most traces that are read, shared out evenly among the searches."""
    max_rows: int = Field(default=MAX_ROWS, ge=1)
    """The most spans in one answer. Beyond it, whole traces are left out."""


@dataclass(frozen=True)
class Found:
    """What one search gave."""

    spans: pl.DataFrame
    broken: set[str] = field(default_factory=set)
    nameless: int = 0
    complaint: str = ""  # why some of it is missing

    @classmethod
    def of(cls, batch: Batch, complaint: str = "") -> "Found":
        return cls(batch.table(), batch.broken, batch.nameless, complaint)


@dataclass(frozen=True)
class Glimpse:
    """One trace, as a search that is no part of the sample saw it."""

    root: str | None
    start: datetime


Searches = Mapping[tuple[Window, str], Found]


class TraceStore(HttpSource):
    SLICES: ClassVar[int]
    MOST_SERVICES: ClassVar[int]
    TENANT_HEADER: ClassVar[str]
    UNSEARCHABLE: ClassVar[timedelta] = timedelta(0)  # the time just before now

    settings: StoreSettings

    @abstractmethod
    async def services(self, window: Window) -> list[str]:
        """As the store names them, sorted."""

    @abstractmethod
    async def search(self, service: str, window: Window, limit: int) -> Found:
        """Whole traces that pass through the service, whatever their outcome."""

    @abstractmethod
    async def glimpse(self, service: str, window: Window) -> list[Glimpse]: ...

    @abstractmethod
    async def survey(self, window: Window, services: Sequence[str]) -> list[Glimpse]:
        """A few traces from all over the system, for when there is no lead."""

    @abstractmethod
    async def describe(self) -> str:
        """The store's name, and its version or API."""

    @abstractmethod
    def cite(self, services: Sequence[str], window: Window) -> tuple[str, str]:
        """A query that finds the services' traces, and a link to it if there can be one."""

    async def fetch(self, query: Query) -> Answer:
        account = Account()
        stored = await self.services(query.window)
        chosen = await self._choose(stored, query, account)
        found = await self._sample(chosen, query, account)
        return await asyncio.to_thread(self._answer, found, stored, query, account)

    async def check(self) -> str:
        now = datetime.now(UTC)
        window = Window(start=now - CHECKED, end=now)
        if not (stored := await self.services(window)):
            raise SourceError(f"{self.settings.url} answers, but {self._holds_nothing()}.")
        seen = await self.survey(window, stored)
        newest = max((each.start for each in seen), default=None)
        fresh = f"the newest trace seen is from {minute_of(newest)}" if newest else "none seen in the last day"
        return f"{await self.describe()}; traces of {census(stored)}; {fresh}"

    async def parsed(self, reply: Reply, read: Callable[[list[Any]], T]) -> T:
        """Decode and read an answer off the event loop. It may hold several JSON documents, or none."""

        def work() -> T:
            try:
                decoded = list(documents(reply.content.decode(errors="replace")))
            except ValueError:
                raise refusal(reply, self.settings, distinctive(self.http.secrets)) from None
            return read(decoded)

        return await asyncio.to_thread(work)

    def _holds_nothing(self) -> str:
        return (
            "it holds no traces. Check that spans are sent to it and still kept, and if it has tenants, "
            f"the one in `headers: {{{self.TENANT_HEADER}: TENANT}}`"
        )

    async def _choose(self, stored: Sequence[str], query: Query, account: Account) -> list[str]:
        """The services to search for, by their stored names."""
        names = plain_names(stored, query)
        as_stored = {plain: name for name, plain in names.items()} | {name: name for name in stored}
        leads = [as_stored.get(lead, lead) for lead in query.leads if fits(lead, query.services)][:MOST_PILOTS]
        if query.services:
            wanted = [name for name in stored if fits(name, query.services) or fits(names[name], query.services)]
            if not wanted:
                account.notes += [unknown(pattern, set(names.values())) for pattern in query.services[:MOST_PILOTS]]
            ordered = [*(lead for lead in leads if lead in wanted), *spread(wanted, self.MOST_SERVICES)]
            chosen = list(dict.fromkeys(ordered))[: self.MOST_SERVICES]
            if len(wanted) > len(chosen):
                account.notes.append(f"searched {len(chosen)} of the {len(wanted):,} services asked for")
            return chosen
        # A store's list of services can be cut short or cover only recent data, so a lead is tried all the same.
        tried = await attempts(self.glimpse(lead, query.window) for lead in leads)
        pilots = {lead: seen for lead, seen in zip(leads, tried, strict=True) if not isinstance(seen, SourceError)}
        absent = [lead for lead in leads if lead not in names and not pilots.get(lead)]
        account.notes += [unknown(lead, set(names.values())) for lead in absent if stored]
        leads = [lead for lead in leads if lead not in absent]
        seen = [each for pilot in pilots.values() for each in pilot] or await self._survey(query.window, stored)
        roots = Counter(each.root for each in seen if each.root)
        chosen = choose(leads, sorted(roots, key=lambda root: (-roots[root], root)), self.MOST_SERVICES)
        if not (chosen or stored):
            account.notes.append(self._holds_nothing())
        return chosen or spread(stored, self.MOST_SERVICES)

    async def _survey(self, window: Window, stored: Sequence[str]) -> list[Glimpse]:
        """A search of the whole window may be too much for a store that can still search a slice."""
        try:
            return await self.survey(window, stored)
        except SourceError:
            if not stored:
                raise
            return []

    async def _sample(self, services: Sequence[str], query: Query, account: Account) -> Searches:
        window = settled(query.window)
        if window.start < (latest := query.now - self.UNSEARCHABLE) < window.end:
            window = Window(start=window.start, end=latest)
        parts = slices(window, query.onset, min(self.SLICES, max(2, self.settings.max_traces)))
        keys = [(part, service) for part in parts for service in services]
        limit = max(1, self.settings.max_traces // max(1, len(keys)))
        turns = asyncio.Semaphore(self.settings.max_in_flight)  # so that a deadline finds some searches finished

        async def search(part: Window, service: str) -> Found:
            async with turns:
                return await self.search(service, part, limit)

        results = await attempts(search(*key) for key in keys)
        found = balanced({key: each for key, each in zip(keys, results, strict=True) if isinstance(each, Found)})
        if failures := [each for each in results if isinstance(each, SourceError)]:
            if not found:
                raise failures[0]
            account.losses.append(
                f"{len(failures)} of {len(keys)} searches failed, and {len(found)} were used so that all times have "
                f"the same services: {str(failures[0]).rstrip('.')}"
            )
        return found

    def _answer(self, found: Searches, stored: Sequence[str], query: Query, account: Account) -> Answer:
        if not found:
            return account.answer(pl.DataFrame(), "", [])
        for each in found.values():
            account.broken |= each.broken
            account.nameless += each.nameless
        account.losses += [each.complaint for each in found.values() if each.complaint][:1]
        read = pl.concat(each.spans.with_columns(searched=pl.lit(name)) for (_, name), each in found.items())
        searched = list(dict.fromkeys(name for _, name in found))
        names = plain_names([*stored, *searched, *read["service"].unique()], query)
        seen = sorted(read["service"].unique(), key=lambda name: (name not in searched, name))
        read = read.with_columns(pl.col("service", "searched", "peer").replace(names))
        spans = whole_traces(read.drop("searched"), query, account)
        spans = mark_incidental(spans, read.select("trace_id", service="searched").unique())
        spans = within(spans, self.settings.max_rows, account)
        account.notes.insert(0, _sampled(spans, [names[name] for name in searched], found, query.onset))
        citations = [(names[name], *self.cite([name], query.window)) for name in seen]
        return account.answer(spans, self.cite(searched, query.window)[0], citations)


async def attempts(work: Iterable[Awaitable[T]]) -> list[T | SourceError]:
    """Do it all at once. What fails gives its error in place of a result."""

    async def attempt(each: Awaitable[T]) -> T | SourceError:
        try:
            return await each
        except SourceError as error:
            return error

    return list(await asyncio.gather(*map(attempt, work)))


def _sampled(spans: pl.DataFrame, services: Sequence[str], found: Searches, onset: datetime) -> str:
    if spans.is_empty():
        return f"no traces through {first_few(sorted(services), 5)} in this window"
    starts = spans.group_by("trace_id").agg(pl.col("start").min())["start"]
    before = int((starts < onset.astimezone(UTC)).sum())
    return (
        f"a sample of {counted(len(starts), 'trace')} through {first_few(sorted(services), 5)}: {before:,} before "
        f"{onset.astimezone(UTC):%H:%M:%S} UTC and {len(starts) - before:,} after, "
        f"from {counted(len({part for part, _ in found}), 'slice')} of time"
    )
