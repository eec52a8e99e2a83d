"""A simulated rollout: v1 of `cart` runs on two instances, and v2 joins them on a third."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from housecall.api.gating import gate

START = datetime(2026, 3, 1, 3, 0, tzinfo=UTC)
STEP, PAST, LENGTH = 15, 900, 600
BOUNDS = (0.025, 0.05, 0.1, 0.25, 0.5, 1.0, float("inf"))
SERVERS = (("cart-a", "v1"), ("cart-b", "v1"), ("cart-c", "v2"))


def at(seconds):
    return START + timedelta(seconds=float(seconds))


def between(first, last, inside, outside):
    return lambda second: inside if first <= second < last else outside


def _level(given, second):
    return given(second) if callable(given) else given


class Rollout:
    """Levels are numbers, or functions of the seconds since the start. `new` is v2's, where it differs."""

    def __init__(self, folder, seed=0, length=LENGTH, replaces=False):
        self.folder, self.length, self.replaces = folder, length, replaces
        self.rng = np.random.default_rng(seed)
        self.tables = {"metrics": [], "logs": [], "topology": [], "changes": []}
        self.release = {"service": "cart", "baseline": "v1", "canary": "v2", "started_at": START.isoformat()}

    def _servers(self, old, new):
        for instance, version in SERVERS:
            first, last = (0, self.length) if version == "v2" else (-PAST, -1 if self.replaces else self.length)
            level = old if version == "v1" or new is None else new
            yield {"instance": instance, "version": version}, range(first, last + 1, STEP), level

    def point(self, metric, second, value, service="cart", **labels):
        row = {"time": at(second), "service": service, "metric": metric, "value": float(value)}
        self.tables["metrics"].append(row | labels)

    def gauge(self, metric, old, new=None, noise=0.05, **labels):
        for server, seconds, level in self._servers(old, new):
            for second in seconds:
                self.point(metric, second, _level(level, second) * np.exp(noise * self.rng.normal()), **server | labels)
        return self

    def other(self, service, metric, level, noise=0.05, **labels):
        for second in range(-PAST, self.length + 1, STEP):
            self.point(metric, second, _level(level, second) * np.exp(noise * self.rng.normal()), service, **labels)
        return self

    def requests(self, failing=0.0, new=None, rate=20, new_rate=None, **labels):
        """Raw counters by status. As with real clients, that of failures has no series until the first one."""
        for server, seconds, share in self._servers(failing, new):
            totals, own = {"200": 0, "500": 0}, rate if server["version"] == "v1" or new_rate is None else new_rate
            for second in seconds:
                for status, count in totals.items():
                    if count or status == "200":
                        self.point("http_requests_total", second, count, status=status, **server | labels)
                served = self.rng.poisson(_level(own, second) * STEP)
                failed = self.rng.binomial(served, _level(share, second))
                totals = {"200": totals["200"] + served - failed, "500": totals["500"] + failed}
        return self

    def histogram(self, median, new=None):
        for server, seconds, level in self._servers(median, new):
            counts = np.zeros(len(BOUNDS))
            for second in seconds:
                for bound, count in zip(BOUNDS, counts, strict=True):
                    le = str(bound).replace("inf", "+Inf")
                    self.point("http_request_duration_seconds_bucket", second, count, le=le, **server)
                times = _level(level, second) * np.exp(0.4 * self.rng.normal(size=200))
                counts += (times[:, None] <= np.array(BOUNDS)).sum(axis=0)
        return self

    def healthy(self):
        return self.requests().gauge("latency_p95_seconds", 0.1)

    def log(self, message, instance, seconds, level="ERROR"):
        for second in seconds:
            row = {"time": at(second), "service": "cart", "level": level, "instance": instance}
            self.tables["logs"].append(row | {"message": message.format(second)})
        return self

    def drop(self, unwanted):
        self.tables["metrics"] = [row for row in self.tables["metrics"] if not unwanted(row)]
        return self

    def write(self):
        self.folder.mkdir(exist_ok=True)
        for name, rows in self.tables.items():
            if rows:
                pl.DataFrame(rows, infer_schema_length=None).write_parquet(self.folder / f"{name}.parquet")
        if self.release:
            (self.folder / "release.json").write_text(json.dumps(self.release))
        return self.folder

    def gate(self, **options):
        return gate(self.write(), **{"save": False, **options})


def skill(home, name, text, match="{scenes: [gate], services: cart}"):
    folder = home / "skills" / name
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: Tolerances.\n---\n")
    (folder / "skill.yaml").write_text(f"format: 1\nmatch: {match}\n{text}\n")


def statuses(report, *wanted):
    return {each.subject for each in report.comparisons if each.status in wanted}
