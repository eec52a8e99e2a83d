"""Labels for an environment that can be replayed: how much better a run ends with a chunk than without it."""

import secrets
from collections.abc import Iterable, Sequence
from random import Random
from typing import TYPE_CHECKING, Protocol

from housecall.core.errors import HousecallError
from housecall.core.trajectories import Hit, Situation
from housecall.memory.ranking.reranker import Reranker, receipt_for
from housecall.memory.rows import situation_of
from housecall.store.rankers import Receipt

if TYPE_CHECKING:
    from housecall.memory.library import Memory

RANKS = (1, 5, 10, 15, 20)  # spread over the first stage's list, so that a ranker sees poor chunks too
POINTS = 3


class Replayable(Protocol):
    """One task, with the agent that attempts it. Never production: every branch really runs."""

    def situations(self) -> Sequence[Situation]:
        """Run with no advice, and say where advice could have been given."""

    def score(self, point: int, advice: Hit | None) -> float:
        """Go back to that one of the situations, and run to the end with this advice. From 0 to 1."""


def label_by_branching(
    memory: "Memory",
    episodes: Iterable[Replayable],
    random: Random,
    *,
    points: int = POINTS,
    ranks: Sequence[int] = RANKS,
) -> int:
    """Store outcomes for `train`, an episode at a time. Says how many."""
    if points < 1 or not ranks or min(ranks) < 1:
        raise HousecallError("Branching needs at least one point and one rank, and ranks count from 1.")
    reranker, count = Reranker(memory.store, memory.space), 0
    for episode in episodes:
        situations = episode.situations()
        chosen = sorted(random.sample(range(len(situations)), min(points, len(situations))))
        branches = [_branch(memory, reranker, episode, point, situations[point], ranks) for point in chosen]
        memory.store.rankers.record(memory.space, [each for each in branches if each], reranker.clock())
        count += sum(map(len, branches))
    return count


def _branch(
    memory: "Memory", reranker: Reranker, episode: Replayable, point: int, situation: Situation, ranks: Sequence[int]
) -> list[Receipt]:
    situation = situation_of(situation)
    if not (candidates := memory.candidates(situation)):
        return []
    features = reranker.describe(situation, candidates)
    base, name = _checked(episode.score(point, None)), secrets.token_hex(8)
    return [
        receipt_for(situation, candidates[place], features[place])._replace(
            branch=name, utility=_checked(episode.score(point, candidates[place].hit())) - base
        )
        for place in sorted({min(rank, len(candidates)) - 1 for rank in ranks})
    ]


def _checked(score: float) -> float:
    if not 0 <= score <= 1:
        raise HousecallError(f"An episode's score must be from 0 to 1, not {score}.")
    return score
