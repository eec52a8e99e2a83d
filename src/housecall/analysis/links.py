"""Trouble on the link of one service, which slows what it calls as well as what calls it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta

from housecall.analysis import wording
from housecall.analysis.graph import CallGraph
from housecall.analysis.metrics.measures import is_median
from housecall.core.facts import Fact

CLEAR = 0.5
FAINT = 0.25
COMPARABLE_FACTOR = 0.5  # a callee counts as slow if its factor is at least the caller's to this power
CLEARLY_LATER = timedelta(minutes=1)  # more than a scrape or two


def _matches(fact: Fact, median: Fact) -> bool:
    return fact.field == median.field and (fact.factor or 1) >= (median.factor or 1) ** COMPARABLE_FACTOR


def link_facts(facts: Sequence[Fact], timed: Mapping[str, set[str]], graph: CallGraph) -> list[Fact]:
    """Callees normally take the blame for a slow caller. They cannot when only that caller's requests are slow.

    That shows as a caller whose median rose, over callees whose medians did not. A callee with a slow tail, called
    many times a request, looks the same, so there must be one more sign: several such callees at once, another
    caller that is well, or a callee that slowed only later.
    """
    slow: dict[str, list[Fact]] = defaultdict(list)
    for fact in facts:
        if fact.kind == "metric.latency" and fact.strength >= FAINT:
            slow[fact.component].append(fact)

    found = []
    for caller, own in slow.items():
        median = next((fact for fact in own if is_median(fact.field) and fact.strength >= CLEAR), None)
        # The usual case, settled without walking the graph: a callee is as slow in the same metric.
        if median is None or any(
            _matches(fact, median) for name in graph.callees(caller) for fact in slow.get(name, ())
        ):
            continue
        if not any(name in slow for name in graph.callees(caller)):
            continue
        least = (median.factor or 1) ** COMPARABLE_FACTOR
        moved = {
            name: fields
            for name in graph.dependencies(caller)
            if (fields := {fact.field for fact in slow.get(name, ()) if (fact.factor or 1) >= least})
        }
        callees = [name for name in graph.callees(caller) if name in moved]
        if not callees or not all(median.field in timed[name] - fields for name, fields in moved.items()):
            continue
        others_are_well = any(name in timed and name not in slow for name in graph.callers(callees[0]))
        began, followed = (min(filter(None, (fact.since for fact in each))) for each in (own, slow[callees[0]]))
        if len(callees) > 1 or others_are_well or followed - began >= CLEARLY_LATER:
            evidence = (*median.evidence, *(slow[name][0].evidence[0] for name in callees[:2]))
            update = {"details": {"callees": wording.listing(callees)}, "evidence": evidence, "explains": tuple(moved)}
            found.append(median.model_copy(update={"kind": "metric.link_latency", "role": "origin", **update}))
    return found
