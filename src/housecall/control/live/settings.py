"""The `stabilize` section of the configuration. Users write it, so it is kept."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from housecall.core.config import Duration, Settings
from housecall.core.errors import ConfigError, HousecallError
from housecall.core.records import Record, Texts
from housecall.core.stabilizing import KnobName
from housecall.devices.kinds import nearest

Signal = Literal["rate", "errors", "latency", "utilization", "queue", "ready"]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._:@+-]{0,252}$")]

MOST_SERVICES = 500
# With no replica, or no call in flight, there would be no metrics to recover by.
LEAST: dict[KnobName, float] = {"replicas": 1, "shed": 0, "retries": 0, "concurrency": 1}

_EXAMPLE = (
    "stabilize: {services: {cart: {device: prod, knobs: {replicas: "
    "{action: kubernetes.scale, arguments: {namespace: shop, name: cart}, maximum: 10}}}}}"
)


class KnobSettings(Record):
    action: str
    """A declared action that is `repeatable`."""
    device: str = ""
    """Where it runs. Default: the service's."""
    arguments: dict[str, str] = {}
    """The action's other arguments."""
    parameter: str = ""
    """The action's parameter that is turned. Default: the knob's name."""
    reading: str = ""
    """The action's reading that shows it. Default: the parameter's name."""
    minimum: float | None = None
    """The lowest setting. Default: as found for `replicas`, 1 for `concurrency`, else 0."""
    maximum: float | None = None
    """The highest. `replicas` needs one, and so does `shed`, which is a share below 1. Default: as found."""


class ServiceSettings(Record):
    device: str = ""
    """Where its knobs are set."""
    calls: Texts = ()
    """Its dependencies among these services."""
    latency: Duration | None = None
    """Its own objective. Default: that of `stabilize.latency`."""
    startup: Duration = timedelta(seconds=30)
    """The time until a new replica is ready."""
    knobs: dict[KnobName, KnobSettings] = {}
    """What may be turned. A service without knobs still informs its callers."""

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        for name, knob in self.knobs.items():
            ends = [end for end in (knob.minimum, knob.maximum) if end is not None]
            if not (knob.device or self.device):
                raise ValueError(f"give the `device` on which {name} is set")
            if name in ("replicas", "shed") and knob.maximum is None:
                raise ValueError(f"give {name} a `maximum`")
            if ends != sorted(ends):
                raise ValueError(f"the minimum of {name} is above its maximum")
            if any(end < LEAST[name] for end in ends):
                raise ValueError(f"{name} cannot go below {LEAST[name]:g}")
            if name == "shed" and any(end >= 1 for end in ends):
                raise ValueError("shed is a share below 1, such as 0.3")
            if name != "shed" and not all(end.is_integer() for end in ends):
                raise ValueError(f"the bounds of {name} are whole numbers")
        return self


class StabilizeSettings(Record):
    source: str = ""
    """The name of a source with Prometheus's API. Default: the only one."""
    namespace: str | None = None
    """Limits the usual metrics to it. Needed if a service's name is in two."""
    every: Annotated[Duration, Field(ge=timedelta(milliseconds=100), le=timedelta(minutes=5))] = timedelta(seconds=15)
    """The tick. Keep it at one to three scrapes."""
    window: Annotated[Duration, Field(ge=timedelta(seconds=1))] | None = None
    """What a rate looks back over. Default: three scrapes, or a tick and a scrape."""
    stale_after: Duration | None = None
    """The age at which a service's latest sample is too old. Default: two scrapes and a second."""
    latency: Duration = timedelta(seconds=1)
    """The objective, past which an answer is late."""
    label: Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")] = "service"
    """The label that names the service in the answers to `queries`."""
    queries: dict[Signal, Annotated[str, StringConstraints(max_length=20_000)]] = {}
    """Your own PromQL for a signal. `$window` stands for the window."""
    services: Annotated[dict[Name, ServiceSettings], Field(max_length=MOST_SERVICES)] = {}
    """Named as the metrics name them. At least one is needed."""

    @model_validator(mode="after")
    def _calls_its_own(self) -> Self:
        for name, service in self.services.items():
            for callee in service.calls:
                if callee not in self.services or callee == name:
                    raise ValueError(f"{name} calls {callee[:80]}, which is not another of the `services`")
        return self

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Raises ConfigError."""
        read = settings.section("stabilize", cls)
        if not read.services:
            raise ConfigError(
                f"{settings.path} names no service to stabilise. Add one (docs/stabilize.md), such as: {_EXAMPLE}"
            )
        return read

    def only(self, names: Sequence[str]) -> Self:
        """With no names, all of them."""
        for name in names:
            if name not in self.services:
                raise HousecallError(f"`stabilize.services` has no {name[:80]!r}{nearest(name, list(self.services))}")
        kept = {name: each for name, each in self.services.items() if name in names or not names}
        services = {
            name: each.model_copy(update={"calls": tuple(callee for callee in each.calls if callee in kept)})
            for name, each in kept.items()
        }
        return self.model_copy(update={"services": services})
