"""A source that is down fails every query in the same words, which a person need read only once."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from housecall.core.report import SourceStatus


def folded(sources: Sequence[SourceStatus]) -> list[SourceStatus]:
    """For showing only: what it gives no longer says which query each status answers."""
    groups: dict[object, list[SourceStatus]] = defaultdict(list)
    for place, each in enumerate(sources):
        is_loss = each.capability and each.outcome in ("failed", "partial")
        groups[(each.entry, each.outcome, each.detail) if is_loss else place].append(each)
    asked = Counter(each.entry for each in sources)
    return [_as_one(group, asked[group[0].entry]) for group in groups.values()]


def _as_one(group: Sequence[SourceStatus], asked: int) -> SourceStatus:
    first = group[0]
    if len(group) == 1:
        return first
    topics = ", ".join(each.name.partition(" (")[2].removesuffix(")") for each in group)
    return first.model_copy(update={"name": first.entry if len(group) == asked else f"{first.entry} ({topics})"})
