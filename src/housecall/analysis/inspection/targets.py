"""Scrape targets that are down, probes that fail, and services that have stopped reporting."""

from collections import defaultdict

import numpy as np

from housecall.analysis.inspection.history import DAY, MINUTE, History
from housecall.analysis.inspection.risks import Key, Risk, Survey, key_of, measured, span, stated
from housecall.core.phrases import first_few
from housecall.core.times import minute_of

_STATES = {"up": "down", "probe_success": "failing"}
DEAD_SECONDS = 10 * MINUTE  # a restart or a rollout is over sooner
SILENT_SECONDS = 30 * MINUTE
FORGOTTEN_SECONDS = 3 * DAY  # a service that has been silent this long was retired
ESTABLISHED_SECONDS = 2 * DAY  # or a third of the data; what ran for less may be a job that has finished
REGULAR = 0.9  # of its time that a service must have reported for, or it is a job that comes and goes
ALL_DOWN, SOME_DOWN, SILENT = 0.8, 0.5, 0.45


def examine_targets(history: History, survey: Survey) -> None:
    targets: dict[Key, list[int]] = defaultdict(list)
    owned: dict[Key, list[int]] = defaultdict(list)
    for row, one in enumerate(history.series):
        owned[key_of("reporting", one, component=one.service)].append(row)
        if one.metric in _STATES and history.fresh[row]:
            subject = one.labels.get("instance", "probe") if one.metric == "probe_success" else ""
            targets[key_of("target", one, subject)].append(row)
    for key, rows in targets.items():
        outages = {row: _outage(history, row) for row in rows if history.latest[row] == 0}
        dead = [row for row, seconds in outages.items() if seconds >= DEAD_SECONDS or not _was_ever_up(history, row)]
        survey.risks += [_down(history, key, dead, rows, max(outages[row] for row in dead))] if dead else []
        survey.examined |= {key} if dead or not outages else set()
    for key, rows in owned.items() if history.fresh.any() else ():
        if history.fresh[rows].any():
            survey.examined.add(key)
        elif risk := _silent(history, key, rows):
            survey.risks.append(risk)


def _was_ever_up(history: History, row: int) -> bool:
    """A pod that is starting has not been up either, but it is newer than the data."""
    return bool((history.values[row] > 0).any() or history.seen[0][row] > 0)


def _outage(history: History, row: int) -> float:
    values = history.values[row]
    began = np.flatnonzero(values > 0).max(initial=-1) + 1
    return float((history.seen[1][row] - began - np.isfinite(values[began:]).argmax()) * history.step)


def _down(history: History, key: Key, dead: list[int], rows: list[int], seconds: float) -> Risk:
    first = history.series[dead[0]]
    names = [history.series[row].labels.get("instance", key.component) for row in dead]
    fact = stated(
        key,
        "target",
        first.metric,
        f"{len(dead)} of {len(rows)}" + f" ({first_few(names, 2)})" * ("instance" in first.labels),
        "1",
        ALL_DOWN if len(dead) == len(rows) else SOME_DOWN,
        [measured(history, row, _outage(history, row), f"0 for {span(_outage(history, row))}") for row in dead[:3]],
        history.last(seconds).start,
        state=_STATES[first.metric],
        period=span(seconds),
    )
    return Risk(key, fact, len(dead), first.selector, cause=_STATES[first.metric])


def _silent(history: History, key: Key, rows: list[int]) -> Risk | None:
    row = max(rows, key=lambda row: history.seen[1][row])
    reported = np.flatnonzero(np.isfinite(history.values[rows]).any(axis=0))
    if len(reported) < 2:
        return None
    seconds, lived = (history.width - 1 - reported[-1]) * history.step, reported[-1] - reported[0] + 1
    regular = len(reported) * np.median(np.diff(reported)) >= REGULAR * lived
    established = lived >= min(history.width / 3, history.columns(ESTABLISHED_SECONDS))
    if not (regular and established) or not SILENT_SECONDS <= seconds <= FORGOTTEN_SECONDS:
        return None
    last = history.time(reported[-1])
    detail = f"The last sample of any of its {len(rows)} series is from {minute_of(last)}; other services go on"
    evidence = [measured(history, row, 2 * seconds, detail)]
    metric = history.series[row].metric
    fact = stated(
        key, "target", metric, "no samples", "samples", SILENT, evidence, last, state="silent", period=span(seconds)
    )
    return Risk(key, fact, 1, cause="silent")
