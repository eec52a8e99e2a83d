from hypothesis import given
from hypothesis import strategies as st

from housecall.core.report import Chart
from housecall.reports.page.chart import plot
from housecall.reports.series import sparkline
from housecall.reports.terminal import render_terminal
from tests.reports.samples import ONSET, chart, minute, slow_price

finite = st.floats(allow_nan=False, allow_infinity=False)


def test_axes_have_round_numbers_and_the_marks_fall_where_they_happened():
    drawn = plot(chart(), onset=ONSET, alert=minute(1))
    assert [tick.label for tick in drawn.values] == ["0", "250", "500", "750", "1k"]
    assert [tick.label for tick in drawn.times] == ["03:00", "03:10", "03:20"]
    assert [round(at) for at in (drawn.onset, drawn.alert, drawn.usual.at)] == [71, 75, 99]


def test_no_line_is_drawn_across_missing_data():
    drawn = plot(chart(missing=[*range(-30, -20), *range(-19, -10)]), onset=None, alert=None)
    assert (len(drawn.lines), len(drawn.gaps), len(drawn.dots)) == (2, 2, 1)


def test_a_series_that_stopped_is_shown_to_have():
    stopped = chart(missing=range(17))
    drawn = plot(stopped, onset=ONSET, alert=None, analysed=slow_price().window)
    assert [(round(left), round(width)) for left, width in drawn.gaps] == [(70, 30)]
    assert "ends 03:11:30 UTC" in " ".join(render_terminal(slow_price(charts=(stopped,))).plain.split())


def test_an_alert_hours_away_does_not_squash_the_series():
    drawn = plot(chart(), onset=ONSET, alert=minute(180))
    assert drawn.alert is None
    assert drawn.lines[0].startswith("M0.00,")


@given(points=st.lists(st.tuples(st.floats(-1e6, 1e6), finite), min_size=1), usual=st.none() | finite)
def test_any_series_stays_inside_its_chart(points, usual):
    series = Chart(component="a", title="b", points=[(minute(at), value) for at, value in points], usual=usual)
    drawn = plot(series, onset=ONSET, alert=None)
    places = [float(part) for line in drawn.lines for part in line[1:].replace(",", " ").split()]
    places += [part for dot in drawn.dots for part in dot] + [tick.at for tick in (*drawn.values, *drawn.times)]
    assert all(-0.01 <= place <= 100.01 for place in places)
    assert 1 <= len(sparkline(series, 24, "_-#")) <= 24
