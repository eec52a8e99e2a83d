import pytest

from housecall.core.errors import HousecallError
from housecall.incidents import editing
from tests.oncall import SHOP, alert, found


@pytest.fixture
def chain(oncall):
    oncall.configure(calls=SHOP)
    oncall.send(alert("HighLatency", "price"), alert("HighLatency", "cart"))
    return oncall


def test_a_persons_split_is_never_undone(chain):
    editing.split(chain.store, chain.only().id, (), "sam", chain.now, ["cart"])
    chain.send(alert("HighErrorRate", "cart"), alert("HighErrorRate", "price"), alert("HighLatency", "cart", pod="c"))
    chain.reach(1)
    chain.diagnose(lambda _: found("price", "cart", calls=SHOP))
    chain.send(alert("Timeouts", "cart", start=1))
    assert chain.groups() == [["cart"], ["price"]]
    assert chain.notified()[0] == "split"


def test_a_persons_merge_is_not_split_by_a_diagnosis_and_can_be_undone(chain):
    chain.send(alert("HighLatency", "search"))
    search, price = chain.only(service="search"), chain.only(service="price")
    for _ in range(2):  # as after a double click
        assert editing.merge(chain.store, search.id[:8], price.id, "sam", chain.now).alert_count == 3
    chain.reach(1)
    chain.diagnose(lambda _: found("price", "cart", calls=SHOP))
    assert chain.only().id == price.id
    assert editing.unmerge(chain.store, search.id, "sam", chain.now).services == ("search",)
    assert chain.groups() == [["cart", "price"], ["search"]]


def test_counts_stay_right_when_an_end_arrives_around_a_split(chain):
    chain.post(alert("HighLatency", "cart", end=0))
    editing.split(chain.store, chain.only().id, [chain.episodes(service="cart")[0].id[:8]], "sam", chain.now)
    chain.triage()
    assert [(each.services, each.firing_count) for each in chain.incidents()] == [(("price",), 1), (("cart",), 0)]


@pytest.mark.parametrize(
    ("alerts", "services", "said"),
    [
        ([], [], "Name the alerts"),
        (["zz"], [], "no alert"),
        ([], ["x"], "no alert on x"),
        ([], ["cart", "price"], "every"),
    ],
)
def test_a_split_that_cannot_be_made_changes_nothing(chain, alerts, services, said):
    with pytest.raises(HousecallError, match=said):
        editing.split(chain.store, chain.only().id, alerts, "sam", chain.now, services)
    assert chain.only().alert_count == 2


def test_what_a_person_resolves_stays_resolved_unless_it_still_fires_an_hour_on(chain):
    editing.resolve(chain.store, chain.only().id, "sam", chain.now)
    chain.reach(5)
    chain.send(alert("HighLatency", "price"))
    assert (chain.only().status, chain.due(), chain.episodes(status="open")) == ("resolved", (), ())
    chain.reach(240)
    chain.send(alert("HighLatency", "price"))
    assert (chain.only().status, chain.only().firing_count) == ("open", 1)
    chain.reach(243)
    assert len(chain.notified()) == 1


def test_feedback_is_noted_once_and_redacted(chain):
    incident = chain.only().id
    with pytest.raises(HousecallError, match="no diagnosis"):
        editing.note_confirmation(chain.store, incident, "sam", chain.now)
    chain.reach(1)
    chain.diagnose(lambda _: found("price"))
    for _ in range(2):
        editing.note_confirmation(chain.store, incident, "sam", chain.now)
    for _ in range(2):
        editing.note_correction(chain.store, incident, "kim", chain.now, "db", "It had password=hunter2hunter2")
    assert [(entry.kind, entry.actor) for entry in chain.journal() if entry.actor] == [
        ("confirmed", "sam"),
        ("corrected", "kim"),
    ]
    assert "hunter2" not in str(chain.journal()) + str(chain.only())
