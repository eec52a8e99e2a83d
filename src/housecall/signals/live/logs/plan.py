"""Share the rows that may be read among the services, so that whatever is read can be counted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from housecall.signals.live.logs.store import Selection

QUIET_SHARE = 0.25  # of the rows, kept for whole logs of the quietest services however much the others shout
FLOOD_SHARE = 0.35  # kept for those whose warnings and errors alone are too many
SLACK = 0.02  # for lines that arrive between counting and reading


@dataclass(frozen=True)
class Part:
    """Lines that are read together, outward from the onset, until there are no more or `limit` is reached."""

    selection: Selection
    limit: int
    floods: bool = False  # whether they are known to be more than that


def make_plan(totals: Mapping[str, int], trouble: Mapping[str, int], leads: Sequence[str], most: int) -> list[Part]:
    """At most four parts, whose limits add up to `most` or less. Every service is in one of them."""
    trouble = {name: min(trouble.get(name, 0), total) for name, total in totals.items()}
    room = int(most * (1 - 2 * SLACK))
    quietest = sorted(totals, key=lambda name: (totals[name], name))

    whole = _fitting(quietest, totals, int(room * QUIET_SHARE))
    room -= sum(totals[name] for name in whole)
    loud = sorted(set(totals) - whole, key=lambda name: (name not in leads, trouble[name], name))
    kept_back = int(most * FLOOD_SHARE) if sum(trouble[name] for name in loud) > room else 0
    sifted = _fitting(loud, trouble, room - kept_back)
    room -= sum(trouble[name] for name in sifted)
    floods = set(loud) - sifted

    routine = {name: totals[name] - trouble[name] for name in sifted}
    hopefuls = [name for name in dict.fromkeys([*leads, *quietest]) if name in sifted]
    promoted = _fitting(hopefuls, routine, room - kept_back)
    room -= sum(routine[name] for name in promoted)
    whole, sifted = whole | promoted, sifted - promoted

    slack = int(most * SLACK)
    parts = [
        Part(Selection(frozenset(whole)), sum(totals[name] for name in whole) + slack),
        Part(Selection(frozenset(sifted), trouble=True), sum(trouble[name] for name in sifted) + slack),
    ]
    # Apart, so that another service's flood does not shorten the stretch that is read of the leads.
    groups = [group for group in (floods & {*leads}, floods - {*leads}) if group]
    parts += [Part(Selection(frozenset(group), trouble=True), room // len(groups), True) for group in groups]
    return [part for part in parts if part.selection.services]


def _fitting(names: Sequence[str], costs: Mapping[str, int], room: int) -> set[str]:
    chosen = set()
    for name in names:
        if costs[name] <= room:
            chosen.add(name)
            room -= costs[name]
    return chosen
