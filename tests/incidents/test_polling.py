from datetime import UTC, datetime, timedelta

import pytest

from housecall.incidents.polling import poll_alertmanagers
from tests.oncall import alert
from tests.servers.alertmanager import alertmanager
from tests.servers.process import HOST, free_ports, wait_until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    port, unused = free_ports(2)
    with alertmanager(tmp_path_factory.mktemp("alertmanager"), port, f"http://{HOST}:{unused}", "token") as running:
        yield running


def poll(oncall, *minutes):
    for minute in minutes:
        oncall.reach(minute)
        polled = poll_alertmanagers(oncall.store, oncall.settings, oncall.now)
    oncall.triage()
    return polled


def test_an_alert_that_ends_while_silenced_is_resolved(oncall, server):
    now, labels = datetime.now(UTC), {"alertname": "HighLatency", "service": "cart"}
    server.silence(service="cart")
    server.post(labels, now - timedelta(minutes=5), now + timedelta(hours=1))
    [listed] = wait_until(server.alerts, "the alert")
    firing = alert("HighLatency", "cart", fingerprint=listed["fingerprint"])
    oncall.configure(alertmanagers=[{"url": server.url}])
    oncall.send(firing, origin=server.url)
    poll(oncall, 1, 10)
    assert (oncall.only().status, oncall.episodes()[0].silenced) == ("open", True)

    server.post(labels, now - timedelta(minutes=5), now - timedelta(seconds=1))
    wait_until(lambda: not server.alerts(), "its end")
    assert poll(oncall, 11, 12).ended == 0  # it might only have restarted
    assert poll(oncall, 16).ended == 1
    assert (oncall.only().status, oncall.episodes()[0].ended_because) == (
        "resolved",
        "Alertmanager no longer lists it.",
    )

    oncall.send(firing, origin=server.url)
    assert oncall.only().status == "open"


def test_an_alertmanager_speaks_only_for_its_own_alerts(oncall, server):
    oncall.configure(alertmanagers=[{"url": server.url, "external_urls": "https://alerts.example/"}])
    oncall.send(alert("A", "ours", fingerprint="0a"), origin="https://alerts.example")
    oncall.send(alert("B", "theirs", fingerprint="0b"), origin="https://other.example")
    oncall.send(alert("C", "grafanas", fingerprint="0c"), origin="https://alerts.example", source="grafana")
    poll(oncall, 1, 10)
    assert [each.service for each in oncall.episodes(status="resolved")] == ["ours"]


def test_a_failed_poll_of_any_replica_resolves_nothing(oncall, server):
    broken = {"url": server.url + "/wrong", "external_urls": server.url, "retries": 0}
    oncall.configure(alertmanagers=[{"url": server.url}, broken])
    oncall.send(alert("A", "cart", fingerprint="0a"), origin=server.url)
    assert len(poll(oncall, 1, 10).problems) == 1
    assert oncall.only().status == "open"
