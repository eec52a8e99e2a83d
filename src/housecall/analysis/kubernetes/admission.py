"""Why objects that should exist were never created."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal

from housecall.analysis.kubernetes.apps import App
from housecall.analysis.kubernetes.messages import gist
from housecall.analysis.kubernetes.notation import amount, pod_total, written
from housecall.analysis.kubernetes.scene import Scene
from housecall.analysis.kubernetes.stating import (
    BACKGROUND,
    LIKELY,
    Finding,
    Proof,
    Subject,
    about,
    found,
    reported,
    unlisted,
)
from housecall.analysis.kubernetes.view import View
from housecall.core.cluster import Claim, Event, PodSpec, Service

_QUOTA = re.compile(r"exceeded quota: (\S+), requested: (\S+), used: (\S+), limited: (\S+)")
_ACCOUNT = re.compile(r'serviceaccount "([^"]+)" not found')
_REFUSALS = (
    ("admission.requests", r"failed quota: \S+ must specify"),
    ("admission.limit-range", r"(?:maximum|minimum) \S+ usage per|limit to request ratio"),
    ("admission.webhook", r"failed calling webhook"),
    ("admission.policy", r"violates PodSecurity|denied the request|denied request|security context constraint"),
    ("admission.refused", r""),
)


def examine_admission(scene: Scene, app: App) -> Iterator[Finding]:
    if not _lacks_pods(scene.view, app):
        return
    owners = [owner for owner in (app.live, *app.children) if owner and owner.desired != 0]
    events = [event for owner in owners for event in scene.view.events(owner.kind, app.namespace, owner.name)]
    refusals = sorted((event for event in events if event.reason == "FailedCreate"), key=lambda event: event.age or 0)
    refusals += [
        Event(kind=owner.kind, name=owner.name, reason=one.reason, message=one.message, source=owner.source)
        for owner in owners
        for one in owner.conditions
        if one.type == "ReplicaFailure" and one.message
    ]
    explained = next(filter(None, (_refusal(scene.view, app, event) for event in refusals)), None)
    if finding := explained or _foreseen(scene.view, app):
        yield finding


def examine_quotas(scene: Scene) -> Iterator[Finding]:
    """A quota with no room left refuses whatever comes next, even when nothing shows that it has."""
    namespaces = {app.namespace for app in scene.apps}
    for quota in (quota for quota in scene.view.live.quotas if quota.namespace in namespaces):
        reference = f"resourcequota/{quota.name}"
        subject = Subject(f"namespace/{quota.namespace}", quota.namespace, reference, reference)
        for resource, used in quota.used.items():
            if (hard := quota.hard.get(resource)) and amount(used) and amount(used) >= amount(hard):
                usage = Proof(quota.source, f"ResourceQuota {quota.name}: {resource} used {used}, hard {hard}")
                yield found(
                    subject, "admission.quota-full", resource, used, hard, usage, strength=BACKGROUND, quota=quota.name
                )


def _lacks_pods(view: View, app: App) -> bool:
    if app.live is None and not app.children:
        return False
    if any(
        (one.current or 0) < (one.desired or 0) for one in (app.live, *app.children) if one and one.current is not None
    ):
        return True
    desired = app.live.desired if app.live else None
    if view.cluster.listing("Pod", app.namespace):
        return len(app.pods) < (1 if desired is None else desired)
    return app.short and not app.pods


def _refusal(view: View, app: App, event: Event) -> Finding | None:
    """What a controller was told, unless that has since been put right."""
    if quota := _QUOTA.search(event.message):
        if view.lacks("ResourceQuota", app.namespace, quota[1]):
            return None
        asked, used, hard = (dict(re.findall(r"([^,=]+)=([^,]+)", part)) for part in quota.groups()[1:])
        resource = next(iter(hard), "")
        more, so_far, most = (one.get(resource, "0") for one in (asked, used, hard))
        return _over_quota(app, quota[1], resource, more, so_far, most, f"pods of {app.name}", reported(event))
    if account := _ACCOUNT.search(event.message):
        return (
            None if view.has("ServiceAccount", app.namespace, account[1]) else _no_account(view, app, account[1], event)
        )
    kind = next(kind for kind, pattern in _REFUSALS if re.search(pattern, event.message))
    return found(about(app), kind, "pod creation", gist(event.message), "admitted", reported(event))


def _no_account(view: View, app: App, name: str, event: Event | None = None) -> Finding:
    absence = unlisted(view.lacks("ServiceAccount", app.namespace, name), name)
    setting = Proof(app.source, f"{app.reference} has fewer pods than it wants, and its serviceAccountName is {name}")
    field = "serviceAccountName"
    return found(
        about(app), "admission.service-account", field, name, "an existing one", reported(event), absence, setting
    )


def _foreseen(view: View, app: App) -> Finding | None:
    """Events last an hour. Without them, apply admission's own rules."""
    account = app.spec.service_account
    if account and view.lacks("ServiceAccount", app.namespace, account):
        return _no_account(view, app, account)
    if app.is_job:
        return None  # between runs it has no pods, and wants none
    return _outside_limits(view, app) or quota_against(view, app, _pod_demand(app.spec), f"pods of {app.name}")


def _outside_limits(view: View, app: App) -> Finding | None:
    rules = [(one, limit) for one in view.live.limit_ranges if one.namespace == app.namespace for limit in one.limits]
    for limit_range, limit in (rule for rule in rules if rule[1].type == "Container"):
        for container in app.spec.containers:
            for resource, value in (*container.requests.items(), *container.limits.items()):
                low, high = limit.minimum.get(resource, "0"), limit.maximum.get(resource, value)
                if not amount(low) <= amount(value) <= amount(high):
                    bound = f"minimum is {low}" if amount(value) < amount(low) else f"maximum is {high}"
                    reason = f"container {container.name} sets {resource} {value}, and the {bound}"
                    proof = Proof(limit_range.source, f"LimitRange {limit_range.name}: the {resource} {bound}")
                    return found(about(app), "admission.limit-range", resource, reason, bound, proof, strength=LIKELY)
    return None


def quota_against(
    view: View, app: App, demand: Mapping[str, Decimal], what: str, *proofs: Proof | None
) -> Finding | None:
    """The quota, if any, that has no room for an object which is missing."""
    for quota in (quota for quota in view.live.quotas if quota.namespace == app.namespace):
        for resource, hard in quota.hard.items():
            asked, used = demand.get(resource), quota.used.get(resource, "0")
            if asked and amount(used) + asked > amount(hard):
                usage = Proof(quota.source, f"ResourceQuota {quota.name}: {resource} used {used}, hard {hard}")
                return _over_quota(
                    app, quota.name, resource, written(resource, asked), used, hard, what, usage, *proofs
                )
    return None


def _over_quota(
    app: App, quota: str, resource: str, asked: str, used: str, hard: str, what: str, *proofs: Proof | None
) -> Finding:
    subject = about(app).blaming(f"namespace/{app.namespace}")
    details = {"quota": quota, "requested": asked, "refused": what}
    return found(subject, "admission.quota", resource, used, hard, *proofs, explains=[app.name]).adding(details)


def counted(plural: str) -> dict[str, Decimal]:
    """One more object, under both names that a quota can count it by."""
    return dict.fromkeys((plural, f"count/{plural}"), Decimal(1))


def _pod_demand(spec: PodSpec) -> dict[str, Decimal]:
    requests = {f"{prefix}{name}": value for name, value in pod_total(spec).items() for prefix in ("", "requests.")}
    return counted("pods") | requests | {f"limits.{name}": value for name, value in pod_total(spec, True).items()}


def claim_demand(claim: Claim | None) -> dict[str, Decimal]:
    demand = counted("persistentvolumeclaims") | ({"requests.storage": amount(claim.size)} if claim else {})
    scope = f"{claim.storage_class}.storageclass.storage.k8s.io/" if claim else ""
    return demand | {scope + resource: value for resource, value in demand.items()}


def service_demand(service: Service | None) -> dict[str, Decimal]:
    demand = counted("services")
    if service and service.type in ("NodePort", "LoadBalancer"):
        demand["services.nodeports"] = Decimal(len(service.ports))
        demand["services.loadbalancers"] = Decimal(service.type == "LoadBalancer")
    return demand
