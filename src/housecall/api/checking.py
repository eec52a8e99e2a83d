"""Check each configured source."""

import asyncio

from housecall.api.live import Live
from housecall.api.running import start
from housecall.core.errors import SourceError
from housecall.core.redaction import distinctive, redact_record
from housecall.core.report import Health
from housecall.signals.live.stack import Member, open_stack


def check_sources(live: Live) -> list[Health]:
    return start(_check_all(live)).result()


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
