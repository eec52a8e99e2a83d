"""Check each configured source and device, and the declared actions."""

import asyncio

from housecall.api.live import Live
from housecall.api.running import start
from housecall.api.stabilizing.checking import check_stabilizing, debts
from housecall.core.config import Settings
from housecall.core.errors import HousecallError, SourceError
from housecall.core.redaction import distinctive, redact, redact_record
from housecall.core.report import Health
from housecall.core.slips import slips_in
from housecall.devices.catalogue import load_actions
from housecall.devices.device import Device
from housecall.devices.kinds import nearest
from housecall.devices.registry import open_devices
from housecall.signals.live.stack import Member, open_stack

MOST_AT_ONCE = 8  # devices; sshd on a shared bastion drops logins from the tenth on


def check_all(settings: Settings) -> list[Health]:
    """What `doctor` shows."""
    # With devices alone there is something to check; with neither, the error says how to add a source.
    with_sources = settings.config.sources or not settings.config.devices
    sources = check_sources(Live.load(settings.path, settings.home)) if with_sources else []
    stabilizing = [*check_stabilizing(settings), *debts(settings.home)]
    slips = [Health(name="configuration", ok=False, detail=slip) for slip in slips_in(settings)]
    if not settings.config.devices:
        return [*sources, *stabilizing, *slips]
    mistakes = [Health(name="actions", ok=False, detail=problem) for problem in load_actions(settings).problems]
    return [*sources, *check_devices(settings), *mistakes, *stabilizing, *slips]


def check_sources(live: Live) -> list[Health]:
    return start(_check_all(live)).result()


def check_devices(settings: Settings, names: list[str] | None = None) -> list[Health]:
    """A line for each connection. Nothing is changed."""
    known = list(settings.config.devices)
    for name in names or ():
        if name not in known:
            raise HousecallError(f"{settings.path} has no device {name!r}{nearest(name, known)}")
    return start(_check_devices(settings, list(dict.fromkeys(names or known)))).result()


async def _check_all(live: Live) -> list[Health]:
    async with open_stack(live.config.sources, live.path.parent) as members:
        found = await asyncio.gather(*map(_check, members))
        known = distinctive(secret for member in members if member.source for secret in member.source.secrets())
    return [redact_record(each, known) for each in found]


async def _check(member: Member) -> Health:
    try:
        return Health(name=member.name, ok=True, detail=str(await member.ask(lambda source: source.check())))
    except SourceError as error:
        return Health(name=member.name, ok=False, detail=str(error))


async def _check_devices(settings: Settings, names: list[str]) -> list[Health]:
    slots = asyncio.Semaphore(MOST_AT_ONCE)
    async with open_devices(settings) as devices:
        found = await asyncio.gather(*(_check_device(devices[name], slots) for name in names if name in devices))
    wrong = [
        Health(name=f"device {name}", ok=False, detail=redact(devices.problems[name]))
        for name in names
        if name in devices.problems
    ]
    return [*(each for lines in found for each in lines), *wrong]


async def _check_device(device: Device, slots: asyncio.Semaphore) -> list[Health]:
    async with slots:
        results = await device.check()
        await device.close()
    return [
        Health(name=f"device {device.name}: {key}", ok=result.status == "ok", detail=result.detail)
        for key, result in results.items()
    ]
