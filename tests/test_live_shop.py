"""A real Prometheus scrapes the demo shop while it breaks."""

import json

from typer.testing import CliRunner

from housecall import diagnose
from housecall.cli import app
from housecall.demo.layout import Fault
from tests.servers.process import wait_until
from tests.servers.prometheus import ask
from tests.watched_shop import firing, watched_shop


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_from_init_to_the_slow_service_behind_the_alert_and_its_replay(home, tmp_path):
    with watched_shop(tmp_path, home, Fault.SLOW_DEPENDENCY, "price", seed=1, before=20, after=12) as incident:
        run("init", "--force", "--prometheus", incident.url, "--log-files", incident.shop.folder / "*.logs.jsonl")
        assert [source["ok"] for source in run("doctor", "--json")] == [True, True]
        alerts = wait_until(lambda: firing(incident.url), "an alert to fire")
        (tmp_path / "alert.json").write_text(json.dumps({"alerts": alerts}))
        (report,) = run("diagnose", "--alert", tmp_path / "alert.json", "--json")

        cause = report["causes"][0]
        assert (report["event"]["service"], cause["component"]) == ("web", "price")
        evidence = next(each for each in cause["evidence"] if each["source"] == "metrics")
        assert evidence["link"].startswith(f"{incident.url}/graph?")
        assert ask(incident.url, evidence["query"]), "the evidence's own query must find its series"

    run("show", report["id"], "--json", "--bundle", tmp_path / "replay.zip")
    assert diagnose(tmp_path / "replay.zip").model_dump(mode="json")["causes"] == report["causes"]
