"""Split logs and spans into the time taken as normal and the time under study."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from housecall.core.events import Event
from housecall.core.records import Window

# Kept out of the baseline, because trouble starts before it shows: a share of the time before it, up to a limit.
ONSET_GUARD = (0.25, timedelta(minutes=2))
ALERT_GUARD = (0.5, timedelta(minutes=10))  # an alert alone dates the onset only roughly
# An onset that would leave less than this share of the time before the alert as baseline must be beyond doubt.
LEAST_PAST = 1 / 3
BEYOND_DOUBT = 0.7
STALE = timedelta(minutes=20)  # longer than the delay of nearly any alert
SHORTEST_INCIDENT = timedelta(minutes=5)  # a lull sooner than this is not taken for the end


@dataclass(frozen=True)
class Episode:
    """The stretch in which one series was clearly out of its usual range."""

    start: datetime
    end: datetime | None  # None if it lasts to the end of the data
    strength: float


@dataclass(frozen=True)
class Periods:
    baseline: Window
    incident: Window

    def label(self, rows: pl.DataFrame, column: str) -> pl.DataFrame:
        """Keep the rows of either period, with `after` true in the incident."""
        time = pl.col(column)
        after = time.is_between(self.incident.start, self.incident.end)
        return rows.filter((time < self.baseline.end) | after).with_columns(after=after)


def is_stale(end: datetime, event: Event) -> bool:
    """Whether data that ends at this time is too old to say anything about the event."""
    return event.at is not None and event.at - end > STALE


def split(extent: Window, event: Event, episodes: Sequence[Episode]) -> Periods:
    at = event.at if event.at and event.at < extent.end else None
    latest = at or extent.end
    early = extent.start + LEAST_PAST * (latest - extent.start)
    episodes = [
        each
        for each in episodes
        if (each.start >= early or each.strength >= BEYOND_DOUBT) and not (at and each.end and each.end < at)
    ]
    marks = [(each.start, ONSET_GUARD) for each in episodes if extent.start < each.start <= latest]
    if at:
        marks.append((max(at, extent.start), ALERT_GUARD))
    marks = marks or [(extent.start + (extent.end - extent.start) * 2 / 3, ALERT_GUARD)]
    pivot = min(time for time, _ in marks)
    baseline_end = min(time - min(share * (time - extent.start), most) for time, (share, most) in marks)

    # The calm after a recovery would water the incident down.
    end = max((each.end or extent.end for each in episodes), default=extent.end)
    if event.alert and event.alert.ended_at and at and event.alert.ended_at > at:
        end = min(end, event.alert.ended_at)
    end = min(max(end, pivot + SHORTEST_INCIDENT, at or pivot), extent.end)
    return Periods(Window(start=extent.start, end=baseline_end), Window(start=pivot, end=end))
