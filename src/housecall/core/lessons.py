"""Cases in outline, and the lessons drawn from them. Both are stored, so a new field needs a default."""

from typing import Literal

from pydantic import AwareDatetime

from housecall.core.facts import Role
from housecall.core.records import Record

# Where the cause stands, seen from the component that shows the telling fact.
Relation = Literal["self", "named", "namespace", "explained", "node", "callee", "caller"]
Picture = dict[str, float]  # how strongly each kind of fact shows on the cause, above it, below it and elsewhere


class Clue(Record):
    """A fact without its evidence."""

    index: int  # among the facts of its run
    component: str
    kind: str
    role: Role
    strength: float
    field: str
    observed: str
    expected: str
    details: dict[str, str] = {}
    explains: tuple[str, ...] = ()
    words: tuple[str, ...] = ()  # of its message, without names and numbers


class Outline(Record):
    """As much of an incident as it takes to tell it from others."""

    version: Literal[1] = 1
    clues: tuple[Clue, ...] = ()
    components: tuple[str, ...] = ()
    edges: tuple[tuple[str, str], ...] = ()
    nodes: dict[str, tuple[str, ...]] = {}  # of each workload
    namespace: str = ""
    alert: str = ""
    # What the Skills make of it with nothing learned:
    first: str = ""
    lead: Clue | None = None
    confidence: float = 0


class Trait(Record):
    """The sort of fact that gave a case away. It names no service."""

    kind: str
    field: str = "*"  # a glob
    details: dict[str, str] = {}
    words: tuple[str, ...] = ()  # most of which its message must have
    stressed: tuple[str, ...] = ()  # those of them that the engineer used too; it must have all
    relation: Relation = "self"
    slot: str = ""  # for `named`: the part of the fact that names the cause


class Lesson(Record):
    version: Literal[1] = 1
    id: str  # that of its first correction
    updated_at: AwareDatetime
    status: Literal["active", "retired"] = "active"
    title: str  # the explanation, for a list
    sign: str  # the trait, in words
    explanation: str  # the engineer's note, with placeholders for what belonged to that incident; `{{` is a brace
    no_action: bool = False
    alert: str = ""  # for one that needs no action
    trait: Trait
    distinctive: bool  # whether the trait is enough alone, or the whole picture must agree
    least_strength: float
    overruled: tuple[str, ...] = ()  # the kinds of fact that misled the Skills
    support: int
    against: int = 0
    corrections: tuple[str, ...]  # and confirmations
    runs: tuple[str, ...]
    authors: tuple[str, ...] = ()
    contradicted_by: tuple[str, ...] = ()  # runs
    pictures: tuple[Picture, ...]
    blamed_otherwise: tuple[Picture, ...] = ()  # cases with the trait and another cause
    explained_otherwise: tuple[Picture, ...] = ()  # those with this cause, confirmed without this explanation
