"""Why a container that starts does not stay up, or cannot do its work."""

import re
from collections.abc import Iterator

from housecall.analysis.kubernetes.addresses import environment, settings_like
from housecall.analysis.kubernetes.apps import RECENT_SECONDS, App, is_failing
from housecall.analysis.kubernetes.log_clues import Clue
from housecall.analysis.kubernetes.notation import amount, names
from housecall.analysis.kubernetes.scene import Scene
from housecall.analysis.kubernetes.stating import (
    BACKGROUND,
    LIKELY,
    POSSIBLE,
    STRONG,
    SUSPECT,
    VERIFIED,
    Finding,
    Proof,
    about,
    found,
    reported,
    standing,
)
from housecall.core.cluster import Container, ContainerStatus, Mount, Pod, Run

STARVED_CPU = "20m"  # a fiftieth of a core: a one-second start takes most of a minute

# What a log may say of the program's own state, and how strong that is while its pods look well.
_OWN_ERRORS = {
    "heap": ("runtime.heap", LIKELY),
    "rbac": ("runtime.rbac", SUSPECT),
    "disk-full": ("storage.full", LIKELY),
    "read-only": ("storage.read-only", SUSPECT),
    "permission": ("runtime.permission", POSSIBLE),
    "bind": ("runtime.bind", POSSIBLE),
    "files": ("runtime.files", LIKELY),
    "setting": ("runtime.setting", BACKGROUND),
    "command": ("startup.command", BACKGROUND),
}
# The options that cap a program's memory, by the area that its error names. The last is for any other error.
_MEMORY_OPTIONS = (
    ("Metaspace", r"-XX:MaxMetaspaceSize=\w+"),
    ("[Dd]irect buffer", r"-XX:MaxDirectMemorySize=\w+"),
    ("native thread", r"-Xss\w+"),
    ("", r"-Xmx\w+|-XX:Max(?:RAMPercentage|HeapSize)=[\w.]+|--max.old.space.size=\d+|GCHeapHardLimit\w{0,7}=\w+"),
)
_DATA_VOLUMES = ("persistentVolumeClaim", "hostPath", "nfs")
_PORT_VARIABLE = re.compile(r"(?:(?:SERVER|HTTP|GRPC|APP|LISTEN)_)?PORT")


def examine_runtime(scene: Scene, app: App) -> Iterator[Finding]:
    yield from _evictions(scene, app)
    yield from _logged(scene, app)
    yield from _listens_elsewhere(scene, app)
    yield from _shared_ports(app)
    if killed := next(filter(None, (_out_of_memory(app, pod) for pod in app.troubled)), None):
        yield killed
    if app.troubled:
        yield from _crashes(scene, app, app.troubled[0])
    for container in app.containers if app.failing and any(pod.ip for pod in app.troubled) else ():
        if 0 < amount(limit := container.limits.get("cpu", "")) <= amount(STARVED_CPU):
            setting = Proof(app.source, f"Container {container.name}: limits.cpu {limit}")
            proofs = setting, standing(app.troubled[0])
            yield found(
                about(app),
                "runtime.cpu-limit",
                "limits.cpu",
                limit,
                "more",
                *proofs,
                strength=STRONG,
                container=container.name,
            )


def _ending(status: ContainerStatus) -> Run | None:
    return status.current if status.current and status.current.state == "terminated" else status.previous


def _out_of_memory(app: App, pod: Pod) -> Finding | None:
    victims = [one.name for one in pod.containers if (run := _ending(one)) and run.reason == "OOMKilled"]
    if not victims and not pod.status.endswith("OOMKilled"):
        return None
    containers = sorted(app.spec_of(pod).containers, key=lambda one: (one.name not in victims, one.init))
    name = next(iter(victims or [one.name for one in containers] or [app.name]))
    limit = containers[0].limits.get("memory", "not set") if containers else "not shown"
    proof = Proof(pod.source, f"Container {name} of {pod.name} was OOMKilled; limits.memory {limit}")
    strength = VERIFIED if is_failing(pod) or pod.restarts > 1 else LIKELY
    expected = "more than it uses"
    return found(
        about(app, pod),
        "runtime.oom",
        "limits.memory",
        limit,
        expected,
        proof,
        standing(pod),
        strength=strength,
        container=name,
    )


def _evictions(scene: Scene, app: App) -> Iterator[Finding]:
    for pod in app.pods:
        event = next(iter(scene.view.warnings(pod, "Evicted")), None)
        if event or pod.status == "Evicted" or pod.status.startswith("OutOf"):
            ages = [age for age in (pod.age, event.age if event else None) if age is not None]
            current = app.short or min(ages, default=float("inf")) <= RECENT_SECONDS
            reason = (event.message if event else pod.message) or pod.status
            # A pod over its own limit is the cause; one pushed off a full node is a victim.
            own = re.search(r"exceeds the (?:total )?limit|exceeded its local", reason)
            yield found(
                about(app, pod),
                "runtime.evicted",
                "status.reason",
                reason,
                "running",
                reported(event),
                standing(pod),
                strength=BACKGROUND if not current else VERIFIED if own else SUSPECT,
                role="origin" if own else "symptom",
            )
            if current:
                return


def _logged(scene: Scene, app: App) -> Iterator[Finding]:
    clue = scene.logs.first(app, *_OWN_ERRORS)
    if clue is None:
        return
    kind, while_well = _OWN_ERRORS[clue.signature]
    # An error far from the end of the log is one that the program lived through.
    strength = STRONG if app.failing and (clue.lasting or clue.previous) else while_well
    container = next((one for one in app.spec.containers if one.name == clue.container), None)
    container = container or next(iter(app.containers), Container(name=app.name))
    mount = _mount_concerned(app, container, clue)
    field, expected, details = container.name, "no such error", {}
    caps: dict[str, Proof] = {}
    if clue.signature == "permission" and mount:
        kind, field, strength = "storage.permission", mount.path, max(strength, LIKELY)
        user, group = container.security.user, container.security.fs_group
        shown = f"user {'of the image' if user is None else user}, fsGroup {'unset' if group is None else group}"
        expected, details = shown if app.spec.complete else "its user", {"volume": mount.volume}
    elif clue.signature == "heap":
        options = next(options for area, options in _MEMORY_OPTIONS if re.search(area, clue.lines[0]))
        caps = settings_like(scene.view, app, options)
        details = {"setting": names(caps, "its present settings")}
    elif clue.signature == "read-only":
        locked = mount and mount.read_only and f"volume {mount.volume} is mounted readOnly at {mount.path}"
        root = container.security.read_only_root and not mount and "readOnlyRootFilesystem is set"
        expected = locked or root or "the file system is read-only"
    setting = Proof(app.source, f"Container {container.name} mounts {mount.volume} at {mount.path}") if mount else None
    state = standing(app.troubled[0]) if app.troubled else None
    proofs = clue.proof, setting, *caps.values(), state
    finding = found(about(app), kind, field, clue.quote, expected, *proofs, strength=strength)
    yield finding.adding(details)


def _mount_concerned(app: App, container: Container, clue: Clue) -> Mount | None:
    """The mount that an error names. One that names no path concerns the working directory, often a data volume."""
    if clue.signature not in ("permission", "read-only", "disk-full"):
        return None
    mounts = sorted(container.mounts, key=lambda mount: -len(mount.path))
    if named := next((mount for mount in mounts if clue.naming(mount.path.rstrip("/"))), None):
        return named
    if re.search(r"""(?:^|[\s'"(])/\w|bind|listen|socket""", clue.quote):
        return None
    data = {volume.name for volume in app.spec.volumes if volume.type in _DATA_VOLUMES}
    return next((mount for mount in mounts if mount.volume in data), None)


def _listens_elsewhere(scene: Scene, app: App) -> Iterator[Finding]:
    """A program told to listen on one port, in a pod that expects it on another."""
    for container in app.containers:
        declared = {str(port.number) for port in container.ports}
        expected = {*declared, *(probe.port for probe in container.probes)}
        expected |= {port.target for service in scene.view.services_of.get(app, ()) for port in service.ports}
        told = {
            name: one for name, one in environment(scene.view, app, container).items() if _PORT_VARIABLE.fullmatch(name)
        }
        if not declared or any(one.value in expected or not one.value.isdigit() for one in told.values()):
            continue
        complaint = scene.complaint_about(app, "refused")
        for name, setting in told.items():
            proof = Proof(
                setting.source,
                f"Container {container.name} has {name}={setting.value}, and declares port {names(sorted(declared))}",
            )
            hurt = complaint or (app.failing and any(pod.ip for pod in app.troubled))
            strength = VERIFIED if hurt else LIKELY if setting.value in scene.logs.listening(app) else BACKGROUND
            yield found(
                about(app),
                "runtime.listen",
                name,
                setting.value,
                names(sorted(declared)),
                proof,
                complaint,
                strength=strength,
            )


def _shared_ports(app: App) -> Iterator[Finding]:
    """A pod's containers have one network between them, so only one can listen on a port."""
    for pod in [pod for pod in app.troubled if pod.restarts and is_failing(pod)][:1]:
        users: dict[tuple[int, str], str] = {}
        for container in (one for one in app.spec_of(pod).containers if not one.init):
            for port in container.ports:
                first = users.setdefault((port.number, port.protocol), container.name)
                if first != container.name:
                    said = f"containers {first} and {container.name} both declare port {port.number}"
                    proofs = Proof(pod.source, f"In pod {pod.name}, {said}"), standing(pod)
                    yield found(about(app, pod), "runtime.bind", container.name, said, "one", *proofs, strength=LIKELY)


def _setup(app: App, container: Container) -> str:
    """What there is to go on when a container left no log."""
    data = {volume.name for volume in app.spec.volumes if volume.type in _DATA_VOLUMES}
    parts = [
        container.command and f"its command is {container.command}",
        container.security.user is not None and f"it runs as user {container.security.user}",
        *(
            f"volume {one.volume} is mounted {'read-only ' * one.read_only}at {one.path}"
            for one in container.mounts
            if one.volume in data
        ),
    ]
    return "; ".join(["no log was recorded", *(part for part in parts if isinstance(part, str) and part)])


def _crashes(scene: Scene, app: App, pod: Pod) -> Iterator[Finding]:
    """The general fact, for when no mechanism is known: how it ended, and its last words."""
    ended = [(one, run) for one in pod.containers if (run := _ending(one)) and not (one.init and run.exit_code == 0)]
    status, run = max(ended, key=lambda pair: (not pair[0].ready, pair[0].restarts), default=(None, None))
    if not (pod.restarts or run or pod.status.removeprefix("Init:") in ("Error", "CrashLoopBackOff")):
        return
    if pod.status == "Running" and pod.ready is False and (pod.restart_age or 0) > RECENT_SECONDS:
        return  # it is unready for another reason
    init = status.init if status else pod.status.startswith("Init:")
    name = status.name if status else next((one.name for one in app.spec.containers if one.init == init), app.name)
    clue = scene.logs.last_words(app, name)
    if clue and init and clue.container is None and any(one.ready for one in pod.containers if not one.init):
        clue = None
    container = next((one for one in app.spec_of(pod).containers if one.name == name), Container(name=name))
    code = run.exit_code if run else None
    line = clue.quote if clue else run.message if run and run.message else _setup(app, container)
    kind = "startup.init" if init else "runtime.exits" if code == 0 and not container.probes else "runtime.crash"
    strength = VERIFIED if is_failing(pod) else BACKGROUND
    ending = f"exit code {code}" if code is not None else pod.status
    proofs = standing(pod), clue and clue.proof
    if code in (126, 127):  # a shell's "cannot execute" and "not found"
        yield found(
            about(app, pod),
            "startup.command",
            name,
            f"{ending}, {line}",
            "a running container",
            *proofs,
            strength=strength,
        )
    finding = found(about(app, pod), kind, name, ending, "running", *proofs, strength=strength, role="symptom")
    yield finding.adding({"line": line, "restarts": str(pod.restarts)})
