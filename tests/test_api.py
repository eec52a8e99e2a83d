import asyncio
import json
import os
import subprocess
import sys
import zipfile

import polars as pl
import pytest

import housecall
from housecall.reports.markdown import render_markdown
from housecall.reports.page import render_html
from housecall.store import open_store
from tests.worlds import END, ONSET, at, first

SECRET = "hunter2-Zq81xk"


@pytest.fixture
def incident(world):
    world.traffic(own={"price": 400})
    world.series("price", "latency_seconds", 0.01, 0.4)
    world.alert()
    return world


def test_the_public_names_all_exist():
    assert [name for name in housecall.__all__ if not getattr(housecall, name)] == []
    with pytest.raises(AttributeError):
        housecall.nothing  # noqa: B018


def test_the_public_names_are_listed_and_described():
    assert [name for name in dir(housecall) if not name.startswith("__")] == sorted(housecall.__all__)
    assert [name for name in housecall.__all__ if not getattr(housecall, name).__doc__] == []


def test_a_run_is_stored_and_its_bundle_replays_to_the_same_diagnosis(incident, home, tmp_path):
    report = incident.diagnose(save=True)
    with open_store(home) as store:
        assert store.runs.get(report.id) == report
        (tmp_path / "again.zip").write_bytes(store.runs.bundle(report.id))
    again = housecall.diagnose(tmp_path / "again.zip", save=False)
    assert (again.causes, again.window, again.facts) == (report.causes, report.window, report.facts)


def test_a_home_that_cannot_store_still_gives_the_diagnosis(incident, tmp_path):
    (tmp_path / "file").write_text("")
    report = incident.diagnose(save=True, home=tmp_path / "file")
    assert first(report)[:2] == ("cause_found", "price")
    assert "was not stored" in report.warnings[-1]


def test_it_works_inside_a_running_event_loop(incident):
    async def notebook():
        return incident.diagnose()

    assert asyncio.run(notebook()).verdict == "cause_found"


def test_bad_input_raises_the_public_error(tmp_path):
    with pytest.raises(housecall.HousecallError, match="nowhere"):
        housecall.diagnose(tmp_path / "nowhere")


def test_time(world):
    """One instant however it is written, on a host in India, for an alert three hours older than the data's end."""
    times = range(0, END + 3 * 3600, 30)
    world.series("price", "latency_seconds", 0.05, 0.9, times=times)
    world.series("cart", "cpu_cores", 0.1, 3, onset=9000, until=20_000, times=times)
    windows = set()
    for starts in (
        "2026-03-01T03:22:00Z",
        "2026-03-01T11:22:00+08:00",
        "2026-03-01T03:22:00",
        "2026-03-01T03:22:00.000000000Z",
    ):
        world.alert(starts=starts)
        command = [sys.executable, "-m", "housecall", "diagnose", world.write(), "--json"]
        report = json.loads(
            subprocess.run(command, env={**os.environ, "TZ": "Asia/Kolkata"}, capture_output=True).stdout
        )
        assert [cause["component"] for cause in report["causes"]] == ["price"]
        windows.add((report["window"]["start"], report["window"]["end"]))
    assert windows == {("2026-03-01T03:20:00Z", "2026-03-01T03:52:00Z")}


def test_a_time_with_no_offset_is_utc(incident):
    assert incident.diagnose(at=at(ONSET).replace(tzinfo=None)).event.at == at(ONSET)


def test_leak(world, home, tmp_path):
    """A password in a log's URL, a label, a change, an annotation, a manifest and a tool's error."""
    url = f"postgres://shop:{SECRET}@db:5432/shop"
    world.series("price", "error_ratio", 0, 0.5, target=url)
    for second in range(0, END, 3):
        world.line("price", second, *(("served",) if second < ONSET else (f"cannot reach {url}", "ERROR")))
    world.change("price", ONSET - 5, f"set DB_PASSWORD={SECRET}")
    folder = world.write()
    alert = {"labels": {"alertname": "Down"}, "annotations": {"summary": url}, "startsAt": at(ONSET + 60).isoformat()}
    (folder / "alert.json").write_text(json.dumps({"alerts": [alert]}))
    (folder / "commands.json").write_text(json.dumps({"kubectl get pods": f"error: cannot log in to {url}"}))
    (folder / "manifests").mkdir()
    manifest = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"password": SECRET}}
    (folder / "manifests" / "db.yaml").write_text(json.dumps(manifest))

    report = housecall.diagnose(folder)
    assert "db:5432" in report.model_dump_json()
    with open_store(home) as store:
        (tmp_path / "kept.zip").write_bytes(store.runs.bundle(report.id))
    with zipfile.ZipFile(tmp_path / "kept.zip") as kept:
        files = [
            pl.read_parquet(kept.read(name)).write_csv() if name.endswith(".parquet") else kept.read(name).decode()
            for name in kept.namelist()
        ]
    stored = [path.read_bytes().decode("latin-1") for path in home.rglob("*") if path.is_file()]
    for text in (report.model_dump_json(), render_markdown(report), render_html(report), *files, *stored):
        assert SECRET not in text
