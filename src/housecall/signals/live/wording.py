"""Phrases that several sources' messages share."""

from collections.abc import Collection
from datetime import UTC, datetime

from housecall.core.phrases import counted, first_few

_UNITS = ((86_400, "days"), (3600, "h"), (60, "min"))


def census(services: Collection[str], named_by: str = "") -> str:
    by = f" by {named_by}" if named_by else ""
    return f"{counted(len(services), 'service')}{by} ({first_few(sorted(services), 5)})"


def age(time: datetime) -> str:
    seconds = max((datetime.now(UTC) - time).total_seconds(), 0)
    size, unit = next((each for each in _UNITS if seconds >= 2 * each[0]), (1, "s"))
    return f"{seconds // size:,.0f} {unit}"
