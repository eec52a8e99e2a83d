"""From a diagnosis to the one fix that it offers. Where anything would have to be guessed, there is none."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files

import yaml

from housecall.core.actions import Action
from housecall.core.errors import ActionError
from housecall.core.facts import Fact
from housecall.core.globs import fits
from housecall.core.offers import NoOfferError, Offer
from housecall.core.report import Cause, Report
from housecall.devices.device import Device
from housecall.devices.filling import bind
from housecall.recovery.settings import OfferRule, RecoverySettings
from housecall.skills.checks import apply_checks, holds, values_of
from housecall.skills.pool import built_in
from housecall.skills.templates import fill, placeholders

GROWTH = 1.5  # of the replicas: a step that helps, and that a cluster is likely to have room for


@cache
def builtin_rules() -> tuple[OfferRule, ...]:
    text = (files(__package__) / "offers.yaml").read_text()
    return tuple(map(OfferRule.model_validate, yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))))


def fitting_rules(report: Report, recovery: RecoverySettings) -> list[OfferRule]:
    """Never empty. Raises NoOfferError."""
    if report.verdict != "cause_found" or not report.causes:
        raise NoOfferError("It found no cause, and a lead is not enough to change anything.")
    cause = report.causes[0]
    check = f"{cause.skill}/{cause.check}"
    names = [check, *_originals(report)]
    rules = [
        rule
        for rule in (*recovery.offers, *builtin_rules())
        if any(fits(name, rule.checks) for name in names)
        and fits(cause.component, rule.components)
        and not (recovery.not_offered and fits(rule.id, recovery.not_offered))
    ]
    met = [rule for rule in rules if rule.fact is None or _facts(rule, report)]
    if not met and (near := next((rule for rule in rules if rule.checks and rule.fact), None)) and near.fact:
        wanted = " ".join([*near.fact.kind, *near.fact.field])
        raise NoOfferError(f"The rule {near.id} needs a fact about {cause.component} that it lacks ({wanted}).")
    if not met:
        raise NoOfferError(f"No rule fits its cause ({check}, on {cause.component}). Add one under `recovery.offers`.")
    return met


def make_offer(
    report: Report,
    rules: Sequence[OfferRule],
    devices: Mapping[str, Device],
    actions: Mapping[str, Action],
    chosen: str = "",
) -> Offer:
    """`chosen` is a device that a person has named. Raises NoOfferError, with the first rule's obstacle."""
    obstacles = []
    for rule in rules:
        try:
            if rule.action not in actions:
                raise NoOfferError(f"there is no action {rule.action}")
            action = actions[rule.action]
            return _offer(rule, report, action, _device(rule, report, action, devices, chosen))
        except (NoOfferError, ActionError) as error:
            obstacles.append(f"The rule {rule.id} fits, but {str(error).rstrip('.')}.")
    raise NoOfferError(obstacles[0])


def _originals(report: Report) -> list[str]:
    """A drafted Skill copies built-in checks, and its copy may come first. A name is not enough: the built-in check
    must have run, and hold of the same component."""
    cause = report.causes[0]
    ran = {run.name for run in report.skills if run.origin == "built-in" and run.findings}
    if cause.skill in ran:
        return []
    return [
        f"{name}/{cause.check}"
        for name, skill in built_in().skills.items()
        if name in ran
        and any((f.component, f.check.id) == (cause.component, cause.check) for f in apply_checks(skill, report.facts))
    ]


def _facts(rule: OfferRule, report: Report) -> list[Fact]:
    """Those that meet the rule's condition. If the cause rests on a fact of that kind, no other will do."""
    cause, wanted = report.causes[0], rule.fact
    if wanted is None:
        return []
    akin = [fact for fact in report.facts if fact.component == cause.component and fits(fact.kind, wanted.kind)]
    own = [fact for fact in akin if cause.evidence and set(cause.evidence[: len(fact.evidence)]) <= set(fact.evidence)]
    return [fact for fact in own or akin if holds(wanted, fact)]


def _device(rule: OfferRule, report: Report, action: Action, devices: Mapping[str, Device], chosen: str) -> Device:
    component = report.causes[0].component
    if chosen and chosen not in devices:
        raise NoOfferError(f"there is no device {chosen}")
    serving = [devices[chosen]] if chosen else [each for each in devices.values() if _serves(each, rule, report)]
    if not serving:
        raise NoOfferError(f"no device serves {component}. List it under a device's `serves`, or give --device")
    able = [device for device in serving if not device.lacks(action)]
    if not able:
        raise NoOfferError(f"{action.name} cannot run on {serving[0].name}: {serving[0].lacks(action)}")
    if len(able) > 1:
        names = ", ".join(device.name for device in able)
        raise NoOfferError(f"several devices serve {component}: {names}. Choose one with --device")
    return able[0]


def _serves(device: Device, rule: OfferRule, report: Report) -> bool:
    """A device labelled `cluster: staging` does not serve what an alert says of another cluster."""
    cause, profile, alert = report.causes[0], device.profile, report.event.alert
    labels = (alert.labels if alert else {}) | _where(cause, report)
    if any(labels.get(name, value) != value for name, value in profile.labels.items()):
        return False
    if rule.devices:
        return fits(device.name, rule.devices)
    return bool(profile.serves) and fits(cause.component, profile.serves)


def _where(cause: Cause, report: Report) -> dict[str, str]:
    namespace = cause.workload.namespace if cause.workload else ""
    if not namespace and report.event.service == cause.component:  # a victim's namespace may be another
        namespace = report.event.namespace or ""
    return {"namespace": namespace} if namespace else {}


def _offer(rule: OfferRule, report: Report, action: Action, device: Device) -> Offer:
    cause = report.causes[0]
    known = _values(cause, report, device)
    choices = [known | {name: text for name, text in values_of(fact).items() if text} for fact in _facts(rule, report)]
    if len({tuple(fill(template, each) for template in rule.arguments.values()) for each in choices}) > 1:
        raise NoOfferError(f"{len(choices)} facts about {cause.component} meet it, and they call for different fixes")
    return _filled(rule, cause, action, device, choices[0] if choices else known)


def _values(cause: Cause, report: Report, device: Device) -> dict[str, str]:
    alert, workload = report.event.alert, cause.workload
    values = {f"labels.{name}": text for name, text in (alert.labels if alert else {}).items()}
    values |= {f"device.{name}": text for name, text in device.profile.labels.items()}
    values |= {"component": cause.component, "name": cause.component.rpartition("/")[2], **_where(cause, report)}
    if workload:
        values["workload"] = workload.kind.lower()
    if workload and workload.replicas:
        values |= {"replicas": str(workload.replicas), "more_replicas": str(math.ceil(workload.replicas * GROWTH))}
    return values


def _filled(rule: OfferRule, cause: Cause, action: Action, device: Device, values: dict[str, str]) -> Offer:
    """What telemetry says reaches a device only as a value of the parameter's own type."""
    templates = (*rule.arguments.values(), *rule.expects.values(), rule.summary)
    if missing := sorted({name for template in templates for name in placeholders(template)} - values.keys()):
        raise NoOfferError(f"the diagnosis gives no value for {', '.join(f'{{{name}}}' for name in missing)}")
    if unread := sorted(rule.expects.keys() - action.state.keys()):
        raise NoOfferError(f"{action.name} has no reading named {unread[0]}")
    arguments = bind(action, {name: fill(template, values) for name, template in rule.arguments.items()})
    given = ", ".join(f"{name}={value}" for name, value in arguments.items())
    return Offer(
        rule=rule.id,
        component=cause.component,
        action=action.name,
        device=device.name,
        arguments=arguments,
        summary=" ".join((fill(rule.summary, values) or f"{action.name} {given}").split()),
        expects={name: fill(template, values) for name, template in rule.expects.items()},
    )
