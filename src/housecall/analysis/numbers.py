"""The few statistics that all analysis shares."""

from typing import Any, TypeVar, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

Array = NDArray[Any]
Amount = TypeVar("Amount", float, Array, pl.Expr)

# A fact weaker than this is indistinguishable from noise, and is not reported.
FAINTEST = 0.05


def grade(amount: Amount, half: float | Array | pl.Expr, steepness: int = 2) -> Amount:
    """Map an amount to 0..1, giving 0.5 at `half`. It never quite saturates, so the larger of two stays ahead."""
    ratio = ((amount + abs(amount)) / 2 / half) ** steepness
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


def _deviance(seen: pl.Expr, expected: pl.Expr) -> pl.Expr:
    return pl.when(seen > 0).then(2 * seen * (seen / expected).log()).otherwise(0.0)


def share_rise(hits_before: pl.Expr, before: pl.Expr, hits_after: pl.Expr, after: pl.Expr) -> pl.Expr:
    """By how many standard errors a share rose: the signed root of a G-test, which holds up on small counts."""
    hits_before, before, hits_after, after = (n.cast(pl.Float64) for n in (hits_before, before, hits_after, after))
    pooled = (hits_before + hits_after) / (before + after)
    deviance = sum(
        (_deviance(hits, total * pooled) + _deviance(total - hits, total * (1 - pooled)))
        for hits, total in ((hits_before, before), (hits_after, after))
    )
    assert isinstance(deviance, pl.Expr)
    return (deviance.clip(0).sqrt() * (hits_after * before - hits_before * after).sign()).fill_nan(0)


def rate_rise(before: pl.Expr, seconds_before: pl.Expr, after: pl.Expr, seconds_after: pl.Expr) -> pl.Expr:
    """The same test for counts over two stretches of time."""
    before, after = before.cast(pl.Float64), after.cast(pl.Float64)
    pooled = (before + after) / (seconds_before + seconds_after)
    deviance = _deviance(before, seconds_before * pooled) + _deviance(after, seconds_after * pooled)
    return (deviance.clip(0).sqrt() * (after * seconds_before - before * seconds_after).sign()).fill_nan(0)
