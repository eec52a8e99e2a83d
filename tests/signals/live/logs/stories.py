"""Half an hour of logs, with trouble from minute 20, and the ways of putting them in each store."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np

START = datetime(2025, 3, 1, 3, 0, tzinfo=UTC)
ONSET, END = 1200, 1800


def at(seconds):
    return START + timedelta(seconds=float(seconds))


def nanos(seconds):
    return int(START.timestamp()) * 10**9 + round(seconds * 10**6) * 1000


def lines(service, count, message, level="info", since=0, until=END, seed=0):
    """At random whole milliseconds. `{}` in the message is a number that differs from line to line."""
    seconds = np.random.default_rng([seed, count]).integers(since * 1000, until * 1000, count) / 1000
    return [(second, service, level, message.format(number)) for number, second in enumerate(sorted(seconds.tolist()))]


def healthy():
    """Loud, with routine errors, some of them too many for a small cap, and lines that only look like trouble."""
    return [
        *lines("web", 9000, "rendered page {}"),
        *lines("web", 300, "rendered the error page for user {}"),
        *lines("web", 240, "card {} was declined", "error"),
        *lines("search", 6000, "shard {} has a stale copy", "error"),
        *lines("cart", 3000, "added item {}"),
        *lines("cart", 60, "slow write {}", "warn"),
        *lines("mail", 90, "sent mail {}"),
    ]


def changes(report):
    """What a report holds to be new, gone or surging, with any strength to speak of."""
    return [fact for fact in report.facts if fact.strength >= 0.3 and fact.kind != "log.standing"]


def as_json(story):
    return [
        {"time": at(second).isoformat(), "service": service, "level": level, "message": message}
        for second, service, level, message in sorted(story)
    ]


def in_files(folder, story):
    for service in {line[1] for line in story}:
        own = as_json(line for line in story if line[1] == service)
        (folder / f"{service}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in own))
    return {"type": "log-files", "paths": str(folder / "*.jsonl")}


def for_loki(story):
    return [
        {"at": nanos(second), "line": f"{level.upper()} {message}", "app": service}
        for second, service, level, message in story
    ]
