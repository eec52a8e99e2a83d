"""The `adb` connection."""

import asyncio
from contextlib import suppress
from datetime import timedelta

from pydantic import JsonValue

from housecall.core.deadline import deadline, seconds_left
from housecall.core.records import Record
from housecall.devices.android.arguments import (
    AdbSettings,
    App,
    Command,
    Element,
    Intent,
    Key,
    NewSetting,
    Setting,
    Typing,
)
from housecall.devices.android.client import Client
from housecall.devices.android.screen import View, views_in
from housecall.devices.connection import Connection, Operation, Result
from housecall.devices.stopping import StopError

APPEARING = 10.0  # seconds that an app may take to draw an element
PAUSE = 0.3  # seconds between looks at the screen
CHECK_TIME = timedelta(seconds=20)  # `adb connect` alone may take 10
SCREENSHOT_TIME = timedelta(seconds=10)

_LAUNCHER = "android.intent.category.LAUNCHER"
_PNG_START, _PNG_END = b"\x89PNG\r\n\x1a\n", b"IEND\xaeB`\x82"


class Adb(Connection):
    settings = AdbSettings
    operations = {
        "query": Operation(Command, changes=False, vouched=True),
        "app": Operation(App, changes=False),
        "setting": Operation(Setting, changes=False),
        "read": Operation(Element, changes=False, screen=True),
        "intent": Operation(Intent, changes=True),
        "shell": Operation(Command, changes=True),
        "set": Operation(NewSetting, changes=True),
        "tap": Operation(Element, changes=True, screen=True),
        "type": Operation(Typing, changes=True, screen=True),
        "key": Operation(Key, changes=True, screen=True),
    }

    def __init__(self, settings: AdbSettings) -> None:
        self._client = Client(settings)
        self._looking = asyncio.Lock()  # a second uiautomator fails while one runs

    async def perform(self, verb: str, arguments: Record, seconds: float) -> Result:
        try:
            with deadline(timedelta(seconds=seconds)):
                await self._client.reach()
                if not self.operations[verb].changes:
                    return Result("ok", value=await self._read(arguments))
                command, done = await self._change(arguments)
                return Result("ok", done, await self._client.shell(command, changing=True))
        except StopError as stop:
            return stop.result

    async def check(self) -> Result:
        asked = Command(argv=("getprop", "ro.product.model"))
        result = await self.perform("query", asked, CHECK_TIME.total_seconds())
        return Result("ok", f"{self._client.serial} answers: {result.value}.") if result.status == "ok" else result

    async def evidence(self) -> bytes | None:
        with suppress(StopError), deadline(SCREENSHOT_TIME):
            picture = await self._client.raw("screencap", "-p")
            return picture if picture.startswith(_PNG_START) and picture.endswith(_PNG_END) else None
        return None

    async def close(self) -> None:
        """The adb server is left running, since others may be using it."""

    async def _read(self, asked: Record) -> JsonValue:
        match asked:
            case Command():
                return await self._client.shell(asked.argv)
            case Setting():
                return {"value": await self._client.shell(["settings", "get", asked.namespace, asked.name])}
            case App():
                return await self._app(asked.package)
            case Element():
                view = await self._find(asked, must_appear=False)
                return {"found": bool(view), "text": view.text if view else "", "checked": bool(view and view.checked)}
        raise TypeError(type(asked))

    async def _change(self, asked: Record) -> tuple[list[str], str]:
        """The one command that makes it, and what to say afterwards."""
        match asked:
            case Intent():
                return asked.command(), f"Sent the intent {asked.action or asked.component}."
            case Command():
                return list(asked.argv), f"Ran {asked.argv[0]}."
            case NewSetting(value="null"):
                return ["settings", "delete", asked.namespace, asked.name], f"Removed the setting {asked.name}."
            case NewSetting():
                return ["settings", "put", asked.namespace, asked.name, asked.value], f"Set {asked.name}."
            case Typing():
                return ["input", "text", asked.text.replace(" ", "%s")], f"Typed {len(asked.text)} characters."
            case Key():
                return ["input", "keyevent", asked.code], f"Pressed {asked.key}."
            case Element():
                if not (view := await self._find(asked, must_appear=True)):
                    raise StopError("failed", f"Nothing on the screen has {asked}. The device may be locked.")
                if not view.enabled:
                    raise StopError("failed", f"The element with {asked} is disabled, so it was not tapped.")
                return ["input", "tap", *map(str, view.centre)], f"Tapped the element with {asked}."
        raise TypeError(type(asked))

    async def _app(self, package: str) -> JsonValue:
        shell = self._client.shell
        installed = (await shell(["pm", "path", package], ok=(0, 1))).startswith("package:")
        resolved = await shell(["cmd", "package", "resolve-activity", "--brief", "-c", _LAUNCHER, package])
        launcher = resolved.rpartition("\n")[2].strip()
        pid = await shell(["pidof", package], ok=(0, 1))
        return {
            "installed": installed,
            "launcher": launcher if launcher.startswith(f"{package}/") else "none",
            "running": bool(pid),
            "pid": pid,
        }

    async def _find(self, wanted: Element, must_appear: bool) -> View | None:
        give_up = max(seconds_left() - APPEARING, seconds_left() / 2)
        while True:
            async with self._looking:
                views = views_in(await self._client.raw("uiautomator", "dump", "/dev/tty"))
            found = [view for view in views or () if view.matches(wanted)]
            if len(found) > 1:
                raise StopError("failed", f"{len(found)} elements have {wanted}. Say which, with more of the three.")
            late = seconds_left() <= give_up
            if views is not None and (found or late or not must_appear):
                return found[0] if found else None
            if late:
                raise StopError("failed", "uiautomator could not read the screen. It may be off, or never hold still.")
            await asyncio.sleep(PAUSE)
