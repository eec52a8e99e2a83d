"""Causes told from victims, and verdicts."""

import json
from datetime import timedelta

import pytest

from tests.worlds import CHAIN, END, ONSET, at, first


def slow_chain(world, added=0.8):
    for service, usual in zip(CHAIN, (0.12, 0.07, 0.03), strict=True):
        world.series(service, "latency_seconds", usual, usual + added)


@pytest.mark.parametrize("seen_in", ["metrics", "metrics with no graph", "spans"])
@pytest.mark.parametrize("line", ["timeout after 500 ms calling cart", "request timed out"])
@pytest.mark.parametrize("delay", [0.8, 0])
def test_loud_victim(world, seen_in, line, delay):
    if seen_in == "spans":
        world.traffic(own={"price": delay * 1000})
    else:
        slow_chain(world, delay)
        world.series("web", "error_ratio", 0.001, 0.6)
        world.calls(*(CHAIN if seen_in == "metrics" else ()))
    for second in range(0, END, 3):
        world.line("web", second, "served a page")
    for index in range(5000):
        world.line("web", ONSET + index * 0.12, f"{line}, request {index}", "ERROR")
    world.alert()
    report = world.diagnose()
    if not delay:
        assert report.verdict == "inconclusive"
    elif seen_in == "metrics with no graph":
        assert report.causes[0].component == "price"
    else:
        assert first(report)[:2] == ("cause_found", "price")
        assert "web" in report.causes[0].affected


def test_a_dependency_with_no_data_is_the_first_thing_to_check(world):
    world.series("cart", "latency_seconds", 0.05, 0.9)
    world.calls("cart", "price")
    assert world.diagnose().causes[0].next_steps[0].startswith("Check price too")


def test_names_that_match_nothing_are_pointed_out(world):
    world.calm("web", "cart")
    world.calls("Web", "Cart")
    warnings = world.diagnose(service="nope").warnings
    assert ("no service nope" in warnings[0], "must match exactly" in warnings[1]) == (True, True)


def test_data_that_ended_long_before_its_capture_is_never_no_fault(world):
    world.calm("web")
    (world.write() / "bundle.json").write_text(json.dumps({"version": 1, "captured_at": at(9000).isoformat()}))
    assert world.diagnose().verdict == "inconclusive"


def test_scaling_up_just_after_the_onset_is_a_remedy(world):
    world.series("price", "latency_seconds", 0.05, 0.9)
    world.change("price", ONSET + 15, "scaled up by the HPA")
    assert first(world.diagnose()) == ("cause_found", "price", "slow")


def test_with_no_call_graph_like_symptoms_are_only_leads(world):
    for service, usual in zip(CHAIN, (0.12, 0.033, 0.03), strict=True):
        world.series(service, "latency_seconds", usual, usual + 0.8, noise=0)
    world.alert()
    report = world.diagnose()
    assert first(report)[:2] == ("inconclusive", "price")
    assert "no call graph" in report.reason


def test_with_no_call_graph_a_far_larger_factor_lies_deeper(world):
    for service, usual in zip(CHAIN, (0.5, 0.3, 0.01), strict=True):
        world.series(service, "latency_seconds", usual, usual + 0.8)
    world.alert()
    report = world.diagnose()
    assert first(report)[:2] == ("cause_found", "price")
    assert report.causes[0].confidence < 0.8


def test_with_no_call_graph_a_resource_outranks_latency(world):
    slow_chain(world)
    world.series("cart", "cpu_cores", 0.2, 0.9)
    world.alert()
    assert first(world.diagnose()) == ("cause_found", "cart", "cpu")


def test_with_no_call_graph_a_modest_step_in_a_resource_is_not_drowned_by_latency(world):
    slow_chain(world)
    world.series("cache", "memory_bytes", 1e8, 1.8e8, noise=0.01)
    world.alert()
    assert world.diagnose().causes[0].component == "cache"


def test_two_equal_suspects_are_inconclusive(world):
    for service in ("web", "cart", "search"):
        world.series(service, "latency_seconds", 0.05, 0.8)
    world.calls("web", "cart")
    world.calls("web", "search")
    world.alert()
    report = world.diagnose()
    assert report.verdict == "inconclusive"
    assert {cause.component for cause in report.causes[:2]} == {"cart", "search"}
    assert sum(cause.confidence for cause in report.causes) <= 1


def test_a_dependency_that_gained_too_little_is_no_excuse(world):
    world.series("web", "latency_seconds", 0.1, 5)
    world.series("cart", "latency_seconds", 0.0002, 0.02)
    world.calls("web", "cart")
    world.alert()
    assert first(world.diagnose())[:2] == ("cause_found", "web")


def test_a_shift_that_began_long_before_the_symptom_is_another_story(world):
    slow_chain(world)
    world.series("search", "latency_seconds", 0.02, 2, onset=ONSET - 420)
    world.calls(*CHAIN)
    world.calls("web", "search")
    world.alert()
    assert first(world.diagnose())[:2] == ("cause_found", "price")


def test_a_cycle_excuses_nobody_in_it(world):
    slow_chain(world)
    world.calls("web", "cart", "price", "cart")
    world.alert()
    assert {cause.component for cause in world.diagnose().causes[:2]} == {"cart", "price"}


def test_a_slow_link_slows_only_part_of_its_callees_requests(world):
    for metric in ("latency_p50", "latency_p90"):
        world.series("web", metric, 30, 4000)
        world.series("cart", metric, 10, 4000)
    for callee in ("price", "stock"):
        world.series(callee, "latency_p50", 3)
        world.series(callee, "latency_p90", 5, 1000)
        world.calls("web", "cart", callee)
    world.alert()
    assert first(world.diagnose()) == ("cause_found", "cart", "slow-link")


def place(world, nodes):
    """Run one pod of each workload on its node."""
    pods = [
        {
            "kind": "Pod",
            "metadata": {"name": f"{name}-0", "ownerReferences": [{"kind": "StatefulSet", "name": name}]},
            "spec": {"nodeName": node, "containers": [{"name": "main", "image": "app:1"}]},
            "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
        }
        for name, node in nodes.items()
    ]
    (world.folder / "manifests").mkdir(parents=True)
    (world.folder / "manifests" / "pods.yaml").write_text(json.dumps({"kind": "List", "items": pods}))


@pytest.mark.parametrize(("related", "cause"), [(False, "node/a"), (True, "app2")])
def test_workloads_that_slow_together_point_at_their_node_unless_they_call_each_other(world, related, cause):
    nodes = {f"app{index}": "a" if index < 3 else "b" for index in range(10)}
    place(world, nodes)
    for name, node in nodes.items():
        world.series(f"{name}-0", "latency_seconds", 0.05, 0.9 if node == "a" else None)  # named by pod
    world.calls(*(("app0", "app1", "app2") if related else ()))
    assert first(world.diagnose())[:2] == ("cause_found", cause)


def test_a_node_that_loses_packets_accounts_for_its_workloads(world):
    place(world, {"cart": "a", "price": "b"})
    world.series("cart", "latency_seconds", 0.05, 2)
    world.series("node/a", "tcp_retransmits", 0, 30)
    world.calls("web", "cart")
    report = world.diagnose()
    assert (*first(report)[:2], report.causes[0].affected) == ("cause_found", "node/a", ("cart",))


def test_a_workload_accounts_for_its_nodes_use_of_the_disk(world):
    world.series("cart", "disk_write_bytes", 1e6, 1e8)
    world.series("node/a", "disk_write_bytes", 1e6, 1.3e8)
    assert first(world.diagnose()) == ("cause_found", "cart", "disk-io")


def test_errors_elsewhere_do_not_account_for_a_service_that_is_only_slow(world):
    world.series("web", "error_ratio", 0.001)
    world.series("web", "latency_seconds", 0.1, 0.5)
    world.series("cart", "latency_seconds", 0.1, 0.5)
    world.series("search", "error_ratio", 0.001, 0.5)
    world.calls("web", "cart")
    world.calls("web", "search")
    world.alert()
    assert first(world.diagnose())[:2] == ("cause_found", "cart")


def test_a_burst_that_the_trouble_outlasts_is_not_its_cause(world):
    world.series("web", "latency_seconds", 0.1, 0.5)
    world.series("cart", "cpu_cores", 0.1, 0.5)
    world.series("search", "cpu_cores", 0.1, 0.9, until=ONSET + 120)
    world.alert(ONSET + 30)
    assert first(world.diagnose())[:2] == ("cause_found", "cart")


def test_a_release_just_before_its_services_trouble_is_the_cause(world):
    slow_chain(world)
    world.calls(*CHAIN)
    world.change("price", ONSET - 150, "4.1 to 4.2")
    world.alert()
    report = world.diagnose()
    assert first(report) == ("cause_found", "price", "bad-change")
    assert "(4.1 to 4.2) 2 min before" in report.causes[0].summary
    assert report.timeline[0].kind == "change"
    assert report.onset == at(ONSET)


@pytest.mark.parametrize(("service", "second"), [("web", ONSET - 30), ("price", ONSET + 400), ("price", -80_000)])
def test_a_victims_release_a_remedy_and_an_old_release_are_not_blamed(world, service, second):
    slow_chain(world)
    world.calls(*CHAIN)
    world.change(service, second)
    world.alert()
    assert first(world.diagnose()) == ("cause_found", "price", "slow")


def test_a_release_alone_is_never_asserted(world):
    world.calm("web")
    world.change("web", ONSET)
    world.alert()
    assert first(world.diagnose()) == ("inconclusive", "web", "recent-change")


def test_extra_traffic_into_a_queue_is_overload(world):
    world.series("cart", "request_rate", 10, 200)
    world.series("cart", "queue_depth", 0, 50)
    world.series("cart", "cpu_cores", 0.1, 0.9)
    assert first(world.diagnose()) == ("cause_found", "cart", "overloaded")


def test_an_alert_with_nothing_behind_it_is_inconclusive_and_no_alert_is_no_fault(world):
    world.calm("web")
    assert world.diagnose().verdict == "no_fault"
    world.alert()
    assert world.diagnose().verdict == "inconclusive"


def test_data_that_does_not_reach_the_alert_is_never_no_fault(world):
    world.calm("web")
    for away in (timedelta(days=9), timedelta(hours=3), timedelta(hours=-3)):
        report = world.diagnose(at=at(ONSET) + away)
        assert report.verdict == "inconclusive"
        assert "does not cover" in " ".join(report.warnings)


def test_a_broken_file_is_named_and_the_rest_still_used(world):
    world.calm("web")
    (world.write() / "spans.parquet").write_bytes(b"not parquet")
    report = world.diagnose()
    assert report.verdict == "inconclusive"
    assert "spans.parquet" in report.reason
    world.series("cart", "cpu_cores", 0.1, 0.9)
    report = world.diagnose()
    assert first(report) == ("cause_found", "cart", "cpu")
    assert next(skill for skill in report.skills if skill.name == "traces").calls[0].outcome == "failed"
