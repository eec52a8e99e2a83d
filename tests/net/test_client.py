"""The HTTP client that every source uses, against scripted servers on loopback."""

import asyncio
import base64
import gzip
import socket
import ssl
import threading
from datetime import timedelta

import pytest
import trustme

from housecall import SourceError
from housecall.core.deadline import deadline
from housecall.net import client as http
from housecall.net import proxies
from housecall.net.settings import HttpSettings
from tests.servers.process import HOST
from tests.servers.stand_in import Said, stand_in
from tests.stacks import check

PAGE = {"Content-Type": "text/html"}


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """Each wait before a retry, which is noted and not sat out."""
    noted, sleep = [], asyncio.sleep

    async def note(seconds, *rest):
        noted.extend([seconds] if seconds else [])
        await sleep(0)

    monkeypatch.setattr(http.asyncio, "sleep", note)
    return noted


def get(url, times=1, **settings):
    """Each request's JSON, or its error."""

    async def run():
        client = http.Http(HttpSettings(url=url, **settings))
        try:
            return await asyncio.gather(*(client.json("/api") for _ in range(times)), return_exceptions=True)
        finally:
            await client.close()

    results = asyncio.run(run())
    assert all(isinstance(each, SourceError) for each in results if isinstance(each, Exception))
    return results if times > 1 else results[0]


def test_headers_a_token_and_a_path_prefix_reach_the_server(monkeypatch):
    monkeypatch.setenv("TOKEN", "abc123\n")
    with stand_in(lambda asked: {}) as server:
        get(f"{server.url}/prometheus/", headers={"X-Scope-OrgID": "shop"}, bearer_token={"env": "TOKEN"})
    (asked,) = server.asked
    assert asked.path == "/prometheus/api"
    assert (asked.headers["X-Scope-OrgID"], asked.headers["Authorization"]) == ("shop", "Bearer abc123")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_password_file_may_be_saved_as_any_editor_saves_it(tmp_path, encoding):
    (tmp_path / "password").write_bytes("pä:ss\r\n".encode(encoding))
    with stand_in(lambda asked: {}) as server:
        get(server.url, basic_auth={"username": "ann", "password": {"file": tmp_path / "password"}})
    assert base64.b64decode(server.asked[0].headers["Authorization"].split()[1]).decode() == "ann:pä:ss"


@pytest.mark.parametrize(
    ("token", "complaint"),
    [
        ({"env": "NO_SUCH_TOKEN"}, "NO_SUCH_TOKEN is not set"),
        ({"file": "absent"}, "Cannot read"),
        ("a\nb", "line break"),
    ],
)
def test_a_credential_that_cannot_be_had_is_named_and_nothing_is_sent(token, complaint):
    with stand_in(lambda asked: {}) as server:
        assert complaint in str(get(server.url, bearer_token=token))
    assert server.asked == []


@pytest.mark.parametrize(
    ("said", "words"),
    [
        (Said("no org id\n", 401), "X-Scope-OrgID"),
        (Said("Unauthorized", 401), "bearer_token"),
        (Said("404 page not found", 404), "path prefix"),
        (Said("<html><title>Sign in &amp; go</title><p>...</p></html>", 200, PAGE), "a web page (Sign in & go)"),
        (Said("<html><h1>502 Bad Gateway</h1></html>", 502, PAGE), "A proxy answered"),
        (Said("", 302, {"Location": "/login?state=1"}), "redirects to /login,"),
        (Said("Client sent an HTTP request to an HTTPS server.", 400), "https://"),
        (Said({"error": {"root_cause": [{"reason": "no such index"}]}}, 400), "(no such index)"),
        (Said({"error": "no handler found for uri [/api] and method [GET]"}, 400), "check `type`"),
        (Said('{"status": "succ', 200), "other than JSON"),
    ],
)
def test_each_refusal_is_explained_with_its_mend(said, words):
    with stand_in(lambda asked: said) as server:
        assert words in str(get(server.url))
    assert {asked.path for asked in server.asked} == {"/api"}


def test_a_server_that_echoes_the_token_does_not_leak_it():
    with stand_in(lambda asked: Said("x" * 280 + " who is " + asked.headers["Authorization"][7:], 401)) as server:
        assert "Zq81" not in str(get(server.url, bearer_token="Zq81x77Kv55t31mmmmmmmmmmmm"))


def test_a_passing_failure_is_retried_after_growing_pauses(pauses):
    replies = iter([Said("", 503), Said("", 502), Said("", 429, {"Retry-After": "7"}), {"fine": True}])
    with stand_in(lambda asked: next(replies)) as server:
        assert get(server.url, retries=3) == {"fine": True}
    assert pauses[0] < pauses[1] < pauses[2] == 7


@pytest.mark.parametrize(
    "said",
    [
        Said({"status": "error", "errorType": "timeout", "error": "query timed out"}, 503),
        Said("", 504),
        Said("", 422),
        Said("", 429, {"Retry-After": "3600"}),
    ],
)
def test_what_a_retry_would_only_make_worse_is_asked_once(said):
    with stand_in(lambda asked: said) as server:
        assert get(server.url).status == said.status
    assert len(server.asked) == 1


def test_no_more_requests_are_in_flight_than_allowed():
    lock, pairs, counts = threading.Lock(), threading.Barrier(2), [0]

    def handle(asked):
        with lock:
            counts.append(counts[-1] + 1)
        pairs.wait(60)
        with lock:
            counts.append(counts[-1] - 1)
        return {}

    with stand_in(handle) as server:
        assert get(server.url, times=12, max_in_flight=2) == [{}] * 12
    assert max(counts) == 2


def test_a_server_that_hangs_is_soon_left_in_peace():
    with stand_in(lambda asked: server.ended.wait()) as server:
        errors = get(server.url, times=20, timeout="100ms", max_in_flight=1)
        assert all("did not answer within 0.1 s" in str(error) for error in errors)
        assert len(server.asked) <= http.MOST_TIMEOUTS


def test_nothing_is_asked_once_the_time_is_up():
    with stand_in(lambda asked: {}) as server, deadline(timedelta(0)):
        assert "`deadline`" in str(get(server.url))
    assert server.asked == []


def test_an_answer_is_measured_after_it_is_unpacked(monkeypatch):
    monkeypatch.setattr(http, "MOST_BYTES", 2**20)
    with stand_in(lambda asked: Said(gzip.compress(b" " * 2**21), 200, {"Content-Encoding": "gzip"})) as server:
        assert "over 1 MiB" in str(get(server.url))


def test_a_closed_port_is_named():
    with socket.socket() as ours:
        ours.bind((HOST, 0))  # held, and never listened on
        assert "Nothing listens" in str(get(f"http://{HOST}:{ours.getsockname()[1]}"))


def test_a_private_ca_and_a_client_certificate(tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(HOST).configure_cert(context)
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    authority.issue_cert("housecall").private_key_and_cert_chain_pem.write_to_path(own := tmp_path / "own.pem")
    (tmp_path / "empty.pem").write_text("")
    with stand_in(lambda asked: {}, tls=context) as server:
        assert "`ca_file`" in str(get(server.url))
        assert "must be unencrypted PEM" in str(get(server.url, ca_file=tmp_path / "empty.pem"))
        assert get(server.url, ca_file=ca) == get(server.url, insecure=True) == {}
        authority.configure_trust(context)
        context.verify_mode = ssl.CERT_REQUIRED
        assert isinstance(get(server.url, ca_file=ca), SourceError)
        assert get(server.url, ca_file=ca, cert_file=own) == {}


def test_https_to_a_plain_server_suggests_http():
    with stand_in(lambda asked: {}) as server:
        assert "http" in str(get(server.url.replace("http", "https"), timeout="2s")).rpartition(server.url[-5:])[2]


def test_an_intermediate_authority_is_trusted_and_not_held_to_strict_rules(tmp_path, monkeypatch):
    authority, context = trustme.CA().create_child_ca(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(HOST).configure_cert(context)
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    client = ssl.create_default_context(cafile=ca)
    client.verify_flags |= ssl.VERIFY_X509_STRICT  # as from Python 3.13 on
    monkeypatch.setattr(ssl, "create_default_context", lambda cafile: client)
    with stand_in(lambda asked: {}, tls=context) as server:
        assert get(server.url, ca_file=ca) == {}
    assert not client.verify_flags & ssl.VERIFY_X509_STRICT


@pytest.mark.parametrize(
    ("url", "spared", "direct"),
    [
        ("https://10.96.0.1", "example.test, 10.0.0.0/8", True),
        ("https://11.96.0.1", "10.0.0.0/8,fd00::/8", False),
        ("https://[fd00::1]:6443", "10.0.0.0/8,fd00::/8", True),
        ("https://api.corp.test", "*.CORP.test", True),
        ("https://api.corp.test", "corp.test:443", True),
        ("https://api.corp.test:6443", "corp.test:443", False),
        ("https://api.mycorp.test", ".corp.test,corp.test", False),
        ("https://api.corp.test", "*", True),
        ("https://127.0.0.2", "", True),
        ("https://[::1]", "", True),
    ],
)
def test_no_proxy_takes_names_and_ranges(monkeypatch, url, spared, direct):
    monkeypatch.setattr(proxies, "getproxies", lambda: {"https": "proxy.test:3128", "no": spared})
    assert proxies.proxy_for(url) == (None if direct else "http://proxy.test:3128")


def test_a_request_goes_through_the_proxy(monkeypatch):
    with stand_in(lambda asked: {"by": "server"}) as server, stand_in(lambda asked: {"by": "proxy"}) as proxy:
        monkeypatch.setattr(http, "proxy_for", lambda url: proxy.url)
        assert get(server.url) == {"by": "proxy"}


@pytest.mark.parametrize("written", ["${TOKEN}", "$MIMIR_TOKEN", {"env": "$TOKEN"}, {"env": "c2VjcmV0-51fe=="}])
def test_a_variable_written_as_for_a_shell_is_explained(written):
    with pytest.raises(SourceError, match=r"\{env: (NAME|TOKEN)\}") as caught:
        check({"type": "loki", "url": f"http://{HOST}:1", "bearer_token": written})
    assert "51fe" not in str(caught.value)
