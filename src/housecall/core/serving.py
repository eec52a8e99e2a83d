"""The `server` section of the configuration."""

from ipaddress import ip_network
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from housecall.core.config import Secret
from housecall.core.records import Record, Texts


class GrafanaSigning(Record):
    secret: Secret
    """The contact point's HMAC secret. Leave its header's name as it is."""
    timestamp_header: str | None = Field(default=None, pattern=r"^[A-Za-z0-9-]+$")
    """As named in the contact point. A signature is then good for five minutes."""


class PagerDutySigning(Record):
    secret: Secret
    """The secret of a v3 webhook subscription."""


class ServerSettings(Record):
    url: str | None = None
    """Where people reach it, with no path. Notifications link to it. With `https`, cookies are `Secure` and HSTS is
    sent."""
    proxies: Texts = ("127.0.0.1", "::1")
    """Addresses or networks whose `X-Forwarded-For` and `X-Forwarded-Proto` are believed."""
    requests_per_second: float = Field(default=100, gt=0)
    """For each token on each worker, with ten seconds' worth at once. Webhooks and gates get 20 times as many."""
    grafana: GrafanaSigning | None = None
    """Checks the signatures of Grafana's webhooks."""
    pagerduty: PagerDutySigning | None = None
    """Checks the signatures of PagerDuty's webhooks."""

    @field_validator("url")
    @classmethod
    def _an_origin(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url := url.strip().rstrip("/"))
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or " " in url:
            raise ValueError("write it as https://housecall.example.com")
        if parts.path or parts.query or parts.fragment or "@" in parts.netloc:
            raise ValueError("give the scheme and the host alone; Housecall cannot be served under a path")
        return f"{parts.scheme}://{parts.netloc.lower()}"

    @field_validator("proxies")
    @classmethod
    def _networks(cls, proxies: tuple[str, ...]) -> tuple[str, ...]:
        try:
            for proxy in proxies:
                ip_network(proxy)
        except ValueError:
            raise ValueError("list addresses or networks, such as 10.0.0.0/8") from None
        return proxies
