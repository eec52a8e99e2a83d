"""The sampling that all trace stores share, tried on the stand-in for Jaeger's v3 API."""

from datetime import datetime
from itertools import pairwise

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.core.errors import SourceError
from housecall.core.records import Window
from housecall.signals.live.source import Query
from housecall.signals.live.traces import whole
from housecall.signals.live.traces.names import plain_names
from housecall.signals.live.traces.sampling import slices
from tests.servers.jaeger import JaegerV3, jaeger_v3
from tests.servers.stand_in import Said, stand_in
from tests.stacks import fetch
from tests.worlds import END, ONSET, World, at, first


def spans_of(server, settings=None, **asked):
    entry = {"type": "jaeger", "url": server.url, "api": "v3", "retries": 0, **(settings or {})}
    return fetch(entry, "traces.spans", at(0), at(END), onset=at(ONSET), **asked)


def searches(server):
    return [each for each in server.asked if each.path == "/api/v3/traces"]


def sizes(answer):
    return set(answer.table.group_by("trace_id").len()["len"])


@given(st.floats(0, 7200), st.floats(0, 1), st.integers(2, 20))
def test_slices_tile_the_window_and_part_at_the_onset(length, share, count):
    window, onset = Window(start=at(0.5), end=at(0.5 + length)), at(0.5 + length * share)
    parts = sorted(slices(window, onset, count), key=lambda part: part.start)
    assert 1 <= len(parts) <= count
    assert parts[0].start <= window.start <= window.end <= parts[-1].end
    assert all(a.start < a.end == b.start < b.end for a, b in pairwise(parts))
    assert not any(part.start < onset.replace(microsecond=0) < part.end for part in parts)


@pytest.mark.parametrize(
    ("stored", "asked", "plain"),
    [
        ("cart.shop web.shop", {}, "cart web"),
        ("cart.shop", {"namespace": "shop"}, "cart"),
        ("cart.shop", {"leads": ["cart"]}, "cart"),
        ("cart cart.shop.svc.cluster.local:80 shop/web", {}, "cart cart web"),
        ("socket.io Cart.API Order.API com.acme.cart", {}, "socket.io Cart.API Order.API com.acme.cart"),
        ("cart.shop cart.test web.shop web.test", {}, "cart.shop cart.test web.shop web.test"),
        ("cart.shop cart.test", {"namespace": "shop"}, "cart cart.test"),
        ("cart.shop web.shop", {"service": "cart.shop"}, "cart.shop web.shop"),
    ],
)
def test_a_namespace_is_taken_off_only_where_it_is_one(stored, asked, plain):
    query = Query(capability="", window=Window(start=at(0), end=at(1)), onset=at(0), now=at(1), **asked)
    assert list(plain_names(stored.split(), query).values()) == plain.split()


def test_both_periods_are_searched_alike_and_for_whole_traces(traffic):
    with jaeger_v3(traffic(fails="price")) as server:
        answer = spans_of(server, {"max_traces": 80}, leads=["price"])
    sample = [each for each in searches(server) if each.param("query.searchDepth") == "2"]
    periods = {True: [], False: []}
    for each in sample:
        assert not any("duration" in name or "attributes" in name for name in each.params)
        before = datetime.fromisoformat(each.param("query.startTimeMax")) <= at(ONSET)
        periods[before].append(each.param("query.serviceName"))
    assert sorted(periods[True]) == sorted(periods[False]) == ["price"] * 10 + ["web"] * 10
    assert (answer.outcome, sizes(answer)) == ("data", {5})
    early = answer.table.filter(pl.col("start") < at(ONSET)).height // 5
    late = answer.table.height // 5 - early
    assert f"through price, web: {early} before 03:20:00 UTC and {late} after" in answer.detail


def test_requests_do_not_grow_with_the_number_of_services():
    def requests(count):
        world = World(None)
        for number in range(count):
            world.span(number, "top", None, f"service-{number:03}", "GET /", 600, 5)
        with jaeger_v3(world.tables["spans"]) as server:
            assert spans_of(server).outcome == "data"
        return len(server.asked)

    assert requests(300) == requests(10) < 110


def test_a_dead_lead_is_seen_from_where_its_requests_begin(traffic, diagnosed):
    with jaeger_v3(traffic(lost="price", gap={"price": 1000})) as server:
        report = diagnosed({"type": "jaeger", "url": server.url}, service="price")
    assert first(report) == ("cause_found", "price", "unanswered")
    assert "on cart → price fail with no span" in report.causes[0].summary


def test_searching_a_rare_service_does_not_invent_a_change_in_its_caller(diagnosed):
    """One request in 20 calls `price`, always. Traffic grows, so its search fills up, while that of `web` was full."""
    world = World(None)
    seconds = [step * 4 for step in range(ONSET // 4)] + [ONSET + step / 8 for step in range((END - ONSET) * 8)]
    for number, second in enumerate(seconds):
        world.span(number, "top", None, "web", "GET /", second, 20)
        if number % 20 == 0:
            world.span(number, "in", "top", "price", "GET /", second + 0.001, 1)
    with jaeger_v3(world.tables["spans"]) as server:
        report = diagnosed({"type": "jaeger", "url": server.url, "max_traces": 800}, service="price")
    assert max(source.rows for source in report.sources) > 500
    assert [fact for fact in report.facts if fact.kind == "trace.calls"] == []


def test_a_healthy_system_has_no_fault(traffic, diagnosed):
    with jaeger_v3(traffic()) as server:
        assert diagnosed({"type": "jaeger", "url": server.url}).verdict == "no_fault"


def test_mesh_names_come_out_plain_and_are_cited_as_stored(traffic, diagnosed):
    rows = [row | {"service": row["service"] + ".shop"} for row in traffic(own={"price": 300})]
    with jaeger_v3(rows, dependencies=[("web.shop", "cart.shop"), ("cart.shop", "db.shop")]) as server:
        report = diagnosed({"type": "jaeger", "url": server.url})
    assert first(report) == ("cause_found", "price", "own-time")
    assert "service=price.shop&" in report.causes[0].evidence[0].link
    assert {(edge.caller, edge.callee) for edge in report.graph} == {("web", "cart"), ("cart", "price"), ("cart", "db")}


def test_an_unknown_lead_is_explained_and_the_rest_is_still_read(traffic):
    with jaeger_v3(traffic()) as server:
        answer = spans_of(server, {"max_traces": 20}, leads=["carts"])
        asked_for = spans_of(server, services=["pric"])
    assert (answer.outcome, asked_for.outcome) == ("data", "empty")
    assert "it has no service carts (nearest: cart)" in answer.detail
    assert asked_for.detail == "it has no service pric (nearest: price)"


def test_only_the_services_that_a_skill_names_are_searched(traffic):
    with jaeger_v3(traffic()) as server:
        answer = spans_of(server, {"max_traces": 20}, services=["c*"], leads=["web"])
    assert {each.param("query.serviceName") for each in searches(server)} == {"cart"}
    assert set(answer.table.filter(incidental="true")["service"]) == {"web"}
    assert set(answer.table.filter(pl.col("incidental").is_null())["service"]) == {"cart", "price"}


def test_max_rows_takes_whole_traces_from_both_periods(traffic):
    with jaeger_v3(traffic()) as server:
        answer = spans_of(server, {"max_rows": 203}, leads=["web"])
    assert (answer.outcome, answer.table.height, sizes(answer)) == ("partial", 200, {5})
    assert 0.4 < (answer.table["start"] < at(ONSET)).mean() < 0.9
    assert "`max_rows` (203)" in answer.detail


def test_a_huge_trace_is_left_out_whole(traffic, monkeypatch):
    monkeypatch.setattr(whole, "LARGEST_TRACE", 50)
    world = World(None)
    for number in range(51):
        world.span("huge", f"s{number}", "s0" if number else None, "web", "batch", 1201, 1)
    with jaeger_v3(traffic() + world.tables["spans"]) as server:
        answer = spans_of(server, leads=["web"])
    assert (answer.outcome, sizes(answer)) == ("partial", {5})
    assert "left out 1 trace of over 50 spans" in answer.detail


def test_traces_of_another_namespace_are_left_out(traffic):
    rows = [row | {"namespace": "shop" if int(row["trace_id"][1:]) % 2 else "test"} for row in traffic()]
    rows = [row | {"status": "error"} if row["namespace"] == "test" else row for row in rows]
    with jaeger_v3(rows) as server:
        answer = spans_of(server, leads=["web"], namespace="shop")
    assert (answer.outcome, set(answer.table["status"])) == ("data", {"ok"})


def test_the_last_moments_are_not_sampled_since_their_spans_are_still_arriving(traffic):
    with jaeger_v3(traffic()) as server:
        assert at(END - 25) < spans_of(server, leads=["web"]).table["start"].max() < at(END - 14)


@pytest.mark.parametrize(
    ("fails", "used"),
    [
        (lambda service, start: service == "price" and start == at(ONSET), "38 were used"),
        (lambda service, start: service == "price" and start > at(300), "20 were used"),
    ],
)
def test_failed_searches_leave_all_times_with_the_same_services(traffic, fails, used):
    working = JaegerV3(traffic())

    def handle(asked):
        start = asked.param("query.startTimeMin")
        if start and fails(asked.param("query.serviceName"), datetime.fromisoformat(start)):
            return Said({"error": {"httpCode": 500, "message": "shard is down"}}, 500)
        return working(asked)

    with stand_in(handle) as server:
        answer = spans_of(server, {"max_traces": 80}, leads=["price"])
    assert answer.outcome == "partial"
    assert used in answer.detail
    assert "shard is down" in answer.detail


def test_a_store_that_hangs_is_soon_left_alone(traffic):
    working = JaegerV3(traffic())

    def handle(asked):
        return server.ended.wait() if asked.path == "/api/v3/traces" else working(asked)

    with stand_in(handle) as server, pytest.raises(SourceError, match="did not answer within"):
        spans_of(server, {"timeout": "0.3"}, leads=["web"])
    assert len(searches(server)) < 10
