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
