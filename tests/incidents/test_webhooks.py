import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.core.errors import HousecallError
from housecall.incidents.webhooks import SOURCES, read_webhook
from tests.oncall import alert, at


def one(entry, source="alertmanager", **body):
    [delivery] = read_webhook(source, {"alerts": [entry], **body}).deliveries
    return delivery


def paged(kind, status, **data):
    incident = {"id": "Q1", "type": "incident", "status": status, "title": "Cart is slow", "urgency": "high"}
    incident |= {"created_at": at(0).isoformat(), "service": {"summary": "cart"}, "priority": None}
    return {"event": {"event_type": kind, "occurred_at": at(5).isoformat(), "agent": None, "data": incident | data}}


def test_each_alert_has_its_own_status_and_a_firing_one_no_end():
    lapsing = alert("A") | {"endsAt": at(4).isoformat()}
    body = {
        "status": "firing",
        "routeLabels": {},
        "truncatedAlerts": 7,
        "alerts": [alert("A"), lapsing, alert("B", end=3)],
    }
    batch = read_webhook("alertmanager", body)
    assert [(each.status, each.ended_at) for each in batch.deliveries] == [("open", None)] * 2 + [("resolved", at(3))]
    assert batch.truncated == 7


def test_a_bad_alert_costs_only_itself_and_a_bad_time_not_even_that():
    batch = read_webhook("grafana", {"alerts": [7, alert("A") | {"startsAt": "soon", "values": None}, {"labels": []}]})
    assert [(each.name, each.started_at) for each in batch.deliveries] == [("A", None)]
    assert batch.skipped == ("Alert 1 has no labels.", "Alert 3 has no labels.")


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("body", [None, [], {}, {"alerts": "x"}, {"alerts": [1]}, {"event": {}}])
def test_what_is_no_webhook_is_refused(source, body):
    with pytest.raises(HousecallError):
        read_webhook(source, body)


def test_secrets_are_masked_everywhere_and_still_tell_alerts_apart():
    entry = alert("A", api_token="s3cretvalue1") | {
        "annotations": {"summary": "Cannot reach postgres://app:s3cretvalue1@db/shop"},
        "generatorURL": "http://u:s3cretvalue1@prom/graph?g0.expr=up%7Bpassword%3D%22s3cretvalue1%22%7D&token=s3cretvalue1",
    }
    delivery = one(entry, externalURL="http://u:s3cretvalue1@alerts.example")
    assert "s3cretvalue1" not in delivery.model_dump_json()
    assert delivery.link.startswith("http://prom/graph?g0.expr=up%7B")
    assert delivery.identity != one(alert("A", api_token="s3cretvalue2")).identity


@pytest.mark.parametrize("link", ["javascript:alert(1)", "/graph", "http://a b", 5])
def test_a_link_is_a_web_address_or_nothing(link):
    assert one(alert("A") | {"generatorURL": link}).link == ""


def test_pagerduty_events_about_one_incident_are_one_episode_until_it_is_reopened(oncall):
    events = [
        paged("incident.resolved", "resolved"),
        paged("incident.triggered", "triggered"),
        paged("incident.acknowledged", "acknowledged"),
        paged("incident.reopened", "triggered", reopened_at=at(9).isoformat()),
    ]
    for event in events:
        oncall.store.incidents.add(read_webhook("pagerduty", event).deliveries, at(10))
    assert [(each.started_at, each.ended_at) for each in oncall.episodes()] == [(at(9), None), (at(0), at(5))]
    assert {(each.service, each.severity) for each in oncall.episodes()} == {("cart", "critical")}


@pytest.mark.parametrize(
    "event",
    [
        paged("pagey.ping", None),
        paged("incident.annotated", None, type="incident_note"),
        paged("incident.triggered", "triggered", incident_key="housecall-1a2b"),
    ],
)
def test_pings_notes_and_our_own_pages_are_no_alerts(event):
    assert read_webhook("pagerduty", event).deliveries == ()


TEXT = st.text(st.characters() | st.sampled_from("\0\ud800"), max_size=12)
JUNK = st.recursive(
    st.none() | st.integers() | st.floats() | TEXT, lambda inner: st.dictionaries(TEXT, inner, max_size=2)
)
KEYS = ("status", "annotations", "startsAt", "endsAt", "generatorURL", "fingerprint")
LABELS = st.dictionaries(
    st.sampled_from(["alertname", "service", "cluster", "node", "severity"]) | TEXT, JUNK, min_size=1
)


@given(entry=st.fixed_dictionaries({"labels": LABELS}, optional=dict.fromkeys(KEYS, JUNK)))
def test_whatever_has_labels_is_stored_and_grouped(oncall, entry):
    oncall.send(entry)
    assert oncall.episodes()[0].incident_id
