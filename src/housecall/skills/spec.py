"""The form of `skill.yaml`. Built-in, user-written and learned Skills all share it."""

from typing import Annotated, Literal

from pydantic import Field

from housecall.core.events import Scene
from housecall.core.facts import Role
from housecall.core.globs import fits
from housecall.core.records import Record, Texts, only_first
from housecall.core.tolerances import GateRules
from housecall.core.verdicts import Regrade

# Case-insensitive globs, of which one must fit. None at all fits everything. Globs, unlike regular expressions,
# cannot be made to run for ever on a hostile log line.
Patterns = Texts


class Match(Record):
    """Which events a Skill is for. Every part that is given must fit."""

    scenes: tuple[Scene, ...] = ("diagnose",)
    alerts: Patterns = ()
    services: Patterns = ()
    namespaces: Patterns = ()
    labels: dict[str, Patterns] = {}


class Call(Record):
    """One request to the catalogue. Parameters may hold placeholders such as `{service}`, filled from the event."""

    capability: str
    parameters: dict[str, Patterns] = {}
    required: bool = False
    extra: bool = False  # beside the inherited calls to this capability, and not in their place


class Condition(Record):
    """A test on one fact. Every part that is given must fit."""

    kind: Patterns = ()
    """Globs over the fact's kind, as `housecall skills catalogue` lists them."""
    component: Patterns = ()
    """Globs over its component."""
    not_component: Patterns = ()
    """Globs that its component must not fit."""
    role: Role | None = None
    """Its role."""
    field: Patterns = ()
    """Globs over its field."""
    observed: Patterns = ()
    """Globs over what was observed."""
    expected: Patterns = ()
    """Globs over what was expected."""
    details: dict[str, Patterns] = {}
    """Globs over each of its details."""
    min_strength: float = Field(default=0.0, ge=0, le=1)
    """The least strength that counts."""

    def covers(self, component: str) -> bool:
        return fits(component, self.component) and not (self.not_component and fits(component, self.not_component))


class Check(Record):
    """A rule that turns a fact into a finding."""

    id: str = Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$")
    when: Condition
    also: tuple[Condition, ...] = ()  # each must fit another fact about the same component
    unless: tuple[Condition, ...] = ()  # none may fit a fact about the same component
    weight: float = Field(ge=0, le=1)  # how far a fact of full strength points at its component
    summary: str = Field(min_length=1)
    next: Texts = ()
    lead: bool = False  # worth a look, but never enough to be called the cause
    blame: str | None = None  # the component at fault, when it is not the fact's own
    verdicts: tuple[Regrade, ...] = ()  # in an inspection: what engineers said some of its findings are


class Knowledge(Record):
    """A passage from a Markdown file in the Skill's folder, shown with the findings that need it."""

    file: str = "SKILL.md"
    section: str | None = None  # a heading; None takes the whole file
    checks: Patterns = ()


class Objective(Record):
    """The share of a service's requests that must succeed, from which an inspection reckons its error budget."""

    services: Patterns = ()
    availability: float = Field(ge=50, lt=100)  # percent


class Spec(Record):
    format: Annotated[Literal[1], only_first("format")]
    extends: str | None = None  # a Skill whose calls, checks and knowledge this one starts from
    enabled: bool = True
    match: Match | None = None  # None: that of the Skill extended, or every event
    calls: tuple[Call, ...] = ()
    knowledge: tuple[Knowledge, ...] = ()
    checks: tuple[Check, ...] = ()
    gate: GateRules | None = None
    objectives: tuple[Objective, ...] = ()
