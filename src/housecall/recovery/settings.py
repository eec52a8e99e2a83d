"""The `recovery` section of the configuration."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, model_validator

from housecall.core.config import Duration, Settings
from housecall.core.records import Record, Texts
from housecall.skills.spec import Condition

Limited = Annotated[Duration, Field(le=timedelta(days=1))]


class OfferRule(Record):
    """Attaches an action to a kind of cause. Rules live here and never in a Skill, which can be learned or imported."""

    id: str = Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$")
    """The rule's name, in lower case with hyphens."""
    checks: Texts = ()
    """Globs over the cause's `skill/check`, as `show --verbose` prints it. Give at least one of `checks`, `components`
    and `fact`."""
    components: Texts = ()
    """Globs over the cause's component."""
    fact: Condition | None = None
    """A condition that one of the component's facts must meet. That fact gives placeholders their values."""
    action: str = Field(min_length=1)
    """The action to offer."""
    devices: Texts = ()
    """Globs over devices' names. Default: the device that `serves` the component."""
    arguments: dict[str, str] = {}
    """The action's arguments, with placeholders such as `{component}`."""
    expects: dict[str, str] = {}
    """Readings of the action, and what each must still be when the change is made."""
    summary: str = ""
    """One line for the report."""

    @model_validator(mode="after")
    def _names_a_cause(self) -> Self:
        if not (self.checks or self.components or (self.fact and self.fact != Condition())):
            raise ValueError(f"the rule {self.id} would fit every cause; give it `checks`, `components` or `fact`")
        return self


class VerifySettings(Record):
    within: Limited = timedelta(minutes=10)
    """How long the signal may take to recover. Alertmanager may hold a resolution back for five minutes."""
    steady: Limited = timedelta(minutes=1)
    """How long a metric must have been back."""
    every: Limited = timedelta(seconds=15)
    """How often to look."""

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.steady >= self.within:
            raise ValueError("`steady` must be shorter than `within`")
        return self


class RecoverySettings(Record):
    offers: tuple[OfferRule, ...] = ()
    """Rules that attach an action to a kind of cause. They are tried before the built-in ones."""
    not_offered: Texts = ()
    """Globs over the ids of rules to switch off."""
    verify: VerifySettings = VerifySettings()
    """How the alerting signal is watched after a fix."""
    wait: Limited = timedelta(hours=1)
    """How long a fix waits for an approval, or for something to run it."""
    automatic: bool = False
    """Whether `serve` asks for an incident's fix by itself, so that the approval is waiting when you wake. Where the
    policy waives the approval, the change is then made with nobody asked."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Raises ConfigError."""
        return settings.section("recovery", cls)
