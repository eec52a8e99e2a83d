"""From a declared action and its arguments to the change that people are shown, and when two changes are one."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from housecall.core.actions import Action, Condition, Invocation, Strategy, Value
from housecall.core.errors import ActionError
from housecall.core.fixes import Change
from housecall.core.redaction import MASK, redact, redact_record
from housecall.devices import filling
from housecall.devices.device import Device

Readings = Mapping[str, Value]
UNREAD = "(not read)"  # stands for a reading that the policy did not allow


@dataclass(frozen=True)
class Aim:
    """An action pointed at a target. It is made from the catalogue, whatever a caller says."""

    declared: Action
    on: Device
    arguments: dict[str, Value]
    target: str

    @property
    def action(self) -> str:
        return self.declared.name

    @property
    def device(self) -> str:
        return self.on.name

    def scope(self, before: Readings, state: Readings | None = None, key: str = "") -> dict[str, Value]:
        return filling.scope(self.arguments, before=before, state=before if state is None else state, key=key)

    def padded(self, known: Readings) -> Readings:
        return {name: known.get(name, UNREAD) for name in self.declared.state}

    def summary(self, before: Readings) -> str:
        return redact(filling.fill(self.declared.change, self.scope(self.padded(before))))

    def achieved(self, before: Readings, state: Readings) -> bool:
        return filling.unmet(self.declared.postcondition, self.scope(before, state)) is None

    def doubt(self, state: Readings) -> str:
        """Why a postcondition that holds already proves nothing, if so: a misspelt file is "gone" too.

        Left out are the preconditions that the change itself moves, and those that a remedy would change things for.
        """
        action, values = self.declared, self.scope(state)
        moved = readings_of(action, action.postcondition)
        asked = [each for each in action.precondition if not each.remedy and not moved & readings_of(action, [each])]
        if (unmet := filling.unmet(asked, values)) is None:
            return ""
        return f"It only looks done: {filling.why_not(unmet, values)}"

    def outputs(self, before: Readings, state: Readings) -> dict[str, Value]:
        values = self.scope(before, state)
        return {name: filling.fill_value(template, values) for name, template in self.declared.outputs.items()}

    def is_that_of(self, change: Change) -> bool:
        return (change.action, change.device, change.arguments) == (self.action, self.device, self.arguments)

    def key(self, fix_id: str, times_done: int) -> str:
        """For an Idempotency-Key: the same for every attempt, until the change is done."""
        named = json.dumps([fix_id, self.action, self.device, self.arguments, times_done], sort_keys=True)
        return hashlib.sha256(named.encode()).hexdigest()[:32]


def aim_at(
    actions: Mapping[str, Action], devices: Mapping[str, Device], action: str, device: str, arguments: Readings
) -> Aim:
    """Raises ActionError."""
    if action not in actions:
        raise ActionError(f"There is no action named {action[:80]}. `housecall actions` lists them.")
    if device not in devices:
        raise ActionError(f"There is no usable device named {device[:80]}. `housecall devices` lists them.")
    declared, on = actions[action], devices[device]
    if lacking := on.lacks(declared):
        raise ActionError(lacking)
    if declared.strategies and not declared.postcondition:
        raise ActionError(f"{action} has no postcondition, so nothing could tell whether it worked.")
    bound = filling.bind(declared, arguments)
    for name, value in bound.items():
        # Arguments are stored and shown, so they are redacted; and the mask must never be written to a device.
        alone = Invocation(action=action, arguments={name: value})
        if MASK in str(redact_record(alone, on.secrets()).arguments):
            raise ActionError(f"The argument `{name}` holds what looks like a credential, which a fix cannot carry.")
    target = filling.fill(declared.target, filling.scope(bound))
    if {".", ".."} & set(target.split("/")):
        raise ActionError(f"The target {target[:200]} has . or .. in it, which could slip past a policy's pattern.")
    return Aim(declared, on, bound, target)


def describe(
    actions: Mapping[str, Action], aim: Aim, step: str, before: Readings, strategies: Sequence[Strategy]
) -> Change:
    """Raises ActionError."""
    action, values = aim.declared, aim.scope(before)
    undo, undo_summary = action.undo and filling.fill_invocation(action.undo, values), ""
    if undo and MASK in str(redact_record(undo).arguments):
        undo = None  # it would put the mask where the credential was
    if undo:
        undo_summary = _undo_in_words(undo, actions.get(undo.action))
    return Change(
        step=step,
        action=aim.action,
        digest=filling.digest(action),
        device=aim.device,
        arguments=aim.arguments,
        target=aim.target,
        summary=aim.summary(before),
        before=dict(before),
        requires=tuple(_in_words(each, values) for each in action.precondition if filling.applies(each, values)),
        undo=undo,
        undo_summary=redact(undo_summary),
        strategies=tuple(strategies),
    )


def alike(action: Action, one: Change, other: Change) -> bool:
    """Whether both would send the same, and be undone the same way. Other readings, such as a log's size, may drift."""
    fields = ("action", "digest", "device", "target", "arguments", "undo")
    calls = json.dumps([call.arguments for calls in action.strategies.values() for call in calls])
    return all(getattr(one, name) == getattr(other, name) for name in fields) and all(
        one.before.get(name) == other.before.get(name) for name in readings_in(action, calls)
    )


def readings_in(action: Action, text: str) -> set[str]:
    return {name for name in action.state if f"{{state.{name}}}" in text or f"{{before.{name}}}" in text}


def readings_of(action: Action, conditions: Sequence[Condition]) -> set[str]:
    return readings_in(action, " ".join(f"{each.value} {each.expected}" for each in conditions))


def _undo_in_words(undo: Invocation, action: Action | None) -> str:
    """Its own sentence, unless that needs a reading, which cannot be had until the change is made."""
    if action:
        known = {name: each.default for name, each in action.parameters.items() if each.default is not None}
        if filling.placeholders(action.change) <= set(known := known | undo.arguments):
            return filling.fill(action.change, known)
    return " ".join([undo.action, *(f"{name}={filling.as_text(value)}" for name, value in undo.arguments.items())])


def _in_words(condition: Condition, values: Readings) -> str:
    subject = re.sub(r"\{(?:state\.|before\.)?([^{}]*)\}", r"\1", condition.value)
    test = condition.test.replace("at_", "is at ").replace("_", " ")
    return redact(f"{subject} {test} {json.dumps(filling.fill_value(condition.expected, values), ensure_ascii=False)}")
