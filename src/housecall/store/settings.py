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
    alerts: Age = timedelta(days=90)  # resolved incidents, with their alerts and notifications
    runs: Age = timedelta(days=90)  # the service's reports, and what refers to them
    bundles: Age = timedelta(days=30)  # what a run read: most of the database's size
    manual: Age | None = None  # runs and changes from a command or from Python, which stay unless this is set
    memory: Age | None = None  # shared runs, which likewise stay: an old fix may be the only one
    model_calls: Age = timedelta(days=90)
    audit: Age = timedelta(days=400)  # a yearly review still finds the whole year


class DatabaseSettings(Record):
    url: Secret | None = None
    password: Secret | None = None
    keep: Retention = Retention()
