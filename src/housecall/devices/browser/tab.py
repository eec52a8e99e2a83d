"""One page: finding an element in it, acting on that, and seeing what came of it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, cast

from playwright.async_api import BrowserContext, Dialog, Error, Locator, Page
from playwright.async_api import TimeoutError as TimedOut

from housecall.core.deadline import seconds_left
from housecall.core.redaction import MASK
from housecall.devices.browser.screenshots import names_secret
from housecall.devices.browser.settings import Click, Element, Fill, Select, Tick, origin_of
from housecall.devices.browser.traffic import Traffic
from housecall.devices.connection import Result
from housecall.devices.stopping import StopError

APPEARING = 10.0  # seconds that a script may take to draw an element, or to enable it
MOST_TEXT = 100_000  # characters of one reading; one that was cut short could pass a `lacks` test falsely

_READING = """element => ({
    text: element.innerText ?? element.textContent,
    value: element.type === "password" ? "" : element.selectedOptions?.[0]?.label ?? String(element.value ?? ""),
    checked: element.checked ?? element.getAttribute("aria-checked") === "true",
})"""


def patience(most: float = float("inf")) -> float:
    """In milliseconds, and never zero, which Playwright takes for no limit."""
    return max(min(most, seconds_left()) * 1000, 1)


class Tab:
    def __init__(self, page: Page, traffic: Traffic, allowed: frozenset[str]) -> None:
        self.page = page
        self.traffic = traffic
        self.sound = True  # until a page fails to load in it, which may mean that it hangs or has crashed
        self.acted = False  # whether the current operation got as far as touching the page
        self._allowed = allowed
        self._confirm: str | None = None
        self._declined = ""
        self._alert = ""
        page.on("dialog", self._answer)
        page.on("popup", self._shut)

    @classmethod
    async def new(cls, context: BrowserContext, allowed: frozenset[str]) -> "Tab":
        page = await context.new_page()
        renderer = await context.new_cdp_session(page)
        traffic = Traffic(page, renderer, allowed)
        await asyncio.gather(renderer.send("Page.enable"), renderer.send("Network.enable"))
        await page.route("**/*", traffic.route)
        return cls(page, traffic, allowed)

    async def load(self, url: str) -> Result:
        self.traffic.begin(changing=False)
        loaded = self.sound = False
        with suppress(Error):  # the traffic says why
            if "#" in url:  # or Chromium would only move within the page that it has
                await self.page.goto("about:blank", timeout=patience())
            await self.page.goto(url, wait_until="domcontentloaded", timeout=patience())
            loaded = self.sound = True
        await self.traffic.settled()
        result = self.traffic.of_loading() or Result("ok")
        if result.status == "unknown" or (result.status == "ok" and not loaded):  # and nothing was changed
            return Result("unreachable", f"A page of {origin_of(url)} did not load: it hung, or was cut off.")
        return result

    def locate(self, element: Element) -> Locator:
        scope: Page | Locator = self.page
        if region := element.within:
            scope = self.page.get_by_role(cast(Any, region.role), name=region.name, exact=True)
            if region.has:
                scope = scope.filter(has=self.page.get_by_text(region.has, exact=True))
        if element.label:
            found = scope.get_by_label(element.label, exact=True)
            # A label that is wrapped round one of these holds its options or its text too, and so matches no more.
            found = found.or_(scope.get_by_role("combobox", name=element.label, exact=True))
            found = found.or_(scope.get_by_role("textbox", name=element.label, exact=True))
            return found.locator("visible=true")
        return scope.get_by_role(cast(Any, element.role), name=element.name, exact=True)

    async def find(self, element: Element) -> Locator:
        found = self.locate(element)
        try:
            await found.first.wait_for(state="attached", timeout=patience(min(APPEARING, seconds_left() / 2)))
        except TimedOut:
            raise StopError("failed", f"The page has no {element}.{self._kept_from()}") from None
        if origin_of(self.page.url) not in self._allowed:
            raise StopError("failed", "The page is outside the console. To allow it, list its address in `origins`.")
        if (count := await found.count()) > 1:
            raise StopError("failed", f"The {element} is on the page {count} times. Say which one with `within`.")
        return found

    async def read(self, element: Element) -> dict[str, Any]:
        seen = await (await self.find(element)).evaluate(_READING, timeout=patience())
        if len(seen["text"]) + len(seen["value"]) > MOST_TEXT:
            raise StopError("failed", f"The {element} holds over {MOST_TEXT:,} characters. Read a part of it.")
        if seen["value"] and names_secret(element.label or element.name or ""):
            seen["text"] = seen["value"] = MASK
        return {"text": " ".join(seen["text"].split()), "value": seen["value"], "checked": bool(seen["checked"])}

    async def click(self, asked: Click) -> Result:
        found = await self._usable(asked)
        try:
            await found.click(trial=True, timeout=patience(min(APPEARING, seconds_left() / 2)))
        except TimedOut:
            raise StopError("failed", f"The {asked} is disabled or covered, so it was not clicked.") from None
        return await self._act(
            f"Clicked the {asked}.", lambda: found.click(timeout=patience(), no_wait_after=True), asked.confirm
        )

    async def fill(self, asked: Fill) -> Result:
        found = await self._usable(asked)
        if not await found.is_editable(timeout=patience()):
            raise StopError("failed", f"The {asked} cannot be edited.")

        async def enter() -> None:
            await found.fill(asked.text, timeout=patience())
            await found.blur(timeout=patience())  # some consoles take a value only when the field is left

        return await self._act(f"Filled in the {asked}.", enter)

    async def select(self, asked: Select) -> Result:
        found = await self._usable(asked)
        labels = await found.evaluate("list => [...list.options ?? []].map(each => each.label)", timeout=patience())
        if (count := labels.count(asked.option)) != 1:
            raise StopError("failed", f'The {asked} has {count or "no"} options called "{asked.option}".')
        done = f'Chose "{asked.option}" in the {asked}.'
        return await self._act(done, lambda: found.select_option(label=asked.option, timeout=patience()))

    async def tick(self, asked: Tick) -> Result:
        if await (await self.find(asked)).is_checked(timeout=patience()) == asked.checked:
            return Result("ok", f"The {asked} was {'ticked' if asked.checked else 'clear'} already.")
        # Not set_checked, which fails on a switch that moves only once the console has answered.
        return await self.click(Click(role=asked.role, name=asked.name, label=asked.label, within=asked.within))

    async def _usable(self, element: Element) -> Locator:
        found = await self.find(element)
        if not isinstance(element, Click) and not await found.is_enabled(timeout=patience()):
            raise StopError("failed", f"The {element} is disabled.")
        return found

    async def _act(self, done: str, act: Callable[[], Awaitable[object]], confirm: str | None = None) -> Result:
        self._confirm, self._declined, self._alert, self.acted = confirm, "", "", True
        self.traffic.begin(changing=True)
        try:
            await act()
            await self.traffic.caught_up()
            await self.traffic.settled()
            with suppress(Error):
                await self.page.wait_for_load_state("domcontentloaded", timeout=patience(APPEARING))
        finally:
            self._confirm, self.traffic.changing = None, False
        sent = self.traffic.of_change()
        if self._declined and not (sent and sent.status != "ok"):
            mend = "To accept, give words of it as `confirm`."
            return Result("failed", f'{done} The console asked "{self._declined}", and was answered Cancel. {mend}')
        said = f' It said "{self._alert}".' if self._alert else ""
        if sent is None and self.traffic.popped:
            return Result("failed", f"{done} It opens another window, which is not supported. Use browser.open.")
        if sent is None:
            return Result("ok", done + said + self._kept_from())
        return Result(sent.status, f"{done} {sent.detail}{said}")

    async def _answer(self, dialog: Dialog) -> None:
        message = " ".join(dialog.message.split())
        expected = dialog.type == "confirm" and self._confirm is not None and self._confirm in message
        with suppress(Error):
            if expected or dialog.type in ("alert", "beforeunload"):
                self._alert = message if dialog.type == "alert" else self._alert
                await dialog.accept()
            else:
                self._declined = message or "?"
                await dialog.dismiss()

    async def _shut(self, window: Page) -> None:
        with suppress(Error):
            await window.close()

    def _kept_from(self) -> str:
        blocked = ", ".join(sorted(self.traffic.blocked)[:3])
        return f" The page was kept from {blocked}; if it needs that, list it in `origins`." if blocked else ""
