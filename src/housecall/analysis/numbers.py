"""The few statistics that all analysis shares."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Amount = TypeVar("Amount", float, Array)

# A fact weaker than this is indistinguishable from noise, and is not reported.
FAINTEST = 0.05


def grade(amount: Amount, half: float | Array, steepness: int = 2) -> Amount:
    """Map an amount to 0..1, giving 0.5 at `half`. It never quite saturates, so the larger of two stays ahead."""
    ratio = (np.maximum(amount, 0) / half) ** steepness
    graded: Any = ratio / (1 + ratio)
    return cast(Amount, graded)


def quantiles(rows: Array, *shares: float) -> list[Array]:
    """Quantiles along the last axis, skipping NaN. `np.nanquantile` gives the same, but loops over rows in Python."""
    if rows.shape[-1] == 0:
        return [np.full(rows.shape[:-1], np.nan) for _ in shares]
    ordered = np.sort(rows, axis=-1)  # NaN sorts last
    last = np.maximum(np.isfinite(rows).sum(axis=-1, keepdims=True) - 1, 0)
    results = []
    for share in shares:
        place = last * share
        low = np.take_along_axis(ordered, np.floor(place).astype(np.intp), axis=-1)
        high = np.take_along_axis(ordered, np.ceil(place).astype(np.intp), axis=-1)
        results.append((low + (high - low) * (place % 1))[..., 0])
    return results


def median(rows: Array) -> Array:
    return quantiles(rows, 0.5)[0]


def mean(rows: Array) -> Array:
    """The mean along the last axis, skipping NaN; NaN, with no warning, where there is nothing."""
    count = np.isfinite(rows).sum(axis=-1)
    return np.where(count > 0, np.nansum(rows, axis=-1) / np.maximum(count, 1), np.nan)


def summed(rows: Array | Sequence[Array]) -> Array:
    """The sum of the rows; NaN only where every row is."""
    stacked = np.asarray(rows)
    return np.where(np.isfinite(stacked).any(axis=0), np.nansum(stacked, axis=0), np.nan)


def groups(keys: Sequence[Hashable]) -> list[list[int]]:
    """The positions of equal keys."""
    rows: dict[Hashable, list[int]] = defaultdict(list)
    for row, key in enumerate(keys):
        rows[key].append(row)
    return list(rows.values())
