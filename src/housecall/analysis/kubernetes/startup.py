"""Why a pod that has a node has not got its containers running."""

import re
from collections import Counter
from collections.abc import Iterator

from housecall.analysis.kubernetes.admission import counted, quota_against
from housecall.analysis.kubernetes.apps import STARTING_SECONDS, App, restarted_lately
from housecall.analysis.kubernetes.log_clues import UNREACHABLE
from housecall.analysis.kubernetes.messages import gist
from housecall.analysis.kubernetes.notation import names
from housecall.analysis.kubernetes.scene import Scene
from housecall.analysis.kubernetes.stating import (
    LIKELY,
    PLAUSIBLE,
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
from housecall.analysis.kubernetes.view import View
from housecall.core.cluster import Container, Pod, PodSpec, Reference

_PULL_STATES = ("ErrImage", "ImagePullBackOff", "InvalidImageName", "ImageInspectError", "RegistryUnavailable")
_PULL_FAILURES = (
    ("image.policy", r"ErrImageNeverPull|pull policy of Never"),
    ("image.invalid", r"InvalidImageName|invalid reference format|couldn't parse image"),
    ("image.dns", r"no such host|server misbehaving|failure in name resolution|lookup \S+ on \S+:53"),
    ("image.rate-limit", r"toomanyrequests|429 Too Many|rate limit"),
    ("image.platform", r"no match for platform|no matching manifest"),
    ("image.denied", r"repository does not exist or may require"),
    ("image.missing", r"code = NotFound|manifest unknown|: not found|404 Not Found|name unknown"),
    (
        "image.credentials",
        r"(?i)unauthorized|403 Forbidden|failed to authorize|denied|no basic auth|authentication req",
    ),
    ("image.unreachable", r"x509|tls: |i/o timeout|connection refused|no route|unreachable|deadline|HTTPS client"),
)
_START_FAILURES = (
    ("runtime.oom", r"OOM-killed|memory limit too low|[Mm]inimum memory limit"),
    ("startup.security", r"runAsNonRoot|non-root policy|[Aa]pp[Aa]rmor|seccomp|forbidden sysctl"),
    ("startup.command", r"exec: |executable file not found|exec format error|no command specified"),
    ("storage.attach", r"Multi-Attach|AttachVolume"),
    ("storage.mount", r"MountVolume|[Uu]nable to (?:attach or )?mount|error mounting|subPath|hostPath type check"),
    ("startup.hook", r"PostStartHook|lifecycle hook"),
    ("startup.sandbox", r"pod sandbox|network is not ready"),
)
_START_REASONS = (
    *("Failed", "FailedMount", "FailedAttachVolume", "FailedMapVolume", "FailedCreatePodSandBox"),
    *("FailedCreatePodContainer", "FailedPostStartHook", "NetworkNotReady", "InspectFailed", "ErrImageNeverPull"),
)
_RUNNING_STATES = ("Running", "CrashLoopBackOff", "Error", "OOMKilled")
Said = tuple[str, Proof]


def examine_startup(scene: Scene, app: App) -> Iterator[Finding]:
    for pod in app.troubled:
        if pod.ready is False and pod.node != "":
            said = _messages(scene.view, pod)
            if (
                finding := _image(scene.view, app, pod, said)
                or _reference(scene.view, app, pod, said)
                or _start(app, pod, said)
            ):
                yield finding
                return


def _messages(view: View, pod: Pod) -> list[Said]:
    """What the kubelet says of it. Once its containers have run, earlier events are history."""
    runs = [run for status in pod.containers if not status.ready for run in (status.current, status.previous) if run]
    own = [run for run in runs if run.message and run.reason not in ("CrashLoopBackOff", "Error", "Completed")]
    said = [(f"{run.reason}: {run.message}", Proof(pod.source, f"{gist(run.message)} ({run.reason})")) for run in own]
    events = view.warnings(pod, *_START_REASONS)
    if pod.status == "Running" and not restarted_lately(pod) and not any(run.state == "waiting" for run in runs):
        return []
    if pod.status in _RUNNING_STATES and not any(run.reason.startswith(_PULL_STATES) for run in runs):
        events = [event for event in events if event.reason in ("Failed", "FailedPostStartHook")]
    return [(event.message, proof) for event in events if (proof := reported(event))] + said


def _waiting(app: App, pod: Pod, *reasons: str) -> Container | None:
    """The container that is held up, or else the main one."""
    held = [one.name for one in pod.containers if one.current and one.current.reason.startswith(reasons)]
    containers = sorted(app.spec_of(pod).containers, key=lambda one: (one.name not in held, one.init))
    return containers[0] if containers else None


def _image(view: View, app: App, pod: Pod, said: list[Said]) -> Finding | None:
    states = [pod.status.removeprefix("Init:"), *(one.current.reason for one in pod.containers if one.current)]
    state = next((state for state in states if state.startswith(_PULL_STATES)), None)
    if state is None:
        return None
    container = _waiting(app, pod, *_PULL_STATES)
    image = container.image if container else "(not shown)"
    said = [*(one for one in said if re.search(r"(?i)pull|image", one[0])), (state, standing(pod))]
    fitting = (
        (kind, *one)
        for one in said
        for kind, pattern in _PULL_FAILURES
        if re.search(pattern, one[0].replace(image, ""))
    )
    kind, message, proof = next(fitting, ("image.pull", *max(said, key=lambda one: len(one[0]))))
    secrets = app.spec_of(pod).pull_secrets
    absent = [name for name in secrets if view.lacks("Secret", app.namespace, name)]
    warning = next(iter(view.warnings(pod, "FailedToRetrieveImagePullSecret")), None)
    absent += re.findall(r"secrets \(([^()]+)\)", warning.message) if warning else []
    subject, proofs = about(app, pod), (proof, standing(pod))
    if absent and kind in ("image.credentials", "image.denied", "image.pull"):
        absence = reported(warning) or unlisted(view.lacks("Secret", app.namespace, absent[0]), absent[0])
        return found(
            subject,
            "image.pull-secret",
            "imagePullSecrets",
            names(absent),
            "an existing Secret",
            absence,
            *proofs,
            image=image,
        )
    host, slash, _ = image.partition("/")
    registry = host if slash and re.search(r"[.:]|^localhost$", host) else "docker.io"
    answer = ": ".join(message.split(": ")[-2:]) if kind == "image.unreachable" else message.rpartition(": ")[2]
    strength = LIKELY if kind == "image.pull" else VERIFIED
    details = {"image": image, "registry": registry}
    if kind == "image.dns":  # a registry may send the node on to another host
        looked_up = re.search(r"lookup ([\w.-]+)", message)
        details["host"] = looked_up[1] if looked_up else registry.partition(":")[0]
    return found(subject, kind, "image", answer, "a pulled image", *proofs, strength=strength).adding(details)


def _references(spec: PodSpec) -> Iterator[tuple[str, Reference]]:
    for container in spec.containers:
        yield from (("envFrom", one) for one in container.variables_from)
        yield from ((f"variable {one.name}", one.reference) for one in container.variables if one.reference)
    yield from ((f"volume {volume.name}", one) for volume in spec.volumes for one in volume.references)


def _reference(view: View, app: App, pod: Pod, said: list[Said]) -> Finding | None:
    if pod.status in _RUNNING_STATES:
        return None  # it got all that it refers to, or it could not have started
    for use, one in _references(app.spec_of(pod)):
        if one.optional or one.kind == "PersistentVolumeClaim":
            continue
        user = Proof(pod.source, f"The {use} of pod {pod.name} needs {one.kind} {one.name}")
        subject, target = about(app, pod), f"{one.kind} {one.name}"
        told = next((proof for text, proof in said if f'{one.kind.lower()} "{one.name}" not found' in text), None)
        listing = view.lacks(one.kind, app.namespace, one.name)
        if listing or (told and not view.has(one.kind, app.namespace, one.name)):
            proofs = told, unlisted(listing, one.name), user
            over = quota_against(view, app, counted(f"{one.kind.lower()}s"), f"{target} of {app.name}", *proofs)
            return over or found(
                subject, "reference.missing", use, target, "an existing one", *proofs, type=one.kind.lower()
            )
        holder = view.settings(one.kind, app.namespace, one.name)
        for key in one.keys:
            told = next((proof for text, proof in said if re.search(rf"key:? {re.escape(key)}(?: |$)", text)), None)
            keys = holder.keys if holder else None
            if (keys is None and told) or (keys is not None and key not in keys):
                held = holder and keys is not None and Proof(holder.source, f"{target} has the keys {names(keys)}")
                known = names(keys or (), "not shown" if keys is None else "none")
                return found(subject, "reference.key", use, key, known, told, held or None, user, target=target)
    return None


def examine_unused_settings(scene: Scene) -> Iterator[Finding]:
    """A Secret or ConfigMap that ships with a crashing workload, and that nothing uses: its reference was dropped."""
    view = scene.view
    crashing = [app for app in scene.apps if app.declared and app.failing and app.troubled[0].restarts]
    used = {(app.namespace, one.name) for app in view.apps.values() for _, one in _references(app.spec)}
    used |= {(app.namespace, name) for app in view.apps.values() for name in app.spec.pull_secrets}
    used |= {
        (one.namespace, name) for one in (*view.live.ingresses, *view.declared.ingresses) for name in one.tls_secrets
    }
    files = Counter(workload.source for workload in view.declared.workloads)
    alone = {app.declared.source: app for app in crashing if app.declared and files[app.declared.source] == 1}
    for kind, declared in (("Secret", view.declared.secrets), ("ConfigMap", view.declared.config_maps)):
        for one in declared:
            if (app := alone.get(one.source)) and (one.namespace, one.name) not in used:
                proof = Proof(
                    one.source, f"{kind} {one.name} is declared beside {app.reference}, and no pod refers to it"
                )
                clue = scene.logs.first(app, "setting", "credentials", *UNREACHABLE)
                proofs = proof, clue and clue.proof, standing(app.troubled[0])
                strength = VERIFIED if clue else PLAUSIBLE
                yield found(
                    about(app), "reference.unused", kind, one.name, names(one.keys or ()), *proofs, strength=strength
                )


def _start(app: App, pod: Pod, said: list[Said]) -> Finding | None:
    said = [one for one in said if not re.search(r"(?i)pull|InvalidImageName", one[0])]
    fitting = ((kind, *one) for kind, pattern in _START_FAILURES for one in said if re.search(pattern, one[0]))
    kind, message, proof = next(fitting, ("startup.error", *said[0]) if said else ("", "", standing(pod)))
    if not kind:
        return None
    container = _waiting(app, pod, "Crash", "Start", "Run", "Create")
    name = container.name if container else app.name
    subject = about(app, pod)
    if kind == "runtime.oom":
        limit = container.limits.get("memory", "not set") if container else "not shown"
        setting = Proof(pod.source, f"limits.memory of container {name} is {limit}")
        return found(subject, kind, "limits.memory", limit, "more than it uses", proof, setting, container=name)
    strength = (
        SUSPECT
        if kind == "startup.sandbox" and (pod.age or 0) < STARTING_SECONDS
        else LIKELY
        if kind == "startup.error"
        else VERIFIED
    )
    return found(subject, kind, name, gist(message), "a running container", proof, standing(pod), strength=strength)
