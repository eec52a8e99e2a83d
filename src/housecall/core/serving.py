"""The `server` section of the configuration."""

from ipaddress import ip_network
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from housecall.core.config import Secret, Texts
from housecall.core.records import Record


class GrafanaSigning(Record):
    secret: Secret
    timestamp_header: str | None = Field(default=None, pattern=r"^[A-Za-z0-9-]+$")  # as named in the contact point


class PagerDutySigning(Record):
    secret: Secret


class ServerSettings(Record):
    url: str | None = None  # where people reach it; never ends in a slash
    proxies: Texts = ("127.0.0.1", "::1")  # whose X-Forwarded-For and X-Forwarded-Proto are believed
    requests_per_second: float = Field(default=100, gt=0)  # for each token, on each worker
    grafana: GrafanaSigning | None = None
    pagerduty: PagerDutySigning | None = None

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
