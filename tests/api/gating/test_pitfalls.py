"""No data never passes, and trouble that is not the release's never fails it."""

import json
import math

import pytest

from housecall.core.errors import HousecallError
from tests.rollouts import STEP, Rollout, at, between, statuses


def is_canary(row):
    return row.get("version") == "v2"


class TestEmptyCanary:
    def test_no_series(self, rollout):
        report = rollout.healthy().drop(is_canary).gate()
        assert (report.verdict, report.reasons[0]) == ("hold", "The data has no version v2 of cart; it has v1.")

    def test_all_nan(self, rollout):
        for row in filter(is_canary, rollout.healthy().tables["metrics"]):
            row["value"] = math.nan
        assert rollout.gate().verdict == "hold"

    def test_no_errors_in_three_requests(self, rollout):
        rollout.healthy().drop(lambda row: is_canary(row) and row["metric"] == "http_requests_total")
        for second in range(0, 601, STEP):
            rollout.point("http_requests_total", second, second // 200, status="200", instance="cart-c", version="v2")
        report = rollout.gate()
        assert (report.verdict, report.requests) == ("hold", 3)
        assert report.reasons[0] == "v2 has served about 3 of the 100 requests that a pass needs."
        assert report.wait.requests >= 97
        assert report.wait.seconds >= 97 * 180

    def test_data_that_ended_five_minutes_ago(self, rollout):
        report = rollout.healthy().drop(lambda row: is_canary(row) and row["time"] > at(300)).gate()
        assert report.verdict == "hold"
        assert "03:05:00 UTC, 5 min before" in report.reasons[0]

    @pytest.mark.parametrize(("metric", "name"), [("error_ratio", "errors"), ("latency_seconds", "latency")])
    def test_one_signal_that_ended_while_the_other_goes_on(self, rollout, metric, name):
        rollout.gauge("request_rate", 50).gauge("error_ratio", 0.001).gauge("latency_seconds", 0.1)
        report = rollout.drop(lambda row: is_canary(row) and row["metric"] == metric and row["time"] > at(300)).gate()
        assert report.verdict == "hold"
        assert report.reasons[0].startswith(f"The last sample of the {name} of v2 is from 03:05:00 UTC")

    def test_metrics_that_cannot_be_read_are_not_called_absent(self, rollout):
        rollout.log("served {}", "cart-c", range(0, 600, 60), "INFO")
        (rollout.write() / "metrics.csv").write_bytes(b"\x00\x01 not a table")
        report = rollout.gate()
        assert (report.verdict, len(report.reasons)) == ("hold", 1)
        assert report.reasons[0].startswith("metrics.csv was not read")

    def test_a_broken_release_file_is_not_called_absent(self, rollout):
        rollout.release = None
        (rollout.healthy().write() / "release.json").write_text('{"service": ')
        with pytest.raises(HousecallError, match="cannot be read: not valid JSON"):
            rollout.gate()

    def test_all_data_ended_five_minutes_before_the_capture(self, rollout):
        (rollout.healthy().write() / "bundle.json").write_text(json.dumps({"version": 1, "captured_at": str(at(900))}))
        assert rollout.gate().verdict == "hold"

    @pytest.mark.parametrize("labels", [{}, {"status": "200"}])
    def test_fifty_thousand_requests_with_no_error_series_pass(self, rollout, labels):
        rollout.gauge("http_requests_total", lambda second: 100 * (second + 900), noise=0, **labels)
        report = rollout.gate()
        assert (report.verdict, statuses(report, "ok")) == ("pass", {"Errors"})
        assert report.requests > 50_000

    def test_so_they_do_where_only_the_baseline_has_ever_failed(self, rollout):
        rollout.gauge("request_rate", 100).gauge("errors_total", lambda second: (second + 900) // 20, noise=0)
        report = rollout.drop(lambda row: is_canary(row) and row["metric"] == "errors_total").gate()
        assert report.verdict == "pass"
        assert "taken to have had none" in report.warnings[0]

    def test_a_counter_that_stands_still_has_counted_nothing(self, rollout):
        assert rollout.gauge("http_requests_total", 50_000, noise=0).gate().verdict == "hold"

    def test_traffic_that_stopped_while_the_process_runs_on(self, rollout):
        rollout.requests(new_rate=between(0, 200, 50, 0)).gauge("cpu_cores", 0.2)
        assert rollout.gate().verdict == "hold"

    def test_nothing_but_probes(self, rollout):
        assert rollout.requests(route="/healthz").requests(new_rate=0, route="/items").gate().verdict == "hold"

    def test_resources_alone(self, rollout):
        report = rollout.gauge("cpu_cores", 0.2).gauge("memory_bytes", 2e8).gate()
        assert (report.verdict, report.reasons[0]) == (
            "hold",
            "Nothing shows that v2 has served a request since its warm-up.",
        )

    def test_a_signal_that_only_the_baseline_reports(self, rollout):
        report = rollout.healthy().drop(lambda row: is_canary(row) and "latency" in row["metric"]).gate()
        assert report.verdict == "hold"
        assert "latency_p95_seconds has too few samples on v2" in report.reasons[0]

    @pytest.mark.parametrize("name", ["metrics.csv", "logs.csv"])
    def test_a_file_that_cannot_be_read(self, rollout, name):
        (rollout.healthy().write() / name).write_bytes(b"\x00\x01 not a table")
        assert rollout.gate().verdict == "hold"

    def test_a_service_that_the_data_lacks(self, rollout):
        report = rollout.healthy().gate(service="carts")
        assert (report.verdict, report.reasons[0]) == ("hold", "There are no metrics of carts, only of cart.")

    @pytest.mark.parametrize("flag", ["canary", "baseline"])
    def test_a_misspelt_version_lists_those_that_there_are(self, rollout, flag):
        report = rollout.requests(new=0.5).gate(**{flag: "2.0"})
        assert (report.verdict, report.reasons) == ("hold", ("The data has no version 2.0 of cart; it has v1, v2.",))

    def test_versions_that_no_metric_carries(self, rollout):
        report = rollout.other("cart", "latency_seconds", 0.1).gate()
        assert report.verdict == "hold"
        assert "no version label" in report.reasons[0]

    @pytest.mark.parametrize("length", [30, 120])
    def test_a_young_release_holds_for_as_long_as_it_says(self, tmp_path, length):
        report = Rollout(tmp_path / "young", length=length).healthy().gate()
        later = Rollout(tmp_path / "later", length=length + report.wait.seconds).healthy().gate()
        assert (report.verdict, later.verdict) == ("hold", "pass")


class TestSharedBlip:
    def test_a_stall_that_hurts_both_versions(self, rollout):
        rollout.requests(between(120, 420, 0.3, 0)).gauge("latency_seconds", between(120, 420, 2, 0.1))
        rollout.other("web", "client_error_ratio", between(120, 420, 0.3, 0), callee="cart")
        report = rollout.gate()
        assert report.verdict == "pass"

    def test_one_that_lasts_is_named_as_shared(self, rollout):
        rollout.requests().gauge("latency_seconds", between(0, 999, 2, 0.1))
        report = rollout.other("web", "client_error_ratio", between(0, 999, 0.3, 0), callee="cart").gate()
        assert (report.verdict, statuses(report, "shared")) == ("pass", {"Errors seen by web"})
        assert "on v1 too" in report.reasons[1]

    @pytest.mark.parametrize(("factor", "verdict"), [(1, "pass"), (1.6, "fail")])
    def test_it_is_no_noise_beside_a_single_old_instance(self, rollout, factor, verdict):
        stall = between(240, 420, 2, 0.1)
        rollout.requests().gauge("latency_seconds", stall, lambda second: factor * stall(second))
        assert rollout.drop(lambda row: row["instance"] == "cart-b").gate().verdict == verdict

    def test_an_outage_of_both_shows_nothing_either_way(self, rollout):
        report = rollout.requests(between(0, 999, 1, 0)).gate()
        assert report.verdict == "hold"
        assert report.reasons[0].startswith("100% of requests fail on the new version and 100% on the old")

    def test_it_does_not_hide_a_real_regression(self, rollout):
        rollout.requests(between(120, 420, 0.1, 0), new=between(120, 420, 0.3, 0.2))
        assert rollout.gate().verdict == "fail"

    @pytest.mark.parametrize("measured_by", ["db", "cart"])
    def test_with_no_baseline_a_stalled_dependency_holds_it(self, replacement, measured_by):
        replacement.tables["topology"].append({"caller": "cart", "callee": "db"})
        replacement.other(measured_by, "query_latency_seconds", between(0, 999, 1.5, 0.01), callee="db")
        report = replacement.requests().gauge("latency_seconds", 0.1, 1.6).gate()
        assert report.verdict == "hold"
        assert "It calls db" in report.reasons[0]

    def test_so_does_trouble_that_began_before_it(self, replacement):
        report = replacement.requests().gauge("latency_seconds", between(-60, 999, 1, 0.1)).gate()
        assert report.verdict == "hold"
        assert "began before the release" in report.reasons[0]
