"""Phrases that several of this source's messages share."""

from collections.abc import Collection
from datetime import UTC, datetime

from housecall.core.phrases import first_few


def moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}"


def not_read(names: Collection[str]) -> str:
    distinct = len(set(names))
    subject = "1 other metric was" if distinct == 1 else f"{distinct:,} other metrics were"
    return f"{subject} not read ({first_few(names)}), though a Skill can name any"
