"""What a page sent, and what came of it. A click that Chromium carried out says nothing of that."""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import CDPSession, Error, Page, Request, Response, Route

from housecall.core.deadline import seconds_left
from housecall.devices.browser.settings import origin_of
from housecall.devices.connection import Result, Status

QUIET = 0.2  # seconds without a request, after which a page is taken to have sent all that it meant to
READ_PATIENCE = 2.0  # seconds for a script's GET, which may be a long poll that never ends
MOST_LAG = 20.0  # seconds between a page's request and the news of it; a few go unreported, and must not hold it up
LONGEST_RELAY = 600.0  # seconds; what an operation waits for is bounded by its own time

_WATCHED = ("document", "xhr", "fetch")
_NOT_SENT = re.compile(
    r"CONNECTION_REFUSED|NAME_NOT_RESOLVED|ADDRESS_UNREACHABLE|UNSAFE_PORT|PROXY_CONNECTION|TUNNEL_CONNECTION|ERR_SSL"
    r"|ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH"
)
_UNTRUSTED = re.compile(r"ERR_CERT_|certificate")
_GRAVITY: tuple[Status, ...] = ("refused", "unknown", "failed", "unreachable")


@dataclass
class Exchange:
    request: Request
    navigates: bool
    began: float = field(default_factory=time.monotonic)
    status: int = 0
    error: str = ""
    ended: bool = False

    @property
    def writes(self) -> bool:
        return self.request.method not in ("GET", "HEAD", "OPTIONS")

    @property
    def awaited(self) -> bool:
        return not self.ended and (self.writes or self.navigates or time.monotonic() - self.began < READ_PATIENCE)

    def result(self) -> Result:
        # Without the query, which may hold a token.
        asked = f"{self.request.method} {urlsplit(self.request.url).path}"
        if self.status:
            return Result(_meaning(self.status, self.writes), f"The console answered {asked} with {self.status}.")
        if "INVALID_AUTH_CREDENTIALS" in self.error:
            return Result("refused", f"The console answered {asked} with 401.")
        if _UNTRUSTED.search(self.error):
            return Result("refused", f"The certificate of {origin_of(self.request.url)} is not trusted.")
        if found := _NOT_SENT.search(self.error):
            return Result("unreachable", f"No connection to {origin_of(self.request.url)} was made ({found[0]}).")
        return Result("unknown", f"{asked} was sent, and {'the connection broke' if self.error else 'no answer came'}.")


def _meaning(status: int, writes: bool) -> Status:
    if status in (401, 403):
        return "refused"
    if status in (502, 504) and writes:  # a proxy lost the console, which may have acted all the same
        return "unknown"
    return "failed" if status >= 400 else "ok"


class Traffic:
    def __init__(self, page: Page, renderer: CDPSession, allowed: frozenset[str]) -> None:
        self.changing = False  # whether even a GET may be a change
        self.strayed = ""  # where the page tried to go, and was not let
        self.blocked: set[str] = set()  # the origins that it was not let fetch from
        self.popped = False  # whether it tried to open another window
        self._page, self._renderer, self._allowed = page, renderer, allowed
        self._announced = self._requested = False
        self._exchanges: dict[Request, Exchange] = {}
        self._last = time.monotonic()
        renderer.on("Page.frameRequestedNavigation", self._announce)
        renderer.on("Network.requestWillBeSent", self._announce)
        renderer.on("Page.windowOpen", lambda _: setattr(self, "popped", True))
        page.on("request", self._began)
        page.on("response", self._answered)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._ended)

    def begin(self, changing: bool) -> None:
        self.changing, self.strayed, self._exchanges = changing, "", {}
        self._announced = self._requested = self.popped = False

    async def caught_up(self) -> None:
        """On a busy machine, Playwright tells of a request long after the page has made it. The page itself knows."""
        asked = {"expression": "new Promise(done => setTimeout(done))", "awaitPromise": True}
        # Not awaited, since a page that is being left answers nothing.
        turn = asyncio.ensure_future(self._renderer.send("Runtime.evaluate", asked))
        end = time.monotonic() + min(MOST_LAG, seconds_left())
        while time.monotonic() < end and not self._requested and (self._announced or not turn.done()):
            await asyncio.sleep(0.02)
        turn.cancel()
        await asyncio.gather(turn, return_exceptions=True)

    async def settled(self) -> None:
        """Returns once the page is quiet, or the time is up."""
        self._last = time.monotonic()
        while seconds_left() > 0 and not self._page.is_closed():
            if time.monotonic() - self._last >= QUIET and not any(each.awaited for each in self._exchanges.values()):
                return
            await asyncio.sleep(0.02)

    def of_loading(self) -> Result | None:
        loads = [each for each in self._exchanges.values() if each.navigates]
        return self._astray() or (loads[-1].result() if loads else None)

    def wants_credentials(self) -> bool:
        return any(each.status == 401 for each in self._exchanges.values())

    def of_change(self) -> Result | None:
        """Writes decide if there were any, since the page that follows one may fail though it took. None if quiet."""
        sent = list(self._exchanges.values())
        deciding = (
            [each for each in sent if each.writes]
            or [each for each in sent if each.navigates]
            or [each for each in sent if each.ended]
        )
        results = [each.result() for each in deciding]
        worst = next((each for status in _GRAVITY for each in results if each.status == status), None)
        if worst and worst.status == "unreachable" and any(each.status for each in deciding):
            return Result("unknown", f"Only some of its requests were sent. {worst.detail}")
        return worst or self._astray() or next(iter(results), None)

    async def route(self, route: Route) -> None:
        request = route.request
        with suppress(Error):  # the tab may be gone by now
            if origin_of(request.url) not in self._allowed:
                await route.abort("aborted")
            elif request.method not in ("GET", "HEAD") or (self.changing and request.resource_type in _WATCHED):
                await self._relay(route)
            else:
                await route.continue_()

    async def _relay(self, route: Route) -> None:
        """Chromium sends a request again, even a POST, when a connection that it kept open breaks. This does not."""
        headers = route.request.headers | {"connection": "close"}
        try:
            answer = await route.fetch(headers=headers, max_redirects=0, max_retries=0, timeout=LONGEST_RELAY * 1000)
        except Error as error:
            if exchange := self._exchanges.get(route.request):
                exchange.error = error.message.partition("\n")[0]  # the rest quotes the headers
            await route.abort("aborted")  # which leaves the page as it is; an error page would reload itself
        else:
            await route.fulfill(response=answer)

    def _astray(self) -> Result | None:
        if not self.strayed:
            return None
        return Result(
            "failed", f"It leads to {self.strayed}, outside the console. To allow that, list it in `origins`."
        )

    def _announce(self, event: dict[str, Any]) -> None:
        address = event.get("url") or event["request"]["url"]
        watched = event.get("type", "document").lower() in _WATCHED
        self._announced |= (
            watched and bool(origin_of(address)) and event.get("disposition", "currentTab") == "currentTab"
        )

    def _began(self, request: Request) -> None:
        self._requested |= request.resource_type in _WATCHED
        navigates = request.is_navigation_request() and request.frame == self._page.main_frame
        if (origin := origin_of(request.url)) not in self._allowed:
            self.blocked |= {origin} - {""}
            self.strayed = origin if navigates else self.strayed
        elif request.resource_type in _WATCHED:
            self._exchanges[request] = Exchange(request, navigates)
            self._last = time.monotonic()

    def _answered(self, response: Response) -> None:
        if exchange := self._exchanges.get(response.request):
            exchange.status = response.status
            exchange.ended = not exchange.navigates  # a script need never read the body
            self._last = time.monotonic()

    def _ended(self, request: Request) -> None:
        if exchange := self._exchanges.get(request):
            exchange.ended, exchange.error = True, exchange.error or request.failure or ""
            self._last = time.monotonic()
