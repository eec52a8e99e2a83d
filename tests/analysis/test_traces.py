import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.analysis.traces.tree import build_tree
from housecall.core.tables import SPANS
from tests.worlds import END, ONSET, World, first, kinds


def tree_of(*spans):
    world = World(None)
    for name, parent, service, begin, took in spans:
        world.span(1, name, parent, service, name, begin / 1000, took)
    return build_tree(pl.DataFrame(world.tables["spans"], schema=SPANS))


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 40)), max_size=6))
def test_self_time_is_what_no_child_covers(children):
    spans = [(f"c{index}", "top", "a", begin, took) for index, (begin, took) in enumerate(children)]
    covered = {tick for begin, took in children for tick in range(begin, begin + took)}
    assert tree_of(("top", None, "a", 0, 100), *spans)["self_ms"][0] == pytest.approx(100 - len(covered))


def test_a_handler_that_awaits_its_sibling_has_not_spent_that_time():
    tree = tree_of(
        ("top", None, "a", 0, 100),
        ("handler", "top", "a", 1, 98),
        ("call", "top", "a", 3, 90),
        ("in", "call", "b", 5, 80),
    )
    assert tree["self_ms"].to_list() == pytest.approx([2, 8, 10, 80])
    assert tree["gap_ms"].to_list() == [None, None, None, 10]


def test_orphans_and_cycles_do_no_harm():
    tree = tree_of(("x", "y", "a", 0, 5), ("y", "x", "b", 0, 5), ("z", "z", "a", 0, 5), ("lost", "nobody", "c", 0, 5))
    assert tree["caller"].to_list() == ["b", "a", None, None]


@pytest.mark.parametrize(
    ("trouble", "service", "check"),
    [
        ({"own": {"price": 300}}, "price", "own-time"),
        ({"own": {"cart": 300}}, "cart", "own-time"),
        ({"gap": {"price": 300}}, "price", "gap"),
        ({"gap": {"cart": 300, "price": 300}}, "cart", "gap"),
        ({"fails": "price"}, "price", "errors-start"),
        ({"fails": "cart"}, "cart", "errors-start"),
        ({"lost": "price", "gap": {"price": 1000}}, "price", "unanswered"),
    ],
)
def test_spans_alone_place_a_fault(world, trouble, service, check):
    world.traffic(**trouble)
    report = world.diagnose()
    assert first(report) == ("cause_found", service, check)
    assert {(edge.caller, edge.callee) for edge in report.graph} == {("web", "cart"), ("cart", "price")}
    assert report.charts[0].component == service


def test_spans_that_always_failed_are_never_no_fault(world):
    world.traffic({"fails": "price"})
    assert first(world.diagnose()) == ("inconclusive", "price", "always-failing")


def test_a_caller_that_gives_up_on_a_slow_child_is_a_victim(world):
    for second in range(0, END, 5):
        late = second >= ONSET
        world.span(second, "top", None, "web", "GET /", second, 500 if late else 30, "error" if late else "ok")
        world.span(second, "in", "top", "price", "GET /", second + 0.002, 820 if late else 20)
    assert first(world.diagnose()) == ("cause_found", "price", "own-time")


def test_steady_spans_are_no_fault(world):
    world.traffic()
    assert world.diagnose().verdict == "no_fault"


def test_one_slow_replica_in_three_shows(world):
    for second in range(0, END, 2):
        world.request(second, own={"price": 400 * (second >= ONSET and second % 6 == 0)})
    world.alert()
    assert first(world.diagnose()) == ("cause_found", "price", "own-time")


def test_a_call_inside_a_loop_changes_the_structure(world):
    for second in range(0, END, 5):
        world.span(second, "top", None, "cart", "GET /", second, 50)
        for call in range(1 if second < ONSET else 12):
            world.span(second, f"in{call}", "top", "price", "GET /", second + call / 250, 3)
    world.alert()
    report = world.diagnose()
    assert kinds(report, "cart") == {"trace.calls"}
    assert report.causes[0].summary == "cart calls price far more: 12 times a request, against 1 before."


@pytest.mark.parametrize(
    ("labels", "check", "said"),
    [
        (
            {"kind": "client", "peer": "postgresql"},
            "untraced-call",
            "time waiting for postgresql, which left no span, rose",
        ),
        ({"kind": "SPAN_KIND_CLIENT"}, "untraced-call", "time waiting for its callee"),
        ({"kind": "internal"}, "own-time", "time outside any child span rose"),
    ],
)
def test_waiting_for_a_database_is_not_called_work(world, labels, check, said):
    for second in range(0, END, 5):
        took = 800 if second >= ONSET else 4
        world.span(second, "top", None, "cart", "GET /", second, took + 5)
        world.span(second, "ask", "top", "cart", "SELECT", second + 0.001, took)
        world.tables["spans"][-2] |= dict.fromkeys(labels)
        world.tables["spans"][-1] |= labels
    report = world.diagnose()
    assert first(report) == ("cause_found", "cart", check)
    assert report.causes[0].evidence[0].detail.startswith(said)


@pytest.mark.parametrize(("rate", "check"), [(20, "errors-start"), (120, "errors-start-under-load")])
def test_errors_that_start_with_a_flood_of_requests_are_told_with_it(world, rate, check):
    world.traffic(fails="price")
    world.series("price", "request_rate", 20, rate)
    world.series("price", "error_ratio", 0.001, 0.5)
    world.calm("web", "cart")
    world.alert()
    assert first(world.diagnose()) == ("cause_found", "price", check)
