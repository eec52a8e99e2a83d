"""A plan from whatever was asked: steps, a file, an action with its arguments, or a sentence."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from housecall.core.actions import Action, Value
from housecall.core.errors import HousecallError
from housecall.core.fixes import Fix, Step
from housecall.core.redaction import redact
from housecall.devices.device import Device
from housecall.recovery.plan_files import read_plan
from housecall.recovery.plans import TASK_LIMIT, Plan, near, plan_from_steps, quoted
from housecall.recovery.sentences import plan_from_sentence, suggestions

if TYPE_CHECKING:
    from housecall.routing import Router


BY_A_MODEL = "A model wrote this plan from your sentence. Check each step."
_FILE = re.compile(r"[^=\x00-\x1f\ud800-\udfff]{1,4096}\.(?:ya?ml|json)", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"([A-Za-z_][\w-]*)=(.*)", re.DOTALL)


async def plan_task(
    words: Sequence[str],
    actions: Mapping[str, Action],
    devices: Mapping[str, Device],
    *,
    on: Sequence[str] = (),
    router: "Router | None" = None,
    files: bool = True,
) -> Plan:
    """`on` is the device, then those that a step may move to. Pass `files=False` for a task from the network."""
    if not (text := " ".join(words).strip()):
        raise HousecallError("The task is empty. Name an action, a plan file, or say what to do.")
    if text.split()[0] in actions:
        return plan_from_words(_split(text) if len(words) == 1 else words, actions, devices, on)
    if len(words) == 1 and is_plan_file(text) and (" " not in text or (files and os.path.lexists(text))):
        if not files:
            raise HousecallError("A plan file can be run only from the command line.")
        return plan_from_file(Path(text), actions, devices, on)
    if len(text) > TASK_LIMIT:
        raise HousecallError(f"A task may have {TASK_LIMIT:,} characters. Write a longer one as a plan file.")
    first, *rest = text.split()
    if all(_ASSIGNMENT.fullmatch(each) for each in rest) and (rest or "." in first):
        raise HousecallError(f"There is no action {quoted(first)}. {near(first, actions)}")
    if unknown := [name for name in on if name not in devices]:
        raise HousecallError(f"There is no device {quoted(unknown[0])}. {near(unknown[0], devices)}")
    if router is None or not router.available:
        raise HousecallError(
            "Planning from a sentence needs a model under `models:`. Without one, name an action and its arguments. "
            + suggestions(text, actions, devices)
        )
    return await plan_from_sentence(" ".join(redact(text).split()), actions, devices, on, router)


def is_plan_file(text: str) -> bool:
    """By its name alone."""
    return _FILE.fullmatch(text) is not None


def plan_from_words(
    words: Sequence[str], actions: Mapping[str, Action], devices: Mapping[str, Device], on: Sequence[str] = ()
) -> Plan:
    """From `ACTION name=value ...`."""
    if not words:
        raise HousecallError("Name an action.")
    arguments: dict[str, Value] = {}
    for word in words[1:]:
        if not (given := _ASSIGNMENT.fullmatch(word)):
            raise HousecallError(f"Write each argument of {words[0]} as name=value, which {quoted(word)} is not.")
        if given[1] in arguments:
            raise HousecallError(f"The argument {quoted(given[1])} is given twice.")
        arguments[given[1]] = given[2]
    step = Step(id="1", action=words[0], device="", devices=tuple(on), arguments=arguments)
    return plan_from_steps(" ".join(words), [step], actions, devices)


def plan_from_file(
    path: Path | str, actions: Mapping[str, Action], devices: Mapping[str, Device], on: Sequence[str] = ()
) -> Plan:
    """`on` is for the steps that name no device."""
    task, steps = read_plan(Path(path))
    if on and steps and all(step.device or step.devices for step in steps):
        raise HousecallError(f"Every step of {path} names its device, so none can be given besides.")
    steps = [step if step.device or step.devices else step.model_copy(update={"devices": tuple(on)}) for step in steps]
    try:
        return plan_from_steps(task, steps, actions, devices)
    except HousecallError as error:
        raise HousecallError(f"{path}: {error}") from None


def new_fix(plan: Plan, *, id: str, now: datetime, **fields: Any) -> Fix:
    return Fix(
        id=id,
        task=plan.task,
        created_at=now,
        updated_at=now,
        plan=plan.steps,
        remaining=plan.steps,
        spend=plan.spend,
        warnings=(BY_A_MODEL,) if plan.spend else (),
        **fields,
    )


def _split(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise HousecallError("A quotation mark in the task is not closed.") from None
