"""Texts as sets of terms, and how alike two sets are."""

from collections.abc import Iterable
from functools import lru_cache

from housecall.core.terms import terms

MOST_CHARACTERS = 1_000  # of a text. Its start says what it is about, and twenty candidates hold many.

Words = frozenset[str]


def words(text: str) -> Words:
    """Without bare numbers, which differ between two runs of the same thing."""
    return _words(text[:MOST_CHARACTERS])


@lru_cache(maxsize=8_192)
def _words(text: str) -> Words:
    return frozenset().union(*map(_piece, text.split()))


@lru_cache(maxsize=65_536)
def _piece(text: str) -> Words:
    """No term spans a space, and texts that are new are mostly made of pieces that are not."""
    return frozenset(ordered(text))


def ordered(text: str) -> list[str]:
    return [term for term in terms(text[:MOST_CHARACTERS]) if not term.isdigit()]


def together(texts: Iterable[str]) -> Words:
    return frozenset().union(*map(words, texts))


def jaccard(one: Words, other: Words) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0.0


def overlap(one: Words, other: Words) -> float:
    """The share of the first that is in the second."""
    return len(one & other) / len(one) if one else 0.0
