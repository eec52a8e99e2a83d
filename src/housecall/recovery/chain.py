"""The chain of steps: results passed forward, and copies of steps for a replan."""

import re
from collections.abc import Mapping
from typing import Literal

from housecall.core.actions import Invocation, Value
from housecall.core.fixes import Change, Fix, Step, every_step
from housecall.devices.filling import as_text

DEVICE = "device"  # every step gives this output: where it ran
REFERENCE = re.compile(r"\{steps\.([^.{}\s]+)\.([^{}\s]+)\}")

Results = Mapping[tuple[str, str], Value]  # by a step's origin and the output's name


def references(step: Step) -> list[tuple[str, str]]:
    """A recovery step has none: its values were read from a device, and stay text whatever they look like."""
    texts = [] if step.role else [step.device, *(each for each in step.arguments.values() if isinstance(each, str))]
    return [(origin, name) for text in texts for origin, name in REFERENCE.findall(text)]


def leader(step: Step) -> str:
    """The step on whose device this one must run, if there is one."""
    found = REFERENCE.fullmatch(step.device)
    return found[1] if found and found[2] == DEVICE else ""


def results(fix: Fix) -> dict[tuple[str, str], Value]:
    """What the finished steps gave. A step that is to be done again gives nothing until it is."""
    pending = {step.origin for step in fix.remaining}
    return {
        (done.step.origin, name): value
        for done in fix.done
        if done.step.origin not in pending
        for name, value in {**done.outputs, DEVICE: done.change.device}.items()
    }


def filled(step: Step, known: Results) -> Step | None:
    """The step with earlier results put in, once and as text; None if one of them is not known."""
    if not (wanted := references(step)):
        return step
    if any(each not in known for each in wanted):
        return None
    arguments = {name: _filled(value, known) for name, value in step.arguments.items()}
    return step.model_copy(update={"device": str(_filled(step.device, known)), "arguments": arguments})


def places(fix: Fix) -> dict[str, str]:
    """Where each step ran, or is now meant to, by its origin."""
    found = {done.step.origin: done.change.device for done in fix.done}
    for step in fix.remaining:
        found[step.origin] = found.get(leader(step), step.device)
    return found


def fresh_id(fix: Fix, stem: str) -> str:
    """A planned step's id has no dot, so these cannot meet one."""
    taken = every_step(fix)
    return next(name for number in range(2, len(taken) + 3) if (name := f"{stem}.{number}") not in taken)


def again(fix: Fix, step: Step, why: str, device: str | None = None) -> Step:
    """A copy with a new id that stands for the step, on another of its devices if one is named."""
    update: dict[str, object] = {"id": fresh_id(fix, step.origin), "replaces": step.origin, "why": why}
    if device and device != step.device:
        others = dict.fromkeys(name for name in (step.device, *step.devices) if name != device)
        update |= {"device": device, "devices": tuple(others)}
    return step.model_copy(update=update)


def recovery_step(
    fix: Fix, served: Step, device: str, role: Literal["remedy", "undo"], invocation: Invocation, why: str
) -> Step:
    return Step(
        id=fresh_id(fix, f"{served.origin}.{role}"),
        action=invocation.action,
        device=device,
        arguments=invocation.arguments,
        role=role,
        serves=served.origin,
        why=why,
    )


def overtaken(fix: Fix, step: Step, change: Change) -> str:
    """How the target has moved since the diagnosis, as by a newer release that a rollback would throw away."""
    steps = every_step(fix)
    if not change.strategies or any(steps[each.step].origin == step.origin for each in fix.doubted):
        return ""  # there is nothing to change, or this fix has moved it
    for name, expected in step.expects.items():
        if (found := as_text(change.before.get(name, "unknown"))).lower() != expected.lower():
            return f"Things have moved since the diagnosis: {name} is {found}, and was {expected}. Diagnose again."
    return ""


def _filled(value: Value, known: Results) -> Value:
    if not isinstance(value, str):
        return value
    if whole := REFERENCE.fullmatch(value):
        return known[whole[1], whole[2]]
    return REFERENCE.sub(lambda found: as_text(known[found[1], found[2]]), value)
