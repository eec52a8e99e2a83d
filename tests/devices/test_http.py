"""An HTTP API as a device: whether a change was not sent, was denied, failed, or may have been made."""

import json
import socket
import ssl
import threading
from contextlib import suppress

import pytest
import trustme

from tests.devices.direct import direct
from tests.servers.kubernetes import make_certificates, server_tls
from tests.servers.process import HOST, free_ports
from tests.servers.stand_in import Said, stand_in


@pytest.fixture(scope="module")
def server():
    def handle(asked):
        if asked.path == "/drop":
            raise ConnectionError
        if asked.path == "/hang":
            found.ended.wait()
        if asked.path == "/echo":
            return Said({"error": f"bad token {asked.headers['Authorization'].split()[1]}"}, 400)
        return Said(asked.param("say", ""), int(asked.param("status", 200)), {"Location": "/elsewhere"})

    with stand_in(handle) as found:
        yield found


@pytest.fixture
def api(server):
    server.asked.clear()
    with direct(http={"url": server.url, "bearer_token": "t0p-Secret-77"}) as it:
        yield it


def test_a_change_carries_its_values_and_the_credentials(api, server):
    values = {"name": "a/b?c", "n": 3}
    result = api("http.request", values, method="put", path="/x/{name}", query={"q": "{name}"}, json={"n": "{n}"})
    [asked] = server.asked
    assert (result.status, asked.method, asked.path, asked.param("q")) == ("ok", "PUT", "/x/a%2Fb%3Fc", "a/b?c")
    assert (json.loads(asked.body), asked.headers["Authorization"]) == ({"n": 3}, "Bearer t0p-Secret-77")


@pytest.mark.parametrize(
    ("status", "say", "outcome"),
    [
        (202, "", "ok"),
        *((status, "", "refused") for status in (401, 403)),
        *((status, "", "failed") for status in (307, 404, 429, 500, 503)),
        *((status, "", "unknown") for status in (303, 502, 504)),
        (503, "upstream connect error or disconnect/reset before headers. reset reason: connection failure", "failed"),
        (503, "disconnect/reset before headers. reset reason: connection termination", "unknown"),
    ],
)
def test_a_change_is_sent_once_whatever_the_answer(api, server, status, say, outcome):
    assert api("http.request", path="/", query={"status": status, "say": say}).status == outcome
    assert len(server.asked) == 1


def test_a_dropped_connection_leaves_the_outcome_unknown(api, server):
    result = api("http.request", path="/drop")
    assert (result.status, len(server.asked)) == ("unknown", 1)
    assert "dropped the connection" in result.detail


def test_silence_leaves_the_outcome_unknown(api):
    # On a starved machine the time may run out before anything is sent, which is rightly `unreachable`.
    results = (api("http.request", seconds=seconds, path="/hang") for seconds in (0.1, 1, 10))
    assert next(each.status for each in results if each.status != "unreachable") == "unknown"


def test_a_closed_port_or_a_missing_credential_means_that_nothing_was_sent(server):
    server.asked.clear()
    for settings in ({"url": f"http://{HOST}:{free_ports()[0]}"}, {"url": server.url, "bearer_token": {"env": "NO_X"}}):
        with direct(http=settings) as it:
            assert it("http.request", path="/").status == "unreachable"
    assert not server.asked


@pytest.mark.parametrize(
    ("kind", "call"),
    [("http", {"operation": "http.request", "path": "/"}), ("mcp", {"operation": "mcp.call", "tool": "t"})],
)
def test_an_untrusted_certificate_is_a_refusal_so_that_no_other_strategy_follows(tmp_path, kind, call):
    make_certificates(tmp_path)
    with stand_in(lambda _: {}, server_tls(tmp_path)) as server, direct(**{kind: {"url": server.url}}) as it:
        result = it(**call)
    assert (result.status, "give `ca_file`" in result.detail, server.asked) == ("refused", True, [])


def test_so_is_a_server_that_rejects_our_certificate(tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    answered = threading.Event()

    def reject(listener):
        """It keeps the connection open, since a reset could overtake the alert."""
        connection = context.wrap_socket(listener.accept()[0], server_side=True, do_handshake_on_connect=False)
        with connection:
            with suppress(ssl.SSLError):
                connection.do_handshake()
            answered.wait(60)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=reject, args=(listener,), daemon=True).start()
        with direct(http={"url": f"https://127.0.0.1:{listener.getsockname()[1]}", "ca_file": str(ca)}) as it:
            result = it("http.request", path="/")
        answered.set()
    assert (result.status, "`cert_file`" in result.detail) == ("refused", True)


def test_a_token_that_the_server_repeats_is_masked(api):
    assert api("http.request", path="/echo").detail.endswith("answered 400 (bad token [REDACTED]).")


def test_readings_give_json_text_or_the_status(api):
    assert api("http.get", path="/", query={"say": '{"a": 1}'}).value == {"a": 1}
    assert api("http.get", path="/", query={"say": "1.10\n"}).value == "1.10"
    assert api("http.status", path="/", query={"status": 503}).value == 503
    assert api("http.status", path="/", query={"status": 403}).status == "refused"


def test_a_check_expects_a_success_only_from_a_named_path(server):
    with direct(http={"url": server.url, "check": "/?status=500"}) as it:
        assert it.check().status == "failed"
    with stand_in(lambda _: Said(status=404)) as bare, direct(http={"url": bare.url}) as it:
        assert it.check().status == "ok"
