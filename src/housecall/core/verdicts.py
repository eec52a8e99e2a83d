"""What an engineer said of a gate's verdict or of a finding."""

from typing import Literal

from pydantic import Field

from housecall.core.inspection import FindingVerdict, Severity
from housecall.core.records import Record, Texts


class Regrade(Record):
    """An entry of a check's `verdicts`: what some of its findings really are. Every pattern that is given must fit."""

    component: Texts = ()
    namespace: Texts = ()
    subject: Texts = ()
    verdict: FindingVerdict
    # A finding that is worse than these three allow is never played down.
    up_to: Severity = "critical"
    below_size: float | None = Field(default=None, gt=0)
    including: Texts = ()  # the other kinds of trouble that may be folded into it
    note: str = ""


class Ruling(Record):
    """One case. It is stored, so a new field needs a default and none may go."""

    scene: Literal["gate", "inspect"]
    run: str  # whose bundle shows it
    finding: str = ""  # its id
    component: str
    was: str  # Housecall's verdict
    verdict: str  # the engineer's; the same for a confirmation
    note: str = ""
    traits: dict[str, float] = {}  # what set it apart, each with its size. No service is named in them
