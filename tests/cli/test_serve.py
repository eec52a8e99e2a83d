import json
import os
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import httpx
import pytest
from typer.testing import CliRunner

from housecall.cli import app
from housecall.store import open_store
from tests.server.alerts import group


def run(*words):
    return CliRunner().invoke(app, words)


def test_a_first_start_is_closed_to_strangers_and_sigterm_lets_a_post_finish(home):
    environment = {name: value for name, value in os.environ.items() if name != "HOUSECALL_TOKEN"}
    command = [sys.executable, "-m", "housecall", "serve", "--port", "0"]
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            lines = []
            while "url" not in (lines or [{}])[-1]:
                lines.append(json.loads(server.stderr.readline()))
            url, token = lines[-1]["url"], (home / "first-token").read_text().strip()
            assert (urlsplit(url).hostname, (home / "first-token").stat().st_mode & 0o777) == ("127.0.0.1", 0o600)
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                assert [client.get(path).status_code for path in ("/healthz", "/readyz", "/metrics")] == [200, 200, 401]
                metrics = client.get("/metrics", headers={"Authorization": f"Bearer {token}"})
                assert "housecall_workers 1.0" in metrics.text

            body = json.dumps(group()).encode()
            head = f"Host: h\r\nAuthorization: Bearer {token}\r\nContent-Length: {len(body)}\r\nExpect: 100-continue"
            with socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=60) as connection:
                connection.sendall(f"POST /api/v1/webhooks/alertmanager HTTP/1.1\r\n{head}\r\n\r\n".encode())
                assert connection.recv(100).startswith(b"HTTP/1.1 100")
                server.send_signal(signal.SIGTERM)
                connection.sendall(body)
                assert connection.recv(100).startswith(b"HTTP/1.1 200")
            out, rest = server.communicate(timeout=120)
        finally:
            server.kill()
    lines += map(json.loads, rest.splitlines())
    assert (server.returncode, out, token in repr(lines)) == (0, "", False)
    assert lines[-1]["message"].endswith("has stopped")
    with open_store(home) as store:
        assert store.incidents.episodes().total == 1


def test_a_port_in_use_is_named_before_anything_is_made(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("serve", "--port", str(port := taken.getsockname()[1]))
    assert (result.exit_code, f"port {port}: the port is in use" in result.stderr, list(home.iterdir())) == (
        2,
        True,
        [],
    )


@pytest.mark.parametrize(
    ("section", "complaint"),
    [
        ("{url: oncall.example.com}", "https://"),
        ("{url: 'https://example.com/housecall'}", "under a path"),
        ("{proxies: '*'}", "10.0.0.0/8"),
        ("{grafana: {secret: {env: NOT_SET_ANYWHERE}}}", "NOT_SET_ANYWHERE is not set"),
        ("{port: 80}", "port"),
    ],
)
def test_a_mistake_in_the_section_stops_the_start(home, section, complaint):
    (home / "housecall.yaml").write_text(f"server: {section}")
    result = run("serve", "--port", "0")
    assert (result.exit_code, complaint in result.stderr) == (2, True)


def test_a_token_is_made_listed_revoked_and_audited():
    secret = run("tokens", "create", "ann@example.com", "--role", "responder", "--expires", "30d").stdout.strip()
    made = json.loads(run("tokens", "create", "argo", "--role", "ingest", "--json").stdout)
    assert [each.startswith("housecall_") for each in (secret, made["token"])] == [True, True]
    assert run("tokens", "revoke", "argo").exit_code == 0
    listed = run("tokens", "list").stdout
    assert [line.split()[1::3][:2] for line in listed.splitlines()] == [["responder", "expires"], ["ingest", "revoked"]]
    assert secret not in listed + run("tokens", "list", "--json").stdout + run("audit").stdout
    entries = [json.loads(line) for line in run("audit", "--json", "--limit", "2").stdout.splitlines()]
    assert [(each["action"], each["target"]) for each in entries] == [
        ("token.revoke", "argo"),
        ("token.create", "argo"),
    ]


@pytest.mark.parametrize(
    "words",
    [
        ["tokens", "create", "ann"],
        ["tokens", "create", "ann", "--role", "root"],
        ["tokens", "create", "$HOUSECALL_TOKEN", "--role", "admin"],
        ["tokens", "create", "ann", "--role", "admin", "--expires", "0s"],
        ["tokens", "create", "ann", "--role", "admin", "--config", "missing.yaml"],
        ["tokens", "revoke", "nobody"],
        ["audit", "--since", "yesterday"],
        ["serve", "--host", "", "--port", "0"],
    ],
    ids=" ".join,
)
def test_bad_input_exits_2(words):
    result = run(*words)
    assert (result.exit_code, result.stdout, "Unexpected" in result.stderr) == (2, "", False)
