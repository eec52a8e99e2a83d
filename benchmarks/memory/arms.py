"""The ways of choosing advice that are compared, and the memory that they choose from."""

from collections.abc import Iterable, Sequence
from functools import partial

from benchmarks.memory.game import Game
from benchmarks.memory.playing import CONSUMER, Play
from benchmarks.memory.producers import Player, produce
from housecall.core.trajectories import Hit, Situation
from housecall.memory import Memory
from housecall.memory.guide import Guide
from housecall.memory.index.scoring import Stage

STAGES: dict[str, Stage] = {"bm25": "lexical", "dense": "dense"}


def fill(memory: Memory, games: Iterable[Game], population: Sequence[Player]) -> None:
    added = memory.add(produce(game, player) for game in games for player in population)
    if added.rejected:
        raise SystemExit(f"The memory refused a run: {added.rejected[0].error}")


def first_stage(memory: Memory, stage: Stage, situation: Situation, limit: int) -> list[Hit]:
    """As many hits as the reranker gives, and like its own, one for each run."""
    best: dict[int, Hit] = {}
    for candidate in memory.candidates(situation, stage=stage):
        best.setdefault(candidate.run, candidate.hit())
    return list(best.values())[:limit]


def consume(memory: Memory, arm: str, games: Sequence[Game], seeds: Sequence[int]) -> list[list[Play]]:
    """For each game, a play with each seed. No outcome is reported, so no game learns from an earlier one."""
    search = partial(first_stage, memory, STAGES[arm]) if arm in STAGES else None

    def guide(game: Game) -> Guide | None:
        return None if arm == "none" else Guide(memory, game.task, CONSUMER, search=search)

    return [[Play(game, seed).to_end(guide(game)) for seed in seeds] for game in games]
