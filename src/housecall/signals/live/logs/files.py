"""Log lines from files on this machine."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import polars as pl
from pydantic import AfterValidator, Field

from housecall.core.errors import SourceError
from housecall.core.phrases import counted, first_few
from housecall.core.records import Record, Window
from housecall.core.times import minute_of
from housecall.signals.answer import Answer
from housecall.signals.live.logs.file_blocks import DISORDER
from housecall.signals.live.logs.file_lines import Dialect
from housecall.signals.live.logs.file_names import LogFile, find_files
from housecall.signals.live.logs.file_scan import Scan
from housecall.signals.live.logs.file_store import HeldLines
from housecall.signals.live.logs.reading import read_logs
from housecall.signals.live.logs.store import MAX_ROWS, MaxRows, Span, moment, nanoseconds
from housecall.signals.live.paths import Patterns
from housecall.signals.live.source import Query, Source
from housecall.signals.live.wording import age, census

CHECKED = timedelta(hours=1)
PROBLEMS_SHOWN = 3
# Nanoseconds between when a file was written and its last line's time, of a size that a wrong zone would explain.
ZONE_GAPS = range(20 * 60 * 10**9, 27 * 3600 * 10**9)


def _zone(name: str) -> str:
    try:
        return name if name == "UTC" else ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("name a time zone as Europe/Berlin or UTC") from None


class LogFilesSettings(Record):
    paths: Patterns
    """Files, folders or patterns; `**` goes to any depth. End with `*` to take rotated files too."""
    service: str | None = None
    """The service of every line. Default: detected."""
    service_field: Annotated[str, Field(pattern=r"^[\w@./-]+$")] | None = None
    """The key of JSON lines that names the service. Default: detected."""
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"
    """The zone of times that have no offset. An hour that the clocks repeat is read as the first."""
    max_rows: MaxRows = MAX_ROWS
    """The most lines in one answer."""


class LogFiles(Source):
    Settings = LogFilesSettings
    capabilities = ("logs.lines",)
    settings: LogFilesSettings

    async def fetch(self, query: Query) -> Answer:
        scan, read, files = await asyncio.to_thread(
            self._scan, query.window, query.onset, query.namespace, query.services
        )
        if read != scan.span:
            scan.held.losses.notes.append(
                f"The files hold too much to go through: only {moment(read.start):%H:%M:%S} to "
                f"{moment(read.end):%H:%M:%S} UTC was read."
            )
        if scan.problems:
            scan.held.losses.notes.append(_told(scan.problems))
        answer = await read_logs(scan.held, query, self.settings.max_rows, read)
        answer = replace(answer, query=", ".join(self.settings.paths))
        if answer.outcome == "empty":
            whose = f" from {', '.join(query.services)}" if query.services else ""
            return replace(answer, detail=f"No line{whose} is of that time. {self._freshness(scan, files)}")
        cited = {name: first_few(sorted(map(_printable, paths)), 5) for name, paths in sorted(scan.paths.items())}
        return replace(answer, citations=pl.DataFrame({"service": list(cited), "query": list(cited.values())}))

    async def check(self) -> str:
        now = datetime.now(UTC)
        scan, _, files = await asyncio.to_thread(self._scan, Window(start=now - CHECKED, end=now), now, None, ())
        if not scan.paths:
            told = [_told(scan.problems), f"No line is of the last hour. {self._freshness(scan, files)}"]
            raise SourceError(" ".join(told).strip())
        found = f"{counted(len(files), 'file')}, {census(scan.paths)}"
        if scan.problems:
            raise SourceError(f"{_told(scan.problems)} Otherwise: {found}.")
        return f"{found}; the newest line is {age(moment(scan.newest or 0))} old"

    def _scan(
        self, window: Window, onset: datetime, namespace: str | None, services: Sequence[str]
    ) -> tuple[Scan, Span, list[LogFile]]:
        settings, span = self.settings, Span.of(window)
        found = find_files(settings.paths)
        if not found.files:
            raise SourceError(f"{_told(found.problems) or 'There are only folders there.'} Check `paths`.")
        files = [file for file in found.files if not namespace or file.namespace in (None, namespace)]
        # A file that was last written before the window has nothing of it, and is not even opened.
        fresh = [file for file in files if file.status.st_size and file.status.st_mtime_ns >= span.start - DISORDER]
        dialect = Dialect(settings.timezone, window.end, settings.service, settings.service_field)
        scan = Scan(dialect, span, nanoseconds(onset), HeldLines(settings.max_rows), services, found.problems)
        scan.zone_is_given = "timezone" in settings.model_fields_set
        read = scan.run(sorted(fresh, key=lambda file: file.status.st_size))
        if fresh and not scan.opened:
            raise SourceError(_told(scan.problems))
        return scan, read, files

    def _freshness(self, scan: Scan, files: Sequence[LogFile]) -> str:
        if not files:
            return "No file is of that namespace."
        written = max(file.status.st_mtime_ns for file in files)
        told = f"The newest file was written at {minute_of(moment(written))}"
        if scan.newest is None:
            return f"{told}."
        hint = f" Times with no offset are taken as {self.settings.timezone}: check `timezone`."
        return f"{told}, and the last line seen is of {minute_of(moment(scan.newest))}." + (
            hint if abs(written - scan.newest) in ZONE_GAPS else ""
        )


def _told(problems: Sequence[str]) -> str:
    problems = list(dict.fromkeys(problems))
    more = f"; and {len(problems) - PROBLEMS_SHOWN:,} more" if len(problems) > PROBLEMS_SHOWN else ""
    text = _printable("; ".join(problems[:PROBLEMS_SHOWN]) + more)
    return f"{text[0].upper()}{text[1:]}." if text else ""


def _printable(name: object) -> str:
    return str(name).encode(errors="replace").decode()
