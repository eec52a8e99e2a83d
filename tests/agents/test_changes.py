"""A release that was taken back is not blamed for what comes later."""

import pytest

from tests.worlds import CHAIN, ONSET, at, first

OUT, BACK = ("release", "2.8", "2.7"), ("rollback", "2.7", "2.8")


def released(world, *changes):
    for second, (kind, version, previous) in changes:
        row = {"time": at(ONSET + second), "service": "price", "kind": kind, "description": f"to {version}"}
        world.tables["changes"].append(row | {"version": version, "previous": previous})


@pytest.mark.parametrize(
    ("changes", "blamed"),
    [
        ([(-200, OUT), (-100, BACK)], None),
        ([(-200, OUT), (100, BACK)], "release"),  # the trouble came first
        ([(-200, OUT), (-100, BACK), (-20, OUT)], "release"),
        ([(-200, OUT), (-100, ("release", "2.9", "2.8"))], "release"),
        ([(-9000, OUT), (-20, BACK)], "rollback"),  # by then something may rely on the newer version
    ],
)
def test_only_a_change_that_was_live_is_blamed(world, changes, blamed):
    for service, usual in zip(CHAIN, (0.12, 0.07, 0.03), strict=True):
        world.series(service, "latency_seconds", usual, usual + 0.8)
    world.calls(*CHAIN)
    released(world, *changes)
    world.alert()
    cause = world.diagnose().causes[0]
    assert (cause.component, cause.check) == ("price", "bad-change" if blamed else "slow")
    assert not blamed or f"had a {blamed}" in cause.summary


def test_a_release_whose_spans_fail_says_that_they_fail(world):
    world.traffic(fails="price")
    released(world, (-20, OUT))
    world.alert()
    report = world.diagnose()
    assert first(report) == ("cause_found", "price", "bad-change-fails-requests")
    assert "of GET / now fail, against 0% before" in report.causes[0].summary


def failing_with_no_call_graph(world):
    world.series("price", "error_ratio", 0.002, 0.3)
    world.series("cart", "error_ratio", 0.002, 0.1)
    world.alert(service="price")


def test_with_no_call_graph_the_alerting_service_is_blamed_for_its_own_release(world):
    failing_with_no_call_graph(world)
    released(world, (-20, OUT))
    assert first(world.diagnose())[1:] == ("price", "bad-change")


def test_a_fault_elsewhere_still_outweighs_an_older_release_of_the_alerting_service(world):
    world.series("price", "latency_seconds", 0.1, 0.9)
    world.series("db", "latency_seconds", 0.01, 0.8)
    world.alert(service="price")
    released(world, (-900, OUT))
    assert first(world.diagnose())[1] == "db"
