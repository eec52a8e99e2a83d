"""Which samples are the new version's, and which it is compared with."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from housecall.analysis.metrics.grid import Grid
from housecall.analysis.numbers import Array
from housecall.analysis.releases.tracks import instance_of
from housecall.core.events import Release

# mixed: the series does not tell the versions apart. other: a third version.
Side = Literal["canary", "baseline", "mixed", "other"]
Server = tuple[str, str]  # instance and version, either of which may be empty


def versions_in(own: pl.DataFrame) -> dict[str, datetime]:
    """Each version of a service, with its first sample's time, oldest first."""
    if "version" not in own.columns:
        return {}
    named = own.filter(pl.col("version") != "")
    return dict(named.group_by("version").agg(pl.min("time")).sort("time", "version").rows())


def complete(release: Release, versions: dict[str, datetime]) -> Release:
    """Fill in what the user left out and the data shows: the one version that is new, and when it came."""
    canary = release.canary
    if canary is None and versions:
        since = release.started_at or min(versions.values()) + timedelta(microseconds=1)
        new = [name for name, first in versions.items() if first >= since and name != release.baseline]
        others = [name for name in versions if name != release.baseline]
        if release.baseline in versions and len(others) == 1:
            canary = others[0]
        elif len(versions) > 1 and not release.baseline and new:
            canary = new[-1]
        elif release.baseline and len(new) == 1:
            canary = new[0]
    older = [name for name in versions if name != canary]
    baseline = release.baseline or (older[0] if canary and len(older) == 1 else None)
    started_at = release.started_at or versions.get(canary or "")
    return Release(service=release.service, baseline=baseline, canary=canary, started_at=started_at)


@dataclass(frozen=True)
class Sides:
    release: Release
    start: datetime
    grid: Grid
    warm_up: timedelta
    versions: dict[str, str] = field(default_factory=dict)  # of each instance
    births: dict[Server, float] = field(default_factory=dict)  # seconds since the start, of those that came after it

    @classmethod
    def of(cls, release: Release, start: datetime, grid: Grid, warm_up: timedelta) -> "Sides":
        sides = cls(release, start, grid, warm_up)
        firsts: dict[Server, float] = {}
        times = sides.seconds[np.isfinite(grid.values).argmax(axis=1)]
        for key, first in zip(grid.keys.iter_rows(named=True), times, strict=True):
            labels = {name: value for name, value in key.items() if value}
            if labels["service"] != release.service:
                continue
            if (instance := instance_of(labels)) and "version" in labels:
                known = sides.versions.setdefault(instance, labels["version"])
                sides.versions[instance] = known if known == labels["version"] else ""  # upgraded in place
            firsts[_server(labels)] = min(first, firsts.get(_server(labels), first))
        sides.births.update({server: first for server, first in firsts.items() if first >= 0})
        return sides

    @cached_property
    def seconds(self) -> Array:
        return np.asarray(self.grid.times / 1e6 - self.start.timestamp())

    @cached_property
    def before(self) -> Array:
        return self.seconds < 0

    @property
    def arrival(self) -> float:
        """The seconds from the start to the canary's first sample."""
        return min((born for (_, version), born in self.births.items() if version == self.release.canary), default=0.0)

    def side(self, labels: dict[str, str]) -> Side:
        version = labels.get("version") or self.versions.get(instance_of(labels))
        if not version or self.release.canary is None:
            return "mixed"
        if version == self.release.canary:
            return "canary"
        return "baseline" if self.release.baseline in (None, version) else "other"

    def is_new(self, labels: dict[str, str]) -> bool:
        return _server(labels) in self.births

    def settled(self, labels: dict[str, str] | None = None) -> Array:
        """Where an instance is past its warm-up, which counts from its first sample, or else from the start."""
        born = self.births.get(_server(labels)) if labels else None
        slack = 0 if born is None else self.grid.step.total_seconds() / 2  # samples jitter
        return np.asarray(self.seconds >= max((born or 0) + self.warm_up.total_seconds() - slack, 0))


def _server(labels: dict[str, str]) -> Server:
    return instance_of(labels), labels.get("version", "")
