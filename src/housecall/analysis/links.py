"""Trouble on the link of one service, which slows what it calls as well as what calls it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta

from housecall.analysis.graph import CallGraph
from housecall.analysis.metrics.measures import is_median
from housecall.core.facts import Fact
from housecall.core.phrases import first_few

CLEAR = 0.5
FAINT = 0.25
# Own work dilutes a dependency's slowdown, so the factor shrinks on the way up. Queues can swell it, but not
# without bound: a callee accounts for its caller when its factor is at least the caller's to this power.
COMPARABLE_FACTOR = 0.5
CLEARLY_LATER = timedelta(minutes=1)  # more than a scrape or two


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
    return [found for caller in slow if (found := _link_fact(caller, slow, timed, graph))]


def _link_fact(
    caller: str, slow: Mapping[str, list[Fact]], timed: Mapping[str, set[str]], graph: CallGraph
) -> Fact | None:
    median = next((fact for fact in slow[caller] if is_median(fact.field) and fact.strength >= CLEAR), None)
    if median is None:
        return None
    least = (median.factor or 1) ** COMPARABLE_FACTOR

    def moved(names: Iterable[str]) -> dict[str, set[str]]:
        """Those that slowed comparably, with the metrics in which they did."""
        fields = {name: {fact.field for fact in slow.get(name, ()) if (fact.factor or 1) >= least} for name in names}
        return {name: own for name, own in fields.items() if own}

    def only_tails(found: dict[str, set[str]]) -> bool:
        return bool(found) and all(median.field in timed[name] - fields for name, fields in found.items())

    # The direct callees nearly always settle it, without a walk of the graph.
    if not only_tails(direct := moved(graph.callees(caller))) or not only_tails(
        below := moved(graph.dependencies(caller))
    ):
        return None
    callees = list(direct)
    others_are_well = any(name in timed and name not in slow for name in graph.callers(callees[0]))
    began, followed = (min(filter(None, (fact.since for fact in slow[name]))) for name in (caller, callees[0]))
    if not (len(callees) > 1 or others_are_well or followed - began >= CLEARLY_LATER):
        return None
    evidence = (*median.evidence, *(slow[name][0].evidence[0] for name in callees[:2]))
    update = {"details": {"callees": first_few(callees)}, "evidence": evidence, "explains": tuple(below)}
    return median.model_copy(update={"kind": "metric.link_latency", "role": "origin", **update})
