"""The `notify` section of the configuration."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from housecall.core.config import ConfigPath, Secret, Settings
from housecall.core.globs import fits
from housecall.core.records import Record, Texts
from housecall.net.settings import HeaderName, WebAddress


class _Channel(Record):
    services: Texts = ()
    """Globs of the services that this channel is told about. Default: all."""

    def wants(self, services: Iterable[str]) -> bool:
        return not self.services or any(fits(name, self.services) for name in services)


class SlackSettings(_Channel):
    type: Literal["slack"]
    token: Secret
    """A bot token with the scope `chat:write`."""
    channel: str = Field(min_length=1)
    """The channel's id. Invite the bot to it."""
    signing_secret: Secret | None = None
    """The app's signing secret. Without it there are no buttons."""
    responders: Texts = ()
    """Ids of the members whose clicks count, since a signature only proves that Slack sent one. `"*"` is everyone who
    sees the message."""
    url: WebAddress = "https://slack.com/api"
    """Slack's API."""

    @model_validator(mode="after")
    def _someone_may_click(self) -> Self:
        if bool(self.signing_secret) != bool(self.responders):
            raise ValueError('buttons need both signing_secret and responders: member ids, or "*" for everyone')
        return self


class PagerDutySettings(_Channel):
    type: Literal["pagerduty"]
    routing_key: Secret
    """The key of an Events API v2 integration."""
    page: bool = False
    """Open an alert of Housecall's own. Otherwise it sends change events, which wake nobody: your own alerts have paged
    already."""
    url: WebAddress = "https://events.pagerduty.com"
    """The Events API. For the EU, `https://events.eu.pagerduty.com`."""


class WebhookSettings(_Channel):
    type: Literal["webhook"]
    url: Secret
    """The receiver. Many put a credential in their address."""
    secret: Secret
    """The key that signs each request, as in Standard Webhooks."""
    headers: dict[HeaderName, Secret] = {}
    """Sent with every request."""
    ca_file: ConfigPath | None = None
    """PEM certificates to trust. Default: the system's."""


ChannelSettings = Annotated[SlackSettings | PagerDutySettings | WebhookSettings, Field(discriminator="type")]


def channels(settings: Settings) -> dict[str, ChannelSettings]:
    """Raises ConfigError."""
    return settings.section("notify", dict[str, ChannelSettings]) if settings.config.notify else {}


def bulletin_channels(settings: Settings) -> dict[str, ChannelSettings]:
    """Those that are told more than incidents. PagerDuty is for waking people, and gets nothing else."""
    return {name: each for name, each in channels(settings).items() if each.type != "pagerduty"}
