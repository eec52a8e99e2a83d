"""An inspection of a real Prometheus that holds eight days of samples."""

import time

import numpy as np
import pytest

from housecall.api.inspecting import inspect
from housecall.store import open_store
from tests.servers.process import free_ports
from tests.servers.prometheus import ask, prometheus
from tests.stacks import configure

GIB = 2**30
STEP = 300


def samples(now):
    seconds = np.arange(now - 8 * 86400, now + 1, STEP)
    days = (seconds - now) / 86400
    wave = 1 + 0.4 * np.sin(2 * np.pi * days) + np.random.default_rng(1).normal(0, 0.02, len(days))
    node = 'job="node",instance="db-1:9100"'
    data, logs = (f'{node},device="/dev/sd{name[0]}",fstype="ext4",mountpoint="/{name}"' for name in ("data", "logs"))
    pod = 'namespace="shop",pod="cart-7d9f8b6c5d-x2x4z",container="cart"'
    app = 'job="checkout",instance="10.0.0.5:8080"'
    state = 'job="kube-state-metrics",instance="10.0.0.9:8080",namespace="shop"'
    series = {
        f"node_filesystem_avail_bytes{{{data}}}": (20 - 5 * days) * GIB,
        f"node_filesystem_avail_bytes{{{logs}}}": (60 - 30 * ((days + 0.95) % 1)) * GIB,
        f"node_filesystem_size_bytes{{{data}}}": 100 * GIB,
        f"node_filesystem_size_bytes{{{logs}}}": 100 * GIB,
        f"container_memory_working_set_bytes{{{pod}}}": (1.5 + 0.1 * days) * GIB,
        f"container_spec_memory_limit_bytes{{{pod}}}": 2 * GIB,
        f'http_requests_total{{{app},code="200"}}': np.cumsum(50 * wave * STEP).round(),
        f'http_requests_total{{{app},code="500"}}': np.cumsum(np.where(days > -0.4, 3, 0.02) * wave * STEP).round(),
        f"up{{{app}}}": 1,
        f"up{{{node}}}": 1,
        'up{job="mailer",instance="10.0.0.6:8080"}': days < -0.2,
        'up{job="mailer",instance="10.0.0.7:8080"}': 1,
        'probe_ssl_earliest_cert_expiry{job="blackbox",instance="https://shop.example.org"}': now + 5 * 86400,
        f'kube_deployment_spec_replicas{{{state},deployment="ledger"}}': 1,
        f'kube_pod_container_status_restarts_total{{{state},pod="resizer-6c8f7d9b5c-q7w2k",container="resizer"}}': (
            np.floor(np.maximum(days + 0.2, 0) * 120)
        ),
        f'kube_resourcequota{{{state},resourcequota="compute",resource="pods",type="hard"}}': 50,
        f'kube_resourcequota{{{state},resourcequota="compute",resource="pods",type="used"}}': 49,
    }
    lines = (
        f"{name} {value:.0f} {second}\n"
        for name, values in series.items()
        for second, value in zip(seconds, np.broadcast_to(values, days.shape).astype(float), strict=True)
    )
    return "".join(lines) + "# EOF\n"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with prometheus(tmp_path_factory.mktemp("prometheus"), openmetrics=samples(int(time.time()))) as address:
        yield address


def kinds(report):
    return sorted((finding.component, finding.kind) for finding in report.findings)


def test_each_trouble_is_found_once_and_stays_open_while_prometheus_is_down(url, home):
    configure(home, metrics={"type": "prometheus", "url": url})
    first = inspect()

    assert kinds(first) == [
        ("cart", "risk.memory"),
        ("checkout", "risk.budget"),
        ("ledger", "risk.replicas"),
        ("mailer", "risk.target"),
        ("namespace/shop", "risk.quota"),
        ("node/db-1", "risk.disk"),
        ("resizer", "risk.restarts"),
        ("shop.example.org", "risk.certificate"),
    ]
    assert {source.outcome for source in first.sources} <= {"data", "empty"}
    by_kind = {finding.kind: finding for finding in first.findings}
    assert "1 of 2" in by_kind["risk.target"].summary
    disk = by_kind["risk.disk"]
    assert "/data" in disk.summary
    assert (disk.due.at - first.as_of).total_seconds() / 86400 == pytest.approx(4, abs=0.1)
    assert all(finding.evidence[0].selection for finding in first.findings)
    assert ask(url, disk.evidence[0].query)

    narrow = inspect(service="cart")
    assert [(finding.component, finding.new) for finding in narrow.findings] == [("cart", False)]
    assert not narrow.closed

    configure(home, metrics={"type": "prometheus", "url": f"http://127.0.0.1:{free_ports()[0]}", "retries": 0})
    blind = inspect()
    assert {finding.id for finding in blind.findings} == {finding.id for finding in first.findings}
    assert not blind.closed
    assert not any(finding.checked for finding in blind.findings)
    assert "There may be more: metrics could not be read" in blind.reason


def test_a_live_run_replays_from_its_stored_bundle(url, home, tmp_path):
    configure(home, metrics={"type": "prometheus", "url": url})
    live = inspect(namespace="shop")
    with open_store(home) as store:
        (tmp_path / "run.zip").write_bytes(store.runs.bundle(live.id))

    replayed = inspect(tmp_path / "run.zip")

    assert ("cart", "risk.memory") in kinds(live)
    told = [[(one.summary, one.evidence) for one in report.findings] for report in (live, replayed)]
    assert told[0] == told[1]
