"""The stabiliser's sessions, as a stand-in for Slack hears of them."""

import json
from datetime import timedelta

from housecall.guard import granting
from housecall.incidents.notify.sessions import post_sessions
from housecall.store.grants import Amendment
from tests.stabilizing import ANYTHING, approved_session, asked_session


def heard(team, workspace):
    post_sessions(team.store, team.settings, team.now)
    post_sessions(team.store, team.settings, team.now)
    team.deliver(1, timedelta(seconds=5))
    return [each["text"].removeprefix("Stabiliser on cart: ") for each in workspace.threads()]


def test_each_stage_is_told_once_and_a_debt_only_if_it_lasts(team, workspace):
    team.listen(team=workspace.settings(), others=workspace.settings(services=["mail"]))
    session, sessions = asked_session(team.store, at=team.now), team.store.stabilizing
    sessions.beat(session.id, team.now + timedelta(hours=1))

    def holds(value):
        def amend(footing):
            return Amendment(footing.holding.model_copy(update={"value": value}))

        team.store.grants.amend(session.id, 0, team.now, amend)

    assert heard(team, workspace) == ["waiting for an approval"]
    asking = json.dumps(workspace.threads())
    for shown in ("cart replicas: 1 to 8", "stabilize approve abc123", "https://housecall.example/stabilize/abc123"):
        assert shown in asking
    granting.approve(team.store, ANYTHING, session, "alice", team.now)
    holds(5)
    assert heard(team, workspace)[1:] == ["acting"]
    sessions.end(session.id, team.now, "It is over.", by="alice")
    assert heard(team, workspace)[2:] == []
    team.now += timedelta(minutes=2)
    assert heard(team, workspace)[2:] == ["not handed back"]
    assert "cart replicas is 5 (was 2)" in json.dumps(workspace.threads()[2])
    team.now += timedelta(hours=20)
    holds(2)
    assert heard(team, workspace)[3:] == ["ended"]


def test_what_ended_before_anybody_listened_is_no_news(team, workspace):
    team.listen(team=workspace.settings())
    earlier = team.now - timedelta(hours=1)
    team.store.stabilizing.end(approved_session(team.store, at=earlier).id, earlier, "It is over.", by="alice")
    team.store.stabilizing.end(asked_session(team.store, "barred", team.now).id, team.now, "No rule.", by="housecall")
    assert heard(team, workspace) == []
