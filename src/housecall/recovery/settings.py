"""The `recovery` section of the configuration."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, model_validator

from housecall.core.config import Duration, Settings, Texts
from housecall.core.records import Record
from housecall.skills.spec import Condition

Limited = Annotated[Duration, Field(le=timedelta(days=1))]


class OfferRule(Record):
    """Attaches an action to a kind of cause. Rules live here and never in a Skill, which can be learned or imported."""

    id: str = Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$")
    checks: Texts = ()  # globs over the cause's `skill/check`
    components: Texts = ()
    fact: Condition | None = None  # one of the component's facts, which gives placeholders their values
    action: str = Field(min_length=1)
    devices: Texts = ()  # globs; without them, the device that `serves` the component
    arguments: dict[str, str] = {}
    expects: dict[str, str] = {}  # readings of the action that must still be as the diagnosis saw them
    summary: str = ""

    @model_validator(mode="after")
    def _names_a_cause(self) -> Self:
        if not (self.checks or self.components or (self.fact and self.fact != Condition())):
            raise ValueError(f"the rule {self.id} would fit every cause; give it `checks`, `components` or `fact`")
        return self


class VerifySettings(Record):
    within: Limited = timedelta(minutes=10)  # Alertmanager may hold a resolution back for five
    steady: Limited = timedelta(minutes=1)  # how long a metric must have been back
    every: Limited = timedelta(seconds=15)

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.steady >= self.within:
            raise ValueError("`steady` must be shorter than `within`")
        return self


class RecoverySettings(Record):
    offers: tuple[OfferRule, ...] = ()  # tried before the built-in ones
    not_offered: Texts = ()  # globs over rules' ids
    verify: VerifySettings = VerifySettings()
    wait: Limited = timedelta(hours=1)  # for an approval, or for a runner
    automatic: bool = False  # whether `serve` asks for an incident's fix by itself

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Raises ConfigError."""
        return settings.section("recovery", cls)
