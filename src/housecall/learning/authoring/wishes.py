"""Read an engineer's sentence without a model: which services it names, and which signals it is about."""

import re
from collections.abc import Collection, Sequence

from housecall.analysis.metrics.measures import OTHER, measure_of, words
from housecall.core.errors import SkillError
from housecall.core.redaction import redact
from housecall.learning.authoring.ground import Metric
from housecall.store.values import storable

LONGEST_WISH = 1000  # characters: a paragraph
SHORTEST_STEM = 4  # `conn` stands for `connection`, but `con` for too much
MOST_RELEVANT = 6

_FILLER = """
a about add after against alert alerts all also an and any are as at be because been before but by can check checks
consider could do does don draft during each for from get gets give go goes has have high how i if ignore in include
into is it its just keep less let look looking looks low make matter matters me metric metrics monitor more much my
need never new no not of on only or our out over please read reading rises s see service services should skill so spot
stop t tell than that the their them then there these they this to too trouble up us use want watch we weight what
when whether which while why will with write you
"""
FILLER = frozenset(_FILLER.split())
TABLE_WORDS = {
    "logs": {"log", "logs", "logged", "lines"},
    "spans": {"trace", "traces", "span", "spans"},
    "changes": {"change", "changes", "release", "releases", "deploy", "deploys", "deployments", "rollout", "rollouts"},
}
# What people say, and what metrics are called.
_SYNONYMS = {
    "slow": "latency",
    "slowness": "latency",
    "database": "db",
    "memory": "mem",
    "leak": "memory",
    "failing": "error",
    "backlog": "queue",
    "garbage": "gc",
    "processor": "cpu",
}
_GENERIC = {"service", "svc", "server", "app", "api"}
_QUOTED = re.compile(r"\"([^\"]{3,})\"|“([^”]{3,})”|(?<!\w)'([^']{3,})'(?!\w)")


def tidy(wish: str) -> str:
    if len(wish) > LONGEST_WISH:
        raise SkillError(f"Say it in at most {LONGEST_WISH:,} characters.")
    if not (text := " ".join(redact(storable(wish)).split())):
        raise SkillError("Name a service, or say in a sentence what to look at.")
    return text


def quoted(wish: str) -> list[str]:
    """Text in quotes is a log line to look for."""
    return ["".join(groups) for groups in _QUOTED.findall(wish)]


def unquoted(wish: str) -> str:
    """With blanks in the place of what is quoted."""
    return _QUOTED.sub(lambda found: " " * len(found[0]), wish)


def named_services(wish: str, services: Collection[str]) -> list[str]:
    """By the whole name, or else by a word that is the heart of just one: `cart` for `cartservice`."""
    text = unquoted(wish).casefold()
    whole = [name for name in services if re.search(rf"(?<![\w-]){re.escape(name.casefold())}(?![\w-])", text)]
    if whole:
        return sorted(whole, key=lambda name: text.index(name.casefold()))
    hearts = {name: {word.removesuffix("service") for word in words(name).split()} - _GENERIC for name in services}
    said = (word for word in _words(text) if word not in FILLER and measure_of(word) is OTHER)
    fitting = ([name for name, heart in hearts.items() if word in heart] for word in said)
    return list(dict.fromkeys(names[0] for names in fitting if len(names) == 1))


def topic(wish: str, services: Sequence[str] = ()) -> list[str]:
    """The words that say what to look at."""
    names = {form for name in services for word in _words(name) for form in (word, word.removesuffix("service"))}
    left_out = FILLER.union(names, *TABLE_WORDS.values())
    return [word for word in dict.fromkeys(_words(unquoted(wish))) if word not in left_out and word.isalpha()]


def named_tables(wish: str) -> tuple[str, ...]:
    said = set(_words(unquoted(wish))) | ({"logs"} if quoted(wish) else set())
    return tuple(table for table, known in TABLE_WORDS.items() if said & known)


def overlap(said: Sequence[str], text: str) -> int:
    """How many of the words are in the text, allowing for plurals and short forms."""
    held = _words(text)
    return sum(
        any(_alike(form, other) for form in (word, _SYNONYMS.get(word, word)) for other in held) for word in said
    )


def relevant(wish: str, said: Sequence[str], metrics: Sequence[Metric]) -> list[Metric]:
    """For each thing asked for, the metrics whose names say most of it; failing that, those of its kind."""
    found: list[Metric] = []
    for part in re.split(r",|;|\band\b|\bor\b", wish):
        asked = [word for word in said if word in _words(part)]
        scores = [overlap(asked, metric.name) for metric in metrics]
        if best := max(scores, default=0):
            found += [metric for metric, score in zip(metrics, scores, strict=True) if score == best]
        elif (measure := measure_of(" ".join(_SYNONYMS.get(word, word) for word in asked))) and measure is not OTHER:
            # Queues, pools and threads are all one kind, so that kind says nothing about which was meant.
            found += [
                each for each in metrics if f"metric.{measure.name}" in each.kinds and measure.name != "saturation"
            ]
    return list(dict.fromkeys(found))[:MOST_RELEVANT]


def search_patterns(said: Sequence[str]) -> tuple[str, ...]:
    """Globs for the metrics that the words may mean."""
    forms = (form for word in said for form in (word, _SYNONYMS.get(word, word)))
    return tuple(dict.fromkeys(f"*{form.removesuffix('s') if len(form) > 3 else form}*" for form in forms))


def slug(*parts: str, limit: int = 60) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", " ".join(parts).lower()))[:limit].strip("-")


def _words(text: str) -> list[str]:
    return [word for piece in text.split() for word in words(piece).split()]


def _alike(one: str, other: str) -> bool:
    short, long = sorted((one.removesuffix("s"), other.removesuffix("s")), key=len)
    return bool(short) and (short == long or (len(short) >= SHORTEST_STEM and long.startswith(short)))
