"""The `devices` section of the configuration."""

import re
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from housecall.core.actions import Profile
from housecall.core.config import Settings
from housecall.core.errors import HousecallError, explain
from housecall.devices.connection import Connection
from housecall.devices.device import Device
from housecall.devices.kinds import CONNECTIONS, connection_class, nearest

_PROFILE = [name for name in Profile.model_fields if name != "connections"]


class Devices(Mapping[str, Device]):
    """One that is badly configured is in `problems` instead, and does not cost the others."""

    def __init__(self, devices: dict[str, Device], problems: dict[str, str]) -> None:
        self._devices = devices
        self.problems = problems

    def __getitem__(self, name: str) -> Device:
        return self._devices[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._devices)

    def __len__(self) -> int:
        return len(self._devices)

    async def close(self) -> None:
        for device in self._devices.values():
            await device.close()


@asynccontextmanager
async def open_devices(settings: Settings) -> AsyncIterator[Devices]:
    devices = read_devices(settings)
    try:
        yield devices
    finally:
        await devices.close()


def read_devices(settings: Settings) -> Devices:
    """Connects to nothing, so what is only planned with need not be closed."""
    devices, problems = {}, {}
    for name, written in settings.config.devices.items():
        try:
            devices[name] = _device(name, written, settings.path.parent)
        except HousecallError as error:
            problems[name] = f"{settings.path}: devices.{name}: {error}"
    return Devices(devices, problems)


def _device(name: str, written: Any, folder: Path) -> Device:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}", name):
        raise HousecallError("a device's name has only letters, digits and . _ -")
    if not isinstance(written, dict):
        raise HousecallError("give its connections, such as `shell: local`")
    for key in written:
        if key not in _PROFILE and key not in CONNECTIONS:
            raise HousecallError(f"there is no setting {key!r}{nearest(key, [*_PROFILE, *CONNECTIONS])}")
    try:
        profile = Profile.model_validate({key: value for key, value in written.items() if key in _PROFILE})
    except ValidationError as error:
        raise HousecallError(explain(error)) from None
    connections = {key: _connection(key, value, folder) for key, value in written.items() if key in CONNECTIONS}
    if not connections:
        raise HousecallError(f"give at least one connection: {', '.join(CONNECTIONS)}")
    for key, connection in connections.items():
        if problem := connection.disagreement([each for each in connections.values() if each is not connection]):
            raise HousecallError(f"{key}: {problem}")
    return Device(name, profile, connections)


def _connection(key: str, written: object, folder: Path) -> Connection:
    kind = connection_class(key)
    try:
        return kind(kind.settings.model_validate(written, context={"folder": folder}))
    except ValidationError as error:
        raise HousecallError(f"{key}: {explain(error)}") from None
