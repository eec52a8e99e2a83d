"""Metrics by name, a Skill's own PromQL, and the alert's."""

from datetime import timedelta

import pytest

import housecall
from housecall.core.errors import SourceError
from housecall.core.events import Alert
from tests.signals.live.prometheus.asking import distinct, level, read
from tests.signals.live.prometheus.conftest import ODD
from tests.stacks import configure, fetch


def test_a_week_of_named_gauges_keeps_its_labels_and_finds_its_owners(either, estates):
    globs = ("kube_resourcequota", "*_replicas", "*cert*expir*", "kubelet_volume_stats_*", "up", "no_such_*")
    answer = read(either, estates["week"], metrics=globs)
    assert (answer.outcome, "no_such_*" in answer.detail) == ("data", True)
    assert distinct(answer, "metric", "service") == {
        ("kube_resourcequota", "namespace/shop"),
        ("kube_deployment_spec_replicas", "cart"),
        ("probe_ssl_earliest_cert_expiry", "shop.example"),
        ("kubelet_volume_stats_used_bytes", "db"),
        ("kubelet_volume_stats_used_bytes", "namespace/shop"),
        ("up", "node-exporter"),
    }
    quota = answer.table.filter(metric="kube_resourcequota", resource="pods", type="used", namespace="shop")
    assert set(quota["time"].diff().drop_nulls()) == {timedelta(minutes=5)}  # one series, though its exporter moved
    assert quota.height > 2000


def test_years_stay_under_the_cap_of_11000_points(real, estates):
    week = estates["week"]
    answer = fetch(real, "metrics.query", week.end - timedelta(days=900), week.end, promql="vector(1)", name="one")
    assert 5000 < answer.table.height <= 11_000


def test_named_metrics_are_read_by_their_type(either, estates):
    answer = read(either, estates["plain"], metrics=("http_request_duration_seconds", "http_requests_*"))
    assert distinct(answer, "metric") == {
        "http_request_duration_seconds:p50",
        "http_request_duration_seconds:p95",
        "http_requests_total:rate",
        "http_requests_in_flight",
    }
    assert distinct(answer, "code", "handler", metric="http_requests_total:rate") == {("200", "/"), ("404", "/")}


def test_a_label_cannot_take_the_place_of_a_column(real, estates):
    answer = read(real, estates["oddities"], metrics=("temperature",))
    assert distinct(answer, "value", "value_label", "time_label") == {(3, "x", "y")}


@pytest.mark.parametrize(
    "asked",
    [
        {"metrics": ("http_request_total",)},
        {"promql": 'sum by (app) (rate(http_request_total{code="500"}[5m]))', "name": "errors"},
        {"promql": "sum(rate(http_request_total[5m])) or vector(0)", "name": "errors"},
    ],
)
def test_an_invented_metric_is_never_no_errors(either, estates, asked):
    with pytest.raises(SourceError, match=r"No such metric: http_request_total\. The nearest .* http_requests_total"):
        read(either, estates["plain"], **asked)


def test_an_invented_metric_beside_a_real_one_makes_the_answer_partial(real, estates):
    answer = read(real, estates["plain"], metrics=("up", "upp"))
    assert (answer.outcome, distinct(answer, "metric")) == ("partial", {"up"})
    assert "No such metric: upp" in answer.detail


def test_a_real_metric_with_no_match_is_empty(either, estates):
    answer = read(either, estates["plain"], promql='rate(http_requests_total{code="500"}[5m])', name="errors")
    assert answer.outcome == "empty"
    assert "holds no samples of the expression" in answer.detail


@pytest.mark.parametrize(
    ("promql", "asked", "owners"),
    [
        ('sum by (app) (up{app=~"web|ads"})', {"owner": "db"}, {"web", "ads"}),
        ('sum by (pod) (up{app="web"})', {}, {"web"}),
        ("sum by (instance) (up)", {"owner": "db", "service": "web"}, {"db"}),
        ("sum(up)", {"service": "web"}, {"web"}),
    ],
)
def test_a_skills_series_belong_to_their_labels_then_its_owner(real, estates, promql, asked, owners):
    answer = read(real, estates["plain"], promql=promql, name="alive", **asked)
    assert distinct(answer, "service", "metric") == {(owner, "alive") for owner in owners}
    assert set(answer.citations["query"]) == {promql}


def test_a_skills_series_about_nodes_get_the_nodes_names(real, estates):
    answer = read(real, estates["nodes"], promql="node_memory_MemTotal_bytes / 2", name="half", service="web")
    assert distinct(answer, "service") == {"node/worker-0.internal", "node/worker-1.internal"}


def test_a_skills_mistake_is_given_in_the_servers_words(real, estates):
    with pytest.raises(SourceError, match=r"400.*parse error"):
        read(real, estates["plain"], promql="sum(up", name="alive")


def test_a_skills_answer_is_cut_by_whole_series(real, estates):
    asked = {"promql": "http_request_duration_seconds_bucket", "name": "all", "service": "web"}
    answer = read(real | {"max_rows": 1000}, estates["plain"], **asked)
    assert (answer.outcome, distinct(answer, "service")) == ("partial", {"web"})
    assert answer.table.group_by("instance", "le").len()["len"].n_unique() == 1


def test_the_alerts_rule_is_read_without_its_threshold(real, estates):
    estate = estates["plain"]
    alert = Alert(name="SlowPages", service="web", labels={"app": "web", "severity": "page", "cluster": "eu"})
    answer = read(real, estate, alert=alert)
    rows = answer.table.filter(metric="SlowPages:alert_above")
    assert (set(rows["service"]), rows["time"].is_unique().all()) == ({"web"}, True)
    assert level(answer, "SlowPages:alert_above", "web", before=estate.onset) < 0.2 < rows["value"].max()
    assert "[2m]" in answer.citations.filter(metric="SlowPages:alert_above")["query"][0]


def test_an_alert_that_brings_its_expression_needs_no_rule(either, estates):
    expression = "1 < sum by (service) (rate(http_requests_total[1m]))"
    alert = Alert(name="Busy", service="front", labels={"service": ODD}, expression=expression)
    answer = read(either, estates["oddities"], alert=alert)
    assert answer.table.filter(metric="Busy:alert_above")["time"].is_unique().all()
    assert level(answer, "Busy:alert_above", "front") == pytest.approx(9)


@pytest.mark.parametrize(("expression", "outcome", "said"), [("", "data", "has no rule"), ("up{", "partial", "400")])
def test_an_alert_without_a_usable_expression_costs_nothing_else(real, estates, expression, outcome, said):
    answer = read(real, estates["plain"], alert=Alert(name="Other", service="web", expression=expression))
    assert (answer.outcome, said in answer.detail) == (outcome, True)
    assert "up" in distinct(answer, "metric")


def test_a_diagnosis_from_the_alert_still_looks_past_the_alerting_service(real, estates, home):
    estate = estates["plain"]
    labels = {"alertname": "SlowPages", "app": "web", "severity": "page"}
    body = {"labels": labels, "startsAt": (estate.onset + timedelta(minutes=3)).isoformat()}
    configure(home, metrics=real)
    report = housecall.diagnose(alert=body, save=False)
    assert (report.verdict, report.causes[0].component) == ("cause_found", "price")
