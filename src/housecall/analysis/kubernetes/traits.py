"""What sets a failing workload apart, whatever the fault. No built-in check reads this; corrections learn from it."""

from collections import Counter
from collections.abc import Iterator

from housecall.analysis.kubernetes.apps import RECENT_SECONDS, App
from housecall.analysis.kubernetes.messages import gist, says_why
from housecall.analysis.kubernetes.scene import Scene
from housecall.analysis.kubernetes.stating import STRONG, Finding, Proof, about, found, reported
from housecall.core.cluster import Event

FEWEST_PEERS = 3  # with fewer, every setting is rare
MOST_WARNINGS = 4


def examine_traits(scene: Scene) -> Iterator[Finding]:
    failing = [app for app in scene.apps if app.failing or app.short]
    if not failing:
        return
    peers = [app for app in scene.apps if app.pods and not (app.failing or app.short) and app.spec.complete]
    usual = Counter(field for app in peers for field in _optional(app))
    for app in failing:
        for event in _warnings(scene, app):
            said = gist(event.message)
            yield found(
                about(app),
                "workload.event",
                event.reason,
                said,
                "no warning",
                reported(event),
                strength=STRONG,
                role="context",
            )
        for field, value in _optional(app).items() if len(peers) >= FEWEST_PEERS else ():
            if not usual[field]:
                proof = Proof(app.full_source, f"{field} is {value}; none of {len(peers)} healthy workloads sets it")
                yield found(about(app), "workload.odd", field, value, "not set", proof, strength=STRONG, role="context")


def _warnings(scene: Scene, app: App) -> list[Event]:
    """The newest of each sort, on the workload, what it owns and its first troubled pod."""
    owners = [one for one in (app.live, *app.children) if one and one.desired != 0]
    events = [event for one in owners for event in scene.view.events(one.kind, app.namespace, one.name)]
    events = [event for event in events if event.warning and (event.age or 0) <= RECENT_SECONDS]
    events += [event for pod in app.troubled[:1] for event in scene.view.warnings(pod)]
    # One reason covers several troubles: `Unhealthy` is for every probe, and only the first word says which.
    telling = (event for event in reversed(events) if says_why(gist(event.message)))
    newest = {(event.reason, event.message.split()[0]): event for event in telling}
    return list(newest.values())[-MOST_WARNINGS:]


def _optional(app: App) -> dict[str, str]:
    """Settings that most workloads do without."""
    spec = app.spec
    fields = {
        "nodeSelector": ",".join(f"{key}={value}" for key, value in spec.node_selector.items()),
        "nodeAffinity": "required" if spec.node_affinity else "",
        "schedulerName": "" if spec.scheduler == "default-scheduler" else spec.scheduler,
        "imagePullSecrets": ",".join(spec.pull_secrets),
        "dnsPolicy": "" if spec.dns_policy == "ClusterFirst" else spec.dns_policy,
        "dnsConfig": ",".join(spec.nameservers),
        "hostNetwork": "true" if spec.host_network else "",
        "hostAliases": ",".join(spec.host_aliases),
    }
    fields |= {f"pod {rule.type}": f"required by {rule.topology or 'node'}" for rule in spec.pod_rules}
    return {field: value for field, value in fields.items() if value}
