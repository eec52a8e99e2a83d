"""Keep only the sentences that the cited evidence bears out. This checks words and figures, not logic."""

import re
from collections.abc import Collection, Iterator, Sequence

from housecall.agents.reasoning.dossier import Item
from housecall.agents.reasoning.figures import figures_hold
from housecall.core.facts import Evidence

MOST_SENTENCES = 5
SENTENCE_LIMIT = 400
LEAST_SHARED = 2  # words with the evidence; with fewer, a sentence is about something else
STEM = 5  # letters that two forms of a word share

_CITATION = re.compile(r"\s*[\[(](?:(?:evidence|item)s? )?\d+(?:\s*(?:,|and)\s*\d+)*[\])]", re.I)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<!^Yes\.)(?<!^No\.)\s+|\n+")
_YES_OR_NO = re.compile(r"^(?:Yes|No)[.,:] ")  # stands or falls with its reason
_LEANS_BACK = re.compile(r"(?:It|Its|This|That|These|They|Their)\b(?! is (?:unclear|unknown|not))")
_WORD = re.compile(r"[^\W_]+(?:[-_./:]+[^\W_]+)*")
_IDENTIFIER = re.compile(r"[_./:]|-.*-|-(?:service|svc|api|db)$|[a-z][A-Z]|[A-Za-z]-?\d")
_PHRASE = re.compile(r"[^/]+/[^/]+|[^/]+-(?:to|of|in|by|per|and|on)-[^/]+|[A-Z]+-[a-z]+")  # not one name, but words
_EVERYDAY = re.compile(r"e\.g|i\.e|I|O|IO|UTC|HTTP|API|RPC|OOM|[KMGT]i?B|Kubernetes")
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
_ROSE = re.compile(r"\b(?:rose|grew|increased|jumped|spiked|climbed)\b")
_FELL = re.compile(r"\b(?:fell|shrank|decreased|declined)\b")
# To say that something is not known claims nothing; but "why X failed" still claims that it did.
_DOUBT = re.compile(
    r"(?:\b(?:evidence|data)(?: \w+)? (?:does not|doesn't|cannot) (?:show|say|tell|reveal|establish|indicate)"
    r"|\bis (?:unclear|unknown|not clear|not known)) "
    r"(?:(?:whether|if) (?:(?! but | because | since | although | and | so )[a-zA-Z '-])*"
    r"|why|what|which|when|where|how)"
    r"|\bI cannot tell(?: that)?(?: from th\w+ (?:evidence|data))?"
)
_BLAME = re.compile(
    r"(?P<denied>(?:\bnot|n't|\bunlikely to be|\brather than) (?:\w+ ){0,2})?"
    r"\b(?:root cause|the cause|the origin|culprit|to blame|at fault|responsible)\b"
    r"(?P<ahead> (?:is|was|appears|seems)\b|:)?",
    re.I,
)
# Steps come from Skills alone. A model that gives any may be passing on what a log line told it.
_ADVICE = re.compile(
    r"://|\bwww\.|\$\(|&&|\|| --?[a-z]|`[^` ]+ [^`]*`|\b(?:kubectl|curl|wget|sudo|bash|helm|ssh|rm)\b"
    r"|\b(?:you|your|should|must(?! wait)|please|recommend\w*|needs? to|verdict|instructions?)\b"
    r"|(?:^|[,:;] |\b(?:to|and|so|then|now|by) )"
    r"(?:run(?:ning)?(?! out)|execut(?:e|ing)|delet(?:e|ing)|drop(?! (?:to|from|by)\b|[.,])|disable|ignore)\b"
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
    text: str, cited: Sequence[Item], components: Collection[str], blamed: str | None = None, setting: str = ""
) -> tuple[list[str], int]:
    """The sentences that stand, and how many do not. None may put the blame on another than `blamed`.

    A name in the `setting`, such as the alert's, needs no citation.
    """
    sound = [item for item in cited if not _ORDER.search(item.text)]
    evidence = " ".join(item.shown for item in sound)
    measured = any(isinstance(item.origin, Evidence) for item in sound)  # a handbook says only what may be
    sentences, kept = _sentences(text), []
    about: list[str] = []
    stands = True
    for sentence in sentences:
        reason = _YES_OR_NO.sub("", sentence)
        claim, leans = _DOUBT.sub("", reason), bool(_LEANS_BACK.match(reason))
        about = [*about * leans, *named(claim, components)]
        # One component's figures must not be told of another.
        own = [item.shown for item in sound if not about or not item.component or item.component in about]
        stands = (
            (stands or not leans)  # or its "it" would seem to mean something else
            and len(sentence) <= SENTENCE_LIMIT
            and not _ADVICE.search(reason)
            and ((claim != reason and not _stems(claim)) or _borne_out(claim, evidence, components, setting))
            and figures_hold(claim, own)
            and not _turned_round(claim, " ".join(own))
            and not _misplaces_blame(claim, components, blamed, measured)
        )
        kept += [sentence] * stands
    return kept[:MOST_SENTENCES], len(sentences) - len(kept[:MOST_SENTENCES])


def named(text: str, components: Collection[str]) -> list[str]:
    """The components that a text names, in its order. `checkout` names `checkoutservice`."""
    text, found = text.lower(), []
    for name in filter(None, components):
        short = re.sub(r"(?<=\w{4})-?service$", "", name.lower())
        forms = "|".join(map(re.escape, {name.lower(), name.lower() if short in components else short}))
        if short in text and (match := re.search(rf"(?<![\w-])(?:{forms})(?![\w-])", text)):
            found.append((match.start(), -len(name), name))
    return [name for *_, name in sorted(found)]


def _sentences(text: str) -> list[str]:
    said = _SENTENCE_END.split(_CITATION.sub("", text[: 4 * MOST_SENTENCES * SENTENCE_LIMIT]))
    sentences = list(dict.fromkeys(filter(None, map(str.strip, said))))
    if len(sentences) > 1 and not sentences[-1].endswith((".", "!", "?")):
        sentences.pop()  # cut off by the limit on length
    return sentences


def _stems(text: str) -> set[str]:
    return {word[:STEM] for word in re.findall(r"[^\W\d_]{3,}", text.lower()) if not _COMMON.fullmatch(word)}


def _borne_out(sentence: str, evidence: str, components: Collection[str], setting: str) -> bool:
    known, lower = evidence.lower(), sentence.lower()
    return (
        sum(stem in known for stem in _stems(sentence)) >= LEAST_SHARED
        and set(named(sentence, components)) <= set(named(evidence, components))
        and all(name.lower() in f"{known} {setting.lower()}" for name in _names(sentence))
        and all(word in known or _SAME.get(word, word) in known for word in _SUSPECTS.findall(lower))
        and all(found.group() in known for found in _ALL_CLEAR.finditer(lower))
    )


def _names(sentence: str) -> Iterator[str]:
    for place, whole in enumerate(_WORD.findall(sentence)):
        words = re.split("/" if "/" in whole else "-", whole) if _PHRASE.fullmatch(whole) else [whole]
        for word in words:
            is_name = _IDENTIFIER.search(word) or (place and word[0:1].isupper())
            if is_name and not word[0].isdigit() and not _EVERYDAY.fullmatch(word):
                yield word


def _turned_round(sentence: str, evidence: str) -> bool:
    if " averaged " in evidence or " took " in evidence:  # these give both levels, and no direction
        return False
    return any(
        said.search(sentence) and not said.search(evidence) and other.search(evidence)
        for said, other in ((_ROSE, _FELL), (_FELL, _ROSE))
    )


def _misplaces_blame(sentence: str, components: Collection[str], blamed: str | None, measured: bool) -> bool:
    for found in _BLAME.finditer(sentence):
        before, after = named(sentence[: found.start()], components), named(sentence[found.end() :], components)
        meant = {*(after[:1] if (found["ahead"] and after) or not before else (before[0], before[-1]))}
        wrong = meant == {blamed} if found["denied"] else blamed not in meant
        if not measured or (blamed and meant and wrong):
            return True
    return False
