"""The `policy` section of the configuration: what may be changed, and on whose word. Users write it, so it is kept."""

from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from housecall.core.actions import Strategy
from housecall.core.config import Duration
from housecall.core.records import OneOrMany, Record, Texts, only_first

USUAL_STRATEGIES: tuple[Strategy, ...] = ("api", "cli")
LONGEST_APPROVAL = timedelta(days=1)  # after that, what the person knew is no longer true


def _filled(value: object) -> object:
    """A template's unset variable leaves a blank, which must not lift a restriction."""
    if value == "":
        raise ValueError("it is blank; fill it in, or take the key out")
    return value


_Filled = BeforeValidator(_filled)
Globs = Annotated[Texts, Field(min_length=1), _Filled]  # an empty list must not pass for "everything"
Strategies = Annotated[tuple[Strategy, ...], OneOrMany, Field(min_length=1), _Filled]


class Bound(Record):
    minimum: Annotated[float | None, _Filled] = None
    """The least value that is allowed."""
    maximum: Annotated[float | None, _Filled] = None
    """The greatest."""
    matches: Globs | None = None
    """Globs, one of which the value must fit."""

    @model_validator(mode="after")
    def _binds(self) -> Self:
        if self.minimum is None and self.maximum is None and self.matches is None:
            raise ValueError("give minimum, maximum or matches")
        if self.minimum is not None and self.maximum is not None and self.minimum > self.maximum:
            raise ValueError("the minimum is above the maximum")
        return self


class Allow(Record):
    actions: Globs
    """Globs of actions' names."""
    devices: Globs
    """Globs of devices' names."""
    targets: Globs
    """Globs of what is changed, as a dry run names it."""
    arguments: dict[str, Annotated[Bound, _Filled]] = {}
    """Bounds, by parameter. The rule does not fit an action that lacks the parameter."""
    strategies: Strategies = USUAL_STRATEGIES
    """The ways in which the change may be made."""
    approval: Literal["required", "waived"] = "required"
    """With `waived`, the change is made with nobody asked."""
    approvers: Globs | None = None
    """Globs of people. Default: the policy's."""

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if self.approvers and self.approval == "waived":
            raise ValueError("a rule that waives the approval cannot name approvers")
        return self


class Deny(Record):
    """Whatever it leaves out, it denies all of."""

    actions: Globs = ("*",)
    """Globs of actions' names."""
    devices: Globs = ("*",)
    """Globs of devices' names."""
    targets: Globs = ("*",)
    """Globs of what is changed."""
    strategies: Strategies = ("api", "cli", "gui")
    """The ways that are denied."""
    reason: str = ""
    """Shown to whoever is refused."""


class Limits(Record):
    changes_per_hour: int = Field(default=20, ge=1)
    """Attempts that changed something, or may have, in the last hour. An undo is one too."""
    changes_per_target_per_hour: int = Field(default=5, ge=1)
    """The same, for one target on one device. It leaves room for a fix, its undo and another try."""
    targets_per_fix: int = Field(default=10, ge=1)
    """Targets that one fix changes. A wider plan cannot be approved."""
    fixes_at_once: int = Field(default=3, ge=1)
    """Fixes that hold a lock."""
    changes_per_knob_per_hour: int = Field(default=240, ge=1)
    """Changes that a session of `stabilize` sends to one knob: as often as an autoscaler looks."""


class Policy(Record):
    version: Annotated[Literal[1], only_first("version")] = 1
    """Of the policy's format."""
    approvers: Globs = ("*",)
    """Globs of user names and tokens' names. A member of Slack counts only by one that starts with `slack:`."""
    approval_lasts: Annotated[Duration, Field(le=LONGEST_APPROVAL)] = timedelta(minutes=15)
    """How long one approval is good for."""
    allow: tuple[Allow, ...] = ()
    """The first rule that fits decides."""
    deny: tuple[Deny, ...] = ()
    """A denial wins over every `allow` rule."""
    limits: Limits = Limits()
    """These bind every change, approved or not."""


class Permission(Record):
    """Whether a change could be made now."""

    verdict: Literal["allowed", "needs_approval", "forbidden"]
    reason: str
    lines: str = ""  # YAML that would allow it, if only the want of a rule forbids it
    approvers: tuple[str, ...] = ()
    approved_by: str = ""
