"""What an alert's name and labels say about it: what it is on, where, how grave, and of what nature."""

import re
from collections.abc import Mapping
from functools import lru_cache

from housecall.core.grouping import Nature, Strand
from housecall.core.incidents import Episode
from housecall.signals.alerts import ABOUT_MONITORING, HEARTBEATS

NODE = "node/"
CLUSTER_LABELS = ("cluster", "cluster_name", "k8s_cluster", "k8s_cluster_name", "kubernetes_cluster", "cluster_id")
SITE_LABELS = ("environment", "env", "deployment_environment", "region", "datacenter", "dc")
NODE_LABELS = ("exported_node", "node", "kubernetes_node", "k8s_node_name", "node_name", "nodename", "host", "hostname")

# The jobs of Prometheus's example configuration for Kubernetes, each of which scrapes everything of a kind.
_ANY_SERVICE = re.compile(r"kubernetes-(pods|nodes|services|service-endpoints|ingresses)(-slow)?|nodes?")
# What these report is about something else than the address in `instance`, which is their own.
_GO_BETWEEN = re.compile(r"kube-state-metrics|pushgateway|(otel|opentelemetry)[-_]?col")

_RANKS = {
    **dict.fromkeys(("none", "info", "informational", "low", "p4", "p5"), 0),
    **dict.fromkeys(("error", "high", "major", "p2", "sev2"), 2),
    **dict.fromkeys(("critical", "crit", "page", "emergency", "fatal", "disaster", "p0", "p1", "sev0", "sev1"), 3),
}
_WARNING = 1  # and any word that is not known

# Over the words of a rule's name. A name with none of them is taken for a fault, which is grouped least readily.
_CHORE = re.compile(
    r"\b(expir|cert|fill|backup|deprecat|predict|forecast|overcommit|outdated)|\b(almost|will|jobs?|cronjob)\b"
)
_OWN = re.compile(r"\b(crash|oom|memory|cpu|disk|volume|config|image|replicat|rollout|deploy|kube|pod|node|host)")
_SYMPTOM = re.compile(
    r"\b(latenc|slow|error|fail|timeout|timed|availab|success|burn|budget|apdex|response|duration|saturat|retr|probe)"
    r"|\b(slo|sla|5xx|5\d\d|p\d\d+|lag|backlog|queue|traffic)\b"
)


def strand_of(episode: Episode) -> Strand:
    nature = nature_of(episode.name)
    if nature in ("heartbeat", "monitoring"):
        return Strand("the monitoring", "", episode.name, "", nature)
    labels = episode.labels
    node = next((labels[label] for label in NODE_LABELS if label in labels), "")[:100]
    service = episode.service or labels.get("horizontalpodautoscaler", "")[:100]
    if service and service != NODE + node and not _ANY_SERVICE.fullmatch(service):
        # An address in `instance` is mostly a pod's own, and would make a strand of each replica.
        return Strand(service, episode.namespace or "", episode.name, node, nature)
    if not node and not _GO_BETWEEN.search(labels.get("job", "")):
        node = re.sub(r":\d+$", "", labels.get("instance", ""))[:100]
    if node:
        return Strand(NODE + node, "", episode.name, node, "chore" if nature == "chore" else "fault")
    return Strand(episode.name, episode.namespace or "", episode.name, "", nature)


@lru_cache(maxsize=4096)
def nature_of(rule: str) -> Nature:
    if rule in HEARTBEATS:
        return "heartbeat"
    if rule in ABOUT_MONITORING:
        return "monitoring"
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[A-Za-z])(?=5(xx|\d\d))|_", " ", rule)
    words = spaced.lower()
    if _CHORE.search(words):
        return "chore"
    return "symptom" if _SYMPTOM.search(words) and not _OWN.search(words.removeprefix("kube api")) else "fault"


def cluster_in(labels: Mapping[str, str]) -> str:
    """Such as `cluster=eu-1, env=prod`."""
    return _cluster(tuple(map(labels.get, CLUSTER_LABELS)), tuple(map(labels.get, SITE_LABELS)))


@lru_cache(maxsize=256)
def _cluster(clusters: tuple[str | None, ...], sites: tuple[str | None, ...]) -> str:
    named = [("cluster", value) for value in clusters if value][:1]
    named += [(label, value) for label, value in zip(SITE_LABELS, sites, strict=True) if value]
    return ", ".join(f"{label}={value[:100]}" for label, value in named)


@lru_cache(maxsize=1024)
def places(cluster: str) -> dict[str, str]:
    return {label: value for label, _, value in (pair.partition("=") for pair in cluster.split(", ") if pair)}


def rank(severity: str) -> int:
    return _RANKS.get(severity, _WARNING)


@lru_cache(maxsize=1024)
def stage(namespace: str) -> str:
    """The word in a namespace's name that marks it as not production, if it has one."""
    found = re.search(r"(?<![a-z])(stag|dev|test|qa|uat|sandbox|preview|preprod)(e|ing|elopment)?(?![a-z])", namespace)
    return found[1] if found else ""
