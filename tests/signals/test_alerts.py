from datetime import UTC, datetime

import pytest

from housecall.core.errors import BundleError
from housecall.signals.alerts import read_alert, webhook_body


def entry(name, start, status="firing", end="0001-01-01T00:00:00Z", **labels):
    return {"status": status, "labels": {"alertname": name, **labels}, "startsAt": start, "endsAt": end}


def test_a_body_is_about_the_firing_alert_that_started_first():
    alerts = [
        entry("Watchdog", "2024-01-01T00:00:00Z"),
        entry("Old", "2024-05-17T01:00:00Z", "resolved", "2024-05-17T02:00:00Z"),
        entry("Later", "2024-05-17T03:25:00Z"),
        entry("First", "2024-05-17T11:20:00.123456789+08:00", service="cart"),
    ]
    alert = read_alert({"alerts": alerts, "commonAnnotations": {"summary": "Slow"}, "routeLabels": {}})
    assert (alert.name, alert.service, alert.summary, alert.ended_at) == ("First", "cart", "Slow", None)
    assert alert.started_at == datetime(2024, 5, 17, 3, 20, 0, 123456, tzinfo=UTC)
    assert read_alert(webhook_body(alert)) == alert


def test_grafana_extras_and_nulls_are_accepted():
    grafana = entry("Slow", "2024-05-17T03:20:00Z", code=500) | {"values": None, "annotations": None}
    assert read_alert({"version": "1", "orgId": 1, "alerts": [grafana]}).labels["code"] == "500"


def test_only_a_resolved_alert_has_ended():
    start, end = "2024-05-17T03:20:00Z", "2024-05-17T03:24:00Z"
    assert read_alert([entry("A", start, "firing", end)]).ended_at is None
    assert read_alert(entry("A", start, "resolved", end)).ended_at.minute == 24


@pytest.mark.parametrize(
    ("labels", "component"),
    [
        ({"app": "cart", "job": "pods"}, "cart"),
        ({"service": "mon-kube-state-metrics", "job": "kube-state-metrics", "pod": "cart-5f55b6cf68-qmx8k"}, "cart"),
        ({"job": "kubelet", "pod": "db-0"}, "db"),
        ({"job": "node-exporter", "node": "w1"}, "node/w1"),
        ({"severity": "page"}, None),
    ],
)
def test_the_service_is_the_subject_and_not_the_exporter(labels, component):
    assert read_alert([entry("A", None, **labels)]).service == component


@pytest.mark.parametrize(("body", "cause"), [({"alerts": []}, "alerts"), ([entry("A", "soon")], "startsAt")])
def test_a_bad_body_names_its_field(body, cause):
    with pytest.raises(BundleError, match=cause):
        read_alert(body)
