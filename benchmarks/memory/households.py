"""Produce on ALFWorld's training games, and consume on the others."""

import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from random import Random

from benchmarks.memory import figures, learning, simulator
from benchmarks.memory.arms import consume, fill
from benchmarks.memory.game import TESTING, TRAINING, Game, games
from benchmarks.memory.producers import EXPERTS, MIXED, MOST_STEPS
from housecall.memory import Memory, open_memory
from housecall.memory.ranking import KINDS
from housecall.ml import embedder

POPULATIONS = {"mixed": MIXED, "experts": EXPERTS}  # among experts alone there is no bad advice to weed out
SEEDS, QUICK_SEEDS = (0, 1, 2), (0,)  # orders in which the consumer explores
CHECKED, QUICK_CHECKED = 30, 4  # games that are replayed on the simulator

Arms = dict[str, figures.Plays]


def measure(folder: Path, *, quick: bool, train: bool = False, checked: int | None = None) -> dict[str, object]:
    """With `train`, the shipped weights are made anew."""
    training, testing = games(folder, TRAINING), games(folder, TESTING)
    if not training or not testing:
        raise SystemExit(f"{folder} needs games in games/valid_train, and in games/valid_seen or games/valid_unseen.")
    settings = {}
    with tempfile.TemporaryDirectory() as home:
        embedder.pull(Path(home))
        for name in ["mixed"] if quick else POPULATIONS:
            with open_memory(Path(home), name) as memory:
                memory.store.database.serve()
                print(f"{name}: producing", file=sys.stderr)
                fill(memory, training, POPULATIONS[name])
                if train:
                    learning.save(name, learning.learn(memory, training, POPULATIONS[name]))
                settings[name] = _arms(memory, testing, quick=quick)
    count = (QUICK_CHECKED if quick else CHECKED) if checked is None else checked
    result: dict[str, object] = {"games": len(testing), "step_limit": MOST_STEPS}
    for arm in ("none", "bm25", "dense", "reranked"):
        summary = figures.summary(settings["mixed"][arm])
        result |= {f"{key}_{arm}": summary[key] for key in ("success", "within_15", "steps")}
    result["simulator"] = _check(settings["mixed"], count)
    return result | {name: _compared(arms, learning.load(name)["kept"]) for name, arms in settings.items()}


def _arms(memory: Memory, testing: list[Game], *, quick: bool) -> Arms:
    learned, arms = learning.load(memory.space), {}
    rankers = [learned["kept"]] if quick else list(KINDS)
    # The untrained ranking goes before any standings are installed: it is what a new user has.
    for arm in dict.fromkeys(["none", "bm25", "dense", *([] if quick else ["untrained"]), *rankers]):
        print(f"{memory.space}: consuming with {arm}", file=sys.stderr)
        if arm in KINDS:
            learning.install(memory, learned, arm)
        arms[arm] = consume(memory, arm, testing, QUICK_SEEDS if quick else SEEDS)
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
