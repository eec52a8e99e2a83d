"""The one way in which Housecall reaches a server: bounded, patient, and plain about what went wrong."""

import asyncio
import base64
import json
import random
import ssl
from collections.abc import Mapping
from typing import Any

import httpx

from housecall.core.deadline import seconds_left
from housecall.core.errors import SourceError
from housecall.core.redaction import distinctive, is_secret_name
from housecall.net.failures import (
    Reply,
    UnreachableError,
    UntrustedError,
    is_distrust,
    refusal,
    rejects_us,
    unreachable,
)
from housecall.net.proxies import proxy_for
from housecall.net.settings import HttpSettings
from housecall.net.tls import tls_for

MOST_BYTES = 256 * 2**20  # of one answer, unpacked; parsing takes several times as much
FIRST_PAUSE = 0.25  # seconds, doubled for each further try
LONGEST_PAUSE = 10.0
MOST_TIMEOUTS = 2  # in a row; after that the server is left in peace for the rest of the run
_PASSING = {429, 502, 503}  # not 504: the query behind it is still running, and a second would only add to the load

Parameters = Mapping[str, str | int | float | list[str]]


class Http:
    """Requests to one server. Every failure is a SourceError; one that the server chose is a RefusedError."""

    def __init__(self, settings: HttpSettings, tls: ssl.SSLContext | None = None) -> None:
        self.settings = settings
        self.secrets: set[str] = set()
        self._tls = tls
        self._client: httpx.AsyncClient | None = None
        self._slots = asyncio.Semaphore(settings.max_in_flight)
        self._timeouts = 0
        self._given_up: str | None = None

    async def json(
        self,
        path: str,
        params: Parameters | None = None,
        *,
        method: str = "GET",
        form: Parameters | None = None,
        body: object = None,
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        reply = await self.send(path, params, method=method, form=form, body=body, headers=headers)
        try:
            return json.loads(reply.content)
        except (ValueError, RecursionError):
            raise refusal(reply, self.settings, self._known()) from None

    async def send(
        self,
        path: str,
        params: Parameters | None = None,
        *,
        method: str = "GET",
        form: Parameters | None = None,
        body: object = None,
        content: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """`path` starts with a slash, and the caller has quoted any value in it."""
        client = self._connect()
        sent = self.credentials() | dict(headers or {})
        request = client.build_request(
            method,
            self.settings.url + path,
            params=params,
            data=form,
            json=body,
            content=content,
            headers=httpx.Headers(sent, "utf-8"),
        )
        # The slot is held through the pauses too, so that a server that asks for less gets less.
        async with self._slots:
            for attempt in range(self.settings.retries + 1):
                outcome = await self._try(client, request)
                if isinstance(outcome, Reply) and httpx.codes.is_success(outcome.status):
                    return outcome
                pause = _pause(outcome, attempt)
                if pause is None or pause >= seconds_left() or attempt == self.settings.retries:
                    break
                await asyncio.sleep(pause)
        if isinstance(outcome, Reply):
            raise refusal(outcome, self.settings, self._known())
        message = unreachable(outcome, self.settings)
        if isinstance(outcome, httpx.ConnectError):
            self._given_up = message
            raise UnreachableError(message)
        raise SourceError(message)

    async def once(
        self,
        method: str,
        path: str,
        seconds: float,
        *,
        params: Parameters | None = None,
        form: Parameters | None = None,
        body: object = None,
        content: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """One try, with any status. After an UnreachableError nothing was sent; after another SourceError it may be."""
        try:
            client = self._connect()
            # A kept connection that the server has just closed would leave in doubt what a new one settles.
            sent = httpx.Headers(self.credentials() | dict(headers or {}) | {"Connection": "close"}, "utf-8")
            request = client.build_request(
                method, self.settings.url + path, params=params, data=form, json=body, content=content, headers=sent
            )
        except (SourceError, httpx.InvalidURL) as error:
            raise UnreachableError(str(error)) from None
        begun = False

        async def trace(event: str, about: Mapping[str, Any]) -> None:
            nonlocal begun
            begun |= event.endswith("send_request_headers.started") and about["request"].method != b"CONNECT"

        request.extensions["trace"] = trace
        try:
            async with asyncio.timeout(seconds), self._slots:
                return await self._read(client, request)
        except TimeoutError:
            message = f"{self.settings.url} did not answer within {seconds:.3g} s."
        except (httpx.HTTPError, OSError) as error:
            begun &= not rejects_us(error)
            if not begun and is_distrust(error):
                raise UntrustedError(unreachable(error, self.settings)) from None
            dropped = f"{self.settings.url} dropped the connection before it had answered."
            message = dropped if begun else unreachable(error, self.settings)
        raise SourceError(message) if begun else UnreachableError(message)

    async def close(self) -> None:
        if self._client:
            await self._client.aclose()

    async def _try(self, client: httpx.AsyncClient, request: httpx.Request) -> Reply | Exception:
        if self._given_up:
            raise UnreachableError(self._given_up)
        timeout, left = self.settings.timeout.total_seconds(), seconds_left()
        try:
            # httpx times each read, which a server that sends a byte now and then would never trip.
            async with asyncio.timeout(min(timeout, left)):
                if left <= 0:
                    raise TimeoutError
                reply = await self._read(client, request)
        except TimeoutError:
            if left < timeout:
                raise SourceError(f"{self.settings.url} took too long in all. Raise the source's `deadline`.") from None
            message = (
                f"{self.settings.url} did not answer within {timeout:g} s. "
                "It may be overloaded or behind a firewall; if it is only slow, raise its `timeout`."
            )
            self._timeouts += 1
            if self._timeouts >= MOST_TIMEOUTS:
                self._given_up = message
            raise SourceError(message) from None
        except (httpx.HTTPError, OSError) as error:  # httpx lets a TLS alert through when it comes after the handshake
            return error
        self._timeouts = 0
        return reply

    async def _read(self, client: httpx.AsyncClient, request: httpx.Request) -> Reply:
        response = await client.send(request, stream=True)
        try:
            content = bytearray()
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > MOST_BYTES:
                    raise SourceError(
                        f"An answer from {self.settings.url} was over {MOST_BYTES >> 20} MiB. "
                        "Lower the source's `max_rows`, or name a namespace."
                    )
            return Reply(request.url.path, response.status_code, response.headers, bytes(content))
        finally:
            await response.aclose()

    def _connect(self) -> httpx.AsyncClient:
        if self._client is None:
            try:
                # Redirects are not followed: they would carry the headers to wherever the answer points.
                self._client = httpx.AsyncClient(
                    verify=self.tls(),
                    timeout=None,
                    proxy=proxy_for(self.settings.url),
                    trust_env=False,
                    headers={"User-Agent": "housecall", "Accept": "application/json"},
                )
            except (ImportError, ValueError, httpx.InvalidURL):
                raise SourceError("The proxy named in the environment cannot be used. Check HTTPS_PROXY.") from None
        return self._client

    def tls(self) -> ssl.SSLContext:
        return self._tls or tls_for(self.settings)

    def credentials(self) -> dict[str, str]:
        settings = self.settings
        headers = {name: value.reveal() for name, value in settings.headers.items()}
        if settings.bearer_token:
            headers["Authorization"] = "Bearer " + settings.bearer_token.reveal().removeprefix("Bearer ")
        if basic := settings.basic_auth:
            self.secrets.add(password := basic.password.reveal())
            pair = f"{basic.username.reveal()}:{password}".encode(errors="replace")
            headers["Authorization"] = "Basic " + base64.b64encode(pair).decode()
        for name, value in headers.items():
            hidden = name in settings.headers and settings.headers[name].value is None
            if (hidden and name.lower() != "x-scope-orgid") or is_secret_name(name) or "auth" in name.lower():
                self.secrets.add(value.rpartition(" ")[2])
            if not value.isprintable():
                raise SourceError(f"The value for the header {name} holds a line break or a control character.")
        return headers

    def _known(self) -> tuple[str, ...]:
        return distinctive(self.secrets)


def _pause(outcome: Reply | Exception, attempt: int) -> float | None:
    """Seconds before the next try, or None if another would do no good."""
    pause = min(FIRST_PAUSE * 2.0**attempt, LONGEST_PAUSE) * random.uniform(0.75, 1.25)
    if not isinstance(outcome, Reply):
        return None if "SSL" in str(outcome) else pause
    # Prometheus answers 503 when it gave up on a query.
    if outcome.status not in _PASSING or b'"errorType":"timeout"' in outcome.content[:200].replace(b" ", b""):
        return None
    return max(pause, outcome.retry_after) if outcome.retry_after <= LONGEST_PAUSE else None
