"""Read one container's log, and know whether what came is all that it logged in that time."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import polars as pl

from housecall.core.records import Window
from housecall.signals.live.kubernetes.api import Api
from housecall.signals.live.kubernetes.log_choice import Log
from housecall.signals.timestamps import parse_times

TAIL_BYTES = 2**20
HEAD_BYTES = 256  # enough for the first line's time
ONSET_BYTES = 2**18
BEFORE_ONSET = timedelta(seconds=30)
STARTUP = timedelta(minutes=1)  # a log that begins later than this after its container may have been rotated


@dataclass(frozen=True)
class Excerpt:
    log: Log
    lines: pl.DataFrame  # `message` as the kubelet sent it, and `stamp`, its time
    whole: bool  # whether nothing that the run logged in the window is missing, so that its lines can be counted
    flags: tuple[str, ...]  # with which `kubectl logs` shows them
    cut: bool = False  # whether a limit of Housecall's is why it is not whole


class UnavailableError(Exception):
    """The kubelet answered with an excuse in place of lines."""


async def read_tail(api: Api, log: Log, count: int, window: Window) -> Excerpt:
    lines, cut = await _read(api, log, TAIL_BYTES, tailLines=count)
    while cut and count > 1:  # the limit on bytes takes the newest lines, which are the ones that matter
        count = max(min(lines.height, count) // 2, 1)
        lines, cut = await _read(api, log, TAIL_BYTES, tailLines=count)
    first = _first(lines)
    whole = first is None or first <= window.start or (lines.height < count and _from_the_start(log, first))
    return Excerpt(log, lines, whole, (f"--tail={count}",))


async def read_window(api: Api, log: Log, window: Window, onset: datetime, count: int, most: int) -> Excerpt:
    """All of the window, if it is there and fits `most` bytes. If not, `count` lines from the onset and the end."""
    since = _written(window.start)
    flags = (f"--since-time={since}",)
    first = _first((await _read(api, log, HEAD_BYTES, whole_lines=False))[0])
    # The kubelet serves only the file that is being written, so a busy log soon loses its past.
    rotated = first is not None and first > window.start and not _from_the_start(log, first)
    if first is None or first > window.end:
        return Excerpt(log, _lines(b""), not rotated, flags)
    if not rotated:
        lines, cut = await _read(api, log, most, sinceTime=since)
        inside = lines.filter(pl.col("stamp").is_between(window.start, window.end))
        if not cut or (lines["stamp"] > window.end).any():
            return Excerpt(log, inside, True, flags)
    since = _written(max(onset - BEFORE_ONSET, window.start))
    early = (await _read(api, log, ONSET_BYTES, sinceTime=since))[0].head(count // 2)
    late = (await read_tail(api, log, max(count // 2, 1), window)).lines
    lines = pl.concat([early.join(late, on="message", how="anti", maintain_order="left"), late])
    return Excerpt(log, lines, False, (f"--since-time={since}",), cut=not rotated)


async def _read(
    api: Api, log: Log, most: int, whole_lines: bool = True, **params: str | int
) -> tuple[pl.DataFrame, bool]:
    asked = {
        "container": log.container,
        "timestamps": "true",
        "previous": str(log.previous).lower(),
        "limitBytes": most,
    }
    content = await api.log(log.pod.namespace, log.pod.name, {**params, **asked})  # type: ignore[dict-item]
    cut = len(content) >= most
    if content and not content[:4].isdigit():
        raise UnavailableError
    if cut and whole_lines:  # half a credential would not be recognised
        content = content[: content.rfind(b"\n") + 1]
    return await asyncio.to_thread(_lines, content), cut


def _lines(content: bytes) -> pl.DataFrame:
    text = pl.Series("message", content.decode(errors="replace").split("\n"))
    stamps = parse_times(text.str.extract(r"^[0-9T:.Z+-]{20,35}", 0))
    return pl.DataFrame({"message": text, "stamp": stamps}).drop_nulls("stamp")


def _first(lines: pl.DataFrame) -> datetime | None:
    return lines["stamp"][0] if lines.height else None


def _from_the_start(log: Log, first: datetime) -> bool:
    return log.started is not None and first <= log.started + STARTUP


def _written(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
