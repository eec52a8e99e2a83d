"""Does an agent that is new to an estate fail less often when it has other agents' runs?

An estate has standing faults. Three agents each run some tasks on it, and a newcomer with no history runs others.
"""

import random
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.recovery.arms import ARMS
from benchmarks.recovery.episodes import Bench
from benchmarks.recovery.scoring import Score
from benchmarks.recovery.tasks import TASKS, TWINS
from benchmarks.recovery.variants import Fault, Variant, some_strategies
from housecall.memory import open_memory
from housecall.recovery.trajectories import trajectories_of

PRODUCERS, PRODUCED, CONSUMED = 3, 6, 4  # agents, and tasks for each estate
RESAMPLES = 2000


async def figures(bench: Bench, seed: int, estates: int) -> dict:
    rng, arm = random.Random(seed), ARMS["housecall"]
    runs: dict[str, list[list[Score]]] = {name: [] for name in ("alone", "shared", "moved_alone", "moved_shared")}
    for _ in range(estates):
        tasks, faults, moved = rng.sample(list(TASKS), PRODUCED + CONSUMED), _standing(rng), _standing(rng)
        produced = await bench.play_all([Variant(task, "standing", faults) for task in tasks[:PRODUCED]], arm)
        with TemporaryDirectory() as home, open_memory(Path(home)) as memory:
            for number, each in enumerate(produced):
                memory.add(trajectories_of(each.fix, f"agent-{number % PRODUCERS}"))
            for prefix, now in (("", faults), ("moved_", moved)):
                variants = [Variant(task, "standing", now) for task in tasks[PRODUCED:]]
                runs[f"{prefix}alone"].append(await bench.play_all(variants, arm))
                runs[f"{prefix}shared"].append(await bench.play_all(variants, arm, memory))
    return {
        "estates": estates,
        "tasks": estates * CONSUMED,
        "same_faults": _compare(runs["alone"], runs["shared"], seed),
        "faults_have_moved": _compare(runs["moved_alone"], runs["moved_shared"], seed),
    }


def _standing(rng: random.Random) -> tuple[Fault, ...]:
    return tuple(fault for device in rng.sample(list(TWINS), 3) for fault in some_strategies(device, rng))


def _compare(alone: list[list[Score]], shared: list[list[Score]], seed: int) -> dict:
    """The interval resamples whole estates, since their tasks meet the same faults."""
    failed = np.array([[sum(one.failed_attempts for one in estate) for estate in arm] for arm in (alone, shared)])
    drawn = failed[:, np.random.default_rng(seed).integers(len(alone), size=(RESAMPLES, len(alone)))].sum(axis=2)
    without, helped = failed.sum(axis=1).tolist()
    scores = [[one for estate in arm for one in estate] for arm in (alone, shared)]
    return {
        "failed_attempts": {"alone": without, "shared": helped},
        "cut": round(1 - helped / without, 3) if without else None,
        "cut_95": np.quantile((drawn[0] - drawn[1]) / drawn[0].clip(1), [0.025, 0.975]).round(3).tolist(),
        "perfect_passes": dict(
            zip(("alone", "shared"), (sum(one.perfect for one in arm) for arm in scores), strict=True)
        ),
    }
