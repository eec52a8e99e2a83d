"""OTLP JSON files, such as the OpenTelemetry Collector's file exporter writes."""

import asyncio
import glob
import os
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Annotated

import polars as pl
from pydantic import AfterValidator, Field, ValidationInfo

from housecall.core.config import Texts
from housecall.core.errors import SourceError
from housecall.core.globs import fits
from housecall.core.records import Record, Window
from housecall.signals.answer import Answer
from housecall.signals.bundle.sheets import counted
from housecall.signals.live.source import Query, Source
from housecall.signals.live.traces.file_reading import FileReader
from housecall.signals.live.traces.names import plain_names, some, unknown
from housecall.signals.live.traces.whole import (
    MAX_ROWS,
    Account,
    outside,
    passing_through,
    settled,
    whole_traces,
    within,
)

MOST_FILES = 1000
MOST_MATCHES = 100_000
CLOCK_SKEW = timedelta(minutes=10)  # between a file system and the hosts that dated the spans
CHECKED_FILES = 3
_ALL_TIME = Window(start=datetime(2002, 1, 1, tzinfo=UTC), end=datetime(2200, 1, 1, tzinfo=UTC))


def _beside_the_file(patterns: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    """Only the pattern is a glob, not the name of the configuration's folder."""
    if not all(each.strip() and "\0" not in each for each in patterns):
        raise ValueError("write each as a path or a glob, such as /var/log/otel/*.json")
    folder = Path(glob.escape(str((info.context or {}).get("folder", Path.cwd()))))
    return tuple(str(folder / os.path.expanduser(each)) for each in patterns)  # noqa: PTH111 - never raises


class OtlpFilesSettings(Record):
    paths: Annotated[Texts, AfterValidator(_beside_the_file), Field(min_length=1)]
    max_rows: int = Field(default=MAX_ROWS, ge=1)


class OtlpFiles(Source):
    Settings = OtlpFilesSettings
    capabilities = ("traces.spans",)

    settings: OtlpFilesSettings

    async def fetch(self, query: Query) -> Answer:
        return await asyncio.to_thread(self._answer, query)

    async def check(self) -> str:
        return await asyncio.to_thread(self._check)

    def _answer(self, query: Query) -> Answer:
        account, files = Account(), self._files()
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
            newest = f"the newest span is from {reader.newest:%Y-%m-%d %H:%M} UTC" if reader.newest else ""
            last = newest or f"the last was written at {files[0][1]:%Y-%m-%d %H:%M} UTC"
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
        citations = [(service, some(paths, 3), "") for service, paths in holders]
        return account.answer(spans.drop("file"), ", ".join(self.settings.paths), citations)

    def _check(self) -> str:
        account, files = Account(), self._files()
        reader = self._read(files[:CHECKED_FILES], _ALL_TIME, account)
        damage = "".join(f"; {each}" for each in account.losses)
        services = set(reader.spans()["service"].unique())
        if not reader.newest or not services:
            raise SourceError(f"{files[0][0]} holds no spans{damage}. Check that the exporter is in a traces pipeline.")
        return (
            f"{counted(len(files), 'file')}; the latest hold spans of {counted(len(services), 'service')} "
            f"({some(services)}); the newest is from {reader.newest:%Y-%m-%d %H:%M} UTC{damage}"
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

    def _files(self) -> list[tuple[Path, datetime]]:
        """With the time that each was last written, the latest first."""
        found: dict[Path, tuple[Path, datetime]] = {}
        for pattern in self.settings.paths:
            inside = f"{pattern}/*" if Path(pattern).is_dir() else pattern
            for path in map(Path, islice(glob.iglob(inside, recursive=True), MOST_MATCHES)):  # noqa: PTH207
                try:
                    if path.is_file():  # a pipe would never end
                        found.setdefault(path.resolve(), (path, datetime.fromtimestamp(path.stat().st_mtime, UTC)))
                except OSError:  # rotated away meanwhile
                    continue
        if not found:
            raise SourceError(
                f"No file matches {', '.join(self.settings.paths)}. Check `paths`, and your right to read."
            )
        return sorted(found.values(), key=lambda each: (each[1], each[0]), reverse=True)
