from datetime import date

from hypothesis import given
from hypothesis import strategies as st

from housecall.server.console.bars import Series, bar_chart
from tests.reports.samples import slow_price
from tests.server.console.desk import post, words


def test_with_nothing_to_measure_it_claims_nothing(viewer):
    page = words(viewer.get("/scorecard"))
    assert all(f"{figure} None yet" in page for figure in ("Accuracy", "Time to diagnose", "Time to resolve"))


def test_it_counts_what_happened_within_the_period(desk, responder):
    incident = desk.diagnose(desk.storm(40, services=1), slow_price())
    desk.site.wait(minutes=9)
    post(responder, f"/incidents/{incident.id}/resolve")
    assert incident.title in words(responder.get("/handover")).partition("Resolved lately")[2]
    desk.site.wait(days=8)

    for period in ("", "90", "365"):
        page = words(responder.get(f"/scorecard?days={period}"))
        assert "Notifications 1 from 40 alerts Time to diagnose 61 s" in page
        assert "Time to resolve 10 min" in page
        assert "HighLatency 40 100% 0" in page
    assert "from 0 alerts" in words(responder.get("/scorecard?days=7"))
    assert "Resolved lately" not in words(responder.get("/handover"))


@given(st.lists(st.none() | st.integers(1, 10**9), min_size=1, max_size=30))
def test_bars_stay_inside_the_chart_and_in_order_of_size(values):
    days = [date(2030, 1, 1 + at) for at in range(len(values))]
    bars = bar_chart(days, "", [Series("Alerts", "first", values)], str).bars
    assert all(0 <= bar.left < bar.left + bar.width <= 100 and 0 < bar.height <= 100 for bar in bars)
    heights = [bar.height for _, bar in sorted(zip(filter(None, values), bars, strict=True), key=lambda pair: pair[0])]
    assert heights == sorted(heights)
