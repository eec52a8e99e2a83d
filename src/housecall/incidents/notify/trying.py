"""Send each channel a test message, past the outbox."""

import asyncio
from collections.abc import Sequence
from datetime import datetime

from housecall.core.config import Settings
from housecall.core.errors import ConfigError, HousecallError
from housecall.core.notices import Bulletin, Part
from housecall.core.report import Health
from housecall.incidents.notify.delivery import console_address
from housecall.incidents.notify.sending import channel_for
from housecall.incidents.notify.settings import channels

_TEST = Bulletin(title="A test from Housecall", parts=(Part(lines=("This channel works. Nothing is wrong.",)),))


def try_channels(settings: Settings, names: Sequence[str], now: datetime) -> list[Health]:
    configured, link = channels(settings), console_address(settings)
    if not configured:
        raise ConfigError(f"{settings.path} names no channel under `notify:`.")
    if unknown := [name for name in names if name not in configured]:
        raise ConfigError(f"There is no channel {unknown[0]}. There are: {', '.join(configured)}.")

    async def attempt(name: str) -> Health:
        try:
            await channel_for(configured[name]).announce(f"test:{now.isoformat()}", "test", _TEST, link, now)
        except HousecallError as error:
            return Health(name=name, ok=False, detail=str(error))
        return Health(name=name, ok=True, detail="It took the message." + " Set server.url to have links." * (not link))

    return [asyncio.run(attempt(name)) for name in names or configured]
