"""The HTTP API that Prometheus and its compatibles share."""

import asyncio
import json
import math
import re
from collections.abc import Callable, Coroutine, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from housecall.core.deadline import seconds_left
from housecall.core.errors import SourceError
from housecall.core.records import Window
from housecall.net.client import Http, Parameters
from housecall.net.failures import RefusedError, Reply, refusal
from housecall.signals.live.prometheus.wording import not_read

# The words in which each server refuses a query for its size.
_TOO_LARGE = re.compile(
    r"too many samples|search\.max(Samples|Unique|Series|Points|Memory)|not enough memory|err-mimir-max-"
    r"|exceeded (series|chunks|samples) limit|exceeded maximum resolution|limit \d+ violated"
)
# No label can hold this, because a quote in a string is escaped.
_POINTS = re.compile(rb'"values":\[\[([][0-9,."+\-eENaInf]*)\]\]')

T = TypeVar("T")
Labels = Mapping[str, str]


class TooLargeError(SourceError):
    """The server's own limits refused a query."""


@dataclass(frozen=True)
class Steps:
    """The times at which an expression is evaluated, in Unix seconds. Both ends are included."""

    start: float
    end: float
    step: float

    @classmethod
    def across(cls, start: float, end: float, count: int) -> "Steps":
        """So many steps, in the whole milliseconds that servers use, of which the last is at the end."""
        step = math.floor((end - start) / max(count, 1) * 1000) / 1000
        return cls(end - count * step, end + 0.001, step) if step > 0 else cls(end, end, 1)

    @property
    def points(self) -> int:
        return int((self.end - self.start) // self.step) + 1


@dataclass(frozen=True)
class Series:
    labels: Labels
    times: NDArray[np.float64]
    values: NDArray[np.float64]  # all finite, and at least one


@dataclass
class Remarks:
    """What an answer's reader should know. A loss makes the answer partial; a note does not."""

    losses: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)  # metrics that nobody asked for by name, and that were left alone

    def add(self, other: "Remarks") -> None:
        self.losses += other.losses
        self.notes += other.notes

    def __str__(self) -> str:
        unread = [not_read(self.unread)] if self.unread else []
        return "; ".join(text.rstrip(".") for text in dict.fromkeys([*self.losses, *unread, *self.notes]))


@dataclass(frozen=True)
class Server:
    product: str = "Prometheus"
    version: str = ""


class Api:
    def __init__(self, http: Http) -> None:
        self.http = http
        # Compressing an answer costs a server up to as much as working it out.
        chosen = any(name.lower() == "accept-encoding" for name in http.settings.headers)
        self._encoding = {} if chosen else {"Accept-Encoding": "identity"}
        self._shared: dict[Hashable, asyncio.Task[Any]] = {}

    async def once(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Queries that arrive together share one discovery, and none can cancel it for the others."""
        if key not in self._shared:
            self._shared[key] = asyncio.create_task(work())
        result: T = await asyncio.shield(self._shared[key])
        return result

    async def close(self) -> None:
        for task in self._shared.values():
            task.cancel()
        await asyncio.gather(*self._shared.values(), return_exceptions=True)

    async def series(self, promql: str, steps: Steps, remarks: Remarks, limit: int | None = None) -> list[Series]:
        """A range query. Servers that know `limit` return no more series than that."""
        timeout = min(self.http.settings.timeout.total_seconds(), seconds_left())
        form = {
            "query": promql,
            "start": f"{steps.start:.3f}",
            "end": f"{steps.end:.3f}",
            "step": f"{steps.step:.3f}",
            "timeout": f"{max(math.ceil(timeout), 1)}s",
        } | ({"limit": str(limit)} if limit else {})
        try:
            reply = await self.http.send("/api/v1/query_range", method="POST", form=form, headers=self._encoding)
        except RefusedError as error:
            if _TOO_LARGE.search(f"{error.said} {error.body}"):
                raise TooLargeError(
                    f"{self.http.settings.url} found a query too large ({error.said}). "
                    "Name a namespace, or ask about a shorter time."
                ) from None
            raise
        lean = replace(reply, content=await asyncio.to_thread(_POINTS.sub, _as_text, reply.content))
        return await asyncio.to_thread(lambda: _matrix(self._data(lean, remarks), remarks))

    async def names(self, window: Window | None, remarks: Remarks) -> frozenset[str]:
        """Servers filter by block or by day, so a name here may still have no sample in the window."""

        async def read() -> tuple[frozenset[str], Remarks]:
            own, span = Remarks(), {}
            if window:
                span = {"start": math.floor(window.start.timestamp()), "end": math.ceil(window.end.timestamp())}
            return frozenset(await self.get("label/__name__/values", span, own) or ()), own

        found, own = await self.once(("names", window), read)
        remarks.add(own)
        return found

    async def get(self, path: str, params: Parameters | None = None, remarks: Remarks | None = None) -> Any:
        reply = await self.http.send(f"/api/v1/{path}", params)
        return await asyncio.to_thread(self._data, reply, remarks or Remarks())

    async def optional(self, path: str, params: Parameters | None = None) -> Mapping[str, Any]:
        """From an endpoint that not every server has, or lets everybody read."""

        async def read() -> Mapping[str, Any]:
            try:
                data = await self.get(path, params)
            except SourceError:
                return {}
            return data if isinstance(data, dict) else {}

        return await self.once((path, str(params)), read)

    async def server(self) -> Server:
        return await self.once("server", self._server)

    async def _server(self) -> Server:
        try:
            reply = await self.http.send("/api/v1/status/buildinfo")
            data = self._data(reply, Remarks())
        except SourceError:
            return Server()
        # VictoriaMetrics gives no version, or a Prometheus version for Grafana's sake.
        if "x-server-hostname" in reply.headers or not (data and isinstance(data, dict)):
            return Server("VictoriaMetrics")
        return Server(str(data.get("application") or "Prometheus"), str(data.get("version") or ""))

    def _data(self, reply: Reply, remarks: Remarks) -> Any:
        try:
            body = json.loads(reply.content)
        except (ValueError, RecursionError):
            raise refusal(reply, self.http.settings, self.http.secrets) from None
        url = self.http.settings.url
        if not isinstance(body, dict) or body.get("status") not in ("success", "error"):
            raise SourceError(f"{url} does not answer as Prometheus does. Check `type`, and the path prefix in `url`.")
        if body["status"] == "error":
            raise SourceError(f"{url} answered with an error ({refusal(reply, self.http.settings, ()).said}).")
        remarks.losses += [f"the server warns: {_brief(text)}" for text in (body.get("warnings") or ())[:3]]
        remarks.notes += [f"the server notes: {_brief(text)}" for text in (body.get("infos") or ())[:1]]
        if body.get("isPartial"):
            remarks.losses.append("the server could not reach all of its storage")
        return body.get("data")


def _brief(text: object) -> str:
    """Without its place in the expression, so that one warning about many queries is given once."""
    return re.sub(r" \(\d+:\d+\)$", "", str(text))[:300]


def _as_text(points: re.Match[bytes]) -> bytes:
    """A list for each point would take most of the time and memory of reading an answer."""
    return b'"values":"' + points[1].translate(None, b'[]"') + b'"'


def _matrix(data: Any, remarks: Remarks) -> list[Series]:
    found = []
    for each in data["result"] or ():
        if each.get("histograms"):
            remarks.losses.append("native histograms were left out: wrap them in histogram_quantile")
        points = each.get("values") or []
        pairs = (np.fromstring(points, sep=",") if isinstance(points, str) else np.array(points, float)).reshape(-1, 2)
        # 0/0 is how PromQL says that there were no requests, which is a gap and not a number.
        pairs = pairs[np.isfinite(pairs[:, 1])]
        if len(pairs):
            labels = {name: value for name, value in each["metric"].items() if value}
            found.append(Series(labels, pairs[:, 0], pairs[:, 1]))
    return sorted(found, key=lambda series: sorted(series.labels.items()))
