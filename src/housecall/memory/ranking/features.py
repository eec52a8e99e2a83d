"""What a ranker knows of a candidate: who made it, how long it is, how alike it is, and what it goes on to do."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import log, log1p
from statistics import median

import numpy as np
from numpy.typing import NDArray

from housecall.core.trajectories import CONTEXT, Candidate, Likeness, Situation, Turn
from housecall.memory.ranking.standing import standing
from housecall.memory.ranking.words import Words, jaccard, overlap, together, words
from housecall.store.rankers import Key, Tally

LAYOUT = 3  # stored with outcomes and weights. Raise it when a feature is added, removed, moved or redefined.
HISTORY = 30  # of a consumer's steps, that are counted and checked for repeats
_PARTS = ("goal", "state", "context", "text")
NAMES = (
    *("producer_standing", "producer_reports", "producers", "run_standing", "consumer_standing", "own_run"),
    *("first_score", "first_rank", "first_gap"),
    *("query_words", "query_step", "step_difference", "chunk_steps", "chunk_words"),
    *("run_length", "run_excess", "position", "remaining", "ends_run"),
    *(f"{part}_{measure}" for part in _PARTS for measure in ("tfidf", "embedding", "overlap", "jaccard")),
    *("task_match", "rare_goal_terms", "last_action", "same_progress", "further_along", "further_behind"),
    *("acts_on_goal", "acts_on_rare", "acts_on_pending", "first_on_pending", "sees_pending", "acts_on_other_goal"),
    *("acts_on_seen", "next_on_goal", "repeats_itself", "already_tried", "next_tried", "agreement"),
    *("key_on_rare", "key_on_seen", "key_agreement", "key_tried"),
)

Matrix = NDArray[np.float32]
_UNKNOWN = Tally()


def parties(situation: Situation, candidates: Sequence[Candidate]) -> set[Key]:
    """Whose standings the features need."""
    keys = {key for each in candidates for key in (("producer", each.sources[0].producer), ("run", str(each.run)))}
    return keys | {("consumer", situation.consumer)}


def standings_of(candidate: Candidate, tallies: Mapping[Key, Tally]) -> tuple[float, float]:
    """Its producer's and its run's."""
    producer = tallies.get(("producer", candidate.sources[0].producer), _UNKNOWN)
    return standing(producer), standing(tallies.get(("run", str(candidate.run)), _UNKNOWN))


def describe(situation: Situation, candidates: Sequence[Candidate], tallies: Mapping[Key, Tally]) -> Matrix:
    """A row for each candidate, and a column for each of NAMES."""
    query = _Query(situation, candidates)
    rows = [
        _parties(situation, each, tallies) | _sizes(query, each) | _likeness(query, each) | _doings(query, each)
        for each in candidates
    ]
    return np.array([[row[name] for name in NAMES] for row in rows], np.float32)


class _Query:
    """What all the candidates are compared with."""

    def __init__(self, situation: Situation, candidates: Sequence[Candidate]) -> None:
        recent = situation.recent[-CONTEXT:]
        self.step = min(len(situation.recent), HISTORY)
        self.goal, self.state, self.context = words(situation.task), words(situation.observation), _all(recent)
        self.actions = [words(turn.action) for turn in situation.recent[-HISTORY:]]
        self.done = self.goal & together(turn.action for turn in recent)
        self.pending = self.goal - self.done
        self.best = max(each.score for each in candidates)
        self.usual_length = median(each.length for each in candidates)
        self.count = len(candidates)
        self.proposed = Counter(words(each.steps[0].action) for each in candidates)
        self.keys = Counter(self.key_step(each)[1] for each in candidates)
        # A term of the goal that every candidate's has tells them apart no better than "the".
        having = Counter(term for each in candidates for term in words(each.task) & self.goal)
        self._rarity = {term: log((self.count + 1) / (having[term] + 0.5)) for term in sorted(self.goal)}

    def key_step(self, candidate: Candidate) -> tuple[int, Words]:
        """Its first action on a part of the goal that is still to do, and its place. No terms if there is none."""
        actions = enumerate(words(turn.action) for turn in candidate.steps)
        return next(((place, action) for place, action in actions if action & self.pending), (0, frozenset()))

    def rare(self, found: Words) -> float:
        """The share of the goal's terms that were found, weighted by their rarity."""
        whole = sum(self._rarity.values())
        return sum(weight for term, weight in self._rarity.items() if term in found) / whole if whole else 0.0


def _all(turns: Sequence[Turn]) -> Words:
    """Every action, but only the last observation: they are long, and slow to read."""
    return together([*(turn.action for turn in turns), *(turn.observation for turn in turns[-1:])])


def _parties(situation: Situation, candidate: Candidate, tallies: Mapping[Key, Tally]) -> dict[str, float]:
    producer = tallies.get(("producer", candidate.sources[0].producer), _UNKNOWN)
    names = {source.producer for source in candidate.sources}
    of_producer, of_run = standings_of(candidate, tallies)
    return {
        "producer_standing": of_producer,
        "producer_reports": producer.weight / (producer.weight + 10),  # levels off, or it would only tell the date
        "producers": log(len(names)),
        "run_standing": of_run,
        "consumer_standing": standing(tallies.get(("consumer", situation.consumer), _UNKNOWN)),
        "own_run": situation.consumer in names,
    }


def _sizes(query: _Query, candidate: Candidate) -> dict[str, float]:
    remaining = candidate.length - candidate.position
    return {
        "first_score": candidate.score,
        "first_rank": log1p(candidate.rank),
        "first_gap": query.best - candidate.score,
        "query_words": log1p(len(query.goal | query.state | query.context)),
        "query_step": log1p(query.step),
        "step_difference": abs(log1p(query.step) - log1p(min(candidate.position, HISTORY))),
        "chunk_steps": len(candidate.steps),
        "chunk_words": log1p(sum(turn.observation.count(" ") + turn.action.count(" ") + 2 for turn in candidate.steps)),
        "run_length": log(candidate.length),
        "run_excess": log(candidate.length / query.usual_length),
        "position": log1p(candidate.position),
        "remaining": log(remaining),
        "ends_run": remaining <= len(candidate.steps),
    }


def _likeness(query: _Query, candidate: Candidate) -> dict[str, float]:
    def parts(likeness: Likeness) -> tuple[float, ...]:
        three = (likeness.task, likeness.observation, likeness.context)
        return (*three, sum(three) / 3)

    ours = (query.goal, query.state, query.context)
    theirs = (words(candidate.task), words(candidate.steps[0].observation), _all(candidate.before))
    row = {"task_match": float(ours[0] == theirs[0]), "rare_goal_terms": query.rare(theirs[0])}
    for part, one, other, lexical, dense in zip(
        _PARTS,
        (*ours, ours[0].union(*ours)),
        (*theirs, theirs[0].union(*theirs)),
        parts(candidate.lexical),
        parts(candidate.dense or candidate.lexical),  # a ranker still works where the embedder is missing
        strict=True,
    ):
        row[f"{part}_tfidf"], row[f"{part}_embedding"] = lexical, dense
        row[f"{part}_overlap"], row[f"{part}_jaccard"] = overlap(one, other), jaccard(one, other)
    return row


def _doings(query: _Query, candidate: Candidate) -> dict[str, float]:
    """Likeness says that a run stood in the same place. These say whether it then went anywhere useful."""
    actions = [words(turn.action) for turn in candidate.steps]
    acted, goal = actions[0].union(*actions), words(candidate.task)
    earlier = [words(turn.action) for turn in candidate.before]
    done = goal & together(turn.action for turn in candidate.before)
    progress = overlap(goal, done) - overlap(query.goal, query.done)
    first, key = query.key_step(candidate)
    return {
        "last_action": jaccard(query.actions[-1], earlier[-1]) if query.actions and earlier else 0.0,
        "same_progress": query.done & goal == done & query.goal,
        "further_along": max(progress, 0),
        "further_behind": max(-progress, 0),
        "acts_on_goal": overlap(query.goal, acted),
        "acts_on_rare": query.rare(acted),
        "acts_on_pending": overlap(query.pending, acted),
        "first_on_pending": 1 / (1 + first) if key else 0.0,
        "sees_pending": overlap(query.pending, words(candidate.steps[:2][-1].observation)),
        "acts_on_other_goal": overlap(goal - query.goal, acted),
        "acts_on_seen": overlap(acted, query.state),
        "next_on_goal": overlap(actions[0], query.goal),
        "repeats_itself": 1 - len(set(actions)) / len(actions),
        "already_tried": sum(action in query.actions for action in actions) / len(actions),
        "next_tried": log1p(query.actions.count(actions[0])),
        "agreement": query.proposed[actions[0]] / query.count,
        "key_on_rare": query.rare(key),
        "key_on_seen": overlap(key, query.state),
        "key_agreement": log(query.keys[key]) if key else 0.0,
        "key_tried": log1p(sum(not key.isdisjoint(action) for action in query.actions)),
    }
