"""The terms that a text is found by, and how much each says."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b

from housecall.core.terms import terms

READ_CHARACTERS = 1_500  # at each end of a text, where it says what it is and how it ended
GIST_ACTIONS = 20
GIST_CHARACTERS = 60  # of each action; any task finds its words somewhere in a long run's whole text
GIST_OPENING = 300
PIECE = 4  # letters: shorter ones are in all sorts of words
LONGEST_WORD = 16

# Tasks of every kind are worded with these. Rarity would show that, but only once the library is large.
_EVERYDAY = frozenset(
    terms(
        """add agent answer ask back bad best big call change check come create day do down end find first fix give go
        good help high issue know last let like list look low make many new next number off old out over part people
        place problem put question right run say see set short show simple small start take task tell thing time today
        try turn two under up use user work write wrong year"""
    )
)


def bag_of(text: str) -> Counter[str]:
    if len(text) > 2 * READ_CHARACTERS:
        text = f"{text[:READ_CHARACTERS]} {text[-READ_CHARACTERS:]}"
    return Counter(terms(text) or text.casefold().split())  # `do it` and `..` are all that some actions say


def pieces_of(term: str) -> list[str]:
    """The shorter words that one may begin or end with, longest first: `postgresql`, `desklamp`. Most are nonsense."""
    if not (term.isascii() and term.isalpha() and len(term) <= LONGEST_WORD):
        return []
    heads = [term[:size] for size in range(PIECE, len(term)) if size > PIECE or len(term) - size >= PIECE - 1]
    tails = [term[-size:] for size in range(PIECE, len(term) - PIECE + 1)]
    return sorted(heads + tails, key=len, reverse=True)


def is_telling(term: str) -> bool:
    return term not in _EVERYDAY and len(term) > 1 and not (term.isdigit() and len(term) < 3)


def gist_of(task: str, opening: str, actions: Sequence[str]) -> str:
    """What a run was about. A task such as "handle the alert" does not say."""
    return "\n".join([task, opening[:GIST_OPENING], *(each[:GIST_CHARACTERS] for each in actions[:GIST_ACTIONS])])


def key_of(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())


key_of_term = lru_cache(maxsize=200_000)(key_of)
