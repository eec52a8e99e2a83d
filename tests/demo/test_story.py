import socket

import polars as pl
import pytest

from housecall.demo import record
from housecall.demo.errors import DemoError
from housecall.demo.layout import SERVICES, Fault
from housecall.demo.story import draw_decoy
from housecall.signals.bundle import read_bundle


def test_a_healthy_run_with_a_release_is_an_ordinary_bundle_even_behind_a_proxy(tmp_path, monkeypatch):
    seed = next(seed for seed in range(100) if draw_decoy(Fault.HEALTHY, None, seed)[0] == "cart")
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        truth = record(tmp_path, "healthy", seed=seed, before=2, after=2)
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()

    assert (truth.cause, truth.decoy) == (None, "cart")
    bundle = read_bundle(tmp_path)
    tables = {source.name: getattr(bundle.signals, source.name) for source in bundle.sources}
    assert [source.rows for source in bundle.sources] == [table.height for table in tables.values()]
    assert tables["changes"]["service"].to_list() == ["cart"]
    assert set(tables["metrics"]["service"]) == set(tables["logs"]["service"]) == set(SERVICES)
    assert set(tables["logs"]["trace_id"].drop_nulls()) == set(tables["spans"]["trace_id"])
    assert set(tables["spans"].filter(kind="client").select("service", "peer").rows()) == set(tables["topology"].rows())
    started = tables["logs"].filter(pl.col("message").str.starts_with("starting"))
    assert started.select("service", "version").rows() == [("cart", "1.10.0")]  # the warm-up is left out


def test_some_runs_hold_a_harmless_release_and_never_of_the_broken_service():
    decoys = {draw_decoy(Fault.CPU_BURN, "cart", seed)[0] for seed in range(100)}
    assert decoys == {None, *SERVICES} - {"cart"}


@pytest.mark.parametrize(
    ("fault", "service", "words"),
    [
        ("flood", None, "no fault 'flood'. Choose from: slow-dependency"),
        ("cpu-burn", "bakery", "no service 'bakery'. Choose from: web"),
        ("healthy", "cart", "breaks no service"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_made(tmp_path, fault, service, words):
    with pytest.raises(DemoError, match=words):
        record(tmp_path / "bundle", fault, service)
    assert not (tmp_path / "bundle").exists()


def test_nothing_is_recorded_over_existing_files(tmp_path):
    (tmp_path / "metrics.csv").write_text("mine")
    with pytest.raises(DemoError, match="is not empty"):
        record(tmp_path)
    with pytest.raises(DemoError, match="Cannot record into"):
        record(tmp_path / "metrics.csv")
    assert (tmp_path / "metrics.csv").read_text() == "mine"
