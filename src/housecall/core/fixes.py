"""A plan being carried out. It is stored, so a new field needs a default and none may go."""

from typing import Literal

from pydantic import AwareDatetime

from housecall.core.actions import Invocation, Strategy, Value
from housecall.core.offers import Verification, Watch
from housecall.core.records import Record
from housecall.core.spending import Spend


class Step(Record):
    """A subtask: one declared action on one device."""

    id: str  # unique in its fix; a replan gives each step that it adds or moves a new one
    action: str
    device: str  # or {steps.ID.device}: wherever that step ran
    arguments: dict[str, Value] = {}  # may hold {steps.ID.NAME}, an earlier step's output
    devices: tuple[str, ...] = ()  # others that it may be moved to
    expects: dict[str, str] = {}  # readings that must still be as the diagnosis saw them
    replaces: str = ""  # the step of the first plan that this retries or moves, and whose outputs it gives
    why: str = ""  # for a step that a replan added
    role: Literal["", "remedy", "undo"] = ""  # of a recovery step
    serves: str = ""  # the origin of the step that a recovery step clears the way for

    @property
    def origin(self) -> str:
        """The same for a step and for all its retries and moves."""
        return self.replaces or self.id


class Change(Record):
    """A step with its values filled in: exactly what is shown, approved and done."""

    step: str
    action: str
    digest: str  # of the action's declaration, so that an edit to its file voids an approval
    device: str
    arguments: dict[str, Value]
    target: str
    summary: str
    before: dict[str, Value] = {}  # the action's readings
    undo: Invocation | None = None
    undo_summary: str = ""
    requires: tuple[str, ...] = ()  # the precondition, in words
    strategies: tuple[Strategy, ...] = ()  # those that the device has and the policy allows; none if it only reads


Outcome = Literal[
    "done",  # the postcondition holds
    "unreachable",  # nothing was sent
    "failed",  # an error or a timeout, and the state is as it was
    "no_effect",  # it reported success, and the state is as it was
    "partial",  # the state changed, and the postcondition does not hold
    "unknown",  # it may have been applied, and the state cannot say
    "refused",  # the target denied it
    "blocked",  # the guard did: no policy, no approval, a limit, a lock or the stop switch
]


class Attempt(Record):
    step: str
    device: str
    strategy: Strategy | None  # None if nothing had to be changed
    outcome: Outcome
    observed: str  # a redacted sentence
    started_at: AwareDatetime
    seconds: float = 0.0
    outputs: dict[str, Value] = {}
    screenshots: tuple[str, ...] = ()  # ids in the store


Category = Literal[
    "exhausted",  # every strategy was tried
    "unreachable",  # the device does not answer at all
    "precondition",
    "partial",
    "unknown",
    "refused",
    "blocked",
    "invalid",  # no such action or device, or bad arguments
    "unspecified",
]


class FailureEvent(Record):
    """All that a device tells the orchestrator."""

    step: Step
    category: Category
    reason: str
    attempts: tuple[Attempt, ...] = ()
    outputs: dict[str, Value] = {}  # partial results that are still good
    remedy: Invocation | None = None  # what the action declares for the precondition that failed
    change: Change | None = None
    device: str = ""  # where it failed, which the step may name only by reference


class Replan(Record):
    event: FailureEvent
    decision: Literal["retry", "move", "recover", "stop"]
    why: str
    steps: tuple[Step, ...] = ()  # all that remains
    at: AwareDatetime


class Done(Record):
    step: Step
    change: Change
    changed: bool  # False if it only read, or all was well already
    outputs: dict[str, Value] = {}


Status = Literal[
    "planned",  # a dry run; nothing has been asked for
    "waiting",  # for an approval of `awaiting`
    "running",
    "verifying",  # every step is done, and the alerting signal is watched
    "succeeded",
    "unverified",  # every step is done, but the signal did not recover; the undo is offered
    "stopped",
]
ENDED: tuple[Status, ...] = ("succeeded", "unverified", "stopped")


class Fix(Record):
    """A plan and all that has been done about it. It can resume from this record alone."""

    version: Literal[1] = 1
    id: str
    task: str  # a sentence
    status: Status = "planned"
    reason: str = ""  # why it has this status
    created_at: AwareDatetime
    updated_at: AwareDatetime
    asked_by: str = ""
    run_id: str = ""  # the diagnosis that offered it
    incident_id: str = ""
    undoes: str = ""  # another fix
    plan: tuple[Step, ...]  # as first made
    remaining: tuple[Step, ...]
    current: Change | None = None  # the first remaining step, once prepared
    strategy: Strategy | None = None  # chosen for the next attempt, and saved first, so that a crash cannot change it
    failure: FailureEvent | None = None  # escalated, and not yet answered by a replan
    not_before: AwareDatetime | None = None  # the pause before a retry
    awaiting: tuple[Change, ...] = ()
    done: tuple[Done, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    doubted: tuple[Change, ...] = ()  # each that an attempt left half done or unknown, even if that was mended later
    replans: tuple[Replan, ...] = ()
    spend: Spend | None = None
    foreseen: tuple[str, ...] = ()  # what earlier runs changed in the way that this one goes
    receipts: tuple[str, ...] = ()  # of the advice from memory, to report the outcome on
    warnings: tuple[str, ...] = ()
    use_model: bool = True  # whether a model may help to replan it
    watch: Watch | None = None  # the alerting signal
    verification: Verification | None = None


def every_step(fix: Fix) -> dict[str, Step]:
    """All that were ever part of the fix, by id."""
    replanned = (step for replan in fix.replans for step in (replan.event.step, *replan.steps))
    return {step.id: step for step in (*fix.plan, *replanned, *(done.step for done in fix.done), *fix.remaining)}
