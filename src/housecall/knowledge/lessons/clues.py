"""Facts as a lesson sees them: how much each one tells, and its words without names or numbers."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from housecall.analysis.kubernetes.messages import says_why
from housecall.core.facts import Fact
from housecall.core.lessons import Clue

LEAST_STRENGTH = 0.3  # weaker facts are everyday noise
MOST_CLUES = 120
MOST_WORDS = 16  # from the end of a message, where an error gives its reason
FEWEST_WORDS = 2  # one word, such as `killed`, sets nothing apart

# These kinds take in whatever no narrower one does, so only the message tells one fault from another.
_OPEN = re.compile(
    r"log\..*|admission\.(refused|policy)|image\.pull|probe\.failing|scheduling\.reported|node\.starts|change\.recent"
    r"|runtime\.(crash|exits|setting|permission)|startup\.(init|error|hook|sandbox)"
    r"|storage\.(mount|unbound|provisioning)|workload\.(unready|event|job)"
)
_FILLER_TEXT = """
    the and for with from this that was were are has have had not but its into than then when while been being will
    would can could error errors err warn warning info debug fatal level msg message time timestamp severity reason
    recorded failed exception caused com org java http https jan feb mar apr may jun jul aug sep oct nov dec mon tue
    wed thu fri sat sun utc
"""
_FILLER = frozenset(_FILLER_TEXT.split())
# What the record of any release says. A lesson that was known by these would blame every later one.
_OF_ANY_CHANGE_TEXT = """
    deploy deployed deploying deployment release released releasing roll rolled rolling rollout out began started
    update updated upgrade upgraded version revision image tag build place new
"""
_OF_ANY_CHANGE = frozenset(_OF_ANY_CHANGE_TEXT.split())
_EVERYWHERE = frozenset({"nod", "pod", "servic", "container", "workload"})  # stems that any note may have
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TOKEN = re.compile(r"[\w-]+")

# How much a fact of full strength says about what is wrong.
MECHANISM, RESOURCE, OWN_ACCOUNT, UNUSUAL, SYMPTOM, FAINT, CHATTER = 1.0, 0.85, 0.75, 0.62, 0.55, 0.45, 0.25


class Names:
    """The components of one incident."""

    def __init__(self, components: Iterable[str]) -> None:
        self._by_name = {each.rpartition("/")[2].lower(): each for each in sorted(components, key=len, reverse=True)}

    def within(self, text: str) -> list[str]:
        """Those that a text names, also by way of a pod or a host such as `cart-7d9f`."""
        if whole := self._by_name.get(text.rpartition("/")[2].lower()):
            return [whole]
        return list(dict.fromkeys(filter(None, map(self.meant_by, _TOKEN.findall(text)))))

    def meant_by(self, token: str) -> str | None:
        parts = token.lower().split("-")[:12]
        starts = ("-".join(parts[:end]) for end in range(len(parts), 0, -1))
        return next((self._by_name[start] for start in starts if start in self._by_name), None)


def clues_of(facts: Sequence[Fact], names: Names) -> tuple[Clue, ...]:
    strong = [(index, fact) for index, fact in enumerate(facts) if fact.strength >= LEAST_STRENGTH]
    found = [clue_of(index, fact, names) for index, fact in strong[: 10 * MOST_CLUES]]
    return tuple(sorted(found, key=lambda clue: -telling(clue))[:MOST_CLUES])


def clue_of(index: int, fact: Fact, names: Names) -> Clue:
    values = {name: getattr(fact, name) for name in Clue.model_fields.keys() & Fact.model_fields.keys()}
    message = fact.details.get("line", fact.observed) if is_open(fact.kind) else ""
    if not fact.kind.startswith(("log.", "runtime.")) and not says_why(message):  # a program's one word may tell
        message = ""
    routine = _OF_ANY_CHANGE if fact.kind == "change.recent" else ()
    words = tuple(word for word in message_words(message, names) if word not in routine)
    return Clue(index=index, words=words, **values)


def message_words(message: str, names: Names) -> tuple[str, ...]:
    plain = [token for token in _TOKEN.findall(message) if not re.search(r"\d", token) and not names.meant_by(token)]
    return tuple(dict.fromkeys(words_of(" ".join(plain))))[-MOST_WORDS:]


def words_of(text: str) -> list[str]:
    return [word for word in map(str.lower, _WORD.findall(text)) if len(word) > 2 and word not in _FILLER]


def stems_said(note: str) -> set[str]:
    """The words of a note that could single out a fact."""
    return {stem(word) for word in words_of(note)} - _EVERYWHERE


def stem(word: str) -> str:
    return re.sub(r"(?<=\w{3})(ing|ed|es|s|e)$", "", word)


@lru_cache(maxsize=512)
def is_open(kind: str) -> bool:
    return bool(_OPEN.fullmatch(kind))


def telling(clue: Clue) -> float:
    return clue.strength * _worth(clue)


def is_distinctive(clue: Clue) -> bool:
    """Whether seeing it again is enough. Latency, CPU and their like come with faults of every sort."""
    if is_open(clue.kind):
        return len(clue.words) >= FEWEST_WORDS and _worth(clue) > CHATTER
    return _worth(clue) in (MECHANISM, OWN_ACCOUNT, UNUSUAL)


def _worth(clue: Clue) -> float:
    family = clue.kind.partition(".")[0]
    if family == "log":
        by_severity = {"error": UNUSUAL, "warn": FAINT, "info": CHATTER}
        worth = by_severity.get(clue.details.get("severity", ""), SYMPTOM)
        return min(worth, FAINT) if clue.kind in ("log.relayed", "log.standing", "log.named") else worth
    if clue.kind in ("metric.other", "metric.setting"):
        return UNUSUAL
    if clue.kind == "workload.odd":
        return OWN_ACCOUNT
    if family in ("metric", "trace", "change"):
        return {"origin": RESOURCE, "symptom": SYMPTOM}.get(clue.role, FAINT if family == "change" else CHATTER)
    if is_open(clue.kind):
        return FAINT if len(clue.words) < FEWEST_WORDS else RESOURCE if clue.role == "origin" else OWN_ACCOUNT
    return MECHANISM if clue.role == "origin" else SYMPTOM
