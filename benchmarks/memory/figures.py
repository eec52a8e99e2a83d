"""Success and steps for each arm, and paired intervals for their differences."""

from collections.abc import Sequence

import numpy as np

from benchmarks.memory.playing import Play
from benchmarks.memory.producers import MOST_STEPS
from benchmarks.resampling import interval_of_mean

LIMITS = (10, 15, 20, 30)  # the same episodes, had they been cut short
MEASURES = ("success", *(f"within_{limit}" for limit in LIMITS), "steps")
RESAMPLES = 10_000

Plays = Sequence[Sequence[Play]]


def by_game(plays: Plays) -> dict[str, np.ndarray]:
    """A lost game counts as all the steps there are."""
    won = np.array([[play.world.view.won for play in game] for game in plays])
    steps = np.array([[len(play.turns) for play in game] for game in plays])
    within = {f"within_{limit}": (won & (steps <= limit)).mean(axis=1) for limit in LIMITS}
    return {"success": won.mean(axis=1), **within, "steps": np.where(won, steps, MOST_STEPS).mean(axis=1)}


def summary(plays: Plays) -> dict[str, float]:
    measures = by_game(plays)
    splits = np.array([game[0].world.game.split for game in plays])
    by_split = {f"steps_{split}": measures["steps"][splits == split] for split in np.unique(splits)}
    return {name: round(float(values.mean()), 4) for name, values in (measures | by_split).items()}


def difference(plays: Plays, baseline: Plays) -> dict[str, dict[str, float]]:
    """With a 95% interval, by resampling games."""
    ours, theirs = by_game(plays), by_game(baseline)
    result = {}
    for name in ours:
        gains = ours[name] - theirs[name]
        low, high = interval_of_mean(gains, RESAMPLES)
        result[name] = {"mean": round(gains.mean(), 4), "low": round(low, 4), "high": round(high, 4)}
    return result
