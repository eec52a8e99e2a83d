"""One shift, as the terminal, the API, Slack and the console each tell it."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from housecall.api.inspecting import inspect
from housecall.incidents.handover import handover
from housecall.incidents.notify.slack_blocks import bulletin_message
from housecall.reports.bulletins import handover_bulletin
from tests.estates import Estate
from tests.reports.samples import slow_price
from tests.server.console.desk import post, words
from tests.server.fleet import tangled, work
from tests.stabilizing import approved_session, asked_session


def told(desk, hours=24):
    bulletin = handover_bulletin(handover(desk.store, desk.site.now - timedelta(hours=hours), desk.site.now))
    return bulletin, {part.heading: " ".join(part.lines) for part in bulletin.parts}


def judged(desk, report, *verdicts):
    for verdict in verdicts:
        desk.site.wait(minutes=1)
        again = {"id": f"{verdict}{desk.store.runs.count()}", "verdict": verdict, "created_at": desk.site.now}
        desk.store.runs.add(report.model_copy(update=again))


def test_it_tells_the_whole_shift(desk):
    desk.site.now = datetime.now(UTC)  # corrections and sessions go by the real clock
    responder, viewer = desk.site.browser("responder"), desk.site.browser("viewer")
    judged(desk, desk.gate(), "fail")
    incident = desk.diagnose(desk.incident())
    note = "Its connection pool was full, as db_pool_waiting shows."
    post(responder, f"/incidents/{incident.id}/correct", about=incident.run_id, cause="mail", note=note)
    waiting = tangled(desk.site, "words")
    session = approved_session(desk.store, at=desk.site.now)
    post(responder, "/fixes/stop", reason="Database failover")

    bulletin, parts = told(desk)
    assert bulletin.title.endswith("1 open incident, the stabiliser is acting, 1 approval waiting, all changes stopped")
    assert "Cause, as corrected: mail" in parts["Open"]
    assert parts["Releases stopped"].count("Failed: cart v2") == 1
    assert f"housecall approve {waiting.id}" in parts["Fixes"]
    assert f'responder corrected diagnosis {incident.run_id}: mail, not checkout. "{note}"' in parts["Learned"]
    assert "approved by alice" in parts["Stabiliser"]
    assert "Database failover" in parts["All changes are stopped"]
    assert all(heading in json.dumps(bulletin_message(bulletin, "")) for heading in parts)

    page = viewer.get("/handover")
    for address in (f"/fixes/{waiting.id}", f"/stabilize/{session.id}", f"/runs/{incident.run_id}", "/gates/fail"):
        assert f'href="{address}' in page.text
    assert note in words(page)
    served = desk.site.client("viewer").get("/api/v1/handover").json()
    assert [served[f"{name}_count"] for name in ("release", "fix", "correction")] == [1, 1, 1]

    desk.site.wait(days=400)
    assert not {"Releases stopped", "Learned"} & told(desk)[1].keys()
    assert waiting.id in told(desk)[1]["Fixes"]


def test_a_hold_that_ended_in_a_pass_is_no_news_but_a_fail_always_is(desk):
    report = desk.gate()
    desk.store.runs.delete(report.id)
    judged(desk, report, "hold")
    assert "Held: cart v2" in told(desk)[1]["Releases stopped"]
    judged(desk, report, "pass")
    assert "Releases stopped" not in told(desk)[1]
    judged(desk, report, "fail", "pass")
    parts = told(desk)[1]
    assert ("Failed: cart v2" in parts["Releases stopped"], "1 release passed" in parts["In all"]) == (True, True)


def test_a_fix_is_told_with_its_approver_and_its_undo(fleet, desk):
    api = desk.site.client("responder")
    incident = desk.diagnose(desk.incident(), slow_price())

    def accept(address):
        fix = api.post(address, json={"seen": api.get(address).json()["seen"]}).json()["id"]
        work(desk.site)  # the alert goes on firing
        return fix

    fix = accept(f"/api/v1/runs/{incident.run_id}/offer")
    assert "Not verified" in (line := told(desk)[1]["Fixes"])
    assert f"(incident {incident.id}). Approved by responder." in line
    undo = accept(f"/api/v1/fixes/{fix}/undo")
    assert f"{fix} Undone" in (line := told(desk)[1]["Fixes"])
    assert f"Taken back by fix {undo}." in line


def test_a_session_that_waits_comes_with_the_way_to_approve_it(desk):
    desk.site.now = datetime.now(UTC)
    session = asked_session(desk.store, at=desk.site.now)
    assert told(desk)[1]["Stabiliser"].endswith(f"To decide: `housecall stabilize approve {session.id}`")


@pytest.mark.parametrize(
    ("service", "resolves", "minutes_later", "over"),
    [("web", True, 2, True), ("web", False, 2, False), ("cart", True, 2, False), ("web", True, 45, False)],
)
def test_a_burn_that_a_resolved_incident_may_explain_says_so_and_comes_last(
    desk, service, resolves, minutes_later, over
):
    desk.send(alert := desk.alert("HighErrorRate", service))
    desk.site.wait(minutes=10)
    if resolves:
        desk.send(alert | {"status": "resolved", "endsAt": desk.site.now.isoformat()})
    desk.site.wait(minutes=minutes_later)
    estate = Estate(desk.folder / "estate", now=desk.site.now)
    estate.add("web", "error_ratio", 0.2).add("db", "disk_used_ratio", estate.ramp(0.5, 0.75) + estate.noise(0.002))
    inspect(estate.write(), home=desk.home)

    findings = handover(desk.store, desk.site.now - timedelta(days=1), desk.site.now).findings
    assert [each.component for each in findings] == (["db", "web"] if over else ["web", "db"])
    assert ("May be over" in told(desk)[1]["May page next"]) == over
