"""An HTTP API. What matters most is to tell a request that never left from one whose answer was lost."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from housecall.core.errors import SourceError
from housecall.core.records import Record
from housecall.core.redaction import distinctive
from housecall.devices.connection import Connection, Json, Operation, Result, Status, UrlPath
from housecall.devices.picking import parsed
from housecall.net.client import Http, Parameters
from housecall.net.failures import Reply, UnreachableError, UntrustedError, refusal
from housecall.net.settings import HeaderName, HttpSettings

DENIED = {401, 403, 407}
# A proxy lost sight of the server behind it (the 52x are Cloudflare's), which may have carried on.
GATEWAY = {502, 504, 520, 524}
_SEE_OTHER = {302, 303}  # how a form says "done", and also how a login page is reached
_RESET = re.compile(rb"reset reason: (?!connection failure|remote connection failure|overflow)")  # Envoy's 503


def _path(path: str) -> str:
    if not path.startswith("/") or re.search(r"[\x00-\x20\x7f#]", path):
        raise ValueError("start it with /, and leave out spaces and #")
    if {".", ".."} & set(path.partition("?")[0].split("/")):
        raise ValueError("it may not hold . or .. as a segment")
    return path


def _header(value: str) -> str:
    if not value.isprintable():
        raise ValueError("a header cannot hold a line break or a control character")
    return value.strip()


class Get(Record):
    path: Annotated[UrlPath, AfterValidator(_path)]
    query: dict[str, str | list[str]] = {}
    headers: dict[HeaderName, Annotated[str, AfterValidator(_header)]] = {}

    @model_validator(mode="after")
    def _one_query(self) -> Self:
        if self.query and "?" in self.path:
            raise ValueError("give the query in `query` alone, and not in `path` too")
        return self


class Request(Get):
    method: Annotated[
        Literal["GET", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(lambda method: str(method).upper())
    ] = "POST"
    document: Json = Field(default=None, alias="json")
    form: dict[str, str | list[str]] | None = None
    body: str | None = None

    @model_validator(mode="after")
    def _one_body(self) -> Self:
        if sum(each is not None for each in (self.document, self.form, self.body)) > 1:
            raise ValueError("give one of json, form and body")
        return self


class ApiSettings(HttpSettings):
    check: Annotated[str, AfterValidator(_path)] | None = None
    """A path from which `devices check` and `doctor` expect a success."""


class Api(Connection):
    settings = ApiSettings
    operations = {
        "get": Operation(Get, changes=False),
        "status": Operation(Get, changes=False),
        "request": Operation(Request, changes=True),
    }

    def __init__(self, settings: HttpSettings) -> None:
        self._http = Http(settings)
        self._check = settings.check if isinstance(settings, ApiSettings) else None

    async def perform(self, verb: str, arguments: Record, seconds: float) -> Result:
        assert isinstance(arguments, Get)
        asked = arguments if isinstance(arguments, Request) else Request(method="GET", path="/")
        return await exchange(
            self._http,
            asked.method,
            arguments.path,
            seconds,
            changing=verb == "request",
            params=arguments.query or None,
            headers=arguments.headers,
            body=asked.document,
            form=asked.form,
            content=None if asked.body is None else asked.body.encode(),
            status_only=verb == "status",
        )

    async def check(self) -> Result:
        seconds = self._http.settings.timeout.total_seconds()
        return await exchange(
            self._http, "GET", self._check or "/", seconds, changing=False, status_only=not self._check
        )

    def secrets(self) -> Collection[str]:
        return self._http.secrets

    async def close(self) -> None:
        await self._http.close()


async def exchange(
    http: Http,
    method: str,
    path: str,
    seconds: float,
    *,
    changing: bool,
    params: Parameters | None = None,
    headers: Mapping[str, str] | None = None,
    body: object = None,
    form: Parameters | None = None,
    content: bytes | None = None,
    status_only: bool = False,
) -> Result:
    """One request, never repeated and never redirected. The value is the answer's JSON, or else its text."""
    asked = f"{method} {path.partition('?')[0]}"
    try:
        reply = await http.once(
            method, path, seconds, params=params, form=form, body=body, content=content, headers=headers
        )
    except UntrustedError as error:
        return Result("refused", str(error))
    except UnreachableError as error:
        return Result("unreachable", str(error))
    except SourceError as error:
        return Result("unknown", f"{asked}: {error}")
    status = _status(reply, changing)
    detail = f"{asked} at {http.settings.url} answered {reply.status}"
    if status_only and status != "refused":
        return Result("ok", f"{detail}.", reply.status)
    if status != "ok" and (said := refusal(reply, http.settings, distinctive(http.secrets)).said):
        detail += f" ({said})"
    if 300 <= reply.status < 400:
        detail += f", a redirect to {reply.headers.get('location', '').partition('?')[0]}, which is not followed"
    text = reply.content.decode("utf-8-sig", errors="replace").strip()
    # A bare 1.10 is a version, and as JSON it would become 1.1.
    return Result(status, f"{detail}.", parsed(text) if text.startswith(("{", "[", '"')) else text)


def _status(reply: Reply, changing: bool) -> Status:
    if 200 <= reply.status < 300:
        return "ok"
    if reply.status in DENIED:
        return "refused"
    lost = reply.status in GATEWAY | _SEE_OTHER or (reply.status == 503 and _RESET.search(reply.content[:1000]))
    return "unknown" if changing and lost else "failed"
