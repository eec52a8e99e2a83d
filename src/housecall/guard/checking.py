"""What a policy comes to, given the actions and devices that there are. No device is asked."""

from collections.abc import Iterator, Mapping

from housecall.core.actions import Action
from housecall.core.globs import fits
from housecall.core.phrases import first_few
from housecall.core.policy import Allow, Deny, Policy
from housecall.core.report import Health
from housecall.devices.device import Device

MOST_NAMED = 6


def check(policy: Policy, actions: Mapping[str, Action], devices: Mapping[str, Device]) -> list[Health]:
    """A line for each rule. One that can never fit is most likely misspelt, which for a denial is dangerous."""
    ruled = {
        name: action
        for name, action in actions.items()
        if action.strategies or any(device.reads_by_command(action) for device in devices.values())
    }
    rules: list[tuple[str, Allow | Deny]] = [(f"deny {n}", rule) for n, rule in enumerate(policy.deny, 1)]
    rules += [(f"allow {n}", rule) for n, rule in enumerate(policy.allow, 1)]
    slips = {place: slip[0].upper() + slip[1:] for place, slip in policy.slips()}
    found = [Health(name="approvers", ok=False, detail=slips["approvers"])] if "approvers" in slips else []
    for name, rule in rules:
        problem = slips.get(name) or next(_problems(rule, ruled, devices), "")
        found.append(Health(name=name, ok=not problem, detail=problem or _meaning(policy, rule, ruled, devices)))
    return found


def _problems(rule: Allow | Deny, actions: Mapping[str, Action], devices: Mapping[str, Device]) -> Iterator[str]:
    for kind, patterns, names in (("action", rule.actions, actions), ("device", rule.devices, devices)):
        for pattern in patterns:
            if pattern != "*" and not any(fits(name, [pattern]) for name in names):
                yield f"No {kind} {'that needs a rule ' * (kind == 'action')}fits {pattern}."
    if isinstance(rule, Allow):
        for name in rule.arguments:
            if without := [each for each in _runnable(rule, actions, devices) if name not in actions[each].parameters]:
                yield f"It bounds `{name}`, so it never allows {first_few(without, MOST_NAMED)}, which has none."
        if not _runnable(rule, actions, devices):
            yield f"None of its devices can run any of its actions by {' or '.join(rule.strategies)}."


def _runnable(rule: Allow, actions: Mapping[str, Action], devices: Mapping[str, Device]) -> list[str]:
    its = [device for name, device in devices.items() if fits(name, rule.devices)]
    return [
        name
        for name, action in actions.items()
        if fits(name, rule.actions) and any(_can_run(rule, action, device) for device in its)
    ]


def _can_run(rule: Allow, action: Action, device: Device) -> bool:
    return (
        bool(set(device.strategies(action)) & set(rule.strategies)) if action.strategies else not device.lacks(action)
    )


def _meaning(policy: Policy, rule: Allow | Deny, actions: Mapping[str, Action], devices: Mapping[str, Device]) -> str:
    where = f"of {', '.join(rule.targets)} on {', '.join(rule.devices)}, by {' or '.join(rule.strategies)}"
    if isinstance(rule, Deny):
        return f"Never {', '.join(rule.actions)} {where}."
    approvers = ", ".join("any responder" if each == "*" else each for each in rule.approvers or policy.approvers)
    word = "WITHOUT an approval" if rule.approval == "waived" else f"approved by {approvers or 'nobody'}"
    bounds = f", with bounds on {', '.join(rule.arguments)}" if rule.arguments else ""
    return f"{first_few(_runnable(rule, actions, devices), MOST_NAMED)} {where}{bounds}; {word}."
