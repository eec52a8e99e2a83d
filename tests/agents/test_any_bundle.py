"""Whatever the data holds, a diagnosis keeps its promises."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from housecall import Report
from tests.worlds import END, World

SERVICE = st.sampled_from(["web", "cart", "node/a"])
SECOND = st.integers(0, END)
LEVEL = st.sampled_from([0, 1, 100, -5, 1e-300, 1e99, 1e308]) | st.floats(0, 1000)
METRIC = st.sampled_from(["latency_p50", "cpu_percent", "errors_total", "success_rate", "up", "disk_free", "rps", "x"])
ID = st.sampled_from("abcd")
LINE = st.sampled_from(["", "ok", "timeout calling cart", "KeyError: 1", "A#1", "A#2"])

SERIES = st.tuples(SERVICE, METRIC, LEVEL, LEVEL, SECOND, st.sampled_from([20, 200, 1000]))
LINES = st.tuples(SERVICE, SECOND, LINE, st.sampled_from(["INFO", "ERROR", "FATAL", None]), ID)
SPANS = st.tuples(
    st.integers(0, 9), ID, st.none() | ID, SERVICE, ID, SECOND, st.floats(0, 1e4), st.sampled_from(["ok", "error"])
)


@settings(max_examples=30)
@given(
    st.lists(SERIES, max_size=5),
    st.lists(LINES, max_size=30),
    st.lists(SPANS, max_size=30),
    st.lists(SERVICE, max_size=4),
    st.none() | st.integers(-3000, 5000),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_report_is_valid_ordered_evidenced_and_repeatable(tmp_path_factory, series, lines, spans, path, alert):
    world = World(tmp_path_factory.mktemp("any"))
    for service, metric, usual, then, onset, step in series:
        world.series(service, metric, usual, then, onset=onset, noise=0, times=range(0, END, step))
    for service, second, message, level, trace in lines:
        world.line(service, second, message, level, trace_id=trace)
    for span in spans:
        world.span(*span)
    world.calls(*path)
    world.change("cart", 900)
    if alert is not None:
        world.alert(alert)

    report = world.diagnose()
    assert Report.model_validate(json.loads(json.dumps(report.model_dump(mode="json"), allow_nan=False))) == report
    confidences = [cause.confidence for cause in report.causes]
    assert confidences == sorted(confidences, reverse=True)
    assert all(cause.evidence and cause.summary and "nan" not in cause.summary.split() for cause in report.causes)
    assert not (report.verdict == "no_fault" and alert is not None)
    assert world.diagnose().causes == report.causes
