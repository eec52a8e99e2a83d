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
from benchmarks.memory.producers import EXPERTS, MIXED, MOST_STEPS, Player, produce
from housecall.memory.library import Memory, open_space
from housecall.memory.ranking import KINDS
from housecall.ml import embedder

SEEDS = (1,)  # orders in which the consumer explores: none that training or development used
QUICK_GAMES = 45
CHECKED, QUICK_CHECKED = 40, 2  # games that are replayed on the simulator
BASELINES = ("none", "bm25", "dense")
HEADLINE = (*BASELINES, "reranked")

Arms = dict[str, figures.Plays]


def measure(folder: Path, *, quick: bool, train: bool = False, checked: int | None = None) -> dict[str, object]:
    """With `train`, the shipped weights are made anew."""
    training, testing = games(folder, TRAINING), games(folder, TESTING)
    if not training or not testing:
        raise SystemExit(f"{folder} needs games in games/valid_train, and in games/valid_seen or games/valid_unseen.")
    if quick:
        testing = Random(0).sample(testing, min(QUICK_GAMES, len(testing)))
    with tempfile.TemporaryDirectory() as home:
        embedder.pull(Path(home))
        if train:
            with _filled(Path(home), "training", training, MIXED) as memory:
                learning.label(memory, training, MIXED)
                learning.save(learning.learn(memory))
        learned = learning.load()
        with _filled(Path(home), "mixed", training, MIXED) as memory:
            # The untrained ranking goes before any standings are installed: it is what a new user has.
            mixed = _arms(memory, testing, learned, ["untrained", *KINDS])
        # Unfavourable: among experts there is no wasteful advice to weed out, and the ranker was trained elsewhere.
        with _filled(Path(home), "experts", training, EXPERTS) as memory:
            experts = _arms(memory, testing, learned, [learned["kept"]])
    result: dict[str, object] = {"games": len(testing), "seeds": SEEDS, "step_limit": MOST_STEPS}
    summaries = {arm: figures.summary(mixed[arm]) for arm in HEADLINE}
    result |= {f"{key}_{arm}": summaries[arm][key] for key in figures.MEASURES for arm in HEADLINE}
    count = (QUICK_CHECKED if quick else CHECKED) if checked is None else checked
    result["simulator"] = _check(mixed, training, count)
    return result | {"kept": learned["kept"], "mixed": _compared(mixed), "experts": _compared(experts)}


@contextmanager
def _filled(home: Path, space: str, training: list[Game], population: Sequence[Player]) -> Iterator[Memory]:
    print(f"{space}: producing", file=sys.stderr)
    with open_space(home, space) as memory:
        memory.store.database.serve()
        fill(memory, training, population)
        yield memory


def _arms(memory: Memory, testing: list[Game], learned: dict, rankers: list[str]) -> Arms:
    arms = {}
    for arm in (*BASELINES, *rankers):
        if arm in KINDS:
            learning.install(memory, learned, arm)
        arms[arm] = consume(memory, arm, testing, SEEDS)
        print(f"{memory.space}: {arm} {figures.summary(arms[arm])}", file=sys.stderr)
    return arms | {"reranked": arms[learned["kept"]]}


def _compared(arms: Arms) -> dict[str, object]:
    gains = {f"over_{arm}": figures.difference(arms["reranked"], arms[arm]) for arm in BASELINES}
    described = {
        arm: figures.summary(plays) | {"steps_over_dense": figures.difference(plays, arms["dense"])["steps"]}
        for arm, plays in arms.items()
    }
    return {"arms": described} | gains


def _check(arms: Arms, training: list[Game], count: int) -> dict[str, int]:
    """Each headline arm's first play of some games, and each producer's of a few. Stops at the first difference."""
    if count and not find_spec("alfworld"):
        print("alfworld is not installed (make bench-env), so nothing is replayed on it", file=sys.stderr)
        count = 0
    plays = [[game[0] for game in each] for each in zip(*(arms[arm] for arm in HEADLINE), strict=True)]
    replays = [
        (each[0].world.game, [play.turns for play in each]) for each in Random(0).sample(plays, min(count, len(plays)))
    ]
    for game in Random(0).sample(training, min(len(replays) // 10, len(training))):
        replays.append((game, [produce(game, player).steps for player in MIXED]))
    print(f"replaying {len(replays)} games on the simulator", file=sys.stderr)
    episodes = steps = 0
    for game, runs in replays:
        distinct = dict.fromkeys(tuple(turn.action for turn in run) for run in runs)
        episodes, steps = episodes + len(distinct), steps + simulator.check(game, *distinct)
    return {"games_agreeing": len(replays), "episodes": episodes, "steps": steps}
