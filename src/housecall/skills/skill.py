"""A Skill as loaded: its two files, with its knowledge looked up."""

from pathlib import Path
from typing import Literal

from housecall.core.records import Record
from housecall.core.report import Passage
from housecall.core.tolerances import GateRules
from housecall.skills.spec import Call, Check, Match, Objective

Origin = Literal["built-in", "user"]


class Reading(Record):
    """A passage, and the checks whose findings it goes with (globs; none means all)."""

    passage: Passage
    checks: tuple[str, ...]


class Skill(Record):
    name: str
    description: str
    version: str
    origin: Origin
    folder: Path
    guidance: str  # the body of SKILL.md
    extends: str | None
    enabled: bool
    match: Match | None
    calls: tuple[Call, ...]
    checks: tuple[Check, ...]
    knowledge: tuple[Reading, ...]
    gate: GateRules | None = None
    own_gate: GateRules | None = None  # without what it inherits
    objectives: tuple[Objective, ...] = ()
