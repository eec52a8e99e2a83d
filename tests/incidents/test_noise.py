from housecall.incidents import editing
from tests.oncall import alert, found


def flap(oncall, starts, **labels):
    for start in starts:
        oncall.reach(start)
        oncall.send(alert("HighLatency", "cart", start=start, **labels))
        oncall.reach(start + 1)
        oncall.diagnose(lambda _: found(None))
        oncall.reach(start + 3)
        oncall.send(alert("HighLatency", "cart", start=start, end=start + 3, **labels))


def test_what_flaps_is_one_listed_incident_that_stops_notifying(oncall):
    flap(oncall, range(0, 100, 10))
    assert (oncall.only().alert_count, oncall.notified()) == (10, ["diagnosed", "reopened"])
    assert oncall.only(noise=True).noise.startswith("It flaps")
    [rule] = oncall.store.incidents.figures(oncall.now, oncall.now).noisiest
    assert (rule.name, rule.alerts, rule.noise) == ("HighLatency", 10, 8)


def test_what_flapped_and_then_stays_is_noise_no_longer(oncall):
    flap(oncall, (0, 10, 20))
    oncall.reach(30)
    oncall.send(alert("HighLatency", "cart", start=30))
    oncall.reach(51)
    assert (oncall.only().noise, oncall.notified()[-1]) == ("", "unmarked")
    assert oncall.due()


def test_noise_takes_in_no_other_fault(oncall):
    flap(oncall, (0, 10, 20))
    oncall.send(alert("HighLatency", "cart", start=23), alert("OOMKilled", "cart", start=23))
    assert oncall.only(noise=False).title == "OOMKilled on cart"


def test_noise_that_grows_graver_notifies_once(oncall):
    flap(oncall, (0, 10, 20), severity="warning")
    oncall.send(alert("HighLatency", "cart", start=23, severity="critical"))
    assert (oncall.only().noise, oncall.notified()) == ("", ["diagnosed", "reopened", "reopened"])


def test_one_replica_that_flaps_does_not_make_noise_of_an_outage(oncall):
    oncall.send(alert("HighLatency", "cart", pod="steady"))
    flap(oncall, range(0, 50, 10), pod="flapping")
    assert oncall.only().noise == ""


def test_what_a_person_unmarks_is_not_marked_again(oncall):
    flap(oncall, (0, 10, 20))
    editing.unmark_noise(oncall.store, oncall.only().id, "sam", oncall.now)
    flap(oncall, (30, 40))
    assert oncall.only().noise == ""


def test_a_watchdog_is_listed_as_noise_and_never_diagnosed(oncall):
    oncall.send(alert("Watchdog", severity="none"), alert("DatasourceNoData"))
    oncall.reach(5)
    assert "always fires" in oncall.only(noise=True).noise
    assert [each.incident_id for each in oncall.due()] == [oncall.only(noise=False).id]
    assert oncall.notified() == ["waiting"]


def test_how_quick_is_flapping_can_be_set(oncall):
    oncall.configure(flaps_within="15m")
    flap(oncall, (0, 10, 20))
    assert oncall.only().noise == ""
