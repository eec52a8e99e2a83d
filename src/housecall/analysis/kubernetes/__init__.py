"""Facts about a cluster."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from housecall.core.cluster import Cluster
from housecall.core.facts import Fact


@dataclass(frozen=True)
class Layout:
    workloads: Mapping[str, str] = field(default_factory=dict)
    nodes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    edges: tuple[tuple[str, str], ...] = ()


def layout(cluster: Cluster) -> Layout:
    return Layout()


def examine(cluster: Cluster, logs: pl.DataFrame, namespace: str | None) -> list[Fact]:
    return []
