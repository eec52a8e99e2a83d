"""Which component a set of Prometheus labels is about."""

import re
from collections.abc import Mapping

SERVICE_LABELS = ("service", "service_name", "app", "app_kubernetes_io_name", "application", "k8s_app")
WORKLOAD_LABELS = ("deployment", "statefulset", "daemonset", "cronjob", "workload", "destination_workload")

# These report on others, yet scraping puts their own name in `service`, `job` and `container`.
_EXPORTER = re.compile(r"kube-state-metrics|kubelet|cadvisor|node[-_]exporter|blackbox|pushgateway")

# Kubernetes makes name suffixes without vowels, so they are not confused with words.
POD_SUFFIX = r"(-[bcdfghj-np-tv-z2-9]{6,10})?-[bcdfghj-np-tv-z2-9]{5}$|-[0-9]+$"


def component_of(labels: Mapping[str, str]) -> str | None:
    named = {re.sub(r"\W", "_", name.lower()): value for name, value in labels.items() if value}
    candidates = [
        named.get("exported_service"),
        *(named.get(name) for name in (*SERVICE_LABELS, *WORKLOAD_LABELS)),
        re.sub(POD_SUFFIX, "", named.get("pod", "")),
        named.get("container"),
        named.get("job"),
        f"node/{named['node']}" if "node" in named else None,
    ]
    return next((name for name in candidates if name and not _EXPORTER.search(name)), None)
