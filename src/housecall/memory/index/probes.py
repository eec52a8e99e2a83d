"""A situation as probes: each is one of its texts, to be compared with one field of the index."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from housecall.core.terms import damping
from housecall.core.trajectories import CONTEXT, Situation
from housecall.memory.index.segments import Field, Segment
from housecall.memory.index.vectors import Numbers, Pending, dots, scales_of
from housecall.memory.index.words import bag_of, is_telling, key_of, key_of_term, pieces_of

# Shares of a score. Only those of the texts that a situation has are counted.
TASK, GIST, OBSERVATION = 0.42, 0.04, 0.27
ACTIONS = (0.1, 0.05, 0.025, 0.015, 0.01)  # the last one first
EARLIER_OBSERVATION = 0.03
EMBEDDED_ACTIONS = 2  # those before weigh too little to be worth embedding

MOST_TERMS = 32  # of a long text, the rarest
EVERYDAY = 0.3  # the weight of a word that any task may have
NEW_NAME = 0.1  # and of one with digits that no run has
PIECE_COUNT = 0.5  # of a whole word's
REORDERED = 0.98  # the same words are not quite the same text: "copy a to b"

Begin = Callable[[str, Sequence[str]], Pending]  # to embed some texts of a field


class Overlap(NamedTuple):
    """For each distinct text of a field."""

    covered: Numbers  # how much of the probe is in it, rare words counting for more
    shared: Numbers  # how many telling words they share


@dataclass(frozen=True, eq=False)
class Probe:
    part: str  # of a Likeness
    field: str
    weight: float
    lag: int  # how many steps back its text lies
    key: int
    terms: Numbers
    rarities: Numbers
    telling: Numbers
    stakes: Numbers  # each term's share of the text, for judging relevance
    ceilings: Numbers  # BM25's factor for each term in the probe's own text
    mean_length: float
    pending: Pending | None = None  # the vectors of its field's probes
    row: int = 0  # its own among them

    @cached_property
    def vector(self) -> Numbers | None:
        return self.pending()[self.row] if self.pending else None

    def lexical(self, field: Field) -> Numbers:
        """BM25, as a share of what the very same text would get."""
        rows, counts, sizes = self._postings(field)
        damped = damping(field.lengths, self.mean_length)
        factors = np.minimum(counts / (counts + damped.take(rows)), np.repeat(self.ceilings, sizes))
        shares = REORDERED * self.rarities / (self.rarities @ self.ceilings)
        scores = np.bincount(rows, factors * np.repeat(shares, sizes), len(field.keys)).astype(np.float32)
        if (same := field.row_of(self.key)) is not None:
            scores[same] = 1
        return scores

    def dense(self, field: Field) -> Numbers | None:
        if self.vector is None or not len(field.vectors):
            return None
        cosines = dots(field.vectors, self.vector) * field.scales * scales_of(self.vector[None])
        return np.asarray(cosines.clip(0, 1))

    def overlap(self, field: Field) -> Overlap:
        rows, _, sizes = self._postings(field)
        return Overlap(
            *(np.bincount(rows, np.repeat(each, sizes), len(field.keys)) for each in (self.stakes, self.telling))
        )

    def _postings(self, field: Field) -> tuple[Numbers, Numbers, Numbers]:
        places = field.places_of(self.terms)
        starts, ends = (np.where(places < 0, 0, field.starts[places + step]) for step in (0, 1))
        spans = list(map(slice, starts.tolist(), ends.tolist()))
        rows = np.concatenate([field.rows[span] for span in spans], dtype=np.intp)
        counts = np.concatenate([field.counts[span] for span in spans], dtype=np.float32)
        return rows, np.maximum(counts, PIECE_COUNT), ends - starts


def probes_of(situation: Situation, segments: Sequence[Segment], begin: Begin | None) -> list[Probe]:
    """The task's comes first, and then the gist's."""
    recent = situation.recent[-CONTEXT:][::-1]
    wanted = [
        ("task", "tasks", TASK, 0, situation.task, True),
        ("task", "gists", GIST, 0, situation.task, False),
        ("observation", "observations", OBSERVATION, 0, situation.observation, True),
        *(("context", "observations", EARLIER_OBSERVATION, 1, each.observation, False) for each in recent[:1]),
        *(
            ("context", "actions", weight, lag, each.action, lag <= EMBEDDED_ACTIONS)
            for lag, (weight, each) in enumerate(zip(ACTIONS, recent, strict=False), 1)
        ),
    ]
    wanted = [each for each in wanted if each[4].strip()]
    batches: dict[str, list[str]] = {}
    for _, name, _, _, text, embedded in wanted:
        if embedded and any(len(each.fields[name].vectors) for each in segments):
            batches.setdefault(name, []).append(text)
    pending = {name: begin(name, texts) for name, texts in batches.items()} if begin else {}
    probes = []
    for part, name, weight, lag, text, embedded in wanted:
        fields = [each.fields[name] for each in segments]
        bag = _in_known_words(bag_of(text), fields) if name == "tasks" else bag_of(text)
        vector = (pending[name], batches[name].index(text)) if embedded and name in pending else (None, 0)
        probes.append(Probe(part, name, weight, lag, key_of(text), *_weighed(bag, fields), *vector))
    return probes


def _in_known_words(bag: Counter[str], fields: Sequence[Field]) -> Counter[str]:
    """A word that no task has gives way to the one or two that it is made of, if some task has those."""
    options = {term: [term, *pieces_of(term)] for term in bag}
    words = [word for each in options.values() for word in each]
    frequencies = _frequencies(np.fromiter(map(key_of_term, words), np.uint64), fields)
    known = set(compress(words, frequencies))
    found = Counter[str]()
    for term, count in bag.items():
        pieces = [] if term in known else [each for each in options[term] if each in known and is_telling(each)]
        found.update(dict.fromkeys(pieces[:2] or [term], count))
    return found


def _frequencies(terms: Numbers, fields: Sequence[Field]) -> Numbers:
    frequencies = np.zeros(len(terms))
    for field in fields:
        places = field.places_of(terms)
        frequencies[places >= 0] += field.frequencies[places[places >= 0]]
    return frequencies


def _weighed(bag: Counter[str], fields: Sequence[Field]) -> tuple[Numbers, Numbers, Numbers, Numbers, Numbers, float]:
    terms = np.fromiter(map(key_of_term, bag), np.uint64)
    telling = np.fromiter(map(is_telling, bag), np.float32)
    frequencies = _frequencies(terms, fields)
    texts = sum(len(each.uses) for each in fields)
    # A word that no run has counts as the rarest that one has. Else, with few runs, it would outweigh all the rest.
    rarities, worth = np.log1p(texts / np.maximum(frequencies, 1)), np.where(telling, 1, EVERYDAY)
    known = frequencies > 0
    # Flatter than in a score, or unknown words would decide alone. A new id or host's name says nothing either way.
    named = np.fromiter(map(str.isalpha, bag), bool) | (known & (telling > 0))
    stakes = np.sqrt(rarities) * worth * np.where(named, 1, NEW_NAME)
    rarities *= worth
    mean_length = max(sum(each.total_length for each in fields) / texts, 1)
    counts = np.fromiter(bag.values(), np.float32)
    ceilings = counts / (counts + damping(bag.total(), mean_length))
    # A long text keeps known and unknown words in their proportion: its ids and times must not crowd out the rest.
    chosen = np.concatenate(
        [
            np.flatnonzero(kind)[np.argsort(-rarities[kind], kind="stable")][: -(-MOST_TERMS * kind.sum() // len(bag))]
            for kind in (known, ~known)
        ]
    )
    return (
        terms[chosen],
        rarities[chosen].astype(np.float32),
        telling[chosen],
        stakes[chosen] / stakes[chosen].sum(),
        ceilings[chosen],
        mean_length,
    )
