"""The two planners, on simulated devices."""

import asyncio
import random
from datetime import timedelta

import pytest

from housecall.api.fixing.endings import called_off
from housecall.core.undoing import changes_made, undo_steps
from housecall.recovery.chain import again
from housecall.recovery.orchestrator import MOST_REPLANS
from housecall.recovery.replanning import Revision
from housecall.recovery.strategies import Execute
from housecall.reports.fixes import news
from housecall.server.console.stages import stages
from tests.recovery.fleet import WAYS, decisions, fleet_fixture, step, story  # noqa: F401

DEPLOY = step("deploy", version="v2")
MOVABLE = step("deploy", "a", "b", version="v2")


@pytest.mark.parametrize(("fault", "outcome"), [("down", "unreachable"), ("error", "failed"), ("lie", "no_effect")])
def test_a_device_tries_its_other_strategies_and_the_orchestrator_never_hears(fleet, fault, outcome):
    fleet.a.faults = {"api": fault, "cli": "error"}
    fix = fleet.run(MOVABLE)
    assert story(fix) == [f"a api {outcome}", "a cli failed", "a gui done"]
    assert (fix.status, fix.replans, fleet.b.sent) == ("succeeded", (), [])


def test_a_step_that_is_not_needed_changes_nothing_and_asks_nobody(fleet):
    fleet.allow()
    fix = fleet.run(step("deploy", version="v1"))
    assert (fix.status, fix.done[0].changed, fleet.asked, fleet.a.sent) == ("succeeded", False, [], [])


def test_a_connection_that_has_just_proved_dead_is_not_hit_again_for_the_next_step(fleet):
    fleet.a.faults = {"api": "down"}
    fix = fleet.run(DEPLOY, step("order"))
    assert fleet.a.sent == ["api deploy", "cli deploy", "cli order"]
    assert "the API failed lately" in fix.foreseen[0]


def test_a_refusal_ends_the_fix_whatever_else_would_work(fleet):
    fleet.a.faults = {"api": "deny"}
    fix = fleet.run(MOVABLE)
    assert (fix.status, fleet.a.sent, fleet.b.sent) == ("stopped", ["api deploy"], [])
    assert "a refused it" in fix.reason
    assert fix.reason.endswith("Nothing was changed.")


def test_a_change_whose_answer_was_lost_is_not_made_twice(fleet):
    fleet.a.faults = {"api": "drop"}
    fix = fleet.run(step("order", "a", "b"))
    assert (fix.status, fleet.a.state["orders"], fleet.a.sent) == ("succeeded", 1, ["api order"])


def test_nothing_more_is_sent_while_an_outcome_is_unknown(fleet):
    fleet.a.faults = {"api": "dark"}
    fleet.hurry("shop.order")
    fix = fleet.run(step("order", "a", "b"))
    assert (fix.status, fleet.a.sent, fleet.b.sent) == ("stopped", ["api order"], [])
    assert "Outcome unknown" in fix.reason
    assert "Nothing was changed" not in fix.reason


@pytest.mark.parametrize(("fault", "sent"), [("dark", ["api order"]), ("lost", ["api order", "cli order"])])
def test_once_the_state_can_be_read_again_it_decides(fleet, fault, sent):
    fleet.a.faults = {"api": fault}
    fleet.on_sleep = lambda: setattr(fleet.a, "blind", len(fleet.slept) < 2)
    fleet.hurry("shop.order")
    fix = fleet.run(step("order"))
    assert (fix.status, fleet.a.state["orders"], fleet.a.sent) == ("succeeded", 1, sent)


def test_a_fault_that_passes_is_retried_after_a_pause(fleet):
    fleet.a.fail(["error"])
    fix = fleet.run(DEPLOY)
    assert (fix.status, decisions(fix), fleet.slept) == ("succeeded", ["retry"], [2])


def test_success_that_changes_nothing_is_not_retried(fleet):
    fleet.a.fail("lie")
    assert decisions(fleet.run(DEPLOY)) == ["stop"]


def test_what_no_device_can_do_stops_and_says_what_was_done(fleet):
    fleet.a.fail("error", "deploy")
    fleet.b.fail("down")
    fix = fleet.run(step("order"), MOVABLE, step("fetch", build="x"))
    assert decisions(fix) == ["move", "retry", "retry", "stop"]
    assert "It failed 4 times, on a and b." in fix.reason
    assert fix.reason.endswith("Done so far: Order 1 (a).")
    assert (fleet.a.state["orders"], fleet.a.state["cached"], fleet.c.sent) == (1, "none", [])


def test_a_step_goes_back_to_a_device_that_has_recovered(fleet):
    fleet.a.fail(["error"])
    fleet.b.fail("lie")
    fix = fleet.run(MOVABLE)
    assert (decisions(fix), story(fix)[-1]) == (["move", "retry"], "a api done")


def test_results_are_passed_forward_from_wherever_a_step_ran(fleet):
    fleet.a.fail("down")
    fleet.b.state["version"] = "v7"
    fix = fleet.run(step("look", "a", "b"), step("fetch", "c", build="{steps.look.version}-of-{steps.look.device}"))
    assert (fix.status, fleet.c.state["cached"]) == ("succeeded", "v7-of-b")


def test_a_result_that_looks_like_a_reference_stays_text(fleet):
    fleet.a.state["version"] = "{steps.look.device}"
    fleet.run(step("look"), step("fetch", build="x{steps.look.version}"))
    assert fleet.a.state["cached"] == "x{steps.look.device}"


@pytest.mark.parametrize(
    "follower",
    [step("deploy", "{steps.fetch.device}", version="v2"), step("deploy", "a", "b", version="{steps.fetch.build}")],
)
def test_later_steps_that_depend_on_the_place_follow_and_others_stay(fleet, follower):
    fleet.a.fail("error", "fetch")
    fix = fleet.run(step("fetch", "a", "b", build="v2"), follower, step("order", "a", "b"))
    assert [each.change.device for each in fix.done] == ["b", "b", "a"]
    assert decisions(fix) == ["move"]


def test_a_follower_that_fails_takes_its_repeatable_leader_along(fleet):
    fleet.a.fail("error", "deploy")
    fix = fleet.run(step("fetch", "a", "b", build="v2"), step("deploy", "{steps.fetch.device}", version="v2"))
    assert (fix.status, fleet.b.sent) == ("succeeded", ["api fetch", "api deploy"])


def test_a_leader_that_may_not_be_repeated_holds_its_follower_in_place(fleet):
    fleet.a.fail("error", "deploy")
    fix = fleet.run(step("order", "a", "b"), step("deploy", "{steps.order.device}", version="v2"))
    assert (fix.status, fleet.b.sent, fleet.a.state["orders"]) == ("stopped", [], 1)


def test_an_unmet_precondition_gets_its_remedy(fleet):
    fleet.a.state["locked"] = True
    fix = fleet.run(MOVABLE)
    assert (fix.status, decisions(fix), fleet.a.sent) == ("succeeded", ["recover"], ["api unlock", "api deploy"])


def test_a_remedy_that_fails_is_left_behind_with_its_device(fleet):
    fleet.a.state["locked"] = True
    fleet.a.fail("error")
    fix = fleet.run(MOVABLE)
    assert (decisions(fix), fleet.b.sent) == (["recover", "move"], ["api deploy"])


def test_no_remedy_is_applied_for_a_step_that_is_forbidden(fleet):
    fleet.allow(approval="waived", deny=[{"actions": "shop.deploy"}])
    fleet.a.state["locked"] = True
    assert (fleet.run(DEPLOY).status, fleet.a.sent) == ("stopped", [])


def test_a_half_done_change_is_undone_and_made_another_way(fleet):
    fleet.a.faults = {"api": ["half"]}
    fix = fleet.run(MOVABLE)
    assert [each.change.summary for each in fix.done] == ["Deploy v1", "Deploy v2"]
    assert (story(fix)[-1], fleet.a.state["healthy"], fleet.b.sent) == ("a cli done", True, [])
    assert fix.replans == ()
    shown = [(stage.change.summary, stage.attempts[-1].outcome) for stage in stages(fix, ())]
    assert shown == [("Deploy v2", "partial"), ("Deploy v1", "done"), ("Deploy v2", "done")]


@pytest.mark.parametrize("others", [("b",), ()])
def test_a_change_that_always_breaks_halfway_is_put_back_before_it_moves_or_stops(fleet, others):
    fleet.a.breaks_on = "v2"
    fix = fleet.run(step("deploy", "a", *others, version="v2"))
    halves = [each for each in story(fix) if "partial" in each]
    assert halves == ["a api partial", "a cli partial", "a gui partial"]
    assert (fleet.a.state["version"], fleet.a.state["healthy"]) == ("v1", True)
    assert decisions(fix) == (["move"] if others else ["stop"])
    assert fleet.b.state["version"] == "v2" if others else fix.reason.endswith("Nothing is left changed.")


def test_a_diagnosis_s_fix_that_stays_half_done_does_not_put_the_fault_back_unasked(fleet):
    fleet.actions = fleet.actions | {
        "shop.deploy": fleet.actions["shop.deploy"].model_copy(update={"repeatable": True})
    }
    fleet.a.breaks_on = "v2"
    fix = fleet.carry(fleet.plan(DEPLOY).model_copy(update={"run_id": "r1"}))
    assert (fix.status, len(fleet.a.sent), fleet.a.state["version"]) == ("stopped", 3, "v2")
    assert [each.arguments for each in undo_steps(fix)] == [{"version": "v1"}]


def test_a_half_done_change_with_no_undo_stops_and_says_so(fleet):
    fleet.a.fail("half")
    fix = fleet.run(step("fetch", "a", "b", build="v2"))
    assert (len(fleet.a.sent), fleet.b.sent, decisions(fix)) == (3, [], ["stop"])
    assert "half-done change is still there" in fix.reason


def test_every_step_that_can_leaves_an_unreachable_device_in_one_replan(fleet):
    fleet.a.fail("down")
    fix = fleet.run(step("order", "a", "b"), step("fetch", "a", "c", build="x"), MOVABLE)
    assert (decisions(fix), [each.change.device for each in fix.done]) == (["move"], ["b", "c", "b"])


def test_a_half_done_change_that_cannot_be_undone_is_not_left_for_another_device(fleet):
    fleet.a.fail("error")
    fleet.a.faults["api"] = ["half", "error", "error", "error"]
    fix = fleet.run(MOVABLE)
    assert (fix.status, fleet.b.sent) == ("stopped", [])
    assert "half-done change on a is still there" in fix.reason
    assert "Nothing was changed" not in fix.reason


def test_a_repeatable_change_that_is_half_done_is_finished_on_its_device(fleet):
    fleet.a.faults = {"api": "half"}
    fix = fleet.run(step("fetch", build="v2"))
    assert (story(fix), fix.replans) == (["a api partial", "a cli done"], ())


def test_one_approval_covers_all_that_is_known_and_a_retry(fleet):
    fleet.allow()
    fleet.b.fail(["error"])
    fleet.run(step("look"), step("order", "c"), step("fetch", "b", build="{steps.look.version}"), DEPLOY)
    assert fleet.asked == [["Order 1 on c", "Fetch v1 on b", "Deploy v2 on a"]]
    assert fleet.a.state["version"] == "v2"


def test_a_replan_beyond_the_approval_asks_again_and_so_does_a_late_result(fleet):
    fleet.allow()
    fleet.a.fail("error")
    fleet.run(step("order", "a", "b"), step("fetch", "c", build="n{steps.order.number}"))
    assert fleet.asked == [["Order 1 on a"], ["Order 1 on b"], ["Fetch n1 on c"]]


def test_a_fix_waits_unchanged_until_it_is_denied(fleet):
    fleet.allow()
    waiting = fleet.run(MOVABLE, approve=False)
    assert asyncio.run(fleet.orchestrator().advance(waiting)) is waiting
    fleet.guard.deny(waiting.id, "alice", "not tonight")
    fix = fleet.carry(waiting)
    assert (fix.status, fleet.a.sent, fleet.b.sent) == ("stopped", [], [])
    assert "not tonight" in fix.reason


def test_an_approval_that_runs_out_between_steps_is_asked_for_again(fleet):
    fleet.allow()
    fleet.a.fail(["error"])
    fleet.on_sleep = lambda: setattr(fleet, "now", fleet.now + timedelta(hours=1))
    assert (fleet.run(DEPLOY).status, len(fleet.asked)) == ("succeeded", 2)


def test_a_plan_that_may_not_be_finished_is_not_begun(fleet):
    fleet.allow(approval="waived", deny=[{"devices": "b"}])
    fix = fleet.run(step("order"), step("deploy", "b", version="v2"))
    assert (fix.status, fleet.a.sent) == ("stopped", [])
    assert "A later step may not be done (Deploy v2)" in fix.reason


def test_the_dry_run_shows_what_can_be_known_and_sends_nothing(fleet):
    late = step("fetch", id="late", build="{steps.order.number}")
    fix = fleet.plan(step("look"), step("deploy", "b", version="{steps.look.version}.1"), step("order"), late)
    preview = asyncio.run(fleet.orchestrator().preview(fix))
    summaries = [each.change and each.change.summary for each in preview.steps]
    assert summaries == ["Read the version", "Deploy v1.1", "Order 1", None]
    assert fleet.a.sent == fleet.b.sent == []


class Stubborn:
    async def decide(self, fix, change):
        return Execute("api")

    async def replan(self, fix, event):
        return Revision("retry", "Again.", (again(fix, event.step, ""), *fix.remaining[1:]))


def test_no_planner_can_make_a_fix_loop_or_go_round_a_refusal(fleet):
    fleet.a.fail("down")
    assert len(fleet.run(DEPLOY, replanner=Stubborn()).replans) == MOST_REPLANS + 1
    fleet.b.fail("deny")
    fleet.run(step("order", "b"), planner=Stubborn(), replanner=Stubborn())
    assert fleet.b.sent == ["api order"]


@pytest.mark.parametrize("seed", range(6))
def test_whatever_fails_and_wherever_the_worker_dies_a_fix_ends_safely(fleet, seed):
    chance = random.Random(seed)
    for machine in fleet.machines.values():
        faults = [None, None, "down", "error", "lie", "half", "drop", "deny"]
        machine.faults = {way: chance.choices(faults[: 7 + (seed % 3 == 0)], k=chance.randrange(5)) for way in WAYS}
        machine.state["locked"] = chance.random() < 0.3
    began = {name: dict(each.state) for name, each in fleet.machines.items()}
    fix = fleet.run(step("order", "a", "b"), step("deploy", "b", "c", version="v2"), twice=True)
    orders = sum(each.state["orders"] for each in fleet.machines.values())
    deployed = [name for name, each in fleet.machines.items() if each.state["version"] == "v2"]
    assert orders <= 1
    assert set(deployed) in ({"b"}, {"c"}, set())
    assert sorted(str(each) for stage in stages(fix, ()) for each in stage.attempts) == sorted(map(str, fix.attempts))
    changed = {
        (name, target)
        for name, each in fleet.machines.items()
        for target, reading in {"orders": "orders", "shop": "version", "lock": "locked"}.items()
        if each.state[reading] != began[name][reading]
    }
    assert changed <= {(each.device, each.target) for each in changes_made(fix)}
    assert all(each.arguments == {"version": "v1"} for each in undo_steps(fix))
    assert "refused" not in [each.outcome for each in fix.attempts[:-1]]
    assert (orders, len(deployed)) == (1, 1) if fix.status == "succeeded" else fix.reason


def test_a_half_done_change_is_owned_up_to_while_its_undo_waits_for_an_approval(fleet):
    fleet.allow()
    fleet.a.faults = {"api": ["half"]}
    asked = fleet.run(DEPLOY, approve=False)
    fleet.guard.approve(asked.id, asked.awaiting, "alice")
    waiting = fleet.carry(asked, approve=False)
    assert (waiting.awaiting[0].summary, fleet.a.state["healthy"]) == ("Deploy v1", False)
    assert news(asked, waiting)[-1].startswith("The last attempt left its change half done")
    assert called_off(waiting, "bo").reason == "Cancelled by bo. This may be half done: Deploy v2 (a)."
    fleet.guard.deny(waiting.id, "alice")
    assert [each.arguments for each in undo_steps(fleet.carry(waiting))] == [{"version": "v1"}]


@pytest.mark.parametrize(
    "faults",
    [
        {"api": ["half", None, *["lie"] * 9], "cli": ["half", *["lie"] * 9], "gui": "lie"},
        {"api": ["half", "half", *["lie"] * 9], "cli": "lie", "gui": "lie"},
    ],
    ids=["half done again after an undo", "the undo is half done too"],
)
def test_the_undo_that_is_offered_leads_back_to_how_things_were(fleet, faults):
    fleet.a.faults = faults
    fix = fleet.run(DEPLOY)
    assert (fix.status, fleet.a.state["healthy"]) == ("stopped", False)
    assert [each.arguments for each in undo_steps(fix)] == [{"version": "v1"}]
