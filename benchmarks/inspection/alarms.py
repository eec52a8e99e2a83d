"""Replay series as hourly inspections, and count what any detector's alarms caught. Both are counted the same way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

HOUR = 3600
STEP = 300
WARM_UP_HOURS = 24  # no detector is judged before it has had a day
BEGINNING = datetime(2024, 1, 1, tzinfo=UTC)
SIGMA_WINDOWS = {"6h": 72, "1d": 288, "7d": 2016}  # in samples


@dataclass(frozen=True)
class Labelled:
    name: str
    metric: str
    seconds: np.ndarray  # from the first sample
    values: np.ndarray
    windows: Sequence[tuple[float, float]]  # of anomalies, in the same seconds

    @property
    def hours(self) -> int:
        return int(self.seconds[-1] // HOUR) + 1


Flags = list[np.ndarray]  # for each series and hour, whether the inspection at that hour's end raised an alarm


def three_sigma(series: Sequence[Labelled], window: int) -> Flags:
    """A sample further than three standard deviations from the mean of the `window` samples before it."""
    flags = []
    for one in series:
        value, past = pl.col("value"), pl.col("value").shift()
        mean, spread = past.rolling_mean(window, min_samples=12), past.rolling_std(window, min_samples=12)
        out = pl.DataFrame({"value": one.values}).select(((value - mean).abs() > 3 * spread).fill_null(False))
        hours = (one.seconds[out.to_series().to_numpy()] // HOUR).astype(int)
        flags.append(np.bincount(hours, minlength=one.hours) > 0)
    return flags


def replay(series: Sequence[Labelled], alarmed: Callable[[pl.DataFrame, datetime], set[str]]) -> Flags:
    """`alarmed` is given only the rows up to each inspection, and names the series that it has a finding on."""
    table = pl.concat(
        pl.DataFrame({"second": one.seconds.astype(np.int64), "value": one.values}).select(
            time=pl.lit(BEGINNING) + pl.duration(seconds="second"),
            service=pl.lit(one.name),
            metric=pl.lit(one.metric),
            value="value",
        )
        for one in series
    )
    flags = [np.zeros(one.hours, dtype=bool) for one in series]
    for hour in range(WARM_UP_HOURS, max(one.hours for one in series)):
        now = BEGINNING + timedelta(seconds=(hour + 1) * HOUR - STEP)
        running = [one.name for one in series if hour < one.hours]
        names = alarmed(table.filter(pl.col("time") <= now, pl.col("service").is_in(running)), now)
        for one, own in zip(series, flags, strict=True):
            own[hour : hour + 1] = one.name in names
    return flags


def score(series: Sequence[Labelled], flags: Flags) -> dict[str, float]:
    """An alarm is a run of alarmed hours. It is false if it touches no window."""
    caught = false = false_hours = 0
    for one, own in zip(series, flags, strict=True):
        hours = np.arange(one.hours)
        own = own & (hours >= WARM_UP_HOURS)
        inside = [(hours >= start // HOUR) & (hours <= end // HOUR) for start, end in one.windows]
        labelled = np.any(inside, axis=0) if inside else np.zeros_like(own)
        alarm = np.cumsum(own & ~np.r_[False, own[:-1]])
        caught += sum(bool((own & window).any()) for window in inside)
        false += len(set(alarm[own]) - set(alarm[own & labelled]))
        false_hours += int((own & ~labelled).sum())
    windows = sum(len(one.windows) for one in series)
    return {
        "caught": caught,
        "share_caught": round(caught / windows, 3),
        "false_alarms": false,
        "alarmed_hours_outside_windows": false_hours,
    }


def beside_three_sigma(series: Sequence[Labelled], flags: Flags) -> dict[str, object]:
    """The ratio is to whichever length of window gives the rule the fewest false alarms."""
    ours = score(series, flags)
    rule = {name: score(series, three_sigma(series, window)) for name, window in SIGMA_WINDOWS.items()}
    fewest = min(each["false_alarms"] for each in rule.values())
    return {
        "series": len(series),
        "windows": sum(len(one.windows) for one in series),
        "housecall": ours,
        "three_sigma": rule,
        "false_alarm_ratio": round(ours["false_alarms"] / max(fewest, 1), 3),
    }
