"""Which searches make a fair sample: the same services and the same limit in every slice of time, with no filter."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import pairwise, zip_longest
from math import ceil, floor
from typing import TypeVar

from housecall.core.records import Window

# A search returns a bunch from one end of its slice. Slices narrow toward the onset, so that a short fault is met.
NARROWING = 1.5
SHORTEST_SLICE = 5  # seconds

T = TypeVar("T")


def slices(window: Window, onset: datetime, count: int) -> list[Window]:
    """At most `count`, on whole seconds. They come in turn from each side, so that any first few hold both."""
    start, end = floor(window.start.timestamp()), ceil(window.end.timestamp())
    end = max(end, start + 1)
    pivot = min(max(floor(onset.timestamp()), start), end)
    after = min(count // 2 if pivot > start else count, ceil((end - pivot) / SHORTEST_SLICE))
    before = min(count - after, ceil((pivot - start) / SHORTEST_SLICE))
    pairs = zip_longest(_side(pivot, end, after), _side(pivot, start, before))
    return [each for pair in pairs for each in pair if each]


def _side(pivot: int, far: int, count: int) -> list[Window]:
    edges = sorted(
        {pivot, *(pivot + round((far - pivot) * (step / count) ** NARROWING) for step in range(1, count + 1))}
    )
    times = [datetime.fromtimestamp(edge, UTC) for edge in edges]
    parts = [Window(start=start, end=end) for start, end in pairwise(times)]
    return parts[::2] + parts[1::2]


def choose(leads: Sequence[str], entry_points: Sequence[str], most: int) -> list[str]:
    """A service that is down has no traces of its own, so room is kept for those where its requests begin."""
    kept = list(entry_points[: most // 2])
    others = [name for name in leads if name not in kept][: most - len(kept)]
    return list(dict.fromkeys([*others, *entry_points]))[:most]


def spread(names: Sequence[str], count: int) -> list[str]:
    """Some from all through the list, since neighbours in the alphabet tend to belong together."""
    return list(names[:: max(1, ceil(len(names) / count))])


def balanced(answered: Mapping[tuple[Window, str], T]) -> dict[tuple[Window, str], T]:
    """The searches that leave every slice with the same services, when some failed.

    A service that failed in most slices is given up. Otherwise the slice in which it failed is.
    """
    parts = {part for part, _ in answered}
    services = {name for _, name in answered if 2 * sum((part, name) in answered for part in parts) >= len(parts)}
    full = {part for part in parts if all((part, name) in answered for name in services)}
    return {key: found for key, found in answered.items() if key[0] in full and key[1] in services}
