"""Devices that lie, hang, refuse or half succeed, and a worker that dies."""

import subprocess
import sys
import threading
from datetime import timedelta

import pytest

from housecall.api import approving
from housecall.core.errors import HousecallError
from tests.guard.plant import ALL, WAIVED, apply_and_drop, deploy, drop, restart
from tests.servers.stand_in import Said

WORKER = """
import asyncio, sys
from housecall.core.config import Settings
from housecall.core.fixes import Change
from housecall.core.home import home
from housecall.devices.catalogue import load_actions
from housecall.devices.registry import read_devices
from housecall.guard.door import Guard
from housecall.guard.rules import policy_from
from housecall.store import open_store

settings = Settings.load(None, home())
with open_store(home()) as store:
    guard = Guard(store, read_devices(settings), load_actions(settings), policy_from(settings))
    asyncio.run(guard.attempt("f1", Change.model_validate_json(sys.argv[1]), "api", 0))
"""


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        (lambda apply: {"restarted": True}, "no_effect"),
        (lambda apply: Said("broken", 500), "failed"),
        (lambda apply: apply() or Said("broken", 500), "done"),
        (apply_and_drop, "done"),
    ],
)
def test_the_state_decides_and_not_the_answer(plant, fault, outcome):
    plant.configure(WAIVED)
    plant.faults = [fault]
    change = plant.prepare("f1", restart())
    assert plant.attempt("f1", change, "api", 0).outcome == outcome
    assert plant.attempt("f1", change, "api", 0).outcome == outcome
    assert plant.attempt("f1", change, "cli", 1).outcome == "done"
    assert (plant.starts(), len(plant.posts)) == (1, 1)


def test_crash_in_a_fix_the_target_restarts_drops_the_connection_and_goes_dark(plant):
    plant.configure(WAIVED, timeout="1s")
    plant.faults = [lambda apply: setattr(plant, "readable", False) or apply_and_drop(apply)]
    change = plant.prepare("f1", restart())
    lost = plant.attempt("f1", change, "api", 0)
    assert lost.outcome == "unknown"
    assert "outcome unknown" in lost.observed
    assert plant.attempt("f1", change, "cli", 1).outcome != "done"
    assert plant.recheck("f1", change).outcome == "unknown"
    plant.readable = True
    assert "is unknown" in plant.make("f1", restart("s1.moved", device="spare"), "cli", 2).observed
    assert plant.attempt("f1", change, "cli", 3).outcome == "done"
    assert [(each.strategy, each.outcome) for each in plant.store.guard.attempts("f1")] == [("api", "done")]
    assert plant.starts() == 1


@pytest.mark.parametrize("applied", [True, False])
def test_crash_in_a_fix_our_worker_is_killed_before_it_records_anything(plant, applied):
    plant.configure(ALL, approval_lasts="1h")
    plant.approve("f1", [change := plant.prepare("f1", restart())], "alice")
    arrived = threading.Event()
    plant.faults = [lambda apply: (applied and apply(), arrived.set(), plant.ended.wait())[0]]
    with subprocess.Popen([sys.executable, "-c", WORKER, change.model_dump_json()]) as worker:
        try:
            assert arrived.wait(120)
        finally:
            worker.kill()
    assert worker.returncode == -9
    assert [each.attempt for each in plant.store.guard.attempts("f1")] == [None]
    with pytest.raises(HousecallError, match="may still be under way"):
        approving.unlock("f1", by="bob")

    plant.ahead = timedelta(minutes=1)  # the next worker comes when nothing can land any more
    resumed = plant.attempt("f1", change, "api", 0)
    assert resumed.outcome == ("done" if applied else "failed")
    assert "outcome was unknown" in resumed.observed
    assert plant.starts() == applied
    assert plant.attempt("f1", change, "cli", 1).outcome == "done"
    assert (plant.starts(), len(plant.posts)) == (1, 1)


def test_a_request_that_hangs_and_lands_after_the_settling_time_is_waited_for(plant):
    plant.configure(WAIVED)
    queued = []

    def queue(apply):
        queued.append((plant.served + 4, apply))  # `settle` is over by the second reading
        raise ConnectionError

    plant.faults = [queue]
    plant.on_reading = lambda: queued and plant.served == queued[0][0] and queued[0][1]()
    assert plant.make("f1", restart()).outcome == "done"
    assert plant.starts() == 1


def test_a_hang_that_never_lands_lets_another_strategy_in(plant):
    plant.configure(WAIVED, timeout="1s")
    plant.faults = [lambda _: plant.ended.wait()]
    assert plant.make("f1", deploy()).outcome == "failed"
    assert plant.make("f1", deploy(), "cli", 1).outcome == "done"


def test_a_request_that_lands_after_it_was_given_up_is_not_made_again_by_a_retry(plant):
    plant.configure(WAIVED)
    held = []
    plant.faults = [held.append]
    assert plant.make("f1", restart()).outcome == "no_effect"
    held[0]()
    retry = plant.prepare("f1", restart("s1.retry"))
    for _ in range(2):  # the second time, as after a crash
        late = plant.attempt("f1", retry, None, 1)
        assert (late.outcome, late.strategy, late.step) == ("done", "api", "s1.retry")
    assert plant.starts() == 1


def test_what_is_half_done_is_repeated_only_if_that_is_harmless_or_it_was_put_back(plant):
    plant.configure(WAIVED)
    plant.faults = [lambda apply: apply() or setattr(plant, "up", False)]
    assert plant.make("f1", restart()).outcome == "partial"
    assert "half done" in plant.make("f1", restart("s1.retry"), "cli", 1).observed
    plant.up = True
    (plant.folder / "cart.starts").unlink()
    assert plant.make("f1", restart("s1.retry"), "api", 2).outcome == "done"
    assert len({each.headers["Idempotency-Key"] for each in plant.posts}) == 1

    plant.faults = [lambda _: (plant.folder / "cart.version").write_text("mixed")]
    assert plant.make("f1", deploy(step="s2"), number=3).outcome == "partial"
    retry = plant.prepare("f1", deploy(step="s2.retry"))
    assert retry.undo.arguments["version"] == "v2"
    assert plant.attempt("f1", retry, "cli", 4).outcome == "done"


@pytest.mark.parametrize(
    ("faults", "outcome", "then"),
    [
        ([lambda _: Said("no", 500)], "failed", "done"),
        ([None, lambda _: Said("no", 500)], "partial", "blocked"),
        ([drop], "unknown", "blocked"),
    ],
)
def test_the_first_of_several_calls_may_have_done_what_the_state_does_not_show(plant, faults, outcome, then):
    plant.configure(WAIVED, timeout="1s")
    plant.faults = list(faults)
    assert plant.make("f1", restart(action="shop.cycle")).outcome == outcome
    assert plant.make("f1", restart(action="shop.cycle"), "cli", 1).outcome == then


def test_an_unknown_outcome_keeps_its_lock_until_the_state_or_a_person_settles_it(plant):
    plant.configure(WAIVED)
    for fix, service in (("f1", "cart"), ("f2", "price")):
        plant.readable, plant.faults = True, [lambda apply: apply() or setattr(plant, "readable", False)]
        assert plant.make(fix, restart(service=service)).outcome == "unknown"
        plant.readable = True
        waiting = plant.prepare("f3", restart(service=service))
        plant.release(fix)
    plant.ahead = timedelta(days=2)
    assert "housecall policy unlock f2" in plant.attempt("f3", waiting, "api", 0).observed
    approving.unlock("f2", by="alice")
    assert plant.attempt("f3", waiting, "api", 0).outcome == "done"
    assert plant.make("f4", restart()).outcome == "done"  # its dry run found out what f1 had done
    assert plant.store.guard.attempts("f1")[0].outcome == "done"


def test_refusal_no_strategy_device_action_or_new_fix_is_a_way_round(plant):
    plant.configure(WAIVED)
    plant.faults = [lambda _: Said("not you", 403)]
    change = plant.prepare("f1", restart())
    assert plant.attempt("f1", change, "api", 0).outcome == "refused"
    for attempt in (
        plant.attempt("f1", change, "cli", 1),
        plant.make("f1", restart("s2", device="spare"), "cli", 2),
        plant.make("f1", restart("s3", action="shop.cycle"), "cli", 3),
    ):
        assert attempt.outcome == "blocked"
        assert "never gone round" in attempt.observed
    plant.release("f1")
    assert plant.attempt("f2", change, "cli", 0).outcome == "blocked"
    assert plant.starts() == 0
    again = plant.prepare("f2", restart())  # the right has been granted meanwhile
    assert again.strategies == ("api",)
    assert plant.attempt("f2", again, "api", 0).outcome == "done"
