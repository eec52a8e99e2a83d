"""Lay all series on one time axis, so that everything after is array arithmetic."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from housecall.analysis.numbers import Array
from housecall.core.tables import METRICS

MOST_COLUMNS = 720  # three hours at 15 s; more baseline than that adds cost and no knowledge
FEWEST_COLUMNS = 60
# Series that each hold a few points at different times must not blow the grid up past this many cells a point.
CELLS_PER_POINT = 8
# Around an alert, this much time is kept even if dense samples must be averaged to fit it.
KEPT_AROUND_ALERT = timedelta(minutes=90)
ABSURD = 1e100  # no measurement is this large, and arithmetic on it overflows
# A label with this many values, and fewer than this many points for each, is an id and would make every point a series.
MANY_VALUES, FEWEST_POINTS = 1000, 4
SAMPLED_SERIES = 200  # plenty to find the usual step
_MICROSECOND = timedelta(microseconds=1)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Grid:
    keys: pl.DataFrame  # a row per series: service, metric and labels
    values: Array  # series by columns; NaN where there was no sample
    times: Array  # of each column, in microseconds; stretches with no sample at all have no column
    step: timedelta

    def time(self, column: int) -> datetime:
        return _EPOCH + int(self.times[column]) * _MICROSECOND

    def column_at(self, time: datetime) -> int:
        """The first column that is not before the time."""
        return int(np.searchsorted(self.times, (time - _EPOCH) // _MICROSECOND))

    @property
    def seconds(self) -> Array:
        return np.asarray((self.times - self.times[0]) / 1e6)


def usable(metrics: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """The table less its sentinel values and any label that is really an id, with the names of such labels."""
    sane = metrics["value"].abs() < ABSURD
    metrics = metrics if sane.all() else metrics.filter(sane)
    labels = [name for name in metrics.columns if name not in METRICS]
    ids = [name for name in labels if metrics[name].n_unique() > max(metrics.height // FEWEST_POINTS, MANY_VALUES)]
    return metrics.drop(ids), ids


def lay_out(metrics: pl.DataFrame, anchored: bool) -> Grid:
    """With an alert to anchor on, old columns are dropped; without, the onset may be anywhere, so all are kept."""
    names = ["service", "metric", *(name for name in metrics.columns if name not in METRICS)]
    grouped = metrics.group_by(names).agg(pl.col("time").dt.epoch("us"), "value").sort(names)
    lengths = grouped["time"].list.len().to_numpy()
    rows = np.repeat(np.arange(grouped.height), lengths)
    times, values = (grouped[name].explode().to_numpy() for name in ("time", "value"))
    most = int(np.clip(CELLS_PER_POINT * len(rows) // grouped.height, FEWEST_COLUMNS, MOST_COLUMNS))

    span = int(times.max() - times.min())
    kept = min(span, KEPT_AROUND_ALERT // _MICROSECOND) if anchored else span
    native = _usual_step(rows, times)
    step = native * max(1, -(-kept // (native * (most - 2))))
    slots = (times - _phase(times, native) + native // 2) // step

    occupied = pl.Series(slots).unique().sort().to_numpy()[-most:]
    inside = slots >= occupied[0]
    rows, columns = rows[inside], np.searchsorted(occupied, slots[inside])
    cells, size = rows * len(occupied) + columns, grouped.height * len(occupied)
    counts = np.bincount(cells, minlength=size)
    grid = np.divide(np.bincount(cells, values[inside], size), counts, out=np.full(size, np.nan), where=counts > 0)
    column_times = np.full(len(occupied), np.iinfo(np.int64).max)
    np.minimum.at(column_times, columns, times[inside])
    return Grid(grouped.select(names), grid.reshape(grouped.height, -1), column_times, step * _MICROSECOND)


def _usual_step(rows: Array, times: Array) -> int:
    """The median interval within a series, in microseconds."""
    sample = rows % max(1, int(rows[-1]) // SAMPLED_SERIES) == 0
    rows, times = rows[sample], times[sample]
    order = np.lexsort((times, rows))
    gaps = np.diff(times[order])[np.diff(rows[order]) == 0]
    return int(np.median(gaps[gaps > 0])) if gaps.any() else 1_000_000


def _phase(times: Array, step: int) -> int:
    """Where in a step samples tend to fall. Columns are centred there, so that jitter does not split a scrape."""
    angles = (times[:: max(1, len(times) // 5000)] % step) * (2 * np.pi / step)
    return int(np.arctan2(np.sin(angles).mean(), np.cos(angles).mean()) * step / (2 * np.pi))
