import gzip
import json
import os
from datetime import timedelta, timezone

import pytest

from housecall.core.errors import SourceError
from housecall.signals.live.traces import file_reading
from tests.servers.jaeger import jaeger_v3
from tests.spans import hex_of, otlp
from tests.stacks import check, fetch
from tests.worlds import END, ONSET, at, first


def lines(rows, batch=10):
    return "".join(json.dumps(otlp(rows[place : place + batch])) + "\n" for place in range(0, len(rows), batch))


def ask(paths, start=0, settings=None, **asked):
    entry = {"type": "otlp-files", "paths": str(paths), **(settings or {})}
    return fetch(entry, "traces.spans", at(start), at(END + 60), **asked)


def sizes(answer):
    return set(answer.table.group_by("trace_id").len()["len"])


@pytest.fixture
def file(tmp_path):
    return tmp_path / "traces.json"


def test_a_file_for_each_service_leads_to_the_cause(home, traffic, diagnosed):
    rows = traffic(fails="price")
    (home / "spans").mkdir()
    for service in ("web", "cart", "price"):
        (home / "spans" / f"{service}.jsonl").write_text(lines([row for row in rows if row["service"] == service]))
    report = diagnosed({"type": "otlp-files", "paths": ["spans/*.jsonl", "spans"]})
    assert first(report) == ("cause_found", "price", "errors-start")
    assert report.causes[0].evidence[0].query == str(home / "spans" / "price.jsonl")
    assert (
        max(source.rows for source in report.sources) == len(rows) - 24 * 5
    )  # the first two minutes are before the baseline


@pytest.mark.parametrize(
    "write",
    [
        lambda rows: json.dumps(otlp(rows)).encode(),
        lambda rows: json.dumps(otlp(rows), indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
        lambda rows: json.dumps([otlp(rows[:7]), otlp(rows[7:])], indent=1).encode(),
        lambda rows: (json.dumps(otlp(rows[:7]), indent=1) + json.dumps(otlp(rows[7:]), indent=1)).encode(),
        lambda rows: json.dumps({"batches": otlp(rows, stock=True)["resourceSpans"]}).encode(),
        lambda rows: gzip.compress(lines(rows).encode()),
        lambda rows: lines(rows).replace("\n", "\r\n\r\n").encode("utf-16"),
        lambda rows: ('{"resourceMetrics":[]}\n{}\n{"resourceLogs":[]}\n' + lines(rows) + lines(rows)).encode(),
    ],
)
def test_every_way_of_saving_gives_the_same_rows(file, traffic, write):
    rows = traffic()[:20]
    file.write_text(lines(rows))
    expected = ask(file).table
    file.write_bytes(write(rows))
    answer = ask(file)
    assert (answer.outcome, answer.detail, answer.table.height) == ("data", "", 20)
    assert answer.table.equals(expected)


def test_a_half_written_last_line_costs_only_its_own_traces(file, traffic):
    file.write_text(lines(traffic()[:20], batch=6)[:-60])
    answer = ask(file)
    assert (answer.outcome, answer.table.height, sizes(answer)) == ("data", 15, {5})
    assert "still being written" in answer.detail


def test_a_damaged_line_is_named_and_its_traces_left_out(file, traffic):
    written = lines(traffic()[:30], batch=4).splitlines(keepends=True)
    written[1] = written[1][:-9] + "\n"
    file.write_text("".join(written))
    answer = ask(file)
    assert (answer.outcome, answer.table.height, sizes(answer)) == ("partial", 20, {5})
    assert "line 2" in answer.detail
    assert hex_of("t1", 32) not in answer.table["trace_id"]


def test_a_file_that_is_cut_short_does_not_make_its_service_vanish(tmp_path, traffic):
    rows = traffic()
    packed = gzip.compress(lines([row for row in rows if row["service"] == "price"]).encode())
    (tmp_path / "price.gz").write_bytes(packed[: len(packed) // 2])
    (tmp_path / "others.json").write_text(lines([row for row in rows if row["service"] != "price"]))
    answer = ask(tmp_path)
    assert (answer.outcome, sizes(answer)) == ("partial", {5})
    assert "price.gz only up to" in answer.detail


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"\x00\x00\x01\x0a\x0a\xff\x12\n\x03", "format: json"),
        (b'{\n\n "resourceSpans": [\n  {,\n', "not valid JSON at line 4"),
        (b'{"data": []}\n', "not OTLP"),
        (b'{"resourceSpans": [{"res', "cut short"),
        (b"\x1f\x8bnot gzip at all", "damaged"),
        (b"[" * 100_000, "not OTLP"),
    ],
    ids=range(6),
)
def test_a_file_of_another_kind_is_refused_by_name(file, content, why):
    file.write_bytes(content)
    with pytest.raises(SourceError, match=f"traces.json: .*{why}"):
        ask(file)


def test_limits_on_size(file, traffic, monkeypatch):
    file.write_text(lines(traffic()))
    thinned = ask(file, settings={"max_rows": 100})
    assert (thinned.outcome, thinned.table.height, sizes(thinned)) == ("partial", 100, {5})
    assert thinned.table["start"].min() < at(ONSET) < thinned.table["start"].max()
    monkeypatch.setattr(file_reading, "MOST_READ", file.stat().st_size // 2)
    assert "narrow `paths`" in ask(file).detail
    monkeypatch.setattr(file_reading, "LARGEST_DOCUMENT", 1000)
    with pytest.raises(SourceError, match="line 1 is over"):
        ask(file)


def test_the_window_and_the_services_choose_traces(file, traffic):
    rows = traffic()
    alone = rows[-1] | {"trace_id": "other", "service": "mail.shop", "parent_id": None}
    file.write_text(lines([*rows, alone]))
    answer = ask(file, start=ONSET, services=["price"])
    assert (answer.table.height, sizes(answer)) == (120 * 5, {5})
    assert ask(file, services=["mail"], namespace="shop").table["service"].to_list() == ["mail"]
    assert "no service prize (nearest: price)" in ask(file, leads=["prize"]).detail


def test_nothing_is_explained(file, traffic):
    with pytest.raises(SourceError, match="No file matches"):
        ask(file)
    file.touch()
    with pytest.raises(SourceError, match="holds no spans"):
        check({"type": "otlp-files", "paths": str(file)})
    file.write_text(lines(traffic()[:10]))
    old = ask(file, start=ONSET)
    assert (old.outcome, old.detail.endswith("the newest span is from 2026-03-01 03:00 UTC")) == ("empty", True)
    os.utime(file, (0, at(10).timestamp()))
    assert "the last was written at 2026-03-01 03:00 UTC" in ask(file, start=ONSET).detail
    assert "3 services (cart, price, web)" in check({"type": "otlp-files", "paths": str(file)})


def test_a_window_in_another_zone_gives_the_same_rows(file, traffic):
    rows = traffic()[:20]
    file.write_text(lines(rows))
    start, end = (at(second).astimezone(timezone(timedelta(hours=8))) for second in (0, 60))
    with jaeger_v3(rows) as server:
        for entry in ({"type": "otlp-files", "paths": str(file)}, {"type": "jaeger", "url": server.url}):
            assert fetch(entry, "traces.spans", start, end).table.height == 20


def test_a_pattern_that_matches_nothing_is_named(file, traffic):
    file.write_text(lines(traffic()[:10]))
    answer = ask("", settings={"paths": [str(file), str(file.parent / "cart" / "*.json")]})
    assert answer.outcome == "partial"
    assert f"no file matches {file.parent}/cart/*.json" in answer.detail
