"""An instance of the shop that can be overloaded and stabilised: it has knobs, and retries its calls."""

import time
from collections.abc import Iterable
from http import HTTPStatus

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from housecall.demo.layout import CALL_TIMEOUT, SLOWED, STARTUP, Route, usual_knobs
from housecall.demo.service.app import DRAIN_GRACE, DRAIN_LIMIT, App
from housecall.demo.service.capacity import Capacity, FullError
from housecall.demo.service.journal import Span
from housecall.demo.service.settings import Settings
from housecall.demo.wire import Connections

_REFUSED = HTTPStatus.SERVICE_UNAVAILABLE.value


class ScalableApp(App, Collector):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.slowed = SLOWED * settings.slower
        self.capacity = Capacity(usual_knobs(settings.service), STARTUP * settings.slower)
        self._connections = Connections(CALL_TIMEOUT * settings.slower)
        self.meters.queued.set_function(lambda: self.capacity.queued)
        self.meters.add(self)

    def serve(self, route: Route, item: int, traceparent: str) -> int:
        if self._rng.random() < self.capacity.knobs["shed"]:  # at the door, so it has no latency to speak of
            self.meters.requests.labels(route.operation, _REFUSED).inc()
            return _REFUSED
        return super().serve(route, item, traceparent)

    def drain(self) -> None:
        super().drain()
        deadline = time.monotonic() + DRAIN_LIMIT
        while self.capacity.busy and time.monotonic() < deadline:
            time.sleep(DRAIN_GRACE)

    def collect(self) -> Iterable[Metric]:
        yield GaugeMetricFamily("shop_ready_replicas", "Replicas that take requests.", self.capacity.ready)
        for name, seconds in self.capacity.seconds().items():
            yield CounterMetricFamily(f"shop_{name}_seconds", "Time, summed over all of them.", seconds)

    def _admit(self, route: Route, item: int, span: Span) -> int:
        try:
            with self.capacity.worker():
                return int(self._work(route, item, span))
        except FullError:
            self.journal.log("warn", f"rejected {route.operation}: queue full, {self.capacity.queued} waiting", span)
            return _REFUSED
        except (ConnectionError, TimeoutError, KeyError) as error:  # an ailment, or a bad release
            return self._failed(route, error, span)

    def _call(self, callee: str, operation: str, item: int, parent: Span) -> int:
        """It tries again at once, as careless clients do."""
        status = _REFUSED
        for _ in range(1 + int(self.capacity.knobs["retries"])):
            try:
                with self.capacity.call():
                    status = super()._call(callee, operation, item, parent)
            except FullError:
                return _REFUSED
            if status < HTTPStatus.INTERNAL_SERVER_ERROR:
                break
        return status
