"""What PromQL would work out from sums that several rows share. Done here, the server reads their samples once."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from housecall.signals.live.prometheus.api import Series

Array = NDArray[np.float64]


def share(parts: Sequence[Series], wholes: Sequence[Series]) -> list[Series]:
    """`(parts or 0 * wholes) / wholes`."""
    by_labels = {frozenset(each.labels.items()): each for each in parts}
    found = []
    for whole in wholes:
        part, busy = by_labels.get(frozenset(whole.labels.items())), whole.values != 0
        values = np.zeros(len(whole.times))
        if part:
            _, own, shared = np.intersect1d(part.times, whole.times, return_indices=True)
            values[shared] = part.values[own]
        if busy.any():
            found.append(Series(whole.labels, whole.times[busy], values[busy] / whole.values[busy]))
    return found


def quantile(rank: float, buckets: Sequence[Series]) -> list[Series]:
    """`histogram_quantile(rank, buckets)`."""
    histograms: dict[tuple[tuple[str, str], ...], list[tuple[float, Series]]] = defaultdict(list)
    for each in buckets:
        try:
            bound = float(each.labels.get("le", ""))
        except ValueError:
            continue
        histograms[tuple(sorted(pair for pair in each.labels.items() if pair[0] != "le"))].append((bound, each))
    found = []
    for labels, own in sorted(histograms.items()):
        bounds = np.unique([bound for bound, _ in own])
        times = np.unique(np.concatenate([each.times for _, each in own]))
        counts = np.zeros((len(bounds), len(times)))
        present = np.zeros(counts.shape, bool)
        for bound, each in own:  # "1" and "1.0" are one bucket, and both occur around an upgrade to version 3
            cells = bounds.searchsorted(bound), times.searchsorted(each.times)
            counts[cells] += each.values
            present[cells] = True
        values = _interpolated(rank, bounds, counts, present)
        if (known := np.isfinite(values)).any():
            found.append(Series(dict(labels), times[known], values[known]))
    return found


def _interpolated(rank: float, bounds: Array, counts: Array, present: NDArray[np.bool_]) -> Array:
    """A row for each bucket and a column for each time. A release may change the buckets, so any may be absent."""
    times = np.arange(counts.shape[1])
    counts = np.maximum.accumulate(counts)  # a scrape can catch a histogram halfway through an update
    wanted = rank * counts[-1]
    upper = np.argmax(present & (counts >= wanted), axis=0)
    lower = np.where(present & (np.arange(len(bounds))[:, None] < upper), np.arange(len(bounds))[:, None], -1).max(0)
    start, below = np.where(lower < 0, 0, bounds[lower]), np.where(lower < 0, 0, counts[lower, times])
    end = bounds[upper]
    with np.errstate(all="ignore"):
        within = start + (end - start) * ((wanted - below) / (counts[upper, times] - below))
    values = np.select([np.isinf(end), (lower < 0) & (end <= 0)], [start, end], within)
    return np.where(np.isposinf(bounds[-1]) & present[-1] & (present.sum(0) > 1) & (wanted > 0), values, np.nan)
