"""Read a log file in blocks: outward from the onset where it can be searched by time, and otherwise from its start."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import BinaryIO

import polars as pl

from housecall.core.errors import BundleError, SourceError
from housecall.signals.bundle.files import UTF8, encoding_of
from housecall.signals.live.logs.file_lines import Dialect, times_in
from housecall.signals.live.logs.file_names import LogFile
from housecall.signals.live.logs.store import Span

SMALL = 4 * 2**20  # a file up to this size is read whole, in whatever order its lines are
FIRST_BLOCK, BLOCK = 2**18, 8 * 2**20
PROBE = 2**14  # bytes read to learn the time at one place; more are read where these have none
ORDER_PROBES = 8
DISORDER = 60 * 10**9  # nanoseconds. An access log has a request's start, but is written at its end

# A line that starts a record, so that no block ends inside a stack trace.
_RECORD = re.compile(rb"\n(?=\{|[^\s][^\n]{0,100}?[0-9]{2}:[0-9]{2}:[0-9]{2})")
_GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class Block:
    text: str
    is_last: bool
    edge: int | None = None  # the time that a sweep outward from the onset has reached with it


@dataclass(frozen=True)
class Sweep:
    blocks: Iterator[Block]  # raises SourceError
    backward: bool | None = None  # None for one from the file's start to its end


def sweeps(file: LogFile, dialect: Dialect, span: Span, onset: int) -> list[Sweep]:
    """Between them they give every line of the span once, and some others. Raises SourceError."""
    with _opened(file) as stream:
        if stream.read(2) == _GZIP:
            return [Sweep(_streamed(file, None, dialect, span))]
        encoding = encoding_of(file.path)
    seeker = _Seeker(file, encoding, dialect)
    if file.status.st_size <= SMALL or encoding == "utf-16" or not seeker.is_in_order():
        return [Sweep(_streamed(file, encoding, dialect, None))]
    middle = seeker.place_of(onset)
    return [Sweep(seeker.outward(middle, span, backward), backward) for backward in (True, False)]


def last_text(file: LogFile) -> str:
    """Its last whole lines, unless they can be had only by reading all the others. Raises SourceError."""
    with _opened(file) as stream:
        if stream.read(2) == _GZIP or (encoding := encoding_of(file.path)) == "utf-16":
            return ""
        stream.seek(start := max(file.status.st_size - PROBE, 0))
        text = stream.read(file.status.st_size - start).decode(encoding, errors="replace")
    return text.partition("\n")[2] if start else text


@contextmanager
def _opened(file: LogFile) -> Iterator[BinaryIO]:
    """Opened anew for each read, since there may be thousands; and without waiting, should it have become a pipe."""
    try:
        with open(
            file.path, "rb", opener=lambda path, flags: os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
        ) as stream:
            now = os.fstat(stream.fileno())
            if not os.path.samestat(now, file.status) or now.st_size < file.status.st_size:
                raise SourceError(f"{file.path} was rotated while it was read")
            yield stream
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise SourceError(f"{file.path} cannot be read ({getattr(error, 'strerror', '') or 'it is damaged'})") from None
    except BundleError:
        raise SourceError(f"{file.path} is neither text nor gzip") from None


def _streamed(file: LogFile, encoding: str | None, dialect: Dialect, span: Span | None) -> Iterator[Block]:
    """Without an encoding it is gzip. With a span it is taken to be in order, and earlier blocks come empty."""
    with _opened(file) as stream, gzip.GzipFile(fileobj=stream) as packed:
        reader = io.TextIOWrapper(stream if encoding else packed, encoding or UTF8, errors="replace")
        rest = ""
        while len(more := reader.read(BLOCK)) == BLOCK:
            text, rest = _split(rest + more)
            ends = [times_in(part, dialect) for part in (text[:PROBE], text[-PROBE:])] if span else []
            if span and all(len(each) and _middle(each) > span.end + DISORDER for each in ends):
                yield Block(text, is_last=True)
                return
            early = span and all(len(each) and _middle(each) < span.start - DISORDER for each in ends)
            yield Block("" if early else text, is_last=False)
    yield Block(rest + more, is_last=True)


def _split(text: str) -> tuple[str, str]:
    tail = max(len(text) - FIRST_BLOCK, 0)
    found = re.compile(_RECORD.pattern.decode()).search(text, tail)
    place = found.end() if found else text.find("\n", tail) + 1 or len(text)
    return text[:place], text[place:]


def _middle(times: pl.Series) -> int:
    """One line with a wrong clock must not mislead the search."""
    return int(times.sort()[len(times) // 2])


@dataclass(frozen=True)
class _Seeker:
    file: LogFile
    encoding: str
    dialect: Dialect

    def is_in_order(self) -> bool:
        """Not so where the logs of several pods were put one after another."""
        size = self.file.status.st_size
        probed = (self._time_at((size - PROBE) * step // ORDER_PROBES) for step in range(ORDER_PROBES + 1))
        times = [time for time in probed if time is not None]
        return bool(times) and all(later >= earlier - DISORDER for earlier, later in pairwise(times))

    def place_of(self, time: int) -> int:
        low, high = 0, self.file.status.st_size
        while high - low > FIRST_BLOCK:
            middle = (low + high) // 2
            found = self._time_at(middle)
            low, high = (middle, high) if found is None or found < time else (low, middle)
        return self._record_at(low)

    def outward(self, place: int, span: Span, backward: bool) -> Iterator[Block]:
        size, length = self.file.status.st_size, FIRST_BLOCK
        while place > 0 if backward else place < size:
            reached = self._record_at(place - length if backward else place + length)
            if reached == place:  # inside one vast record
                reached = max(place - length, 0)
            text = self._text(min(place, reached), max(place, reached))
            times = times_in(text[:PROBE] if backward else text[-PROBE:].partition("\n")[2], self.dialect)
            edge = _middle(times) if len(times) else None
            beyond = edge is not None and (edge < span.start - DISORDER if backward else edge > span.end + DISORDER)
            yield Block(text, beyond or reached in (0, size), edge)
            if beyond:
                return
            place, length = reached, min(length * 4, BLOCK)

    def _time_at(self, place: int) -> int | None:
        for length in (PROBE, FIRST_BLOCK):
            whole_lines = self._text(place, place + length).partition("\n")[2]
            if len(times := times_in(whole_lines, self.dialect)):
                return _middle(times)
        return None

    def _record_at(self, place: int) -> int:
        """Where the first record starts that does so after this place."""
        size = self.file.status.st_size
        if not 0 < place < size:
            return min(max(place, 0), size)
        ahead = self._bytes(place, min(place + FIRST_BLOCK // 2, size))
        found = _RECORD.search(ahead)
        return place + (found.end() if found else ahead.find(b"\n") + 1)

    def _text(self, start: int, end: int) -> str:
        return self._bytes(start, end).decode(self.encoding, errors="replace")

    def _bytes(self, start: int, end: int) -> bytes:
        with _opened(self.file) as stream:
            stream.seek(start)
            return stream.read(end - start)
