"""Files as spreadsheets and hands leave them mean what the clean ones do."""

import json
import os
import zipfile
from pathlib import Path

import pytest

from housecall.signals.bundle import documents
from housecall.signals.bundle.reading import read_bundle

CHANGES = "Time,Service,Version,Previous\n2024-05-17T03:20:00Z,cart,1.10,1.9\n"


@pytest.fixture
def read(tmp_path):
    def read(files):
        for name, text in ({"changes.csv": CHANGES} | files).items():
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
    rows = [LINE | {"orders": {f"o{number}": 1}} for number in range(600)] + [LINE | {"traceId": "abc"}]
    bundle = read({"logs.jsonl": joined(rows)})
    logs, [status] = bundle.signals.logs, [each for each in bundle.sources if each.name == "logs.jsonl"]
    assert logs.select("service", "zone", "message", "trace_id").row(-1) == ("cart", "a", "added", "abc")
    assert (status.outcome, status.rows, logs.width < 60) == ("data", 601, True)
    assert "50 commonest keys" in status.detail


def test_one_deep_line_costs_nothing_else(read):
    deep = json.dumps(LINE)[:-1] + ', "cause": ' + '{"cause": ' * 60 + "1" + ', "at": []}' * 60 + "}"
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


@pytest.mark.parametrize("name", ["commands.json", "manifests/all.yaml"])
def test_a_document_past_the_limit_is_refused_unread(read, tmp_path, name):
    read({name: ""})
    os.truncate(tmp_path / name, documents.MOST_BYTES + 1)
    assert [each.detail for each in read({}).sources if each.outcome == "failed"] == ["it is larger than 256 MiB"]
