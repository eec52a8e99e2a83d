"""What needs no server."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.analysis.metrics import measures
from housecall.core.promql import quote
from housecall.signals.labels import component_of, split_pod
from housecall.signals.live.prometheus import resources
from housecall.signals.live.prometheus.expressions import metric_names, selector, without_threshold
from housecall.signals.live.prometheus.timing import Timing


@pytest.mark.parametrize(
    ("rule", "measured", "direction"),
    [
        ("rate(errors_total[5m]) > 0.5", "rate(errors_total[5m])", "above"),
        ("(a / b) >= (14.4 * 0.001)", "a / b", "above"),
        ("0.1 > free / size", "free / size", "below"),
        ('up{job=">"} == 0', 'up{job=">"}', ""),
        ("(fast > 1 and slow > 1) or (other > 2)", "fast", "above"),
        ("sum(a > 1) < 3 unless on (x) b", "sum(a > 1)", "below"),
        ("a > on (x) group_left b", "a", "above"),
        ("a # > 1\n < bool 2 # why", "a", "below"),
        ("(a) / (b)", "(a) / (b)", ""),
        ("absent(up)", "absent(up)", ""),
    ],
)
def test_a_rules_threshold_comes_off(rule, measured, direction):
    assert without_threshold(rule) == (measured, direction)


@pytest.mark.parametrize(
    ("promql", "names"),
    [
        ('sum by (le, app) (rate(a_bucket{job="b", c=~"d"}[5m] offset 1h))', ["a_bucket"]),
        ("SUM(a) WITHOUT (x) / on (y) group_left (z) job:b:rate5m > 1e3 or Inf", ["a", "job:b:rate5m"]),
        ('max_over_time({__name__="a"}[1h:5m]) + {"b.c", d="e"} @ end()', ["a", "b.c"]),
        ('label_replace(a, "b", "c", "d", "e") # f', ["a"]),
    ],
)
def test_an_expressions_metrics_are_found(promql, names):
    assert metric_names(promql) == names


@given(st.text())
def test_text_in_a_string_is_never_taken_for_grammar(text):
    measured = selector("a", f"b={quote(text)}")
    assert without_threshold(f"({measured}) > 1") == (measured, "above")
    assert metric_names(measured) == ["a"]


@given(st.text("ab (){}[]<>=\"'`#\\ \n1") | st.integers(0, 60).map(lambda count: "(" * count + "a" + ")" * count))
def test_any_text_is_taken_apart_without_an_error(text):
    assert without_threshold(text)[0] in text
    assert all(name in text for name in metric_names(text))


@given(st.floats(0, 3e8), st.floats(0.5, 600), st.booleans(), st.integers(1, 10**6))
def test_steps_suit_any_window(span, interval, late, series):
    timing = Timing(1e9 + 0.5, 1e9 + 0.5 + span, late, {"a": interval}, interval)
    step = timing.step_for(series, 10_000)
    steps = timing.steps(step)
    assert timing.start <= steps.start <= steps.end <= timing.end
    assert 1 <= steps.points <= 11_000
    assert timing.range("a", step) > max(2 * interval, step - 1)


@pytest.mark.parametrize(
    ("metric", "measure"),
    [
        ("container_cpu_usage_seconds_total:limit_ratio", measures.CPU),
        ("container_memory_working_set_bytes:limit_ratio", measures.MEMORY),
        ("container_oom_events_total:rate", measures.RESTARTS),
        ("container_fs_writes_bytes_total:rate", measures.DISK_IO),
        ("container_network_receive_packets_dropped_total:rate", measures.PACKET_LOSS),
        ("process_cpu_seconds_total:restart_rate", measures.RESTARTS),
        ("kube_deployment_status_replicas_unavailable", measures.NOT_READY),
        ("kubelet_volume_stats_capacity_bytes:used_ratio", measures.DISK),
        ("node_disk_io_time_seconds_total:rate", measures.DISK_IO),
        ("node_netstat_Tcp_RetransSegs:rate", measures.PACKET_LOSS),
        ("http_server_request_duration_seconds:request_rate", measures.TRAFFIC),
        ("grpc_server_handling_seconds_count:rate", measures.TRAFFIC),
        ("grpc_server_handling_seconds:mean", measures.LATENCY),
        ("HighLatency:alert_above", measures.LATENCY),
        ("LowAvailability:alert_below", measures.SUCCESS),
        ("LowAvailability:alert_above", measures.OTHER),  # its expression counts the failures
        ("DiskFull:alert_below", measures.OTHER),
        ("TargetDown:alert", measures.OTHER),
    ],
)
def test_a_rows_name_says_what_it_measures(metric, measure):
    assert measures.measure_of(metric) is measure


def test_every_resource_means_something_to_analysis():
    vague = (None, measures.OTHER, measures.SETTING, measures.TRAFFIC, measures.VOLUME)
    assert [metric for metric in resources.METRICS if measures.measure_of(metric) in vague] == []


@pytest.mark.parametrize(
    ("pod", "parts"),
    [
        ("cart-api-7d9f8b6c5d-x2k4p", ("cart-api", "7d9f8b6c5d")),
        ("agent-x2k4p", ("agent", "")),
        ("db-0", ("db", "")),
        ("backup-28391230-x2k4p", ("backup", "")),
        ("my-redis", ("my-redis", "")),
    ],
)
def test_a_pods_name_gives_its_workload_and_template(pod, parts):
    assert split_pod(pod) == parts


def test_an_alert_names_a_service_as_its_series_do():
    assert component_of({"job": "shop/cart"}) == "cart"
    assert component_of({"pod": "kube-state-metrics-0", "exported_pod": "db-0"}) == "db"
    assert component_of({"service": "otel-collector", "exported_job": "cart"}) == "cart"
