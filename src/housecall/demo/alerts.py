"""The shop's alerting rules. They see only what was scraped, and know nothing of what was broken."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from housecall.demo.layout import FRONT_DOOR
from housecall.demo.series import derive

WINDOW = 3  # scrapes that a rule looks back over: about seventy requests at the front door
HOLD = 3  # evaluations in a row that must break the threshold, so that one hiccup pages nobody


@dataclass(frozen=True)
class Rule:
    name: str
    metric: str
    above: float
    summary: str
    service: str | None = None  # None watches them all


# Each threshold is at least about twice what the healthy shop shows.
RULES = (
    Rule("HighLatency", "latency_p95_seconds", 0.3, "p95 latency of {service} is above 300 ms", FRONT_DOOR),
    Rule("HighErrorRate", "error_ratio", 0.03, "More than 3% of requests to {service} fail", FRONT_DOOR),
    Rule("HighCpu", "cpu_cores", 0.25, "{service} uses more than a quarter of a core"),
    Rule("HighMemory", "memory_bytes", 64 * 2**20, "{service} holds more than 64 MiB"),
)
# For the scalable shop, whose work is slower and whose callers hide errors by trying again.
SCALABLE_RULES = (
    Rule("HighLatency", "latency_p50_seconds", 1.25, "Half of the requests to {service} take over 1.25 s"),
    Rule("HighErrorRate", "error_ratio", 0.1, "More than 10% of requests to {service} fail"),
    Rule("QueueBacklog", "queue_depth", 6, "Requests queue up in {service}"),
    *RULES[2:],
)


@dataclass(frozen=True)
class Firing:
    rule: Rule
    service: str
    since: datetime
    until: datetime | None = None

    @property
    def summary(self) -> str:
        return self.rule.summary.format(service=self.service)


def evaluate(samples: pl.DataFrame, rules: Sequence[Rule] = RULES) -> list[Firing]:
    """The alerts that fired, earliest first. One that has fired keeps firing to the end of the recording."""
    metrics = derive(samples, WINDOW)
    fired = []
    for rule in rules:
        watched = metrics.filter(metric=rule.metric, **({"service": rule.service} if rule.service else {}))
        held = watched.filter(pl.col("value").rolling_min(HOLD).over("instance") > rule.above)
        fired += [Firing(rule, *first) for first in held.group_by("service").agg(pl.col("time").min()).rows()]
    return sorted(fired, key=lambda firing: firing.since)


def webhook(fired: Sequence[Firing]) -> dict[str, object]:
    """The body that Alertmanager would post for these alerts, grouped by job."""
    group = {"job": "shop"}
    labels = [{"alertname": each.rule.name, "service": each.service, "severity": "critical", **group} for each in fired]
    annotations = [{"summary": each.summary} for each in fired]
    return {
        "version": "4",
        "groupKey": '{}:{job="shop"}',
        "truncatedAlerts": 0,
        "status": "resolved" if all(each.until for each in fired) else "firing",
        "receiver": "housecall",
        "groupLabels": group,
        "commonLabels": _common(labels),
        "commonAnnotations": _common(annotations),
        "externalURL": "",
        "alerts": [
            {
                "status": "resolved" if firing.until else "firing",
                "labels": its_labels,
                "annotations": its_annotations,
                "startsAt": _stamp(firing.since),
                "endsAt": _stamp(firing.until) if firing.until else "0001-01-01T00:00:00Z",
                "generatorURL": "",
                "fingerprint": hashlib.sha256(json.dumps(its_labels).encode()).hexdigest()[:16],
            }
            for firing, its_labels, its_annotations in zip(fired, labels, annotations, strict=True)
        ],
    }


def _stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _common(sets: list[dict[str, str]]) -> dict[str, str]:
    return {key: value for key, value in sets[0].items() if all(other[key] == value for other in sets)}
