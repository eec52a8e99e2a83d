"""A/A splits of real series: both sides come from one unchanged system, so every fail is false."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

LOOKS = 30
FIRST_LOOK = 4  # samples; each later look has one more
LENGTH = FIRST_LOOK + LOOKS - 1
DAY = 288  # samples, at five minutes

# interleaved:  alternate samples, so both sides share every spike, as two versions side by side do.
# day_apart:    the same hours of two days, so the sides share nothing but the season.
# before_after: no baseline; the day before against the hours after.
DESIGNS = ("interleaved", "day_apart", "before_after")


@dataclass(frozen=True)
class Split:
    past: np.ndarray
    baseline: np.ndarray | None
    canary: np.ndarray

    def worse(self, factor: float) -> "Split":
        return replace(self, canary=self.canary * factor)


def splits(folder: Path, design: str, each: int, seed: int) -> list[Split]:
    """A labelled anomaly is a real change, so none may fall on the canary alone."""
    windows, rng, found = json.loads((folder / "windows.json").read_text()), np.random.default_rng(seed), []
    for path in sorted(folder.glob("*.csv")):
        table = pl.read_csv(path, schema_overrides={"value": pl.Float64})
        values, times = table["value"].to_numpy(), table["timestamp"].to_numpy()
        values = values + (0.01 * values.mean() if values.min() <= 0 else 0)  # a latency of 0 reads as no sample
        labelled = np.zeros(len(values), dtype=bool)
        for first, last in windows.get(path.name, ()):
            labelled |= (times >= first[:19]) & (times <= last[:19])
        starts = [
            start
            for start in range(2 * DAY, len(values) - 2 * LENGTH)
            if design == "interleaved" or not labelled[start : start + LENGTH].any()
        ]
        found += [_split(values, start, design) for start in rng.choice(starts, each, replace=False)]
    return found


def _split(values: np.ndarray, start: int, design: str) -> Split:
    def after(first: int, stride: int = 1) -> np.ndarray:
        return values[first : first + stride * LENGTH : stride]

    if design == "interleaved":
        return Split(values[start - 24 : start : 2], after(start, 2), after(start + 1, 2))
    if design == "day_apart":
        return Split(values[start - DAY - 12 : start - DAY], after(start - DAY), after(start))
    return Split(values[start - DAY : start], None, after(start))
