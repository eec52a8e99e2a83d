"""A plan, checked against the declared actions and devices before any of it runs."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from housecall.core.actions import Action
from housecall.core.errors import HousecallError
from housecall.core.fixes import Step
from housecall.core.phrases import first_few
from housecall.core.redaction import redact
from housecall.core.spending import Spend
from housecall.devices.device import Device
from housecall.devices.filling import bind
from housecall.recovery.chain import DEVICE, REFERENCE, leader, references

MOST_STEPS = 200  # every move stores the whole record; a rolling change of a large fleet belongs to a deployment tool
TASK_LIMIT = 2000
SHOWN = 80  # characters of a user's word in an error
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


@dataclass(frozen=True)
class Plan:
    task: str
    steps: tuple[Step, ...]
    spend: Spend | None = None  # if a model wrote it


def plan_from_steps(
    task: str, steps: Sequence[Step], actions: Mapping[str, Action], devices: Mapping[str, Device]
) -> Plan:
    """A step that names no device gets the only one that can run it. Raises HousecallError."""
    if not steps:
        raise HousecallError("The plan has no steps.")
    if len(steps) > MOST_STEPS:
        raise HousecallError(f"A plan may have {MOST_STEPS} steps, and this one has {len(steps):,}.")
    checked: dict[str, Step] = {}
    for step in steps:
        try:
            checked[step.id] = _checked(step, checked, actions, devices)
        except HousecallError as error:
            raise HousecallError(f"Step {quoted(step.id)}: {error}" if len(steps) > 1 else str(error)) from None
    named = task.strip() or ", then ".join(step.action for step in steps)
    return Plan(" ".join(redact(named).split())[:TASK_LIMIT], tuple(checked.values()))


def able(action: Action, devices: Mapping[str, Device]) -> list[str]:
    return [name for name, device in devices.items() if not device.lacks(action)]


def quoted(word: str) -> str:
    return repr(redact(word[: 10 * SHOWN])[:SHOWN])


def near(word: str, names: Collection[str]) -> str:
    close = get_close_matches(word[:SHOWN], list(names), n=3, cutoff=0.6)
    return f"Nearest: {', '.join(close)}." if close else f"There are: {first_few(sorted(names), 8) or 'none'}."


def _checked(
    step: Step, earlier: Mapping[str, Step], actions: Mapping[str, Action], devices: Mapping[str, Device]
) -> Step:
    if not _ID.fullmatch(step.id):
        raise HousecallError("An id has up to 64 letters, digits, hyphens and underscores.")
    if step.id in earlier:
        raise HousecallError("An earlier step has the same id.")
    if step.action not in actions:
        raise HousecallError(f"There is no action {quoted(step.action)}. {near(step.action, actions)}")
    action = actions[step.action]
    _check_references(step, earlier, actions)
    step = _placed(step, action, earlier, devices)
    return step.model_copy(update={"arguments": _arguments(step, action)})


def _check_references(step: Step, earlier: Mapping[str, Step], actions: Mapping[str, Action]) -> None:
    for origin, name in references(step):
        if origin not in earlier:
            raise HousecallError(f"It uses a result of {quoted(origin)}, which is no earlier step.")
        if name not in (given := [*actions[earlier[origin].action].outputs, DEVICE]):
            raise HousecallError(f"The step {origin} gives no {quoted(name)}. It gives {', '.join(given)}.")
    texts = [] if step.role else [each for each in (step.device, *step.arguments.values()) if isinstance(each, str)]
    if any("{steps." in REFERENCE.sub("", text) for text in texts):
        raise HousecallError("An earlier step's result is written {steps.ID.NAME}.")


def _placed(step: Step, action: Action, earlier: Mapping[str, Step], devices: Mapping[str, Device]) -> Step:
    if leader(step):
        if step.devices:
            raise HousecallError(f"It runs wherever {leader(step)} does, so give `devices` to that step.")
        head = step
        while leader(head):
            head = earlier[leader(head)]
        _check_devices([head.device], action, devices)
        return step
    if REFERENCE.search(step.device):
        raise HousecallError("A device is a name or {steps.ID.device}: what a device says may not choose another.")
    names = list(dict.fromkeys(filter(None, (step.device, *step.devices)))) or [_only_device(action, devices)]
    _check_devices(names, action, devices)
    return step.model_copy(update={"device": names[0], "devices": tuple(names[1:])})


def _only_device(action: Action, devices: Mapping[str, Device]) -> str:
    if not devices:
        raise HousecallError("No device is configured. Add one under `devices:` in housecall.yaml.")
    if not (names := able(action, devices)):
        why = " ".join(device.lacks(action) for device in list(devices.values())[:3])
        raise HousecallError(f"No device can run {action.name}. {why}")
    if len(names) > 1:
        raise HousecallError(f"Name the device: {action.name} can run on {first_few(names, 8)}.")
    return names[0]


def _check_devices(names: Iterable[str], action: Action, devices: Mapping[str, Device]) -> None:
    problems: Mapping[str, str] = getattr(devices, "problems", {})
    for name in names:
        if name in problems:
            raise HousecallError(f"The device {name} is not set up right. {problems[name]}")
        if name not in devices:
            raise HousecallError(f"There is no device {quoted(name)}. {near(name, devices)}")
        if lack := devices[name].lacks(action):
            raise HousecallError(lack)


def _arguments(step: Step, action: Action) -> dict[str, object]:
    """Typed. One that waits on an earlier step is checked by the guard, once it is known."""
    for name, value in step.arguments.items():
        if isinstance(value, str) and redact(value) != value:
            raise HousecallError(
                f"The argument {quoted(name)} looks as if it holds a secret. A plan is stored and shown to whoever "
                "approves it, so keep secrets in the device's settings."
            )
    late = {
        name: value
        for name, value in step.arguments.items()
        if name in action.parameters and not step.role and isinstance(value, str) and REFERENCE.search(value)
    }
    parameters = {name: each for name, each in action.parameters.items() if name not in late}
    given = {name: value for name, value in step.arguments.items() if name not in late}
    return {**bind(action.model_copy(update={"parameters": parameters}), given), **late}
