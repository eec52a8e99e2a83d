"""What an inspection's analysis hands over: facts with an identity, and what it was able to look at."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from housecall.analysis.inspection.history import History, blocks, highest, lowest
from housecall.analysis.metrics.series import Series
from housecall.analysis.numbers import Array, mean
from housecall.core.facts import Evidence, Fact
from housecall.core.inspection import Due, Outlook, Points
from housecall.core.times import duration

ANY = "*"  # as a subject: all that the component has of the topic
DRAWN_POINTS = 360
WORTH_TELLING = 0.2  # the strength at which the built-in Skills open a finding
_GENERATED = re.compile(r"-[bcdfghj-np-tv-z2-9]{5}$")  # a pod's name, which its successor will not have


class Key(NamedTuple):
    """What a finding is about. It holds no time and no amount, so it stays the same while the trouble lasts."""

    topic: str
    namespace: str
    component: str
    subject: str = ""


@dataclass(frozen=True)
class Risk:
    key: Key
    fact: Fact
    size: float  # how bad, on a scale on which twice as much is materially worse
    witness: str = ""  # the series or log that shows it
    due: Due | None = None
    draw: Callable[[], Outlook] | None = None
    cause: str = ""  # when many risks of a topic share this, they are one finding
    limited: bool = False  # whether it rests on a limit, without which nothing can show that it is over


@dataclass
class Survey:
    risks: list[Risk] = field(default_factory=list)
    examined: set[Key] = field(default_factory=set)  # judged on current data, whether or not anything was wrong
    limited: set[Key] = field(default_factory=set)  # those of them whose limit was known
    witnesses: set[str] = field(default_factory=set)  # the logs that lack no error, whatever others do
    notes: list[str] = field(default_factory=list)
    stale: bool = False  # whether the metrics end well before now, and so prove nothing about it


def key_of(topic: str, series: Series, subject: str = "", component: str = "") -> Key:
    component = component or series.component
    namespace = "" if component.startswith("node/") else series.labels.get("namespace", "")
    return Key(topic, namespace, component, subject)


def stated(
    key: Key,
    kind: str,
    field: str,
    observed: str,
    expected: str,
    strength: float,
    evidence: Iterable[Evidence],
    since: datetime | None = None,
    **details: str,
) -> Fact:
    return Fact(
        component=key.component,
        role="symptom" if kind in ("latency", "errors", "budget", "log", "anomaly") else "origin",
        kind=f"risk.{kind}",
        field=field,
        observed=observed,
        expected=expected,
        evidence=tuple(evidence),
        strength=round(strength, 3),
        since=since,
        details={"namespace": key.namespace, "subject": key.subject, **details},
    )


def measured(history: History, row: int, seconds: float, detail: str) -> Evidence:
    return Evidence(source="metrics", query=history.series[row].selector, detail=detail, window=history.last(seconds))


def most_telling(risks: Iterable[Risk | None]) -> list[Risk]:
    """Of several readings of one series, the first that would open a finding, or else the first. There may be none."""
    return sorted(filter(None, risks), key=lambda risk: risk.fact.strength < WORTH_TELLING)[:1]


def between(amount: float, *anchors: tuple[float, float]) -> float:
    """A strength, read off a line through pairs of amount and strength."""
    amounts, strengths = np.array(anchors).T
    return float(np.interp(amount, amounts, strengths))


def host_of(series: Series) -> str:
    """The machine, unless the component already says which, or it is a pod that will be replaced."""
    labels = series.labels
    host = next(filter(None, map(labels.get, ("pod", "host", "hostname", "node", "instance", "InstanceId"))), "")
    own = series.service.startswith("node/") or host == series.service
    return "" if own or _GENERATED.search(host) else host


def thinned(history: History, values: Array, *, peaks: bool = True) -> Points:
    """Few enough points to draw. With `peaks`, each stands for the sample furthest out, so that no spike is lost."""
    values = values[int(np.isfinite(values).argmax()) :]
    size = -(-len(values) // DRAWN_POINTS)
    parts = blocks(values[None], size)[0]
    drawn = mean(parts)
    if peaks:
        high, low, around = highest(parts), lowest(parts), np.r_[drawn[0], drawn[:-1]]
        drawn = np.where(around - low > high - around, low, high)
    ends = history.width - 1 - size * np.arange(len(drawn))[::-1]
    return tuple((history.time(end), float(f"{one:.5g}")) for end, one in zip(ends, drawn, strict=True) if one == one)


def span(seconds: float) -> str:
    return duration(timedelta(seconds=float(seconds)), tenths=True)
