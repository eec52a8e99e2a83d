"""Trouble that follows a node and not the call graph."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta
from math import comb

from housecall.analysis.graph import CallGraph
from housecall.core.facts import Fact
from housecall.core.phrases import first_few

CLEAR = 0.5
TOGETHER = timedelta(minutes=2)  # two exporters' scrapes and averaging windows differ by up to this
_SUMMED = ("metric.cpu", "metric.memory", "metric.disk_io")
FEWEST_WORKLOADS = 2
NOTABLE_CHANCE = 0.15  # that so many slow workloads would share a node by luck


def node_facts(
    facts: Sequence[Fact], measured: set[str], nodes: Mapping[str, Sequence[str]], graph: CallGraph
) -> list[Fact]:
    """Workloads that slowed down independently of each other, and all run on one node, point at the node."""
    slow: dict[str, Fact] = {}
    for fact in sorted(facts, key=lambda fact: fact.strength):
        if fact.kind == "metric.latency" and fact.strength >= CLEAR and fact.component in nodes:
            slow[fact.component] = fact
    tenants: dict[str, set[str]] = defaultdict(set)
    for workload in measured & nodes.keys():
        for node in nodes[workload]:
            tenants[node].add(workload)
    # A workload with a slow dependency is no witness, either way.
    links = [fact for fact in facts if fact.kind == "metric.link_latency"]
    victims = {name for name in slow if not slow.keys().isdisjoint(graph.dependencies(name))}
    victims = (victims | {name for fact in links for name in fact.explains}) - {fact.component for fact in links}
    witnesses = (measured & nodes.keys()) - victims
    sources = sorted(slow.keys() - victims)

    found = []
    for node, hosted in sorted(tenants.items()):
        here, hit = hosted & witnesses, [name for name in sources if name in hosted]
        if len(hit) < FEWEST_WORKLOADS:
            continue
        chance = sum(
            comb(len(here), count) * comb(len(witnesses) - len(here), len(sources) - count)
            for count in range(len(hit), len(sources) + 1)
        ) / comb(len(witnesses), len(sources))
        strength = len(hit) / len(here) / (1 + (chance / NOTABLE_CHANCE) ** 2)
        found.append(
            Fact(
                component=node,
                role="origin",
                kind="metric.node_latency",
                field=slow[hit[0]].field,
                observed=f"{len(hit)} of {len(here)}",
                expected=f"{len(sources) - len(hit)} of {len(witnesses) - len(here)}",
                strength=strength,
                since=min(filter(None, (slow[name].since for name in hit)), default=None),
                details={"workloads": first_few(hit)},
                evidence=tuple(slow[name].evidence[0] for name in hit[:3]),
                explains=tuple(sorted((hosted | victims) & slow.keys())),
            )
        )
    return found


def across_nodes(facts: Sequence[Fact], nodes: Mapping[str, Sequence[str]]) -> list[Fact]:
    """Say which facts about nodes account for their workloads' trouble, and the other way round."""
    on_nodes = [fact for fact in facts if fact.component.startswith("node/")]

    def explains(fact: Fact) -> set[str]:
        if fact.component.startswith("node/"):
            loses_packets = fact.kind == "metric.packet_loss"
            return {name for name in nodes if fact.component in nodes[name]} if loses_packets else set()
        # A node's use of a resource is the sum of its workloads'.
        hosts = nodes.get(fact.component)
        return {
            other.component
            for other in (on_nodes if fact.kind in _SUMMED else ())
            if other.kind == fact.kind and (hosts is None or other.component in hosts) and _together(fact, other)
        }

    return [
        fact.model_copy(update={"explains": tuple(sorted(names))}) if (names := explains(fact)) else fact
        for fact in facts
    ]


def _together(one: Fact, other: Fact) -> bool:
    return bool(one.since and other.since and abs(one.since - other.since) <= TOGETHER)
