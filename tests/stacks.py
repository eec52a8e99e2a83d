"""Ask one live source as Housecall does, or write a configuration for several."""

import asyncio
from datetime import UTC, datetime
from pathlib import Path

import yaml

from housecall.core.records import Window
from housecall.signals.live.assembly import Reading, tidy
from housecall.signals.live.source import Query
from housecall.signals.live.stack import open_stack


def _ask(entry, work):
    async def run():
        async with open_stack({"source": entry}, Path.cwd()) as (member,):
            return await member.ask(work)

    return asyncio.run(run())


def fetch(entry, capability, start, end, **asked):
    """The tidied answer of the source that a configuration entry describes. Raises SourceError."""
    defaults = {"onset": start + (end - start) / 2, "now": max(end, datetime.now(UTC))}
    query = Query(capability=capability, window=Window(start=start, end=end), **defaults | asked)
    return tidy(Reading("source", query, _ask(entry, lambda source: source.fetch(query)))).answer


def check(entry):
    return _ask(entry, lambda source: source.check())


def configure(home, **sources):
    (home / "housecall.yaml").write_text(yaml.safe_dump({"sources": sources}, sort_keys=False))
