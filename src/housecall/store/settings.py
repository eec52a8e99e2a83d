"""The `database` section of the configuration."""

from datetime import timedelta

from housecall.core.config import Duration, Secret
from housecall.core.records import Record


class Retention(Record):
    alerts: Duration = timedelta(days=90)  # resolved incidents, with their alerts and notifications
    runs: Duration = timedelta(days=90)  # reports, and what refers to them
    bundles: Duration = timedelta(days=30)  # what a run read: most of the database's size
    model_calls: Duration = timedelta(days=90)
    audit: Duration = timedelta(days=400)  # a yearly review still finds the whole year


class DatabaseSettings(Record):
    url: Secret | None = None
    password: Secret | None = None
    keep: Retention = Retention()
