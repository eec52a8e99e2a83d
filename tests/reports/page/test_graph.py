from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.reports.page import render_html
from housecall.reports.page.graph import NARROW, WIDE, draw_graph
from tests.reports.samples import edges, slow_price

names = st.sampled_from(["price", "cart", "web", *"abcdefghijklmnopqrstuvwxyz"])


def nodes(drawing):
    return {node.name: node for node in drawing.nodes}


def test_callers_stand_above_callees_and_the_trouble_is_marked():
    drawing = draw_graph(slow_price(), WIDE)
    found = nodes(drawing)
    assert found["web"].top < found["cart"].top < found["price"].top < found["db"].top
    assert [found[name].mark for name in ("price", "cart", "web", "db")] == ["cause", "affected", "affected", ""]
    assert sum(arrow.kind == "hurt" for arrow in drawing.arrows) == 2
    assert drawing.left_out == ()


@pytest.mark.parametrize(("confidence", "mark"), [(0.05, "suspect"), (0.004, "")])
def test_beside_a_cause_a_suspect_below_one_in_a_hundred_is_not_pointed_at(confidence, mark):
    first, other = slow_price().causes[:2]
    other = other.model_copy(update={"component": "db", "confidence": confidence})
    assert nodes(draw_graph(slow_price(causes=(first, other)), WIDE))["db"].mark == mark


def test_a_cycle_keeps_every_arrows_direction():
    drawing = draw_graph(slow_price(graph=edges("web>cart", "cart>price", "price>web", "cart>web")), WIDE)
    assert sorted((arrow.down, arrow.up) for arrow in drawing.arrows) == [(False, True), (True, False), (True, True)]


@pytest.mark.parametrize("sheet", [WIDE, NARROW])
def test_of_200_services_the_suspects_neighbours_are_drawn_and_the_rest_counted(sheet):
    crowd = [f"s{n // 3}>s{n}" for n in range(1, 196)]
    report = slow_price(graph=edges(*crowd, "s7>web", "web>cart", "cart>price", "price>db"))
    drawing = draw_graph(report, sheet)
    assert {"web", "cart", "price", "db", "s7"} <= nodes(drawing).keys()
    assert f"{200 - len(drawing.nodes)} of 200 components" in render_html(report)


def test_a_suspect_outside_the_graph_is_said_to_be():
    assert draw_graph(slow_price(graph=edges("a>web")), WIDE).absent == ("price",)


def test_a_long_name_with_no_separator_breaks_between_its_words():
    report = slow_price().model_copy(update={"graph": edges("price>subscriptionsservice")})
    lines = {node.name: [line for _, line in node.lines] for node in draw_graph(report, WIDE).nodes}
    assert lines["subscriptionsservice"] == ["subscriptions", "service"]
    assert lines["price"] == ["price"]


def test_long_names_that_differ_at_the_end_can_be_told_apart():
    stem = "payments-settlement-reconciliation-worker-europe-west-primary-shard-"
    first, second = draw_graph(slow_price(graph=edges(f"{stem}1>{stem}2")), NARROW).nodes
    assert (first.lines[-1][1][-7:], second.lines[-1][1][-7:]) == ("shard-1", "shard-2")


@given(calls=st.lists(st.tuples(names, names), min_size=1, max_size=60), sheet=st.sampled_from([WIDE, NARROW]))
def test_any_graph_fits_its_sheet_without_overlap_and_loses_nobody(calls, sheet):
    drawing = draw_graph(slow_price(graph=edges(*map(">".join, calls))), sheet)
    everyone = {name for call in calls for name in call}
    shown = nodes(drawing)
    assert sorted([*shown, *drawing.left_out]) == sorted(everyone)
    assert "price" not in drawing.left_out
    assert all(sheet.node_width / 2 <= node.x <= sheet.width - sheet.node_width / 2 for node in drawing.nodes)
    assert all(a.top != b.top or abs(a.x - b.x) > sheet.node_width for a, b in combinations(drawing.nodes, 2))
    between_shown = {(a, b) for a, b in calls if a != b and a in shown and b in shown}
    assert sum(arrow.down + arrow.up for arrow in drawing.arrows) == len(between_shown)
