"""The `incidents` section of the configuration."""

from datetime import timedelta

from pydantic import Field

from housecall.core.config import Duration, Settings
from housecall.core.records import Record, Texts
from housecall.net.settings import HttpSettings


class AlertmanagerSettings(HttpSettings):
    external_urls: Texts = ()
    """What it and its replicas write as `externalURL`, where that is not `url` or `ui_url`."""


class IncidentSettings(Record):
    settle: Duration = timedelta(seconds=30)
    """The wait for the rest of a storm, before the first diagnosis."""
    announce_within: Duration = timedelta(minutes=2)
    """People are told by then, with or without a diagnosis."""
    window: Duration = timedelta(minutes=15)
    """Alerts that start further apart than this are not taken as related."""
    reopen_within: Duration = timedelta(minutes=30)
    """An alert that fires again this soon after its end reopens its incident."""
    flaps_within: Duration = timedelta(hours=1)
    """An alert that starts three times in this long is flapping."""
    end_unheard_after: Duration = timedelta(days=7)
    """An alert ends when nothing has mentioned it for this long. Alertmanager and Grafana repeat every four hours
    unless told otherwise."""
    diagnoses_at_once: int = Field(default=2, ge=1, le=32)
    """How many diagnoses may run at the same time."""
    diagnoses_per_hour: int = Field(default=60, ge=1)
    """The last quarter of these is kept for first diagnoses of what still fires."""
    clusters: Texts = ()
    """Those that the sources can see. Another cluster's alerts are not diagnosed from them. Default: all."""
    calls: dict[str, Texts] = {}
    """For each caller, the services that it calls, beside what recent diagnoses show."""
    alertmanagers: tuple[AlertmanagerSettings, ...] = ()
    """These are polled, since an alert that ends while it is silenced sends no notice."""

    @classmethod
    def of(cls, settings: Settings) -> "IncidentSettings":
        """Raises ConfigError."""
        return settings.section("incidents", cls)
