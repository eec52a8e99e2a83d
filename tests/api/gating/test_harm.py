"""What fails a release, and what does not."""

import re

import pytest

from housecall.reports.gate.story import tell
from tests.rollouts import START, STEP, at, between, statuses


def test_a_release_that_changes_nothing_passes(rollout):
    report = rollout.healthy().gauge("cpu_cores", 0.5).gauge("memory_bytes", 3e8, noise=0.01).gate()
    assert (report.verdict, report.against, report.warnings, report.diagnosis) == ("pass", "baseline", (), None)
    assert statuses(report, "ok") == {"Errors", "Latency (p95)", "CPU use", "Memory use"}
    assert report.requests == pytest.approx(20 * 540, rel=0.05)


def test_errors_fail_it_with_the_numbers_and_the_diagnosis(rollout):
    report = rollout.requests(0.001, new=0.05).gauge("latency_p95_seconds", 0.1).gate()
    worst = report.comparisons[0]
    assert (report.verdict, worst.subject, report.reasons[0]) == ("fail", "Errors", worst.summary)
    assert worst.allowed < worst.at_best < 0.05 < worst.at_worst
    assert (worst.canary, worst.baseline) == pytest.approx((0.05, 0.001), abs=0.005)
    assert worst.evidence[0].query == 'rate(http_requests_total{service="cart", instance="cart-c", version="v2"})'
    assert report.diagnosis.causes[0].component == "cart"


@pytest.mark.parametrize(
    ("metric", "old", "new", "subject"),
    [
        ("latency_p99_ms", 200, 400, "Latency (p99)"),
        ("cpu_percent", 30, 80, "CPU use"),
        ("memory_bytes", 2e8, lambda second: 2e8 + 1e6 * second, "Memory use"),
        ("queue_depth", 1, 30, "queue_depth"),
        ("success_rate_percent", 100, 90, "Errors"),
        ("up", 1, lambda second: second % 60 == 0, "Downtime"),
        ("memory_percent", 30, 0, "Downtime"),
    ],
)
def test_each_signal_can_fail_it(rollout, metric, old, new, subject):
    report = rollout.healthy().gauge(metric, old, new, noise=0 if "success" in metric else 0.03).gate()
    assert (report.verdict, statuses(report, "worse")) == ("fail", {subject})


@pytest.mark.parametrize(("old", "new"), [(0.004, 0.009), (0.9, 0.99), (0.5, 0.1)])
def test_a_sure_difference_that_is_too_small_to_matter_passes(rollout, old, new):
    assert rollout.requests().gauge("latency_seconds", old, new, noise=0.01).gate().verdict == "pass"


@pytest.mark.parametrize(("new", "verdict"), [(0.07, "pass"), (0.2, "fail")])
def test_raw_buckets_give_quantiles_and_the_count_of_requests(rollout, new, verdict):
    report = rollout.histogram(0.07, new).gate()
    median = next(each for each in report.comparisons if each.subject == "Latency (p50)")
    assert (report.verdict, report.requests) == (verdict, pytest.approx(200 * 37, rel=0.05))
    assert median.baseline == pytest.approx(0.07, rel=0.1)


def test_one_rare_route_fails_it_although_the_whole_looks_well(rollout):
    report = rollout.requests(rate=300, route="/items").requests(new=0.3, rate=1, route="/pay").gate()
    assert (report.verdict, statuses(report, "worse")) == ("fail", {"Errors for /pay"})


def test_a_route_that_only_the_new_version_has_is_judged_too(rollout):
    rollout.requests(route="/items").requests(new=0.9, route="/new")
    assert rollout.drop(lambda row: (row["route"], row["version"]) == ("/new", "v1")).gate().verdict == "fail"


def test_a_different_mix_of_routes_is_no_slowdown(rollout):
    rollout.requests(rate=50, new_rate=5, route="/fast").gauge("latency_seconds", 0.02, route="/fast")
    rollout.requests(rate=5, new_rate=50, route="/slow").gauge("latency_seconds", 0.8, route="/slow")
    assert rollout.gate().verdict == "pass"


@pytest.mark.parametrize(("rate", "verdict"), [(60, "pass"), (20, "fail")])
def test_cpu_that_follows_a_larger_share_of_traffic_is_no_regression(rollout, rate, verdict):
    assert rollout.requests(new_rate=rate).gauge("cpu_cores", 0.5, 1.5).gate().verdict == verdict


def test_a_canary_as_slow_as_one_of_the_old_instances_does_not_fail(rollout):
    rollout.requests().gauge("latency_seconds", 0.1, 0.2, noise=0.01)
    for row in rollout.tables["metrics"]:
        row["value"] *= 2 if (row["metric"], row["instance"]) == ("latency_seconds", "cart-b") else 1
    assert rollout.gate().verdict == "pass"


def test_a_wild_past_keeps_a_release_from_failing_but_does_not_pass_it(replacement):
    assert replacement.requests().gauge("latency_seconds", between(-700, -450, 5, 0.1), 3).gate().verdict == "hold"


def test_the_warm_up_is_left_out(rollout):
    rollout.requests(new=between(0, 30, 0.5, 0)).gauge("latency_seconds", 0.1, between(0, 50, 3, 0.1))
    report = rollout.gate()
    assert (report.verdict, report.window.start) == ("pass", at(60))


def test_a_warm_up_that_outlasts_the_allowance_holds(rollout):
    rollout.requests().gauge("latency_seconds", 0.1, lambda second: 0.15 + 0.5 * 0.5 ** (second / 120), noise=0.01)
    assert rollout.gate().verdict == "hold"


def test_harm_that_has_only_just_begun_holds(rollout):
    report = rollout.requests().gauge("latency_seconds", 0.1, between(570, 999, 0.5, 0.1)).gate()
    assert report.verdict == "hold"
    assert "last samples" in report.reasons[0]


@pytest.mark.parametrize(("restarts", "verdict"), [(0, "pass"), (1, "hold"), (3, "fail")])
def test_restarts_of_new_pods_count_even_with_no_version_label(rollout, restarts, verdict):
    rollout.healthy().other("cart", "kube_pod_container_status_restarts_total", 7, noise=0, instance="pod-old")
    for second in range(0, 601, STEP):
        count = min(second // 100, restarts)
        rollout.point("kube_pod_container_status_restarts_total", second, count, instance="pod-new")
    assert rollout.gate().verdict == verdict


def chatter(rollout):
    rollout.healthy().log("served {}", "cart-a", range(-900, 600, 3), "INFO")
    return rollout.log("served {}", "cart-c", range(0, 600, 3), "INFO")


def test_an_error_that_only_the_canary_logs_fails_it(rollout):
    report = chatter(rollout).log("KeyError: no region for item {}", "cart-c", range(0, 600, 6)).gate()
    assert report.verdict == "fail"
    assert "90 like this on v2, none on v1: KeyError: no region for item 594" in report.reasons[0]


@pytest.mark.parametrize(
    "lines",
    [
        [("cannot reach db {}", instance, range(200, 500, 4)) for instance in ("cart-a", "cart-c")],
        [("frame {}", "cart-c", [300] * 200)],
        [("cart.py:41 declined", "cart-a", range(-900, 600, 6)), ("cart.py:57 declined", "cart-c", range(0, 600, 6))],
    ],
    ids=["both log it", "one burst", "moved to another line"],
)
def test_errors_in_the_log_that_are_no_news_pass(rollout, lines):
    chatter(rollout)
    for line in lines:
        rollout.log(*line)
    assert rollout.gate().verdict == "pass"


@pytest.mark.parametrize(
    ("excerpt", "verdict"), [("gaps", "hold"), (f"trouble {at(-300):%FT%T}+00:00/{at(600):%FT%T}+00:00", "fail")]
)
def test_a_log_that_was_read_in_part_claims_no_more_than_that(rollout, excerpt, verdict):
    for row in rollout.healthy().log("KeyError: {}", "cart-c", range(0, 600, 6)).tables["logs"]:
        row["excerpt"] = excerpt
    report = rollout.gate()
    assert report.verdict == verdict
    assert "in the part that was read" in report.reasons[0]


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"excerpt": "gaps"}, "has gaps"),
        ({"excerpt": f"all {at(-300):%FT%T}+00:00/{at(30):%FT%T}+00:00"}, "only from 02:55:00 to 03:00:30 UTC"),
    ],
)
def test_a_pass_says_what_of_the_log_it_did_not_see(rollout, change, warning):
    for row in rollout.healthy().log("served {}", "cart-a", range(-300, 30, 6), "INFO").tables["logs"]:
        row.update(change)
    report = rollout.gate()
    assert report.verdict == "pass"
    assert warning in report.warnings[0]


def test_so_it_does_of_lines_with_no_time(rollout):
    (rollout.healthy().write() / "logs").mkdir()
    (rollout.folder / "logs" / "cart.log").write_text("ERROR no such key\n" * 50)
    assert "have no time" in rollout.gate().warnings[0]


def test_the_warm_up_is_drawn_with_the_real_mix_of_routes(rollout):
    report = rollout.requests(rate=90, route="/items").requests(new=0.5, rate=10, route="/refund").gate()
    warming = [share for time, share in report.comparisons[0].canary_points if time < at(45)]
    assert max(warming) == pytest.approx(0.05, abs=0.02)


def test_a_version_that_turns_its_callers_away_is_held(rollout):
    rollout.healthy().gauge("http_requests_total", 0, lambda second: 20 * second, noise=0, status="404")
    report = rollout.gate()
    assert report.verdict == "hold"
    assert re.fullmatch(r"(49|50)[.\d]*% of requests get a 4xx status on v2, against 0% on v1.", report.reasons[0])


def test_but_not_where_the_old_one_does_so_too(rollout):
    rollout.healthy().gauge("http_requests_total", lambda second: 20 * (second + 900), noise=0, status="404")
    assert rollout.gate().verdict == "pass"


def test_one_stray_line_on_the_baseline_does_not_hide_a_flood(rollout):
    rollout.healthy().log("served {}", "cart-a", range(-600, 600, 9), "INFO").log("KeyError: {}", "cart-a", [100])
    report = rollout.log("KeyError: {}", "cart-c", range(0, 600, 2)).gate()
    assert report.verdict == "hold"
    assert "270 like this on v2, 1 on v1" in report.reasons[0]


def test_a_pass_says_how_it_read_an_error_rate_above_one(rollout):
    report = rollout.gauge("rps", 2000).gauge("latency_seconds", 0.1).gauge("error_rate", 2).gate()
    assert "error_rate goes above 1" in report.warnings[0]


def test_an_old_version_that_stopped_is_neither_drawn_nor_cited_after_that(rollout):
    report = rollout.requests(new=0.3).drop(lambda row: row["version"] == "v1" and row["time"] > at(420)).gate()
    errors = report.comparisons[0]
    assert (report.verdict, report.against) == ("fail", "baseline")
    assert errors.baseline_points[-1][0] == errors.evidence[1].window.end == at(420)


def test_our_words_are_kept_apart_from_a_quoted_line(replacement):
    replacement.tables["topology"].append({"caller": "cart", "callee": "db"})
    replacement.healthy().other("db", "query_latency_seconds", between(0, 999, 1.5, 0.01))
    replacement.log("served {}", "cart-a", range(-600, 0, 9), "INFO").log("no answer", "cart-c", range(0, 600, 4))
    assert "no answer (It calls db" in replacement.gate().reasons[0]


def test_another_service_is_not_given_as_the_cause_of_what_only_the_canary_does(rollout):
    report = rollout.requests(new=0.3).gate()
    own = report.diagnosis.causes[0]
    causes = (own.model_copy(update={"component": "db"}), own)
    story = tell(report.model_copy(update={"diagnosis": report.diagnosis.model_copy(update={"causes": causes})}))
    assert (tell(report).found, story.cause.component, story.found) == (True, "cart", False)


def test_bursts_in_the_past_do_not_hide_a_lasting_rise(replacement):
    replacement.requests().gauge("latency_seconds", lambda second: 0.1 if second % 45 else 2, 0.3)
    report = replacement.gate()
    assert report.verdict == "hold"
    assert "most of its samples" in report.reasons[0]


def test_the_rate_of_a_counter_of_errors_is_not_a_share(rollout):
    report = rollout.gauge("requests_total:rate", 500).gauge("errors_total:rate", 0.1, 0.4).gate()
    assert (report.verdict, report.comparisons[0].canary) == ("pass", pytest.approx(0.0008, rel=0.1))


def test_failures_that_only_callers_see_fail_it(rollout):
    report = rollout.healthy().other("web", "client_error_ratio", between(0, 999, 0.2, 0), callee="cart").gate()
    assert (report.verdict, statuses(report, "worse")) == ("fail", {"Errors seen by web"})


def test_a_caller_that_was_released_too_leaves_doubt(rollout):
    rollout.tables["changes"].append({"time": START, "service": "web", "kind": "release", "description": "v7"})
    report = rollout.healthy().other("web", "client_error_ratio", between(0, 999, 0.2, 0), callee="cart").gate()
    assert report.verdict == "hold"
    assert "web was released too" in report.reasons[0]


def test_a_mesh_that_knows_the_callees_version_compares_the_two(rollout):
    for version, share in (("v1", 0.001), ("v2", 0.2)):
        rollout.other("web", "client_error_ratio", share, callee="cart", callee_version=version)
    worst = rollout.healthy().gate().comparisons[0]
    assert (worst.status, worst.view, worst.against) == ("worse", "callers", "baseline")


def test_calls_that_fail_only_from_the_canary_fail_it(rollout):
    report = rollout.healthy().gauge("client_error_ratio", 0, 0.4, callee="db").gate()
    assert statuses(report, "worse") == {"Errors in calls to db"}


@pytest.mark.parametrize(("new", "verdict"), [(0.1, "pass"), (0.3, "fail")])
def test_with_no_baseline_left_it_is_compared_with_before(replacement, new, verdict):
    report = replacement.requests().gauge("latency_seconds", 0.1, new).gate()
    assert (report.verdict, report.against) == (verdict, "before")


@pytest.mark.parametrize(("after", "verdict"), [(0.1, "pass"), (0.3, "fail")])
def test_so_it_is_with_no_versions_at_all(rollout, after, verdict):
    rollout.release = {"service": "cart", "started_at": START.isoformat()}
    report = rollout.other("cart", "latency_seconds", between(0, 999, after, 0.1)).gate()
    assert (report.verdict, report.against) == (verdict, "before")
