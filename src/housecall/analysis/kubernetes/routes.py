"""Ingresses and gateway configurations that send requests to the wrong place."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from housecall.analysis.kubernetes.notation import letters, names
from housecall.analysis.kubernetes.scene import Scene
from housecall.analysis.kubernetes.stating import (
    LIKELY,
    PLAUSIBLE,
    POSSIBLE,
    VERIFIED,
    Finding,
    Proof,
    Subject,
    about,
    found,
    unlisted,
)
from housecall.core.cluster import Ingress, Route, Service

FEWEST_REGULAR_ROUTES = 2  # it takes this many, named after their Service, to make that the custom

# The lines that open a route, give its path and give its backend, in nginx, Envoy, Spring Cloud Gateway and their like.
_OPENING = re.compile(r"(?m)^[ \t]*(?:- (?:id|name|match):|location[ \t])")
_PATH = re.compile(
    r"""(?i)(?:\b(?:paths?|prefix|path_?prefix)[ \t]*[=:(]|^[ \t]*location\b)[ \t\["'`=^~*]{0,12}(/[\w./-]*)"""
)
_BACKEND = re.compile(
    r"""(?i)\b(?:uri:|url:|proxy_pass|grpc_pass|cluster:|service:|host:)[ \t"']{1,8}(?:\w{1,8}://)?(?:\$\{\w+:)?([a-z][\w-]*)"""
)
_FILLER = re.compile(r"(?:service|svc|server|api)$")


@dataclass(frozen=True)
class Table:
    """One list of routes."""

    subject: Subject
    holder: str
    source: str
    routes: tuple[Route, ...]  # `host` holds the route's own name, where it has one


def examine_routes(scene: Scene) -> Iterator[Finding]:
    namespaces = {app.namespace for app in scene.apps}
    for ingress in scene.view.live.ingresses:
        if ingress.namespace in namespaces:
            yield from _backends(scene, ingress)
            table = Table(_about(scene, ingress, ""), f"Ingress {ingress.name}", ingress.source, ingress.routes)
            yield from _misdirected(scene, table)
    for app in scene.apps:
        mounted = [one.name for volume in app.spec.volumes for one in volume.references if one.kind == "ConfigMap"]
        for config in filter(None, (scene.view.settings("ConfigMap", app.namespace, name) for name in mounted)):
            routes = tuple(route for text in config.values.values() for route in _routes_in(text))
            yield from _misdirected(scene, Table(about(app), f"ConfigMap {config.name}", config.source, routes))


def _about(scene: Scene, ingress: Ingress, backend: str) -> Subject:
    service = scene.view.services.get((ingress.namespace, backend))
    app = (service and scene.view.owner(service)) or scene.view.apps.get((ingress.namespace, ingress.name))
    reference = f"ingress/{ingress.name}"
    return Subject(app.name if app else ingress.name, ingress.namespace, reference, reference)


def _backends(scene: Scene, ingress: Ingress) -> Iterator[Finding]:
    view = scene.view
    for route in ingress.routes:
        subject, where = _about(scene, ingress, route.service), f"{route.host}{route.path}" or "its default route"
        rule = Proof(ingress.source, f"Ingress {ingress.name} sends {where} to {route.service}:{route.port}")
        service = view.services.get((ingress.namespace, route.service))
        if route.port == "use-annotation":
            continue  # a load balancer's own action, not a Service
        if listing := view.lacks("Service", ingress.namespace, route.service):
            absence = unlisted(listing, route.service)
            yield found(subject, "route.backend", where, route.service, "a Service", rule, absence, strength=LIKELY)
        elif service and _lacks_port(service, route.port):
            ports = names(port.port for port in service.ports)
            offer = Proof(service.source, f"Service {service.name} serves port {ports}")
            yield found(
                subject, "route.port", where, route.port, ports, rule, offer, strength=LIKELY, service=service.name
            )
    for name in ingress.tls_secrets:
        if listing := view.lacks("Secret", ingress.namespace, name):
            subject = _about(scene, ingress, next((route.service for route in ingress.routes), ""))
            yield found(
                subject,
                "route.certificate",
                "tls.secretName",
                name,
                "a Secret",
                unlisted(listing, name),
                strength=POSSIBLE,
            )


def _lacks_port(service: Service, wanted: str) -> bool:
    shown = wanted.isdigit() or all(port.target for port in service.ports)  # a table has no names
    return bool(service.ports) and shown and not any(wanted in (str(port.port), port.name) for port in service.ports)


def _routes_in(text: str) -> Iterator[Route]:
    text = re.sub(r"(?m)^[ \t]*#.*", "", text)
    starts = [opening.start() for opening in _OPENING.finditer(text)]
    for start, end in zip(starts, [*starts[1:], None], strict=False):
        block = text[start:end]
        if (path := _PATH.search(block)) and (backend := _BACKEND.search(block)):
            name = re.match(r"[ \t]*- (?:id|name):[ \t\"']*([\w-]+)", block)
            yield Route(host=name[1] if name else "", path=path[1], service=backend[1])


def _stem(name: str) -> str:
    return _FILLER.sub("", letters(name)).removesuffix("s")


def _misdirected(scene: Scene, table: Table) -> Iterator[Finding]:
    """Where routes are named after their Services, one that is named after a Service and leads to another."""
    if len(table.routes) <= FEWEST_REGULAR_ROUTES:
        return
    services = {
        name: one for (namespace, name), one in scene.view.services.items() if namespace == table.subject.namespace
    }
    prefix, count = next(iter(Counter(name.partition("-")[0] for name in services).most_common(1)), ("", 0))
    shared = f"{prefix}-" if count > len(services) / 2 else ""
    named = {_stem(name.removeprefix(shared)): name for name in services}
    meant = {
        route: [named[stem] for word in (route.host, *route.path.split("/")) if (stem := _stem(word)) and stem in named]
        for route in table.routes
    }
    regular = sum(route.service in meant[route] for route in table.routes)
    reached = {route.service for route in table.routes}
    if regular < max(FEWEST_REGULAR_ROUTES, len(table.routes) / 2):
        return
    for route in table.routes:
        if not meant[route] or route.service in meant[route] or meant[route][0] in reached:
            continue
        service = services[meant[route][0]]
        if _stem(route.service.removeprefix(shared)) in named and route.service not in services:
            continue  # the gateway's own name for an upstream
        clue = next(
            filter(None, (scene.logs.first(app, "not-found", naming=(route.path.rstrip("/"),)) for app in scene.apps)),
            None,
        )
        owner = scene.view.owner(service)
        yield found(
            table.subject,
            "route.misdirected",
            route.path,
            route.service,
            service.name,
            Proof(table.source, f"{table.holder} sends {route.path} to {route.service}, and nothing to {service.name}"),
            clue and clue.proof,
            strength=VERIFIED if clue else PLAUSIBLE,
            explains=[owner.name] if owner else [],
            holder=table.holder,
            table=table.holder.lower().replace(" ", "/"),
        )
