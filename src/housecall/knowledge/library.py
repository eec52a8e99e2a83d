"""Search the stored documents: BM25, fused with embeddings where there are any."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from math import log
from pathlib import Path

import numpy as np

from housecall.core.documents import Document, Hit, Section
from housecall.core.globs import fits
from housecall.core.terms import damping, is_identifier, terms, terms_of, tokens
from housecall.knowledge import index
from housecall.knowledge.index import Numbers
from housecall.knowledge.relevance import Likeness
from housecall.knowledge.splitting import SEPARATOR
from housecall.ml.embedder import DIMENSIONS, Embedder
from housecall.store.knowledge import Knowledge

CACHE = Path("cache", "knowledge.npz")
CANDIDATES = 20  # from each ranking, beyond the number asked for
MOST_TERMS = 200  # of a question; a pasted stack trace says what it is about well before that
RARE_SHARE, RARE_COUNT = 0.05, 8  # an identifier in more passages than both is the name of the team's own system
SCOPE_BONUS = 1.15  # for a passage that is about the very service
_STORED = np.dtype("<f2")


@dataclass(frozen=True)
class Query:
    text: str
    services: Sequence[str] = ()  # documents that are only for others are left out; none leaves none out
    skills: Sequence[str] = ()
    strict: bool = False  # with no services or Skills named, leave out the documents that are for some


class Library:
    """The documents as they were when it was made."""

    def __init__(self, stored: Knowledge, home: Path, embedder: Embedder | None) -> None:
        self._stored, self._embedder = stored, embedder
        documents = stored.documents()
        self._index = index.current(home / CACHE, documents, stored.sections)
        self._copies: dict[str, list[Document]] = {}  # one text may be stored under several names
        for document in documents:
            self._copies.setdefault(document.digest, []).append(document)
        self._digests: list[str] = self._index.digests.tolist()
        self._firsts = np.cumsum([0, *self._index.sizes])

    def search(self, query: Query, limit: int) -> list[Hit]:
        """Best first, and only what is relevant."""
        words = {token: terms_of(token) for token in dict.fromkeys(tokens(query.text)[:MOST_TERMS]) if terms_of(token)}
        if not words or not self._digests:
            return []
        visible = [next((each for each in self._copies[key] if _applies(each, query)), None) for key in self._digests]
        allowed = np.repeat([each is not None for each in visible], self._index.sizes)
        lexical = self._bm25({term for each in words.values() for term in each}) * allowed
        cosines = self._cosines(query.text)
        rankings = [lexical] if cosines is None else [lexical, np.nan_to_num(cosines) * allowed]
        hits = []
        for number in sorted({int(each) for scores in rankings for each in _best(scores, limit + CANDIDATES)}):
            place = int(np.searchsorted(self._firsts, number, "right")) - 1
            document = visible[place]
            if document and (section := self._stored.section(document.id, number - int(self._firsts[place]))):
                cosine = None if cosines is None or np.isnan(cosines[number]) else float(cosines[number])
                hits += self._judged(query, words, document, section, lexical[number] / (lexical.max() or 1), cosine)
        hits.sort(key=lambda hit: (-hit.score, hit.document, hit.line))
        return hits[:limit]

    def _judged(
        self,
        query: Query,
        words: dict[str, tuple[str, ...]],
        document: Document,
        section: Section,
        lexical: float,
        cosine: float | None,
    ) -> list[Hit]:
        held = {*terms(section.heading), *terms(section.text)}
        asked = {term for each in words.values() for term in each}
        names = [each[0] for word, each in words.items() if is_identifier(word)]
        likeness = Likeness(
            covered=self._share(list(words.values()), held),
            titled=max(self._titled(heading, asked) for heading in section.heading.split(SEPARATOR)),
            lone=len(words) > 1 and sum(not held.isdisjoint(each) for each in words.values()) < 2,
            named=any(name in held and self._is_rare(name) for name in names),
            lacks_name=bool(names) and held.isdisjoint(names),
            quoted=_longest_run(_words(query.text)[:MOST_TERMS], _words(f"{section.heading} {section.text}")),
            cosine=cosine,
        )
        if not likeness.answers:
            return []
        by_words = (lexical + likeness.covered) / 2
        score = by_words if cosine is None else (by_words + 2 * max(cosine, 0)) / 3
        own = query.services and (document.services or any(held.issuperset(terms(each)) for each in query.services))
        return [
            Hit(
                document_id=document.id,
                document=document.name,
                score=round(score if own else score / SCOPE_BONUS, 4),
                matched=tuple(word for word, each in words.items() if each[0] in held),
                **section.model_dump(),
            )
        ]

    def _titled(self, heading: str, asked: set[str]) -> float:
        """One plain word, as in "Errors", is too little to say what a passage is about."""
        words = [each for token in tokens(heading) if (each := terms_of(token))]
        shared = {term for each in words for term in each} & asked
        return self._share(words, asked) if len(shared) > 1 else 0.0

    def _share(self, words: Sequence[tuple[str, ...]], held: set[str]) -> float:
        """How much of the words' weight is held. A compound is held whole, or as far as its parts are."""
        weights = [self._rarity(each[0]) for each in words]
        found = [each[0] in held or sum(part in held for part in each[1:]) / max(len(each) - 1, 2) for each in words]
        return float(np.dot(weights, found) / sum(weights))

    def _rarity(self, term: str) -> float:
        holders = len(self._index.postings(term)[0])
        return log(1 + (len(self._index.lengths) - holders + 0.5) / (holders + 0.5))

    def _is_rare(self, term: str) -> bool:
        return len(self._index.postings(term)[0]) <= max(RARE_COUNT, RARE_SHARE * len(self._index.lengths))

    def _bm25(self, asked: set[str]) -> Numbers:
        lengths = self._index.lengths
        damped = damping(lengths, max(lengths.mean(), 1))
        scores = np.zeros(len(lengths))
        for term in sorted(asked):
            passages, counts = self._index.postings(term)
            scores[passages] += self._rarity(term) * counts / (counts + damped[passages])
        return scores

    def _cosines(self, text: str) -> Numbers | None:
        """NaN for the passages that have not been embedded yet."""
        if self._embedder is None or self._vectors is None:
            return None
        return np.asarray(self._vectors @ self._embedder.embed([text])[0])

    @cached_property
    def _vectors(self) -> Numbers | None:
        if not self._embedder or not (stored := self._stored.vectors(self._embedder.name)):
            return None
        vectors = np.full((len(self._index.lengths), DIMENSIONS), np.nan, np.float32)
        for digest, start, end in zip(self._digests, self._firsts, self._firsts[1:], strict=False):
            if len(stored.get(digest, b"")) == (end - start) * DIMENSIONS * _STORED.itemsize:
                vectors[start:end] = np.frombuffer(stored[digest], _STORED).reshape(-1, DIMENSIONS)
        return vectors


def embed_missing(stored: Knowledge, embedder: Embedder, progress: Callable[[str], None]) -> int:
    """Each document is kept as it is done, so an interrupted run loses nothing. Says how many there were."""
    done = stored.embedded(embedder.name)
    waiting = [each for each in stored.documents() if each.id not in done]
    for count, document in enumerate(waiting, 1):
        progress(f"Embedding document {count:,} of {len(waiting):,}")
        texts = [f"{each.heading}\n{each.text}" for each in stored.sections([document.id]).get(document.id, [])]
        stored.put_vectors(document, embedder.name, embedder.embed(texts).astype(_STORED).tobytes())
    return len(waiting)


def _applies(document: Document, query: Query) -> bool:
    return all(
        not patterns or (not names and not query.strict) or any(fits(name, patterns) for name in names)
        for patterns, names in ((document.services, query.services), (document.skills, query.skills))
    )


def _words(text: str) -> list[str]:
    return [each[0] for token in tokens(text) if (each := terms_of(token))]


def _longest_run(one: Sequence[str], other: Sequence[str]) -> int:
    return SequenceMatcher(None, one, other, autojunk=False).find_longest_match().size


def _best(scores: Numbers, count: int) -> Numbers:
    some = np.flatnonzero(scores > 0)
    return some[np.argsort(-scores[some], kind="stable")[:count]]
