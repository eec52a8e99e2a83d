"""Kubernetes state, typed."""

from housecall.core.records import Record


class Cluster(Record):
    """What is known of one cluster at one moment."""
