"""The `database` section of the configuration."""

from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator

from housecall.core.config import Duration, Secret
from housecall.core.records import Record


def _sensible(age: timedelta) -> timedelta:
    """The caps on models count the day's calls, and a bare `90` would mean seconds."""
    if not timedelta(days=1) <= age <= timedelta(days=36_500):
        raise ValueError("give an age from 1d to 36500d")
    return age


Age = Annotated[Duration, AfterValidator(_sensible)]


class Retention(Record):
    alerts: Age = timedelta(days=90)
    """Resolved incidents with their alerts and timelines, and notifications."""
    runs: Age = timedelta(days=90)
    """The service's reports with their questions, changes that came by webhook, rollouts, proposals that were not
    accepted, withdrawn corrections, and sessions of `stabilize` that hold no knob."""
    bundles: Age = timedelta(days=30)
    """What the service's runs read, which is most of the database, and fixes' screenshots. Without its bundle a run can
    be shown, but not replayed."""
    manual: Age | None = None
    """Runs, with their bundles, and changes that came from a command or from Python. Default: for ever."""
    memory: Age | None = None
    """Shared runs, by when they were last added. An old fix may be the only one. Default: for ever."""
    model_calls: Age = timedelta(days=90)
    """The log of calls to models, and the router's workflows that nobody judged."""
    audit: Age = timedelta(days=400)
    """The audit log, approvals, and attempts whose outcome is known. A yearly review still finds the whole year."""


class DatabaseSettings(Record):
    url: Secret | None = None
    """A PostgreSQL address, `postgresql://USER@HOST/NAME`. Default: SQLite, in the home."""
    password: Secret | None = None
    """Its password, in place of one in the address."""
    keep: Retention = Retention()
    """When `housecall serve` deletes what is old. Each is an age from 1d to 36500d."""
