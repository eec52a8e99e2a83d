"""OTLP JSON files, such as the OpenTelemetry Collector's file exporter writes."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

import polars as pl
from pydantic import Field

from housecall.core.errors import SourceError
from housecall.core.globs import fits
from housecall.core.phrases import counted, first_few
from housecall.core.records import Record, Window
from housecall.core.times import minute_of
from housecall.signals.answer import Answer
from housecall.signals.live.paths import Patterns, matching, why_none
from housecall.signals.live.source import Query, Source
from housecall.signals.live.traces.file_reading import FileReader
from housecall.signals.live.traces.names import plain_names, unknown
from housecall.signals.live.traces.whole import (
    MAX_ROWS,
    Account,
    outside,
    passing_through,
    settled,
    whole_traces,
    within,
)
from housecall.signals.live.wording import census

MOST_FILES = 1000
MOST_MATCHES = 100_000
CLOCK_SKEW = timedelta(minutes=10)  # between a file system and the hosts that dated the spans
CHECKED_FILES = 3
_ALL_TIME = Window(start=datetime(2002, 1, 1, tzinfo=UTC), end=datetime(2200, 1, 1, tzinfo=UTC))


class OtlpFilesSettings(Record):
    paths: Patterns
    """Files of OTLP JSON, or folders or patterns of them."""
    max_rows: int = Field(default=MAX_ROWS, ge=1)
    """The most spans in one answer. Beyond it, whole traces are left out."""


class OtlpFiles(Source):
    Settings = OtlpFilesSettings
    capabilities = ("traces.spans",)

    settings: OtlpFilesSettings

    async def fetch(self, query: Query) -> Answer:
        return await asyncio.to_thread(self._answer, query)

    async def check(self) -> str:
        return await asyncio.to_thread(self._check)

    def _answer(self, query: Query) -> Answer:
        files = self._files(account := Account())
        recent = [(path, written) for path, written in files if written >= query.window.start - CLOCK_SKEW]
        if len(recent) > MOST_FILES:
            account.losses.append(f"read the oldest {MOST_FILES:,} of {len(recent):,} files; narrow `paths`")
        reader = self._read(recent[-MOST_FILES:], query.window, account)
        read = reader.spans()
        names = plain_names(read["service"].unique(), query)
        read = read.with_columns(pl.col("service", "peer").replace(names))
        unsettled = Window(start=settled(query.window).end, end=query.window.end)
        spans = whole_traces(outside(read, [unsettled, *reader.holes]), query, account)
        if spans.is_empty():
            newest = f"the newest span is from {minute_of(reader.newest)}" if reader.newest else ""
            last = newest or f"the last was written at {minute_of(files[0][1])}"
            account.notes.append(f"no traces of this window in {counted(len(files), 'file')}; {last}")
        elif query.services:
            wanted = {
                plain for name, plain in names.items() if fits(name, query.services) or fits(plain, query.services)
            }
            spans = passing_through(spans, wanted)
            account.notes += [] if wanted else [unknown(each, set(names.values())) for each in query.services[:5]]
        else:
            known = {*names, *names.values()}
            account.notes += [unknown(lead, set(names.values())) for lead in query.leads if lead not in known]
        spans = within(spans, self.settings.max_rows, account)
        holders = spans.group_by("service").agg(pl.col("file").unique()).sort("service").rows()
        citations = [(service, first_few(sorted(paths), 3), "") for service, paths in holders]
        return account.answer(spans.drop("file"), ", ".join(self.settings.paths), citations)

    def _check(self) -> str:
        files = self._files(account := Account())
        reader = self._read(files[:CHECKED_FILES], _ALL_TIME, account)
        damage = "".join(f"; {each}" for each in account.losses)
        services = set(reader.spans()["service"].unique())
        if not reader.newest or not services:
            raise SourceError(f"{files[0][0]} holds no spans{damage}. Check that the exporter is in a traces pipeline.")
        return (
            f"{counted(len(files), 'file')}; the latest hold spans of {census(services)}; "
            f"the newest is from {minute_of(reader.newest)}{damage}"
        )

    def _read(self, files: list[tuple[Path, datetime]], window: Window, account: Account) -> FileReader:
        reader, problems = FileReader(window, self.settings.max_rows, account), []
        for path, written in reversed(files):  # oldest first, so that running out of time leaves no hole in the middle
            try:
                reader.read(path, written)
            except SourceError as error:
                problems.append(str(error))
        if problems:
            said = problems[0] + (f" (and {counted(len(problems) - 1, 'more file')})" if problems[1:] else "")
            if len(problems) == len(files):
                raise SourceError(f"{said[0].upper()}{said[1:]}.")
            account.losses.append(said)
        return reader

    def _files(self, account: Account) -> list[tuple[Path, datetime]]:
        """With the time that each was last written, the latest first."""
        matches = {pattern: dict(_written(pattern)) for pattern in self.settings.paths}
        account.losses += [why_none(pattern) for pattern, files in matches.items() if not files]
        found = {path.resolve(): (path, written) for files in matches.values() for path, written in files.items()}
        if not found:
            raise SourceError(f"No file matches {', '.join(matches)}. Check `paths`, and your right to read.")
        return sorted(found.values(), key=lambda each: (each[1], each[0]), reverse=True)


def _written(pattern: str) -> Iterator[tuple[Path, datetime]]:
    for path in islice(matching(pattern), MOST_MATCHES):
        with suppress(OSError):  # rotated away meanwhile
            if path.is_file():  # a pipe would never end
                yield path, datetime.fromtimestamp(path.stat().st_mtime, UTC)
