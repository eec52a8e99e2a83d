"""A week on call: `housecall demo --serve` plays its story once, with a real Prometheus and a real Alertmanager.

Each test is a chapter, in order. They ask the service and Prometheus what happened, and never the narrator.
The models are scripted, and the disk is simulated.
"""

import html
import json
import os
import re
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import httpx
import pytest
from typer.testing import CliRunner

from housecall import diagnose
from housecall.cli import app
from housecall.core.config import Settings
from housecall.demo import volume
from housecall.reports.spending import money
from housecall.store import open_store
from tests.served_demo import served_demo
from tests.servers.process import PLAIN, program, wait_until

OVER = "The week is over"
LATELY = "[10s:1s]"  # on a busy machine any one scrape may fail, so nothing is asked of a single instant


class Week:
    def __init__(self, demo, client):
        self.demo, self.client = demo, client
        self.prometheus = json.loads(Settings.load(None, demo.home).path.read_text())["sources"]["metrics"]["url"]

    def api(self, path):
        return self.client.get(f"/api/v1{path}").raise_for_status().json()

    def page(self, path):
        """Its words."""
        markup = self.client.get(path).raise_for_status().text
        return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())

    def measured(self, promql, at):
        answer = httpx.get(f"{self.prometheus}/api/v1/query", params={"query": promql, "time": at}, **PLAIN).json()
        return [float(each["value"][1]) for each in answer["data"]["result"]]

    def latest(self, promql, at):
        return self.measured(f"last_over_time(({promql}){LATELY})", at)

    def running(self, service, version, at):
        return bool(self.latest(f'process_start_time_seconds{{service="{service}", version="{version}"}}', at))

    @property
    def fixes(self):
        return [self.api(f"/fixes/{each['id']}") for each in reversed(self.api("/fixes")["items"])]

    def incident_of(self, start, end):
        """The loudest that opened meanwhile: on a busy machine the healthy shop may raise a stray alert."""
        opened = [each for each in self.api("/incidents")["items"] if start <= when(each["opened_at"]) < end]
        return max(opened, key=lambda each: each["alert_count"])

    def releases(self, service):
        """When each was reported by the pipeline, oldest first."""
        with open_store(self.demo.home) as store:
            return [c.time for c in store.changes.recent(100)[::-1] if (c.service, c.kind) == (service, "release")]

    def approve_the_offer(self):
        """As a person does: from the shop's page to the incident's, and its button."""
        address = re.search(r'href="([^"]+)">Review and approve', self.client.get("/shop").text)[1]
        action, form = re.search(r'(?s)action="([^"]+/fix)"(.*?)</form>', self.client.get(address).text).groups()
        fields = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form))
        assert self.client.post(action, data=fields).status_code == 303


def when(text):
    return datetime.fromisoformat(text)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """Nobody watches the first four chapters. Then a person signs in, and is asked for the last approval."""
    folders = {str(Path(program(name)).parent) for name in ("prometheus", "promtool", "prometheus-alertmanager")}
    with (
        served_demo(tmp_path_factory.mktemp("week"), os.pathsep.join(folders)) as demo,
        httpx.Client(base_url=demo.url, timeout=120, **PLAIN) as client,
    ):
        week = Week(demo, client)
        demo.hear("5. A wrong diagnosis")
        client.get(demo.link)
        demo.hear("Approve the rollback in the console", OVER)
        if OVER not in demo.said:
            wait_until(lambda: "Review and approve" in week.page("/shop"), "the page to ask")
            week.approve_the_offer()
        demo.hear(OVER)
        yield week


@pytest.fixture
def week(played):
    print(played.demo.said)  # shown if the test fails
    return played


@pytest.fixture
def session(week):
    (only,) = week.api("/handover")["stabilized"]
    return only


@pytest.fixture
def storm(week, session):
    """The incidents that were open at the height of the overload, when the stabiliser asked for its approval."""
    asked = when(session["session"]["created_at"])
    earlier = [each for each in week.api("/incidents")["items"] if when(each["opened_at"]) < asked]
    return [each for each in earlier if not each["resolved_at"] or when(each["resolved_at"]) > asked]


def test_a_bad_release_is_stopped(week, storm):
    (listed,) = week.api("/runs?scene=gate")["items"]
    gate = week.api(f"/runs/{listed['id']}")
    assert gate["verdict"] == "fail"
    assert "KeyError: 'region'" in week.page(f"/gates/{gate['id']}")
    versions = [
        [version for version in ("2.7.0", "2.8.0") if week.running("checkout", version, moment)]
        for moment in (gate["created_at"], storm[0]["opened_at"])
    ]
    assert versions == [["2.7.0", "2.8.0"], ["2.7.0"]]


def test_an_overload_raises_dozens_of_alerts_and_gives_one_incident_with_the_right_cause(week, storm):
    (incident,) = storm
    alerts = week.api(f"/alerts?incident={incident['id']}&limit=1000")["items"]
    assert len(alerts) >= 24
    assert len({json.dumps(each["labels"], sort_keys=True) for each in alerts}) >= 20  # and not a few that flap
    assert {each["service"] for each in alerts} >= {"web", "cart", "checkout", "price"}
    assert all(each["link"].startswith(f"{week.prometheus}/graph?") and each["origin"] for each in alerts)
    assert (incident["component"], "overloaded" in incident["summary"]) == ("price", True)

    report = week.api(f"/runs/{incident['run_id']}")
    evidence = next(each for each in report["causes"][0]["evidence"] if each["source"] == "metrics")
    assert evidence["link"].startswith(f"{week.prometheus}/graph?")
    assert week.latest(evidence["query"], report["window"]["end"]), "the evidence's own query must find its series"


def test_the_stabiliser_holds_the_shop_up_while_the_overload_lasts(week, session, storm):
    requests = 'sum(rate(http_requests_total{{service="{}", status=~"{}"}}[6s]))'
    served = f"{requests.format('web', '[24]..')} / {requests.format('web', '.+')}"
    approved, ended = session["session"]["grant"]["at"], session["session"]["ended_at"]
    crawled = f"{requests.format('price', '200')} > 20"  # more than one replica can serve
    held_up = f'{served} > 0.85 and on () {crawled} unless on () ALERTS{{alertstate="firing"}}'
    assert week.measured(f"avg_over_time(({served}){LATELY})", approved)[0] < 0.7
    assert not week.latest(held_up, approved)
    acted = round((when(ended) - when(approved)).total_seconds())
    assert week.measured(f"count_over_time(({held_up})[{acted}s:1s])", ended)
    assert storm[0]["status"] == "resolved"
    assert (session["session"]["grant"]["by"], {each["state"] for each in session["holdings"]}) == (
        "demo",
        {"returned"},
    )
    assert week.latest('shop_ready_replicas{service="price"}', datetime.now(UTC).timestamp()) == [1]


def test_a_fix_is_approved_falls_back_from_the_api_to_the_command_line_and_is_verified(week):
    fix = week.fixes[0]
    assert (fix["task"], [each["by"] for each in fix["decisions"]]) == ("Roll checkout back to 2.7.0", ["demo"])
    assert [(each["strategy"], each["outcome"]) for each in fix["attempts"]] == [
        ("api", "unreachable"),
        ("cli", "done"),
    ]
    assert when(fix["decisions"][0]["at"]) <= when(fix["attempts"][0]["started_at"])
    assert (fix["status"], fix["verification"]["verdict"]) == ("succeeded", "recovered")
    assert week.running("checkout", "2.7.0", fix["updated_at"])


def test_a_wrong_diagnosis_is_corrected_in_a_sentence_and_is_right_the_next_time(week, tmp_path):
    times = pairwise([*week.releases("catalog"), datetime.now(UTC)])
    wrong, right = (week.api(f"/runs/{week.incident_of(*each)['run_id']}") for each in times)
    assert (wrong["verdict"], wrong["causes"][0]["component"]) == ("cause_found", "payments")
    assert (right["verdict"], right["causes"][0]["component"]) == ("cause_found", "catalog")
    assert "locks the database" in right["causes"][0]["summary"]

    # The correction made the difference, and not the telemetry: a home that never heard it is wrong again.
    shown = ["show", right["id"], "--bundle", str(tmp_path / "again.zip")]
    assert CliRunner().invoke(app, shown, env={"HOUSECALL_HOME": str(week.demo.home)}).exit_code == 0
    assert diagnose(tmp_path / "again.zip").headline.component == "payments"


def test_the_second_fix_reuses_the_trajectory_of_the_first(week):
    first, second = week.fixes
    assert (second["task"], [each["by"] for each in second["decisions"]]) == ("Roll catalog back to 4.2.0", ["you"])
    assert [(each["strategy"], each["outcome"]) for each in second["attempts"]] == [("cli", "done")]
    assert (first["receipts"], bool(second["receipts"])) == ([], True)  # each is for a run that memory gave it
    assert (second["status"], second["verification"]["verdict"]) == ("succeeded", "recovered")
    assert "the API failed lately" in week.page(f"/fixes/{second['id']}")
    assert "Fix: Roll checkout back to 2.7.0" in [each["task"] for each in week.api("/memory/runs")["items"]]


def test_model_calls_are_routed_and_their_cost_is_shown(week, storm):
    workflows = week.api("/routing/workflows")["items"]
    routes = {tuple((step["model"], step["chosen_by"]) for step in each["steps"]) for each in workflows}
    cheap = ("scripted-small", "cheapest")
    assert routes >= {(cheap,), (cheap, ("scripted-large", "escalation"))}
    savings = week.api("/routing")["savings"]
    assert 0 < savings["dollars"] < savings["best_dollars"]
    assert savings["dollars"] == pytest.approx(sum(each["spend"]["dollars"] for each in workflows))
    assert money(savings["dollars"]) in week.page("/routing")
    assert re.search(r"scripted-small.{0,80}\$0\.0", week.page(f"/incidents/{storm[0]['id']}"))


def test_an_inspection_warns_of_a_filling_disk(week):
    (disk,) = [each for each in week.api("/findings")["items"] if each["kind"] == "risk.disk"]
    earliest, latest = (when(disk["due"][end]) - datetime.now(UTC) for end in ("earliest", "latest"))
    assert (
        earliest.total_seconds()
        < (1 - volume.USED_AT_START) / volume.GROWTH_A_DAY * volume.DAY
        < latest.total_seconds()
    )
    assert "/var/lib/ledger" in disk["summary"]
    assert disk["summary"] in week.page("/findings")


def test_the_handover_sums_it_up(week):
    handover = week.page("/handover")
    for told in (
        "checkout 2.8.0",
        "overloaded",
        "Stabilised",
        "Roll checkout back to 2.7.0",
        "Roll catalog back to 4.2.0",
        "locks the database",
        "/var/lib/ledger",
        "scripted-large",
    ):
        assert told in handover
    assert ":alert_above" not in handover + week.page(f"/fixes/{week.fixes[0]['id']}")


def test_the_narrator_agrees_and_each_of_its_links_opens(week):
    assert "Every chapter went as told" in week.demo.said
    assert "A real Prometheus" in week.demo.said
    assert "Nobody has signed in, so the demo approves" in week.demo.said
    links = re.findall(rf"{re.escape(week.demo.url)}(/\S+)", week.demo.said)
    shop = week.client.get("/shop").text
    assert len(links) >= 9
    assert [
        each
        for each in links
        if f'href="{each}"' not in shop or not week.client.get(each, follow_redirects=True).is_success
    ] == []
