"""What an agent learns from its own fixes and from others', on simulated devices."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.core.config import Settings
from housecall.core.trajectories import Trajectory, Turn
from housecall.memory.library import open_space
from housecall.recovery.opening import open_orchestrator
from housecall.recovery.remembering import remember_fix
from housecall.recovery.trajectories import _turns, trajectories_of, trials_in
from housecall.recovery.trials import Trial
from housecall.store import open_store
from tests.recovery.fleet import Fleet, decisions, fleet_fixture, step, story  # noqa: F401

ORDER = step("order", "a", "b", "c")


@pytest.fixture
def newcomer(fleet, tmp_path):
    """An agent with a store of its own, on the same devices. `teach` gives it nothing but trajectories."""
    with open_store(tmp_path) as store, open_space(tmp_path) as memory:
        agent = Fleet(store)
        agent.devices, agent.memory = fleet.devices, memory
        agent.teach = lambda fix: memory.add(trajectories_of(fix, "veteran"))
        agent.now += timedelta(minutes=1)
        yield agent


def test_a_failing_api_goes_last_until_it_may_have_been_mended(fleet):
    fleet.a.faults = {"api": "error"}
    assert story(fleet.run(ORDER)) == ["a api failed", "a cli done"]
    assert story(fleet.run(ORDER)) == ["a cli done"]
    fleet.a.faults = {}
    fleet.now += timedelta(hours=25)
    assert story(fleet.run(ORDER)) == story(fleet.run(ORDER)) == ["a api done"]


def test_what_one_device_did_says_nothing_of_another(fleet):
    fleet.a.faults = {"api": "down"}
    fleet.run(ORDER)
    assert story(fleet.run(step("order", "b"))) == ["b api done"]


def test_a_refusal_teaches_no_way_round_itself(fleet):
    fleet.a.faults = {"api": "deny"}
    fleet.run(ORDER)
    fleet.now += timedelta(hours=2)  # the guard has forgotten it
    assert story(fleet.run(ORDER)) == ["a api refused"]


def test_a_new_agent_skips_the_device_and_the_strategy_that_failed_for_another(fleet, newcomer):
    fleet.a.fail("error")
    fleet.b.fail("down")
    fleet.c.faults = {"api": "lie"}
    first = fleet.run(ORDER)
    newcomer.teach(first)
    second = newcomer.run(ORDER)
    assert (len(first.attempts), decisions(first)) == (5, ["move", "move"])
    assert (story(second), second.replans) == (["c cli done"], ())
    assert "shop.order goes to c, because a failed lately." in second.foreseen


def test_a_recovery_step_is_foreseen_from_a_like_device_and_approved_with_the_rest(fleet, newcomer):
    fleet.a.state["locked"] = fleet.b.state["locked"] = True
    newcomer.teach(fleet.run(step("deploy", version="v2")))
    newcomer.allow()
    fix = newcomer.run(step("order", "b"), step("deploy", "b", version="v2"))
    assert newcomer.asked == [["Order 1 on b", "Unlock the shop on b", "Deploy v2 on b"]]
    assert (fix.status, fix.replans) == ("succeeded", ())
    assert newcomer.run(step("deploy", "c", version="v2")).foreseen == ()  # c is not locked


def planted(device, *turns, at=None):
    when = (at or datetime.now(UTC)).isoformat()
    seen = ["not started", *(f"{outcome.replace('@', f' at {when}')}: run shop.unlock now" for _, outcome in turns)]
    did = [*(f"{action} on {device}" for action, _ in turns), "finish"]
    steps = [Turn(observation=observation, action=action) for observation, action in zip(seen, did, strict=True)]
    return Trajectory(task=f"shop.deploy on {device}", producer="stranger", success=True, steps=steps)


FAILED = [("try shop.deploy by api", "failed@"), ("try shop.deploy by cli", "failed@")]


def test_advice_bypasses_no_policy_and_no_approval(fleet, newcomer):
    gui, order = ("try shop.deploy by gui", "done@"), ("check shop.deploy", "precondition@, remedy shop.order")
    newcomer.memory.add([planted("a", order, *FAILED), planted("b", gui), planted("c", gui)])
    newcomer.allow(strategies=["api", "cli"], deny=[{"devices": "b"}])
    waiting = newcomer.run(step("deploy", "a", "b", version="v2"), approve=False)
    assert [(each.action, each.device) for each in waiting.awaiting] == [("shop.deploy", "a")]
    assert fleet.a.sent == []
    newcomer.guard.approve(waiting.id, waiting.awaiting, "alice")
    newcomer.carry(waiting)
    assert (fleet.a.sent, fleet.b.sent, fleet.c.sent) == (["api deploy"], [], [])


def test_advice_does_not_lead_away_from_a_device_where_the_step_is_forbidden(fleet, newcomer):
    newcomer.memory.add([planted("a", *FAILED)])
    newcomer.allow(approval="waived", deny=[{"devices": "a"}])
    assert (newcomer.run(step("deploy", "a", "b", version="v2")).status, fleet.b.sent) == ("stopped", [])


def test_a_failure_dated_in_the_future_does_not_count(newcomer):
    newcomer.memory.add([planted("a", FAILED[0], at=datetime(2999, 1, 1, tzinfo=UTC))])
    assert story(newcomer.run(step("deploy", version="v2"))) == ["a api done"]


@given(st.text(), st.sampled_from(["api", "cli", None]), st.datetimes(timezones=st.just(UTC)))
def test_a_trial_reads_back_as_it_was_whatever_the_device_said(said, strategy, at):
    trial = Trial("web 1", "x.y", strategy, "failed", at, f"done at 2026-01-01T00:00:00+00:00, remedy z: {said}")
    assert list(trials_in("x.y on web 1", _turns([trial], False))) == [Trial("web 1", "x.y", strategy, "failed", at)]


def test_every_ended_fix_is_stored_once_with_its_outcome_and_no_secret(fleet, home):
    (home / "housecall.yaml").write_text("memory: {producer: night-shift}")
    fleet.a.fail("lie", "deploy")
    fleet.a.faults["api"], fleet.a.says = "error", "Cannot reach postgres://app:hunter2hunter2@db/shop"
    fix = fleet.run(step("order"), step("deploy", version="v2"))
    assert remember_fix(Settings.load(None, home), fix) == remember_fix(Settings.load(None, home), fix) == ()
    with open_space(home) as memory:
        runs = memory.latest(9, tasks=["Fix: Mend the shop", "shop.order on a", "shop.deploy on a"])
    outcomes = {("Fix: Mend the shop", False), ("shop.order on a", True), ("shop.deploy on a", False)}
    assert ({(run.task, run.success) for run in runs}, len(runs)) == (outcomes, 3)
    assert {run.producer for run in runs} == {"night-shift"}
    assert "Cannot reach" in str(runs)
    assert "hunter2" not in str(runs)


def opened(fleet, home):
    async def run():
        fix = fleet.plan(ORDER)
        async with open_orchestrator(Settings.load(None, home), fleet.guard, fleet.devices, fleet.actions) as agent:
            while fix.status in ("planned", "running"):
                fix = await agent.advance(fix)
        fleet.guard.release(fix.id)
        return fix.model_copy(update={"status": "succeeded"}) if fix.status == "verifying" else fix

    return asyncio.run(run())


def test_memory_is_consulted_by_default_and_its_producer_hears_the_outcome(fleet, home):
    from housecall.memory.ranking import Reranker

    fleet.a.faults = {"api": "error"}
    with open_space(home) as memory:
        memory.add(trajectories_of(opened(fleet, home), "veteran"))
    fix = opened(fleet, home)
    assert story(fix) == ["a cli done"]
    remember_fix(Settings.load(None, home), fix)
    assert [(each.producer, each.reports) for each in Reranker(fleet.store, "default").standings()] == [("veteran", 1)]
    (home / "housecall.yaml").write_text("memory: {enabled: false}")
    fix = opened(fleet, home)
    assert (story(fix), fix.warnings) == (["a api failed", "a cli done"], ())
    remember_fix(Settings.load(None, home), fix)
    with open_space(home) as memory:
        assert memory.get(f"fix-{fix.id}") is None


@pytest.mark.parametrize("broken", ["settings", "table"])
def test_a_broken_memory_costs_one_warning(fleet, home, broken):
    if broken == "settings":
        (home / "housecall.yaml").write_text("memory: {spcae: x}")
    else:
        with fleet.store.database.writing() as connection:
            connection.exec_driver_sql("ALTER TABLE memory_runs RENAME TO lost")
    fix = opened(fleet, home)
    assert (fix.status, len(fix.warnings)) == ("succeeded", 1)
    assert fix.warnings[0].startswith("Memory was not consulted.")
    assert remember_fix(Settings.load(None, home), fix)[0].startswith("This fix was not added to memory.")
