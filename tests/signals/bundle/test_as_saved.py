"""Files as spreadsheets and hands leave them mean what the clean ones do."""

import json
import os
import zipfile
from pathlib import Path

import pytest

from housecall.core.errors import BundleError
from housecall.signals.bundle import documents, files
from housecall.signals.bundle.reading import read_bundle

CHANGES = "Time,Service,Version,Previous\n2024-05-17T03:20:00Z,cart,1.10,1.9\n"


@pytest.fixture
def read(tmp_path):
    def read(texts):
        for name, text in ({"changes.csv": CHANGES} | texts).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        return read_bundle(tmp_path)

    return read


def test_a_rollback_is_known_from_capitalised_columns(read):
    assert read({}).signals.changes.select("version", "previous").row(0) == ("1.10", "1.9")


def test_a_capitalised_header_names_the_service_of_the_topology(read):
    wide = "Time,Cart Latency,WEB_cpu\n2024-05-17T03:20:00Z,1,2\n"
    metrics = read({"metrics.csv": wide, "topology.csv": "caller,callee\nweb,cart\n"}).signals.metrics
    assert metrics.select("service", "metric").rows() == [("cart", "Latency"), ("web", "cpu")]


def test_a_release_keeps_a_bare_version_and_a_start_in_camel_case(read):
    release = read({"release.json": '{"Service": "cart", "canary": 1.10, "startedAt": 1715916000.5}'}).release
    assert (release.service, release.canary, release.started_at.timestamp()) == ("cart", "1.10", 1715916000.5)


LINE = {"@timestamp": "2024-05-17T03:20:00Z", "service": {"name": "cart"}, "labels": {"zone": "a"}, "msg": "added"}


@pytest.mark.parametrize("joined", [lambda rows: "\n".join(map(json.dumps, rows)), json.dumps], ids=["lines", "array"])
def test_a_map_by_order_in_a_log_does_not_become_a_column_for_each(read, joined):
    rows = [LINE | {"orders": {f"o{number}": 1}} for number in range(9000)]
    rows.insert(1, LINE | {"traceId": "abc", "version": "v2"})
    bundle = read({"logs.jsonl": joined(rows)})
    logs, [status] = bundle.signals.logs, [each for each in bundle.sources if each.name == "logs.jsonl"]
    assert logs.select("service", "zone", "message", "trace_id", "version").row(1) == (
        "cart",
        "a",
        "added",
        "abc",
        "v2",
    )
    assert (status.outcome, status.rows, logs.width < 60) == ("data", 9001, True)
    assert "50 commonest keys" in status.detail


def test_a_few_hundred_keys_are_all_read(read):
    logs = [LINE | {f"key{number}": 1} for number in range(250)]
    wide = [{"time": LINE["@timestamp"], f"s{number}_cpu": 1} for number in range(250)]
    tables = {"logs.jsonl": logs, "metrics.jsonl": wide}
    signals = read({name: "\n".join(map(json.dumps, rows)) for name, rows in tables.items()}).signals
    assert ("key249" in signals.logs.columns, signals.metrics["service"].n_unique()) == (True, 250)


def test_brackets_in_messages_are_no_depth(read):
    rows = [LINE | {"msg": bracket, "user's": "a"} for bracket in "[" * 120 + "]" * 120]
    assert "user's" in read({"logs.jsonl": "\n".join(map(json.dumps, rows))}).signals.logs.columns


def test_a_key_of_someone_else_does_not_cost_the_release(read):
    release = read({"release.json": '{"service": "a", "Canary": {"weight": 5}, "started_at": 1.715916e9}'}).release
    assert (release.canary, release.started_at.timestamp()) == (None, 1715916000)


def test_two_spellings_of_a_label_are_both_kept(read):
    changes = read({"changes.csv": "time,service,Link,LINK\n2024-05-17T03:20:00Z,cart,a,b\n"}).signals.changes
    assert changes.select("Link", "LINK").row(0) == ("a", "b")


def remarked(read, column, minutes=(20, 21, 22)):
    rows = [
        f"2024-05-17T03:{minute}:00Z,cart,cpu,1,{text}"
        for minute, text in zip(minutes, ("", "look here", ""), strict=True)
    ]
    bundle = read({"metrics.csv": "\n".join([f"time,service,metric,value,{column}", *rows])})
    [detail] = [each.detail for each in bundle.sources if each.name == "metrics.csv"]
    return column in bundle.signals.metrics.columns, bundle.signals.metrics.height, detail


def test_a_remark_does_not_take_its_point_out_of_the_series(read):
    assert remarked(read, "Remarks") == (False, 3, "the column 'Remarks' was taken as remarks, and left out")


def test_a_column_that_may_be_remarks_is_kept_and_named(read):
    kept, _, detail = remarked(read, "Bemerkung")
    assert kept
    assert "'Bemerkung' is a label, and splits series" in detail


def test_a_note_that_tells_two_series_apart_is_a_label(read):
    assert remarked(read, "note", minutes=(20, 20, 21)) == (True, 3, "")


def test_one_deep_line_costs_nothing_else(read):
    deep = json.dumps(LINE)[:-1] + ', "cause": ' + '{"cause": ' * 110 + "1" + ', "at": []}' * 110 + "}"
    logs = read({"logs.jsonl": f"{json.dumps(LINE)}\n{deep}\n"}).signals.logs
    assert (logs["service"].to_list(), logs.width < 20) == (["cart", "cart"], True)


@pytest.mark.parametrize(("odd", "outcome", "series"), [(1, "data", 300), ({"no": "number"}, "partial", 49)])
def test_series_of_a_wide_table_are_never_left_out_in_silence(read, odd, outcome, series):
    row = {"time": "2024-05-17T03:20:00Z"} | {f"s{number}_cpu": 1 for number in range(300)}
    bundle = read({"metrics.jsonl": f"{json.dumps(row)}\n{json.dumps(row | {'s299_cpu': odd})}"})
    assert [each.outcome for each in bundle.sources if each.name == "metrics.jsonl"] == [outcome]
    assert bundle.signals.metrics["service"].n_unique() == series


def test_a_zip_member_with_no_name_is_passed_over(tmp_path):
    with zipfile.ZipFile(tmp_path / "bundle.zip", "w") as archive:
        archive.writestr("changes.csv", CHANGES)
        archive.writestr("~nameless", "")
    (path := tmp_path / "odd.zip").write_bytes((tmp_path / "bundle.zip").read_bytes().replace(b"~name", b"\0name"))
    assert read_bundle(path).signals.changes.height == 1


def test_an_alert_can_come_through_a_pipe():
    reader, writer = os.pipe()
    os.write(writer, b'{"labels": {}}')
    os.close(writer)
    assert documents.load_json(Path(f"/dev/fd/{reader}")) == {"labels": {}}
    os.close(reader)


def test_only_a_pipe_has_a_limit_of_its_own(read, monkeypatch):
    monkeypatch.setattr(files, "MOST_PIPED", 10)
    assert read({"release.json": '{"service": "cart"}'}).release.service == "cart"
    reader, writer = os.pipe()
    os.write(writer, b'{"labels": {}}')
    with pytest.raises(BundleError, match="larger than"):  # though it has not ended
        documents.load_json(Path(f"/dev/fd/{reader}"))
    os.close(writer)
    os.close(reader)
