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
MOST_OF_BASELINE = 0.75  # an onset that leaves less than this may be a blip, so the alert alone is tried too
STALE = timedelta(minutes=20)  # longer than the delay of nearly any alert
RULE_DELAY = timedelta(minutes=1)  # hardly any rule fires sooner, so this much before an alert is already incident
SHORTEST_INCIDENT = timedelta(minutes=5)  # a lull sooner than this is not taken for the end


@dataclass(frozen=True)
class Episode:
    """The stretch in which one series was clearly out of its usual range."""

    start: datetime
    end: datetime | None  # None if it lasts to the end of the data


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


def splits(extent: Window, event: Event, episodes: Sequence[Episode]) -> list[Periods]:
    """The split that the episodes suggest; and, if that costs much of the baseline, the one by the alert alone."""
    at = event.at if event.at and event.at < extent.end else None
    episodes = [each for each in episodes if not (at and each.end and each.end < at)]
    by_data, by_alert = _split(extent, event, at, episodes), _split(extent, event, at, [])
    kept, whole = (each.baseline.end - extent.start for each in (by_data, by_alert))
    chosen = [by_data, by_alert] if kept < MOST_OF_BASELINE * whole else [by_data]
    return [each for each in chosen if each.baseline.end > extent.start]


def _split(extent: Window, event: Event, at: datetime | None, episodes: Sequence[Episode]) -> Periods:
    latest = at or extent.end
    marks = [(each.start, ONSET_GUARD) for each in episodes if extent.start < each.start <= latest]
    if at:
        marks.append((max(at, extent.start), ALERT_GUARD))
    marks = marks or [(extent.start + (extent.end - extent.start) * 2 / 3, ALERT_GUARD)]
    pivot = min(time for time, _ in marks)
    baseline_end = min(time - min(share * (time - extent.start), most) for time, (share, most) in marks)
    if at:
        pivot = min(pivot, max(at - RULE_DELAY, at - (at - baseline_end) / 2))

    # The calm after a recovery would water the incident down.
    end = max((each.end or extent.end for each in episodes), default=extent.end)
    if event.alert and event.alert.ended_at and at and event.alert.ended_at > at:
        end = min(end, event.alert.ended_at)
    end = min(max(end, pivot + SHORTEST_INCIDENT, at or pivot), extent.end)
    return Periods(Window(start=extent.start, end=baseline_end), Window(start=pivot, end=end))
