"""A simulated tree of services with one fault, and the series that different exporters would give of it."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

NAMES = ("web", "cart", "search", "ads", "price")  # web calls the next three, and cart calls price
BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5)
LETTERS = list("bcdfghjklmnpqrstvwxz2456789")
FAN_OUT = 3


@dataclass(frozen=True)
class Pod:
    service: str
    name: str
    version: str
    address: str
    node: str


class Estate:
    """For the last fifth of the time the culprit is `slow` or `failing`, or it burns `cpu` and is slow for that."""

    def __init__(self, start, *, fault="slow", culprit=4, services=5, minutes=50, interval=30, seed=0):
        self.rng = np.random.default_rng(seed)
        self.interval, self.fault = interval, fault
        self.seconds = start.timestamp() + np.arange(1, round(minutes * 60) + 1, interval)
        self.broken = np.arange(len(self.seconds)) >= 0.8 * len(self.seconds)
        self.start = start
        self.onset, self.end = (datetime.fromtimestamp(at, UTC) for at in self.seconds[self.broken][[0, -1]])
        self.services = [NAMES[at] if at < len(NAMES) else f"service{at}" for at in range(services)]
        self.culprit = self.services[culprit]
        self.callees = {name: self.services[FAN_OUT * at + 1 :][:FAN_OUT] for at, name in enumerate(self.services)}
        self.pods = [pod for at in range(services) for pod in self._pods(at)]
        self.latency, self.errors = {}, {}
        for name in reversed(self.services):
            hit, below = self.broken & (name == self.culprit), self.callees[name]
            own = self.rng.uniform(0.01, 0.03) + 0.6 * hit * (fault in ("slow", "cpu"))
            self.latency[name] = own + 0.6 * sum(self.latency[callee] for callee in below)
            self.errors[name] = 0.4 * hit * (fault == "failing") + 0.6 * sum(self.errors[callee] for callee in below)
        self.series = []

    def _pods(self, at):
        name, template = self.services[at], "".join(self.rng.choice(LETTERS, 9))
        for replica in (0, 1):
            pod = f"{name}-{template}-{''.join(self.rng.choice(LETTERS, 5))}"
            yield Pod(name, pod, "1.0", f"10.1.{at}.{replica}:8080", f"worker-{replica}.internal")

    def wobble(self, level, by=0.03):
        return level * self.rng.lognormal(0, by, len(self.seconds))

    def gauge(self, name, labels, values):
        self.series.append(({"__name__": name, **labels}, np.broadcast_to(values, self.seconds.shape).astype(float)))

    def counter(self, name, labels, rate, from_zero=True):
        """Without `from_zero` it has no series until it first counts, as in most client libraries."""
        total = np.cumsum(np.broadcast_to(rate, self.seconds.shape)) * self.interval
        if from_zero or total.any():
            self.gauge(name, labels, total if from_zero else np.where(total > 0, total, np.nan))

    def summary(self, name, labels, rate, latency, from_zero=True):
        self.counter(f"{name}_count", labels, rate, from_zero)
        self.counter(f"{name}_sum", labels, rate * latency, from_zero)

    def histogram(self, name, labels, rate, latency, from_zero=True, unit=1):
        """Durations are log-logistic around `latency`, their median."""
        self.summary(name, labels, rate, latency * unit, from_zero)
        for bound in BOUNDS:
            within = rate / (1 + (latency / bound) ** 4)
            self.counter(f"{name}_bucket", labels | {"le": f"{bound * unit:g}"}, within, from_zero)
        self.counter(f"{name}_bucket", labels | {"le": "+Inf"}, rate, from_zero)

    def requests(self, service, rate=10):
        """(failed, rate, latency) of the requests that the service answers, as one pod sees them."""
        rate, latency = self.wobble(rate), self.wobble(self.latency[service])
        return [(False, rate * (1 - self.errors[service]), latency), (True, rate * self.errors[service], latency)]

    def cpu(self, pod):
        return self.wobble(0.2 + 0.75 * self.broken * (self.fault == "cpu" and pod.service == self.culprit))

    def lines(self):
        for labels, values in self.series:
            others = ",".join(f"{name}={json.dumps(text)}" for name, text in labels.items() if name != "__name__")
            head, known = f"{labels['__name__']}{{{others}}}", ~np.isnan(values)
            yield from (
                f"{head} {value!r} {at:.0f}\n"
                for value, at in zip(values[known].tolist(), self.seconds[known], strict=True)
            )


def openmetrics(estates):
    return "".join(line for estate in estates for line in estate.lines()) + "# EOF\n"


def _target(pod):
    return {"namespace": "shop", "pod": pod.name, "instance": pod.address, "job": "kubernetes-pods"}


def plain(estate, routes=("/",)):
    for pod in estate.pods:
        own = _target(pod) | {"app": pod.service, "version": pod.version}
        for route in routes:
            outcomes = estate.requests(pod.service)
            for failed, rate, _ in outcomes:
                status = {"handler": route, "code": "503" if failed else "200"}
                estate.counter("http_requests_total", own | status, rate, from_zero=False)
            estate.counter("http_requests_total", own | {"handler": route, "code": "404"}, 0)
            rate = sum(rate for _, rate, _ in outcomes)
            estate.histogram("http_request_duration_seconds", own | {"handler": route}, rate, outcomes[0][2])
        for callee in estate.callees[pod.service]:
            for failed, rate, latency in estate.requests(callee):
                labels = own | {"host": f"{callee}.shop.svc.cluster.local:80", "code": "503" if failed else "200"}
                estate.histogram("http_client_request_duration_seconds", labels, rate, latency, from_zero=False)
        estate.gauge("http_requests_in_flight", own, estate.wobble(10 * estate.latency[pod.service]))
        estate.counter("process_cpu_seconds_total", own, estate.cpu(pod))
        estate.gauge("process_resident_memory_bytes", own, estate.wobble(2e8, 0.01))
        estate.gauge("up", own, 1)


def _both_sides(estate, server, client):
    """Each is called with the pod, whether the requests failed, their rate and latency, and any callee."""
    for pod in estate.pods:
        for outcome in estate.requests(pod.service):
            server(pod, *outcome)
        for callee in estate.callees[pod.service]:
            for outcome in estate.requests(callee):
                client(pod, *outcome, callee)


def istio(estate):
    def report(pod, failed, rate, latency, callee=None):
        labels = _target(pod) | {
            "reporter": "source" if callee else "destination",
            "source_workload": pod.service if callee else "unknown",
            "source_workload_namespace": "shop" if callee else "unknown",
            "destination_workload": callee or pod.service,
            "destination_workload_namespace": "shop",
            "destination_version": "v7",
            "response_code": "200",
            "grpc_response_status": "14" if failed else "0",
        }
        estate.counter("istio_requests_total", labels, rate, from_zero=False)
        estate.histogram("istio_request_duration_milliseconds", labels, rate, latency, from_zero=False, unit=1000)

    _both_sides(estate, report, report)


def otel(estate):
    """Stable conventions, pushed over OTLP."""

    def report(pod, failed, rate, latency, callee=None):
        labels = {"job": f"shop/{pod.service}", "instance": pod.name, "service_version": pod.version}
        labels |= (
            {"http_response_status_code": "500", "error_type": "500"}
            if failed
            else {"http_response_status_code": "200"}
        )
        labels |= {"server_address": f"{callee}.shop"} if callee else {"http_route": "/", "server_address": "0.0.0.0"}
        name = f"http_{'client' if callee else 'server'}_request_duration_seconds"
        estate.histogram(name, labels, rate, latency, from_zero=False)

    _both_sides(estate, report, report)


def old_otel(estate):
    """Earlier conventions, scraped from a collector: HTTP at the front door and gRPC behind it."""

    def report(pod, failed, rate, latency, callee=None):
        labels = {"job": "otel-collector", "service": "otel-collector", "instance": "10.9.9.9:8889"}
        labels |= {"pod": "otel-collector-0", "exported_job": pod.service, "exported_instance": pod.name}
        if callee or pod.service != "web":
            name = f"rpc_{'client' if callee else 'server'}_duration_milliseconds"
            labels |= {"rpc_service": f"shop.{(callee or pod.service).title()}Service"}
            labels |= {"rpc_grpc_status_code": "13" if failed else "0"}
        else:
            name, labels = "http_server_duration_milliseconds", labels | {"http_status_code": str(200 + 300 * failed)}
        estate.histogram(name, labels, rate, latency, from_zero=False, unit=1000)

    _both_sides(estate, report, report)


def span_metrics(estate):
    def report(pod, failed, rate, latency, callee=None):
        labels = {
            "service_name": pod.service,
            "span_name": pod.name[-1],
            "span_kind": "SPAN_KIND_CLIENT" if callee else "SPAN_KIND_SERVER",
            "status_code": "STATUS_CODE_ERROR" if failed else "STATUS_CODE_UNSET",
            "shard": f"{pod.name}/{callee}",
        }
        estate.counter("traces_span_metrics_calls_total", labels, rate, from_zero=False)
        estate.histogram("traces_span_metrics_duration_milliseconds", labels, rate, latency, False, unit=1000)
        if callee and not failed:
            edge = {"client": pod.service, "server": callee, "shard": pod.name}
            estate.counter("traces_service_graph_request_total", edge, rate)

    _both_sides(estate, report, report)


def grpc(estate):
    def report(pod, failed, rate, latency, callee=None):
        side, served = "client" if callee else "server", estate.services.index(callee or pod.service)
        labels = _target(pod) | {"service": f"{pod.service}-metrics", "grpc_service": f"api.v1.Part{served}"}
        code = {"grpc_code": "Unavailable" if failed else "OK"}
        estate.counter(f"grpc_{side}_handled_total", labels | code, rate, from_zero=False)
        if not failed:
            estate.histogram(f"grpc_{side}_handling_seconds", labels, rate, latency)

    _both_sides(estate, report, report)


def micrometer(estate):
    def report(pod, failed, rate, latency, callee=None):
        labels = {"application": pod.service, "instance": pod.address, "job": "spring", "uri": "/"}
        labels |= {"status": "500", "outcome": "SERVER_ERROR"} if failed else {"status": "200", "outcome": "SUCCESS"}
        labels |= {"client_name": callee} if callee else {}
        estate.summary(f"http_{'client' if callee else 'server'}_requests_seconds", labels, rate, latency, False)

    _both_sides(estate, report, report)


def containers(estate):
    """cAdvisor and kube-state-metrics, as the Prometheus operator scrapes them."""
    for pod in estate.pods:
        kubelet = {"job": "kubelet", "service": "kps-kubelet", "instance": "10.0.0.9:10250", "node": pod.node}
        own = {"namespace": "shop", "pod": pod.name}
        cpu, memory = estate.cpu(pod), estate.wobble(2e8, 0.01)
        for part in ({"container": "main", "id": f"/{pod.name}/1"}, {"id": f"/{pod.name}"}):  # and the pod's total
            estate.counter("container_cpu_usage_seconds_total", kubelet | own | part, cpu)
            estate.gauge("container_memory_working_set_bytes", kubelet | own | part, memory)
        main = own | {"container": "main"}
        estate.counter("container_cpu_cfs_periods_total", kubelet | main, 10)
        estate.counter("container_cpu_cfs_throttled_periods_total", kubelet | main, np.where(cpu > 0.8, 6, 0.1))
        state = {"job": "kube-state-metrics", "service": "kps-kube-state-metrics", "instance": "10.1.9.9:8080"}
        estate.counter("kube_pod_container_status_restarts_total", state | main, 0)
        for resource, limit in (("cpu", 1), ("memory", 8e8)):
            estate.gauge("kube_pod_container_resource_limits", state | main | {"resource": resource}, limit)


def nodes(estate, filling=False):
    """The node exporter, known by its address, and kube-state-metrics, scraped without honor_labels."""
    state = {"job": "kube-state-metrics", "instance": "10.1.9.9:8080", "namespace": "monitoring"}
    state |= {"pod": "kube-state-metrics-7d9f8b6c5d-x2k4p", "service": "kube-state-metrics"}
    for at in (0, 1):
        own = {"job": "node-exporter", "instance": f"10.0.0.{at}:9100", "namespace": "monitoring"}
        node = {"node": f"worker-{at}.internal"}
        estate.gauge("up", own, 1)
        estate.counter("process_cpu_seconds_total", own, 0.01)
        estate.gauge("node_uname_info", own | {"nodename": f"worker-{at}"}, 1)
        estate.gauge("kube_node_info", state | node, 1)
        estate.gauge("kube_node_status_condition", state | node | {"condition": "Ready", "status": "true"}, 1)
        for core in "01":
            estate.counter("node_cpu_seconds_total", own | {"cpu": core, "mode": "idle"}, estate.wobble(0.75, 0.01))
            estate.counter("node_cpu_seconds_total", own | {"cpu": core, "mode": "user"}, 0.25)
        estate.gauge("node_memory_MemTotal_bytes", own, 8e9)
        estate.gauge("node_memory_MemAvailable_bytes", own, estate.wobble(6e9, 0.01))
        disk = own | {"mountpoint": "/", "fstype": "ext4"}
        estate.gauge("node_filesystem_size_bytes", disk, 1e11)
        estate.gauge("node_filesystem_avail_bytes", disk, np.where(estate.broken & (filling and at == 1), 0, 6e10))
    for pod in estate.pods:
        own = {"exported_namespace": "shop", "exported_pod": pod.name, "exported_container": "main"}
        estate.counter("kube_pod_container_status_restarts_total", state | own, 0)
