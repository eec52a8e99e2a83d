"""Requests to Loki, kept within limits that it tells only by refusing."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlencode

from housecall.core.errors import SourceError
from housecall.core.promql import seconds_in
from housecall.net.client import Http, Parameters
from housecall.net.failures import RefusedError
from housecall.signals.live.logs.store import Losses, Span

API = "/loki/api/v1"
LONGEST_ADDRESS = 4000  # proxies refuse one of 8 KB
MOST_PIECES = 50  # into which a question is cut for a server that takes only short ranges

_SECOND = 10**9
_ENTRIES = re.compile(r"max entries limit.*\(\d+ > (\d+)\)")
_RANGE = re.compile(r"time range exceeds the limit.*limit: ([0-9a-z.]+)")
_SERIES = re.compile(r"maximum (?:number )?of series \((\d+)\)")

T = TypeVar("T")


@dataclass(frozen=True)
class ServerLimits:
    entries: int = 5000
    range: int = 721 * 3600 * _SECOND
    series: int | None = None  # not known until a query has met it

    def after(self, said: str) -> "ServerLimits":
        entries, length, series = (pattern.search(said) for pattern in (_ENTRIES, _RANGE, _SERIES))
        seconds = seconds_in(length[1]) if length else 0
        return ServerLimits(
            max(min(int(entries[1]), self.entries), 2) if entries else self.entries,
            min(int(seconds * _SECOND), self.range) if seconds else self.range,
            max(int(series[1]), 1) if series else self.series,
        )


class LokiApi:
    def __init__(self, http: Http) -> None:
        self.http = http
        self.limits = ServerLimits()

    async def get(self, path: str, params: Parameters, losses: Losses | None = None) -> Any:
        """The answer's `data`, which Loki leaves out when there is none."""
        if len(urlencode(params, doseq=True)) > LONGEST_ADDRESS:
            answer = await self.http.json(API + path, method="POST", form=params)
        else:
            answer = await self.http.json(API + path, params)
        if not isinstance(answer, dict) or answer.get("status") != "success":
            raise SourceError(f"{self.http.settings.url} does not answer as Loki does. Check `type` and `url`.")
        if losses and (warnings := answer.get("warnings")):
            losses.notes.append(f"Loki warns: {str(warnings[0])[:200].rstrip('.')}.")
        return answer.get("data")

    async def patiently(self, work: Callable[[], Awaitable[T]]) -> T:
        """Do it again whenever a refusal has told of a lower limit. Limits only fall, so this ends."""
        while True:
            assumed = self.limits
            try:
                return await work()
            except RefusedError as error:
                self.limits = self.limits.after(error.said)
                if self.limits == assumed:
                    raise

    def pieces(self, span: Span) -> list[Span]:
        length = self.limits.range
        if span.end - span.start > MOST_PIECES * length:
            raise SourceError(f"Loki takes ranges of only {length / _SECOND:g} s. Raise its `max_query_length`.")
        return [Span(start, min(start + length, span.end)) for start in range(span.start, span.end, length)]

    async def listed(self, path: str, span: Span, params: Parameters | None = None) -> list[Any]:
        """Labels or streams. One may be named more than once."""

        def ask() -> Awaitable[list[Any]]:
            return every([self.get(path, {**(params or {}), **bounds(piece)}) for piece in self.pieces(span)])

        return [item for items in await self.patiently(ask) for item in items or ()]


def bounds(span: Span) -> dict[str, str]:
    return {"start": str(span.start), "end": str(span.end)}


async def every(requests: Sequence[Awaitable[T]]) -> list[T]:
    """Like `gather`, but a failure is raised only when no request is still under way."""
    results = await asyncio.gather(*requests, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return [result for result in results if not isinstance(result, BaseException)]
