"""One real Prometheus and one real VictoriaMetrics hold every simulated estate, each on a day of its own."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.servers.prometheus import prometheus, victoria_metrics
from tests.signals.live.prometheus import estate as simulation
from tests.signals.live.prometheus.estate import Estate, openmetrics

FIRST_DAY = datetime(2024, 3, 1, 3, tzinfo=UTC)
ODD = 'we"ird\\ $1 .*'

RULES = [
    {
        "alert": "SlowPages",
        "expr": f"histogram_quantile(0.9, sum by (app, le) (rate(http_request_duration_seconds_bucket[{span}]))) > 0.2",
        "labels": {"severity": severity},
    }
    for span, severity in (("1h", "ticket"), ("2m", "page"))
]


def _rollout(estate):
    """One of cart's pods is of a new version. Only the application's own series say which version that is."""
    old = estate.pods[3]
    estate.pods[3] = simulation.Pod("cart", "cart-6f7d8c9b5z-x2k4p", "2.0", old.address, old.node)
    simulation.plain(estate, ("/a", "/b"))
    simulation.containers(estate)


def _oddities(estate):
    for name, namespace in ((ODD, "shop"), ("twin", "shop"), ("twin", "staging"), ("loose", "")):
        own = {"service": name, "namespace": namespace, "team_app": f"the-{namespace}", "build": "b7"}
        estate.counter("http_requests_total", own | {"code": "200"}, 5 + len(namespace))
    estate.counter("http_requests_total", {"service": "idle", "code": "200"}, 0)
    estate.gauge("queue_depth", {"service": "dead"}, np.where(estate.broken, np.nan, 3))
    estate.gauge("queue_depth", {"service": "loose"}, np.where(estate.broken, np.inf, 3))
    estate.gauge("temperature", {"service": "loose", "value": "x", "time": "y"}, 3)


def _many_families(estate):
    for number in range(40):
        estate.histogram(f"part{number:02}_request_duration_seconds", {"service": f"part{number:02}"}, 5, 0.1)


def _week(estate):
    state = {"job": "kube-state-metrics", "service": "kube-state-metrics", "namespace": "shop", "node": "worker-0"}
    for address, during in (("10.1.1.1:8080", ~estate.broken), ("10.1.1.2:8080", estate.broken)):
        quota = {"resourcequota": "compute", "resource": "pods", "type": "used", "instance": address}
        estate.gauge("kube_resourcequota", state | quota, np.where(during, 7, np.nan))
    estate.gauge("kube_deployment_spec_replicas", state | {"deployment": "cart"}, 1)
    probe = {"job": "blackbox", "instance": "https://shop.example/health"}
    estate.gauge("probe_ssl_earliest_cert_expiry", probe, 1.8e9)
    estate.gauge("up", {"job": "node-exporter", "instance": "10.0.0.1:9100"}, 0)
    volume = {"job": "kubelet", "node": "worker-0", "namespace": "shop"}
    for claim in ("data-db-0", "spare"):
        estate.gauge("kubelet_volume_stats_used_bytes", volume | {"persistentvolumeclaim": claim}, 1e9)
    mounted = {"persistentvolumeclaim": "data-db-0", "pod": "db-0"}
    estate.gauge("kube_pod_spec_volumes_persistentvolumeclaims_info", state | mounted, 1)


def _home_made(estate):
    """No Kubernetes and no convention. The worker's database fails, and nothing else shows it."""
    for job in ("api", "worker"):
        own = {"job": job, "instance": f"{job}1.corp:9000"}
        estate.gauge("up", own, 1)
        estate.counter("db_errors_total", own, estate.wobble(0.01) + 5 * estate.broken * (job == "worker"))
        for step, level in (("read", 0.1), ("write", 0.3)):
            estate.gauge("app_latency_seconds", own | {"step": step}, estate.wobble(level))
        estate.gauge("cpu_usage", own, estate.wobble(20))
        estate.gauge("a_widgets", own, 3)
        estate.gauge("build_info", own, 1)
        estate.gauge("go_goroutines", own, 30)
    estate.gauge("otel_like_gauge", {"job": "otel-collector", "instance": "10.9.9.9:8888"}, 1)


def _odd_buckets(estate):
    """A release that changes the bounds and their spelling, buckets out of order, and requests beyond the last."""

    def buckets(service, rates, during=True):
        estate.counter("http_request_duration_seconds_count", {"service": service, "bounds": " ".join(rates)}, 10)
        for bound, rate in rates.items():
            total = np.cumsum(np.broadcast_to(rate, estate.seconds.shape)) * estate.interval
            labels = {"service": service, "le": bound}
            estate.gauge("http_request_duration_seconds_bucket", labels, np.where(during, total, np.nan))

    buckets("changed", {"0.1": 2, "1": 7, "5": 9.9, "+Inf": 10}, ~estate.broken)
    buckets("changed", {"0.25": 4, "1.0": 7, "2.0": 9.8, "Inf": 10}, estate.broken)
    buckets("unordered", {"0.1": 6, "0.5": 4, "1": 9.9, "+Inf": 10})
    buckets("beyond", {"0.1": 0, "1": estate.wobble(5, 0.2).clip(max=9), "+Inf": 10})
    buckets("signed", {"-1": 6, "1": 10, "+Inf": 10})
    buckets("open", {"0.1": 6, "1": 10})
    buckets("single", {"+Inf": 10})
    buckets("idle", {"1": 0, "+Inf": 0})


def _ranges(estate):
    """As VictoriaMetrics's client library writes a histogram."""
    estate.summary("rpc_response_time_seconds", {"job": "api"}, 10, 0.1)
    for span in ("8.799e-02...1.000e-01", "1.000e-01...1.136e-01"):
        estate.counter("rpc_response_time_seconds_bucket", {"job": "api", "vmrange": span}, 5)


def _batch(estate):
    estate.counter("http_requests_total", {"job": "api", "code": "200"}, estate.wobble(10))
    estate.gauge("import_rows_seen", {"job": "api"}, 5000 * estate.broken)
    estate.gauge("db_pool_used", {"job": "api"}, 3)


def _nodes(estate):
    simulation.nodes(estate, filling=True)


_ESTATES = {
    "plain": ([simulation.plain], {}),
    "healthy": ([simulation.plain, simulation.containers, simulation.nodes], {"fault": None, "interval": 60}),
    "istio": ([simulation.istio], {"fault": "failing"}),
    "otel": ([simulation.otel], {"fault": "failing", "interval": 60}),
    "old_otel": ([simulation.old_otel], {"interval": 60}),
    "span_metrics": ([simulation.span_metrics], {"fault": "failing", "interval": 60}),
    "grpc": ([simulation.grpc], {"fault": "failing", "interval": 60}),
    "micrometer": ([simulation.micrometer], {"interval": 15}),
    "containers": ([simulation.containers], {"fault": "cpu"}),
    "nodes": ([_nodes], {}),
    "rollout": ([_rollout], {"interval": 60, "minutes": 20}),
    "oddities": ([_oddities], {"interval": 15, "minutes": 20}),
    "young": ([simulation.micrometer], {"interval": 1, "minutes": 25 / 60}),
    "many_families": ([_many_families], {"interval": 60, "minutes": 10}),
    "home_made": ([_home_made], {}),
    "odd_buckets": ([_odd_buckets], {"minutes": 20}),
    "ranges": ([_ranges], {"minutes": 10}),
    "batch": ([_batch], {}),
    "week": ([_week], {"interval": 240, "minutes": 7 * 24 * 60}),
}


@pytest.fixture(scope="session")
def estates():
    made = {}
    for day, (name, (exporters, options)) in enumerate(_ESTATES.items()):
        made[name] = Estate(FIRST_DAY + timedelta(days=day), seed=day, **options)
        for exporter in exporters:
            exporter(made[name])
    return made


@pytest.fixture(scope="session")
def samples(estates):
    return openmetrics(estates.values())


@pytest.fixture(scope="session")
def real(samples, tmp_path_factory):
    """A source's entry in the configuration."""
    with prometheus(
        tmp_path_factory.mktemp("prometheus"), openmetrics=samples, rules=RULES, scrape_interval="1h"
    ) as url:
        yield {"type": "prometheus", "url": url}


@pytest.fixture(scope="session")
def victoria(samples, tmp_path_factory):
    with victoria_metrics(tmp_path_factory.mktemp("victoria"), openmetrics=samples) as url:
        yield {"type": "victoriametrics", "url": url}


@pytest.fixture(params=["real", "victoria"])
def either(request):
    return request.getfixturevalue(request.param)
