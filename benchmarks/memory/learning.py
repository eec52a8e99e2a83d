"""Label and train on the training games alone, and keep the weights for runs that have no time to."""

import json
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.memory.arms import fill
from benchmarks.memory.game import Game
from benchmarks.memory.playing import Branches
from benchmarks.memory.producers import Player
from housecall.memory.library import Memory
from housecall.memory.ranking import KINDS, label_by_branching, reset, train
from housecall.memory.ranking.features import LAYOUT
from housecall.memory.ranking.training import fit, split
from housecall.store.rankers import Tally

WEIGHTS = Path(__file__).with_name("weights.json")
FOLDS = 5
SEED = 100  # one run of each game is branched: a second would find the first one's labels in the runs' standings
POINTS = 6
RANKS = (1, 2, 3, 5, 7, 10, 12, 15, 17, 20)


def learn(memory: Memory) -> dict:
    """Each kind of ranker, the producers' standings, and which ranker `train` kept."""
    reset(memory)
    training = train(memory)
    print(training.reason, file=sys.stderr)
    fitting, _ = split(memory.store.rankers.outcomes(memory.space, LAYOUT))
    tallies = memory.store.rankers.producers(memory.space, datetime.now(UTC))
    rankers = {kind: fit(kind, fitting).model_dump(mode="json") for kind in KINDS}
    return {"kept": training.kind, "producers": tallies, "rankers": rankers}


def label(memory: Memory, games: Sequence[Game], population: Sequence[Player]) -> None:
    """A game's own runs are out of the memory while it is labelled, or a ranker would learn to look for the answer."""
    for fold in range(FOLDS):
        print(f"labelling fold {fold + 1} of {FOLDS}", file=sys.stderr)
        chosen = games[fold::FOLDS]
        for game in chosen:
            for player in population:
                memory.delete(game.id, producer=player.__name__)
        episodes = (Branches(memory, game, SEED) for game in chosen)
        label_by_branching(memory, episodes, points=POINTS, ranks=RANKS, seed=fold)
        fill(memory, chosen, population)


def install(memory: Memory, learned: dict, kind: str) -> None:
    now, store = datetime.now(UTC), memory.store.rankers
    tallies = {("producer", name): Tally(*tally) for name, tally in learned["producers"].items()}
    store.put_tallies(memory.space, tallies, now)
    if kind == "untrained":
        reset(memory)
    else:
        store.save(memory.space, json.dumps(learned["rankers"][kind]), now)


def load() -> dict:
    learned = json.loads(WEIGHTS.read_bytes())
    if any(ranker["layout"] != LAYOUT for ranker in learned["rankers"].values()):
        raise SystemExit("The shipped weights are for other features. Run with --train to make them again.")
    return learned


def save(learned: dict) -> None:
    WEIGHTS.write_text(json.dumps(learned) + "\n")
