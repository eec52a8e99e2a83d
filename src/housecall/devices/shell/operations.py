"""The `shell` connection."""

import time
from collections.abc import Awaitable, Callable, Collection
from importlib.util import find_spec
from typing import Any

from housecall.core.errors import SourceError
from housecall.core.records import Record
from housecall.core.redaction import distinctive, is_secret_name
from housecall.devices.connection import Connection, Operation, Result
from housecall.devices.shell import files, programs
from housecall.devices.shell.commands import Commands
from housecall.devices.shell.hosts import Host, ThisHost
from housecall.devices.shell.settings import ShellSettings
from housecall.devices.stopping import StopError

CHECK_SECONDS = 20.0

_Work = Callable[[Commands, Any], Awaitable[Any]]
_READS: dict[str, tuple[type[Record], _Work]] = {
    "read": (programs.Running, programs.read),
    "process": (programs.Process, programs.process),
    "service": (programs.Service, programs.service),
    "stat": (files.File, files.status),
    "checksum": (files.Summing, files.checksum),
    "text": (files.Text, files.text),
    "holds": (files.Holding, files.holds),
    "kept": (files.Kept, files.is_kept),
}
_CHANGES: dict[str, tuple[type[Record], _Work]] = {
    "run": (programs.Running, programs.run),
    "signal": (programs.Signalling, programs.signal),
    "write": (files.Writing, files.write),
    "copy": (files.Copying, files.copy),
    "truncate": (files.Changing, files.truncate),
    "remove": (files.Removing, files.remove),
    "restore": (files.Restoring, files.restore),
}
_VERBS = _READS | _CHANGES


class Shell(Connection):
    settings = ShellSettings
    operations = {
        verb: Operation(shape, changes=verb in _CHANGES, vouched=verb == "read") for verb, (shape, _) in _VERBS.items()
    }

    def __init__(self, settings: ShellSettings) -> None:
        self._settings = settings
        self._secrets: set[str] = set()
        self._host: Host | None = None

    async def perform(self, verb: str, arguments: Record, seconds: float) -> Result:
        try:
            commands = self._commands(seconds)
            value = await _VERBS[verb][1](commands, arguments)
        except StopError as stop:
            return stop.result
        subject = arguments.argv[0] if isinstance(arguments, programs.Running) else f"shell.{verb}"
        return Result("ok", f"{subject} succeeded on {commands.host.name}.", value)

    async def check(self) -> Result:
        try:
            commands = self._commands(CHECK_SECONDS)
            said = await commands.script("id -un; uname -sr", subject="id", sudo=False)
            if commands.sudo:  # listing the rules needs no right to any one command
                await commands.run(["sudo", "-n", "-l"], sudo=False)
        except StopError as stop:
            return stop.result
        user, _, system = said.strip().partition("\n")
        return Result("ok", f"{system} on {commands.host.name}, as {user}{' with sudo' * commands.sudo}.")

    def secrets(self) -> Collection[str]:
        return self._secrets

    async def close(self) -> None:
        if self._host:
            await self._host.close()

    def _commands(self, seconds: float) -> Commands:
        try:
            env = {name: value.reveal() for name, value in self._settings.env.items()}
        except SourceError as error:
            raise StopError("unreachable", str(error)) from None
        self._secrets.update(
            env[name] for name, written in self._settings.env.items() if written.value is None or is_secret_name(name)
        )
        end = time.monotonic() + seconds
        return Commands(self._reach(), env, self._settings.sudo, seconds, end, distinctive(self._secrets))

    def _reach(self) -> Host:
        if self._host is None and self._settings.local:
            self._host = ThisHost()
        elif self._host is None:
            if not find_spec("asyncssh"):
                raise StopError("unreachable", "SSH needs an extra: pip install 'housecall[ssh]'")
            from housecall.devices.shell.ssh import RemoteHost

            self._host = RemoteHost(self._settings, self._secrets)
        return self._host
