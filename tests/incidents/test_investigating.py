import pytest

from housecall.core.errors import SourceError
from housecall.incidents import editing
from housecall.incidents.investigating import investigate
from tests.oncall import SHOP, alert, found


def test_an_incident_is_diagnosed_once_it_has_settled_and_then_notifies_once(oncall):
    oncall.configure(calls=SHOP)
    oncall.send(alert("HighLatency", "web"), alert("HighLatency", "price", start=0.1))
    assert (oncall.due(), oncall.notified()) == ((), [])
    oncall.reach(1)
    asked = []
    oncall.diagnose(lambda episode: asked.append(episode.service) or found("price", "cart", "web"))
    oncall.send(alert("HighLatency", "web", pod="web-2"), alert("HighErrorRate", "cart", start=1))
    oncall.reach(60)
    assert (asked, oncall.due(), oncall.notified()) == (["price"], (), ["diagnosed"])
    assert (oncall.only().component, oncall.only().alert_count) == ("price", 4)


def test_a_new_component_or_a_graver_alert_is_diagnosed_again(oncall):
    oncall.configure(calls=SHOP)
    oncall.send(alert("HighLatency", "cart", severity="warning"))
    oncall.reach(1)
    oncall.diagnose(lambda _: found(None))
    oncall.send(alert("HighLatency", "price", start=1, severity="warning"))
    oncall.reach(2)
    assert oncall.due() == ()  # too soon after the last
    oncall.reach(4)
    assert oncall.diagnose(lambda _: found("price", "cart")) == 1
    oncall.send(alert("HighErrorRate", "price", start=4, severity="critical"))
    oncall.reach(10)
    assert oncall.diagnose(lambda _: found("price", "cart")) == 1
    assert oncall.notified() == ["diagnosed", "diagnosed", "escalated"]


def test_what_joins_during_a_diagnosis_is_diagnosed_after_it(oncall):
    oncall.configure(calls=SHOP)
    oncall.send(alert("HighLatency", "cart"))
    oncall.reach(1)
    oncall.diagnose(lambda _: oncall.send(alert("HighLatency", "price", start=1)) or found(None))
    oncall.reach(5)
    assert [each.revision for each in oncall.due()] == [2]


def test_a_revision_counts_once_however_often_it_is_run(oncall):
    oncall.send(alert("HighLatency", "cart"))
    oncall.reach(1)
    [due] = oncall.due()

    def run(diagnoser):
        return investigate(
            oncall.store, oncall.settings, due.incident_id, due.revision, oncall.now, diagnoser=diagnoser
        )

    def killed(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(killed)
    assert oncall.due() == (due,)
    run(lambda _: run(lambda _: found("first")) and found("second"))  # two workers at once
    assert run(killed).component == "first"
    assert oncall.notified() == ["diagnosed"]


def test_with_no_source_the_incident_says_why_it_has_no_diagnosis(oncall):
    oncall.send(alert("HighLatency", "cart"))
    oncall.reach(1)
    oncall.diagnose()
    oncall.reach(60)
    assert "No source is configured" in oncall.only().problem
    assert (oncall.notified(), oncall.due()) == (["undiagnosed"], ())


def test_one_clusters_sources_are_not_asked_about_another(oncall):
    oncall.configure(clusters="eu")
    oncall.send(alert("HighLatency", "cart", cluster="eu"), alert("HighLatency", "cart", cluster="us"))
    oncall.reach(1)
    oncall.diagnose(lambda _: found("cart"))
    assert oncall.only(text="cluster=eu").component == "cart"
    assert "do not see the cluster us" in oncall.only(text="cluster=us").problem


@pytest.mark.parametrize("error", [SourceError("Refused token=sk1234567890abcdef."), KeyError("sk1234567890abcdef")])
def test_a_failure_is_tried_three_times_and_told_once(oncall, error):
    def failing(_):
        raise error

    oncall.send(alert("HighLatency", "cart"))
    tries = 0
    for minute in range(1, 60, 10):
        oncall.reach(minute)
        tries += oncall.diagnose(failing)
    assert (tries, oncall.notified()) == (3, ["undiagnosed"])
    assert "sk1234567890abcdef" not in oncall.only().problem


def test_people_are_told_in_time_even_if_no_diagnosis_comes(oncall):
    oncall.send(alert("HighLatency", "cart"))
    oncall.reach(2)
    oncall.reach(3)
    assert oncall.notified() == ["waiting"]


def test_load_is_bounded_and_the_gravest_goes_first(oncall):
    oncall.configure(diagnoses_per_hour=8)
    oncall.send(*(alert(f"Rule{n}", f"s{n}", severity="critical" if n == 7 else "warning") for n in range(30)))
    oncall.reach(1)
    assert len(oncall.due()) == 2
    assert oncall.due()[0].incident_id == oncall.only(service="s7").id
    assert oncall.diagnose(lambda _: found(None)) == 8
    oncall.reach(62)
    assert oncall.due()


def test_incidents_with_one_diagnosed_cause_become_one_thread(oncall):
    oncall.send(*(alert("HighLatency", service) for service in ("cart", "search", "mail")))
    oncall.reach(1)
    oncall.diagnose(lambda episode: found("mail" if episode.service == "mail" else "db"))
    assert oncall.groups() == [["cart", "search"], ["mail"]]
    assert oncall.notified() == ["diagnosed", "diagnosed"]
    assert any("The diagnoses of both name db." in episode.joined_because for episode in oncall.episodes())


@pytest.mark.parametrize("label", ["cluster", "namespace"])
def test_namesakes_in_two_places_are_not_one_cause(oncall, label):
    oncall.send(*(alert("HighLatency", "cart", **{label: place}) for place in ("eu", "us")))
    oncall.reach(1)
    oncall.diagnose(lambda _: found("cart"))
    assert len(oncall.incidents()) == 2


def test_a_diagnosis_that_names_a_louder_fault_elsewhere_merges_nothing(oncall):
    oncall.send(alert("HighLatency", "price"), alert("HighLatency", "search"))
    oncall.reach(1)
    oncall.diagnose(lambda _: found("price", "cart", "web", calls=SHOP))
    assert oncall.groups() == [["price"], ["search"]]


def test_what_a_diagnosis_shows_to_be_unrelated_splits_off_and_stays_off(oncall):
    oncall.configure(calls=SHOP)
    oncall.send(alert("HighLatency", "price"), alert("HighErrorRate", "cart"))
    oncall.reach(1)
    oncall.diagnose(lambda episode: found("price", rival="cart") if episode.service == "price" else found(None))
    oncall.send(alert("HighLatency", "cart", start=1), alert("HighErrorRate", "price", start=1))
    assert oncall.groups() == [["cart"], ["price"]]
    assert oncall.notified() == ["diagnosed", "diagnosed"]
    assert any("does not account for cart" in entry.text for entry in oncall.journal() if entry.kind == "split")


def test_a_later_diagnosis_does_not_overrule_a_person(oncall):
    oncall.send(alert("HighLatency", "cart"))
    oncall.reach(1)
    oncall.diagnose(lambda _: found("cart"))
    editing.note_correction(oncall.store, oncall.only().id, "sam", oncall.now, "db", "The pool was full.")
    oncall.send(alert("HighErrorRate", "cart", start=1, severity="critical"))
    oncall.reach(10)
    assert oncall.diagnose(lambda _: found("cart")) == 1
    assert (oncall.only().component, oncall.only().feedback) == ("db", "corrected")


def test_a_later_doubt_does_not_take_a_found_cause_away(oncall):
    oncall.send(alert("HighLatency", "cart"))
    oncall.reach(1)
    oncall.diagnose(lambda _: found("cart"))
    oncall.send(alert("HighErrorRate", "cart", start=1, severity="critical"))
    oncall.reach(10)
    oncall.diagnose(lambda _: found(None))
    assert oncall.only().component == "cart"
    assert "names no cause" in oncall.journal()[-1].text


def test_a_cause_that_another_incident_holds_as_a_victim_is_taken_out_of_it(oncall):
    oncall.configure(calls={"cart": ["price"]})
    oncall.send(alert("HighLatency", "price"), alert("HighErrorRate", "cart"))
    oncall.reach(1)
    oncall.diagnose(lambda _: found("price"))
    oncall.send(alert("HighErrorRate", "mail", start=1))
    oncall.reach(2)
    oncall.diagnose(lambda _: found("cart"))
    assert oncall.groups() == [["cart", "mail"], ["price"]]


def test_a_cause_that_nobody_calls_accounts_for_its_victim_and_for_the_callers_of_that(oncall):
    calls = {"web": ["cart", "search"], "cart": ["price"]}
    oncall.configure(calls=calls)
    oncall.send(*(alert("HighErrorRate", service) for service in ("price", "cart", "web")))
    oncall.reach(1)
    oncall.diagnose(lambda _: found("search", "price", calls=calls))
    assert (oncall.only().component, oncall.only().alert_count) == ("search", 3)
