import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from housecall.analysis.metrics.measures import measure_of
from housecall.analysis.numbers import quantiles
from tests.worlds import END, ONSET, World, at, first, kinds


@pytest.fixture(autouse=True)
def bystanders(world):
    world.calm("web", "cart", "price")


@pytest.mark.parametrize(
    ("metric", "measure"),
    [
        ("http_request_duration_seconds_p99", "latency"),
        ("TargetResponseTime", "latency"),
        ("latency-90", "latency"),
        ("http_client_request_duration_p95", "call_latency"),
        ("http_request_duration_seconds_count", "traffic"),
        ("http_requests_total", "traffic"),
        ("HTTPCode_Target_5XX_Count", "errors"),
        ("success_rate", "errors"),
        ("container_cpu_usage_seconds_total", "cpu"),
        ("CPUUtilization", "cpu"),
        ("cpu_usage_of_limit", "cpu"),
        ("container_cpu_cfs_throttled_periods_total", "throttling"),
        ("container_spec_memory_limit_bytes", "setting"),
        ("container_memory_working_set_bytes", "memory"),
        ("container_memory_failures_total", "volume"),
        ("node_memory_MemAvailable_bytes", "memory"),
        ("node_filesystem_avail_bytes", "disk"),
        ("container_fs_writes_bytes_total", "disk_io"),
        ("node_netstat_Tcp_RetransSegs", "packet_loss"),
        ("node_network_receive_drop_total", "packet_loss"),
        ("container_network_receive_bytes_total", "volume"),
        ("kube_pod_container_status_restarts_total", "restarts"),
        ("kube_deployment_status_replicas_available", "down"),
        ("up", "down"),
        ("db_pool_waiting", "saturation"),
        ("storage_request_duration_seconds", "latency"),
        ("grpc_server_handling_seconds", "latency"),
        ("memory_cache_lookup_latency_ms", "latency"),
        ("cpu_p95", "cpu"),
        ("rate_limit_errors", "errors"),
        ("kubelet_volume_stats_used_bytes", "disk"),
        ("order_volume", "other"),
        ("widgets_sold", "other"),
        ("process_start_time_seconds", None),
        ("http_request_duration_seconds_bucket", None),
    ],
)
def test_a_name_tells_what_a_metric_measures(metric, measure):
    found = measure_of(metric)
    assert (found and found.name) == measure


@given(arrays(float, (3, 9), elements=st.floats(-1e6, 1e6) | st.just(np.nan)), st.floats(0, 1))
@pytest.mark.filterwarnings("ignore:All-NaN")
def test_quantiles_agree_with_numpy(rows, share):
    np.testing.assert_allclose(quantiles(rows, share)[0], np.nanquantile(rows, share, axis=1), atol=1e-6)


@pytest.mark.parametrize("alert", [None, ONSET + 20, ONSET + 540])
def test_the_onset_comes_from_the_data_however_late_the_alert(world, alert):
    world.series("price", "latency_seconds", 0.05, 0.9)
    if alert:
        world.alert(alert)
    report = world.diagnose()
    assert first(report) == ("cause_found", "price", "slow")
    assert report.onset == at(ONSET)
    assert report.baseline.end < report.onset


def test_evidence_gives_the_query_the_window_and_the_numbers(world):
    world.series("price", "latency_seconds", 0.05, 0.9, noise=0, instance="price-1")
    (evidence,) = world.diagnose().causes[0].evidence
    assert evidence.query == 'latency_seconds{service="price", instance="price-1"}'
    assert evidence.detail == "latency_seconds rose from 0.05 to 0.9 (18 times)"
    assert (evidence.window.start, evidence.window.end) == (at(ONSET), at(END - 15))


@pytest.mark.parametrize(
    ("metric", "usual", "then"),
    [
        ("latency_ms", 900, 50),
        ("cpu_cores", 2, 0.1),
        ("success_rate", 0.6, 0.999),
        ("disk_free_bytes", 1e9, 9e10),
        ("pods_not_ready", 3, 0),
        ("cpu_free_percent", 10, 14),
        ("error_budget_remaining", 0.1, 0.9),
    ],
)
def test_a_change_for_the_better_is_no_fault(world, metric, usual, then):
    world.series("price", metric, usual, then, noise=0.0005)
    assert world.diagnose().verdict == "no_fault"


@pytest.mark.parametrize(
    ("metric", "usual", "then", "check"),
    [
        ("availability", 100, 80, "failing"),
        ("error_ratio", 0, 0.2, "failing"),
        ("up", 1, 0, "down"),
        ("pods_not_ready", 0, 3, "down"),
        ("db_connections_available", 50, 0, "queueing"),
        ("disk_used_percent", 88, 100, "disk"),
        ("memory_percent", 80, 99, "memory"),
        ("cpu_idle_percent", 90, 2, "cpu"),
        ("error_count", 0, 40, "failing"),
        ("cpu_percent", 10, lambda since: 10 + since / 7, "cpu"),
        ("disk_free_bytes", 9e10, 1e8, "disk"),
        ("cpu_percent", 20, 99, "cpu"),
        ("tcp_retransmits", 0, 40, "packet-loss"),
    ],
)
def test_a_constant_that_turns_bad_is_found(world, metric, usual, then, check):
    world.series("price", metric, usual, then, noise=0)
    world.alert(END - 200)
    assert first(world.diagnose()) == ("cause_found", "price", check)


def test_a_constant_that_barely_moves_is_not_infinitely_unusual(world):
    world.series("price", "latency_ms", 100, 103, noise=0)
    assert world.diagnose().verdict == "no_fault"


def test_a_lone_spike_is_no_fault(world):
    world.series("price", "latency_ms", 50, 5000, until=ONSET + 15)
    assert world.diagnose().verdict == "no_fault"


def count_up(world, service, metric, rate, reset=None, **labels):
    total = 1000.0
    for second in range(0, END, 15):
        total = (0 if second == reset else total) + 15 * rate(second)
        world.point(service, metric, second, total, **labels)


def test_a_counter_that_only_counts_is_no_fault_even_across_a_reset(world):
    count_up(world, "price", "process_cpu_seconds_total", lambda second: 0.2, reset=900)
    count_up(world, "price", "errors", lambda second: 2)
    assert world.diagnose().verdict == "no_fault"


def test_a_counter_is_judged_by_its_rate(world):
    count_up(world, "price", "process_cpu_seconds_total", lambda second: 0.1 if second < ONSET else 0.9, reset=600)
    summary = world.diagnose().causes[0].summary
    assert summary == "price uses more CPU: rate(process_cpu_seconds_total) rose from 0.1 to 0.9."


def test_a_rate_that_kept_its_counters_name_is_not_differenced_again(world):
    world.series("price", "process_cpu_seconds_total", 0.1, 0.9)
    assert world.diagnose().facts[0].field == "process_cpu_seconds_total"


def test_a_histograms_sum_rising_with_traffic_is_not_latency(world):
    count_up(world, "price", "request_duration_seconds_count", lambda second: 10 if second < ONSET else 60)
    count_up(world, "price", "request_duration_seconds_sum", lambda second: 1 if second < ONSET else 6)
    assert kinds(world.diagnose(), "price") == {"metric.traffic"}


def test_a_histograms_mean_is_latency(world):
    count_up(world, "price", "request_duration_seconds_count", lambda second: 10)
    count_up(world, "price", "request_duration_seconds_sum", lambda second: 1 if second < ONSET else 9)
    assert "mean(request_duration_seconds) rose from 0.1 to 0.9" in world.diagnose().causes[0].summary


def test_a_series_of_failures_that_begins_with_the_first_failure(world):
    world.series("price", "requests", 40, status="200")
    world.series("price", "requests", 12, times=range(ONSET, END, 15), status="503")
    report = world.diagnose()
    assert first(report) == ("cause_found", "price", "failing")
    assert "requests with status 503 rose" in report.causes[0].evidence[0].detail


@pytest.mark.parametrize(("latency", "verdict"), [(0.9, "cause_found"), (0.05, "no_fault")])
def test_a_new_replica_is_compared_with_the_one_it_replaced(world, latency, verdict):
    world.series("price", "latency_seconds", 0.05, times=range(0, ONSET, 15), instance="old")
    world.series("price", "latency_seconds", latency, times=range(ONSET, END, 15), instance="new")
    assert world.diagnose().verdict == verdict


def test_a_new_replicas_evidence_and_chart_claim_no_past_of_its_own(world):
    world.series("price", "latency_seconds", 0.05, times=range(0, ONSET, 15), instance="old")
    world.series("price", "latency_seconds", 0.9, times=range(ONSET, END, 15), instance="new")
    report = world.diagnose()
    assert "its past is that of its siblings" in report.causes[0].evidence[0].detail
    assert report.charts[0].points[0][0] == at(ONSET)


def test_a_ratio_that_is_exported_late_did_not_rise_from_zero(world):
    world.series("price", "error_rate", 0.05, times=range(ONSET, END, 15))
    assert world.diagnose().facts == ()


def test_a_pod_that_stops_being_not_ready_has_recovered(world):
    world.series("price", "kube_pod_status_ready", 1, 0, noise=0, condition="false")
    assert world.diagnose().verdict == "no_fault"


def test_a_counter_exported_more_finely_than_it_was_scraped(tmp_path):
    world = World(tmp_path / "fine")
    for second in range(0, END, 5):
        scraped = second // 30 * 30
        world.point("price", "cpu_seconds_total", second, 0.1 * scraped + 0.8 * max(0, scraped - ONSET))
    assert "rose from 0.1 to 0.9" in world.diagnose().causes[0].summary


@pytest.mark.parametrize(("cpu", "check"), [(0.62, "slow-waiting"), (0.8, "slow")])
def test_only_a_service_whose_cpu_is_steady_is_said_to_wait(world, cpu, check):
    world.series("price", "latency_seconds", 0.05, 0.9)
    world.series("price", "cpu_cores", 0.6, cpu)
    assert world.diagnose().causes[0].check == check


def test_cpu_near_its_limit_counts_even_if_it_has_spiked_before(world):
    for second in range(0, END, 15):
        world.point("price", "cpu_percent", second, 98 if second >= ONSET or second % 120 == 0 else 30)
    world.alert()
    assert first(world.diagnose()) == ("cause_found", "price", "cpu")


@pytest.mark.parametrize(
    ("metric", "usual", "then"),
    [("up", 0, 0), ("disk_used_percent", 100, 100), ("rps", 50, 0), ("error_ratio", 0.9, 0.9)],
)
def test_down_full_or_idle_is_never_no_fault(world, metric, usual, then):
    world.series("stock", metric, usual, then, noise=0)
    assert first(world.diagnose())[:2] == ("inconclusive", "stock")


def test_most_services_falling_silent_is_neither_a_cause_nor_no_fault(world):
    for index in range(5):
        world.series(f"stock-{index}", "request_rate", 40, times=range(0, ONSET, 15))
    assert world.diagnose().verdict == "inconclusive"


def test_a_label_that_is_an_id_is_ignored(world):
    for second in range(END):
        world.point("price", "latency_seconds", second, 0.05 if second < ONSET else 0.9, request=f"r{second}")
    report = world.diagnose()
    assert first(report)[:2] == ("cause_found", "price")
    assert "label request was ignored" in report.warnings[0]


def test_gaps_and_a_short_baseline(tmp_path):
    world = World(tmp_path / "short")
    times = [0, 60, 900, 1140, ONSET, ONSET + 60, ONSET + 300]
    world.series("price", "latency_seconds", 0.05, 0.9, times=times)
    world.series("cart", "latency_seconds", 0.05, times=times[1::2])
    world.alert(ONSET + 30)
    assert first(world.diagnose()) == ("cause_found", "price", "slow")


def test_with_no_baseline_it_says_so(tmp_path):
    world = World(tmp_path / "short")
    world.point("price", "latency_seconds", 0, 9)
    report = world.diagnose()
    assert (report.verdict, report.causes) == ("inconclusive", ())
    assert "too few points" in report.warnings[0]


def test_zero_latency_means_no_traffic(world):
    world.series("price", "latency_seconds", 0, 0.05)
    assert "metric.latency" not in kinds(world.diagnose(), "price", 0)


def test_a_service_whose_series_vanish(world):
    world.series("stock", "request_rate", 40, times=range(0, ONSET, 15))
    world.alert()
    report = world.diagnose()
    assert first(report) == ("cause_found", "stock", "silent")
    assert report.causes[0].since == at(ONSET)


def test_a_leak_is_named_and_dated_from_its_start(world):
    world.series("stock", "memory_bytes", 2e8, lambda since: 2e8 + since * 1e6, onset=600, noise=0.005)
    world.alert(END - 60, name="HighMemoryUsage", service="stock")
    report = world.diagnose()
    assert first(report) == ("cause_found", "stock", "memory-leak")
    assert at(600) <= report.onset <= at(750)


@pytest.mark.parametrize(("metric", "low", "high"), [("memory_bytes", 2e8, 1.1e9), ("disk_used_percent", 70, 100)])
def test_a_climb_through_the_whole_bundle(world, metric, low, high):
    world.series("stock", metric, low, lambda since: low + (high - low) * since / END, onset=0, noise=0.002)
    world.alert(END - 60, service="stock")
    assert first(world.diagnose())[:2] == ("cause_found", "stock")


def test_a_garbage_collectors_sawtooth_is_no_leak(world):
    world.series("stock", "memory_bytes", 0, lambda since: 2e8 + since % 450 * 1e6, onset=0, noise=0.002)
    assert world.diagnose().verdict == "no_fault"


def test_an_earlier_incident_that_ended_is_not_this_alerts_cause(world):
    world.series("cart", "cpu_cores", 0.2, 4, onset=400, until=550)
    world.series("price", "cpu_cores", 0.2, 2)
    world.alert()
    report = world.diagnose()
    assert first(report) == ("cause_found", "price", "cpu")
    assert not kinds(report, "cart")


def test_with_no_alert_trouble_that_goes_on_comes_first(world):
    world.series("cart", "cpu_cores", 0.2, 4, onset=1000, until=1150)
    world.series("price", "cpu_cores", 0.2, 2)
    assert world.diagnose().causes[0].component == "price"


def test_a_fault_that_has_ended_is_found_and_said_to_have_eased(world):
    world.series("price", "latency_seconds", 0.05, 0.9, until=ONSET + 180)
    world.alert()
    assert "eased at 03:23:00 UTC" in world.diagnose().causes[0].evidence[0].detail


def test_a_series_that_flares_up_again_has_not_eased(world):
    world.series("price", "latency_seconds", 0.05, lambda since: 0.05 if 200 < since < 480 else 0.9)
    world.alert()
    assert "eased" not in world.diagnose().causes[0].evidence[0].detail


def test_cpu_that_stays_far_below_its_limit_is_not_the_cause(world):
    world.series("price", "cpu_millicores", 3, 15)
    world.series("price", "cpu_percent", 0.3, 1.5)
    assert world.diagnose().verdict != "cause_found"


@pytest.mark.parametrize(("cores", "blamed"), [(0.012, "web"), (0.1, "price")])
def test_a_few_thousandths_of_a_core_are_no_cause(world, cores, blamed):
    world.calls("web", "price")
    world.series("price", "cpu_cores", 0.007, cores)
    world.series("web", "latency_seconds", 0.1, 0.5)
    world.alert()
    assert world.diagnose().causes[0].component == blamed


@pytest.mark.parametrize(
    ("metric", "told"),
    [
        ("HighErrorRate:alert_above", "the HighErrorRate alert's value"),
        ("http_requests_total:error_ratio", "the error ratio of http_requests_total"),
        ("job:errors:rate", "job:errors:rate"),  # a recording rule
    ],
)
def test_a_summary_has_words_for_a_derived_metric_and_its_fact_keeps_the_name(world, metric, told):
    world.series("price", metric, 0.001, 0.5)
    report = world.diagnose()
    assert (f" {told} rose" in report.causes[0].summary, report.facts[0].field) == (True, metric)


@pytest.mark.parametrize("seed", range(5))
def test_noise_alone_is_quiet(tmp_path, seed):
    world = World(tmp_path / "noisy", seed)
    for index in range(25):
        for metric, usual in (("latency_p99", 0.2), ("cpu_cores", 0.3), ("error_ratio", 0.004), ("queue_depth", 3)):
            world.series(f"service-{index}", metric, usual, noise=0.25)
    assert world.diagnose().verdict == "no_fault"


@settings(max_examples=10)
@given(st.sampled_from([1e-6, 1e-3, 1e3, 1e9]), st.randoms())
def test_units_and_row_order_do_not_matter(tmp_path_factory, scale, random):
    def strength(scale, shuffle):
        world = World(tmp_path_factory.mktemp("unit"))
        world.series("price", "latency", 0.05 * scale, 0.3 * scale, times=range(0, END, 60))
        shuffle(world.tables["metrics"])
        return world.diagnose().facts[0].strength

    assert strength(scale, random.shuffle) == pytest.approx(strength(1, len))


def test_a_replica_that_drains_in_a_rollout_is_no_fall_in_traffic(world):
    world.series("search", "request_rate", 20, 3, times=range(0, 1290, 15), instance="old")
    world.series("search", "request_rate", 20, times=range(1200, 1800, 15), instance="new")
    assert kinds(world.diagnose(at=at(ONSET)), "search", least=0) == set()


@pytest.mark.parametrize(("born", "stands"), [(0, True), (ONSET, False)])
def test_errors_are_said_to_have_stood_all_along_only_if_their_series_has(world, born, stands):
    world.series("price", "error_ratio", 0.9, 0.9)
    world.tables["metrics"] = [row for row in world.tables["metrics"] if row["time"] >= at(born)]
    world.series("price", "latency_seconds", 0.1, 0.5)
    world.alert()
    assert ("metric.standing" in kinds(world.diagnose(), "price", 0)) == stands
