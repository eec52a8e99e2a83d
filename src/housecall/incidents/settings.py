"""The `incidents` section of the configuration."""

from datetime import timedelta

from pydantic import Field

from housecall.core.config import Duration, Settings, Texts
from housecall.core.records import Record
from housecall.net.settings import HttpSettings


class AlertmanagerSettings(HttpSettings):
    external_urls: Texts = ()  # what it and its replicas write as `externalURL`, where that is not `url` or `ui_url`


class IncidentSettings(Record):
    settle: Duration = timedelta(seconds=30)  # for the rest of a storm to arrive, before the first diagnosis
    announce_within: Duration = timedelta(minutes=2)  # people are told by then, with or without a diagnosis
    window: Duration = timedelta(minutes=15)  # alerts that start further apart than this are not taken as related
    reopen_within: Duration = timedelta(minutes=30)
    flaps_within: Duration = timedelta(hours=1)  # an alert that starts three times in this long is flapping
    end_unheard_after: Duration = timedelta(days=7)  # Alertmanager and Grafana repeat every four hours by default
    diagnoses_at_once: int = Field(default=2, ge=1, le=32)
    diagnoses_per_hour: int = Field(default=60, ge=1)
    clusters: Texts = ()  # those that the sources can see; with none named, they are taken to see all
    calls: dict[str, Texts] = {}  # caller to callees, beside what recent runs show
    alertmanagers: tuple[AlertmanagerSettings, ...] = ()

    @classmethod
    def of(cls, settings: Settings) -> "IncidentSettings":
        """Raises ConfigError."""
        return settings.section("incidents", cls)
