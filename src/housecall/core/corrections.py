"""What engineers said of past runs. A correction is stored, so a new field needs a default and none may go."""

from datetime import date
from typing import Literal

from pydantic import AwareDatetime

from housecall.core.events import Scene
from housecall.core.lessons import Lesson
from housecall.core.records import Record
from housecall.core.verdicts import Ruling

NO_CAUSE = "none"

# data: the run held it, but no Skill read it. reasoning: it was read and misjudged. unseen: nothing shows it.
Blame = Literal["data", "reasoning", "unseen", ""]


class Correction(Record):
    """An engineer's word on one run or finding. A confirmation is one that agrees."""

    version: Literal[1] = 1
    id: str
    created_at: AwareDatetime
    author: str = ""
    kind: Literal["correction", "confirmation"]
    scene: Scene = "diagnose"
    run: str
    run_at: AwareDatetime
    finding: str = ""
    was: str  # Housecall's first suspect or `none`; for a gate or a finding, its verdict
    answer: str  # the engineer's, in the same terms
    note: str = ""
    asserted: bool = False  # whether the run called its first suspect the cause
    mechanism: str = ""  # the kind of fact that a confirmed diagnosis rested on
    relied_on: tuple[str, ...] = ()  # the corrections whose lesson or check the run had used
    ruling: Ruling | None = None
    alert: str = ""
    service: str | None = None
    namespace: str | None = None
    labels: dict[str, str] = {}
    blame: Blame = ""
    proposal: str = ""
    status: Literal["active", "undone", "replaced"] = "active"
    withdrawn_at: AwareDatetime | None = None
    withdrawn_by: str = ""

    @property
    def no_action(self) -> bool:
        return self.scene == "diagnose" and self.kind == "correction" and self.answer == NO_CAUSE


class Learned(Record):
    """What one correction, confirmation or undoing changed."""

    id: str  # of the run or finding
    correction: Correction
    remembered: str = ""
    lessons: tuple[Lesson, ...] = ()  # those that rest on this case
    retired: tuple[Lesson, ...] = ()  # those that it put an end to
    blame: Blame = ""
    edit: str = ""  # what the edit to a Skill does, or why there is none
    status: Literal["none", "proposed", "accepted", "refused", "reverted"] = "none"
    skill: str = ""
    proposal: str = ""
    diff: str = ""
    breaks: tuple[str, ...] = ()  # the cases for which the edit is refused


class Replayed(Record):
    """A past case, judged with today's Skills and lessons."""

    run: str
    finding: str = ""
    scene: Scene
    expected: str
    then: str
    now: str
    right: bool
    right_then: bool
    right_unaided: bool  # by the Skills alone, with no lesson


class Accuracy(Record):
    """How one day's runs were judged."""

    day: date
    confirmed: int
    corrected: int
