"""Wording that every layer's messages share."""

from collections.abc import Iterable


def first_few(names: Iterable[str], most: int) -> str:
    """The first distinct names, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:most]) + (f" and {len(distinct) - most:,} more" if len(distinct) > most else "")
