"""Does an agent that is new to an estate fail less often when it has other agents' runs?

An estate has standing faults. Three agents each run some tasks on it, and a newcomer with no history runs others.
"""

import asyncio
import random
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.recovery.arms import ARMS
from benchmarks.recovery.episodes import Bench, bench
from benchmarks.recovery.scoring import Score
from benchmarks.recovery.tasks import TASKS, TWINS
from benchmarks.recovery.variants import SEED, Fault, Variant, some_strategies
from benchmarks.resampling import interval
from housecall.memory.library import open_space
from housecall.recovery.trajectories import trajectories_of

PRODUCERS, PRODUCED, CONSUMED = 3, 6, 4  # agents, and tasks for each estate
ESTATES, QUICK_ESTATES = 8, 2

Faults = tuple[Fault, ...]


def measure(quick: bool) -> dict:
    """For `benchmarks.memory`."""
    with bench() as running:
        result = asyncio.run(figures(running, SEED, quick))
    return {"recovery": result}


async def figures(running: Bench, seed: int, quick: bool) -> dict:
    rng, estates = random.Random(seed), QUICK_ESTATES if quick else ESTATES
    drawn = [(rng.sample(list(TASKS), PRODUCED + CONSUMED), _standing(rng), _standing(rng)) for _ in range(estates)]
    played = await asyncio.gather(*(_estate(running, *each) for each in drawn))
    alone, shared, moved_alone, moved_shared = map(list, zip(*played, strict=True))
    return {
        "estates": estates,
        "tasks": estates * CONSUMED,
        "same_faults": _compare(alone, shared, seed),
        "faults_have_moved": _compare(moved_alone, moved_shared, seed),
    }


async def _estate(running: Bench, tasks: list[str], faults: Faults, moved: Faults) -> list[list[Score]]:
    """The newcomer's scores, alone and with the others' runs: under their faults, and then under new ones."""

    async def newcomer(now: Faults, *, helped: bool) -> list[Score]:
        variants = [Variant(task, "standing", now) for task in tasks[PRODUCED:]]
        if not helped:
            return await running.play_all(variants, arm)
        with TemporaryDirectory() as home, open_space(Path(home)) as memory:
            for number, each in enumerate(await produced):
                memory.add(trajectories_of(each.fix, f"agent-{number % PRODUCERS}"))
            return await running.play_all(variants, arm, memory)

    arm = ARMS["housecall"]
    earlier = [Variant(task, "standing", faults) for task in tasks[:PRODUCED]]
    produced = asyncio.create_task(running.play_all(earlier, arm))
    return await asyncio.gather(*(newcomer(now, helped=helped) for now in (faults, moved) for helped in (False, True)))


def _standing(rng: random.Random) -> Faults:
    return tuple(fault for device in rng.sample(list(TWINS), 3) for fault in some_strategies(device, rng))


def _compare(alone: list[list[Score]], shared: list[list[Score]], seed: int) -> dict:
    """The interval resamples whole estates, since their tasks meet the same faults."""
    failed = np.array([[sum(one.failed_attempts for one in estate) for estate in arm] for arm in (alone, shared)])

    def cut(drawn: np.ndarray) -> np.ndarray:
        before, after = failed[:, drawn].sum(axis=2)
        return (before - after) / before.clip(1)

    without, helped = failed.sum(axis=1).tolist()
    scores = [[one for estate in arm for one in estate] for arm in (alone, shared)]
    return {
        "failed_attempts": {"alone": without, "shared": helped},
        "cut": round(1 - helped / without, 3) if without else None,
        "cut_95": np.round(interval(cut, len(alone), seed), 3).tolist(),
        "perfect_passes": dict(
            zip(("alone", "shared"), (sum(one.perfect for one in arm) for arm in scores), strict=True)
        ),
    }
