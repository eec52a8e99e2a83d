"""Run the adb client for one device, and tell its own failures from those of the command."""

import re
import shlex
from collections.abc import Collection, Sequence

from housecall.core.redaction import redact
from housecall.devices.android.arguments import AdbSettings
from housecall.devices.local import Ran
from housecall.devices.stopping import StopError
from housecall.devices.tools import run_tool

SAID_LIMIT = 300
MOST_BYTES = 32 * 2**20  # of one answer: a screenshot of a large tablet

# Printed after each command, with its status: some releases of adb exit with 0 when the device goes away midway.
_ENDED = "housecall-exit-"
_DENIED = re.compile(r"SecurityException|Permission [Dd]eni(al|ed)|Operation not permitted")
# `am` and `settings` exit with 0 after some of their errors.
_COMPLAINT = re.compile(r"(?m)^(Error\b|Exception occurred|Security exception|java\.lang\.\w+Exception)")


class Client:
    def __init__(self, settings: AdbSettings) -> None:
        self.serial = settings.serial
        self._command = [settings.program, *(["-P", str(settings.server_port)] if settings.server_port else [])]

    async def reach(self) -> None:
        """Asked before each operation, since afterwards there is no telling whether a command had been sent."""
        state = await self._state()
        if "not found" in state and re.search(r":\d+$", self.serial):
            await self._run("connect", self.serial)
            state = await self._state()
        if "unauthorized" in state:
            raise StopError("refused", f"{self.serial} has not authorized this machine. Allow it on its screen.")
        if "permissions" in state:
            raise StopError("refused", f"This user may not open {self.serial}. Check the udev rules.")
        if state != "device":
            raise StopError("unreachable", f"{self.serial} cannot be used ({_brief(state)}). See `adb devices`.")

    async def shell(self, words: Sequence[str], *, changing: bool = False, ok: Collection[int] = (0,)) -> str:
        # adb joins its arguments with spaces and hands them to the device's shell, so each is quoted here.
        line = f"{shlex.join(words)}; echo {_ENDED}$?"
        ran = await self._run("-s", self.serial, "shell", "-n", line, changing=changing)
        printed, errors = (stream.decode(errors="replace").strip() for stream in (ran.stdout, ran.stderr))
        output, ended, status = (part.strip() for part in printed.rpartition(_ENDED))
        if not (ended and status.isdecimal()):
            lost = f"{words[0]} printed too much." if ran.cut else f"{self.serial} went away while it ran {words[0]}."
            raise StopError("unknown" if changing else "unreachable", f"{lost} {_brief(errors)}".strip())
        said = f"{errors}\n{output}".strip()
        complained = words[0] in ("am", "settings") and _COMPLAINT.search(said if changing else errors)
        if int(status) not in ok or complained:
            failure = f"{words[0]} failed on {self.serial}: {_brief(said) or f'exit status {status}'}"
            raise StopError("refused" if _DENIED.search(said) else "failed", failure)
        return output

    async def raw(self, *words: str) -> bytes:
        """For what must come back byte for byte."""
        ran = await self._run("-s", self.serial, "exec-out", shlex.join(words))
        return b"" if ran.cut else ran.stdout

    async def _state(self) -> str:
        ran = await self._run("-s", self.serial, "get-state")
        return (ran.stdout or ran.stderr).decode(errors="replace").strip()

    async def _run(self, *words: str, changing: bool = False) -> Ran:
        ran = await run_tool("adb", [*self._command, *words], most=MOST_BYTES)
        if ran.exit is None:
            raise StopError("unknown" if changing else "unreachable", f"{self.serial} did not answer in time.")
        return ran


def _brief(said: str) -> str:
    """Without the stack trace that follows an exception."""
    return " ".join(redact(said.partition("\n\tat ")[0]).split())[:SAID_LIMIT]
