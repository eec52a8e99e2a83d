"""Labels for an environment that can be replayed: how much better a run ends with a chunk than without it."""

import secrets
from collections.abc import Iterable, Sequence
from numbers import Real
from random import Random
from typing import TYPE_CHECKING, Protocol

import numpy as np

from housecall.core.errors import HousecallError
from housecall.core.trajectories import Hit, Situation
from housecall.memory.ranking.reranker import receipt_for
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
    *,
    points: int = POINTS,
    ranks: Sequence[int] = RANKS,
    seed: int = 0,
) -> int:
    """Store outcomes for `housecall memory train`, an episode at a time. Says how many."""
    if points < 1 or not ranks or min(ranks) < 1:
        raise HousecallError("Branching needs at least one point and one rank, and ranks count from 1.")
    reranker, random, count = memory.reranker, Random(seed), 0
    for episode in episodes:
        situations = episode.situations()
        if not isinstance(situations, Sequence) or not all(isinstance(each, Situation) for each in situations):
            raise HousecallError("An episode's situations() must return a list of Situation.")
        chosen = sorted(random.sample(range(len(situations)), min(points, len(situations))))
        branches = [_branch(memory, episode, point, situations[point], ranks) for point in chosen]
        memory.store.rankers.record(memory.space, [each for each in branches if each], reranker.clock())
        count += sum(map(len, branches))
    return count


def _branch(
    memory: "Memory", episode: Replayable, point: int, situation: Situation, ranks: Sequence[int]
) -> list[Receipt]:
    situation = situation_of(situation)
    candidates, features = memory.reranker.shortlist(situation, lambda runs: memory.candidates(situation, 1, runs=runs))
    if not candidates:
        return []
    base, name = _checked(episode.score(point, None)), secrets.token_hex(8)
    return [
        receipt_for(situation, candidates[place], features[place])._replace(
            branch=name, utility=_checked(episode.score(point, candidates[place].hit())) - base
        )
        for place in sorted({min(rank, len(candidates)) - 1 for rank in ranks})
    ]


def _checked(score: object) -> float:
    if not isinstance(score, Real | np.bool_) or not 0 <= float(score) <= 1:
        raise HousecallError(f"An episode's score must be from 0 to 1, not {score!r:.40}.")
    return float(score)
