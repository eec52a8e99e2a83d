"""A live diagnosis from start to end, on scripted sources. Each real source has tests of its own."""

import asyncio
import io
import json
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
import yaml
from typer.testing import CliRunner

from housecall import Answer, HousecallError, SourceError, diagnose
from housecall.cli import app
from housecall.reports.markdown import render_markdown
from housecall.reports.page import render_html
from housecall.store import open_store
from tests.worlds import ONSET, at, first

ALERTED = at(ONSET + 300)
EVERYTHING = ("metrics.series", "logs.lines", "traces.spans", "topology.edges", "changes.recent")


@pytest.fixture
def slow_price(world):
    for service in ("web", "cart", "price"):
        world.series(service, "latency_p95_seconds", 0.05, 0.8)
    world.calls("web", "cart", "price")
    return world


@pytest.fixture
def calm(world):
    world.calm("web", "cart")
    return world


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def essence(report):
    return report.model_dump(exclude={"id", "created_at", "bundle", "proposed"})  # a Skill is drafted only once


def stored(home, report):
    """Every byte of text that the run left behind."""
    with open_store(home) as store:
        archive = zipfile.ZipFile(io.BytesIO(store.runs.bundle(report.id)))
    parts = [
        pl.read_parquet(archive.read(name)).write_csv() if name.endswith("parquet") else archive.read(name).decode()
        for name in archive.namelist()
    ]
    return "\n".join([report.model_dump_json(), *parts])


@pytest.mark.parametrize("name", ["capture.zip", "capture"])
def test_a_capture_replays_to_the_same_diagnosis_with_no_options(scripts, slow_price, tmp_path, name):
    slow_price.traffic({"says": {"cart": [("INFO", "priced by postgres://app:hunter2secret@db")]}}, own={"price": 700})
    slow_price.change("web", 200)
    scripts.serve("all", slow_price, *EVERYTHING)
    live = diagnose(at=ALERTED, service="web", namespace="shop")
    assert first(live)[:2] == ("cause_found", "price")

    options = ["--at", ALERTED.isoformat(), "--service", "web", "--namespace", "shop"]
    assert run("capture", tmp_path / name, *options).exit_code == 0
    assert essence(diagnose(tmp_path / name)) == essence(live)
    run("show", live.id, "--bundle", tmp_path / "kept.zip")
    assert essence(diagnose(tmp_path / "kept.zip")) == essence(live)


def test_capture_overwrites_nothing_and_asks_no_source_in_vain(scripts, calm, tmp_path):
    scripts.serve("metrics", calm, "metrics.series")
    (tmp_path / "old.zip").write_text("mine")
    result = run("capture", tmp_path / "old.zip")
    assert (result.exit_code, (tmp_path / "old.zip").read_text(), scripts.asked["metrics"]) == (2, "mine", [])


def test_capture_saves_no_file_when_every_source_fails(scripts, tmp_path):
    scripts.add("metrics", {"metrics.series": SourceError("It is down.")})
    result = run("capture", tmp_path / "new.zip")
    assert (result.exit_code, "It is down." in result.stderr, (tmp_path / "new.zip").exists()) == (2, True, False)


@pytest.mark.parametrize("failure", [SourceError("It is down."), KeyError("streams"), "not an answer"])
def test_one_source_being_down_leaves_the_diagnosis_and_is_named(scripts, slow_price, failure):
    scripts.serve("metrics", slow_price, "metrics.series", "topology.edges")
    scripts.add("loki", {"logs.lines": failure})
    report = diagnose(at=ALERTED, service="web")
    assert first(report)[:2] == ("cause_found", "price")
    assert [source.name for source in report.sources if source.outcome == "failed"] == ["loki"]


def test_a_dead_source_is_shown_once_and_with_its_reason(scripts, tmp_path):
    scripts.add("all", dict.fromkeys(EVERYTHING, SourceError("It is down.")))
    result = run("diagnose")
    assert "since all could not be read" in result.stdout
    for text in (result.stdout, result.stderr, run("capture", tmp_path / "new.zip").stderr):
        assert (text.count("It is down."), "all (" in text) == (1, False)


def test_sources_that_hold_nothing_say_why(scripts):
    scripts.add("metrics", {"metrics.series": Answer("empty", detail="It has no series.")})
    assert diagnose().reason == "The sources hold nothing for that time. It has no series."


def test_a_source_that_never_answers_is_given_up_on(scripts, calm):
    scripts.serve("metrics", calm, "metrics.series")
    scripts.add("loki", {"logs.lines": lambda query: asyncio.Event().wait()}, deadline="10ms")
    report = diagnose(at=ALERTED)
    assert (report.verdict, "loki could not be read" in report.reason) == ("inconclusive", True)


def test_a_mistake_in_one_sources_settings_costs_only_that_source(scripts, slow_price):
    scripts.serve("metrics", slow_price, "metrics.series", "topology.edges")
    scripts.configure("logs", type="lokki")
    report = diagnose(at=ALERTED, service="web")
    assert first(report)[1] == "price"
    assert "There is no type 'lokki'" in next(source.detail for source in report.sources if source.name == "logs")


def test_healthy_is_said_only_of_data_that_was_read(scripts, calm):
    scripts.add("metrics", {"metrics.series": Answer("empty", detail="it holds no series")})
    assert diagnose(at=ALERTED).verdict == "inconclusive"
    scripts.serve("other", calm, "metrics.series")
    assert diagnose(at=ALERTED).reason == "Nothing is wrong in the data, but metrics had none for that time."
    scripts.entries.clear()
    scripts.serve("alone", calm, "metrics.series")
    assert diagnose(at=ALERTED).verdict == "no_fault"


def test_logs_are_read_around_the_onset_that_the_metrics_show(scripts, slow_price):
    scripts.serve("metrics", slow_price, "metrics.series")
    scripts.add("loki", {"logs.lines": Answer("empty")})
    diagnose(at=ALERTED, service="web")
    (query,) = scripts.asked["loki"]
    assert abs(query.onset - at(ONSET)) <= timedelta(seconds=30)
    assert (query.leads[0], set(query.leads)) == ("web", {"web", "cart", "price"})
    assert query.window.start < query.onset - timedelta(minutes=15)


@pytest.mark.parametrize("starts", ["2026-03-01T03:25:00Z", "2026-03-01T11:25:00.000000001+08:00", "2026-03-01 03:25"])
def test_the_window_is_tied_to_the_alert_however_its_time_is_written(scripts, calm, starts):
    scripts.serve("metrics", calm, "metrics.series")
    calm.alert(starts=starts, namespace="shop")
    assert run("diagnose", "--alert", calm.folder / "alert.json").exit_code == 0
    (query,) = scripts.asked["metrics"]
    assert (query.window.start, query.window.end) == (ALERTED - timedelta(hours=1), ALERTED + timedelta(minutes=30))
    assert (query.service, query.namespace, query.alert.name) == ("web", "shop", "Degraded")


def test_since_reads_up_to_now_with_as_much_again_for_a_baseline(scripts):
    scripts.add("metrics", {"metrics.series": Answer("empty")})
    before = datetime.now(UTC)
    diagnose(since=timedelta(minutes=10))
    (query,) = scripts.asked["metrics"]
    assert before <= query.window.end <= datetime.now(UTC)
    assert query.window.end - query.window.start == timedelta(minutes=20)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"at": datetime(2099, 1, 1, tzinfo=UTC)}, "in the future"),
        ({"at": ALERTED, "since": timedelta(minutes=5)}, "not both"),
        ({"since": timedelta(0)}, "above zero"),
        ({"alert": "absent.json"}, "Cannot read absent.json"),
        ({"alert": {"alerts": []}}, "not a usable Alertmanager"),
        ({"bundle": "incident", "since": timedelta(minutes=5)}, "for live sources"),
        ({"config": "absent.yaml"}, "housecall init"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(scripts, options, complaint):
    scripts.add("metrics", {"metrics.series": Answer("empty")})
    with pytest.raises(HousecallError, match=complaint):
        diagnose(**options)


@pytest.mark.parametrize(
    ("link", "shown"),
    [
        ("https://prom.example/graph?g0.expr=x%7B%7D&g0.tab=0", True),
        ("javascript:alert(1)", False),
        ('http://a/">', False),
    ],
)
def test_evidence_gives_the_sources_own_query_and_only_a_web_link(scripts, slow_price, link, shown):
    cited = pl.DataFrame(
        {"service": "price", "metric": "latency_p95_seconds", "query": "p95{app='price'}", "link": link}
    )
    scripts.add(
        "metrics", {"metrics.series": Answer("data", pl.DataFrame(slow_price.tables["metrics"]), citations=cited)}
    )
    scripts.serve("graph", slow_price, "topology.edges")
    report = diagnose(at=ALERTED, service="web")
    (evidence,) = report.causes[0].evidence
    assert (evidence.query, evidence.link) == ("p95{app='price'}", link if shown else "")
    assert evidence.selection == 'latency_p95_seconds{service="price"}'
    assert ["Open in the source" in view(report) for view in (render_html, render_markdown)] == [shown, shown]


def test_no_credential_that_a_source_used_or_saw_is_kept(scripts, slow_price, home):
    own, seen = "Zq81x-own-77", "Kv55t-seen-31"
    for second in range(ONSET, ONSET + 200, 2):
        slow_price.line("price", second, f"refused {own} and {seen} at redis://app:hunter2secret@cache", "ERROR")
    cited = pl.DataFrame({"service": "price", "query": f"find {own}", "link": "http://loki/?q=Zq81x%2Down%2D77"})
    lines = Answer("partial", pl.DataFrame(slow_price.tables["logs"]), f"said {own}", citations=cited, secrets=[seen])
    scripts.serve("metrics", slow_price, "metrics.series")
    scripts.add("loki", {"logs.lines": lines}, secrets=[own])
    alert = {"labels": {"alertname": "Slow"}, "annotations": {"summary": seen}, "startsAt": ALERTED.isoformat()}
    kept = stored(home, diagnose(alert=alert))
    assert "refused [REDACTED]" in kept
    assert [secret for secret in ("Zq81x", seen, "hunter2secret") if secret in kept] == []


def test_lines_that_both_a_store_and_the_pods_hold_count_once(scripts, world, home):
    for second in range(0, 1800, 5):
        world.line("cart", second, "added to cart")
    rows = pl.DataFrame(world.tables["logs"])
    tail = rows.tail(100).with_columns(run=pl.when(pl.int_range(100) < 10).then(pl.lit("previous")))
    only_here = rows.tail(7).with_columns(service=pl.lit("price"))
    scripts.add("pods", {"logs.tail": Answer("data", pl.concat([tail, only_here], how="diagonal"))})
    scripts.add("loki", {"logs.lines": Answer("data", rows)})
    kept = stored(home, diagnose(at=ALERTED))
    assert (kept.count("cart,added"), kept.count("price,added"), kept.count("previous")) == (360, 7, 10)


def test_a_skills_own_query_is_filled_asked_and_judged(scripts, home, world):
    folder = home / "skills" / "pool"
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text("---\nname: pool\ndescription: Ours.\n---\n")
    parameters = {"promql": 'waiting{app="{service}"}', "name": "pool_waiting", "before": "3h"}
    check = {"id": "full", "when": {"field": "pool_waiting"}, "weight": 0.95, "summary": "The pool is full."}
    calls = [{"capability": "metrics.query", "parameters": parameters, "required": True}]
    (folder / "skill.yaml").write_text(yaml.safe_dump({"format": 1, "calls": calls, "checks": [check]}))
    world.series('ca"rt', "pool_waiting", 1, 40)
    scripts.serve("metrics", world, "metrics.query")
    assert first(diagnose(at=ALERTED, service='ca"rt')) == ("cause_found", 'ca"rt', "full")
    (query,) = scripts.asked["metrics"]
    assert (query.promql, query.window.start) == (r'waiting{app="ca\"rt"}', ALERTED - timedelta(hours=3))


def test_a_change_from_a_pipeline_becomes_the_suspect(scripts, slow_price):
    scripts.serve("metrics", slow_price, "metrics.series", "topology.edges")
    run("change", "add", "price", "elsewhere", "--at", at(ONSET - 10).isoformat(), "--namespace", "staging")
    run("change", "add", "price", "2.8.0 in place of 2.7.1", "--at", at(ONSET - 40).isoformat())
    cause = diagnose(at=ALERTED, service="web", namespace="shop").causes[0]
    assert (cause.check, "2.8.0 in place of 2.7.1" in cause.summary) == ("bad-change", True)


def test_the_example_source_works_as_its_page_says(scripts, slow_price, home, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples" / "source")
    switch = {"time": at(ONSET - 30).isoformat(), "service": "price", "flag": "new-rounding", "state": "on"}
    (home / "flags.jsonl").write_text(json.dumps(switch))
    scripts.serve("metrics", slow_price, "metrics.series", "topology.edges")
    scripts.install("flags", "housecall_flags:Flags")
    scripts.configure("flags", type="flags", path="flags.jsonl")
    assert "new-rounding on" in diagnose(at=ALERTED, service="web").causes[0].summary
    assert json.loads(run("doctor", "--json").stdout.splitlines()[1]) == {
        "name": "flags",
        "ok": True,
        "detail": "1 switches",
    }
