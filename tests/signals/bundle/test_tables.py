import gzip
import random
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from housecall.core.errors import BundleError
from housecall.core.tables import LOGS, SPANS
from housecall.signals.log_lines import MESSAGE_LIMIT

MOMENT = datetime(2024, 5, 17, 3, 20, tzinfo=UTC)
SPAN_HEADER = "trace_id,span_id,parent_id,service,operation,start,duration_ms,status\n"


@pytest.mark.parametrize(
    ("line", "level", "message"),
    [
        ("2024-05-17T11:20:00.000000001+08:00 plain", None, "plain"),
        ("2024-05-17T03:20:00Z 2024-05-17 11:20:00.000  WARN 1 --- slow", "warn", "WARN 1 --- slow"),
        ("2024-05-17T03:20:00Z stderr F panic: nil map", "fatal", "panic: nil map"),
        ("[pod/cart-1/app] 2024-05-17T03:20:00Z \x1b[31mERROR\x1b[0m boom", "error", "ERROR boom"),
        ("2024-05-17 03:20:00,000 - app - INFO - saw ERROR", "info", "- app - INFO - saw ERROR"),
        ("2024/05/17 03:20:00 [error] 7#7: refused", "error", "[error] 7#7: refused"),
        ("2024-05-17T03:20:00Z\tinfo\tready", "info", "info\tready"),
        ('time="2024-05-17T03:20:00Z" level=warning msg=x', "warn", None),
        ('10.0.0.1 - - [17/May/2024:03:20:00 +0000] "GET /error" 200', None, None),
        ('{"ts":1715916000,"level":"error","msg":"save","error":"disk full"}', "error", "save error=disk full"),
        ('{"time":1715916000000,"level":50,"msg":"save","err":{"code":"E"}}', "error", 'save err={"code":"E"}'),
        ('{"@timestamp":"2024-05-17T03:20:00Z","log":{"level":"WARN"},"message":"a"}', "warn", "a"),
        ('{"time":"2024-05-17T03:20:00Z","status":503}', "error", None),
        ('{"time":"2024-05-17T03:20:00Z","msg":"request","status":503}', "error", "request status=503"),
        ('{"time":"2024-05-17T03:20:00Z","msg":"done","res":{"statusCode":502}}', "error", "done status=502"),
        ('{"time":"2024-05-17T03:20:00Z","msg":"request","status":"404"}', None, "request status=404"),
        ('{"time":"2024-05-17T03:20:00Z","level":"info","msg":"a","status":503}', "info", "a status=503"),
        ('{"time":"2024-05-17T03:20:00Z","msg":"polled","job":{"status":500}}', None, "polled"),
        ('{"time":"2024-05-17T03:20:00Z","msg":"polled","status":5000}', None, "polled"),
    ],
)
def test_a_raw_line_gives_its_time_level_and_text(read, line, level, message):
    logs = read({"logs/cart.log": line + "\r\n"}).signals.logs
    assert logs.select("time", "level", "message").rows() == [(MOMENT, level, message or line)]


def test_a_stack_trace_inherits_time_but_not_level_and_never_from_another_file(read):
    trace = "2024-05-17 03:20:00 ERROR boom\njava.io.IOException: x\n\tat a.ERROR (A.java:1)\n\n"
    logs = read({"logs/a.log": trace, "logs/b.log": "order ships on 2030-01-01 00:00:00\n{cut"}).signals.logs
    assert logs.schema == LOGS
    assert logs.select("time", "level").rows() == [(MOMENT, "error"), *[(MOMENT, None)] * 2, *[(None, None)] * 2]


@pytest.mark.parametrize("broken", ["", '{"msg": "cut\n'])
def test_a_json_key_is_found_however_late_it_first_appears(read, broken):
    lines = '{"msg": "fine"}\n' * 500 + broken + '{"message": "save", "severity": "ERROR", "cause": "disk full"}'
    logs = read({"logs/a.log": lines}).signals.logs
    assert logs.select("level", "message")[[0, -1]].rows() == [(None, "fine"), ("error", "save cause=disk full")]


def test_a_status_column_counts_like_a_status_key(read):
    rows = "time,service,message,status_code\n1715916000,a,request,503\n1715916000,a,request,200\n1715916000,a,idle,"
    logs = read({"logs.csv": rows}).signals.logs
    assert logs["message"].to_list() == ["request status=503", "request status=200", "idle"]
    assert logs["level"].to_list() == ["error", None, None]


@pytest.mark.parametrize(
    "content", [b"\0\1\2" * 500, random.Random(1).randbytes(5000), gzip.compress(b"a line\n", mtime=0)]
)
@pytest.mark.parametrize("name", ["logs/b.log", "logs.csv", "manifests/b.yaml"])
def test_a_binary_file_fails_and_the_others_are_read(read, name, content):
    bundle = read({"logs/a.log": "started", name: content})
    (source,) = (source for source in bundle.sources if source.name == name)
    assert source.outcome == "failed"
    assert "not text" in source.detail
    assert bundle.signals.logs["message"].to_list() == ["started"]


def test_a_log_padded_with_zeros_by_rotation_is_text(read):
    logs = read({"logs/a.log": b"\0" * 100_000 + b"2024-05-17T03:20:00Z started\n"}).signals.logs
    assert logs.select("time", "message").rows() == [(MOMENT, "started")]


def test_a_logs_name_tells_service_container_and_run(read):
    names = ["cart", "cart.previous", "cart.proxy", "cart.proxy.previous"]
    logs = read({f"logs/{name}.log": name for name in names}).signals.logs.sort("message")
    assert set(logs["service"]) == {"cart"}
    assert logs.select("container", "run").rows() == [
        (None, None),
        (None, "previous"),
        ("proxy", None),
        ("proxy", "previous"),
    ]


def test_old_raw_lines_are_kept_and_local_times_do_not_move_now(read):
    lines = "2023-01-01 00:00:00 started\n" + "2024-05-17 11:20:00 busy\n" * 200
    bundle = read({"logs/a.log": lines, "metrics.csv": "time,a_cpu\n1715916000,1\n"})
    assert (bundle.signals.logs.height, bundle.now) == (201, MOMENT)


def test_a_huge_line_keeps_both_ends_and_the_cut_is_reported(read):
    bundle = read({"logs/a.log": "start " + "é" * 1_000_000 + " innermost cause"})
    (message,) = bundle.signals.logs["message"]
    assert (len(message), message[:5], message[-5:]) == (MESSAGE_LIMIT, "start", "cause")
    assert any(source.outcome == "data" and "1 long line cut" in source.detail for source in bundle.sources)


def test_a_logs_table_takes_levels_from_its_column_or_else_its_lines(read):
    rows = (
        'Time,App,Line,Severity\n1715916000,a,INFO x,Warning\n1715916000,a,ERROR y,\n,a,a 5" disk,\n1715916000,a,"cut'
    )
    logs = read({"logs.csv": rows}).signals.logs
    assert logs.select("message", "level").rows() == [
        ("INFO x", "warn"),
        ("ERROR y", "error"),
        ('a 5" disk', None),
        ("cut", None),
    ]


def test_span_statuses_come_down_to_error_or_ok(read):
    bad, good = (
        ["ERROR", "STATUS_CODE_ERROR", "2", "503", "true", "Unavailable"],
        ["", "OK", "UNSET", "1", "200", "404"],
    )
    rows = "".join(f"t,s{at},0000,a,op,1715916000,1,{status}\n" for at, status in enumerate(bad + good))
    spans = read({"spans.csv": SPAN_HEADER + rows}).signals.spans
    assert spans.schema == SPANS
    assert spans["status"].to_list() == ["error"] * 6 + ["ok"] * 6
    assert spans["parent_id"].count() == 0


def test_exact_duplicate_spans_are_harmless_but_clashing_ones_are_a_loss(read):
    span = "t,s,,a,op,1715916000,1,\n"
    (copied,) = read({"spans.csv": SPAN_HEADER + span * 2}).sources
    (clashed,) = read({"spans.csv": SPAN_HEADER + span * 2 + span.replace("op", "other")}).sources
    assert (copied.outcome, copied.rows, copied.detail) == ("data", 1, "1 exact duplicate dropped")
    assert (clashed.outcome, clashed.rows) == ("partial", 1)
    assert "line 4" in clashed.detail


@pytest.mark.parametrize(
    "timing",
    [
        {"duration_us": 1500},
        {"durationNano": 1_500_000},
        {"Duration (s)": "0.0015"},
        {"duration": "1.5ms"},
        {"duration": timedelta(microseconds=1500)},
        {"endTime": MOMENT + timedelta(microseconds=1500)},
    ],
)
def test_a_spans_length_may_be_in_any_stated_unit(read, timing):
    span = {"traceID": 7, "spanID": 8, "parentSpanId": 9.0, "serviceName": "a", "startTime": MOMENT, "error": True}
    spans = read({"spans.parquet": pl.DataFrame([span | timing])}).signals.spans
    assert spans.select("parent_id", "duration_ms", "status").rows() == [("9", pytest.approx(1.5), "error")]


def test_a_duration_with_no_unit_is_not_guessed(read):
    with pytest.raises(BundleError, match="name it duration_ms"):
        read({"spans.csv": SPAN_HEADER.replace("_ms", "") + "t,s,,a,op,1715916000,1500,\n"})


def test_a_span_from_a_wrong_clock_is_dropped_and_does_not_move_now(read):
    rows = "".join(f"t,s{at},,a,op,1715916000,1,\n" for at in range(20)) + "t,x,,a,op,2090-01-01 00:00,1,\n"
    bundle = read({"spans.csv": SPAN_HEADER + rows})
    assert (bundle.signals.spans.height, bundle.now) == (20, MOMENT)
    assert "days away from all others (first at line 22" in bundle.sources[0].detail
