"""Services that do not deliver traffic to the workload that they stand for."""

from collections.abc import Iterator

from housecall.analysis.kubernetes.admission import quota_against, service_demand
from housecall.analysis.kubernetes.apps import STARTING_SECONDS, App
from housecall.analysis.kubernetes.notation import carries, names, pairs
from housecall.analysis.kubernetes.scene import Scene
from housecall.analysis.kubernetes.stating import (
    BACKGROUND,
    LIKELY,
    SUSPECT,
    VERIFIED,
    Finding,
    Proof,
    about,
    found,
    unlisted,
)
from housecall.core.cluster import Service, ServicePort


def examine_services(scene: Scene) -> Iterator[Finding]:
    view, apps = scene.view, set(scene.apps)
    for service in view.services.values():
        app = view.owner(service)
        if app is None or app not in apps:
            continue
        if service.type == "ExternalName" and app.pods and app.name == service.name:
            proof = Proof(service.source, f"Service {service.name} is an alias for {service.external_name}")
            complaint = scene.complaint_about(app)
            strength = VERIFIED if complaint else SUSPECT
            yield found(
                about(app),
                "service.alias",
                "externalName",
                service.external_name,
                app.name,
                proof,
                complaint,
                strength=strength,
                service=service.name,
            )
        elif finding := _selector(scene, app, service):
            yield finding
        elif app in view.behind(service):
            yield from _ports(scene, app, service)
    yield from _absent(scene, apps)


def _absent(scene: Scene, apps: set[App]) -> Iterator[Finding]:
    view = scene.view
    for key in dict.fromkeys([*view.declared_services, *scene.addresses.to]):
        listing, declared = view.lacks("Service", *key), view.declared_services.get(key)
        app = view.owner(declared) if declared else view.apps.get(key)
        if not (listing and app and app in apps and (app.live or app.pods)):
            continue
        callers = scene.addresses.to.get(key, [])
        wanted = Proof(declared.source, f"Service {key[1]} is declared") if declared else callers[0].proof
        proofs = unlisted(listing, key[1]), wanted, scene.complaint_about(app)
        if over := quota_against(view, app, service_demand(declared), f"Service {key[1]}", *proofs):
            yield over
        elif declared or not view.services_of.get(app):  # else the caller has the wrong name for one that exists
            strength = VERIFIED if callers else LIKELY if not view.services_of.get(app) else BACKGROUND
            victims = [address.app.name for address in callers]
            yield found(
                about(app),
                "service.absent",
                "Service",
                "absent",
                "present",
                *proofs,
                strength=strength,
                explains=victims,
                service=key[1],
            )


def _selector(scene: Scene, app: App, service: Service) -> Finding | None:
    view, key = scene.view, (service.namespace, service.name)
    behind, endpoints = view.behind(service), view.endpoints.get(key)
    empty = (
        endpoints and not endpoints.ready and Proof(endpoints.source, f"Service {service.name} has no ready endpoints")
    )
    if service.selector is None or app.labels is None or app in behind or not (app.pods or app.live is None):
        return None
    if not behind and ((endpoints and endpoints.ready) or not (service.selector or empty)):
        return None  # pods that were not shown, or endpoints kept by hand
    if behind and not all(other.name != service.name and len(view.services_of[other]) > 1 for other in behind):
        return None  # a workload that has taken over the name, such as the other half of a blue-green pair
    wanted = service.selector
    unmet = {name: value for name, value in wanted.items() if not carries(app.labels, {name: value})}
    relevant = {name: value for name, value in app.labels.items() if name in wanted or value in wanted.values()}
    labels = pairs(relevant or app.labels)
    proofs = (
        Proof(service.source, f"Service {service.name} selects {pairs(wanted) or 'nothing'}"),
        Proof(app.pods[0].source if app.pods else app.source, f"Pods of {app.name} have {pairs(app.labels)}"),
        empty or None,
        scene.complaint_about(app),
    )
    # A spare Service, for a role that no pod has at present, harms nobody.
    needed = service.name == app.name or scene.addresses.to.get(key) or not view.services_of.get(app)
    strength = BACKGROUND if not needed else VERIFIED if app.pods else LIKELY
    effect = f"it reaches {names(other.name for other in behind)} instead" if behind else "it has no endpoints"
    selector = pairs(wanted) or "(empty)"
    details = {"service": service.name, "unmet": pairs(unmet), "effect": effect}
    return found(about(app), "service.selector", "selector", selector, labels, *proofs, strength=strength).adding(
        details
    )


def _ports(scene: Scene, app: App, service: Service) -> Iterator[Finding]:
    key = service.namespace, service.name
    wrong = {port: finding for port in service.ports if (finding := _port(scene, app, service, port))}
    called = {address.port for address in scene.addresses.to.get(key, ())}
    for port, finding in wrong.items():
        # Declaring ports is optional, and a Service often lists a spare one, such as for metrics.
        matters = len(wrong) == len(service.ports) or port.port in called
        yield finding if matters else finding.at(BACKGROUND)
    endpoints = scene.view.endpoints.get(key)
    serving = [pod for pod in app.pods if pod.ready and pod.status != "Terminating"]  # that one stays ready a while
    settled = [pod for pod in serving if (pod.age or 0) > STARTING_SECONDS and not pod.restarts]
    if (
        endpoints
        and not endpoints.ready
        and not wrong
        and any(carries(pod.labels, service.selector or {}) for pod in settled)
    ):
        proof = Proof(endpoints.source, f"Service {service.name} has no endpoints, though {settled[0].name} is ready")
        yield found(
            about(app),
            "service.endpoints",
            "endpoints",
            "none",
            settled[0].name,
            proof,
            strength=SUSPECT,
            service=service.name,
        )


def _port(scene: Scene, app: App, service: Service, port: ServicePort) -> Finding | None:
    everyone = [one for other in scene.view.behind(service) for one in other.ports]
    everyone += [one for pod in app.pods[:1] for container in app.spec_of(pod).containers for one in container.ports]
    matching = [one for one in everyone if port.target in (str(one.number), one.name)]
    if not port.target or any(one.protocol == port.protocol for one in matching):
        return None
    complaint = scene.complaint_about(app)
    offered = names(f"{one.number} ({one.name})" if one.name else one.number for one in app.ports)
    proofs = (
        Proof(service.source, f"Service {service.name}: port {port.port}/{port.protocol}, targetPort {port.target}"),
        Proof(app.source, f"{app.name} declares {names(f'{one.number}/{one.protocol}' for one in app.ports)}"),
        complaint,
    )
    subject = about(app)
    if matching:
        if any(other.port == port.port and other.protocol == matching[0].protocol for other in service.ports):
            return None  # the same port over both protocols, of which the pod declares one
        return found(
            subject,
            "service.protocol",
            "protocol",
            port.protocol,
            matching[0].protocol,
            *proofs,
            service=service.name,
            port=str(port.port),
        )
    if not port.target.isdigit():
        endpoints = scene.view.endpoints.get((service.namespace, service.name))
        resolved = endpoints and len(endpoints.ports) >= len(service.ports)
        unresolved = endpoints and endpoints.ready and not endpoints.ports
        if resolved or not (app.spec.complete or unresolved):
            return None
        return found(
            subject,
            "service.target",
            "targetPort",
            port.target,
            offered,
            *proofs,
            service=service.name,
            port=str(port.port),
        )
    listening = scene.logs.listening(app)
    probed = {probe.port for container in app.containers for probe in container.probes if probe.port.isdigit()}
    told = {one.value for container in app.containers for one in container.variables if one.name.endswith("PORT")}
    if port.target in listening | told or (port.target in probed and not app.failing):
        return None
    if not app.ports and not (complaint and (listening or probed)):
        return None
    offered = offered if app.ports else names(sorted(listening or probed))
    confirmed = complaint or {str(one.number) for one in app.ports} & (listening | probed)
    strength = VERIFIED if confirmed else SUSPECT
    return found(
        subject,
        "service.target",
        "targetPort",
        port.target,
        offered,
        *proofs,
        strength=strength,
        service=service.name,
        port=str(port.port),
    )
