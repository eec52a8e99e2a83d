"""What the guard itself enforces, whatever a controller asks of it."""

import asyncio
import math
import threading
from datetime import timedelta

import pytest

from housecall.api.stabilizing import deciding
from housecall.core.approvals import Stop
from housecall.core.errors import DamagedRecordError, HousecallError
from housecall.core.fixes import Step
from housecall.guard import granting
from housecall.guard.door import Guard
from housecall.server.errors import status_of
from housecall.store import retention
from housecall.store.schema.guard import stops
from housecall.store.schema.stabilizing import knobs, sessions
from housecall.store.settings import Retention
from tests.control.live.rig import ACTIONS, RULE
from tests.servers.stand_in import Said


def test_a_knob_is_recorded_before_it_is_turned_and_is_handed_back_after_the_approval_has_expired(rig):
    rig.approve()
    recorded = []
    rig.on_post = lambda *_: recorded.append(rig.store.grants.holding("s1", 0))
    assert rig.turn(5).outcome == "done"
    assert (recorded[0].knob.original, recorded[0].sending, rig.knobs["cart"]["replicas"]) == (2, 5, 5)

    rig.ahead = timedelta(minutes=11)
    assert (rig.turn(6).outcome, rig.turn(6).words) == ("forbidden", "Its time is up.")
    assert rig.hand_back().holding.state == "returned"

    assert rig.posts == [("cart", {"replicas": 5}), ("cart", {"replicas": 2})]
    assert [action for action, _ in rig.audit()][5:] == [
        *("change.send", "change.done", "change.blocked", "stabilize.end", "change.send", "change.done")
    ]
    assert "replicas from 2 to 5 [by api, approved by alice]" in rig.audit()[5][1]


def test_nothing_is_sent_without_an_approval_or_outside_its_bounds(rig):
    session = rig.ask()
    with pytest.raises(HousecallError, match="no approval"):
        rig.turn(3)
    rig.approve(session)
    for value, place in ((9, 0), (0, 0), (2.5, 0), (math.nan, 0), (math.inf, 0), (0.51, 1)):
        assert rig.turn(value, place).outcome == "forbidden"
    assert rig.posts == []


@pytest.mark.parametrize(
    ("policy", "why"),
    [
        ({"deny": [{"targets": "*cart"}]}, "Deny rule 1"),
        ({"allow": [RULE | {"arguments": {"replicas": {"maximum": 4}}}]}, "at most 4"),
        ({"approvers": "bob"}, "alice has not given"),
        ({"approval_lasts": "1ms"}, "time is up"),
        ({"allow": "everything"}, "housecall.yaml"),
    ],
)
def test_an_edit_to_the_policy_binds_a_session_that_is_under_way(rig, policy, why):
    rig.approve()
    settings = rig.settings
    rig.configure(**policy)
    rig.settings = settings
    turn = rig.turn(5)
    assert (turn.outcome, why in turn.words, rig.posts) == ("forbidden", True, [])


@pytest.mark.parametrize(
    ("policy", "why"),
    [
        ({"approvers": "bob"}, "does not let alice approve"),
        ({"approvers": "bob", "allow": [RULE | {"approval": "waived"}]}, "does not let alice approve"),
        ({"approval_lasts": "5m"}, "approval_lasts is 5m"),
        ({"limits": {"targets_per_fix": 1}}, "2 targets"),
        (
            {"allow": [RULE | {"arguments": {"replicas": {"minimum": 2}}}, RULE | {"actions": "shop.shed"}]},
            "at least 2",
        ),
    ],
)
def test_an_approval_that_the_policy_does_not_cover_whole_is_refused(rig, policy, why):
    rig.configure(**policy)
    with pytest.raises(HousecallError, match=why):
        rig.approve()
    assert rig.audit()[-1][0] == "stabilize.approve.refused"


def test_an_edited_action_voids_the_approval(rig):
    rig.approve()
    (rig.home / "actions" / "knobs.yaml").write_text(ACTIONS.replace("timeout: 5s", "timeout: 6s"))
    assert ("has been edited" in rig.turn(5).words, rig.posts) == (True, [])


def test_the_stop_switch_holds_for_handing_back_too(rig):
    rig.approve()
    rig.turn(5)
    rig.store.guard.stop(Stop(by="bob", at=rig.now()))
    assert (rig.turn(6).outcome, rig.hand_back().outcome, rig.knobs["cart"]["replicas"]) == (
        "forbidden",
        "forbidden",
        5,
    )
    rig.store.guard.resume(rig.now(), by="bob")
    assert (rig.hand_back().outcome, rig.knobs["cart"]["replicas"]) == ("done", 2)


def test_what_a_person_has_set_is_neither_turned_nor_handed_back(rig):
    rig.approve()
    rig.turn(5), rig.turn(5, place=2)
    rig.knobs["cart"]["replicas"] = rig.knobs["price"]["replicas"] = 7
    assert [rig.turn(6).outcome, rig.hand_back().outcome, rig.hand_back(2).holding.state] == [
        *("let_go", "unchanged", "yielded")
    ]
    assert (len(rig.posts), rig.knobs["cart"]["replicas"], rig.knobs["price"]["replicas"]) == (2, 7, 7)


def test_after_a_refusal_nothing_more_is_sent_until_a_person_asks(rig):
    rig.approve()
    rig.turn(5)
    rig.on_post = lambda *_: Said("no", 403)
    assert [rig.turn(6).outcome, rig.turn(4).outcome, rig.hand_back().outcome] == ["forbidden"] * 3
    assert len(rig.posts) == 2
    rig.on_post = lambda *_: None
    assert (rig.hand_back(asked=True).outcome, rig.knobs["cart"]["replicas"]) == ("done", 2)


def test_a_device_s_word_is_not_taken_and_a_change_that_lands_late_is_still_handed_back(rig):
    rig.approve()
    rig.on_post = lambda *_: Said("fine")
    assert rig.turn(5).words == "It reported success. It is still 2."
    rig.on_post = lambda *_: Said("", 504)
    assert rig.turn(5).holding.owed
    assert ("may still land" in rig.hand_back().words, len(rig.posts)) == (True, 2)
    rig.knobs["cart"]["replicas"], rig.on_post = 5, lambda *_: None
    assert (rig.hand_back().outcome, rig.knobs["cart"]["replicas"]) == ("done", 2)


def test_a_change_that_lands_after_it_was_given_up_is_not_taken_for_somebody_else_s(rig):
    rig.approve()
    rig.on_post = lambda *_: Said("queued", 202)
    assert [rig.turn(5, place).outcome for place in (0, 2)] + [rig.turn(0.5, 1).outcome] == ["later"] * 3
    rig.on_post = lambda *_: None
    rig.knobs["cart"] |= {"replicas": 5, "shed": 0.5}
    assert (rig.turn(None).holding.state, rig.turn(6).outcome) == ("held", "done")
    deciding.close(rig.store, "s1", by="bob")
    assert [rig.hand_back(place).outcome for place in (0, 1)] == ["done", "done"]
    assert rig.knobs["cart"] == {"replicas": 2, "shed": 0}
    assert "A change to 5 was sent, and never showed" in rig.hand_back(2).holding.note


def test_the_limit_on_changes_spares_the_way_back(rig):
    rig.configure(limits={"changes_per_knob_per_hour": 2})
    rig.approve()
    assert [rig.turn(each).outcome for each in (3, 4, 5)] + [rig.hand_back().outcome] == [
        "done",
        "done",
        "later",
        "done",
    ]


def test_a_knob_takes_one_session_and_age_does_not_make_a_debt_forgotten(rig):
    rig.approve()
    rig.turn(5)
    with pytest.raises(HousecallError, match="Session s1 holds cart replicas"):
        rig.approve(rig.ask("s2"))
    by_another_action = rig.store.grants.holding("s1", 0).knob.model_copy(update={"action": "shop.resize"})
    assert "holds cart replicas" in granting.taken([by_another_action], rig.store.stabilizing.find("s1").holdings)
    list(retention.expire(rig.store, Retention(), rig.now() + timedelta(days=999)))
    assert [each.session.id for each in rig.store.stabilizing.latest(9)] == ["s1"]


def fix(turner):
    """A fix that sheds at cart, which is the target of the session's first knob too."""

    async def attempt():
        guard = Guard(turner.store, turner.devices, turner.actions, turner.policy)
        step = Step(id="1", action="shop.shed", device="cart", arguments={"service": "cart", "shed": 0.1})
        guard.approve("f1", [change := await guard.prepare("f1", step)], "alice")
        return await guard.attempt("f1", change, "api", 1)

    return attempt()


def test_a_fix_waits_for_a_change_under_way_and_then_has_the_target_to_itself(rig):
    rig.approve()
    arrived, released = threading.Event(), threading.Event()
    rig.on_post = lambda *_: (arrived.set(), released.wait(60))

    async def both(turner):
        turn = asyncio.create_task(turner.turn("s1", 0, 5))
        await asyncio.to_thread(arrived.wait, 60)
        await asyncio.wait([fixing := asyncio.create_task(fix(turner))], timeout=0.3)
        sent_meanwhile = len(rig.posts)
        released.set()
        return sent_meanwhile, (await turn).outcome, (await fixing).outcome

    assert rig.through(both) == (1, "done", "done")
    assert "Fix f1 is at work" in rig.turn(6).words
    assert (rig.turn(6, place=2).outcome, rig.hand_back().outcome) == ("done", "later")
    rig.store.guard.release("f1", rig.now())
    assert rig.hand_back().outcome == "done"
    assert rig.knobs["cart"] == {"replicas": 2, "shed": 0.1}


@pytest.mark.parametrize(
    ("table", "named"), [(knobs, "A knob of session s1"), (sessions, "Session s1"), (stops, "The stop switch")]
)
def test_a_damaged_record_is_named_and_nothing_is_turned(rig, table, named):
    rig.approve()
    if table is stops:
        rig.store.guard.stop(Stop(at=rig.now(), by="bob", reason="Freeze."))
    with rig.store.database.writing() as connection:
        connection.execute(table.update().values(record='{"version": 2}'))
    with pytest.raises(DamagedRecordError, match=f"^{named}.* is damaged") as caught:
        rig.turn(5)
    assert (rig.posts, status_of(caught.value)) == ([], 500)
