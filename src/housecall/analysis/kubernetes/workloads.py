"""What holds for a workload as a whole: its size, its rollout, and how it differs from its manifest."""

from collections.abc import Iterator

from housecall.analysis.kubernetes.admission import counted, quota_against
from housecall.analysis.kubernetes.apps import RECENT_SECONDS, STARTING_SECONDS, App
from housecall.analysis.kubernetes.messages import gist
from housecall.analysis.kubernetes.notation import amount, pairs
from housecall.analysis.kubernetes.scene import Scene
from housecall.analysis.kubernetes.stating import (
    BACKGROUND,
    LIKELY,
    PLAUSIBLE,
    POSSIBLE,
    SUSPECT,
    VERIFIED,
    Finding,
    Proof,
    about,
    found,
    reported,
    standing,
    unlisted,
)
from housecall.core.cluster import Pod, PodSpec, Workload


def examine_workload(scene: Scene, app: App) -> Iterator[Finding]:
    live = app.live
    if live is None:
        yield from _absent(scene, app)
    elif app.is_job:
        yield from _job(app, live)
    else:
        yield from _scaled_down(scene, app, live)
        yield from _rollout(app, live)
        yield from _autoscaler(scene, app)
    yield from _drift(scene, app)
    yield from _unready(scene, app)


def _absent(scene: Scene, app: App) -> Iterator[Finding]:
    declared = app.declared
    listing = declared and scene.view.cluster.listing(declared.kind, app.namespace)
    if not (declared and listing) or app.pods or app.is_job:
        return
    proofs = Proof(declared.source, f"{app.reference} is declared"), unlisted(listing, app.name)
    over = quota_against(scene.view, app, counted(f"{declared.kind.lower()}s.apps"), app.reference, *proofs)
    # A folder of manifests often holds some that were never meant to be applied, and nothing waits for those.
    awaited = any(scene.view.has("Service", one.namespace, one.name) for one in scene.view.services_of.get(app, ()))
    strength = VERIFIED if scene.suffering_callers(app) else LIKELY if awaited else BACKGROUND
    yield over or found(
        about(app), "workload.absent", declared.kind, "absent", "as declared", *proofs, strength=strength
    )


def _job(app: App, live: Workload) -> Iterator[Finding]:
    for condition in live.conditions:
        if (condition.type, condition.status) == ("Failed", "True"):
            reason = ": ".join(filter(None, (condition.reason, condition.message))) or "Failed"
            proof = Proof(live.source, f"{app.reference}: {reason}")
            strength = POSSIBLE if app.troubled else BACKGROUND
            yield found(about(app), "workload.job", "status.conditions", reason, "Complete", proof, strength=strength)


def _scaled_down(scene: Scene, app: App, live: Workload) -> Iterator[Finding]:
    if live.desired != 0:
        return
    declared = app.declared
    wanted = None if declared is None else 1 if declared.desired is None else declared.desired
    services = scene.view.services_of.get(app, ())
    # The idle half of a blue-green pair has a Service too, but another workload answers for it.
    stranded = [one for one in services if not any(other.pods for other in scene.view.behind(one) if other is not app)]
    proofs = (
        Proof(live.source, f"{app.reference} wants 0 pods"),
        Proof(declared.source, f"The manifest asks for {wanted}") if declared else None,
        Proof(stranded[0].source, f"Service {stranded[0].name} has no other pods to send traffic to")
        if stranded
        else None,
        scene.complaint_about(app),
    )
    strength = VERIFIED if stranded and (wanted or proofs[3]) else LIKELY if stranded or wanted else BACKGROUND
    if live.kind == "DaemonSet":
        nodes = pairs(app.spec.node_selector) or "its node affinity"
        yield found(
            about(app),
            "workload.no-nodes",
            "nodeSelector",
            nodes,
            "a node",
            *proofs,
            strength=min(strength, POSSIBLE if not stranded else LIKELY),
        )
    else:
        expected = str(wanted or "at least 1")
        finding = found(about(app), "workload.scaled-down", "replicas", "0", expected, *proofs, strength=strength)
        yield finding.adding({"replicas": str(wanted or 1)})


def _rollout(app: App, live: Workload) -> Iterator[Finding]:
    if live.paused:
        proof = Proof(live.source, f"{app.reference} is paused")
        strength = LIKELY if app.short else BACKGROUND
        yield found(about(app), "workload.paused", "spec.paused", "true", "false", proof, strength=strength)
    for condition in live.conditions:
        if condition.reason == "ProgressDeadlineExceeded":
            proof = Proof(live.source, f"Progressing is False: {condition.reason} {condition.message}")
            yield found(
                about(app), "workload.rollout", "Progressing", condition.reason, "progress", proof, role="symptom"
            )


def _autoscaler(scene: Scene, app: App) -> Iterator[Finding]:
    for scaler in scene.view.live.autoscalers:
        if (scaler.namespace, scaler.target) != (app.namespace, app.name):
            continue
        for one in scaler.conditions:
            capped = one.reason == "TooManyReplicas" and one.status == "True"
            if capped or (one.reason.startswith("Failed") and one.status == "False"):
                proof = Proof(scaler.source, f"{one.type} is {one.status}: {one.reason} {one.message}")
                said = f"it is at its maximum of {scaler.maximum}" if capped else one.message or one.reason
                yield found(
                    about(app), "workload.autoscaler", scaler.name, said, "free to scale", proof, strength=POSSIBLE
                )
                break


def _settings(spec: PodSpec) -> dict[str, str]:
    """The fields that every source shows, written so that equal ones compare equal."""
    fields = {"serviceAccountName": spec.service_account or "default"}
    for one in spec.containers:
        own = {"image": one.image, "command": " ".join(one.command.split())}
        own |= {f"env.{variable.name}": " ".join((variable.value or "").split()) for variable in one.variables}
        own |= {f"requests.{name}": value for name, value in one.requests.items()}
        own |= {f"limits.{name}": value for name, value in one.limits.items()}
        own |= {f"{probe.type}Probe": f"{probe.protocol} {probe.port} {probe.target}".strip() for probe in one.probes}
        own |= {f"mount {mount.volume}": mount.path for mount in one.mounts}
        fields |= {f"{one.name} {name}": " ".join(value.split()) for name, value in own.items()}
    return fields


def _drift(scene: Scene, app: App) -> Iterator[Finding]:
    live, declared = app.live, app.declared
    if not (live and declared and live.template and declared.template):
        return
    now, then = _settings(live.template), _settings(declared.template)
    if live.desired and declared.desired and not any(one.target == app.name for one in scene.view.live.autoscalers):
        now["replicas"], then["replicas"] = str(live.desired), str(declared.desired)
    hurt = app.failing or app.short or scene.complaint_about(app)
    for field in dict.fromkeys([*then, *now]):
        is_now, was = now.get(field) or "not set", then.get(field) or "not set"
        same_amount = (" requests." in field or " limits." in field) and amount(is_now) == amount(was)
        if is_now != was and not same_amount:
            proofs = Proof(live.source, f"{field}: {is_now}"), Proof(declared.source, f"{field}: {was}")
            strength = PLAUSIBLE if hurt and field != "replicas" else BACKGROUND
            yield found(about(app), "workload.drift", field, is_now, was, *proofs, strength=strength)


def _unready(scene: Scene, app: App) -> Iterator[Finding]:
    pod = next((pod for pod in app.troubled if pod.ready is False), None)
    live = app.live
    if pod:
        event = next(iter(scene.view.warnings(pod)), None)
        held = next((one.name for one in pod.containers if one.init and not one.ready), None)
        clue = scene.logs.last_words(app, held or next((one.name for one in pod.containers if not one.ready), ""))
        clue = clue if clue and (clue.signature == "error" or clue.container) else None
        waits = f"it waits for init container {held}" if held and pod.status.startswith("Init:") else ""
        line = (
            "; ".join(filter(None, (waits, clue.quote if clue else gist(event.message) if event else "")))
            or "no reason is recorded"
        )
        yield found(
            about(app, pod),
            "workload.unready",
            "status",
            pod.status or "not ready",
            "ready",
            standing(pod),
            reported(event),
            clue and clue.proof,
            strength=VERIFIED if not _is_starting(app, pod) else SUSPECT if app.down else BACKGROUND,
            role="symptom",
            line=line,
        )
    elif live and app.short and (not app.pods or len(app.pods) < (live.desired or 0)):
        count = f"at {live.ready} of {live.desired} pods"
        proof = Proof(live.source, f"{app.reference} has {live.ready} of {live.desired} pods ready")
        line = "no reason is recorded"
        yield found(about(app), "workload.unready", "replicas", count, "ready", proof, role="symptom", line=line)


def _is_starting(app: App, pod: Pod) -> bool:
    if pod.restarts or pod.age is None:
        return False
    waits = [one.delay + one.period * one.failures for container in app.containers for one in container.probes]
    allowance = min(max(waits, default=0), RECENT_SECONDS) if pod.status == "Running" else 0
    return pod.age <= allowance + STARTING_SECONDS and pod.status.startswith(
        ("Running", "Container", "Pod", "Init:0", "Pending")
    )
