"""Resources and liveness, as cAdvisor, kube-state-metrics, the node exporter and client libraries report them."""

import re
from collections.abc import Collection, Iterator

from housecall.signals.live.prometheus.census import Census
from housecall.signals.live.prometheus.recipes import Recipe, Scope, Writer, gauge_of, rate_of
from housecall.signals.live.prometheus.views import CLAIM, view_of

_CPU, _MEMORY = "container_cpu_usage_seconds_total", "container_memory_working_set_bytes"
_THROTTLED, _PERIODS = "container_cpu_cfs_throttled_periods_total", "container_cpu_cfs_periods_total"
_LIMITS, _MEMORY_LIMIT = "kube_pod_container_resource_limits", "container_spec_memory_limit_bytes"
_NODE_CPU, _NODE_CONDITION = "node_cpu_seconds_total", "kube_node_status_condition"
_NODE_MEMORY, _NODE_FREE = "node_memory_MemTotal_bytes", "node_memory_MemAvailable_bytes"
_DISK, _DISK_FREE = "node_filesystem_size_bytes", "node_filesystem_avail_bytes"
_DISK_BUSY = "node_disk_io_time_seconds_total"
_VOLUME, _VOLUME_USED = "kubelet_volume_stats_capacity_bytes", "kubelet_volume_stats_used_bytes"
_PROCESS_CPU = "process_cpu_seconds_total"
_REAL_DISKS = 'fstype!~"tmpfs|ramfs|overlay|squashfs|iso9660|erofs|nsfs|fuse.*"'

_COUNTERS = (
    *(_CPU, "container_oom_events_total", "container_fs_writes_bytes_total", "container_fs_reads_bytes_total"),
    *("container_network_receive_packets_dropped_total", "container_network_transmit_packets_dropped_total"),
    *("kube_pod_container_status_restarts_total", _PROCESS_CPU, "process_cpu_time_seconds_total"),
    *("node_network_receive_drop_total", "node_netstat_Tcp_RetransSegs", "node_vmstat_oom_kill"),
)
_GAUGES = {
    "up": gauge_of("up", "min"),
    "jvm_memory_used_bytes": gauge_of("jvm_memory_used_bytes", "sum", 'area!="nonheap"', 'jvm_memory_type!="non_heap"'),
    **{name: gauge_of(name) for name in ("process_resident_memory_bytes", "process_memory_usage_bytes")},
    **{
        name: gauge_of(name, "max")
        for name in (
            *("process_cpu_usage", "jvm_cpu_recent_utilization_ratio"),
            *("kube_deployment_status_replicas_unavailable", "kube_statefulset_status_replicas_ready"),
        )
    },
}


def _once(scope: Scope, inner: str) -> str:
    """A restarted container's old series lingers beside its new one, and the two must not be added."""
    return f"max without (id, image{'' if 'name' in scope.by else ', name'}) ({inner})"


def _share_of_limit(resource: str) -> Writer:
    def write(scope: Scope) -> str:
        used = scope.rate(_CPU) if resource == "cpu" else scope.gauge(_MEMORY)
        on = "namespace, pod, container"
        own = [matcher for matcher in scope.matchers if re.match(r"(namespace|pod)\b", matcher)]
        limit = f"""max by ({on}) ({_LIMITS}{{{", ".join([*own, f'resource="{resource}"'])}}})"""
        return scope.over("max", f"{used} / on ({on}) group_left () {limit}")

    return write


# The rows' name, the other metrics that it needs, and how it is written. Of two with one name, the first is used.
_DERIVED: tuple[tuple[str, tuple[str, ...], Writer], ...] = (
    (_MEMORY, (), lambda scope: scope.over("sum", _once(scope, scope.gauge(_MEMORY)))),
    (f"{_CPU}:limit_ratio", (_LIMITS,), _share_of_limit("cpu")),
    (
        f"{_MEMORY}:limit_ratio",
        (_MEMORY_LIMIT,),
        lambda scope: scope.over("max", f"{scope.gauge(_MEMORY)} / ({scope.gauge(_MEMORY_LIMIT)} > 0)"),
    ),
    (f"{_MEMORY}:limit_ratio", (_LIMITS,), _share_of_limit("memory")),
    (f"{_THROTTLED}:ratio", (_PERIODS,), lambda scope: f"{scope.total(_THROTTLED)} / {scope.total(_PERIODS)}"),
    (
        f"{_PROCESS_CPU}:restart_rate",
        (),
        lambda scope: f"{scope.over('sum', scope.call('resets', _PROCESS_CPU))} / {scope.seconds}",
    ),
    (
        f"{_NODE_CPU}:utilization",
        (),
        lambda scope: "1 - " + scope.over("avg", scope.rate(_NODE_CPU, 'mode="idle"')),
    ),
    (
        f"{_NODE_MEMORY}:used_ratio",
        (_NODE_FREE,),
        lambda scope: scope.over("max", f"1 - {scope.gauge(_NODE_FREE)} / {scope.gauge(_NODE_MEMORY)}"),
    ),
    (
        f"{_DISK}:used_ratio",
        (_DISK_FREE,),
        lambda scope: scope.over("max", f"1 - {scope.gauge(_DISK_FREE, _REAL_DISKS)} / {scope.gauge(_DISK)}"),
    ),
    (f"{_DISK_BUSY}:rate", (), lambda scope: scope.over("max", scope.rate(_DISK_BUSY))),
    (f"{_NODE_CONDITION}:ready", (), gauge_of(_NODE_CONDITION, "min", 'condition="Ready"', 'status="true"')),
    (
        f"{_VOLUME}:used_ratio",
        (_VOLUME_USED,),
        lambda scope: scope.over("max", f"{scope.gauge(_VOLUME_USED)} / {scope.gauge(_VOLUME)}"),
    ),
)
_ALL = (
    *((f"{name}:rate", (), rate_of(name)) for name in _COUNTERS),
    *((name, (), write) for name, write in _GAUGES.items()),
    *_DERIVED,
)
_KEPT = {_DISK: ("mountpoint",), _VOLUME: (CLAIM,)}

# A process's own account of itself adds nothing where its container's is there.
SAID_BETTER = {
    f"{_PROCESS_CPU}:rate": f"{_CPU}:rate",
    f"{_PROCESS_CPU}:restart_rate": "kube_pod_container_status_restarts_total:rate",
    "process_resident_memory_bytes": _MEMORY,
}
METRICS = tuple(metric for metric, _, _ in _ALL)
FAMILIES = frozenset(metric.partition(":")[0] for metric in METRICS)
LABELS = ("mountpoint", "internal_ip")


def resource_recipes(census: Census, names: Collection[str]) -> Iterator[Recipe]:
    taken = set()
    for metric, needs, write in _ALL:
        family = metric.partition(":")[0]
        if family in census.groups and metric not in taken and all(name in names for name in needs):
            taken.add(metric)
            yield Recipe(metric, family, view_of(family), write, containers_only(census, family), _KEPT.get(family, ()))


def containers_only(census: Census, family: str) -> tuple[tuple[str, str], ...]:
    """cAdvisor reports each pod's total beside its containers, which would count everything twice."""
    if not family.startswith("container_") or "_network_" in family:
        return ()
    named = any("container" in group.labels for group in census.groups.get(family, ()))
    return (("container", "[a-z0-9].*"),) if named else ()  # the sandbox is POD, in capitals
