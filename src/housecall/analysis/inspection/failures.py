"""The share of each service's requests that fail, from a ratio, or from counts of failures and of all."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from housecall.analysis.inspection.history import History, highest
from housecall.analysis.inspection.risks import Key, key_of
from housecall.analysis.metrics import measures
from housecall.analysis.metrics.series import STATUS_LABEL, Series, failing_labels
from housecall.analysis.numbers import Array, mean, summed

_REQUESTS = re.compile(r"\b(requests?|reqs?|rps|qps|calls|invocations|handled|responses?|count)\b")
_NOT_REQUESTS = re.compile(r"\b(4 ?xx|memory|disk|network|node|page|budget|scrape|sd|config|reload|jobs?|gc|logs?)\b")


@dataclass(frozen=True)
class Failures:
    key: Key
    rows: tuple[int, ...]  # the series that it came from, the one that counts failures first
    shares: Array
    weights: Array  # requests a second, where that is known
    counted: bool  # whether it is known
    pooled: int  # how many series of failures, or of their share, it takes together

    @property
    def basis(self) -> str:
        """Evidence cites one series, whose own numbers are not those of all together."""
        return f" (over {self.pooled} series, of which this is the worst)" * (self.pooled > 1)

    def share(self, columns: int) -> float:
        """Of the last columns, weighted by traffic, so that one failure at a quiet hour is not an hour of failures."""
        shares, weights = self.shares[-columns:], self.weights[-columns:]
        known = np.isfinite(shares)
        total = float(weights[known].sum())
        return float(shares[known] @ weights[known]) / total if total > 0 else np.nan


def find_failures(history: History) -> list[Failures]:
    by_key: dict[Key, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, one in enumerate(history.series):
        named = one.measure in (measures.ERRORS, measures.SUCCESS, measures.TRAFFIC)
        if named and not _NOT_REQUESTS.search(measures.words(one.metric)):
            by_key[key_of("errors", one)][one.metric].append(row)
    current = {key: own for key, own in by_key.items() if any(history.fresh[rows].any() for rows in own.values())}
    return [found for key, own in current.items() if (found := _of_service(history, key, own))]


def _of_service(history: History, key: Key, metrics: dict[str, list[int]]) -> Failures | None:
    first = {metric: history.series[rows[0]] for metric, rows in metrics.items()}
    traffic = [
        metric
        for metric, one in first.items()
        if one.measure is measures.TRAFFIC and _REQUESTS.search(measures.words(metric))
    ]
    for metric in traffic:
        rows = metrics[metric]
        if any(STATUS_LABEL.search(label) for row in rows for label in history.series[row].labels):
            failing = [row for row in rows if failing_labels(history.series[row].labels)]
            return _counted(history, key, failing, rows)
    for metric, one in first.items():
        if one.measure is measures.TRAFFIC:
            continue
        rows, words = metrics[metric], set(measures.words(metric).split())
        nearest = max(traffic, key=lambda other: len(words & set(measures.words(other).split())), default=None)
        total = metrics[nearest] if nearest else []
        if whole := _whole(one, history.values[rows]):
            if history.fresh[rows].any():
                return _from_shares(history, key, rows, total, whole)
        elif nearest and one.measure is measures.ERRORS and _per_second(one) == _per_second(first[nearest]):
            return _counted(history, key, rows, total)
    return None


def _per_second(series: Series) -> bool:
    return bool(series.derived or re.search(r"\b(rate|per second|[rq]ps)\b", measures.words(series.metric)))


def _whole(series: Series, values: Array) -> float | None:
    """1 or 100 for a share. An `error_rate` that never passes 1 is taken for one."""
    top = float(highest(values.ravel()))
    if series.derived or not top <= 100:
        return None
    if series.measure is measures.SUCCESS:  # one that has never left 0 is not being measured
        return None if top <= 0 else 100 if top > 1.5 else 1
    if measures.is_percent(series.metric):
        return 100
    called_rate = re.search(r"\b(errors?|failures?) rate\b", measures.words(series.metric))
    return 1 if top <= 1 and (measures.is_ratio(series.metric) or called_rate) else None


def _counted(history: History, key: Key, failing: list[int], every: list[int]) -> Failures:
    total = summed(history.values[every])
    shares = np.minimum(np.nansum(history.values[failing], axis=0) / np.where(total > 0, total, np.nan), 1)
    worst = sorted(failing, key=lambda row: -np.nansum(history.values[row]))[:1]
    rest = [row for row in every if row not in failing][:1]
    return Failures(key, (*worst, *rest), shares, total, _per_second(history.series[every[0]]), len(failing))


def _from_shares(history: History, key: Key, rows: list[int], every: list[int], whole: float) -> Failures:
    shares = history.values[rows] / whole
    shares = 1 - shares if history.series[rows[0]].measure is measures.SUCCESS else shares
    labels = [history.series[row].labels for row in rows]
    twins = [next((row for row in every if history.series[row].labels == own), None) for own in labels]
    worst = rows[int(np.nansum(shares, axis=1).argmax())]
    if None in twins or not history.fresh[every].any():
        return Failures(key, (worst,), mean(shares.T), np.ones(history.width), counted=False, pooled=len(rows))
    weights = np.where(np.isfinite(shares), history.values[[twin for twin in twins if twin is not None]], np.nan)
    total = summed(weights)
    pooled = np.nansum(shares * weights, axis=0) / np.where(total > 0, total, np.nan)
    return Failures(key, (worst,), pooled, total, _per_second(history.series[every[0]]), len(rows))
