import json
from datetime import timedelta

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from housecall.core.excerpts import GAPS, Excerpt
from housecall.core.records import Window
from housecall.reports.inspection.page import render_html
from tests.estates import NOW, Estate

DAY = 86400

FAILING = {
    "ratio": lambda estate, share: estate.add("web", "error_ratio", share),
    "rate": lambda estate, share: estate.add("web", "error_rate", share),
    "percent": lambda estate, share: estate.add("web", "availability", 100 - 100 * share),
    "by status": lambda estate, share: estate.add(
        "web", "http_requests_total", estate.counter(100 * share), status="503"
    ).add("web", "http_requests_total", estate.counter(100 - 100 * share), status="200"),
    "two counters": lambda estate, share: estate.add("web", "http_errors_total", estate.counter(100 * share)).add(
        "web", "http_requests_total", estate.counter(100)
    ),
    "cloudwatch": lambda estate, share: estate.add("web", "HTTPCode_Target_5XX_Count", 9000 * share).add(
        "web", "RequestCount", 9000
    ),
}


@pytest.mark.parametrize("form", FAILING)
def test_a_fast_burn_is_critical_however_failures_are_counted(estate, form):
    FAILING[form](estate, np.where(estate.days > -0.06, 0.1, 0.001 + estate.noise(0.0001)))

    (finding,) = estate.found()

    assert (finding.kind, finding.severity) == ("risk.budget", "critical")
    assert "20 times" in finding.summary


def test_a_burn_that_is_over_or_a_handful_of_failures_is_nothing(estate):
    estate.add("over", "error_ratio", np.where(np.abs(estate.days + 1) < 0.2, 0.3, 0.001))
    estate.add("unmeasured", "success_rate", 0)
    estate.add("idle", "requests_total", estate.counter(0.003), code="200")
    estate.add("idle", "requests_total", np.cumsum(estate.days % 2 == 0), code="500")

    assert [one.summary for one in estate.found() if one.kind == "risk.budget"] == []


def test_slow_drift_is_found_under_a_daily_wave(estate):
    estate.add("search", "latency_p95_ms", estate.wave(1, noise=0.1) * estate.ramp(200, 320))
    estate.add("mail", "error_ratio", estate.wave(1, noise=0.1) * estate.ramp(0.0005, 0.004))
    estate.add("steady", "latency_p95_ms", estate.wave(200, noise=0.1))

    assert {(one.component, one.kind) for one in estate.found()} == {
        ("search", "risk.latency"),
        ("mail", "risk.errors"),
    }


def test_a_step_that_stayed_is_found_days_later_and_a_weekend_is_none(estate):
    estate.add("search", "latency_p95_ms", estate.wave(200) * np.where(estate.days > -2, 2, 1))
    estate.add("office", "latency_p95_ms", estate.wave(200) * np.where(np.abs(estate.days + 2) < 1, 0.5, 1))

    assert [(one.component, one.check) for one in estate.found()] == [("search", "stepped-up")]


@pytest.mark.parametrize(
    ("metric", "values", "severity"),
    [
        ("probe_ssl_earliest_cert_expiry", lambda days: NOW.timestamp() + 2 * DAY, "critical"),
        ("certmanager_certificate_expiration_timestamp_seconds", lambda days: NOW.timestamp() + 10 * DAY, "warning"),
        ("x509_cert_not_after", lambda days: NOW.timestamp() - DAY, "critical"),
        ("DaysToExpiry", lambda days: np.floor(18 - days), "info"),
        ("tls_cert_expires_in_seconds", lambda days: (5 - days) * DAY, "warning"),
        ("ssl_cert_expiry", lambda days: np.floor(45 - days), None),
        ("ssl_cert_expiry", lambda days: np.floor(10 - days), "warning"),
        ("ssl_cert_expiry", lambda days: (10 - days) * DAY, "warning"),
        ("tls_certs_expiring", lambda days: 3, None),
        ("cert_expiry_threshold_days", lambda days: 14, None),
        ("probe_ssl_earliest_cert_expiry", lambda days: NOW.timestamp() + 60 * DAY, None),
        ("certmanager_certificate_expiration_timestamp_seconds", lambda days: 0, None),
        ("certmanager_certificate_renewal_timestamp_seconds", lambda days: NOW.timestamp() + DAY, None),
        (
            "mesh_cert_expiry_timestamp",
            lambda days: NOW.timestamp() + (np.floor(2 * days + 0.5) / 2 + 0.75) * DAY,
            None,
        ),
    ],
)
def test_certificates(estate, metric, values, severity):
    found = estate.add("web", metric, values(estate.days)).found()

    assert [(one.kind, one.severity) for one in found] == [("risk.certificate", severity)] * bool(severity)


def test_targets_that_stay_down_or_go_silent_are_found_but_not_blips_or_jobs(estate):
    days = estate.days
    estate.add("dead", "up", days < -0.1, instance="a").add("dead", "up", 1, instance="b")
    estate.add("blip", "up", days < 0).add("silent", "up", np.where(days < -0.2, 1, np.nan))
    estate.add("nightly", "up", np.where(np.abs(days % 1 - 0.5) < 0.05, 1, np.nan))
    estate.add("rolled", "up", np.where(days < -1, 0, np.nan), instance="old").add("rolled", "up", 1, instance="new")

    found = {one.component: one.summary for one in estate.found()}

    assert found.keys() == {"dead", "silent"}
    assert "1 of 2 (a)" in found["dead"]


def test_a_restart_loop_explains_its_dead_target_but_old_restarts_are_nothing(estate):
    loop = np.floor(np.maximum(estate.days + 0.125, 0) * 96 + 0.01)
    estate.add("loop", "kube_pod_container_status_restarts_total", loop).add("loop", "up", estate.days < -0.1)
    estate.add("old", "kube_pod_container_status_restarts_total", np.clip(estate.days + 6, 0, 1) * 40 // 1)

    (finding,) = estate.found()

    assert finding.summary == "loop keeps restarting: 4 times in 60 min."
    assert "down" in finding.also[0]


def test_an_uptime_that_keeps_falling_back_is_a_restart_loop_but_an_availability_is_none(tmp_path):
    estate = Estate(tmp_path, days=1 / 12, step=60)
    seconds = (estate.days * DAY).round()
    estate.add("loop", "uptime_seconds", seconds % 900).add("old", "uptime_seconds", seconds + DAY)
    estate.add("share", "uptime", 100 * (seconds % 900 > 0))

    assert [one.summary for one in estate.found()] == ["loop keeps restarting: 4 times in 60 min."]


def test_a_young_service_can_go_silent_and_some_targets_are_not_all(estate):
    estate.add("young", "qps", np.where((estate.days > -2.5) & (estate.days < -0.2), 1, np.nan))
    estate.add("web", "up", estate.days < -0.1, zone="a").add("web", "up", 1, zone="b")

    found = {one.component: one.summary for one in estate.found()}

    assert found.keys() == {"young", "web"}
    assert found["web"].endswith("1 of 2.")


def test_a_burn_says_what_it_assumed_and_what_it_pooled(estate):
    estate.add("guess", "error_rate", 0.3)
    estate.add("pool", "error_ratio", 0.3, route="a").add("pool", "error_ratio", 0.1, route="b")

    found = {one.component: one for one in estate.found()}

    assert found["guess"].summary.endswith(", if error_rate is a share and not a count a second.")
    assert found["pool"].summary.endswith(" h.")
    assert "over 2 series, of which this is the worst" in found["pool"].evidence[0].detail


def test_latency_that_wanders_is_seldom_taken_for_drift(estate):
    fading = np.exp(-np.arange(400) / 160)  # a swing lasts about two days
    for number in range(150):
        swings = np.convolve(estate.noise(0.025), fading)[: len(estate.days)]
        estate.add(f"swinging-{number}", "latency_ms", 100 * np.exp(swings))
    estate.add("drift", "latency_ms", estate.wave(1, noise=0.05) * estate.ramp(100, 150))

    drifting = [one.component for one in estate.found() if one.kind == "risk.latency"]

    assert "drift" in drifting
    assert len(drifting) <= 3


def test_noise_is_not_taken_for_swings_that_would_excuse_a_drift(tmp_path):
    estate = Estate(tmp_path, days=14, step=3600)
    for number in range(20):
        estate.add(f"api-{number}", "latency_ms", estate.ramp(100, 200) * np.exp(estate.noise(0.1)))

    assert sum(one.kind == "risk.latency" for one in estate.found()) == 20


def test_drift_through_all_of_a_short_bundle_is_found(tmp_path):
    estate = Estate(tmp_path, days=1 / 12, step=60)
    estate.add("api", "latency_ms", estate.ramp(100, 260)).add("mild", "latency_ms", estate.ramp(100, 130))

    assert [one.component for one in estate.found()] == ["api"]


def test_a_late_sample_of_ready_replicas_is_not_zero_replicas(estate):
    estate.add("web", "kube_deployment_spec_replicas", 3)

    assert (
        estate.add("web", "kube_deployment_status_replicas_available", np.where(estate.days < 0, 3, np.nan)).found()
        == ()
    )


def test_a_pod_of_unknown_age_is_given_no_period(estate):
    pods = "NAME                   READY   STATUS             RESTARTS   AGE\n"
    pods += "pay-7d9f8b6c5d-x2x4z   0/1     CrashLoopBackOff   90         <unknown>\n"
    (estate.write() / "commands.json").write_text(json.dumps({"kubectl get pods -n shop": pods}))

    assert [one.summary for one in estate.found()] == ["pay keeps restarting: 90 times in its pod's life."]


def test_replicas_from_metrics(estate):
    for name, desired, ready in (("one", 1, 1), ("hurt", 3, 1), ("fine", 3, 3), ("off", 0, 0)):
        estate.add(name, "kube_deployment_spec_replicas", desired)
        estate.add(name, "kube_deployment_status_replicas_available", ready)

    assert [(one.component, one.check) for one in estate.found()] == [
        ("hurt", "last-replica"),
        ("one", "single-replica"),
    ]


def test_a_clusters_state_shows_loops_single_replicas_and_full_quotas(estate):
    folder = estate.write()
    commands = {
        "kubectl get deployments -n shop": "NAME   READY   UP-TO-DATE   AVAILABLE   AGE\n"
        "cart   1/1     1            1           9d\n"
        "pay    1/2     2            1           9d\n"
        "web    2/2     2            2           9d\n",
        "kubectl get pods -n shop": "NAME                   READY   STATUS             RESTARTS      AGE\n"
        "pay-7d9f8b6c5d-x2x4z   0/1     CrashLoopBackOff   9 (2m ago)    40m\n"
        "web-7d9f8b6c5d-b2x4z   1/1     Running            12 (6d ago)   9d\n",
    }
    (folder / "commands.json").write_text(json.dumps(commands))
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q", "namespace": "shop", "uid": "1"}}
    hard = {"requests.memory": "4Gi", "services.nodeports": "0"}
    quota |= {
        "spec": {"hard": hard},
        "status": {"hard": hard, "used": {"requests.memory": "4000Mi", "services.nodeports": "0"}},
    }
    (folder / "manifests").mkdir()
    (folder / "manifests/quota.yaml").write_text(yaml.safe_dump(quota))

    assert [(one.component, one.check) for one in estate.found()] == [
        ("pay", "restart-loop"),
        ("namespace/shop", "quota-full"),
        ("cart", "single-replica"),
    ]


def test_only_an_error_that_is_new_is_found_and_a_traceback_counts_once(estate):
    day, lately = np.arange(0, 24, 0.2), np.arange(0, 1, 0.1)
    estate.log("cart", "served in 12 ms", day).log("cart", "cache miss for key 7 failed", day[::3], "error")
    estate.log("cart", "pool is exhausted", lately, "error").log("cart", "giving up on the order", lately, "error")
    estate.log("cart", "switched to the new layout", lately).log("cart", "one odd thing", [0.5], "error")
    estate.log("young", "started", [0.9]).log("young", "no route to the queue", lately[:5], "error")

    (finding,) = estate.found()

    assert (finding.component, finding.kind, len(finding.evidence)) == ("cart", "risk.log", 2)


def test_a_log_that_was_cut_is_judged_only_within_what_was_read(estate):
    day = Window(start=NOW - timedelta(days=1), end=NOW)
    labels = {"sifted": Excerpt("trouble", day).label, "broken": GAPS}
    for service in labels:
        estate.log(service, "pool is exhausted", np.arange(0, 1, 0.1), "error")
    estate.log("broken", "served", np.arange(0, 24, 0.2))
    estate.lines = [line | {"excerpt": labels[line["service"]]} for line in estate.lines]

    report = estate.inspect(save=False)

    assert [one.component for one in report.findings] == ["sifted"]
    assert report.findings[0].evidence[0].detail.startswith("10 in the last 8 h, and none in the 16 h before")
    assert "logs of broken" in report.warnings[0]


_NAMES = ["up", "disk_used_ratio", "disk_free_bytes", "memory_bytes", "memory_limit_bytes", "errors_total"]
_NAMES += ["requests_total", "error_ratio", "availability", "latency_sum", "latency_count", "restarts", "replicas"]
_NAMES += ["cert_expiry_days", "ssl_cert_not_after", "ready_replicas", "x"]
_LEVELS = st.sampled_from([0, 1, -1, 0.5, 100, 1.7e9, 1e-300, 1e99, -1e99, np.nan])


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.sampled_from(_NAMES), _LEVELS, _LEVELS), min_size=1, max_size=8),
    st.sampled_from([(0, 60), (0.002, 60), (0.3, 7), (8, 3600), (40, 86400)]),
)
def test_any_series_gives_a_report_that_can_be_stored_and_drawn(tmp_path_factory, series, reach):
    estate = Estate(tmp_path_factory.mktemp("any"), *reach).add("a", "other", 1)
    for metric, first, last in series:
        estate.add("a", metric, estate.ramp(first, last))

    report = estate.inspect(save=False)

    assert type(report).model_validate_json(report.model_dump_json()) == report
    assert "nan," not in render_html(report)
