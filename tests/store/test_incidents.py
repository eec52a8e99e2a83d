from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from housecall.core.incidents import NoSuchIncidentError
from housecall.incidents import editing
from tests.oncall import SHOP, OnCall, alert, at, found


@pytest.fixture
def oncall(store, tmp_path):
    return OnCall(store, tmp_path)


def test_duplicates(oncall):
    firing = alert("HighLatency", "cart", cluster="eu")
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(oncall.post, [firing, firing])) == [0, 1]
    oncall.reach(5)
    oncall.send(alert("HighLatency", "cart", cluster="eu", end=4))
    oncall.send(firing, alert("HighLatency", "cart", cluster="us"))
    assert [(each.cluster, each.status, each.alert_count) for each in oncall.incidents()] == [
        ("cluster=us", "open", 1),
        ("cluster=eu", "resolved", 1),
    ]
    oncall.reach(120)
    oncall.send(alert("HighLatency", "cart", cluster="eu", start=120))
    assert (len(oncall.episodes()), len(oncall.incidents())) == (3, 3)


def test_storm(oncall):
    """Two workers triage at once, and half of what was stored before a restart is delivered again after it."""
    alerts = [alert(f"Rule{n % 3}Errors", f"s{n % 50}", start=n / 3000, pod=f"p{n}") for n in range(3000)]
    assert oncall.post(*alerts[:1500]) + oncall.post(*alerts[750:]) == 3000
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: oncall.triage(), range(2)))
    oncall.reach(1)
    assert [each.alert_count for each in oncall.incidents()] == [3000]
    assert (oncall.diagnose(lambda _: found(None)), oncall.notified()) == (1, ["diagnosed"])


def test_one_instant_in_any_notation_is_one_episode(oncall):
    times = ("2026-03-02T03:00:00.123456789Z", "2026-03-02T11:00:00.123+08:00", "2026-03-02T03:00:00.123")
    assert oncall.post(*(alert("A") | {"startsAt": time} for time in times)) == 1


def test_an_alert_without_a_start_is_one_episode_until_it_ends(oncall):
    for minute, end in enumerate([None, None, 2, 2, None]):
        oncall.reach(minute)
        oncall.send(alert("A", end=end) | {"startsAt": None})
    assert [each.status for each in oncall.episodes()] == ["open", "resolved"]


def test_a_new_start_ends_an_episode_whose_end_was_lost(oncall):
    oncall.send(alert("A", "cart"))
    oncall.reach(10)
    oncall.send(alert("A", "cart", start=10), alert("A", "cart"))
    assert [each.ended_at for each in oncall.episodes()] == [None, at(10)]
    oncall.send(alert("A", "cart", start=10, end=10))
    assert oncall.only().status == "resolved"


def test_an_end_under_an_earlier_start_ends_the_alert(oncall):
    """Alertmanager keeps the earliest start that any Prometheus replica gives it."""
    oncall.send(alert("A", "cart", start=0.5))
    oncall.reach(10)
    oncall.send(alert("A", "cart", end=9))
    assert oncall.only().status == "resolved"


def test_an_alert_that_nobody_mentions_for_a_week_ends_until_somebody_does(oncall):
    oncall.send(alert("A", "cart"))
    oncall.reach(8 * 24 * 60)
    assert "not mentioned" in oncall.episodes()[0].ended_because
    assert oncall.only().status == "resolved"
    oncall.send(alert("A", "cart"))
    assert oncall.only().status == "open"


NOTICE = st.tuples(st.sampled_from(["HighLatency", "Down"]), st.sampled_from(list(SHOP)), st.sampled_from([0, 5, 90]))
CLUSTERS = count()


@settings(max_examples=15)
@given(notices=st.lists(st.tuples(NOTICE, st.booleans(), st.booleans()), max_size=20))
def test_in_any_order_each_episode_is_counted_once_and_ends_if_told_so(oncall, notices):
    oncall.configure(calls=SHOP)
    cluster = f"c{next(CLUSTERS)}x"
    for (rule, service, start), ended, triaged in notices:
        oncall.post(alert(rule, service, start=start, end=start + 2 if ended else None, cluster=cluster))
        if triaged:
            oncall.triage()
    oncall.triage()
    incidents = oncall.incidents(text=cluster)
    assert sum(each.alert_count for each in incidents) == len({notice for notice, _, _ in notices})
    for incident in incidents:
        episodes = oncall.episodes(incident_id=incident.id)
        firing = {
            (each.name, each.service, (each.started_at - at(0)).seconds // 60) for each in episodes if not each.ended_at
        }
        assert (incident.alert_count, incident.firing_count) == (len(episodes), len(firing))
        assert (incident.status == "open") == bool(firing)
        assert not firing & {notice for notice, ended, _ in notices if ended}


def test_listings_are_paged_and_filtered_with_their_totals(oncall):
    oncall.send(*(alert(f"Rule{n}", f"s{n}", start=n, end=n + 1 if n % 2 else None) for n in range(7)))
    incidents = oncall.store.incidents
    pages = [incidents.list(limit=3, offset=offset) for offset in (0, 3, 6, 10**30)]
    assert [[each.services[0] for each in page.items] for page in pages] == [
        ["s6", "s4", "s2"],
        ["s0", "s5", "s3"],
        ["s1"],
        [],
    ]
    assert {page.total for page in pages} == {7}
    filters = [{"status": "resolved"}, {"service": "s1"}, {"service": "s"}, {"text": "RULE3 on"}, {"text": "%"}]
    assert [incidents.list(**each).total for each in filters] == [3, 1, 0, 1, 0]
    page = incidents.episodes(status="open", limit=2, offset=1)
    assert ([each.service for each in page.items], page.total) == (["s4", "s2"], 4)
    assert [incidents.episodes(name="Rule1", status=status).total for status in ("open", "resolved")] == [0, 1]


@pytest.mark.parametrize("name", ["", "zz", "%", "\0"])
def test_an_unknown_incident_is_named_as_such(oncall, name):
    oncall.send(alert("A"))
    with pytest.raises(NoSuchIncidentError):
        oncall.store.incidents.get(name)


def test_figures_count_by_day(oncall):
    oncall.configure(calls=SHOP)
    oncall.send(alert("Slow", "web"), alert("Slow", "cart"), alert("Down", "price"))
    oncall.reach(1)
    oncall.diagnose(lambda _: found("price"))
    oncall.reach(10)
    editing.resolve(oncall.store, oncall.only().id, "sam", oncall.now)
    oncall.reach(2 * 24 * 60)
    oncall.send(alert("Slow", "web", start=2 * 24 * 60))
    figures = oncall.store.incidents.figures(at(0), oncall.now)
    assert [(day.alerts, day.incidents, day.notifications) for day in figures.days] == [(3, 1, 1), (0, 0, 0), (1, 1, 0)]
    assert (figures.seconds_to_resolve, figures.open_incidents) == (600, 1)
    assert 60 <= figures.seconds_to_diagnose < 600
    assert [(rule.name, rule.alerts) for rule in figures.noisiest] == [("Slow", 3), ("Down", 1)]


def test_retention_takes_only_what_is_over_and_never_reuses_a_journal_number(oncall):
    oncall.send(alert("A", "cart"))
    oncall.send(alert("B", "web", end=0))
    cursor = oncall.store.incidents.last_number()
    assert oncall.store.incidents.delete_before(at(1)) == 1
    assert ([each.name for each in oncall.episodes()], oncall.groups()) == (["A"], [["cart"]])
    oncall.send(alert("C", "db"))
    assert [entry.kind for entry in oncall.store.incidents.journal_after(cursor)] == ["opened"]
    assert oncall.store.incidents.figures(at(0), at(0)).alerts == 3
