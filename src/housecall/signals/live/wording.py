"""Phrases that several sources' messages share."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from housecall.core.phrases import counted, first_few
from housecall.core.times import duration


def census(services: Collection[str], named_by: str = "") -> str:
    by = f" by {named_by}" if named_by else ""
    return f"{counted(len(services), 'service')}{by} ({first_few(sorted(services), 5)})"


def age(time: datetime) -> str:
    return duration(max(datetime.now(UTC) - time, timedelta(0)))
