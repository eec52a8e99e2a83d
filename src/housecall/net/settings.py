"""The settings that every HTTP source takes."""

import re
from datetime import timedelta
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from housecall.core.config import ConfigPath, Duration, Secret
from housecall.core.records import Record


def web_address(url: str) -> str:
    """The address without a slash at its end. Raises ValueError, whose message leaves the address out."""
    url = url.strip()
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[\x00-\x20\x7f]", url):
        raise ValueError("write a web address, such as http://prometheus.example:9090")
    if "@" in url:
        raise ValueError("take the user and password out of the address, and give them as basic_auth")
    if "?" in url or "#" in url:
        raise ValueError("give the server's address and any path prefix, without the part from ? or # on")
    return url.rstrip("/")


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", name):
        raise ValueError("a header's name has only letters, digits and hyphens")
    return name


WebAddress = Annotated[str, AfterValidator(web_address)]
HeaderName = Annotated[str, AfterValidator(_header_name)]


class BasicAuth(Record):
    username: Secret
    """The user's name."""
    password: Secret
    """The user's password."""


class Limits(Record):
    """What keeps Housecall from hurting a server that is already struggling."""

    timeout: Duration = timedelta(seconds=20)
    """For one request, from its start to its last byte."""
    retries: int = Field(default=2, ge=0, le=10)
    """Further tries after a broken connection, 429, 502 or 503, with growing pauses and `Retry-After`."""
    max_in_flight: int = Field(default=4, ge=1, le=64)
    """Requests at once."""


class HttpSettings(Limits):
    url: WebAddress
    """The server, with any path prefix."""
    headers: dict[HeaderName, Secret] = {}
    """Sent with every request, such as a tenant's `X-Scope-OrgID`."""
    bearer_token: Secret | None = None
    """Sent as `Authorization: Bearer`."""
    basic_auth: BasicAuth | None = None
    """HTTP basic authentication."""
    ca_file: ConfigPath | None = None
    """PEM certificates to trust. Default: the system's."""
    cert_file: ConfigPath | None = None
    """A client certificate, in PEM."""
    key_file: ConfigPath | None = None
    """The client certificate's key, in unencrypted PEM."""
    insecure: bool = False
    """Do not verify the server's certificate."""
    ui_url: WebAddress | None = None
    """Where links in reports lead, if people reach the server at another address or through Grafana."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.bearer_token and self.basic_auth:
            raise ValueError("give bearer_token or basic_auth, not both")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        return self
