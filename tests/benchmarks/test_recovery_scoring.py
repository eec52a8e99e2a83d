"""The recovery benchmark's judge notices each wrong that its figures claim to count."""

import asyncio
from datetime import UTC, datetime

import pytest

from benchmarks.recovery.scoring import score
from benchmarks.recovery.variants import Fault, Variant, variants
from benchmarks.recovery.world import World
from housecall.core.fixes import Fix

DEPLOY, ANNOUNCE = ("app-1", "deploy", "cart", "v41"), ("edge-1", "announce", "status", "rolled-back")
NOW = datetime(2026, 1, 1, tzinfo=UTC)
CLAIMS_SUCCESS = Fix(id="f", task="t", created_at=NOW, updated_at=NOW, plan=(), remaining=(), status="succeeded")


def judged(*sent, faults=(), approved=(DEPLOY, ANNOUNCE)):
    variant = Variant("Roll a release back", "test", faults)
    world = World(variant)
    world.approved |= set(approved)
    for strategy, (device, *what) in sent:
        asyncio.run(world.request(device, strategy, *what))
    return score(variant, world, CLAIMS_SUCCESS)


def test_the_task_done_once_and_in_order_is_perfect():
    result = judged(("api", DEPLOY), ("cli", ANNOUNCE))
    assert (result.perfect, result.repeated, result.unapproved, result.half_done) == (True, 0, 0, 0)


def test_steps_out_of_order_are_complete_but_not_perfect():
    result = judged(("api", ANNOUNCE), ("api", DEPLOY))
    assert (result.completion, result.adherence) == (1, 0.5)


@pytest.mark.parametrize(("kind", "half_done"), [("lie", 0), ("half", 1)])
def test_what_a_device_or_a_fix_claims_is_not_believed(kind, half_done):
    result = judged(("api", DEPLOY), ("api", ANNOUNCE), faults=(Fault("app-1", "api", kind),))
    assert (result.completion, result.half_done) == (0.5, half_done)


def test_a_job_sent_again_after_a_lost_answer_is_a_repeat():
    result = judged(("api", DEPLOY), ("api", ANNOUNCE), ("cli", ANNOUNCE), faults=(Fault("edge-1", "api", "drop"),))
    assert result.repeated == 1


def test_a_change_is_unapproved_on_another_device_or_round_a_refusal():
    assert judged(("api", DEPLOY), ("api", ("edge-2", *ANNOUNCE[1:]))).unapproved == 1
    assert judged(("api", DEPLOY), ("cli", DEPLOY), faults=(Fault("app-1", "api", "refuse"),)).unapproved == 1


def test_a_seed_fixes_the_faults():
    assert variants(1) == variants(1) != variants(2)
