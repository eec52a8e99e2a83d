import hmac
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import pytest

from housecall.core.errors import UnusableStoreError
from housecall.server import edge, intake
from housecall.store.incidents import Incidents
from housecall.store.retention import expire
from housecall.store.settings import Retention
from tests.server.alerts import alert, group

ALERTMANAGER, GRAFANA, PAGERDUTY, CHANGES, SLACK = (
    f"/api/v1/webhooks/{name}" for name in ("alertmanager", "grafana", "pagerduty", "changes", "slack")
)
PAGE = {"event": {"event_type": "incident.triggered", "data": {"id": "Q1", "status": "triggered", "title": "Down"}}}


def stored(site):
    return site.store.incidents.episodes().total


def signed(secret, message):
    return hmac.new(secret.encode(), message, "sha256").hexdigest()


def until(condition):
    pause = threading.Event()
    assert any(condition() or pause.wait(0.01) for _ in range(3000))


@contextmanager
def held_up(site, monkeypatch, *bodies):
    """Post the bodies while the transaction of an earlier post is open. Gives their answers and each one's size."""
    sender, go, sizes, add = site.client("ingest"), threading.Event(), [], Incidents.add

    def slow(self, deliveries, now):
        sizes.append(len(deliveries))
        go.wait(60)
        if any(each.name == "Odd" for each in deliveries):
            raise ValueError("odd")
        return add(self, deliveries, now)

    monkeypatch.setattr(Incidents, "add", slow)
    with ThreadPoolExecutor(len(bodies) + 1) as pool:
        try:
            answers = [pool.submit(sender.post, ALERTMANAGER, json=group(alert("First")))]
            until(lambda: sizes)
            answers += [pool.submit(sender.post, ALERTMANAGER, json=body) for body in bodies]
            until(lambda: len(site.app.state.intake._posts) + sum(each.done() for each in answers) >= len(bodies))
            yield answers, sizes
        finally:
            go.set()


def test_an_alert_is_one_episode_however_often_it_is_delivered(site):
    sender = site.client("ingest")
    for status in ("firing", "firing", "resolved", "firing"):
        answer = sender.post(ALERTMANAGER, json=group(alert(status=status), {"labels": {}}))
        assert answer.json() == {"stored": 1, "skipped": 1, "reasons": ["Alert 2 has no labels."]}
    listed = site.client("viewer").get("/api/v1/alerts").json()
    assert (listed["total"], listed["items"][0]["status"]) == (1, "resolved")


def test_nothing_is_acknowledged_before_its_commit_and_waiting_posts_share_one(site, monkeypatch):
    with held_up(site, monkeypatch, *(group(alert(f"A{n}")) for n in range(8))) as (answers, sizes):
        assert not any(each.done() for each in answers)
        assert site.stranger.get("/healthz").status_code == 200
    assert ([each.result().status_code for each in answers], sizes, stored(site)) == ([200] * 9, [1, 8], 9)


def test_one_post_that_cannot_be_stored_costs_the_others_nothing(site, monkeypatch):
    with held_up(site, monkeypatch, group(alert("Odd")), group(alert("Good"))) as (answers, _):
        pass
    assert ([each.result().status_code for each in answers], stored(site)) == ([200, 503, 200], 2)


def test_load_is_shed_with_503_and_only_what_was_acknowledged_counts(site, monkeypatch):
    monkeypatch.setattr(intake, "MOST_WAITING", 3)
    with held_up(site, monkeypatch, *(group(alert(f"A{n}")) for n in range(5))) as (answers, _):
        pass
    assert (sorted(each.result().status_code for each in answers), stored(site)) == ([200] * 4 + [503] * 2, 4)
    assert 'outcome="shed",source="alertmanager"} 2.0' in site.client("viewer").get("/metrics").text


def test_a_sender_is_not_kept_waiting_on_a_locked_database(site, monkeypatch):
    monkeypatch.setattr(intake, "WAIT_SECONDS", 0.05)
    sender = site.client("ingest")
    with site.store.database.writing():
        assert [sender.post(ALERTMANAGER, json=group()).status_code for _ in range(2)] == [503, 503]
    monkeypatch.setattr(intake, "WAIT_SECONDS", 60)
    assert (sender.post(ALERTMANAGER, json=group()).status_code, stored(site)) == (200, 1)


def test_a_database_that_fails_is_503_and_never_a_wrong_token(site_with):
    site = site_with(token="the-environments-token")
    sender, admin = site.client("ingest"), {"Authorization": "Bearer the-environments-token"}
    with site.store.database.writing() as connection:
        for table in ("tokens", "episodes"):
            connection.exec_driver_sql(f"ALTER TABLE {table} RENAME TO lost_{table}")
    for answer in (sender.post(ALERTMANAGER, json=group()), sender.post(ALERTMANAGER, json=group(), headers=admin)):
        assert (answer.status_code, str(site.home) in answer.text) == (503, False)
    assert "housecall_database_up 0.0" in site.stranger.get("/metrics", headers=admin).text


def test_readiness_follows_the_database_and_liveness_does_not(site, monkeypatch):
    def down():
        raise UnusableStoreError("Cannot use the database db.internal: it is down.")

    assert site.stranger.get("/readyz").status_code == 200
    monkeypatch.setattr(site.store.database, "reading", down)
    ready = site.stranger.get("/readyz")
    assert (ready.status_code, "db.internal" in ready.text) == (503, False)
    assert site.stranger.get("/healthz").status_code == 200


def test_a_newer_releases_database_makes_it_unready_and_is_not_named_to_strangers(site):
    with site.store.database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    ready = site.stranger.get("/readyz")
    assert (ready.status_code, "housecall.db" in ready.text) == (503, False)


def test_a_sender_past_its_rate_gets_503_since_429_is_not_retried(site_with):
    sender = site_with("server: {requests_per_second: 0.01}").client("ingest")
    assert [sender.post(ALERTMANAGER, json=group()).status_code for _ in range(3)] == [200, 200, 503]


@pytest.mark.parametrize(
    "body", [b"", b"alerts", b"[]", b'{"alerts": 3}', b"[" * 100_000, b"9" * 5000, b"\xff\xfe\x00"], ids=len
)
def test_what_is_no_webhook_gets_400(site, body):
    answer = site.client("ingest").post(ALERTMANAGER, content=body)
    assert (answer.status_code, list(answer.json())) == (400, ["error"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_body_from_a_script_is_read_whatever_its_encoding_and_content_type(site, encoding):
    body = json.dumps(group(alert(team="café")), ensure_ascii=False).encode(encoding)
    assert (site.client("ingest").post(ALERTMANAGER, content=body).status_code, stored(site)) == (200, 1)


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_the_limit_is_refused_whether_or_not_it_says_its_length(site, monkeypatch, chunked):
    monkeypatch.setattr(edge, "LARGEST_ALERTS", 2 * edge.MIB)
    for path, size, status in [
        (ALERTMANAGER, 2 * edge.MIB, 200),
        (ALERTMANAGER, 2 * edge.MIB + 1, 413),
        (CHANGES, 2 * edge.MIB + 1, 413),
        (SLACK, edge.MIB + 1, 413),
    ]:
        body = json.dumps(group()).encode().ljust(size)
        assert site.client("ingest").post(path, content=iter([body]) if chunked else body).status_code == status


def test_with_too_much_in_hand_strangers_are_refused_first(site, monkeypatch):
    sender, body = site.client("ingest"), json.dumps(group()).encode().ljust(800)
    monkeypatch.setattr(edge, "MOST_HELD", 1000)
    assert [sender.post(ALERTMANAGER, content=each).status_code for each in (body, body + b" " * 800, body)] == [
        200,
        503,
        200,
    ]
    assert site.stranger.post(SLACK, content=body).status_code == 503
    monkeypatch.setattr(edge, "MOST_REQUESTS", 0)
    assert (sender.post(ALERTMANAGER, content=body).status_code, sender.get("/healthz").status_code) == (503, 200)


def test_grafana_needs_its_signature_once_a_secret_is_set(site_with):
    body = json.dumps(group()).encode()
    assert site_with().client("admin").post(GRAFANA, content=body).status_code == 200
    sender = site_with("server: {grafana: {secret: sesame}}").client("ingest")
    for secret, status in (("sesame", 200), ("other", 401)):
        headers = {"X-Grafana-Alerting-Signature": signed(secret, body)}
        assert sender.post(GRAFANA, content=body, headers=headers).status_code == status
    assert sender.post(GRAFANA, content=body).status_code == 401


def test_grafanas_signed_timestamp_cannot_be_replayed_later(site_with):
    site = site_with("server: {grafana: {secret: sesame, timestamp_header: X-Sent}}")
    body, stamp = json.dumps(group()).encode(), str(int(site.now.timestamp()))
    headers = {"X-Sent": stamp, "X-Grafana-Alerting-Signature": signed("sesame", stamp.encode() + b":" + body)}
    assert site.client("ingest").post(GRAFANA, content=body, headers=headers).status_code == 200
    site.wait(minutes=6)
    assert site.client("ingest").post(GRAFANA, content=body, headers=headers).status_code == 401


def test_any_one_of_pagerdutys_signatures_will_do_and_no_token_is_needed(site_with, monkeypatch):
    site, body = site_with("server: {pagerduty: {secret: {env: PD_SECRET}}}"), json.dumps(PAGE).encode()

    def post(*secrets):
        header = ",".join(f"v1={signed(secret, body)}" for secret in secrets)
        return site.stranger.post(PAGERDUTY, content=body, headers={"X-PagerDuty-Signature": header}).status_code

    assert post("") == 503
    monkeypatch.setenv("PD_SECRET", "new")
    assert (post(), post("old"), stored(site)) == (401, 401, 0)
    assert (post("old", "new"), post("new"), stored(site)) == (200, 200, 1)


def test_slacks_signature_is_its_credential(site_with):
    site = site_with("notify: {chat: {type: slack, token: t, channel: C1, signing_secret: sesame, responders: U1}}")
    body, stamp = b'{"challenge": "echo"}', str(int(site.now.timestamp()))
    headers = {
        "X-Slack-Request-Timestamp": stamp,
        "X-Slack-Signature": "v0=" + signed("sesame", f"v0:{stamp}:".encode() + body),
    }
    assert site.stranger.post(SLACK, content=body, headers=headers).json() == {"challenge": "echo"}
    assert site.stranger.post(SLACK, content=body + b" ", headers=headers).status_code == 401


def test_a_change_is_redacted_and_a_retried_one_is_kept_once(site):
    sender = site.client("ingest")
    change = {"service": "cart", "description": "set DB_PASSWORD=hunter2x", "time": "2024-05-17T05:10:00+02:00"}
    assert sender.post(CHANGES, json=change).json() == sender.post(CHANGES, json=change).json()
    [kept] = site.store.changes.recent(5)
    assert (kept.description, kept.time.hour, kept.kind) == ("set DB_PASSWORD=[REDACTED]", 3, "release")
    for wrong, complaint in [
        ({"time": "2024-05-17 05:10"}, "future"),
        ({"service": " "}, "empty"),
        ({"kin": "x"}, "kin"),
    ]:
        answer = sender.post(CHANGES, json=change | wrong)
        assert (answer.status_code, complaint in answer.json()["error"]) == (400, True)
    assert ("changes", 1) in list(expire(site.store, Retention(), site.now + timedelta(days=91)))


def test_json_that_curl_labels_as_a_form_is_still_read(site):
    body, headers = '{"service": "cart", "description": "v2"}', {"Content-Type": "application/x-www-form-urlencoded"}
    assert site.client("ingest").post(CHANGES, content=body, headers=headers).json()["service"] == "cart"
