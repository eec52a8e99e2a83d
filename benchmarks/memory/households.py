"""Produce on ALFWorld's training games, and consume on the others."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from random import Random

from benchmarks.memory import figures, learning, simulator
from benchmarks.memory.arms import consume, fill
from benchmarks.memory.game import TESTING, TRAINING, Game, games
from benchmarks.memory.producers import EXPERTS, MIXED, MOST_STEPS, Player
from housecall.memory import Memory, open_memory
from housecall.memory.ranking import KINDS
from housecall.ml import embedder

SEEDS = (0,)  # orders in which the consumer explores
CHECKED, QUICK_CHECKED = 30, 4  # games that are replayed on the simulator

Arms = dict[str, figures.Plays]


def measure(folder: Path, *, quick: bool, train: bool = False, checked: int | None = None) -> dict[str, object]:
    """With `train`, the shipped weights are made anew."""
    training, testing = games(folder, TRAINING), games(folder, TESTING)
    if not training or not testing:
        raise SystemExit(f"{folder} needs games in games/valid_train, and in games/valid_seen or games/valid_unseen.")
    with tempfile.TemporaryDirectory() as home:
        embedder.pull(Path(home))
        if train:
            with _filled(Path(home), "training", training, MIXED) as memory:
                learning.label(memory, training, MIXED)
                learning.save(learning.learn(memory))
        learned = learning.load()
        with _filled(Path(home), "mixed", training, MIXED) as memory:
            # The untrained ranking goes before any standings are installed: it is what a new user has.
            rankers = [learned["kept"]] if quick else ["untrained", *KINDS]
            settings = {"mixed": _arms(memory, testing, learned, rankers)}
        if not quick:  # among experts alone there is no wasteful advice to weed out
            with _filled(Path(home), "experts", training, EXPERTS) as memory:
                settings["experts"] = _arms(memory, testing, learned, [learned["kept"]])
    result: dict[str, object] = {"games": len(testing), "step_limit": MOST_STEPS}
    for arm in ("none", "bm25", "dense", "reranked"):
        summary = figures.summary(settings["mixed"][arm])
        result |= {f"{key}_{arm}": summary[key] for key in ("success", "within_15", "steps")}
    count = (QUICK_CHECKED if quick else CHECKED) if checked is None else checked
    result["simulator"] = _check(settings["mixed"], count)
    return result | {name: _compared(arms, learned["kept"]) for name, arms in settings.items()}


@contextmanager
def _filled(home: Path, space: str, training: list[Game], population: Sequence[Player]) -> Iterator[Memory]:
    print(f"{space}: producing", file=sys.stderr)
    with open_memory(home, space) as memory:
        memory.store.database.serve()
        fill(memory, training, population)
        yield memory


def _arms(memory: Memory, testing: list[Game], learned: dict, rankers: list[str]) -> Arms:
    arms = {}
    for arm in ("none", "bm25", "dense", *rankers):
        if arm in KINDS:
            learning.install(memory, learned, arm)
        arms[arm] = consume(memory, arm, testing, SEEDS)
        print(f"{memory.space}: {arm} {figures.summary(arms[arm])}", file=sys.stderr)
    return arms | {"reranked": arms[learned["kept"]]}


def _compared(arms: Arms, kept: str) -> dict[str, object]:
    gains = {f"over_{arm}": figures.difference(arms["reranked"], arms[arm]) for arm in ("none", "bm25", "dense")}
    return {"kept": kept, "arms": {arm: figures.summary(plays) for arm, plays in arms.items()}} | gains


def _check(arms: Arms, count: int) -> dict[str, int]:
    """Stops the benchmark at the first difference."""
    if count and not find_spec("alfworld"):
        print("alfworld is not installed (make bench-env), so nothing is replayed on it", file=sys.stderr)
        count = 0
    plays = [game[0] for game in arms["reranked"]]
    chosen = Random(0).sample(plays, min(count, len(plays)))
    print(f"replaying {len(chosen)} episodes on the simulator", file=sys.stderr)
    steps = sum(simulator.check(play.world.game, [turn.action for turn in play.turns]) for play in chosen)
    return {"episodes_agreeing": len(chosen), "steps": steps}
