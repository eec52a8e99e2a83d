"""`housecall notify` and `housecall handover`."""

import json
from datetime import UTC, datetime

from typer.testing import CliRunner

from housecall.cli import app
from housecall.store import open_store
from tests.oncall import START, OnCall, alert
from tests.servers.slack import slack


def run(*arguments):
    return CliRunner().invoke(app, list(arguments), catch_exceptions=False)


def configure(home, **channels):
    (home / "housecall.yaml").write_text(json.dumps({"notify": channels}))


def test_a_test_message_says_which_channel_to_mend(home):
    assert run("notify", "test").exit_code == 2
    with slack() as workspace:
        configure(home, good=workspace.settings(), bad=workspace.settings(token="wrong"))
        result = run("notify", "test", "--json")
    good, bad = map(json.loads, result.stdout.splitlines())
    assert (result.exit_code, good["ok"], bad["ok"], len(workspace.threads())) == (1, True, False, 1)
    assert "Check `token`" in bad["detail"]


def test_buttons_need_responders(home):
    configure(home, team={"type": "slack", "token": "t", "channel": "C1", "signing_secret": "s"})
    result = run("notify", "test")
    assert (result.exit_code, "responders" in result.stderr) == (2, True)


def test_a_handover_lists_what_is_open_and_can_be_queued(home):
    assert run("handover").stdout.startswith("Handover: no open incident")
    assert run("handover", "--send").exit_code == 2
    with open_store(home) as store:
        oncall = OnCall(store, home)
        oncall.now = datetime.now(UTC)
        minutes = (oncall.now - START).total_seconds() / 60
        oncall.send(*(alert("DiskFull", "mail", start=minutes, pod=str(n)) for n in range(3)))
    shown = run("handover").stdout
    assert "Handover: 1 open incident" in shown
    assert "DiskFull: 3 alerts" in shown
    configure(home, team={"type": "slack", "token": "t", "channel": "C1"})
    assert json.loads(run("handover", "--send", "--json").stdout)["open_count"] == 1
    assert json.loads(run("notify", "list", "--json").stdout)["kind"] == "handover"
