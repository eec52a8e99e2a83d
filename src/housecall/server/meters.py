"""What the server counts and logs of its own work. No label takes its value from a request's text."""

import logging
import time
from collections.abc import Iterator
from importlib.metadata import version

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from housecall.core.errors import StoreError
from housecall.incidents.webhooks import SOURCES
from housecall.server.context import Context

BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.5, 1, 2.5, 10)
LONGEST_PATH = 2000  # that is logged; a cut one could end in half of a secret
_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE")

log = logging.getLogger("housecall.server.requests")


class Meters:
    def __init__(self, context: Context) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        self.requests = Histogram(
            "housecall_http_request_duration_seconds",
            "Time to answer.",
            ["method", "route", "status"],
            buckets=BUCKETS,
            registry=registry,
        )
        self.alerts = Counter(
            "housecall_alerts_received",
            "Alerts in webhooks, repeats included.",
            ["source", "outcome"],
            registry=registry,
        )
        self.gate_answers = Counter(
            "housecall_gate_answers", "Answers to rollout controllers.", ["controller", "verdict"], registry=registry
        )
        for source in SOURCES:  # a series that begins at its first count has no increase to alert on
            for outcome in ("stored", "shed", "unreadable", "truncated"):
                self.alerts.labels(source, outcome)
        ProcessCollector(registry=registry)
        registry.register(_Stored(context))


class _Stored:
    """Figures from the database, which all workers share, and from this worker's background work."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def collect(self) -> Iterator[Metric]:
        release = GaugeMetricFamily("housecall_build_info", "The release.", labels=["version"])
        release.add_metric([version("housecall")], 1)
        try:
            figures = [*self._of_the_store(), *self._of_the_service()]
        except StoreError:
            figures = []
        yield from (release, _gauge("database_up", "Whether the database could be read.", bool(figures)), *figures)

    def _of_the_store(self) -> Iterator[Metric]:
        store = self._context.store
        yield _gauge("incidents_open", "Open incidents.", store.incidents.list(status="open", limit=0).total)
        yield _gauge("alerts_firing", "Alerts that fire.", store.incidents.episodes(status="open", limit=0).total)
        yield _gauge("alerts_untriaged", "Alerts not yet in an incident.", store.incidents.backlog())
        yield _gauge("notifications_pending", "Notifications not yet delivered.", store.outbox.pending())
        yield _gauge("fixes_waiting", "Fixes that wait for an approval.", store.fixes.count(statuses=["waiting"]))
        yield _gauge("changes_stopped", "Whether the stop switch is on.", store.guard.stopped() is not None)
        spend = store.model_calls.spend(self._context.clock().replace(hour=0, minute=0, second=0, microsecond=0))
        yield _gauge("model_calls_today", "Calls to models since midnight UTC.", spend.calls)
        yield _gauge("model_tokens_today", "Their tokens, in and out.", spend.tokens)
        yield _gauge("model_dollars_today", "Their cost, at the configured prices.", spend.dollars)

    def _of_the_service(self) -> Iterator[Metric]:
        if not self._context.service:
            return
        figures = self._context.service.figures()
        yield _gauge("workers", "Workers that are alive.", figures.workers)
        yield _gauge("jobs_queued", "Jobs that wait for a worker.", figures.queued)
        yield _gauge("jobs_running", "Jobs in hand, on all workers.", figures.running)
        yield CounterMetricFamily("housecall_jobs_taken_over", "Jobs taken from dead workers.", figures.taken_over)
        jobs = CounterMetricFamily("housecall_jobs", "Jobs that this worker ended.", labels=["kind", "outcome"])
        for labels, count in figures.jobs.items():
            jobs.add_metric(labels, count)
        failures = CounterMetricFamily("housecall_loop_failures", "Passes of a loop that failed.", labels=["loop"])
        ages = GaugeMetricFamily("housecall_loop_age_seconds", "Since a loop's last good pass.", labels=["loop"])
        for name, count in figures.loop_failures.items():
            failures.add_metric([name], count)
            ages.add_metric([name], figures.loop_ages[name])
        yield from (jobs, failures, ages)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"housecall_{name}", meaning, value)


class Metered:
    """Times every request, and logs those that were refused."""

    def __init__(self, app: ASGIApp, meters: Meters) -> None:
        self._app, self._meters = app, meters

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._count(scope, message["status"], time.perf_counter() - began)
            await send(message)

        await self._app(scope, receive, send_and_count)

    def _count(self, scope: Scope, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self._meters.requests.labels(method, getattr(scope.get("route"), "path", "other"), status).observe(seconds)
        state = scope.get("state", {})
        if status >= 400 and "problem" in state:
            fields = {
                "method": method,
                "path": scope["path"] if len(scope["path"]) <= LONGEST_PATH else "",  # never the query
                "status": status,
                "actor": getattr(state.get("actor"), "name", ""),
                "address": (scope.get("client") or ("",))[0],
            }
            log.log(logging.ERROR if status >= 500 else logging.WARNING, state["problem"], extra={"fields": fields})
