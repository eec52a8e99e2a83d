"""A bundle in memory: what was known about one event."""

from dataclasses import dataclass, field
from datetime import datetime

from housecall.core.events import Alert, Focus, Release
from housecall.core.report import SourceStatus
from housecall.core.tables import Signals


@dataclass(frozen=True)
class Bundle:
    name: str
    signals: Signals = field(default_factory=Signals)
    now: datetime | None = None  # `captured_at`, else the latest plausible time in the data; never the clock
    alert: Alert | None = None
    release: Release | None = None
    focus: Focus = field(default_factory=Focus)  # what was asked when it was read, so that a replay asks the same
    sources: tuple[SourceStatus, ...] = ()
