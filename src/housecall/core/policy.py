"""The `policy` section of the configuration: what may be changed, and on whose word. Users write it, so it is kept."""

from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from housecall.core.actions import Strategy
from housecall.core.config import Duration, Texts
from housecall.core.records import Record

USUAL_STRATEGIES: tuple[Strategy, ...] = ("api", "cli")
LONGEST_APPROVAL = timedelta(days=1)  # after that, what the person knew is no longer true


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _known_version(value: object) -> int:
    if str(value) != "1":
        raise ValueError("this release reads version 1 only; a higher one needs a newer Housecall")
    return 1


def _filled(value: object) -> object:
    """A template's unset variable leaves a blank, which must not lift a restriction."""
    if value == "":
        raise ValueError("it is blank; fill it in, or take the key out")
    return value


_Filled = BeforeValidator(_filled)
Globs = Annotated[Texts, Field(min_length=1), _Filled]  # an empty list must not pass for "everything"
Strategies = Annotated[tuple[Strategy, ...], BeforeValidator(_listed), Field(min_length=1), _Filled]


class Bound(Record):
    minimum: Annotated[float | None, _Filled] = None
    maximum: Annotated[float | None, _Filled] = None
    matches: Globs | None = None

    @model_validator(mode="after")
    def _binds(self) -> Self:
        if self.minimum is None and self.maximum is None and self.matches is None:
            raise ValueError("give minimum, maximum or matches")
        if self.minimum is not None and self.maximum is not None and self.minimum > self.maximum:
            raise ValueError("the minimum is above the maximum")
        return self


class Allow(Record):
    actions: Globs
    devices: Globs
    targets: Globs
    arguments: dict[str, Annotated[Bound, _Filled]] = {}
    strategies: Strategies = USUAL_STRATEGIES
    approval: Literal["required", "waived"] = "required"
    approvers: Globs | None = None  # in place of the policy's

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if self.approvers and self.approval == "waived":
            raise ValueError("a rule that waives the approval cannot name approvers")
        return self


class Deny(Record):
    """Whatever it leaves out, it denies all of."""

    actions: Globs = ("*",)
    devices: Globs = ("*",)
    targets: Globs = ("*",)
    strategies: Strategies = ("api", "cli", "gui")
    reason: str = ""


class Limits(Record):
    changes_per_hour: int = Field(default=20, ge=1)
    changes_per_target_per_hour: int = Field(default=5, ge=1)  # a fix, its undo and another try; more is a loop
    targets_per_fix: int = Field(default=10, ge=1)
    fixes_at_once: int = Field(default=3, ge=1)
    changes_per_knob_per_hour: int = Field(default=240, ge=1)  # by `stabilize`: as often as an autoscaler looks


class Policy(Record):
    version: Annotated[Literal[1], BeforeValidator(_known_version)] = 1
    approvers: Globs = ("*",)  # a member of Slack counts only by a pattern that starts with slack:
    approval_lasts: Annotated[Duration, Field(le=LONGEST_APPROVAL)] = timedelta(minutes=15)
    allow: tuple[Allow, ...] = ()  # the first that fits decides
    deny: tuple[Deny, ...] = ()
    limits: Limits = Limits()


class Permission(Record):
    """Whether a change could be made now."""

    verdict: Literal["allowed", "needs_approval", "forbidden"]
    reason: str
    lines: str = ""  # YAML that would allow it, if only the want of a rule forbids it
    approvers: tuple[str, ...] = ()
    approved_by: str = ""
