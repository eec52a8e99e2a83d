"""Why a workload cannot use what it depends on: its addresses and its DNS settings."""

import re
from collections.abc import Iterator

from housecall.analysis.kubernetes.addresses import Address
from housecall.analysis.kubernetes.apps import App
from housecall.analysis.kubernetes.log_clues import UNREACHABLE, Clue
from housecall.analysis.kubernetes.notation import letters, names
from housecall.analysis.kubernetes.scene import Scene
from housecall.analysis.kubernetes.stating import (
    BACKGROUND,
    LIKELY,
    POSSIBLE,
    SUSPECT,
    VERIFIED,
    Finding,
    Proof,
    about,
    found,
    standing,
    unlisted,
)
from housecall.core.cluster import Service

_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\]):\d")
_TELEMETRY = re.compile(
    r"(?i)otel|otlp|collector|jaeger|zipkin|trac(?:e|ing)|metrics|statsd"
)  # requests succeed without it


def examine_addresses(scene: Scene, app: App) -> Iterator[Finding]:
    if not app.pods and scene.view.cluster.listing("Pod", app.namespace):
        return  # nothing runs, so nothing calls
    for address in scene.addresses.of[app]:
        if finding := _wrong_host(scene, address) or _wrong_port(scene, address) or _wrong_target(scene, address):
            yield finding
    yield from _resolver(scene, app)
    yield from _unreachable(scene, app)
    yield from _on_loopback(scene, app)


def _complaint(scene: Scene, address: Address) -> Clue | None:
    """A line about this address. A program that dies of a failed connection often does not say to what."""
    named = scene.logs.first(address.app, *UNREACHABLE, naming=address.aliases)
    return named or (scene.logs.first(address.app, *UNREACHABLE) if address.app.failing else None)


def _stated(address: Address, kind: str, expected: str, strength: float, *proofs: Proof | None) -> Finding:
    field, setting, proof = address.variable, address.setting, address.proof
    if kind == "address.port":
        field, setting, proof = address.port_variable, address.port_setting, address.port_proof
    finding = found(about(address.app), kind, field, address.place, expected, proof, *proofs, strength=strength)
    return finding.adding({"holder": setting.holder})


def _wrong_host(scene: Scene, address: Address) -> Finding | None:
    view, key = scene.view, address.key
    listing = key and view.lacks("Service", *key)
    if key is None or address.host in address.app.spec.host_aliases or key in view.declared_services:
        return None
    elsewhere = (address.app.namespace, key[1]) in view.services and key not in view.services
    if not (listing or (elsewhere and scene.logs.first(address.app, "dns"))):
        return None
    if address.target and not view.services_of.get(address.target):
        return None  # the workload is there and its Service is not, which is stated of that workload
    hinted = _service_in_name(scene, address)
    near = [f"{key[1]}.{address.app.namespace}"] if elsewhere else _meant_instead(scene, address, key[1], hinted)
    clue = _complaint(scene, address) or (scene.logs.first(address.app, "dns") if near else None)
    if clue and not near:
        own = (one for one in view.services.values() if one.namespace == address.app.namespace)
        same_port = [one.name for one in own if any(port.port == address.port for port in one.ports)]
        near = same_port if len(same_port) == 1 else []
    # Addresses of optional features that were never deployed are common, and harmless.
    named = clue and (clue.naming(address.host) or near)
    strength = VERIFIED if named and (near or address.app.failing) else SUSPECT if clue else BACKGROUND
    if _TELEMETRY.search(address.variable) and not address.app.failing:
        strength = min(strength, POSSIBLE) if near else BACKGROUND
    elif near and not clue:
        strength = LIKELY if hinted or key[1].startswith(near[0]) else POSSIBLE
    expected = f"the nearest is {near[0]}" if near else "none has a similar name"
    kind = "address.dormant" if strength == BACKGROUND else "address.host"
    return _stated(address, kind, expected, strength, unlisted(listing, key[1]), clue and clue.proof)


def _meant_instead(scene: Scene, address: Address, name: str, hinted: Service | None) -> list[str]:
    """Services that a wrong name may be a slip for, likeliest first. One that the workload already calls is not."""
    namespace = address.app.namespace
    shorter = [name[: dash.start()] for dash in re.finditer("-", name)]
    candidates = [*([hinted.name] if hinted else []), *scene.view.services_like(namespace, name), *reversed(shorter)]
    called = {one.key for one in scene.addresses.of[address.app]}
    return [one for one in candidates if (namespace, one) in scene.view.services and (namespace, one) not in called]


def _wrong_port(scene: Scene, address: Address) -> Finding | None:
    service = address.service
    if not (service and service.ports and address.port and address.key) or service.type == "ExternalName":
        return None
    open_ports = {port.port for port in service.ports}
    own_ports = {port.number for port in address.target.ports} if address.target else set()
    if address.port in open_ports or (service.cluster_ip == "None" and (address.port in own_ports or not own_ports)):
        return None  # a headless Service resolves to the pods, on whatever port they serve
    clue = _complaint(scene, address)
    offer = Proof(service.source, f"Service {service.name} serves port {names(sorted(open_ports))}")
    strength = VERIFIED if clue else LIKELY
    callers = scene.addresses.to[address.key]
    declared = scene.view.declared_services.get(address.key)
    was_open = declared and any(port.port == address.port for port in declared.ports)
    # The Service is the odd one out when the pod and every caller agree on another port.
    agreed = all(one.port == address.port for one in callers) and (address.port in own_ports or len(callers) > 1)
    if address.target and (was_open or agreed):
        return found(
            about(address.target),
            "service.port",
            "port",
            names(sorted(open_ports)),
            str(address.port),
            offer,
            address.port_proof,
            clue and clue.proof,
            strength=strength,
            explains=[one.app.name for one in callers],
            service=service.name,
            callers=names(one.app.name for one in callers),
        )
    expected = f"Service {service.name} serves port {names(sorted(open_ports))}"
    return _stated(address, "address.port", expected, strength, offer, clue and clue.proof)


def _service_in_name(scene: Scene, address: Address) -> Service | None:
    """The Service that a variable such as `BILLING_SERVICE_ADDR` is named after."""
    stem = re.sub(r"(?:host|hostname|addr|address|url|uri|endpoint)$", "", letters(address.variable))
    keys = ((address.app.namespace, one) for one in (stem, stem.removesuffix("service"), stem + "service"))
    return next(filter(None, map(scene.view.services_by_letters.get, keys)), None)


def _wrong_target(scene: Scene, address: Address) -> Finding | None:
    """An address that works as an address, and leads somewhere else than its name says."""
    meant = _service_in_name(scene, address)
    owner = meant and scene.view.owner(meant)
    if not meant or owner is address.app or (address.service and owner is address.target) or meant.name in address.host:
        return None
    if address.key is None and address.port in _sidecar_ports(address.app):
        return None  # a proxy in its own pod
    clue = _complaint(scene, address)
    uncalled = not any(one.app is address.app for one in scene.addresses.to.get((meant.namespace, meant.name), ()))
    strength = (
        VERIFIED if clue and clue.naming(*address.aliases) else SUSPECT if address.service or clue else BACKGROUND
    )
    offer = Proof(meant.source, f"Service {meant.name} exists")
    return _stated(address, "address.target", meant.name, strength, offer, clue and clue.proof) if uncalled else None


def _sidecar_ports(app: App) -> set[int]:
    return {port.number for container in app.containers[1:] for port in container.ports}


def _resolver(scene: Scene, app: App) -> Iterator[Finding]:
    spec = app.spec
    clue = scene.logs.first(app, "dns")
    inside = [address for address in scene.addresses.of[app] if address.service]
    state = standing(app.troubled[0]) if app.troubled else None
    for address in inside:
        if (alias := spec.host_aliases.get(address.host)) and alias not in address.aliases:
            proof = Proof(app.full_source, f"hostAliases maps {address.host} to {alias}")
            yield found(
                about(app),
                "dns.alias",
                "hostAliases",
                f"{address.host} to {alias}",
                names(address.aliases[1:], "the Service"),
                proof,
                state,
                strength=LIKELY,
            )
    cluster_dns = scene.view.services.get(("kube-system", "kube-dns"))
    if spec.dns_policy == "None" and not (cluster_dns and cluster_dns.cluster_ip in spec.nameservers):
        setting = f"dnsPolicy None with nameserver {names(spec.nameservers)}"
    elif spec.dns_policy == "Default" or (spec.host_network and spec.dns_policy in ("", "ClusterFirst")):
        setting = "dnsPolicy Default" if spec.dns_policy == "Default" else "hostNetwork without ClusterFirstWithHostNet"
    else:
        return
    if clue or inside:
        strength = VERIFIED if clue else LIKELY if app.failing else BACKGROUND if spec.nameservers else POSSIBLE
        proof = Proof(app.full_source, f"{app.reference} has {setting}")
        line = clue.quote if clue else f"it calls {inside[0].host}"
        yield found(
            about(app),
            "dns.config",
            "dnsPolicy",
            setting,
            "the cluster's DNS",
            proof,
            clue and clue.proof,
            state,
            strength=strength,
            line=line,
        )


def _on_loopback(scene: Scene, app: App) -> Iterator[Finding]:
    """A server that binds only loopback refuses every caller, though a probe run inside its container passes."""
    callers = scene.addresses.callers.get(app, ())
    refused = next(filter(None, (scene.logs.first(one.app, "refused", naming=one.aliases) for one in callers)), None)
    if refused is None or len(app.containers) > 1:  # a sidecar may forward to loopback
        return
    for port in app.ports:
        lines = [line for line in scene.logs.announcements(app) if re.search(rf":{port.number}\b", line)]
        if lines and all(_LOOPBACK.search(line) for line in lines):
            said = Proof(app.name, lines[0], "logs")
            yield found(
                about(app),
                "service.loopback",
                "port",
                str(port.number),
                "0.0.0.0",
                said,
                refused.proof,
                explains=[one.app.name for one in callers],
            )


def _unreachable(scene: Scene, app: App) -> Iterator[Finding]:
    """The general fact: what it says it cannot reach."""
    clue = scene.logs.first(app, "certificate", *UNREACHABLE)
    if clue is None:
        return
    address = next((one for one in scene.addresses.of[app] if clue.naming(*one.aliases)), None)
    clue = (address and clue.naming(*address.aliases)) or clue
    kinds = {"certificate": "dependency.certificate", "dns": "dns.failing"}
    # Exporters and other optional clients complain for ever without harm, so a well workload's lines count for little.
    needed = address and address.target and (address.target.failing or clue.signature in ("dns", "certificate"))
    strength = VERIFIED if app.failing else SUSPECT if needed else BACKGROUND
    yield found(
        about(app),
        kinds.get(clue.signature, "dependency.unreachable"),
        address.place if address else "a dependency",
        clue.quote,
        "a connection",
        clue.proof,
        address and address.proof,
        standing(app.troubled[0]) if app.troubled else None,
        strength=strength,
        role="symptom",
    )
