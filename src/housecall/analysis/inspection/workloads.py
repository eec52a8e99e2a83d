"""Restart loops and single replicas, as metrics show them."""

import re
from collections import defaultdict
from functools import lru_cache

import numpy as np

from housecall.analysis.inspection.history import DAY, HOUR, MINUTE, History, held, highest
from housecall.analysis.inspection.risks import Key, Risk, Survey, between, key_of, measured, span, stated
from housecall.analysis.metrics.measures import words
from housecall.analysis.numbers import Array
from housecall.core.facts import Evidence

# Each window, the last part of it that must hold a restart, and the strength by the restarts of one replica.
LOOPS = (
    (HOUR, HOUR, ((2, 0.1), (3, 0.5), (6, 0.75), (12, 0.9))),
    (DAY, 8 * HOUR, ((3, 0.1), (4, 0.3), (8, 0.5), (48, 0.7))),
)
DEGRADED_SECONDS = 15 * MINUTE  # a rollout is over sooner
SINGLE, ONE_LEFT, NONE_LEFT = 0.3, 0.55, 0.9


def examine_restarts(history: History, survey: Survey) -> set[int]:
    """Returns the rows that count restarts."""
    rows = {row for row, one in enumerate(history.series) if _restart_form(one.metric)}
    for row in sorted(row for row in rows if history.fresh[row]):
        series, restarts = history.series[row], _restarts(history, row)
        key = key_of("restarts", series)
        about = "About " * (_restart_form(series.metric) == "rate")  # a server's rate is extrapolated
        if history.seen[2][row] > 1:
            survey.examined.add(key)
        for seconds, lately, anchors in LOOPS:
            count = round(float(restarts[-history.columns(seconds) :].sum()))
            if count >= anchors[0][0] and restarts[-history.columns(lately) :].any():
                lasted = min(seconds, (history.width - 1) * history.step)
                evidence = measured(history, row, lasted, f"{about}{count} restarts in the last {span(lasted)}")
                survey.risks.append(looping(key, series.metric, count, lasted, between(count, *anchors), evidence))
    return rows


def looping(key: Key, field: str, count: int, seconds: float | None, strength: float, evidence: Evidence) -> Risk:
    period = span(seconds) if seconds else "its pod's life"
    fact = stated(key, "restarts", field, str(count), "0", strength, [evidence], period=period)
    return Risk(key, fact, max(count * HOUR / max(seconds or 0, HOUR), 1), evidence.query)


@lru_cache(maxsize=65536)
def _restart_form(metric: str) -> str:
    name = words(metric)
    if name.endswith("restart rate"):
        return "rate"
    if re.search(r"\brestarts?\b", name) and not re.search(r"\b(policy|time|timestamp|seconds|info)\b", name):
        return "rate" if name.endswith("rate") else "count"
    if re.search(r"\bup ?time( (seconds|secs?|s|ms|milliseconds|minutes))?( total)?$", name):
        return "uptime"
    return "start" if name == "process start time seconds" else ""


def _restarts(history: History, row: int) -> Array:
    """How many there were in each column."""
    series, values = history.series[row], history.values[row]
    if series.derived or _restart_form(series.metric) == "rate":
        # A rate across a gap is spread over all of the gap.
        return np.asarray(
            np.nan_to_num(held(values[::-1])[::-1]) * (np.arange(len(values)) > history.seen[0][row]) * history.step
        )
    rises = np.nan_to_num(np.diff(held(values), prepend=np.nan))
    if (form := _restart_form(series.metric)) in ("start", "uptime"):
        # Start times are derived from the boot time, and jitter. An uptime that does not climb is an availability.
        climbs = (rises > 0).sum() > (rises <= 0).sum()
        began = rises > MINUTE / 2 if form == "start" else (-rises > held(values)) & climbs
        return np.asarray(began & ~np.r_[False, began[:-1]] if history.step > MINUTE else began, dtype=float)
    # A count that keeps falling back is of each interval's own restarts, and no running total.
    return np.asarray(np.nan_to_num(values) if 3 * (rises < 0).sum() > (rises > 0).sum() > 2 else np.maximum(rises, 0))


def examine_replicas(history: History, survey: Survey) -> set[int]:
    """Returns the rows that count replicas."""
    counts: dict[Key, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, one in enumerate(history.series):
        if (form := _replica_form(one.metric)) and history.fresh[row]:
            counts[key_of("replicas", one)][form].append(row)
    for key, rows in counts.items():
        survey.examined.add(key)
        desired, ready = rows["desired"], rows["ready"]
        wanted = sum(history.latest[row] for row in _one_metric(history, desired or ready))
        counted = _one_metric(history, ready)
        recent = highest(history.values[counted, -history.columns(DEGRADED_SECONDS) :])
        serving = np.fmax(recent, history.latest[counted]).sum() if ready else wanted  # a late sample is no zero
        # With no desired count, one that was higher today is an autoscaler at its floor.
        if not desired and highest(history.values[ready[0], -history.columns(DAY) :]) > 1:
            continue
        evidence = [
            measured(history, own[0], DEGRADED_SECONDS, f"{amount:g} {form}")
            for own, amount, form in ((ready, serving, "ready at most"), (desired, wanted, "desired"))
            if own
        ]
        if risk := exposed(key, history.series[(desired or ready)[0]].metric, round(wanted), round(serving), evidence):
            survey.risks.append(risk)
    return {row for rows in counts.values() for own in rows.values() for row in own}


def exposed(key: Key, field: str, desired: int, ready: int, evidence: list[Evidence]) -> Risk | None:
    if not desired or (ready > 1 and desired > 1):
        return None
    state = "single" if desired == 1 and ready else "degraded"
    strength = SINGLE if state == "single" else ONE_LEFT if ready else NONE_LEFT
    fact = stated(key, "replicas", field, str(ready), str(desired), strength, evidence, state=state)
    return Risk(key, fact, 1, cause=state if state == "single" else "")


def _one_metric(history: History, rows: list[int]) -> list[int]:
    """Available and ready replicas are the same ones, counted twice."""
    return [row for row in rows if history.series[row].metric == history.series[rows[0]].metric]


@lru_cache(maxsize=65536)
def _replica_form(metric: str) -> str:
    name = words(metric)
    if not re.search(
        r"\breplicas?\b|(healthy host|(desired|running) task) count|group (desired capacity|in service)", name
    ):
        return ""
    others = r"unavailable|updated|current|min|max|lag|un healthy|unhealthy|replicaset|horizontalpodautoscaler|hpa"
    if re.search(rf"\b({others}|terminating|seconds|bytes|kafka|redis|partition)\b|status replicas$", name):
        return ""
    if re.search(r"\b(available|ready|healthy|running|in service)\b", name):
        return "ready"
    return "desired" if re.search(r"\b(spec|desired)\b|replicas$|replica count$", name) else ""
