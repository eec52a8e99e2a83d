"""Network policies that cut a workload off from its callers, its dependencies or DNS."""

import re
from collections.abc import Iterator
from ipaddress import ip_address, ip_network

from housecall.analysis.kubernetes.addresses import Address
from housecall.analysis.kubernetes.apps import App
from housecall.analysis.kubernetes.log_clues import Clue
from housecall.analysis.kubernetes.nodes import CLUSTER_DNS, SYSTEM_NAMESPACE
from housecall.analysis.kubernetes.notation import names, selects
from housecall.analysis.kubernetes.scene import Scene
from housecall.analysis.kubernetes.stating import BACKGROUND, POSSIBLE, VERIFIED, Finding, Proof, about, found
from housecall.core.cluster import NetworkPolicy, Peer, TrafficRule

_NAMESPACE_LABEL = "kubernetes.io/metadata.name"
Rules = list[tuple[NetworkPolicy, tuple[TrafficRule, ...]]]


def examine_policies(scene: Scene, app: App) -> Iterator[Finding]:
    """Some network plugins enforce no policy, so one counts for little until a log shows its effect."""
    applying = [
        policy
        for policy in scene.view.live.network_policies
        if policy.namespace == app.namespace and app.labels is not None and selects(policy.selector, app.labels)
    ]
    if inward := [(policy, policy.ingress) for policy in applying if policy.ingress is not None]:
        yield from _inward(scene, app, inward)
    if outward := [(policy, policy.egress) for policy in applying if policy.egress is not None]:
        yield from _outward(scene, app, outward)


def _inward(scene: Scene, app: App, rules: Rules) -> Iterator[Finding]:
    shut_out = [one for one in scene.addresses.callers.get(app, ()) if not _allows(rules, app, one.app, _ports(one))]
    closed = not any(allowed for _, allowed in rules)
    if not shut_out and not (closed and scene.view.services_of.get(app)):
        return
    clue = next(filter(None, (_complaint(scene, one) for one in shut_out)), None)
    for other in scene.apps if closed and not clue else ():
        host = app.name if other.namespace == app.namespace else f"{app.name}.{app.namespace}"
        clue = clue or scene.logs.first(other, "timeout", naming=(host, *(pod.ip for pod in app.pods)))
    callers = [one.app.name for one in shut_out]
    yield _blocked(scene, app, rules, "ingress", f"from {names(callers, 'everyone')}", clue, callers if clue else [])


def _outward(scene: Scene, app: App, rules: Rules) -> Iterator[Finding]:
    addresses = scene.addresses.of[app]
    cut = [one for one in addresses if one.target and not _allows(rules, app, one.target, _ports(one))]
    complaint = next(filter(None, (_complaint(scene, one) for one in cut)), None)
    if not any(_reaches_dns(scene, app, rule) for _, allowed in rules for rule in allowed):
        # A refused connection shows that the name did resolve.
        clue = scene.logs.first(app, "dns", "timeout") or complaint
        if clue or addresses:
            whom = "to " + names(["DNS (UDP port 53)", *(one.place for one in cut)])
            yield _blocked(scene, app, rules, "egress", whom, clue, [])
    elif cut:
        yield _blocked(scene, app, rules, "egress", "to " + names(one.place for one in cut), complaint, [])


def _reaches_dns(scene: Scene, app: App, rule: TrafficRule) -> bool:
    """A rule may open every port and still miss DNS, which runs in another namespace."""
    if not _covers(rule, {"53", "dns"}) or "UDP" not in (rule.protocols or ("UDP",)):
        return False
    shown = [one for name in CLUSTER_DNS for one in scene.view.named.get(name, ())]
    servers = shown or [App(CLUSTER_DNS[0], SYSTEM_NAMESPACE)]
    # An address block may hold a cache on the node, which no listing shows.
    return not rule.peers or any(
        peer.cidr or (_is_peer(peer, app, server) and (server.labels is not None or _may_pick_dns(peer)))
        for peer in rule.peers
        for server in servers
    )


def _may_pick_dns(peer: Peer) -> bool:
    return all(one.operator != "In" or "dns" in " ".join((one.key, *one.values)) for one in peer.pods or ())


def _complaint(scene: Scene, address: Address) -> Clue | None:
    named = scene.logs.first(address.app, "timeout", "refused", naming=address.aliases)
    return named or scene.logs.first(address.app, "timeout")


def _blocked(
    scene: Scene, app: App, rules: Rules, direction: str, whom: str, clue: Clue | None, victims: list[str]
) -> Finding:
    policies = names(policy.name for policy, _ in rules)
    proofs = [
        Proof(policy.source, f"NetworkPolicy {policy.name} has no {direction} rule for traffic {whom}")
        for policy, _ in rules
    ]
    targeted = any(policy.selector for policy, _ in rules)
    strength = VERIFIED if clue else POSSIBLE if targeted and _may_be_enforced(scene) else BACKGROUND
    return found(
        about(app),
        "network.policy",
        direction,
        whom,
        "allowed",
        *proofs,
        clue and clue.proof,
        strength=strength,
        explains=victims,
        policy=policies,
    )


def _may_be_enforced(scene: Scene) -> bool:
    """Flannel ignores policies, unless an engine for them runs beside it."""
    running = " ".join(name for _, name in scene.view.apps)
    return "kube-flannel" not in running or bool(re.search(r"calico|canal|cilium|kube-router|network-polic", running))


def _ports(address: Address) -> set[str] | None:
    """The pod's port that an address leads to, by number and by name: policies apply after the Service."""
    ports = address.service.ports if address.service else ()
    targets = {port.target for port in ports if address.port in (None, port.port)}
    declared = address.target.ports if address.target else []
    known = {side for one in declared if targets & {str(one.number), one.name} for side in (str(one.number), one.name)}
    every = (targets | known) - {""}
    return every if any(map(str.isdigit, every)) else None


def _allows(rules: Rules, app: App, other: App, ports: set[str] | None) -> bool:
    """What was not shown is taken to be allowed."""
    return any(
        (ports is None or _covers(rule, ports))
        and (not rule.peers or any(_is_peer(one, app, other) for one in rule.peers))
        for _, allowed in rules
        for rule in allowed
    )


def _covers(rule: TrafficRule, ports: set[str]) -> bool:
    ranges = [one.partition("-") for one in rule.ports]
    spans = [(int(low), int(high)) for low, _, high in ranges if low.isdecimal() and high.isdecimal()]
    within = any(low <= int(port) <= high for low, high in spans for port in ports if port.isdecimal())
    return not rule.ports or within or bool(ports & set(rule.ports))


def _is_peer(peer: Peer, app: App, other: App) -> bool:
    if peer.cidr:
        try:
            return any(not pod.ip or ip_address(pod.ip) in ip_network(peer.cidr, strict=False) for pod in other.pods)
        except ValueError:
            return True
    if peer.namespaces is None:
        there = other.namespace == app.namespace
    else:  # of a namespace's labels, only its name is known
        by_name = tuple(one for one in peer.namespaces if one.key == _NAMESPACE_LABEL)
        there = selects(by_name, {_NAMESPACE_LABEL: other.namespace})
    return there and (other.labels is None or selects(peer.pods or (), other.labels))
