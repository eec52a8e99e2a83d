"""The `policy` section of the configuration: what may be changed, and on whose word. Users write it, so it is kept."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ModelWrapValidatorHandler, PrivateAttr, model_validator

from housecall.core.actions import Strategy
from housecall.core.config import Duration
from housecall.core.config_text import straightened
from housecall.core.records import OneOrMany, Record, Texts, only_first

USUAL_STRATEGIES: tuple[Strategy, ...] = ("api", "cli")
LONGEST_APPROVAL = timedelta(days=1)  # after that, what the person knew is no longer true

Globs = Annotated[Texts, Field(min_length=1)]  # an empty list must not pass for "everything"
Strategies = Annotated[tuple[Strategy, ...], OneOrMany, Field(min_length=1)]

_NAMES = ("actions", "devices", "targets")
_ODD = "is blank, or has curly quotes or a no-break space"


def _meant(patterns: tuple[str, ...]) -> tuple[str, ...]:
    """With what a pasted pattern stands for. A blank one, as a template's unset variable leaves, may be anything."""
    return tuple(dict.fromkeys((*(straightened(each) or "*" for each in patterns), *patterns)))


def _odd(rule: Record, *keys: str) -> list[str]:
    return [key for key in keys if any(not each or straightened(each) != each for each in getattr(rule, key) or ())]


class Bound(Record):
    minimum: float | None = None
    """The least value that is allowed."""
    maximum: float | None = None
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

    def as_meant(self) -> Self:
        """An empty pattern is no slip here: an argument may be empty."""
        meant = tuple(dict.fromkeys((*self.matches, *map(straightened, self.matches)))) if self.matches else None
        return self if set(meant or ()) == set(self.matches or ()) else self.model_copy(update={"matches": meant})


class Allow(Record):
    actions: Globs
    """Globs of actions' names."""
    devices: Globs
    """Globs of devices' names."""
    targets: Globs
    """Globs of what is changed, as a dry run names it."""
    arguments: dict[str, Bound] = {}
    """Bounds, by parameter. The rule does not fit an action that lacks the parameter."""
    strategies: Strategies = USUAL_STRATEGIES
    """The ways in which the change may be made."""
    approval: Literal["required", "waived"] = "required"
    """With `waived`, the change is made with nobody asked."""
    approvers: Globs | None = None
    """Globs of people. Default: the policy's."""
    _blanks: tuple[str, ...] = PrivateAttr(())

    @model_validator(mode="wrap")
    @classmethod
    def _noting_blanks(cls, written: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """A blank must not lift a restriction, nor cost the other rules."""
        if not isinstance(written, dict):
            return validate(written)
        blanks: list[str] = []
        rule = validate({key: "" for key in _NAMES if key in written} | _filled(written, "", blanks))
        harmless = {"approval", "approvers"} if rule.approval == "waived" else {"approval"}
        rule._blanks = tuple(each for each in blanks if each.split(".")[0] in cls.model_fields.keys() - harmless)
        return rule

    @property
    def blanks(self) -> tuple[str, ...]:
        """The restrictions that were left blank. While there is one, it allows nothing."""
        return self._blanks

    def as_meant(self) -> Self:
        """The widest that it could be, if it has slips. No later rule may decide in its place."""
        bounds = {name: bound.as_meant() for name, bound in self.arguments.items()}
        return self.model_copy(update={key: _meant(getattr(self, key)) for key in _NAMES} | {"arguments": bounds})

    def slip(self) -> str:
        """What to mend, if anything."""
        if self._blanks:
            return f"`{self._blanks[0]}` is blank, so the rule forbids what it covers. Fill it in, or take it out."
        matches = [f"arguments.{name}.matches" for name, bound in self.arguments.items() if bound.as_meant() != bound]
        odd = [*_odd(self, *_NAMES, "approvers"), *matches]
        return f"a pattern in `{odd[0]}` {_ODD}, so that pattern allows nothing. Type it anew." if odd else ""

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if self.approvers and self.approval == "waived":
            raise ValueError("a rule that waives the approval cannot name approvers")
        return self


def _filled(written: dict[str, Any], above: str, blanks: list[str]) -> dict[str, Any]:
    """Without the blank keys, whose paths are added to `blanks`."""
    filled = {}
    for key, value in written.items():
        before = len(blanks)
        kept = _filled(value, f"{above}{key}.", blanks) if isinstance(value, dict) else value
        if kept == "":
            blanks.append(f"{above}{key}")
        elif kept != {} or len(blanks) == before:
            filled[key] = kept
    return filled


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

    def as_meant(self) -> Self:
        """A slip must not make it fit nothing."""
        return self.model_copy(update={key: _meant(getattr(self, key)) for key in _NAMES})

    def slip(self) -> str:
        """What to mend, if anything."""
        for key in _odd(self, *_NAMES):
            read = ", ".join(straightened(each) or "*" for each in getattr(self, key))
            return f"a pattern in `{key}` {_ODD}, so the rule is taken to deny {read}. Type it anew."
        return ""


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

    @property
    def lacks_approvers(self) -> bool:
        return self.approvers == ("",)

    def slips(self) -> Iterator[tuple[str, str]]:
        """The place of each mistake that it is read in spite of, and what comes of it."""
        if self.lacks_approvers:
            yield "approvers", "it is blank, so nobody can approve under it. Fill it in, or take it out."
        elif _odd(self, "approvers"):
            yield "approvers", f"a pattern {_ODD}, so it fits nobody. Type it anew."
        yield from ((f"deny {number}", rule.slip()) for number, rule in enumerate(self.deny, 1) if rule.slip())
        yield from ((f"allow {number}", rule.slip()) for number, rule in enumerate(self.allow, 1) if rule.slip())


class Permission(Record):
    """Whether a change could be made now."""

    verdict: Literal["allowed", "needs_approval", "forbidden"]
    reason: str
    lines: str = ""  # YAML that would allow it, if only the want of a rule forbids it
    approvers: tuple[str, ...] = ()
    approved_by: str = ""
