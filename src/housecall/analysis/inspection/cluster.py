"""Restart loops, single replicas and full quotas, as a cluster's state shows them."""

from housecall.analysis.inspection.capacity import BY_SHARE, size_of_full
from housecall.analysis.inspection.history import HOUR
from housecall.analysis.inspection.risks import Key, Risk, Survey, between, span, stated
from housecall.analysis.inspection.stocks import quota_subject
from housecall.analysis.inspection.workloads import DEGRADED_SECONDS, LOOPS, exposed, looping
from housecall.analysis.kubernetes.apps import App, group_apps
from housecall.analysis.kubernetes.notation import amount
from housecall.analysis.kubernetes.stating import standing
from housecall.analysis.wording import percent
from housecall.core.cluster import Cluster, Pod, Quota
from housecall.core.facts import Evidence

FEWEST_RESTARTS = 3
BACKING_OFF = 0.8  # the kubelet itself calls it a loop
STILL_RESTARTING = 0.1  # too seldom to be a loop, but no proof that one has ended


def examine_cluster(cluster: Cluster, survey: Survey) -> None:
    for app in group_apps(cluster):
        if not app.is_job:
            _restarts(app, survey)
            _replicas(app, survey)
    for quota in cluster.live.quotas:
        _quota(quota, survey)


def _restarts(app: App, survey: Survey) -> None:
    key = Key("restarts", app.namespace, app.name)
    survey.examined |= {key} if app.pods else set()
    for pod in app.pods:
        if pod.restarts >= FEWEST_RESTARTS and (strength := _looping(pod)):
            ended = next((one.previous.reason for one in pod.containers if one.restarts and one.previous), "")
            detail = standing(pod).detail + (f", the last {span(pod.restart_age)} ago" if pod.restart_age else "")
            detail += f" ({ended})" if ended else ""
            evidence = Evidence(source="kubernetes", query=pod.source, detail=detail)
            survey.risks.append(looping(key, f"pod/{pod.name}", pod.restarts, pod.age, strength, evidence))


def _looping(pod: Pod) -> float:
    """A pod shows only its total, so its restarts are taken as spread over its life."""
    if "CrashLoopBackOff" in pod.status:
        return BACKING_OFF
    strengths = [0.0]
    for seconds, lately, anchors in LOOPS if pod.restart_age is not None and pod.age else ():
        if (pod.restart_age or 0) <= lately:
            count = pod.restarts * min(1, seconds / (pod.age or 1))
            strengths.append(
                between(count, *anchors) if count >= anchors[0][0] else STILL_RESTARTING * (seconds == HOUR)
            )
    return max(strengths)


def _replicas(app: App, survey: Survey) -> None:
    workload = app.workload
    if not workload or workload.kind not in ("Deployment", "StatefulSet") or workload.desired is None:
        return
    key = Key("replicas", app.namespace, app.name)
    starting = any(not pod.ready and pod.age is not None and pod.age < DEGRADED_SECONDS for pod in app.pods)
    if not starting or (workload.ready or 0) > 1:  # a pod that has only just been replaced proves no recovery
        survey.examined.add(key)
    ready = workload.desired if workload.ready is None or starting else workload.ready
    detail = f"{app.reference}: {workload.desired} desired" + (
        "" if workload.ready is None else f", {workload.ready} ready"
    )
    evidence = [Evidence(source="kubernetes", query=workload.source, detail=detail)]
    survey.risks += filter(None, [exposed(key, app.reference, workload.desired, ready, evidence)])


def _quota(quota: Quota, survey: Survey) -> None:
    anchors = BY_SHARE["quota"]
    for resource, hard in quota.hard.items():
        if resource not in quota.used or not amount(hard):  # a limit of 0 forbids, and is always "full"
            continue
        key = Key("quota", quota.namespace, f"namespace/{quota.namespace}", quota_subject(quota.name, resource))
        survey.examined.add(key)
        share = float(amount(quota.used[resource]) / amount(hard))
        if share >= anchors[0][0]:
            detail = f"ResourceQuota {quota.name}: {resource} {quota.used[resource]} of {hard}"
            fact = stated(
                key,
                "quota",
                resource,
                f"{percent(share)} used",
                f"under {percent(anchors[0][0])}",
                between(share, *anchors),
                [Evidence(source="kubernetes", query=quota.source, detail=detail)],
                state="full",
                when="now",
            )
            survey.risks.append(Risk(key, fact, size_of_full(share)))
