"""The `notify` section of the configuration."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from housecall.core.config import ConfigPath, Secret, Settings, Texts
from housecall.core.globs import fits
from housecall.core.records import Record
from housecall.net.settings import HeaderName, WebAddress


class _Channel(Record):
    services: Texts = ()  # globs; none means all

    def wants(self, services: Iterable[str]) -> bool:
        return not self.services or any(fits(name, self.services) for name in services)


class SlackSettings(_Channel):
    type: Literal["slack"]
    token: Secret
    channel: str = Field(min_length=1)
    signing_secret: Secret | None = None  # without it there are no buttons
    responders: Texts = ()  # ids of the members whose clicks count; a signature only proves that Slack sent one
    url: WebAddress = "https://slack.com/api"

    @model_validator(mode="after")
    def _someone_may_click(self) -> Self:
        if bool(self.signing_secret) != bool(self.responders):
            raise ValueError('buttons need both signing_secret and responders: member ids, or "*" for everyone')
        return self


class PagerDutySettings(_Channel):
    type: Literal["pagerduty"]
    routing_key: Secret
    page: bool = False  # your own alerts have paged already, so the default is a change event, which wakes nobody
    url: WebAddress = "https://events.pagerduty.com"


class WebhookSettings(_Channel):
    type: Literal["webhook"]
    url: Secret  # many receivers put a credential in theirs
    secret: Secret
    headers: dict[HeaderName, Secret] = {}
    ca_file: ConfigPath | None = None


ChannelSettings = Annotated[SlackSettings | PagerDutySettings | WebhookSettings, Field(discriminator="type")]


def channels(settings: Settings) -> dict[str, ChannelSettings]:
    """Raises ConfigError."""
    return settings.section("notify", dict[str, ChannelSettings]) if settings.config.notify else {}
