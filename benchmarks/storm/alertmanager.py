"""A replay of Alertmanager's grouping rules, tuned on the very storms that it is scored on. It is not the program."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import product

from benchmarks.storm.scoring import Outcome, score
from benchmarks.storm.simulation import Firing, Storm

GROUP_BY = ((), ("alertname",), ("service",), ("alertname", "service"), ("severity",), ("node",), ("service", "node"))


@dataclass(frozen=True)
class Route:
    group_by: tuple[str, ...] = ("alertname",)  # as in its sample configuration
    group_wait: int = 30
    group_interval: int = 300
    inhibit_by_node: bool = False  # a node that is not ready mutes its pods' alerts


def replay(storm: Storm, route: Route) -> Outcome:
    """A group is flushed after `group_wait` and then at each interval, and notifies if it holds a new firing alert."""
    groups: dict[tuple[str, ...], list[Firing]] = defaultdict(list)
    for alert in storm.alerts:
        groups[tuple(dict(alert.labels).get(label, "") for label in route.group_by)].append(alert)
    down = [
        alert for alert in storm.alerts if route.inhibit_by_node and ("alertname", "KubeNodeNotReady") in alert.labels
    ]
    notifications, threads = 0, []
    for alerts in groups.values():
        told, faults = set(), set()
        flush = min(alert.start for alert in alerts) + route.group_wait
        while flush < max(alert.end for alert in alerts):
            muted = {("node", dict(node.labels)["node"]) for node in down if node.start <= flush < node.end}
            firing = [alert for alert in alerts if alert.start <= flush < alert.end]
            firing = [alert for alert in firing if muted.isdisjoint(alert.labels) or "pod" not in dict(alert.labels)]
            notifications += not {alert.labels for alert in firing} <= told
            told |= {alert.labels for alert in firing}  # generously, an alert that comes back is no news
            faults |= {fault for alert in firing for fault in alert.on_root_of}
            flush += route.group_interval
        threads += [faults] if told else []
    return Outcome(notifications, threads)


def figures(storms: Sequence[Storm]) -> dict[str, object]:
    """Waits go up to the two minutes that Housecall may take, and intervals up to half an hour."""
    routes = [Route(*each) for each in product(GROUP_BY, (30, 120), (300, 900, 1800), (False, True))]
    scores = {route: score(storms, [replay(storm, route) for storm in storms]) for route in routes}
    chosen = {
        "default": Route(),
        "fewest_hidden": min(routes, key=lambda route: (scores[route]["hidden"], scores[route]["notifications"])),
        "fewest_hidden_at_cut_0.9": min(
            routes, key=lambda route: (scores[route]["notification_cut"] < 0.9, scores[route]["hidden"])
        ),
    }
    return {name: scores[route] | asdict(route) for name, route in chosen.items()}
