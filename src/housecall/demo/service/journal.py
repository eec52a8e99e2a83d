"""An instance's logs and spans, as JSON lines, and the W3C trace context that ties them together."""

import json
import os
import re
import secrets
import shutil
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from housecall.demo.service.settings import Settings

LARGEST_JOURNAL = 2 * 2**20  # bytes: some minutes of the busiest service. One older file is kept beside it

_TRACEPARENT = re.compile(r"00-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-[0-9a-f]{2}")


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


@dataclass(frozen=True)
class Span:
    operation: str
    trace_id: str
    parent_id: str | None
    peer: str | None = None  # the service called, in a client span
    span_id: str = field(default_factory=lambda: secrets.token_hex(8))
    start: str = field(default_factory=_now)
    began: float = field(default_factory=time.perf_counter)

    @classmethod
    def serving(cls, operation: str, traceparent: str) -> "Span":
        """Join the caller's trace, or start one if its header is absent or invalid."""
        if match := _TRACEPARENT.fullmatch(traceparent):
            return cls(operation, match[1], match[2])
        return cls(operation, secrets.token_hex(16), None)

    def calling(self, peer: str, operation: str) -> "Span":
        return Span(operation, self.trace_id, self.span_id, peer)

    @property
    def traceparent(self) -> str:
        return f"00-{self.trace_id}-{self.span_id}-01"

    def elapsed(self) -> float:
        return time.perf_counter() - self.began


class Journal:
    def __init__(self, settings: Settings) -> None:
        self._labels = {"service": settings.service, "instance": settings.instance, "version": settings.version}
        self._wanted = settings.journaled
        # Unbuffered, so that a line is one write: threads cannot interleave, and a sudden exit loses nothing.
        self._logs = Path(settings.folder, f"{settings.instance}.logs.jsonl").open("ab", buffering=0)  # noqa: SIM115
        self._spans = Path(settings.folder, f"{settings.instance}.spans.jsonl").open("ab", buffering=0)  # noqa: SIM115

    def log(self, level: str, message: str, span: Span | None = None) -> None:
        context = {"trace_id": span.trace_id, "span_id": span.span_id} if span else {}
        self._write(self._logs, {"time": _now(), "level": level, "message": message, **context})

    def finish(self, span: Span, seconds: float, failed: bool) -> None:
        self._write(
            self._spans,
            {
                "trace_id": span.trace_id,
                "span_id": span.span_id,
                "parent_id": span.parent_id,
                "operation": span.operation,
                "start": span.start,
                "duration_ms": round(seconds * 1000, 3),
                "status": "error" if failed else "ok",
                "kind": "client" if span.peer else "server",
                "peer": span.peer,
            },
        )

    def _write(self, file: BinaryIO, row: dict[str, object]) -> None:
        if self._wanted:
            file.write(json.dumps(row | self._labels).encode() + b"\n")


def rotate_journals(folder: Path) -> None:
    """Copy and truncate, since the writer holds the file open. As with logrotate, a line in between may be lost."""
    for journal in folder.glob("*.jsonl"):
        if not journal.name.startswith("old.") and journal.stat().st_size > LARGEST_JOURNAL:
            shutil.copyfile(journal, journal.with_name(f"old.{journal.name}"))
            os.truncate(journal, 0)
