"""Say why a request failed, and what would mend it."""

import html
import json
import re
import socket
import ssl
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from housecall.core.errors import SourceError
from housecall.core.redaction import redact
from housecall.net.settings import HttpSettings

SAID_LIMIT = 300
_READ_LIMIT = 100_000  # of an error's body


@dataclass(frozen=True)
class Reply:
    path: str
    status: int
    headers: Mapping[str, str]
    content: bytes

    @property
    def retry_after(self) -> float:
        asked = self.headers.get("retry-after", "")
        return float(asked) if asked.isascii() and asked.isdigit() else 0.0


class RefusedError(SourceError):
    """The server answered, but not with what was asked for."""

    def __init__(self, message: str, status: int, said: str, body: Any = None, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self.said = said  # the server's own words, redacted and cut short
        self.body = body  # its answer, if that was JSON
        self.retry_after = retry_after  # seconds, if it asked for a pause


class UnreachableError(SourceError):
    """No connection was made, so the request was not sent."""


class UntrustedError(UnreachableError):
    """One side rejected the other's certificate."""


def refusal(reply: Reply, settings: HttpSettings, known: Collection[str]) -> RefusedError:
    text = reply.content[:_READ_LIMIT].decode(errors="replace")
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        body = None
    is_page = body is None and ("html" in reply.headers.get("content-type", "") or text.lstrip().startswith("<"))
    words = _title(text) if is_page else _complaint(body) or text
    said = " ".join(redact(words, known).split())[:SAID_LIMIT]
    if reply.status < 300:
        what = "a web page" if is_page else "something other than JSON" if text.strip() else "nothing"
    else:
        what = f"{reply.status}{' with a web page' if is_page else ''}"
    message = f"{settings.url} answered {what}{f' ({said})' if said else ''}. {_mend(reply, settings, said, is_page)}"
    return RefusedError(message.strip(), reply.status, said, body, reply.retry_after)


def _title(page: str) -> str:
    found = re.search(r"(?i)<(?:title|h1)[^>]{0,200}>([^<]*)", page)
    return html.unescape(found[1]) if found else ""


def _complaint(body: object) -> str:
    """Each server has its own place for it."""
    if isinstance(body, list) and body:
        return _complaint(body[0])
    if isinstance(body, dict):
        keys = ("root_cause", "error", "errors", "message", "msg", "reason")
        return next(filter(None, (_complaint(body.get(key)) for key in keys)), "")
    return body if isinstance(body, str) else ""


def _mend(reply: Reply, settings: HttpSettings, said: str, is_page: bool) -> str:
    status = reply.status
    has_credentials = (
        settings.bearer_token or settings.basic_auth or "authorization" in map(str.lower, settings.headers)
    )
    if "no org id" in said.lower():
        return "It serves several tenants: name yours with `headers: {X-Scope-OrgID: TENANT}`."
    if status == 400 and "https" in said.lower() and settings.url.startswith("http:"):
        return "It speaks TLS: start `url` with https://."
    if status == 401:
        lacking = "Give `bearer_token` or `basic_auth`, or for a tenant `headers: {X-Scope-OrgID: TENANT}`."
        return "It does not accept the credentials: check that they are current." if has_credentials else lacking
    if status == 403:
        return "Give the credentials the right to read." if has_credentials else "It may need credentials."
    if 300 <= status < 400:
        place = redact(reply.headers.get("location", "").partition("?")[0])[:SAID_LIMIT]
        return f"It redirects to {place}, which is not followed. Correct `url`, or if that is a login, give a token."
    if status in (404, 405) or "no handler found" in said:  # as OpenSearch says it, with a 400
        return f"It has no {reply.path}: check `type`, and the port and path prefix in `url`."
    if status == 429:
        return "It is limiting requests: lower `max_in_flight`, or try later."
    if status < 300:
        return "That is likely a login page or a user interface: point `url` at the API, with credentials for it."
    if status >= 500:
        return f"{'A proxy answered, so the server behind it' if is_page else 'It'} may be down or overloaded."
    return ""


def unreachable(error: BaseException, settings: HttpSettings) -> str:
    causes = list(_chain(error))
    if verifying := next((each for each in causes if isinstance(each, ssl.SSLCertVerificationError)), None):
        reason = verifying.verify_message.rstrip(".")
        mend = "Use the name that it was made out to." if "mismatch" in reason else "For a private CA, give `ca_file`."
        mend = "Renew it." if "expired" in reason else mend
        return f"The certificate of {settings.url} is not trusted ({reason}). {mend}"
    if tls := next((each for each in causes if type(each) is ssl.SSLError), None):
        mend = (
            "give a `cert_file` and `key_file` that it trusts" if rejects_us(tls) else "if it has no TLS, use http://"
        )
        return f"TLS with {settings.url} failed ({str(tls.reason).lower().replace('_', ' ')}): {mend}."
    if any(isinstance(each, socket.gaierror) for each in causes):
        return f"The host in {settings.url} is not known. Check its spelling, and your DNS or VPN."
    if any(isinstance(each, ConnectionRefusedError) for each in causes):
        return f"Nothing listens at {settings.url}. Check the port, and that the server or your port-forward is up."
    # Libraries may quote the request, headers and all, so only the kind of failure is given.
    return f"The connection to {settings.url} failed ({type(error).__name__}). Check http or https, and any proxy."


def is_distrust(error: BaseException) -> bool:
    """Whether we reject the server's certificate, or it rejects ours."""
    return any(isinstance(each, ssl.SSLCertVerificationError) or _about_a_certificate(each) for each in _chain(error))


def rejects_us(error: BaseException) -> bool:
    """TLS 1.3 refuses a client's certificate only once the request is on its way, but the server never reads that."""
    return any(_about_a_certificate(each, "ALERT") for each in _chain(error))


def _about_a_certificate(error: BaseException, kind: str = "") -> bool:
    reason = str(error.reason) if type(error) is ssl.SSLError else ""
    return kind in reason and ("CERTIFICATE" in reason or "UNKNOWN_CA" in reason)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        if isinstance(error, BaseExceptionGroup):
            yield from (cause for each in error.exceptions for cause in _chain(each))
        error = error.__cause__ or error.__context__
