"""The `browser` connection. Playwright is imported, and Chromium started, only when a page is first needed."""

import asyncio
from collections.abc import Collection
from dataclasses import replace
from datetime import timedelta
from importlib.util import find_spec
from typing import TYPE_CHECKING

from housecall.core.deadline import deadline
from housecall.core.errors import SourceError
from housecall.core.records import Record
from housecall.core.redaction import distinctive, redact
from housecall.devices.browser.settings import BrowserSettings, Click, Fill, Open, Read, Select, Tick
from housecall.devices.connection import Connection, Operation, Result

if TYPE_CHECKING:
    from housecall.devices.browser.console import Console

CHECK_SECONDS = 30.0  # Chromium's start, a sign-in and a page, on a busy machine
DETAIL_LIMIT = 600  # characters; a page chooses what its dialogs say


class Browser(Connection):
    settings = BrowserSettings
    # Even typing may change something: some consoles save a field as soon as it is left.
    operations = {
        "open": Operation(Open, changes=False, screen=True),
        "read": Operation(Read, changes=False, screen=True),
        "click": Operation(Click, changes=True, screen=True),
        "fill": Operation(Fill, changes=True, screen=True),
        "select": Operation(Select, changes=True, screen=True),
        "tick": Operation(Tick, changes=True, screen=True),
    }

    def __init__(self, settings: BrowserSettings) -> None:
        self._settings = settings
        self._console: Console | None = None
        self._turn = asyncio.Lock()

    async def perform(self, verb: str, arguments: Record, seconds: float) -> Result:
        if not self._console:
            if not find_spec("playwright"):
                return Result("unreachable", "Web consoles need Playwright: pip install 'housecall[browser]'.")
            from housecall.devices.browser.console import Console

            self._console = Console(self._settings)
        async with self._turn:
            try:
                with deadline(timedelta(seconds=seconds)):
                    result = await self._console.perform(arguments)
            except SourceError as error:  # a credential that cannot be read
                return Result("unreachable", str(error))
        return _without(self._console.secrets, result)

    async def check(self) -> Result:
        result = await self.perform("open", Open(), CHECK_SECONDS)
        done = "Signed in to" if self._settings.sign_in else "Opened"
        return Result("ok", f"{done} {self._settings.url} in Chromium.") if result.status == "ok" else result

    async def evidence(self) -> bytes | None:
        return await self._console.evidence() if self._console else None

    def secrets(self) -> Collection[str]:
        return self._console.secrets if self._console else ()

    async def close(self) -> None:
        if self._console:
            await self._console.close()


def _without(secrets: set[str], result: Result) -> Result:
    """A password that is a common word is left in readings, where masking it would falsify conditions."""
    value, known = result.value, distinctive(secrets)
    if isinstance(value, dict):
        value = {key: redact(each, known) if isinstance(each, str) else each for key, each in value.items()}
    detail = redact(result.detail, sorted(filter(None, secrets), key=len, reverse=True))
    return replace(result, detail=detail[:DETAIL_LIMIT], value=value)
