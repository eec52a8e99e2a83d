import json

from hypothesis import given

from housecall.core.report import Report
from housecall.reports.json_line import render_json
from tests.reports.samples import awkward_text, saying, slow_price


def test_the_line_leaves_out_the_bulk():
    line = json.loads(render_json(slow_price()))
    assert (line["id"], line["verdict"]) == ("7f3a9c21d0b4", "cause_found")
    assert {"component", "summary", "confidence", "evidence"} <= line["causes"][0].keys()
    assert "facts" not in line
    assert line["charts"][0] == {"component": "price", "title": "latency_p95_ms", "usual": 12.0}


@given(awkward_text)
def test_the_verbose_line_is_the_whole_report_in_one_line_of_ascii(words):
    line = render_json(saying(words), verbose=True)
    assert line.isascii()
    assert line.isprintable()
    assert Report.model_validate(json.loads(line)) == saying(words)
