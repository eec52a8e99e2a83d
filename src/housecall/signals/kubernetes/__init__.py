"""Reads `kubectl` output and manifests into typed cluster state."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from housecall.core.cluster import Cluster
from housecall.core.report import SourceStatus


@dataclass(frozen=True)
class ClusterReading:
    cluster: Cluster | None = None
    problems: tuple[SourceStatus, ...] = ()
    secrets: frozenset[str] = field(default=frozenset(), repr=False)


def read_cluster(commands: Mapping[str, str], manifests: Mapping[str, str]) -> ClusterReading:
    return ClusterReading()
