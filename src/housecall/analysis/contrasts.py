"""Whether a count changed between the baseline and the incident.

Both tests are the signed root of a G-test, which reads as standard errors and holds up on small counts. Each takes
a table with the columns `hits_before`, `before`, `hits_now` and `now`, and returns strengths.
"""

import numpy as np
import polars as pl

from housecall.analysis.numbers import Array, grade


def tally(hit: pl.Expr) -> dict[str, pl.Expr]:
    """The four columns, as aggregations over rows that have `after`."""
    after = pl.col("after")
    return {
        "before": (~after).sum(),
        "now": after.sum(),
        "hits_before": (hit & ~after).sum(),
        "hits_now": (hit & after).sum(),
    }


def share_rise(table: pl.DataFrame, notable_sigmas: float, notable_rise: float) -> Array:
    """For hits among trials."""
    hits_before, before, hits_now, now = _columns(table)
    pooled = (hits_before + hits_now) / (before + now)
    deviance = sum(
        _deviance(hits, trials * pooled) + _deviance(trials - hits, trials * (1 - pooled))
        for hits, trials in ((hits_before, before), (hits_now, now))
    )
    sigmas = np.sqrt(np.maximum(deviance, 0))
    return np.asarray(grade(sigmas, notable_sigmas, 3) * grade(hits_now / now - hits_before / before, notable_rise))


def rate_change(table: pl.DataFrame, notable_sigmas: float, notable_factor: float) -> Array:
    """For hits over an exposure, such as seconds, in either direction."""
    hits_before, before, hits_now, now = _columns(table)
    pooled = (hits_before + hits_now) / (before + now)
    sigmas = np.sqrt(np.maximum(_deviance(hits_before, before * pooled) + _deviance(hits_now, now * pooled), 0))
    factor = (hits_now + 0.5) / (hits_before / before * now + 0.5)
    return np.asarray(grade(sigmas, notable_sigmas, 3) * grade(np.abs(np.log(factor)), np.log(notable_factor)))


def _columns(table: pl.DataFrame) -> list[Array]:
    return [table[name].to_numpy().astype(float) for name in ("hits_before", "before", "hits_now", "now")]


def _deviance(seen: Array, expected: Array) -> Array:
    return np.asarray(2 * seen * np.log(np.where(seen > 0, seen, 1) / np.where(expected > 0, expected, 1)))
