"""Since when each finding has stood, by the times that the API keeps. Every date is the earliest that can be shown."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import polars as pl

from housecall.analysis.kubernetes.apps import RECENT_SECONDS, App, restarted_lately
from housecall.analysis.kubernetes.stating import Finding
from housecall.analysis.kubernetes.view import View
from housecall.core.cluster import Condition, Event, Object, Pod, PodSpec, Workload
from housecall.core.records import Window
from housecall.core.tables import TIME

# An event keeps its first-seen time through any calm. It shows unbroken trouble only if it has recurred as often as its
# sender retries: the kubelet several times a minute, and a controller every 1,000 seconds at the least.
RETRY_SECONDS = {"BackOff": 60, "FailedCreate": 1200}
LAPSED_SECONDS = 1200  # repeats are reported in batches, so a current event may be this old
# After its first few restarts, a crashing container waits five minutes for each.
QUICK_RESTARTS, BACK_OFF_SECONDS = 6, 300
SLOWEST_LOOP_SECONDS = 900  # with fewer restarts than one in this long, a pod has had times of calm

# These are wrong in themselves, so they began when their settings were written. All others need harm that has a date.
_SETTINGS_ALONE = (
    *("service.selector", "service.target", "service.protocol", "service.port", "service.alias"),
    *("route.port", "route.misdirected", "workload.paused"),
)
_BAD_CONDITIONS = {
    *(("Ready", "False"), ("PodScheduled", "False")),
    *(("Available", "False"), ("Progressing", "False"), ("ReplicaFailure", "True"), ("Failed", "True")),
}


class Dates:
    def __init__(self, view: View, filed: Mapping[App, Sequence[str]], now: datetime) -> None:
        """`filed` gives the names that each workload's log lines go by."""
        self._view, self._now = view, now
        self._authors = {name: app for app, names in filed.items() for name in names}
        live = view.live
        rules = (*live.services, *live.ingresses, *live.network_policies, *live.config_maps, *live.limit_ranges)
        self._settings = {one.source: one.changed_at for one in rules}
        self._settings |= {app.live.source: _template_since(app, app.live) for app in view.apps.values() if app.live}

    def dated(self, findings: Iterable[Finding], then: Window | None) -> Iterator[Finding]:
        """With the time that each began; and for an earlier time, only those that stood by its end."""
        for finding in findings:
            app = self._view.apps.get((finding.subject.namespace, finding.subject.component))
            cited = [proof.query for proof in finding.proofs]
            if finding.kind in _SETTINGS_ALONE:
                written = [self._settings[one] for one in (*cited, app.source if app else "") if one in self._settings]
                written += [app.live.changed_at] if app and app.live and finding.kind == "workload.paused" else []
                began = since = _latest(written)
            else:
                began = self._harm_since(finding, then)
                since = _latest([began, *(self._settings[one] for one in cited if one in self._settings)])
            if not then or (since and since <= then.end):
                yield replace(finding, began=None if then and began == then.end else began)

    def failing_by(self, time: datetime) -> set[str]:
        """The names of the logs whose workloads have been failing ever since that time."""
        apps = {app for app in self._authors.values() if app.failing}
        old = {app for app in apps if (since := self._trouble_since(app, app.troubled[0])) and since <= time}
        return {name for name, app in self._authors.items() if app in old}

    def _harm_since(self, finding: Finding, then: Window | None) -> datetime | None:
        subject, view = finding.subject, self._view
        reported = _earliest(self._ago(proof.age) for proof in finding.proofs)
        if finding.kind in ("node.not-ready", "node.condition", "node.event"):
            return reported
        name = subject.object.partition("/")[2]
        app = view.apps.get((subject.namespace, subject.component)) or view.apps.get((subject.namespace, name))
        app = app or view.app_of.get((subject.namespace, subject.pod.removeprefix("pod/")))
        if app and app.live and app.live.desired == 0:
            return _latest([one.changed_at for one in app.children] or [app.live.changed_at])
        if app:
            pod = next((one for one in app.troubled if subject.pod == f"pod/{one.name}"), None)
            # Creation is refused while the pods that exist may be in some other trouble, or in none.
            if since := self._trouble_since(app, None if finding.kind.startswith("admission.") else pod):
                return since
            if pod:
                return None
        # The logs of an earlier time hold only its own lines, and those of workloads that have failed ever since.
        logged = then.end if then and any(proof.logged_by for proof in finding.proofs) else None
        return _earliest([logged, reported])

    def _trouble_since(self, app: App, pod: Pod | None) -> datetime | None:
        """Pods are deleted and restarted during an outage, so those that fail alike, and their workload, count too."""
        alike = [one for one in app.troubled if pod and _images(one.spec) == _images(pod.spec)]
        alike = [one for one in alike if pod and bool(one.node) == bool(pod.node)]
        times = [time for one in alike for time in self._signs(one)]
        owners = [one for one in (app.live, *app.children) if one and one.desired != 0]
        for owner in owners:
            # A workload that was down under another template was down for another reason.
            template = _first_use(app, owner)
            signs = [*_bad_since(owner.conditions), *self._recurring(owner.kind, owner, "FailedCreate")]
            times += [max(time, template) for time in signs if template]
        return _earliest(times)

    def _signs(self, pod: Pod) -> Iterator[datetime | None]:
        yield from _bad_since(pod.conditions)
        # Each restart resets its readiness, but not its events or its count of restarts.
        yield from self._recurring("Pod", pod, "BackOff")
        if restarted_lately(pod):
            yield self._ago(pod.restart_age)
            restarts = max((one.restarts for one in pod.containers), default=0)
            if pod.age and restarts > QUICK_RESTARTS and restarts * SLOWEST_LOOP_SECONDS >= pod.age:
                yield self._ago(min((restarts - QUICK_RESTARTS) * BACK_OFF_SECONDS, pod.age))
        if pod.ready is False and not pod.conditions:  # nothing has taken it up
            yield pod.created_at

    def _recurring(self, kind: str, one: Object, reason: str) -> Iterator[datetime]:
        for event in self._view.events(kind, one.namespace, one.name):
            if event.reason == reason and _is_steady(event) and (first := self._ago(event.first_age)):
                yield max(first, one.created_at or first)  # a StatefulSet's pod inherits its forerunner's events

    def _ago(self, seconds: float | None) -> datetime | None:
        return None if seconds is None else self._now - timedelta(seconds=seconds)


def lines_of_the_time(logs: pl.DataFrame, then: Window, failing: Collection[str]) -> pl.DataFrame:
    """The lines from an earlier time, and all of the `failing` logs. None keeps its time, so none goes stale."""
    inside = pl.col("time").is_between(then.start - timedelta(seconds=RECENT_SECONDS), then.end)
    return logs.filter(inside | pl.col("service").is_in(list(failing))).with_columns(time=pl.lit(None, TIME))


def _is_steady(event: Event) -> bool:
    lasting = event.age is not None and event.age <= LAPSED_SECONDS
    return lasting and (event.first_age or 0) <= event.count * RETRY_SECONDS[event.reason]


def _bad_since(conditions: Iterable[Condition]) -> list[datetime]:
    return [one.changed_at for one in conditions if one.changed_at and (one.type, one.status) in _BAD_CONDITIONS]


def _template_since(app: App, live: Workload) -> datetime | None:
    """Scaling writes to a workload too, but its pods show how long its template has been in force."""
    current = {f"{one.kind}/{one.name}" for one in app.children if one.template == live.template}
    labels = (live.pod_labels or {}).items()
    pods = [pod for pod in app.pods if pod.owner in current and labels <= (pod.labels or {}).items()]
    return _earliest([live.changed_at, *(pod.changed_at for pod in pods)])


def _first_use(app: App, owner: Workload) -> datetime | None:
    """A restart makes a new ReplicaSet of the same template."""
    same = [one.created_at for one in app.children if one.template == owner.template]
    return _earliest([owner.changed_at, *same])


def _images(spec: PodSpec | None) -> list[str]:
    return [container.image for container in spec.containers] if spec else []


def _earliest(times: Iterable[datetime | None]) -> datetime | None:
    return min(filter(None, times), default=None)


def _latest(times: Sequence[datetime | None]) -> datetime | None:
    """None if any is unknown."""
    return max(filter(None, times), default=None) if all(times) else None
