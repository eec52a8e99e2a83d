from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.signals.live.traces.jaeger_json import read_jaeger
from housecall.signals.live.traces.otlp import read_otlp
from housecall.signals.live.traces.spans import Batch, hex_id
from tests.spans import jaeger_json, otlp
from tests.worlds import at

ROW = {
    "trace_id": "t",
    "span_id": "s",
    "parent_id": "p",
    "service": "cart",
    "operation": "GET /",
    "start": at(0),
    "duration_ms": 5.0,
    "status": "ok",
    "instance": "cart-1",
}
words = st.text("abcé /.", min_size=1, max_size=8).map(lambda each: f"x{each}x")
rows = st.fixed_dictionaries(
    {
        "trace_id": st.integers(2**64, 2**128 - 1).map("{:032x}".format),
        "span_id": st.integers(1, 2**64 - 1).map("{:016x}".format),
        "parent_id": st.none() | st.integers(1, 2**64 - 1).map("{:016x}".format),
        "service": words,
        "operation": words,
        "start": st.integers(10**9, 2 * 10**9).map(lambda seconds: datetime.fromtimestamp(seconds + 0.123456, UTC)),
        "duration_ms": st.integers(0, 10**9).map(lambda microseconds: microseconds / 1000),
        "status": st.sampled_from(["ok", "error"]),
        "kind": st.sampled_from(["server", "client", "internal", "producer", "consumer"]),
        "instance": st.none() | words,
        "version": st.none() | words,
    }
)
odd = st.sampled_from([10**400, -1, float("nan"), float("inf"), "\ud800", "²", "9" * 5000, "_" * 11 + "=", True])
any_json = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=5) | odd,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


def read(reader, document):
    reader(document, batch := Batch())
    return batch


def only_span(document):
    return document["resourceSpans"][0]["scopeSpans"][0]["spans"][0]


def places(document):
    keys = document if isinstance(document, dict) else range(len(document)) if isinstance(document, list) else ()
    return [place for key in keys for place in [(document, key), *places(document[key])]]


@given(st.lists(rows, min_size=1, max_size=4, unique_by=lambda row: row["span_id"]))
def test_every_encoding_gives_back_the_rows(written):
    stock = otlp(written, stock=True)
    for reader, document in [
        (read_otlp, otlp(written)),
        (read_otlp, {"result": otlp(written)}),
        (read_otlp, {"trace": stock}),
        (read_otlp, {"batches": stock["resourceSpans"]}),
        (read_jaeger, jaeger_json(written)),
    ]:
        table = read(reader, document).table().select(list(written[0])).sort("span_id")
        assert table.to_dicts() == sorted(written, key=lambda row: row["span_id"])


@pytest.mark.parametrize(("reader", "writer"), [(read_otlp, otlp), (read_jaeger, jaeger_json)])
@given(junk=any_json)
def test_any_json_in_any_place_gives_valid_spans_or_none(reader, writer, junk):
    assert not read(reader, junk).spans
    document = writer([ROW])
    for holder, key in places(document):
        kept, holder[key] = holder[key], junk
        batch = read(reader, document)
        holder[key] = kept
        assert all(span.trace_id and span.span_id and span.service and span.duration_ms >= 0 for span in batch.spans)
        assert all(value.encode() is not None for span in batch.spans for value in span if isinstance(value, str))
        assert all(0 <= span.start < 2**63 for span in batch.spans)


@pytest.mark.parametrize("written", ["ABC", "0abc", "0" * 29 + "abc", "AAAAAAAACrw=", "AAAAAAAAAAAAAAAAAAAKvA=="])
def test_an_id_is_the_same_however_it_is_written(written):
    assert hex_id(written) == "0000000000000abc"


@pytest.mark.parametrize(
    ("code", "key", "value", "status"),
    [
        (0, "http.response.status_code", {"intValue": "503"}, "error"),
        (0, "http.status_code", {"intValue": 500}, "error"),
        (0, "http.status_code", {"stringValue": "404"}, "ok"),
        (1, "http.status_code", {"intValue": 503}, "ok"),
        (2.0, "http.status_code", {"intValue": 200}, "error"),
        (0, "error", {"stringValue": "true"}, "error"),
        (0, "error", {"boolValue": False}, "ok"),
    ],
)
def test_a_span_fails_by_its_status_or_else_by_its_attributes(code, key, value, status):
    document = otlp([ROW])
    only_span(document).update(status={"code": code}, attributes=[{"key": key, "value": value}])
    assert read(read_otlp, document).spans[0].status == status


def test_other_attributes_are_not_kept():
    attributes = {"db.statement": "select private", "user.email": "private", "peer.service": "price"}
    (span,) = read(read_otlp, otlp([ROW | {"attributes": attributes}])).spans
    assert span.peer == "price"
    assert "private" not in repr(span)


def test_a_span_that_never_ended_marks_its_trace():
    document = otlp([ROW])
    only_span(document)["endTimeUnixNano"] = "0"
    batch = read(read_otlp, document)
    assert (batch.spans, batch.broken) == ([], {only_span(document)["traceId"]})


def test_a_link_to_another_trace_is_no_parent():
    document = jaeger_json([ROW])
    span = document["data"][0]["spans"][0]
    span["references"] = [
        {"refType": "CHILD_OF", "traceID": "ff", "spanID": "1"},
        {"refType": "FOLLOWS_FROM", "traceID": span["traceID"], "spanID": "2"},
    ]
    assert read(read_jaeger, document).spans[0].parent_id == "0000000000000002"
