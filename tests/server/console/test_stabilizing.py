import re
from datetime import UTC, datetime, timedelta

from housecall.core.stabilizing import Moment, Vitals
from tests.server.console.desk import post, words
from tests.stabilizing import approved_session, asked_session

POLICY = 'policy: {approvers: responder, allow: [{actions: "*", devices: "*", targets: "*"}]}'


def test_a_session_is_approved_followed_and_ended(site_with):
    site = site_with(POLICY)
    site.now = now = datetime.now(UTC)
    responder, admin, viewer = map(site.browser, ("responder", "admin", "viewer"))
    assert "Nothing has been stabilised" in words(viewer.get("/stabilize"))
    session = asked_session(site.store, at=now)
    site.store.stabilizing.beat(session.id, now + timedelta(hours=1))  # however slow this test is
    page, form = f"/stabilize/{session.id}", {"seen": session.seen}
    assert "Waiting for an approval" in words(viewer.get("/stabilize"))
    assert re.search(r'Stabiliser\s*<span class="count stabilize">1<', viewer.get("/gates").text)
    assert "cart replicas 2 1 to 8 kubernetes.scale of shop/deployment/cart on prod" in words(viewer.get(page))
    assert post(viewer, f"{page}/approve", **form).status_code == 403
    assert "does not let admin approve" in words(post(admin, f"{page}/approve", **form))
    assert "not the digest" in words(post(responder, f"{page}/approve", seen="other"))
    assert "approved by responder" in words(post(responder, f"{page}/approve", **form))

    busy = {"vitals": Vitals(rate=80, errors=0.2, latency=2), "settings": {"replicas": 2}, "service": "cart"}
    site.store.stabilizing.note(
        session.id,
        [
            Moment(at=now, kind="skill", skill="absorb", words="<b>Busy</b>.", **busy),
            Moment(
                at=now + timedelta(seconds=5), kind="change", service="cart", words="2 → 6", settings={"replicas": 6}
            ),
            Moment(at=now + timedelta(seconds=30), kind="hold", skill="hold", service="cart", words="It is stale."),
        ],
    )
    site.wait(seconds=40)
    drawn = viewer.get(page)
    assert '<rect class="absorb" x="0" width="750"' in drawn.text
    assert '<rect class="blind" x="750" width="250"' in drawn.text
    assert ("replicas 6 peak 6" in words(drawn), "<b>Busy" in drawn.text) == (True, False)
    assert "approved by responder" in words(viewer.get("/handover"))
    assert "does not let admin keep" in words(post(admin, f"{page}/end", keep="yes"))
    assert post(viewer, f"{page}/end").status_code == 403
    assert "responder ended it" in words(post(responder, f"{page}/end"))
    assert viewer.get("/stabilize/nothing").status_code == 404


def test_a_session_is_approved_and_ended_by_the_api(site_with):
    site = site_with(POLICY)
    site.now = now = datetime.now(UTC)
    responder, viewer = site.client("responder"), site.client("viewer")
    address = f"/api/v1/stabilize/{asked_session(site.store, at=now).id}"
    site.store.stabilizing.beat("abc123", now + timedelta(hours=1))
    [listed] = viewer.get("/api/v1/stabilize").json()["items"]
    assert (listed["status"], viewer.get(address).json()) == ("waiting", listed)
    assert responder.post(f"{address}/approve", json={"seen": "other"}).status_code == 400
    acting = responder.post(f"{address}/approve", json={"seen": listed["seen"]}).json()
    assert (acting["status"], acting["session"]["grant"]["by"]) == ("acting", "responder")
    assert responder.post(f"{address}/end").json()["session"]["reason"] == "responder ended it."
    assert viewer.get("/api/v1/stabilize/nothing").status_code == 404


def test_an_incident_and_its_session_lead_to_each_other(desk, viewer):
    incident, now = desk.incident(service="cart"), desk.site.now
    asked_session(desk.store, "earlier", now - timedelta(hours=1))
    approved_session(desk.store, "elsewhere", now, service="mail")
    approved_session(desk.store, "its", now)
    assert re.findall(r'href="/stabilize/(\w+)"', viewer.get(f"/incidents/{incident.id}").text) == ["its"]
    pages = [viewer.get(f"/stabilize/{name}").text for name in ("its", "earlier", "elsewhere")]
    assert [f'href="/incidents/{incident.id}"' in each for each in pages] == [True, False, False]
