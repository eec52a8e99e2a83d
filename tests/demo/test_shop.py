import os
import signal
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from http.client import HTTPConnection

import polars as pl
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from housecall.core.records import Window
from housecall.demo.errors import DemoError
from housecall.demo.recorder import read_journals
from housecall.demo.shop import Shop

OPENED = datetime.now(UTC)


def ask(instance, method, path, body=None, **headers):
    with closing(HTTPConnection("127.0.0.1", instance.port, timeout=30)) as connection:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def journals(shop):
    return read_journals(shop.folder, Window(start=OPENED, end=datetime.now(UTC)))


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_checkout_is_one_trace_through_five_services(shop, eventually):
    def receipt():
        logs, spans = journals(shop)
        traces = logs.filter(pl.col("message").str.starts_with("rendered receipt"))["trace_id"]
        return traces.len() and spans.filter(trace_id=traces[0]).to_dicts()

    spans = {span["span_id"]: span for span in eventually(receipt, "a checkout")}
    served = [span for span in spans.values() if span["kind"] == "server" and span["parent_id"]]
    calls = {(spans[span["parent_id"]]["service"], span["service"]) for span in served}
    assert calls == {("web", "checkout"), ("checkout", "cart"), ("cart", "price"), ("checkout", "payments")}
    assert all(spans[span["parent_id"]]["peer"] == span["service"] for span in served)


def test_every_instance_is_its_own_process_with_its_own_metrics_on_loopback(shop):
    assert len({instance.pid for instance in shop.instances()}) == 6
    for instance in shop.instances():
        assert {each.laddr.ip for each in psutil.Process(instance.pid).net_connections()} == {"127.0.0.1"}
        _, page = ask(instance, "GET", "/metrics")
        samples = [sample for family in text_string_to_metric_families(page) for sample in family.samples]
        labels = {(sample.labels["service"], sample.labels["version"]) for sample in samples}
        assert labels == {(instance.service, instance.version)}


def test_a_service_imports_nothing_heavy():
    program = "import sys, housecall.demo.service.__main__; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "prometheus_client" in modules
    assert not {"polars", "numpy", "pydantic", "rich"} & set(modules)


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer "}, {"Authorization": "Bearer caf\xe9"}])
def test_control_refuses_whoever_lacks_the_token(shop, headers):
    (web,) = shop.instances("web")
    assert ask(web, "POST", "/control", '{"endpoints": {}}', **headers)[0] == 401
    assert ask(web, "POST", "/cart")[0] != 502  # it still knows where the cart is


@pytest.mark.parametrize("order", [{"start": "flood"}, {"dance": True}, {"endpoints": {"cart": 7}}])
def test_control_rejects_an_order_that_makes_no_sense(shop, order):
    with pytest.raises(DemoError, match="price service answered 400"):
        shop.order(shop.instances("price")[0], order)


def test_a_canary_shares_the_traffic_and_leaves_without_dropping_a_request(shop, eventually):
    def versions():
        return set(journals(shop)[1].filter(service="price")["version"])

    canary = shop.launch("price", "1.5.0")
    process = psutil.Process(canary.pid)
    eventually(lambda: versions() == {"1.4.0", "1.5.0"}, "both versions serve")
    shop.retire(canary)
    assert not alive(process)
    assert [instance.version for instance in shop.instances("price")] == ["1.4.0"]
    assert journals(shop)[0].filter(pl.col("message").str.contains("call to price .* (failed|answered)")).is_empty()


def test_a_service_that_cannot_start_is_named_and_the_rest_are_ended(tmp_path, monkeypatch):
    (tmp_path / "psutil.py").write_text("raise ImportError('psutil is damaged')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    before = psutil.Process().children()
    with pytest.raises(DemoError, match="web service did not start: ImportError: psutil is damaged"):
        Shop(tmp_path / "shop").__enter__()
    assert psutil.Process().children() == before


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9"])
def test_no_service_outlives_its_parent(tmp_path, eventually, ending):
    program = (
        "import pathlib, signal, sys; from housecall.demo import record;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"  # a background job starts with it ignored
        "record(pathlib.Path(sys.argv[1]), 'cpu-burn', before=0, after=600, say=print)"
    )
    command = [sys.executable, "-u", "-c", program, tmp_path / "bundle"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as parent:
        try:
            assert any(line.startswith("Breaking") for line in parent.stdout)
            children = psutil.Process(parent.pid).children()
            assert len(children) >= 6
            parent.send_signal(ending)
            eventually(lambda: not any(map(alive, children)), "the services end")
        finally:
            parent.kill()
