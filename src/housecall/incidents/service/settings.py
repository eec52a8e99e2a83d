"""The `schedule` section of the configuration."""

from datetime import timedelta
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from housecall.core.config import Duration
from housecall.core.records import Record

MINUTE, HOUR, DAY = 60, 3600, 86_400


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise ValueError("give a time zone's name, such as Europe/Berlin") from None
    return name


def _as_cron(every: timedelta) -> str:
    seconds = every.total_seconds()
    if seconds == DAY:
        return "0 0 * * *"
    for unit, whole, pattern in (
        (HOUR, DAY, "0 */{} * * *"),
        (MINUTE, HOUR, "*/{} * * * *"),
        (1, MINUTE, "*/{} * * * * *"),
    ):
        if seconds % unit == 0 and whole % seconds == 0:
            return pattern.format(int(seconds // unit))
    raise ValueError("`every` must divide an hour or a day evenly, as 15m and 6h do; for other times use `cron`")


class When(Record):
    every: Duration | None = None
    """It must divide an hour or a day evenly, as 15m and 6h do. Give this or `cron`."""
    cron: str | None = None
    """A cron expression, such as `"0 9 * * 1-5"`."""

    @model_validator(mode="after")
    def _one_of_them(self) -> Self:
        if (self.every is None) == (self.cron is None):
            raise ValueError('give one of `every: 1h` and `cron: "0 9 * * 1-5"`')
        if self.every:
            _as_cron(self.every)
        return self

    @property
    def crontab(self) -> str:
        return _as_cron(self.every) if self.every else self.cron or ""


class ScheduledInspection(When):
    service: str | None = None
    """Inspect only this service."""
    namespace: str | None = None
    """Inspect only this namespace."""


class ScheduleSettings(Record):
    inspections: Annotated[
        tuple[ScheduledInspection, ...], BeforeValidator(lambda value: [value] if isinstance(value, dict) else value)
    ] = (ScheduledInspection(every=timedelta(hours=1)),)
    """`[]` turns them off. Default: one, of all sources, every hour."""
    handover: When | None = None
    """When the handover is posted. No hour would suit every team. Default: never."""
    training: When | None = None
    """When the memory's rankers and the router's policy are refitted; each is kept only if it wins. Default: never."""
    timezone: Annotated[str, AfterValidator(_zone)] | None = None
    """The zone of these times, such as `Europe/Berlin`. Default: UTC."""
    time_limit: Annotated[Duration, Field(le=timedelta(days=1))] = timedelta(minutes=15)
    """For one diagnosis, inspection or training."""
