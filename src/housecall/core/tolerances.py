"""What a Skill may say about judging a release: how much worse is too much, and how much must be seen."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from housecall.core.errors import HousecallError
from housecall.core.gate import Signal, Unit
from housecall.core.globs import fits
from housecall.core.records import OneOrMany, Record, Texts
from housecall.core.times import parse_duration

_UNITS: dict[str, tuple[Unit, float]] = {
    "": ("number", 1),
    "%": ("share", 0.01),
    "us": ("seconds", 1e-6),
    "ms": ("seconds", 1e-3),
    "s": ("seconds", 1),
    "cores": ("cores", 1),
    "B": ("bytes", 1),
    **{f"{prefix}B": ("bytes", 1000**power) for power, prefix in enumerate("kMG", 1)},
    **{f"{prefix}iB": ("bytes", 1024**power) for power, prefix in enumerate("KMG", 1)},
    "/min": ("hourly", 60),
    "/h": ("hourly", 1),
}
_FITTING: dict[Signal, tuple[str, tuple[Unit, ...]]] = {
    "errors": ("0.5%", ("share", "number")),
    "latency": ("10ms", ("seconds", "number")),
    "cpu": ("0.1cores", ("share", "cores", "number")),
    "memory": ("64MiB", ("share", "bytes", "number")),
    "downtime": ("5%", ("share",)),
    "restarts": ("0.1/h", ("hourly",)),
    "logs": ("1/min", ("hourly",)),
}


class Amount(Record):
    unit: Unit
    size: float = Field(ge=0)


def _amount(value: object) -> object:
    if not isinstance(value, str):
        return value
    found = re.fullmatch(r"(\d{1,15}(?:\.\d{1,15})?) ?(\S*)", value.strip())
    if not found or found[2] not in _UNITS:
        raise ValueError(f"give a number, bare or with one of {', '.join(filter(None, _UNITS))}")
    unit, size = _UNITS[found[2]]
    return Amount(unit=unit, size=float(found[1]) * size)


def _percentage(value: object) -> object:
    """A bare 20 could mean a fifth or twenty times."""
    if isinstance(value, str) and not re.fullmatch(r"\d{1,9}(\.\d{1,9})? ?%", value.strip()):
        raise ValueError("give a percentage, such as 20%")
    return float(value.strip(" %")) / 100 if isinstance(value, str) else value


def _duration(value: object) -> object:
    try:
        return parse_duration(value) if isinstance(value, str) else value
    except HousecallError as error:
        raise ValueError(str(error)) from None


Globs = Texts
Duration = Annotated[timedelta, BeforeValidator(_duration)]


class Tolerance(Record):
    """For what fits `signal`, `metric` and `part`. A value that is left out comes from the next entry that fits."""

    signal: Signal | None = None
    metric: Globs = ()  # for logs, the template
    part: Globs = ()  # a route, caller, callee or container
    relative: Annotated[float, BeforeValidator(_percentage), Field(ge=0)] | None = None
    absolute: Annotated[tuple[Annotated[Amount, BeforeValidator(_amount)], ...], OneOrMany] = ()
    margin: float | None = Field(default=None, ge=1, le=1000)
    strict: bool | None = None
    ignore: bool | None = None
    worse: Literal["higher", "lower"] | None = None

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if not (self.signal or self.metric or self.part):
            raise ValueError("say what it is for, with signal, metric or part")
        if self.signal == "custom" and not self.metric and self.worse:
            raise ValueError("`worse` needs a metric")
        if self.worse and self.signal != "custom":
            raise ValueError("`worse` is for `signal: custom`")
        if self.signal in _FITTING:
            example, units = _FITTING[self.signal]
            if any(amount.unit not in units for amount in self.absolute):
                raise ValueError(f"absolute: that unit does not measure {self.signal}; write it like {example}")
        return self


class GateRules(Record):
    """The `gate` key of a Skill."""

    warm_up: Duration | None = None
    min_duration: Duration | None = None
    min_requests: int | None = Field(default=None, ge=1)
    require: Annotated[Annotated[tuple[Signal, ...], Field(min_length=1)], OneOrMany] | None = None
    tolerances: tuple[Tolerance, ...] = ()

    def over(self, other: "GateRules | None") -> "GateRules":
        """These rules, with their blanks filled from the other's."""
        if other is None:
            return self
        given = {name: value for name, value in self if value is not None}
        return other.model_copy(update=given | {"tolerances": (*self.tolerances, *other.tolerances)})

    def custom(self, metric: str) -> bool:
        return any(each.signal == "custom" and each.metric and fits(metric, each.metric) for each in self.tolerances)

    def ignores(self, part: str) -> bool:
        """Whether its requests are to count for nothing, not even as traffic."""
        whole = (each for each in self.tolerances if each.part and not (each.signal or each.metric))
        return next((each.ignore for each in whole if each.ignore is not None and fits(part, each.part)), False)

    def allowance(self, signal: Signal, metric: str, unit: Unit, parts: Sequence[str] = ()) -> "Allowance | None":
        """None for what is not to be judged."""
        names = (metric, metric.rpartition(":")[0] or metric)
        fitting = [
            each
            for each in self.tolerances
            if each.signal in (None, signal)
            and any(fits(name, each.metric) for name in names)
            and (not each.part or any(fits(part, each.part) for part in parts))
        ]
        given = {name: value for each in reversed(fitting) for name, value in each if value is not None}
        if not fitting or given.get("ignore"):
            return None
        return Allowance(
            relative=given.get("relative", 0.0),
            absolute=next((amount.size for each in fitting for amount in each.absolute if amount.unit == unit), 0.0),
            margin=given.get("margin", 1.0),
            strict=given.get("strict", False),
            sign=-1 if given.get("worse") == "lower" else 1,
        )


@dataclass(frozen=True)
class Allowance:
    """The tolerance in force for one comparison, in its unit."""

    relative: float
    absolute: float
    margin: float  # a pass must rule out this many times the tolerated difference
    strict: bool  # whether that holds even where the baseline's own samples swing by more
    sign: int = 1  # -1 where lower is worse

    def tolerated(self, baseline: float) -> float:
        return math.fabs(baseline) * self.relative + self.absolute
