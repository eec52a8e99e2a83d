"""Phrases that several of this source's messages share."""

from collections.abc import Collection
from datetime import UTC, datetime

from housecall.core.phrases import first_few

# Every exporter has dozens of these, and they would be the only ones named.
_STOCK = ("go_", "process_", "promhttp_", "prometheus_", "python_", "scrape_", "node_")


def moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}"


def not_read(names: Collection[str]) -> str:
    distinct = len(set(names))
    subject = "1 other metric was" if distinct == 1 else f"{distinct:,} other metrics were"
    telling = sorted(names, key=lambda name: name.startswith(_STOCK))
    return f"{subject} not read ({first_few(telling)}), though a Skill can name any"
