"""Order a search's candidates, give out receipts for the hits, and take in how they ended."""

import hashlib
import logging
import secrets
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from statistics import fmean
from typing import Literal

import numpy as np
from pydantic import AwareDatetime, TypeAdapter

from housecall.core.errors import HousecallError, StoreError
from housecall.core.records import Record
from housecall.core.trajectories import Candidate, Hit, Situation
from housecall.memory.ranking.features import LAYOUT, NAMES, Matrix, describe, parties, standings_of
from housecall.memory.ranking.models import Ranker, Trained, Untrained
from housecall.memory.ranking.standing import MISLEADING, Standing, standing, trust
from housecall.memory.ranking.words import words
from housecall.store import Store
from housecall.store.rankers import Receipt

MOST_RECEIPTS = 1_000  # in one report
RUNS = 20  # that a ranker chooses from, by the best step of each. The best 20 steps are often those of a few runs.
WIDER = 200  # runs that are looked through when most of those are distrusted
DISTRUSTED = -0.25  # two failures and no success

Find = Callable[[int], Sequence[Candidate]]  # the first stage: the best step of each of so many runs

log = logging.getLogger(__name__)
_STANDINGS = [NAMES.index("producer_standing"), NAMES.index("run_standing")]


class Learned(Record):
    """The ranker in use."""

    kind: Literal["untrained", "linear", "lambdamart", "feedforward"] = "untrained"
    version: int = 0
    trained_at: AwareDatetime | None = None
    outcomes: int = 0  # that it was fitted on


class Reranker:
    def __init__(self, store: Store, space: str, clock: Callable[[], datetime] = lambda: datetime.now(UTC)) -> None:
        self._rankers, self._space, self.clock = store.rankers, space, clock

    def rerank(self, situation: Situation, find: Find, limit: int) -> list[Hit]:
        """One step of each run, best first, without those that are expected to do harm."""
        candidates, features = self.shortlist(situation, find, max(limit, RUNS))
        if not candidates:
            return []
        ranker = self.current()[1]
        merit = ranker.scores(features)
        says = np.array([_say(each) for each in features[:, _STANDINGS].tolist()])
        scores = merit * says
        helps = (says > 0) & (merit >= (ranker.floor if isinstance(ranker, Trained) else 0))
        best: dict[int, int] = {}
        for place in np.argsort(-scores, kind="stable").tolist():
            if helps[place] and len(best) < limit:
                best.setdefault(candidates[place].run, place)
        ids = self._issue([receipt_for(situation, candidates[place], features[place]) for place in best.values()])
        return [candidates[place].hit(float(scores[place]), id) for place, id in zip(best.values(), ids, strict=True)]

    def report(self, receipts: Sequence[str], score: float, consumer: str | None = None) -> int:
        """Says how many counted. A receipt counts once, and only for the consumer it was given to."""
        if not 0 <= score <= 1:
            raise HousecallError("A run's score must be from 0 to 1.")
        if len(receipts) > MOST_RECEIPTS:
            raise HousecallError(f"A report may quote {MOST_RECEIPTS:,} receipts at most.")
        return self._rankers.settle(self._space, set(receipts), 2 * score - 1, consumer, self.clock())

    def forget(self, producer: str) -> None:
        """Its standing, and the outcomes of its runs."""
        self._rankers.forget(self._space, producer)

    def standings(self) -> list[Standing]:
        """Best first."""
        tallies = self._rankers.producers(self._space, self.clock())
        found = [
            Standing(producer=name, reports=each.reports, standing=standing(each)) for name, each in tallies.items()
        ]
        return sorted(found, key=lambda each: (-each.standing, each.producer))

    def learned(self) -> Learned:
        saved = self._rankers.latest(self._space)
        if not saved or not isinstance(ranker := _loaded(saved.weights), Trained):
            return Learned()
        return Learned(
            kind=ranker.model.kind, version=saved.version, trained_at=saved.trained_at, outcomes=ranker.outcomes
        )

    def current(self) -> tuple[int, Ranker]:
        """The last version saved, and the ranker in use."""
        saved = self._rankers.latest(self._space)
        return (saved.version, _loaded(saved.weights)) if saved else (0, Untrained())

    def shortlist(self, situation: Situation, find: Find, runs: int = RUNS) -> tuple[Sequence[Candidate], Matrix]:
        """The candidates and their features. Many misleading runs must not keep a sound one off the list."""
        if not (candidates := find(runs)):
            return [], np.zeros((0, len(NAMES)), np.float32)
        tallies = self._rankers.tallies(self._space, parties(situation, candidates), self.clock())
        distrusted = sum(min(standings_of(each, tallies)) < DISTRUSTED for each in candidates)
        if len(candidates) >= runs and distrusted > runs / 2 and (wider := find(WIDER)):
            tallies = self._rankers.tallies(self._space, parties(situation, wider), self.clock())
            best = sorted(wider, key=lambda each: -each.score * _say(standings_of(each, tallies)))[:runs]
            candidates = [each.model_copy(update={"rank": rank}) for rank, each in enumerate(best)]
        return candidates, describe(situation, candidates, tallies)

    def _issue(self, receipts: list[Receipt]) -> list[str]:
        try:
            if receipts:
                self._rankers.issue(self._space, receipts, self.clock())
        except StoreError as error:  # a full disk is when advice is needed most
            log.warning("These hits have no receipts. %s", error)
            return [""] * len(receipts)
        return [each.id for each in receipts]


def _say(standings: Sequence[float]) -> float:
    """What a candidate's score is multiplied by, for its producer's and its run's standing. 0 withholds it."""
    return trust(fmean(standings)) if min(standings) > MISLEADING else 0.0


def receipt_for(situation: Situation, candidate: Candidate, features: Matrix) -> Receipt:
    # By its terms, so that a task with another number or word order is not held out from its twin.
    task = hashlib.sha256(" ".join(sorted(words(situation.task))).encode()).hexdigest()[:16]
    producer, row = candidate.sources[0].producer, features.astype("<f4").tobytes()
    return Receipt(secrets.token_hex(12), task, candidate.run, producer, situation.consumer, LAYOUT, row)


@lru_cache(maxsize=16)
def _loaded(weights: str) -> Ranker:
    try:
        ranker: Ranker = TypeAdapter(Ranker).validate_json(weights)
        if not isinstance(ranker, Trained) or ranker.layout == LAYOUT:
            ranker.scores(np.zeros((1, len(NAMES)), np.float32))
            return ranker
    except (ValueError, IndexError):
        pass
    log.warning("The memory's ranker is damaged or another release's, and is not used. Run `housecall memory train`.")
    return Untrained()
