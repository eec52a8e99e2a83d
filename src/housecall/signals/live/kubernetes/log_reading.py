"""Read one container's log, and know for which stretch of time nothing of it is missing."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from housecall.core.records import Window
from housecall.signals.live.kubernetes.api import Api
from housecall.signals.live.kubernetes.log_choice import STARTUP, Log
from housecall.signals.live.source import Query

TAIL_BYTES = 2**20
HEAD_BYTES = 256  # enough for the first line's time

TOO_LARGE, ROTATED = "is too large to read whole", "begins late, so it may have been rotated"


@dataclass(frozen=True)
class Passage:
    log: Log
    lines: pl.DataFrame  # `message` as the kubelet sent it, and `stamp`, its time
    flag: str  # with which `kubectl logs` shows them
    unbroken: Window | None  # the part of the query's window in which none of the run's lines is missing
    lack: str = ""  # why that is not all of the window


class UnavailableError(Exception):
    """The kubelet answered with an excuse in place of lines."""


async def read_tail(api: Api, log: Log, count: int, window: Window) -> Passage:
    lines, cut = await _read(api, log, TAIL_BYTES, tailLines=count)
    while cut and count > 1:  # the limit on bytes takes the newest lines, which are the ones that matter
        count = max(min(lines.height, count) // 2, 1)
        lines, cut = await _read(api, log, TAIL_BYTES, tailLines=count)
    first = _first(lines)
    whole = first is None or first <= window.start or (lines.height < count and _from_the_start(log, first))
    return Passage(log, lines, f"--tail={count}", window if whole else None)


async def read_window(api: Api, log: Log, query: Query, most: int) -> Passage:
    """As much of the window as is there and fits `most` bytes. A larger log gives both sides of the onset."""
    window = query.window
    first = _first((await _read(api, log, HEAD_BYTES, whole_lines=False))[0])
    # The kubelet serves only the file that is being written, so a busy log soon loses its past.
    lack = ROTATED if first and first > window.start and not _from_the_start(log, first) else ""
    if first is None or first > window.end:
        return Passage(log, _lines(b""), "", None if lack else window, lack)
    start = first if lack else window.start
    lines, end = await _read_from(api, log, start, window.end, most)
    if end < window.end:
        lack = TOO_LARGE
        if (centred := query.onset - (end - max(start, first)) / 2) > start:
            start = centred
            lines, end = await _read_from(api, log, start, window.end, most)
    if end < window.end:  # a service's lines come from one answer, so this one must have its last lines too
        last = (await read_tail(api, log, max(query.lines // 2, 1), window)).lines
        lines = pl.concat([lines, last.filter(pl.col("stamp") > end)])
    return Passage(log, lines, f"--since-time={_written(start)}", Window(start=start, end=end), lack)


async def _read_from(api: Api, log: Log, start: datetime, end: datetime, most: int) -> tuple[pl.DataFrame, datetime]:
    """The lines, and the time that they reach."""
    lines, cut = await _read(api, log, most, sinceTime=_written(start))
    if cut:
        end = min(end, max([start, *lines["stamp"].tail(1)]))
    return lines.filter(pl.col("stamp").is_between(start, end)), end


async def _read(
    api: Api, log: Log, most: int, whole_lines: bool = True, **more: str | int
) -> tuple[pl.DataFrame, bool]:
    more |= {"container": log.container, "previous": str(log.previous).lower(), "timestamps": "true"}
    content = await api.log(log.pod.namespace, log.pod.name, more | {"limitBytes": most})
    if content and not content[:4].isdigit():
        raise UnavailableError
    if (cut := len(content) >= most) and whole_lines:  # half a credential would not be recognised
        content = content[: content.rfind(b"\n") + 1]
    return await asyncio.to_thread(_lines, content), cut


def _lines(content: bytes) -> pl.DataFrame:
    text = pl.Series("message", content.decode(errors="replace").split("\n"))
    written = text.str.extract(r"^[0-9T:.Z+-]{20,35}", 0)
    stamps = written.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", time_zone="UTC", strict=False)
    return pl.DataFrame({"message": text, "stamp": stamps}).drop_nulls("stamp")


def _first(lines: pl.DataFrame) -> datetime | None:
    return lines["stamp"][0] if lines.height else None


def _from_the_start(log: Log, first: datetime) -> bool:
    return log.started is not None and first <= log.started + STARTUP


def _written(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
