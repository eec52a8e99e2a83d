"""Which component a set of Prometheus labels is about."""

import re
from collections.abc import Mapping
from functools import lru_cache

SERVICE_LABELS = ("service", "service_name", "app", "app_kubernetes_io_name", "application", "k8s_app")
WORKLOAD_LABELS = ("deployment", "statefulset", "daemonset", "cronjob", "workload", "destination_workload")
# Where a series' own label clashes with its target's, scraping renames the series' to exported_*.
POD_LABELS = ("exported_pod", "k8s_pod_name", "pod", "pod_name", "kubernetes_pod_name")
JOB_LABELS = ("exported_job", "job")

# Best first.
NAMING_LABELS = (
    "exported_service",
    *SERVICE_LABELS,
    *WORKLOAD_LABELS,
    "k8s_deployment_name",
    *POD_LABELS,
    "exported_job",
    "container",
    "job",
)

# These report on others, yet scraping puts their own name in `service`, `job` and `container`.
_EXPORTER = re.compile(
    r"kube-state-metrics|kubelet|cadvisor|node[-_]exporter|blackbox|pushgateway|(otel|opentelemetry)[-_]?col"
)

# Kubernetes makes name suffixes without vowels, so they are not confused with words.
_RANDOM = "[bcdfghj-np-tv-z2-9]"
POD_SUFFIX = rf"(-{_RANDOM}{{6,10}})?-{_RANDOM}{{5}}$|-[0-9]+$"
# What follows the workload's name, in a form that RE2 reads too. Eight digits are a CronJob's minute.
AFTER_WORKLOAD = rf"(?:(?:-[0-9]{{8}}|-({_RANDOM}{{6,10}}))?-{_RANDOM}{{5}}|-[0-9]+)?"
POD_NAME = f"(.+?){AFTER_WORKLOAD}"


@lru_cache(maxsize=65536)
def split_pod(pod: str) -> tuple[str, str]:
    """The workload's name, and the hash of the pod's template if its name has one."""
    found = re.fullmatch(POD_NAME, pod)
    return (found[1], found[2] or "") if found else (pod, "")


def is_exporter(name: str) -> bool:
    return bool(_EXPORTER.search(name))


def name_in(label: str, value: str) -> str:
    """The component that a value of one of the naming labels stands for."""
    if label in POD_LABELS:
        return split_pod(value)[0]
    # OpenTelemetry and the Prometheus operator both write a job as namespace/name.
    return value.rpartition("/")[2] if label in JOB_LABELS else value


def component_of(labels: Mapping[str, str]) -> str | None:
    named = {_plain(name): value for name, value in labels.items() if value}
    for label in NAMING_LABELS:
        if label in named and (name := name_in(label, named[label])) and not is_exporter(name):
            return name
    return f"node/{named['node']}" if "node" in named and not is_exporter(named["node"]) else None


@lru_cache(maxsize=1024)
def _plain(label: str) -> str:
    return re.sub(r"\W", "_", label.lower())
