"""What the next person on call needs to know."""

from pydantic import AwareDatetime

from housecall.core import proposals
from housecall.core.approvals import Stop
from housecall.core.corrections import Correction
from housecall.core.fixes import Status
from housecall.core.incidents import Figures, Incident
from housecall.core.inspection import Finding
from housecall.core.records import Record
from housecall.core.routing import Savings
from housecall.core.spending import Spend
from housecall.core.stabilizing import Account


class ShiftRelease(Record):
    run_id: str
    title: str  # the service and its version
    at: AwareDatetime
    verdict: str
    summary: str


class ShiftFix(Record):
    id: str
    task: str
    status: Status
    reason: str
    updated_at: AwareDatetime
    incident_id: str
    approved_by: tuple[str, ...]
    verified: bool  # whether the alerting signal was seen to recover
    undone_by: str  # another fix, which succeeded


class ShiftCorrection(Record):
    """A correction in force, and what was learned from it."""

    correction: Correction
    lesson: str = ""  # the id of the one that rests on it
    skill: str = ""  # that it led to an edit of
    edit: proposals.Status | None = None


class Handover(Record):
    """Each list holds the first few; the count beside it is of all."""

    since: AwareDatetime
    until: AwareDatetime
    open: tuple[Incident, ...]  # whenever they began
    open_count: int
    noise: tuple[Incident, ...]  # open, or ended since then, and told to nobody
    resolved: tuple[Incident, ...]
    findings: tuple[Finding, ...]  # open, worst first
    finding_count: int
    figures: Figures  # of whole days in UTC
    spend: Spend
    undelivered: int  # notifications that are failing, or were given up
    stabilizing: tuple[Account, ...] = ()  # every session that waits, acts or has not handed back
    stabilized: tuple[Account, ...] = ()  # those that acted in the shift, and owe nothing
    stabilized_count: int = 0
    resolved_count: int = 0
    stop: Stop | None = None  # the stop switch, while it is on
    releases: tuple[ShiftRelease, ...] = ()  # those that failed or are held
    release_count: int = 0
    passed_count: int = 0  # of releases
    fixes: tuple[ShiftFix, ...] = ()  # the unfinished first, whenever they began
    fix_count: int = 0
    corrections: tuple[ShiftCorrection, ...] = ()
    correction_count: int = 0
    confirmation_count: int = 0
    proposal_count: int = 0  # edits to Skills that wait for a decision
    models: dict[str, Spend] = {}  # `spend`, by model
    savings: Savings = Savings()
