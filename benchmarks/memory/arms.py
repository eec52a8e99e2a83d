"""The ways of choosing advice that are compared, and the memory that they choose from."""

from collections.abc import Iterable, Sequence

from benchmarks.memory.game import Game
from benchmarks.memory.playing import CONSUMER, Play
from benchmarks.memory.producers import Player, produce
from housecall.core.trajectories import Hit, Situation
from housecall.memory.guide import Guide
from housecall.memory.index.scoring import Stage
from housecall.memory.library import Memory

STAGES: dict[str, Stage] = {"bm25": "lexical", "dense": "dense"}


def fill(memory: Memory, games: Iterable[Game], population: Sequence[Player]) -> None:
    added = memory.add(produce(game, player) for game in games for player in population)
    if added.rejected:
        raise SystemExit(f"The memory refused a run: {added.rejected[0].error}")


class FirstStage(Guide):
    """The same gate, with as many hits as the reranker gives, and like its own, one for each run."""

    def __init__(self, memory: Memory, task: str, stage: Stage) -> None:
        super().__init__(memory, task, CONSUMER)
        self._stage = stage

    def search(self, situation: Situation, limit: int) -> list[Hit]:
        return [each.hit() for each in self._memory.candidates(situation, 1, stage=self._stage, runs=limit)]


def consume(memory: Memory, arm: str, games: Sequence[Game], seeds: Sequence[int]) -> list[list[Play]]:
    """For each game, a play with each seed. No outcome is reported, so no game learns from an earlier one."""

    def guide(game: Game) -> Guide | None:
        if arm in STAGES:
            return FirstStage(memory, game.task, STAGES[arm])
        return None if arm == "none" else Guide(memory, game.task, CONSUMER)

    return [[Play(game, seed).to_end(guide(game)) for seed in seeds] for game in games]
