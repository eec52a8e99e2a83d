"""The terms of a text, by which a question meets a passage."""

import re
from functools import lru_cache
from typing import Any

VERSION = 1  # of this analysis. An index that was built with another is built again.

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # scripts whose words are found by pairs of characters
_TOKEN = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+(?:[_.\-]+[^\W_{_UNSPACED}]+)*")
_ASCII_TOKEN = re.compile(r"[A-Za-z0-9]+(?:[_.\-]+[A-Za-z0-9]+)*")  # the same tokens in half the time
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+[a-z]*")
_IDENTIFIER = re.compile(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|^[A-Z]{6,}$|[a-z]{2}\.[a-z]{2}|^[A-Za-z]+-?\d{3,}$")
LONGEST_TOKEN = 80  # a longer one is a hash or an address

_COMMON = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can cannot could
    did do does doing don doesn each for from get gets getting got had has have having he her here his how i if in into
    is isn it its just keep keeps me more most much must my need no nor not now of on once one only or other our own
    please redacted s same she should so some such t than that the their them then there these they this those to too
    until us very want was way we were what when where whether which while who whom whose why will with won would you
    your""".split()  # noqa: SIM905
)
_ENDINGS = "ations ation ating ated ates ate ments ment ions ion ings ing ures ure ies ied ed es s".split()  # noqa: SIM905
SHORTEST_STEM = 3
SATURATION, LENGTH_EFFECT = 1.2, 0.75  # BM25's k1 and b, at their usual values


def tokens(text: str) -> list[str]:
    return (_ASCII_TOKEN if text.isascii() else _TOKEN).findall(text)


def terms(text: str) -> list[str]:
    return [term for token in tokens(text) for term in terms_of(token)]


@lru_cache(maxsize=200_000)
def terms_of(token: str) -> tuple[str, ...]:
    """A compound counts whole, and then by its parts: `max_connections` is found by itself and by "connection"."""
    if "\u3040" <= token[0] <= "\ud7af":
        return tuple(token[place : place + 2] for place in range(max(len(token) - 1, 1)))
    if len(token) > LONGEST_TOKEN:
        return ()
    parts = [part.casefold() for part in (_PART.findall(token) if token.isascii() else re.split(r"[_.\-]+", token))]
    words = tuple(_stem(part) for part in parts if part not in _COMMON)
    return (_stem("".join(parts)), *words) if len(parts) > 1 else words


def damping(length: Any, mean_length: float) -> Any:
    """BM25: a term that a text has `count` times weighs `count / (count + damping)`. `length` may be an array."""
    return SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * length / mean_length)


def is_identifier(token: str) -> bool:
    """A name from a machine, which means one thing wherever it stands."""
    return bool(_IDENTIFIER.search(token))


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    """Enough to join the forms of an English word. It need not give a word, only the same for each form."""
    if not word.isalpha() or word.endswith(("ss", "us")):
        return word
    ending = next((each for each in _ENDINGS if word.endswith(each) and len(word) - len(each) >= SHORTEST_STEM), "")
    stem = word.removesuffix(ending)
    doubled = len(stem) > SHORTEST_STEM and stem[-1] == stem[-2] and stem[-1] not in "sl"
    return stem[:-1] if doubled or (len(stem) > SHORTEST_STEM and stem[-1] in "ey") else stem
