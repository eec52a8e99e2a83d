"""The spans in OTLP JSON files: whole documents, or the lines that the Collector's file exporter writes."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import polars as pl

from housecall.core.deadline import seconds_left
from housecall.core.errors import SourceError
from housecall.core.phrases import counted
from housecall.core.records import Window
from housecall.signals.live.traces.otlp import read_otlp
from housecall.signals.live.traces.spans import Batch, documents, hex_id, listed, mapping
from housecall.signals.live.traces.whole import SETTLING, TRACE_ORDER, Account

LARGEST_DOCUMENT = 128 * 2**20  # characters, of one line too; parsing takes several times as much memory
MOST_READ = 4 * 2**30  # characters of all files, unpacked
SPANS_AT_ONCE = 20_000  # held as Python objects
HEADROOM = 4  # times `max_rows` are held while reading, since not all will be wanted
RUN_ON = timedelta(minutes=5)  # read past the window, to learn which of its traces reach beyond it
_START = re.compile(r'"startTimeUnixNano": ?"?([0-9]{19})\b')
_TRACE_ID = re.compile(r'"traceId": ?"([^"]{1,32})"')
_OTHER_SIGNALS = ("resourceMetrics", "resourceLogs", "resourceProfiles")  # one exporter may write them all


class _CutShortError(Exception):
    """A bound was met. The message says which."""


class FileReader:
    """Gathers the spans of one window from many files, within bounds on memory and time."""

    def __init__(self, window: Window, max_rows: int, account: Account) -> None:
        self.holes: list[Window] = []  # the times that the unread ends of files may cover
        self.newest: datetime | None = None  # of all that was seen, in the window or not
        self._window = Window(start=window.start.astimezone(UTC), end=window.end.astimezone(UTC) + RUN_ON)
        self._bounds = [f"{int(time.timestamp()):010}{0:09}" for time in (self._window.start, self._window.end)]
        self._most, self._account = HEADROOM * max_rows, account
        self._batch = Batch()
        self._tables = [self._batch.table().with_columns(file=pl.lit(""))]
        self._one_in = 1
        self._read = 0
        self._reached: datetime | None = None  # in the current file

    def read(self, path: Path, written: datetime) -> None:
        """Raises SourceError if nothing in the file can be used."""
        self._reached, problem = None, ""
        try:
            with _opened(path) as stream:
                self._read_stream(stream, path)
        except _CutShortError as error:
            problem = str(error)
        except (OSError, EOFError, UnicodeError, zlib.error) as error:
            problem = getattr(error, "strerror", None) or "it is cut short or damaged"
        self._flush(path)
        if problem and self._reached is None:
            raise SourceError(f"cannot read {path}: {problem}")
        if problem and self._reached:
            self.holes.append(Window(start=self._reached - SETTLING, end=written + SETTLING))
            self._account.losses.append(f"read {path} only up to {self._reached:%Y-%m-%d %H:%M:%S} UTC: {problem}")

    def spans(self) -> pl.DataFrame:
        if self._one_in > 1:
            self._account.losses.append(f"read one trace in {self._one_in:,}, picked evenly, because of `max_rows`")
        return pl.concat(self._tables)

    def _read_stream(self, stream: IO[str], path: Path) -> None:
        lines = self._lines(stream)
        head = list(islice(lines, 2))
        if len(head) < 2 or any(_is_otlp(_decoded(line)) for _, line in head):
            self._read_lines(chain(head, lines), path)
            return
        # Line breaks stand in for the blank lines left out, so that an error names the right line.
        (first, opening), (second, following) = head
        content = "\n" * (first - 1) + opening + "\n" * (second - first - 1) + following + stream.read(LARGEST_DOCUMENT)
        if len(content) > LARGEST_DOCUMENT:
            raise _CutShortError(f"it is one document of over {LARGEST_DOCUMENT >> 20} MiB; write one a line")
        self._read += len(content)
        try:
            known = [self._add(document) for document in list(documents(content))]
        except ValueError as error:
            where = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
            raise _CutShortError(f"it is not valid JSON{where}; the file exporter needs `format: json`") from None
        if not any(known):
            raise _CutShortError("it has no `resourceSpans`, so it is not OTLP")

    def _lines(self, stream: IO[str]) -> Iterator[tuple[int, str]]:
        for number, line in enumerate(iter(lambda: stream.readline(LARGEST_DOCUMENT), ""), 1):
            self._read += len(line)
            if len(line) >= LARGEST_DOCUMENT:
                raise _CutShortError(f"line {number} is over {LARGEST_DOCUMENT >> 20} MiB")
            if self._read > MOST_READ:
                raise _CutShortError(f"the files hold over {MOST_READ >> 30} GiB; narrow `paths`")
            if seconds_left() <= 0:
                raise _CutShortError("time ran out; narrow `paths`, or raise `deadline`")
            if not line.isspace():
                yield number, line

    def _read_lines(self, lines: Iterator[tuple[int, str]], path: Path) -> None:
        good, bad, unfinished = 0, [], False
        for number, line in lines:
            starts = _START.findall(line)
            # Most lines are from another time, which shows far faster than they can be parsed.
            if starts and (max(starts) < self._bounds[0] or min(starts) > self._bounds[1]):
                self._saw(datetime.fromtimestamp(int(max(starts)[:10]), UTC))
                good += 1
            elif self._add(document := _decoded(line)):
                good += 1
            elif document is None and not line.endswith("\n") and line.lstrip().startswith("{"):
                unfinished = True
                self._account.unfinished |= _traces_in(line)
            else:
                bad.append(number)
                self._account.broken |= _traces_in(line)
            if len(self._batch.spans) >= SPANS_AT_ONCE:
                self._flush(path)
        if bad and not good:
            raise _CutShortError("it is not OTLP JSON with `resourceSpans`; the file exporter needs `format: json`")
        if unfinished and not good:
            raise _CutShortError("its only line is cut short, or is not valid JSON")
        if bad:
            self._account.losses.append(f"{counted(len(bad), 'line')} of {path} not OTLP JSON (first: line {bad[0]})")
        if unfinished:
            self._account.notes.append(f"the last line of {path} is still being written")

    def _add(self, document: Any) -> bool:
        """Returns whether it was OTLP, of any signal. An export with nothing in it is `{}`."""
        known = [
            read_otlp(each, self._batch) or _is_otlp(each) or each == {} for each in listed(document) or [document]
        ]
        return any(known)

    def _flush(self, path: Path) -> None:
        table, account = self._batch.table(), self._account
        account.broken |= self._batch.broken
        account.nameless += self._batch.nameless
        self._batch = Batch()
        if isinstance(newest := table["start"].max(), datetime):
            self._saw(newest)
        wanted = pl.col("start").is_between(self._window.start, self._window.end) & (TRACE_ORDER % self._one_in == 0)
        self._tables.append(table.filter(wanted).with_columns(file=pl.lit(str(path).encode(errors="replace").decode())))
        while sum(map(len, self._tables)) > self._most and self._one_in < 2**32:
            self._one_in *= 2
            self._tables = [pl.concat(self._tables).filter(TRACE_ORDER % self._one_in == 0)]

    def _saw(self, time: datetime) -> None:
        self._reached = max(time, self._reached or time)
        self.newest = max(time, self.newest or time)


@contextmanager
def _opened(path: Path) -> Iterator[IO[str]]:
    with path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        raw = gzip.GzipFile(fileobj=file) if packed else file
        wide = raw.read(2) in (b"\xff\xfe", b"\xfe\xff")  # as PowerShell saves
        raw.seek(0)
        with io.TextIOWrapper(raw, "utf-16" if wide else "utf-8-sig", errors="replace") as stream:
            yield stream


def _decoded(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _is_otlp(document: Any) -> bool:
    return any(key in mapping(document) for key in ("resourceSpans", "batches", "result", "trace", *_OTHER_SIGNALS))


def _traces_in(line: str) -> set[str]:
    return set(filter(None, map(hex_id, _TRACE_ID.findall(line))))
