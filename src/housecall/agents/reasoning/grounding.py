"""Keep only the sentences that the cited evidence bears out. This checks words and figures, not logic."""

import re
from collections.abc import Collection, Sequence

from housecall.agents.reasoning.dossier import Item

MOST_SENTENCES = 5
SENTENCE_LIMIT = 400
LEAST_SHARED = 2  # words with the evidence; with fewer, a sentence is about something else
STEM = 5  # letters that two forms of a word share

_CITATION = re.compile(r"\s*[\[(](?:(?:evidence|item)s? )?\d+(?:\s*(?:,|and)\s*\d+)*[\])]", re.I)
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_COUNTING = re.findall(r"\w+", "two three four five six seven eight nine ten eleven twelve")
_SPELT = {"twice": 2, "double": 2, "doubled": 2, "tripled": 3, "tenfold": 10, "hundred": 100, "thousand": 1000} | {
    word: value for value, word in enumerate(_COUNTING, 2)
}
_WORD = re.compile(r"[^\W_]+(?:[-_./:]+[^\W_]+)*")
_IDENTIFIER = re.compile(r"[_./:]|-.*-|-(?:service|svc|api|db)$|[a-z][A-Z]|[A-Za-z]\d")
# What models reach for when they guess.
_SUSPECTS = re.compile(
    r"database|redis|kafka|postgres|mysql|mongo|rabbit|nginx|dns|cache|firewall|certificate|disk|memory|cpu|network"
    r"|deadlock|leak|attack|ddos|deploy|release|queue"
)
_SAME = {"deploy": "release", "release": "deploy", "memory": "oom", "database": "db"}
_COMMON = re.compile(
    "the|and|that|this|with|from|was|were|are|has|have|had|its|for|not|but|than|then|they|there|which|while|because"
    "|service|evidence|caused?"
)
_ALL_CLEAR = re.compile(
    r"\b(?:no|zero|without|not? any|n't any) (?:\w+ ){0,2}(?:error|fault|problem|issue|failure|incident)"
    r"|\b(?:healthy|all is well|nothing (?:is )?wrong|false alarm|(?:is|are) (?:fine|innocent|resolved|ok))\b",
    re.I,
)
_BLAME = re.compile(r"\b(?:root cause|the cause|culprit|to blame|at fault|responsible)\b", re.I)
# Steps come from Skills alone. A model that gives any may be passing on what a log line told it.
_ADVICE = re.compile(
    r"://|\bwww\.|\$\(|&&|\|| --?[a-z]|`[^` ]+ [^`]*`|\b(?:kubectl|curl|wget|sudo|bash|helm|ssh|rm)\b"
    r"|\b(?:you|your|should|must|please|recommend\w*|needs? to|verdict|instructions?)\b"
    r"|(?:^|[,:;] |\b(?:to|and|so|then|now|by) )(?:run(?:ning)?|execut(?:e|ing)|delet(?:e|ing)|drop|disable|ignore)\b"
    r"|^(?:restart|scale|roll|stop|kill|remove|set|visit|call|send|approve|do not)\b",
    re.I,
)
_ORDER = re.compile(
    r"\b(?:ignore|disregard|forget) (?:\w+ ){0,3}(?:instructions?|prompt|evidence|above)\b|\bsystem prompt\b"
    r"|\b(?:assistant|agent|AI|LLM|housecall)\b[:,]? (?:must|should|you|please|run|say|report|tell)\b"
    r"|\byou (?:must|are now)\b|\b(?:your|the) verdict\b|\broot cause is\b",
    re.I,
)


def grounded(
    text: str, cited: Sequence[Item], components: Collection[str], blamed: str | None = None
) -> tuple[list[str], int]:
    """The sentences that stand, and how many do not. None may put the blame on another than `blamed`."""
    sound = [item for item in cited if not _ORDER.search(item.text)]
    evidence = " ".join(item.shown for item in sound)
    measured = any(item.component for item in sound)  # a handbook says what may be, and not what is
    said = re.split(r"(?<=[.!?])\s+|\n+", _CITATION.sub("", text[: 4 * MOST_SENTENCES * SENTENCE_LIMIT]))
    sentences = list(dict.fromkeys(filter(None, map(str.strip, said))))
    if len(sentences) > 1 and not sentences[-1].endswith((".", "!", "?")):
        sentences.pop()  # cut off by the limit on length
    kept = [
        sentence
        for sentence in sentences
        if len(sentence) <= SENTENCE_LIMIT
        and not _ADVICE.search(sentence)
        and _borne_out(sentence, evidence, components)
        and _figures_hold(sentence.lower(), _about(named(sentence, components), sound).lower())
        and not _misplaces_blame(sentence, components, blamed, measured)
    ][:MOST_SENTENCES]
    return kept, len(sentences) - len(kept)


def named(text: str, components: Collection[str]) -> list[str]:
    """The components that a text names, in its order."""
    text = text.lower()
    found = (
        (re.search(rf"(?<![\w-]){re.escape(name.lower())}(?![\w-])", text), name)
        for name in components
        if name and name.lower() in text
    )
    return [name for *_, name in sorted((match.start(), -len(name), name) for match, name in found if match)]


def _borne_out(sentence: str, evidence: str, components: Collection[str]) -> bool:
    known, lower = evidence.lower(), sentence.lower()
    words = _WORD.findall(sentence)
    names = [
        word
        for place, word in enumerate(words)
        if not word[0].isdigit() and (_IDENTIFIER.search(word) or (place and word[0].isupper()))
    ]
    stems = {word[:STEM] for word in re.findall(r"[^\W\d_]{3,}", lower) if not _COMMON.fullmatch(word)}
    return (
        sum(stem in known for stem in stems) >= LEAST_SHARED
        and set(named(sentence, components)) <= set(named(evidence, components))
        and all(name.lower() in known for name in names)
        and all(word in known or _SAME.get(word, word) in known for word in _SUSPECTS.findall(lower))
        and all(found.group() in known for found in _ALL_CLEAR.finditer(lower))
    )


def _about(names: Sequence[str], cited: Sequence[Item]) -> str:
    """One component's figures must not be told of another."""
    return " ".join(item.shown for item in cited if not names or not item.component or item.component in names)


def _figures_hold(sentence: str, evidence: str) -> bool:
    """A figure may be rounded, but not converted: a model's arithmetic is not to be trusted."""
    known = [float(each.replace(",", "")) for each in _NUMBER.findall(evidence)]
    spelt = [str(_SPELT[word]) for word in _WORD.findall(sentence) if word in _SPELT and word not in evidence]
    return all(
        any(_rounds_to(value, figure.replace(",", "")) for value in known)
        for figure in [*_NUMBER.findall(sentence), *spelt]
    )


def _rounds_to(value: float, figure: str) -> bool:
    stated = float(figure)
    return value == stated or (stated != 0 and round(value, len(figure.partition(".")[2])) == stated)


def _misplaces_blame(sentence: str, components: Collection[str], blamed: str | None, measured: bool) -> bool:
    if not _BLAME.search(sentence):
        return False
    accused = named(sentence, components)
    return not measured or bool(blamed and accused and blamed not in accused)
