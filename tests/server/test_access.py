import logging
import re

import pytest

from housecall.core.access import GRANTS
from housecall.server import credentials
from tests.server.alerts import group

OPEN = {"/", "/healthz", "/readyz", "/sign-in"}
LONG = "a-token-that-is-too-long-to-guess"
INCIDENTS, SOME_EDIT = "/api/v1/incidents", "/api/v1/incidents/abc/resolve"


def routes_of(router):
    for route in router.routes:
        if included := getattr(route, "original_router", None):
            yield from routes_of(included)
        else:
            yield route


def guarded(site):
    """Each method and path outside the open few."""
    for route in routes_of(site.app):
        if route.path not in OPEN and not route.path.startswith("/static"):
            yield from ((method, re.sub(r"\{[^}]+\}", "1", route.path)) for method in route.methods)


def role_for(method, path):
    if path.startswith(("/api/v1/webhooks/", "/api/v1/gates/")):
        return "ingest"
    if path.endswith("/audit"):
        return "admin"
    if method == "GET" or path in ("/sign-out", "/api/v1/memory/search"):
        return "viewer"
    return "agent" if path.startswith("/api/v1/memory/") else "responder"


def is_turned_away(answer):
    """A page may send a visitor elsewhere, but shows nothing in doing so."""
    return answer.status_code in (401, 403) or (
        answer.status_code == 303
        and not answer.content
        and (answer.request.method == "GET" or answer.headers["location"].startswith("/sign-in"))
    )


def sign_in(client, token, **headers):
    return client.post("/sign-in", data={"token": token}, headers=headers)


def test_every_route_turns_away_strangers_and_lesser_roles(site):
    clients = {role: site.client(role) for role in GRANTS}
    routes = list(guarded(site))
    assert len(routes) > 50
    for method, path in routes:
        lesser = [clients[role] for role in GRANTS if role_for(method, path) not in GRANTS[role]]
        for client in (site.stranger, *lesser):
            assert is_turned_away(client.request(method, path, content=b"{not json")), (method, path)


def test_every_change_from_a_browser_needs_its_csrf_token(site):
    browser, other = site.browser("admin"), site.browser("admin")
    for method, path in guarded(site):
        if method not in ("GET", "HEAD"):
            assert browser.request(method, path, data={"csrf": other.csrf}).status_code in (401, 403), path
    assert browser.post(SOME_EDIT).status_code == 403
    assert browser.post(SOME_EDIT, data={"csrf": "é"}).status_code == 403
    assert browser.post(SOME_EDIT, data={"csrf": browser.csrf}).status_code == 404
    assert browser.post(SOME_EDIT, headers={"X-CSRF-Token": browser.csrf}).status_code == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://testserver"}, 303),
        ({"Sec-Fetch-Site": "same-origin"}, 303),
    ],
)
def test_another_site_cannot_sign_a_person_in(site, headers, status):
    assert sign_in(site.client(), site.token("viewer"), **headers).status_code == status


def test_a_session_lasts_until_sign_out_revocation_or_old_age(site):
    first, second, third = site.client(), site.client(), site.browser("responder")
    cookie = sign_in(first, f" {site.token('viewer')}\n").headers["set-cookie"]
    sign_in(second, site.token("admin"))
    assert ("HttpOnly" in cookie, "SameSite=lax" in cookie, site.token("viewer") in cookie) == (True, True, False)
    assert [each.get(INCIDENTS).status_code for each in (first, second, third)] == [200, 200, 200]

    copied = dict(third.cookies)
    third.post("/sign-out", data={"csrf": third.csrf})
    assert site.client(cookies=copied).get(INCIDENTS).status_code == 401

    site.store.access.revoke_token("viewer", site.now, by="ann")
    site.store.access.create_token("viewer", "admin", site.now, by="ann")
    assert (first.get(INCIDENTS).status_code, site.client("viewer").get(INCIDENTS).status_code) == (401, 401)

    site.wait(days=15)
    assert second.get(INCIDENTS).status_code == 401
    actions = [(each.actor, each.action) for each in site.store.access.audit().items]
    assert {("viewer", "session.begin"), ("responder", "session.end"), ("ann", "token.revoke")} <= set(actions)


def test_a_senders_token_opens_no_session(site):
    answer = sign_in(site.client(), site.token("ingest"))
    assert (answer.status_code, "set-cookie" in answer.headers) == (403, False)


def test_the_environments_token_is_an_administrators_and_its_sessions_end_when_it_changes(site_with):
    site = site_with(token=LONG)
    browser = site.client()
    sign_in(browser, LONG)
    assert browser.get("/api/v1/audit").json()["items"][0]["actor"] == "$HOUSECALL_TOKEN"
    for token, status in ((LONG, 200), (LONG + "2", 401), (None, 401)):
        assert site_with(token=token).client(cookies=browser.cookies).get(INCIDENTS).status_code == status


@pytest.mark.parametrize(
    "header", ["Bearer", "Bearer ", "Bearer None", "Basic", "Basic Og==", "Basic !", b"Bearer \xff"]
)
def test_a_blank_or_garbled_credential_is_no_credential(site, header):
    assert site.stranger.get(INCIDENTS, headers={"Authorization": header}).status_code == 401


def test_basic_authentication_is_for_senders_and_not_for_browsers(site):
    post = {"url": "/api/v1/webhooks/alertmanager", "json": group(), "auth": ("any", site.token("ingest"))}
    assert site.stranger.post(**post).status_code == 200
    assert site.stranger.post(**post, headers={"Origin": "http://elsewhere.example"}).status_code == 401


def test_guessing_is_slowed_without_shutting_out_the_holder_of_a_good_token(site_with):
    site = site_with(token="short")
    holder, guesser = site.client(client=("192.0.2.1", 1)), site.client(client=("192.0.2.2", 1))
    assert sign_in(holder, "short").status_code == 303
    for client in (holder, guesser):
        tries = [sign_in(client, f"guess{n}").status_code for n in range(credentials.WRONG_TRIES + 5)]
        assert tries == [401] * credentials.WRONG_TRIES + [429] * 5
    assert [sign_in(each, "short").status_code for each in (holder, guesser)] == [303, 429]
    assert sign_in(guesser, site.token("viewer")).status_code == 303
    refused = [each for each in site.store.access.audit(limit=100).items if each.action == "session.refuse"]
    assert (len(refused), refused[0].address) == (2 * credentials.WRONG_TRIES, "192.0.2.2")
    site.wait(minutes=1)
    assert sign_in(guesser, "short").status_code == 303


def test_each_token_has_its_own_rate(site_with):
    site = site_with("server: {requests_per_second: 0.2}")
    viewer = site.client("viewer")
    answers = [viewer.get(INCIDENTS) for _ in range(3)]
    assert ([each.status_code for each in answers], answers[-1].headers["retry-after"]) == ([200, 200, 429], "5")
    assert site.client("admin").get(INCIDENTS).status_code == 200
    site.wait(seconds=5)
    assert viewer.get(INCIDENTS).status_code == 200


def test_behind_a_tls_proxy_the_cookie_is_secure_and_the_public_origin_is_ours(site_with):
    site = site_with("server: {url: 'https://Oncall.example.com/'}")
    answer = sign_in(site.client(), site.token("viewer"), Origin="https://oncall.example.com")
    assert re.match(r"__Host-housecall=\w+;.*; Secure", answer.headers["set-cookie"])
    assert answer.headers["location"].startswith("/")
    assert "max-age" in answer.headers["strict-transport-security"]


@pytest.mark.parametrize("path", ["/healthz", "/sign-in", INCIDENTS, "/nowhere", "/static/console.css"])
def test_every_answer_carries_a_strict_policy(site, path):
    headers = site.stranger.get(path).headers
    policy = headers["content-security-policy"]
    assert ("default-src 'none'" in policy, "frame-ancestors 'none'" in policy, "unsafe" in policy) == (
        True,
        True,
        False,
    )
    assert headers["x-content-type-options"] == "nosniff"


def test_no_token_is_stored_or_handed_to_the_log(site_with, home, caplog):
    site = site_with(token=LONG)
    secrets = [site.token("admin"), LONG]
    with caplog.at_level(logging.INFO, "housecall"):
        for secret in secrets:
            sign_in(browser := site.client(), secret)
            sign_in(site.client(), secret + "x")
            site.stranger.get(INCIDENTS, params={"token": secret})
    kept = b"".join(file.read_bytes() for file in home.glob("housecall.db*"))
    logged = repr([vars(record) for record in caplog.records if record.name.startswith("housecall")])
    assert INCIDENTS in logged
    for secret in (*secrets, browser.cookies["housecall"]):
        assert (secret.encode() in kept, secret in logged) == (False, False)
