"""From one clue to the sort of clue that it is, and back."""

import re

from housecall.core.globs import escape, fits
from housecall.core.lessons import Clue, Relation, Trait
from housecall.knowledge.lessons.clues import FEWEST_WORDS, is_open, stem, stems_said, words_of

SHARED_WORDS = 0.6  # of the shorter message: loggers add their own words around the same error
SHARED_OF_LONGER = 0.3
SHARED_OF_EVENT = 0.75  # no logger wraps an event, so new words in it are a new reason
_CATEGORIES = ("probe", "type", "direction", "cpu", "outcome", "severity", "state")  # details that are no one's name
QUOTED = 0.75  # of a note's words: if the message has so many, the engineer has quoted the part that matters
# In these kinds the field tells one fault from another. In the rest it is a name, or the kind has said it.
_TELLING_FIELD = (
    *("metric.other", "metric.setting", "metric.standing", "scheduling.resources", "address.*"),
    *("admission.quota*", "admission.limit-range", "workload.drift", "workload.event", "workload.odd"),
    *("node.service", "node.system-pod", "node.condition", "node.event"),
)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|.", re.DOTALL)


def trait_of(clue: Clue, note: str, relation: Relation = "self", slot: str = "") -> Trait:
    said = stems_said(note)
    words = clue.words if len(clue.words) >= FEWEST_WORDS else ()
    stressed = tuple(word for word in words if stem(word) in said)
    is_quoted = len(stressed) >= max(FEWEST_WORDS, QUOTED * len(said))
    kept = (*_CATEGORIES, "shape") if clue.kind == "metric.memory" else _CATEGORIES
    return Trait(
        kind=clue.kind,
        field="*" if slot == "field" else _field(clue, said),
        details={
            name: clue.details[name]
            for name in kept
            if clue.details.get(name) and (name != "cpu" or clue.kind == "metric.latency")
        },
        words=stressed if is_quoted else words,
        stressed=stressed,
        relation=relation,
        slot=slot,
    )


def _field(clue: Clue, said: set[str]) -> str:
    """The words of the field that the engineer used too; failing that, the field without names and numbers."""
    if not fits(clue.kind, _TELLING_FIELD):
        return "*"
    own = {"service", clue.component.lower(), *clue.component.lower().split("-")}
    stressed = [stem(word) for word in words_of(clue.field) if stem(word) in said and word not in own]
    if stressed and not clue.kind.startswith("metric."):
        return f"*{'*'.join(stressed)}*"
    if clue.kind.startswith("address.") and clue.field.isupper():  # a variable, named after whom it reaches
        return "*" + escape(clue.field.rpartition("_")[2])
    field = re.sub(r"\..*\.", "\0", clue.field.replace(clue.component, "\0"))  # a path's middle varies: grpc, httpGet
    field = re.sub(r"^\S+ ", "\0", field) if clue.kind == "workload.drift" else field  # its container
    pieces = ["\0" if piece.isdigit() else escape(piece) for piece in _PIECE.findall(field)]
    return re.sub(r"\0(?:[\W_]*\0)*", "*", "".join(pieces))


def shows(clue: Clue, trait: Trait) -> bool:
    return (
        clue.kind == trait.kind
        and all(clue.details.get(name) == value for name, value in trait.details.items())
        and (not is_open(clue.kind) or _same_message(clue, trait))
        and fits(clue.field, [trait.field])
    )


def _same_message(clue: Clue, trait: Trait) -> bool:
    if not trait.words:
        return len(clue.words) < FEWEST_WORDS
    shared = set(clue.words).intersection(trait.words)
    if not shared.issuperset(trait.stressed):
        return False
    shorter, longer = sorted((len(clue.words), len(trait.words)))
    enough = max(FEWEST_WORDS, SHARED_WORDS * shorter, SHARED_OF_LONGER * longer)
    enough = max(enough, SHARED_OF_EVENT * len(clue.words)) if clue.kind == "workload.event" else enough
    return trait.stressed == trait.words or len(shared) >= enough
