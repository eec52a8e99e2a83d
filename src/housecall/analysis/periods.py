"""Split logs and spans into the time taken as normal and the time under study."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from housecall.core.records import Window

# Kept out of the baseline, because trouble starts before it shows: a share of the time before it, up to a limit.
ONSET_GUARD = (0.25, timedelta(minutes=2))
ALERT_GUARD = (0.5, timedelta(minutes=10))  # an alert alone dates the onset only roughly
# An onset from metrics is ignored if it would leave logs and spans less than this share of their past.
LEAST_PAST = 1 / 3


@dataclass(frozen=True)
class Periods:
    baseline: Window
    incident: Window

    def label(self, rows: pl.LazyFrame, column: str) -> pl.LazyFrame:
        """Keep the rows of either period, with `after` true in the incident."""
        time = pl.col(column)
        after = time >= self.incident.start
        return rows.filter((time < self.baseline.end) | after).with_columns(after=after)


def split(extent: Window, at: datetime | None, own_onset: datetime | None, metric_onset: datetime | None) -> Periods:
    latest = min(at or extent.end, extent.end)
    if metric_onset and metric_onset < extent.start + LEAST_PAST * (latest - extent.start):
        metric_onset = None
    onsets = [onset for onset in (own_onset, metric_onset) if onset and onset <= latest]
    if onsets:
        pivot, (share, most) = min(onsets), ONSET_GUARD
    elif at and at < extent.end:
        pivot, (share, most) = max(at, extent.start), ALERT_GUARD
    else:
        pivot, (share, most) = extent.start + (extent.end - extent.start) * 2 / 3, ALERT_GUARD
    guard = min(share * (pivot - extent.start), most)
    return Periods(Window(start=extent.start, end=pivot - guard), Window(start=pivot, end=extent.end))
