"""A signed-in session with one console."""

import asyncio
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import Literal

from playwright.async_api import BrowserContext, Error, Route

from housecall.core.deadline import seconds_left
from housecall.core.redaction import is_secret_name
from housecall.devices.browser import chromium
from housecall.devices.browser.screenshots import screenshot
from housecall.devices.browser.settings import BrowserSettings, Click, Element, Fill, Open, Read, Select, SignIn, Tick
from housecall.devices.browser.tab import Tab, patience
from housecall.devices.connection import Result
from housecall.devices.stopping import StopError

SCREENSHOT_SECONDS = 25.0  # it takes a fraction of one, but over ten on an overloaded machine
LEAVING_FORM = 3.0  # seconds that a script may take to put the form away, after the console has answered
GRACE = 1.0  # seconds past the limit, so that the stage that ran out of time can say so itself

Use = Literal["working", "reading"]


class Console:
    def __init__(self, settings: BrowserSettings) -> None:
        self.secrets: set[str] = set()
        self._settings = settings
        self._stack = AsyncExitStack()
        self._starting: asyncio.Task[BrowserContext] | None = None
        self._tabs: dict[Use, Tab] = {}  # kept, since a new one costs a process
        self._is_open = False  # whether the working tab shows the page that `open` last asked for
        self._signed_in = False
        self._rejected: dict[str, str] | None = None

    async def perform(self, asked: object) -> Result:
        if tab := self._tabs.get("working"):
            tab.acted = False
        try:
            async with asyncio.timeout(seconds_left() + GRACE):
                return await self._perform(asked)
        except StopError as stop:
            return stop.result
        except (Error, TimeoutError) as error:
            # Only the first line: the rest is a log, which quotes what was typed.
            why = error.message.partition("\n")[0].partition(": ")[2] if isinstance(error, Error) else "out of time"
            if tab and tab.acted and not isinstance(asked, Open | Read):  # those touch only the sign-in form
                return Result("unknown", f"Chromium did not finish with the {asked} ({why}).")
            if isinstance(asked, Element) and isinstance(error, Error):
                return Result("failed", f"The {asked} cannot be used so ({why}).")
            return Result("unreachable", f"Chromium did not get to {self._settings.url} ({why}).")

    async def evidence(self) -> bytes | None:
        # After a page that did not load, the tab still shows an earlier one, which is no evidence of this attempt.
        if (tab := self._tabs.get("working")) and tab.sound:
            with suppress(Error, TimeoutError):
                async with asyncio.timeout(SCREENSHOT_SECONDS):
                    return await screenshot(tab.page, sorted(self.secrets), SCREENSHOT_SECONDS)
        return None

    async def close(self) -> None:
        if self._starting:  # cut off halfway, it would leave a process behind
            await asyncio.gather(self._starting, return_exceptions=True)
        self._starting, self._tabs, self._is_open, self._signed_in = None, {}, False, False
        with suppress(Error):
            await self._stack.aclose()

    async def _perform(self, asked: object) -> Result:
        if isinstance(asked, Open):
            self._is_open = False
            result = await self._open(await self._tab("working"), asked.path)
            self._is_open = True
            return result
        if isinstance(asked, Read) and asked.path:
            await self._open(tab := await self._tab("reading"), asked.path)
        elif self._is_open:
            tab = self._tabs["working"]
        else:
            raise StopError("failed", "No page is open. Start with browser.open, or give browser.read a `path`.")
        if isinstance(asked, Read):
            return Result("ok", f"Read the {asked}.", await tab.read(asked))
        return await self._change(tab, asked)

    async def _change(self, tab: Tab, asked: object) -> Result:
        match asked:
            case Click():
                result = await tab.click(asked)
            case Fill():
                result = await tab.fill(asked)
            case Select():
                result = await tab.select(asked)
            case Tick():
                result = await tab.tick(asked)
            case _:
                raise TypeError(type(asked))
        if result.status == "ok" and seconds_left() > 0 and await self._asks_to_sign_in(tab):
            return Result("failed", f"{result.detail} But it then asked to sign in again: the session had ended.")
        return result

    async def _tab(self, use: Use) -> Tab:
        if self._starting and self._starting.done() and not _is_alive(self._starting):
            await self.close()
        self._starting = self._starting or asyncio.create_task(self._start())
        # Shielded, so that a start that outlasts one operation serves the next.
        context = await asyncio.shield(self._starting)
        if (tab := self._tabs.get(use)) and not tab.sound:
            await self._tabs.pop(use).page.close()
        if use not in self._tabs:
            self._tabs[use] = await Tab.new(context, self._settings.allowed)
        return self._tabs[use]

    async def _start(self) -> BrowserContext:
        if basic := self._settings.basic_auth:
            self.secrets.add(basic.password.reveal())
        context = await chromium.start(self._settings, self._stack)
        await context.route("**/*", _abort)  # a tab's own route comes first, so this stops windows that a page opens
        return context

    async def _open(self, tab: Tab, path: str) -> Result:
        form, url = self._settings.sign_in, self._settings.url + path
        if not form or self._signed_in:
            result = await tab.load(url)
            self._signed_in = not (tab.traffic.wants_credentials() or await self._asks_to_sign_in(tab))
        if form and not self._signed_in:
            await self._sign_in(tab, form)
            result = await tab.load(url)
            if await self._asks_to_sign_in(tab):
                raise StopError("refused", f"The console asks to sign in for {path}, though that has just been done.")
        if result.status != "ok":
            raise StopError(result.status, result.detail)
        return replace(result, detail=f"Opened {path.partition('?')[0]}.")

    async def _sign_in(self, tab: Tab, form: SignIn) -> None:
        values = {label: secret.reveal() for label, secret in form.fields.items()}
        rejection = StopError("refused", "The console did not accept the sign-in. Check `sign_in.fields`.")
        if values == self._rejected:  # more tries would lock the account
            raise rejection
        await tab.page.context.clear_cookies()
        loaded = await tab.load(self._settings.url + form.path)
        if loaded.status != "ok" and not await self._asks_to_sign_in(tab):  # some serve the form with a 401
            raise StopError(loaded.status, loaded.detail)
        for label, value in values.items():
            field = await tab.find(Element(label=label))
            hidden = await field.get_attribute("type", timeout=patience()) == "password"
            if hidden or form.fields[label].value is None or is_secret_name(label):
                self.secrets.add(value)
            await field.fill(value, timeout=patience())
        sent = await tab.click(Click(role="button", name=form.button))
        if sent.status == "ok":
            with suppress(Error):
                await field.wait_for(state="hidden", timeout=patience(LEAVING_FORM))
        if sent.status == "refused" or (sent.status == "ok" and await self._asks_to_sign_in(tab)):
            self._rejected = values
            raise rejection
        if sent.status != "ok":
            raise StopError("unreachable" if sent.status == "unknown" else sent.status, f"At sign-in: {sent.detail}")
        self._signed_in = True

    async def _asks_to_sign_in(self, tab: Tab) -> bool:
        if not (form := self._settings.sign_in) or not tab.page.url.startswith("http"):
            return False
        parts = (Element(role="button", name=form.button), *(Element(label=label) for label in form.fields))
        with suppress(Error):  # the page is on its way to another
            return all([await tab.locate(part).count() for part in parts])
        return False


def _is_alive(started: asyncio.Task[BrowserContext]) -> bool:
    if started.cancelled() or started.exception():
        return False
    browser = started.result().browser
    return browser is not None and browser.is_connected()


async def _abort(route: Route) -> None:
    with suppress(Error):
        await route.abort("aborted")
