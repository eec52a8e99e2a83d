"""Each judge gives its verdict at every look at a split."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from statistics import NormalDist

import numpy as np
import polars as pl

from benchmarks.gate.splits import FIRST_LOOK, LENGTH, Split
from housecall.agents.gate_verdict import decide
from housecall.analysis.releases.study import study_release
from housecall.core.events import Release
from housecall.core.tables import Signals
from housecall.skills.pool import built_in

START, STEP = datetime(2026, 1, 5, tzinfo=UTC), timedelta(minutes=5)
TOLERATED = 1.2  # the built-in Skill's 20%, which the other judge is given too


def housecall(split: Split) -> Iterator[str]:
    """With the built-in Skill. The series is a latency with no unit, so no absolute tolerance protects it."""
    versioned = split.baseline is not None
    sides = [("v1", -len(split.past), np.concatenate([split.past, split.baseline if versioned else []]))]
    table = pl.concat(
        pl.DataFrame({"place": np.arange(len(values)) + first, "value": values, "version": version})
        for version, first, values in [*sides, ("v2", 0, split.canary)]
    ).with_columns(time=pl.lit(START) + pl.col("place") * STEP, service=pl.lit("shop"), metric=pl.lit("latency"))
    release = Release(service="shop", baseline="v1", canary="v2", started_at=START)
    for seen in range(FIRST_LOOK, LENGTH + 1):
        signals = Signals(metrics=table.filter(pl.col("place") < seen).drop("place"))
        study = study_release(signals, release, built_in().skills["release"].gate, START + (seen - 1) * STEP)
        yield decide(study, ()).verdict


@dataclass(frozen=True)
class MannWhitney:
    """In the style of Kayenta: a rank test's interval for the shift must clear zero, and the effect be large enough."""

    confidence: float = 0.98
    ratio: float = TOLERATED
    dead_band: float = 0.25  # of the estimated shift

    def __call__(self, split: Split) -> Iterator[str]:
        for seen in range(FIRST_LOOK, LENGTH + 1):
            old = split.past if split.baseline is None else split.baseline[:seen]
            yield "fail" if self._high(split.canary[:seen], old) else "pass"

    def _high(self, new: np.ndarray, old: np.ndarray) -> bool:
        if new.mean() < self.ratio * old.mean():
            return False
        shifts = np.sort(np.subtract.outer(new, old), axis=None)
        spread = np.sqrt(len(shifts) * (len(new) + len(old) + 1) / 12)
        rank = int(np.floor(len(shifts) / 2 + NormalDist().inv_cdf((1 - self.confidence) / 2) * spread))
        return bool(rank >= 0 and shifts[rank] > self.dead_band * abs(np.median(shifts)))


def tuned(splits: list[Split], most_false_fails: float) -> MannWhitney:
    """The settings that catch the most, among those that keep to the same false fails when polled."""
    choices = [
        MannWhitney(1 - doubt, ratio)
        for doubt in (0.1, 0.02, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8, 1e-10, 1e-13)
        for ratio in (TOLERATED, 1.35, 1.5, 2, 3, 5)
    ]
    false = {judge: np.mean(["fail" in judge(split) for split in splits]) for judge in choices}
    fitting = [judge for judge in choices if false[judge] <= max(most_false_fails, min(false.values()))]
    worse = [split.worse(factor) for split in splits for factor in (1.5, 2, 3)]
    return max(fitting, key=lambda judge: sum("fail" in judge(split) for split in worse))
