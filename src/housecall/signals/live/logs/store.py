"""What a place that holds logs must be able to do, so that all of them are read by one strategy."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Annotated, Protocol

import polars as pl
from pydantic import Field

from housecall.core.records import Window

MAX_ROWS = 100_000  # twenty of Loki's largest pages, and a few seconds' work for a server
MaxRows = Annotated[int, Field(ge=100, le=10_000_000)]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def nanoseconds(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND * 1000


def moment(nanos: int) -> datetime:
    return _EPOCH + nanos // 1000 * _MICROSECOND


@dataclass(frozen=True)
class Span:
    """Nanoseconds since the epoch, with the start and without the end."""

    start: int
    end: int

    @classmethod
    def of(cls, window: Window) -> "Span":
        return cls(nanoseconds(window.start), nanoseconds(window.end) + 1000)

    @property
    def window(self) -> Window:
        return Window(start=moment(self.start), end=moment(max(self.start, self.end - 1)))

    def within(self, other: "Span") -> "Span":
        return Span(max(self.start, other.start), min(self.end, other.end))

    @property
    def holds(self) -> pl.Expr:
        return pl.col("at").is_between(self.start, self.end, closed="left")


@dataclass(frozen=True)
class Selection:
    """Some services' lines. The default is every line."""

    services: frozenset[str] = frozenset()  # none means all
    trouble: bool = False  # only lines that may be warnings or errors


@dataclass(frozen=True)
class Page:
    rows: pl.DataFrame  # `at` in nanoseconds, `service`, and whatever the store's `finish` needs
    edge: int | None = None  # every line nearer than this has now been given; None when there is no other
    full: bool = False  # whether it was the size asked for that ended it


class Reader(Protocol):
    async def next(self, size: int) -> Page:
        """About `size` further lines at most. Raises SourceError."""


@dataclass
class Losses:
    notes: list[str] = field(default_factory=list)
    gaps: set[str] = field(default_factory=set)  # services that lack lines at unknown places
    gaps_everywhere: bool = False


class Store(Protocol):
    losses: Losses

    async def count(self, span: Span, trouble: bool) -> dict[str, int]:
        """Lines by service. Raises SourceError."""

    async def histograms(self, selection: Selection, span: Span, step: int) -> list[dict[int, int]]:
        """For each service, lines by the start of each step. Steps may start anywhere. Raises SourceError."""

    def reader(self, selection: Selection, span: Span, backward: bool) -> Reader:
        """Pages in order of time, from one end of the span."""

    def finish(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Rows of pages as a logs table. It runs off the event loop."""
