"""Devices and actions in words, for people who write policies and plans."""

from collections.abc import Iterator, Mapping
from typing import Any

from housecall.core.actions import Action, Call, Condition, Invocation, Parameter
from housecall.core.redaction import redact_record
from housecall.devices.calls import described
from housecall.devices.catalogue import Catalogue
from housecall.devices.device import Device
from housecall.devices.filling import as_text, digest


def device_facts(device: Device, actions: Mapping[str, Action]) -> dict[str, Any]:
    usable = {name: device.strategies(action) for name, action in actions.items() if not device.lacks(action)}
    return {"name": device.name, **redact_record(device.profile).model_dump(mode="json"), "actions": usable}


def action_facts(name: str, actions: Catalogue, devices: Mapping[str, Device]) -> dict[str, Any]:
    action = actions[name]
    return {
        **redact_record(action).model_dump(mode="json"),
        "file": None if actions.is_builtin(name) else str(actions.files[name]),
        "digest": digest(action),
        "devices": {each.name: each.strategies(action) for each in devices.values() if not each.lacks(action)},
    }


def action_lines(name: str, actions: Catalogue, devices: Mapping[str, Device]) -> Iterator[tuple[str, str]]:
    """Pairs of a label and a text."""
    action = redact_record(actions[name])
    yield "Action", f"{name}: {action.description}"
    yield "Target", action.target
    yield "Change", action.change if action.strategies else "None: it only reads"
    yield from (("Takes", _parameter(*each)) for each in action.parameters.items())
    yield from (("Needs", f"a device with the capability {need}") for need in action.needs)
    yield from (("Reads", f"{key}: {', or '.join(map(_call, ways))}") for key, ways in action.state.items())
    yield from (("Only if", _condition(each)) for each in action.precondition)
    for strategy, calls in action.strategies.items():
        yield from ((f"By {strategy.upper()}", _call(call)) for call in calls)
    yield from (("Done if", _condition(each)) for each in action.postcondition)
    if action.strategies:
        yield "Undo", _invocation(action.undo) if action.undo else "None"
    yield from (("Gives", f"{key}: {text}") for key, text in action.outputs.items())
    able = [each for each in devices.values() if not each.lacks(action)]
    places = (f"{each.name} ({', '.join(each.strategies(action)) or 'reads'})" for each in able)
    yield "Devices", ", ".join(places) or "None of those configured can run it"
    yield "From", "built in" if actions.is_builtin(name) else str(actions.files[name])


def _parameter(name: str, parameter: Parameter) -> str:
    facts = [" or ".join(map(as_text, parameter.choices)) or parameter.type]
    for word, value in (("at least", parameter.minimum), ("at most", parameter.maximum)):
        facts += [] if value is None else [f"{word} {as_text(value)}"]
    facts += [] if parameter.default is None else [f"by default {as_text(parameter.default) or 'empty'}"]
    return f"{name} ({', '.join(facts)})" + (f": {parameter.description}" if parameter.description else "")


def _call(call: Call) -> str:
    return described(call.operation, call.arguments) + (f" pick={call.pick}" if call.pick else "")


def _condition(condition: Condition) -> str:
    test = {"at_least": "is at least", "at_most": "is at most"}.get(condition.test, condition.test.replace("_", " "))
    remedy = f"; if not, first {_invocation(condition.remedy)}" if condition.remedy else ""
    unless = f", unless {condition.unless}" if condition.unless else ""
    return f"{condition.value} {test} {as_text(condition.expected) or 'empty'}{unless}{remedy}"


def _invocation(invocation: Invocation) -> str:
    return " ".join([invocation.action, *(f"{key}={as_text(value)}" for key, value in invocation.arguments.items())])
