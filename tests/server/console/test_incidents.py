import json
import re

from housecall.core.events import Alert
from housecall.core.report import Explanation
from housecall.incidents.investigating import investigate
from housecall.signals.alerts import webhook_body
from tests.explained import busy
from tests.reports.samples import slow_price
from tests.server.console.desk import post, words
from tests.worlds import ONSET, at


def test_an_empty_list_says_how_to_begin(viewer):
    assert "url: http://testserver/api/v1/webhooks/alertmanager" in words(viewer.get("/incidents"))


def test_open_incidents_come_first_and_noise_keeps_its_place_and_reason(desk, responder):
    old = desk.incident("DiskFull", "db")
    desk.site.wait(hours=1)
    noisy = desk.incident("SlowBackup", "backup")
    desk.site.wait(hours=1)
    over = desk.incident("MailDown", "mail")
    post(responder, f"/incidents/{over.id}/resolve")
    post(responder, f"/incidents/{noisy.id}/noise", reason="It always does this.")

    def listed(query=""):
        return re.findall(r'href="/incidents/(\w+)"', responder.get(f"/incidents{query}").text)

    assert listed() == [noisy.id, old.id, over.id]
    assert "Noise: It always does this." in words(responder.get("/incidents"))
    assert (listed("?show=noise"), listed("?show=resolved")) == ([noisy.id], [over.id])
    assert listed("?q=diskfull") == listed("?service=db") == [old.id]
    assert "No incident matches" in words(responder.get("/incidents?q=nothing"))


def test_a_page_out_of_range_is_the_nearest_one(desk, viewer):
    address = f"/incidents/{desk.storm(60, services=1).id}/alerts"
    rows = {"": 50, "2": 10, "99": 10, "-1": 50, "x": 50, "9" * 99: 50}
    assert {page: viewer.get(address, params={"page": page}).text.count('id="alert-') for page in rows} == rows


def test_the_answer_comes_first_then_its_grounds_then_the_box(desk, responder):
    report = slow_price(explanation=Explanation(model="tiny", text="The release made it slow."))
    incident = desk.diagnose(desk.incident(), report)
    page = words(responder.get(f"/incidents/{incident.id}"))
    order = ["Cause found price", "latency_p95_ms", "Call graph", "Timeline", "median self time 812 ms"]
    order += [
        "The model's explanation",
        "model The release made it slow.",
        "Was this right?",
        "It opened the incident.",
    ]
    places = [page.index(part) for part in order]
    assert places == sorted(places)
    assert "Cause: price spends 812 ms" in words(responder.get("/incidents"))


def test_a_superseded_diagnosis_leads_to_its_incident(desk, viewer, world):
    began = {"startsAt": at(ONSET).replace(microsecond=123000).isoformat()}
    desk.send(desk.alert(service="mail", cluster="other") | began)
    incident, reports, world = desk.send(desk.alert(service="web") | began), [], busy(world)

    def diagnoser(episode):
        alert = Alert(name=episode.name, started_at=episode.started_at, labels=episode.labels)
        (world.folder / "alert.json").write_text(json.dumps(webhook_body(alert)))
        reports.append(world.diagnose(save=True, home=desk.home))
        return reports[-1]

    for _ in range(2):
        revision = desk.store.incidents.case(incident.id).revision
        investigate(desk.store, desk.site.settings, incident.id, revision, desk.site.now, diagnoser=diagnoser)
    page = viewer.get(f"/runs/{reports[0].id}")
    assert desk.store.incidents.get(incident.id).run_id == reports[1].id
    assert re.findall(r'href="/incidents/(\w+)"', page.text) == [incident.id]
    assert "which goes by another diagnosis" in words(page)
    world.alert()
    unrelated = world.diagnose(save=True, home=desk.home)
    assert "Its alert is in" not in words(viewer.get(f"/runs/{unrelated.id}"))


def test_a_lead_is_not_shown_as_a_cause(desk, viewer):
    incident = desk.diagnose(desk.incident(), slow_price(verdict="inconclusive"))
    page = words(viewer.get(f"/incidents/{incident.id}"))
    assert "Best lead, unconfirmed price" in page
    assert "Cause found" not in page
    assert "No cause found" in words(viewer.get("/incidents"))


def test_an_incident_outlives_its_run(desk, viewer):
    incident = desk.diagnose(desk.incident(), slow_price())
    desk.store.runs.delete(incident.run_id)
    page = words(viewer.get(f"/incidents/{incident.id}"))
    assert "Cause found price" in page
    assert "Its evidence is no longer stored." in page


def test_a_merge_can_be_seen_and_undone(desk, responder):
    one = desk.incident("DiskFull", "db")
    desk.site.wait(hours=1)
    other = desk.incident("MailDown", "mail")
    merged = post(responder, f"/incidents/{other.id}/merge", into=one.id)
    assert (merged.url.path, "2 alerts" in words(merged)) == (f"/incidents/{one.id}", True)
    assert f"merged into incident {one.id}" in words(responder.get(f"/incidents/{other.id}"))

    [undo] = re.findall(r'action="([^"]*/unmerge)"', merged.text)
    assert "MailDown on mail" in words(post(responder, undo))
    assert desk.store.incidents.get(one.id).alert_count == 1
    assert desk.audited()[:2] == [("responder", "incident.unmerge"), ("responder", "incident.merge")]


def test_ticked_alerts_are_split_off(desk, responder):
    incident = desk.storm(3, services=1)
    boxes = re.findall(r'name="alert" value="(\w+)"', responder.get(f"/incidents/{incident.id}").text)
    assert "Tick the alerts" in words(post(responder, f"/incidents/{incident.id}/split"))
    assert "2 alerts" in words(post(responder, f"/incidents/{incident.id}/split", alert=boxes[:2]))
    assert desk.store.incidents.get(incident.id).alert_count == 1
    assert [action for _, action in desk.audited()].count("incident.split") == 1


def test_an_incident_of_1060_alerts_is_no_longer_a_page_than_one_of_twenty(desk, responder):
    incident = desk.storm(1060, services=1)
    page = responder.get(f"/incidents/{incident.id}")
    assert (page.text.count('id="alert-'), "1,060 alerts" in words(page)) == (10, True)
    assert "1,051 to 1,060 of 1,060" in words(responder.get(f"/incidents/{incident.id}/alerts?page=22"))


def test_a_notice_is_shown_once_and_a_refresh_does_not_use_it_up(desk, responder):
    address = f"/incidents/{desk.incident().id}"
    responder.post(f"{address}/resolve", data={"csrf": responder.csrf})
    pages = [responder.get(address, headers=headers) for headers in ({"Housecall-Refresh": "1"}, {}, {})]
    assert ["No alert was silenced" in page.text for page in pages] == [False, True, False]
