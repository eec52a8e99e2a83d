"""An instance's Prometheus metrics."""

import time
from collections.abc import Iterable

import psutil
from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector, CollectorRegistry

from housecall.demo.layout import CERTIFICATE, SERVICES
from housecall.demo.service.settings import Settings

BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1.0, 2.5, 5.0)
SCALABLE_BUCKETS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0, 1.25, 1.5, 2.0, 3.0, 5.0)


class Meters(Collector):
    """Every series carries `service` and `version`."""

    def __init__(self, settings: Settings, workers: int) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._labels = {"service": settings.service, "version": settings.version}
        self._process = psutil.Process()
        self._own = own = CollectorRegistry()
        buckets = [each * settings.slower for each in SCALABLE_BUCKETS] if settings.scalable else BUCKETS
        self.requests = Counter("http_requests", "Requests answered.", ["route", "status"], registry=own)
        self.latency = Histogram(
            "http_request_duration_seconds", "Time to answer, queue included.", ["route"], buckets=buckets, registry=own
        )
        self.calls = Counter("http_client_requests", "Calls to other services.", ["callee", "status"], registry=own)
        self.call_latency = Histogram(
            "http_client_request_duration_seconds", "Time that calls took.", ["callee"], buckets=buckets, registry=own
        )
        self.in_flight = Gauge("http_requests_in_flight", "Requests that a worker is serving.", registry=own)
        self.queued = Gauge("http_queue_depth", "Requests waiting for a worker.", registry=own)
        Gauge("http_workers", "Size of the worker pool.", registry=own).set(workers)
        if days := SERVICES[settings.service].certificate_days:
            expiry = Gauge(CERTIFICATE, "Expiry, in Unix time.", ["domain"], registry=own)
            expiry.labels(f"{settings.service}.shop.example").set(round(time.time()) + days * 86400)

    def add(self, collector: Collector) -> None:
        self._own.register(collector)

    def page(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterable[Metric]:
        for family in (*self._own.collect(), *self._resources()):
            family.samples = [sample._replace(labels=self._labels | sample.labels) for sample in family.samples]
            yield family

    def _resources(self) -> Iterable[Metric]:
        # The client library's own process collector reads /proc, which macOS lacks.
        yield CounterMetricFamily("process_cpu_seconds", "User and system CPU time.", time.process_time())
        yield GaugeMetricFamily("process_resident_memory_bytes", "Resident memory.", self._process.memory_info().rss)
        yield GaugeMetricFamily("process_start_time_seconds", "Start, in Unix time.", self._process.create_time())
