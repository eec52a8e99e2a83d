"""Up to two weeks of every series, on one even time axis that ends now."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from housecall.analysis.metrics.counters import to_rates
from housecall.analysis.metrics.grid import ABSURD, FEWEST_POINTS, MANY_VALUES, SAMPLED_SERIES
from housecall.analysis.metrics.measures import OTHER, TRAFFIC, measure_of, rises_for_counter
from housecall.analysis.metrics.series import Series, with_means
from housecall.analysis.numbers import Array, groups
from housecall.core.records import Window
from housecall.core.tables import METRICS

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 604800
LONGEST = 15 * DAY  # two earlier weeks to compare today with
MOST_COLUMNS = LONGEST // (5 * MINUTE)
MOST_CELLS = 50_000_000  # 400 MB; beyond it the step grows
# Each divides the next larger unit, so that hours and days are whole numbers of columns.
STEPS = (1, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1200, 1800, HOUR)
SLICE_ROWS = 1_000_000
BATCH_CELLS = 1_000_000  # series are worked on in batches of this size, so that temporary arrays stay small
# A series has stopped once it has missed this many samples, and for this long.
MISSED_SAMPLES, SILENT_SECONDS = 3, 15 * MINUTE


@dataclass(frozen=True)
class History:
    series: list[Series]
    values: Array  # series by columns, with counters as rates a second; NaN where there was no sample
    step: int  # seconds
    now: datetime  # the time of the last column

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    def columns(self, seconds: float) -> int:
        return max(1, round(seconds / self.step))

    def time(self, column: float) -> datetime:
        return self.now - timedelta(seconds=float(self.width - 1 - column) * self.step)

    def last(self, seconds: float) -> Window:
        """That much time up to now, or all that there is."""
        return Window(start=self.time(max(self.width - self.columns(seconds) - 1, 0)), end=self.now)

    def batches(self, rows: Sequence[int]) -> Iterator[Sequence[int]]:
        size = max(1, BATCH_CELLS // max(self.width, 1))
        return (rows[start : start + size] for start in range(0, len(rows), size))

    @cached_property
    def seen(self) -> tuple[Array, Array, Array]:
        """For each series its first and last column with a sample, and how many columns have one."""
        known = np.isfinite(self.values)
        return known.argmax(axis=1), self.width - 1 - known[:, ::-1].argmax(axis=1), known.sum(axis=1)

    @cached_property
    def latest(self) -> Array:
        return np.asarray(self.values[np.arange(len(self.series)), self.seen[1]])

    @cached_property
    def traffic(self) -> dict[str, list[int]]:
        """Each service's rows of one metric that counts its requests."""
        found: dict[str, list[int]] = {}
        for row, one in enumerate(self.series):
            if one.measure is TRAFFIC:
                own = found.setdefault(one.service, [])
                own += [row] * (not own or self.series[own[0]].metric == one.metric)
        return found

    @cached_property
    def fresh(self) -> Array:
        """Whether each series still reports. One that has stopped says nothing about now."""
        first, last, count = self.seen
        own_step = np.maximum((last - first) / np.maximum(count - 1, 1), 1) * self.step
        silent = (self.width - 1 - last) * self.step
        return np.asarray((count > 0) & (silent <= np.maximum(MISSED_SAMPLES * own_step, SILENT_SECONDS)))


def lay_out(metrics: pl.DataFrame, now: datetime) -> History:
    """It ends at `now`, or with the metrics if that is sooner. They may fill most of the memory, so go in slices."""
    names = ["service", "metric", *_labels(metrics)]
    slices = [metrics.slice(start, SLICE_ROWS) for start in range(0, max(metrics.height, 1), SLICE_ROWS)]
    keys = pl.concat(part.select(names).unique() for part in slices).unique()
    keys = keys.sort(pl.col(names).cast(pl.String)).with_row_index("\0row")
    series = [_describe(key) for key in keys.select(names).iter_rows(named=True)]
    oldest, newest = metrics["time"].min(), metrics["time"].max()
    if not (isinstance(oldest, datetime) and isinstance(newest, datetime)) or oldest > now:
        return History([], np.empty((0, 1)), MINUTE, now)
    now = min(now, newest.astimezone(UTC))

    def located(part: pl.DataFrame) -> tuple[Array, Array, Array]:
        rows = part.select(names).join(keys, on=names, how="left", nulls_equal=True, maintain_order="left")["\0row"]
        ages = now.timestamp() - part["time"].dt.epoch("us").to_numpy() / 1e6
        return rows.to_numpy().astype(np.int64), ages, part["value"].to_numpy()

    span = min((now - oldest).total_seconds(), LONGEST)
    finest = max(0.9 * _usual_step(slices, keys.select(names)), span / min(MOST_COLUMNS, MOST_CELLS / len(series)))
    step = next((step for step in STEPS if step >= finest), HOUR)
    width = int(span / step + 0.5) + 1
    # The mean of a counter across a reset would fall twice.
    peaked = np.array([rises_for_counter(one.metric) == 1 for one in series])
    totals, counts = np.zeros(len(series) * width), np.zeros(len(series) * width, dtype=np.float32)
    for rows, ages, amounts in map(located, slices):
        columns = width - 1 - np.floor(ages / step + 0.5).astype(np.int64)
        usable = (ages > -1e-3) & (columns >= 0) & (np.abs(amounts) < ABSURD)
        cells, by_peak = rows * width + columns, peaked[rows]
        np.add.at(totals, cells[usable & ~by_peak], amounts[usable & ~by_peak])
        np.add.at(counts, cells[usable & ~by_peak], np.float32(1))
        np.maximum.at(totals, cells[usable & by_peak], amounts[usable & by_peak])
        counts[cells[usable & by_peak]] = 1
    counts[counts == 0] = np.nan
    totals /= counts
    return _with_rates(History(series, totals.reshape(len(series), width), step, now))


def _labels(metrics: pl.DataFrame) -> list[str]:
    """Less any that is really an id, and would make every point a series."""
    most = max(metrics.height // FEWEST_POINTS, MANY_VALUES)
    labels = [name for name in metrics.columns if name not in METRICS]
    return [name for name in labels if metrics.height <= most or _distinct(metrics[name]) <= most]


def _distinct(column: pl.Series) -> int:
    return int(column.to_frame("label").select(pl.first().to_physical().approx_n_unique()).item())


def _describe(key: dict[str, str]) -> Series:
    service, metric = key.pop("service"), key.pop("metric")
    return Series(service, metric, {name: value for name, value in key.items() if value}, measure_of(metric) or OTHER)


def _usual_step(slices: Sequence[pl.DataFrame], keys: pl.DataFrame) -> float:
    """The median interval within a series, in seconds."""
    sample = keys.gather_every(len(keys) // SAMPLED_SERIES | 1)
    near = pl.col("service").is_in(sample["service"].unique().to_list())
    rows = pl.concat(part.filter(near).join(sample, on=keys.columns, how="semi", nulls_equal=True) for part in slices)
    gaps = pl.col("time").unique().sort().diff().dt.total_milliseconds().median()
    usual = rows.group_by(keys.columns).agg(gaps)["time"].median()
    return usual / 1000 if isinstance(usual, float) else MINUTE


def _with_rates(history: History) -> History:
    series, values = list(history.series), history.values
    for rows in groups([one.metric for one in series]):
        if not _is_counter(history, rows):
            continue
        for batch in history.batches(rows):
            values[batch] = _rates(values[batch], history.step)
        for row in rows:
            series[row] = replace(series[row], derived="rate")
    return History(with_means(series, values), values, history.step, history.now)


def _is_counter(history: History, rows: Sequence[int]) -> bool:
    """With no name to say so, an amount that only ever rises is more likely a leak than a counter."""
    first = history.series[rows[0]]
    sized = re.search("(?i)(mem|memory|swap|disk|space|storage|inodes)(_bytes)?_?total", first.metric)
    named = rises_for_counter(first.metric)
    if (
        sized
        or measure_of(first.metric) is None
        or not (named or (first.measure.cumulative and first.measure is not OTHER))
    ):
        return False
    measure = OTHER if first.metric.endswith("_total") else first.measure
    seconds, moves = np.arange(history.width) * float(history.step), False
    for batch in history.batches(rows):
        block = history.values[batch]
        moves |= bool((highest(block) > lowest(block)).any())
        if to_rates(block, seconds, [first.metric] * len(batch), [measure] * len(batch)).any():
            return True
    return named == 1 and not moves  # nothing has happened to count


def _rates(totals: Array, step: int) -> Array:
    """Unsmoothed, so that they add up to the exact count over any stretch."""
    known, columns = np.isfinite(totals), np.arange(totals.shape[1])
    before = np.roll(np.maximum.accumulate(np.where(known, columns, -1), axis=1), 1, axis=1)
    before[:, 0] = -1
    gained = totals - np.take_along_axis(totals, before, axis=1)
    gained = np.where(gained < 0, totals, gained)  # it was reset
    return np.where(before >= 0, gained / ((columns - before) * step), np.nan)


def blocks(values: Array, size: int, count: int | None = None) -> Array:
    """The last columns as whole blocks of `size`: series by blocks by columns. Time before the first column is NaN."""
    count = count or -(-values.shape[1] // size)
    missing = count * size - values.shape[1]
    whole = np.pad(values, ((0, 0), (missing, 0)), constant_values=np.nan) if missing > 0 else values[:, -missing:]
    return whole.reshape(len(values), count, size)


def highest(values: Array) -> Array:
    """Along the last axis, skipping NaN; NaN, with no warning, where there is nothing."""
    return np.asarray(np.fmax.reduce(values, axis=-1, initial=np.nan))


def lowest(values: Array) -> Array:
    return np.asarray(np.fmin.reduce(values, axis=-1, initial=np.nan))


def held(values: Array) -> Array:
    """With each gap filled by the sample before it."""
    latest = np.maximum.accumulate(np.where(np.isfinite(values), np.arange(values.shape[-1]), 0), axis=-1)
    return np.take_along_axis(values, latest, axis=-1)
