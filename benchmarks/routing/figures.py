"""Means and paired differences, with 95% intervals."""

import numpy as np

from benchmarks.resampling import interval_of_mean


def interval(values: np.ndarray) -> dict[str, float]:
    """By resampling the questions of all seeds together."""
    low, high = interval_of_mean(values)
    return {"mean": round(float(values.mean()), 4), "low": round(low, 4), "high": round(high, 4)}


def utility(results: list[np.ndarray], cost_weight: float) -> np.ndarray:
    """`results` has an array for each seed, with a row for each question: its score, then its cost."""
    joined = np.concatenate(results)
    return joined[:, 0] - cost_weight * joined[:, 1]


def summary(results: list[np.ndarray], cost_weight: float) -> dict:
    joined = np.concatenate(results)
    return {
        "accuracy": round(float(joined[:, 0].mean()), 4),
        "dollars_per_1000": round(1000 * float(joined[:, 1].mean()), 3),
        "utility": interval(utility(results, cost_weight)),
    }


def difference(ours: list[np.ndarray], theirs: list[np.ndarray], cost_weight: float) -> dict:
    """In utility. At a cost weight of 0 that is accuracy."""
    by_seed = [utility([a], cost_weight) - utility([b], cost_weight) for a, b in zip(ours, theirs, strict=True)]
    return interval(np.concatenate(by_seed)) | {"by_seed": [round(float(each.mean()), 4) for each in by_seed]}
