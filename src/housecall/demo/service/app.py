"""What an instance does with a request: queue it, do its own work, call the services behind it."""

import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

from housecall.demo.layout import SERVICES, Route
from housecall.demo.service.ailments import Ailments
from housecall.demo.service.database import Database
from housecall.demo.service.journal import Journal, Span
from housecall.demo.service.meters import Meters
from housecall.demo.service.settings import Settings
from housecall.demo.wire import Connections

WAIT_SPREAD = 0.25  # sigma of the log-normal factor on a route's own work
DRAIN_GRACE = 0.2  # seconds for a request already on its way here to arrive
DRAIN_LIMIT = 3.0  # longer than any caller waits


class App:
    slowed = 1.0  # times each route's wait

    def __init__(self, settings: Settings) -> None:
        self.service = SERVICES[settings.service]
        self.routes = {route.operation: route for route in self.service.routes}
        self.journal = Journal(settings)
        self.meters = Meters(settings, self.service.workers)
        self._rng = random.Random(f"{settings.seed}/{settings.instance}")
        self.ailments = Ailments(self._rng)
        self._database = Database(settings)
        self._defective = settings.defective
        self._pool = ThreadPoolExecutor(self.service.workers)
        self._places = threading.BoundedSemaphore(self.service.workers + self.service.queue)
        self._connections = Connections(self.service.timeout)
        self._endpoints: dict[str, list[int]] = {}
        self._turns = {callee: itertools.count() for callee in self.service.callees}

    def set_endpoints(self, endpoints: dict[str, list[int]]) -> None:
        """Learn the ports of each service's instances. Calls go to them in turn."""
        self._endpoints = endpoints
        self._connections.close(keep=itertools.chain(*endpoints.values()))

    def drain(self) -> None:
        """Finish the requests in hand and take no more, so that a rollout drops none."""
        self.journal.log("info", "draining connections before shutdown")
        time.sleep(DRAIN_GRACE)
        deadline = time.monotonic() + DRAIN_LIMIT
        for _ in range(self.service.workers + self.service.queue):
            self._places.acquire(timeout=max(0, deadline - time.monotonic()))
        time.sleep(DRAIN_GRACE)  # for the last answers to be written

    def serve(self, route: Route, item: int, traceparent: str) -> int:
        span = Span.serving(route.operation, traceparent)
        status = self._admit(route, item, span)
        seconds = span.elapsed()
        self.meters.requests.labels(route.operation, status).inc()
        self.meters.latency.labels(route.operation).observe(seconds)
        self.journal.log("info", f"{route.operation} status={status} duration={seconds * 1000:.0f}ms", span)
        self.journal.finish(span, seconds, failed=status >= HTTPStatus.INTERNAL_SERVER_ERROR)
        return status

    def _admit(self, route: Route, item: int, span: Span) -> int:
        if not self._places.acquire(blocking=False):
            self.journal.log("warn", f"rejected {route.operation}: queue full, {self.service.queue} waiting", span)
            return HTTPStatus.SERVICE_UNAVAILABLE.value
        self.meters.queued.inc()
        try:
            return int(self._pool.submit(self._work, route, item, span).result())
        except Exception as error:  # noqa: BLE001 - the request boundary
            return self._failed(route, error, span)
        finally:
            self._places.release()

    def _failed(self, route: Route, error: Exception, span: Span) -> int:
        self.journal.log("error", f"unhandled error in {route.operation}: {type(error).__name__}: {error}", span)
        return HTTPStatus.INTERNAL_SERVER_ERROR.value

    def _work(self, route: Route, item: int, span: Span) -> int:
        self.meters.queued.dec()
        with self.meters.in_flight.track_inprogress():
            if route.locks:
                self._database.write()
            time.sleep(route.wait * self.slowed * self._rng.lognormvariate(-(WAIT_SPREAD**2) / 2, WAIT_SPREAD))
            self.ailments.afflict()
            if route.refusal and self._rng.random() < route.refusal.share:
                self.journal.log("warn", f"{route.refusal.message} item={item}", span)
                return route.refusal.status
            region = self._region(item)
            for callee, operation in route.calls:
                status = self._call(callee, operation, item, span)
                if status != HTTPStatus.OK:
                    return status
            self.journal.log("info", f"{route.done} item={item} region={region}", span)
            return HTTPStatus.OK

    def _region(self, item: int) -> int:
        record = {"region": item % 4} if item % 3 else {}  # a third of the products predate the field
        return record["region"] if self._defective else record.get("region", 0)

    def _call(self, callee: str, operation: str, item: int, parent: Span) -> int:
        """Call another service, and return the status to pass on."""
        span = parent.calling(callee, operation)
        try:
            status, _ = self._connections.request(
                self._choose(callee), f"{operation}?item={item}", {"traceparent": span.traceparent}
            )
            outcome, problem = str(status), None
            if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                status, problem = HTTPStatus.BAD_GATEWAY, f"answered {status}"
        except TimeoutError:
            status, outcome = HTTPStatus.GATEWAY_TIMEOUT, "timeout"
            problem = f"timed out after {self.service.timeout * 1000:.0f}ms"
        except OSError as error:
            status, outcome, problem = HTTPStatus.BAD_GATEWAY, "unreachable", f"failed: {error}"
        seconds = span.elapsed()
        self.meters.calls.labels(callee, outcome).inc()
        self.meters.call_latency.labels(callee).observe(seconds)
        self.journal.finish(span, seconds, failed=problem is not None)
        if problem:
            self.journal.log("error", f"call to {callee} {operation} {problem}", parent)
        return status

    def _choose(self, callee: str) -> int:
        ports = self._endpoints.get(callee)
        if not ports:
            raise ConnectionError("no endpoints")
        return ports[next(self._turns[callee]) % len(ports)]
