"""The server on a real socket, and its log."""

import json
import logging
import os
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import httpx
import pytest

from housecall.server import edge, listening, logs
from housecall.server.app import create_app
from housecall.server.first_token import make_first_token
from housecall.store.access import digest
from tests.servers.threaded import in_thread

log = logging.getLogger("housecall.test")


def exchange(url, request):
    """All that comes back until the server hangs up."""
    with socket.create_connection((urlsplit(url).hostname, urlsplit(url).port), timeout=60) as connection:
        try:
            connection.sendall(request)
            return connection.makefile("rb").read()
        except ConnectionError:
            return b""


def test_a_request_that_never_ends_is_cut_off(site, monkeypatch):
    monkeypatch.setattr(edge, "BODY_SECONDS", 0.1)
    head = f"POST /api/v1/webhooks/alertmanager HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer {site.token('ingest')}\r\n"
    with in_thread(create_app(site.settings, site.store)) as url:
        assert exchange(url, f"{head}Content-Length: 9\r\n\r\n{{".encode()).startswith(b"HTTP/1.1 503")
        monkeypatch.setattr(listening, "HEAD_SECONDS", 600)
        assert exchange(url, f"{head}Long: ".encode() + b"x" * 2**17) == b""
        monkeypatch.setattr(listening, "HEAD_SECONDS", 0.1)
        assert exchange(url, head.encode()) == b""


@pytest.mark.parametrize(("proxies", "address"), [("127.0.0.0/8", "192.0.2.7"), ("10.0.0.1", "127.0.0.1")])
def test_only_a_named_proxy_is_believed_about_who_is_asking(site_with, proxies, address):
    site = site_with(f"server: {{proxies: {proxies}}}")
    with in_thread(create_app(site.settings, site.store)) as url:
        httpx.post(f"{url}/sign-in", data={"token": "x"}, headers={"X-Forwarded-For": "192.0.2.7"}, trust_env=False)
    assert site.store.access.audit().items[0].address == address


def test_the_server_starts_without_the_libraries_of_analysis():
    code = "import sys, fastapi, housecall.server.running, housecall.server.console as console"
    code += "; console.add_console(fastapi.FastAPI()); print(*{'polars', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_a_bug_is_logged_and_its_details_are_not_served(site, caplog):
    site.app.add_api_route("/api/bug", lambda: {}["inner workings"])
    answer = site.stranger.get("/api/bug")
    assert (answer.status_code, "inner workings" in answer.text, "inner workings" in caplog.text) == (500, False, True)
    assert "content-security-policy" in answer.headers


def test_the_log_is_one_redacted_object_a_line(site, tmp_path):
    token = site.token("admin")
    with (tmp_path / "log").open("w") as file, logs.logging_to(file.fileno(), known=["chosen-by-hand"]):
        site.stranger.get(f"/api/{token}")
        log.info("one\ntwo %s", "chosen-by-hand")
        logging.getLogger("httpx").info("GET https://hooks.example/abc")
        try:
            raise ValueError("postgres://app:" + "hunter2x@db")
        except ValueError:
            log.exception("It failed")
    text = (tmp_path / "log").read_text()
    refused, said, failed = map(json.loads, text.splitlines())
    assert (refused["status"], refused["path"], said["message"]) == (404, "/api/[REDACTED]", "one\ntwo [REDACTED]")
    assert (failed["level"], failed["exception"].endswith("postgres://app:[REDACTED]@db")) == ("error", True)


def test_a_log_that_nobody_reads_holds_nothing_up(monkeypatch):
    monkeypatch.setattr(logs, "MOST_WAITING", 2)
    monkeypatch.setattr(logs, "LAST_WORDS_SECONDS", 0)
    unread, written = os.pipe()
    with logs.logging_to(written):
        for _ in range(50):
            log.info("x" * 20_000)
    assert os.read(unread, 9) == b'{"time": '
    os.close(unread)  # the writer's end stays open, since its thread may still be using it


def test_on_a_terminal_the_first_token_is_shown_once_and_not_saved(site, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    for _ in range(2):
        make_first_token(site.store, site.home, site.now)
    [secret] = [word for word in capsys.readouterr().out.split() if word.startswith("housecall_")]
    assert (site.store.access.token(digest(secret), site.now).role, (site.home / "first-token").exists()) == (
        "admin",
        False,
    )
