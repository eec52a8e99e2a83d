"""An engineer's note, freed of the incident that it was written about; and a trait in words."""

import re
from collections.abc import Callable, Mapping

from housecall.analysis.kinds import KINDS
from housecall.core.lessons import Clue, Trait
from housecall.knowledge.lessons.clues import Names

MOST_NOTE = 400  # of a note's characters are used; the correction keeps it whole
_TOKEN = re.compile(r"[{}]|\w(?:[\w./:=@%-]*[\w%])?")
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([a-z_]+)\}")
_TERM = re.compile(
    r"[A-Za-z]+/?\d{1,3}[A-Za-z]?|\dxx|(40[0-9]|429|50[0-4])s?"
)  # p99, k8s, HTTP/2, 5xx and 503 are no one's figures
_UNNAMED = {"node": "a node", "namespace": "a namespace"}
_RELATIONS = {
    "self": "",
    "named": " The cause is the component that it names.",
    "namespace": " The cause is its namespace.",
    "explained": " The cause is the component that it affects.",
    "node": " The cause is its node.",
    "callee": " The cause is the service that it calls.",
    "caller": " The cause is the service that calls it.",
}


def values_of(clue: Clue, cause: str) -> dict[str, str]:
    own = {"field": clue.field, "observed": clue.observed, "expected": clue.expected, "component": clue.component}
    return clue.details | own | {"cause": cause}


def generalised(note: str, clue: Clue, cause: str, names: Names) -> str:
    """What the clue holds becomes a placeholder. Other names and figures cannot be known next time, and go."""
    slots = {value.lower(): name for name, value in values_of(clue, cause).items() if re.search(r"[\d_./-]", value)}

    def replaced(found: re.Match[str]) -> str:
        token = found[0]
        if token in "{}":
            return token * 2
        meant = names.meant_by(token.rpartition("/")[2].partition(":")[0])
        if token.lower() == cause.lower() or meant == cause:
            return "{cause}"
        if meant == clue.component:
            return "{component}"
        if token.lower() in slots:
            return f"{{{slots[token.lower()]}}}"
        if meant:
            return _UNNAMED.get(meant.partition("/")[0], "another service")
        has_figure = re.search(r"\d", token) and not _TERM.fullmatch(token)
        return "…" if has_figure or names.within(token) else token

    return _TOKEN.sub(replaced, " ".join(note.split())[:MOST_NOTE]).rstrip(". ")


def filled(explanation: str, value: Callable[[str], str]) -> str:
    return _PLACEHOLDER.sub(lambda found: value(found[1]) if found[1] else found[0][0], explanation)


def explained(explanation: str, values: Mapping[str, str]) -> str:
    return filled(explanation, lambda name: values.get(name, "…"))


def title_of(explanation: str) -> str:
    return filled(explanation, lambda name: f"<{name}>")


def meaning_of(kind: str) -> str:
    return KINDS[kind].meaning.removesuffix(", whatever the reason") if kind in KINDS else kind


def sign_of(trait: Trait) -> str:
    parts = [trait.kind, *([f"field {trait.field}"] if trait.field != "*" else [])]
    parts += [f"{name} {value}" for name, value in trait.details.items()]
    parts += [f"words: {' '.join(trait.words)}"] if trait.words else []
    return f"{meaning_of(trait.kind)} ({', '.join(parts)}).{_RELATIONS[trait.relation]}"
