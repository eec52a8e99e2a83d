"""Slack's buttons, on a real diagnosis."""

from datetime import timedelta

import pytest

from housecall.incidents.notify.slack_clicks import handle
from tests.oncall import alert
from tests.servers.slack import SIGNING_SECRET, click, signed, submit

pytestmark = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)


@pytest.fixture
def message(team, workspace, world):
    team.listen(team=workspace.settings(signing_secret=SIGNING_SECRET, responders=["U1"]))
    world.traffic(own={"price": 400})
    world.series("cart", "queue_depth", 2, 60)
    world.alert()
    team.send(alert("HighLatency", "web"))
    team.reach(10)
    team.diagnose(lambda _: world.diagnose(save=True))
    team.deliver()
    return workspace.threads()[0]


def press(team, payload):
    clicked = handle(team.settings, *signed(payload, team.now), team.now)
    assert clicked.status == 200
    clicked.later()
    team.deliver()


def test_a_responder_confirms_and_the_message_shows_it(team, workspace, message):
    assert "Why (" in message["blocks"][2]["text"]["text"]
    press(team, click(message, "confirm", "U1"))
    (word,) = team.store.corrections.active()
    assert (word.kind, word.author) == ("confirmation", "slack:U1")
    assert "confirmed" in workspace.threads()[0]["blocks"][-2]["elements"][0]["text"]
    assert [each.action for each in team.store.access.audit().items] == ["run.confirm"]


def test_a_responder_corrects_in_a_form_and_a_slip_loses_nothing(team, workspace, message):
    press(team, click(message, "correct", "U1"))
    view = workspace.views[0]["view"]
    press(team, submit(view, "U1", cause="crat", note="Its queue backed up"))
    assert "cart" in workspace.asides[0]["text"]
    assert "You wrote: Its queue backed up" in workspace.asides[0]["text"]
    press(team, submit(view, "U1", cause="cart", note="Its queue backed up, password=hunter22"))
    assert "Corrected: cart. Its queue backed up" in workspace.threads()[0]["text"]
    assert "hunter22" not in str([workspace.messages, workspace.asides])


def test_only_a_fresh_signed_click_by_a_responder_counts(team, workspace, message):
    payload = click(message, "confirm", "U1")
    headers, body = signed(payload, team.now)
    for forged in (
        signed(payload, team.now, secret="other"),
        signed(payload, team.now - timedelta(minutes=6)),
        (headers, body + b"&x=1"),
        (headers | {"X-Slack-Signature": "é"}, body),
        ({}, body),
    ):
        clicked = handle(team.settings, *forged, team.now)
        assert (clicked.status, clicked.later) == (401, None)
    assert handle(team.settings, *signed({"type": "block_actions"}, team.now), team.now).status == 400
    press(team, click(message, "confirm", "U2"))
    assert "Only responders" in workspace.asides[0]["text"]
    assert not team.store.corrections.active()

    team.listen(team=workspace.settings(signing_secret="", responders=[]))
    assert handle(team.settings, *signed(payload, team.now, secret=""), team.now).status == 401


def test_a_responder_of_another_channel_of_the_same_app_does_not_count(team, workspace, message):
    app = workspace.settings(signing_secret=SIGNING_SECRET)
    team.listen(team=app | {"responders": ["U1"]}, sandbox=app | {"channel": "#sandbox", "responders": ["*"]})
    press(team, click(message, "confirm", "U2"))
    assert not team.store.corrections.active()
