"""Probes that kill a container or keep it from getting traffic, and which of their fields is wrong."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from housecall.analysis.kubernetes.addresses import store_family
from housecall.analysis.kubernetes.apps import RECENT_SECONDS, STARTING_SECONDS, App
from housecall.analysis.kubernetes.log_clues import UNREACHABLE
from housecall.analysis.kubernetes.notation import names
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
    reported,
    standing,
)
from housecall.core.cluster import Container, ContainerStatus, Event, Pod, Probe

SHORT_ALLOWANCE = 10  # seconds; under a CPU limit, few programs are sure to listen sooner
SHUTDOWN_SECONDS = 30  # the default grace period, which a killed container's run includes
LONG_DELAY = 300  # seconds; nobody means to keep a running pod out of service for this long

_KILLED = (0, 2, 137, 143)  # how programs exit on SIGTERM or SIGKILL
_NO_ANSWER = re.compile(r"refused|failed to connect|i/o timeout|no route to host|waiting for connection")
_SLOW = re.compile(r"deadline exceeded|timed out|did not complete within|Client\.Timeout")
_SPOKEN = (
    (r"malformed HTTP response \S{1,3}x00", "gRPC (HTTP/2)"),
    (r"malformed HTTP response \S{1,3}x15|HTTP request to an HTTPS server", "HTTPS"),
    (r"HTTP response to HTTPS client|does not look like a TLS handshake", "plain HTTP"),
    (r"not implement the grpc health|code = Unimplemented", "gRPC without the health service"),
    (r"frame too large|server preface", "HTTP/1"),
    (r"malformed HTTP|transport connection broken", "something other than HTTP"),
)
_PROTOCOLS = {"http": "HTTP", "https": "HTTPS", "grpc": "gRPC", "tcp": "TCP", "exec": "exec"}
_HANDLERS = {"http": "httpGet", "https": "httpGet", "grpc": "grpc", "tcp": "tcpSocket", "exec": "exec"}


@dataclass(frozen=True)
class Failure:
    """A probe whose failing would explain the state that its container is in."""

    app: App
    pod: Pod
    container: Container
    status: ContainerStatus | None
    probe: Probe
    event: Event | None

    @property
    def message(self) -> str:
        return re.sub(r"^\w+ probe \w+[^:]*: ?", "", self.event.message) if self.event else ""

    def stated(self, kind: str, field: str, observed: str, expected: str, strength: float = VERIFIED) -> Finding:
        probe = self.probe
        effect = "it gets no traffic" if probe.type == "readiness" else "it keeps being restarted"
        return found(
            about(self.app, self.pod),
            kind,
            _path(probe, field),
            observed,
            expected,
            _setting(self.app, self.container, probe),
            reported(self.event),
            standing(self.pod),
            strength=strength,
            role="symptom" if kind in ("probe.failing", "probe.timeout") else "origin",
            probe=probe.type,
            container=self.container.name,
            effect=effect,
        )


def _path(probe: Probe, field: str) -> str:
    """A field as a manifest has it, where `{handler}` stands for httpGet, grpc, tcpSocket or exec."""
    return f"{probe.type}Probe.{field.format(handler=_HANDLERS.get(probe.protocol, 'httpGet'))}".rstrip(".")


def _setting(app: App, container: Container, probe: Probe) -> Proof:
    action = [_PROTOCOLS.get(probe.protocol, probe.protocol), probe.target, probe.port and f"on port {probe.port}"]
    return Proof(
        app.source,
        f"{probe.type}Probe: {' '.join(filter(None, action))} (delay {probe.delay}s, timeout {probe.timeout}s, "
        f"period {probe.period}s, failureThreshold {probe.failures}); "
        f"ports of container {container.name}: {names(port.number for port in container.ports)}",
    )


def examine_probes(scene: Scene, app: App) -> Iterator[Finding]:
    if not app.pods and not scene.view.cluster.listing("Pod", app.namespace) and (app.live is None or app.short):
        yield from _undeclared_ports(scene, app)
    for pod in app.troubled:
        findings = [one for failure in _failures(scene, app, pod) if (one := _diagnosed(scene, failure))]
        if findings:
            yield max(findings, key=lambda one: (one.role == "origin", one.strength))
            return


def _undeclared_ports(scene: Scene, app: App) -> Iterator[Finding]:
    """With no pod to show a failure this is only a lead, since declaring a port is optional."""
    known = {side for one in app.ports for side in (str(one.number), one.name)} | scene.logs.listening(app)
    known |= {one.target for service in scene.view.services_of.get(app, ()) for one in service.ports}
    known |= {one.value or "" for container in app.containers for one in container.variables if "PORT" in one.name}
    for container in (one for one in app.containers if one.ports):
        for probe in container.probes:
            if probe.port and probe.port not in known and (probe.port.isdigit() or app.spec.complete):
                yield found(
                    about(app),
                    "probe.undeclared",
                    _path(probe, "{handler}.port"),
                    probe.port,
                    names(one.number for one in container.ports),
                    _setting(app, container, probe),
                    strength=POSSIBLE,
                    probe=probe.type,
                    container=container.name,
                )


def _failures(scene: Scene, app: App, pod: Pod) -> Iterator[Failure]:
    statuses = {status.name: status for status in pod.containers}
    warnings = [event for event in scene.view.warnings(pod, "Unhealthy") if (event.age or 0) <= RECENT_SECONDS]
    kills = " ".join(
        one.message for one in scene.view.events("Pod", pod.namespace, pod.name) if one.reason == "Killing"
    )
    # The template's probes, since a service mesh rewrites the pod's to pass through its proxy.
    for container in app.containers:
        status = statuses.get(container.name)
        for probe in container.probes:
            events = [event for event in warnings if event.message.lower().startswith(probe.type)]
            event = max(events, key=lambda event: event.count, default=None)
            killed = pod.restarts > 0 and f"{container.name} failed {probe.type} probe" in kills
            if killed or _would_explain(probe, pod, status):
                yield Failure(app, pod, container, status, probe, event)


def _would_explain(probe: Probe, pod: Pod, status: ContainerStatus | None) -> bool:
    if status is None:
        return pod.restarts > 0 if probe.type != "readiness" else pod.status == "Running" and pod.ready is False
    waiting = not status.ready and status.current is not None and status.current.state == "running"
    last = status.current if status.current and status.current.state == "terminated" else status.previous
    killed = last is not None and last.exit_code in _KILLED and last.reason != "OOMKilled"
    if probe.type == "readiness":
        return waiting and (last is None or not pod.restart_age or pod.restart_age > probe.delay)
    return killed or (waiting and probe.type == "startup")


def _diagnosed(scene: Scene, failure: Failure) -> Finding | None:
    probe, message = failure.probe, failure.message
    if finding := _wrong_port(scene, failure) or _wrong_protocol(scene, failure):
        return finding
    if (answer := re.search(r"statuscode: (40[0135]|404)", message)) or "unknown service" in message:
        field = "grpc.service" if probe.protocol == "grpc" else "httpGet.path"
        return failure.stated("probe.path", field, probe.target, f"HTTP {answer[1]}" if answer else "unknown service")
    if probe.protocol == "exec" and re.search(r"(?i)not found|no such file|permission denied", message):
        return failure.stated("probe.command", "exec.command", probe.target, message)
    if probe.type == "readiness" and probe.delay >= LONG_DELAY and not failure.event:
        return failure.stated("probe.delay", "initialDelaySeconds", f"{probe.delay}s", "seconds, not minutes", LIKELY)
    if failure.event is None:
        return None
    lasting = failure.pod.restarts > 1 or (failure.pod.ready is False and failure.event.count >= 2 * probe.failures)
    if finding := _too_early(scene, failure):
        return finding
    strength = VERIFIED if lasting else SUSPECT if failure.app.down else BACKGROUND
    if _SLOW.search(message) and not _NO_ANSWER.search(message):
        return failure.stated("probe.timeout", "timeoutSeconds", f"{probe.timeout}s", message, strength)
    return failure.stated("probe.failing", "", message or "no output", "success", strength)


def _number(container: Container, port: str) -> str:
    return next((str(one.number) for one in container.ports if one.name == port), port)


def _wrong_port(scene: Scene, failure: Failure) -> Finding | None:
    app, probe = failure.app, failure.probe
    port = _number(failure.container, probe.port)
    if not port or (failure.event and not re.search(rf"{_NO_ANSWER.pattern}|Atoi|not found|\bport\b", failure.message)):
        return None
    targets = {one.target for service in scene.view.services_of.get(app, ()) for one in service.ports}
    listening = scene.logs.listening(app)
    served = sorted({str(one.number) for one in failure.container.ports} or (listening or targets) - {""})
    if not served or port in {*served, *listening, *(str(one.number) for one in app.ports)}:
        return None
    if not port.isdigit() and not (app.spec.complete or failure.event):
        return None  # the names of its ports were not shown
    # Declaring a port is optional, so only a failure shows that nothing answers on this one.
    if failure.event is None and not failure.pod.restarts and (failure.pod.age or 0) < probe.delay + STARTING_SECONDS:
        return None
    return failure.stated("probe.port", "{handler}.port", port, names(served), VERIFIED if failure.event else SUSPECT)


def _wrong_protocol(scene: Scene, failure: Failure) -> Finding | None:
    probe, container = failure.probe, failure.container
    if failure.event is None or probe.protocol in ("tcp", "exec"):
        return None
    used = _PROTOCOLS.get(probe.protocol, probe.protocol)
    if spoken := next((name for pattern, name in _SPOKEN if re.search(pattern, failure.message)), None):
        return failure.stated("probe.protocol", "{handler}", used, spoken)
    if "refused" in failure.message:
        return None
    hung_up = re.search(r": EOF$|connection reset", failure.message) and failure.event.count >= probe.failures
    if hung_up and probe.protocol != "grpc" and store_family(failure.app):
        return failure.stated("probe.protocol", "{handler}", used, "something other than HTTP")
    port = _number(container, probe.port)
    services = scene.view.services_of.get(failure.app, ())
    hints = [one.protocol for one in container.probes if one is not probe and _number(container, one.port) == port]
    hints += [one.name for one in container.ports if str(one.number) == port]
    hints += [one.name for service in services for one in service.ports if _number(container, one.target) == port]
    # Ports named http often carry TLS, and ones named grpc may answer HTTP too, so a name alone must not decide.
    hinted = next((hint for name in hints if (hint := name.partition("-")[0]) in ("http", "https", "grpc")), None)
    clash = hinted and (hinted == "grpc") != (probe.protocol == "grpc") and "statuscode" not in failure.message
    if hinted and (clash or (hinted, probe.protocol) == ("https", "http")) and failure.event.count >= probe.failures:
        return failure.stated("probe.protocol", "{handler}", used, _PROTOCOLS[hinted], LIKELY)
    return None


def _too_early(scene: Scene, failure: Failure) -> Finding | None:
    probe, status = failure.probe, failure.status
    if probe.type == "readiness" or failure.pod.restarts < 2:
        return None
    if probe.type == "liveness" and any(other.type == "startup" for other in failure.container.probes):
        return None  # it does not begin until the container has started
    allowance = probe.delay + probe.period * (probe.failures - 1)
    last = status.previous if status else None
    lived = (last.finished_at - last.started_at).total_seconds() if last and last.finished_at and last.started_at else 0
    tight = allowance <= SHORT_ALLOWANCE
    if lived > allowance + 2 * probe.period + SHUTDOWN_SECONDS or not (tight or _NO_ANSWER.search(failure.message)):
        return None
    blocked = scene.logs.first(failure.app, *UNREACHABLE)
    strength = VERIFIED if tight else SUSPECT if blocked else LIKELY
    settings = f"initialDelaySeconds {probe.delay}, periodSeconds {probe.period}, failureThreshold {probe.failures}"
    return failure.stated("probe.timing", "initialDelaySeconds", settings, f"{allowance}s", strength)
