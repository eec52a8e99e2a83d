"""A plan from a sentence. A model picks among the declared actions and devices, and may bring no value of its own."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from pydantic import BaseModel, ConfigDict, create_model

from housecall.core.actions import Action, Parameter, Value
from housecall.core.errors import HousecallError, ModelError
from housecall.core.fixes import Step
from housecall.core.phrases import first_few
from housecall.devices.device import Device
from housecall.llm.schemas import bounded
from housecall.llm.tokens import count_tokens
from housecall.recovery.advising import fitting, line
from housecall.recovery.chain import REFERENCE
from housecall.recovery.plans import Plan, able, plan_from_steps, quoted
from housecall.routing import Question, Router

MOST_OFFERED = 30  # actions, and as many devices; a longer list costs more than it finds
MOST_STEPS = 8  # more than one sentence asks for
MOST_OUTPUT = 700
MOST_SUGGESTED = 3
TRIES = 3
REFERENCE_ROOM = 40  # characters for {steps.1.NAME}
NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_FILLERS = frozenset(("the", "and", "then", "for", "with", "its", "from", "that", "please"))

SYSTEM = (
    "You turn an engineer's request into a plan, using only the listed actions and devices. Add nothing that was not "
    "asked for. If the actions cannot do all of it, answer with no steps."
)
_ANSWER = (
    "List the steps in order. Take each argument's value from the request, and leave out those with a default. "
    "An output of step 1 is written {steps.1.NAME}. In `fallbacks` list only devices that the request allows instead."
)


class _Argument(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    name: str
    value: str


class _Step(BaseModel):
    action: str
    device: str
    fallbacks: list[str] = []
    arguments: list[_Argument] = []


class _Draft(BaseModel):
    steps: list[_Step]


def suggestions(sentence: str, actions: Mapping[str, Action], devices: Mapping[str, Device]) -> str:
    """The nearest actions that some device can run, as they would be typed."""
    usable = [each for each in actions.values() if able(each, devices)]
    if not usable:
        return "No configured device can run any action. Add one under `devices:` in housecall.yaml."
    scores = _likeness(sentence, usable)
    nearest = sorted((each for each in usable if scores[each.name]), key=lambda each: -scores[each.name])
    if not nearest:
        return f"The actions are: {first_few((each.name for each in usable), 8)}."
    listed = (f"`{_usage(each)}` ({line(each.description, 80)})" for each in nearest[:MOST_SUGGESTED])
    return f"The nearest actions: {'; '.join(listed)}."


async def plan_from_sentence(
    sentence: str, actions: Mapping[str, Action], devices: Mapping[str, Device], on: Sequence[str], router: Router
) -> Plan:
    """A plan that changes anything must be written twice alike, from the actions in opposite orders: a model that
    only guesses gives valid plans too. Raises HousecallError."""
    chosen = {name: devices[name] for name in on} or devices
    usable = [each for each in actions.values() if able(each, chosen)]
    scores, before = _likeness(sentence, usable), router.spent
    offered = sorted(usable, key=lambda each: -scores[each.name])[:MOST_OFFERED]
    request = _Request(sentence, {each.name: each for each in offered}, chosen, on)
    try:
        plan = await request.ask(router, reverse=False) if offered else None
        changes = plan and any(actions[step.action].strategies for step in plan.steps)
        if changes and plan != await request.ask(router, reverse=True):
            raise ModelError("Asked twice, it wrote two different plans.")
    except ModelError as error:
        raise HousecallError(f"No model could plan that. {error} {suggestions(sentence, actions, chosen)}") from None
    if plan is None:
        raise HousecallError(f"No declared action does that. {suggestions(sentence, actions, chosen)}")
    return replace(plan, spend=router.spent - before)


@dataclass(frozen=True)
class _Request:
    sentence: str
    actions: Mapping[str, Action]  # the likeliest first
    devices: Mapping[str, Device]
    on: Sequence[str]

    async def ask(self, router: Router, *, reverse: bool) -> Plan | None:
        question = Question(
            purpose="plan",
            system=SYSTEM,
            write=lambda room: self._prompt(room, reverse),
            schema=self._schema(),
            check=self._complaint,
            most_output=MOST_OUTPUT,
            tries=TRIES,
        )
        draft = (await router.ask(question)).value
        return self._plan(draft) if draft.steps else None

    def _offered_devices(self) -> list[str]:
        return sorted(self.devices, key=lambda name: not self._is_meant(name))[:MOST_OFFERED]

    def _prompt(self, room: int, reverse: bool) -> str:
        closing, names = f"\nRequest: {self.sentence}\n{_ANSWER}", self._offered_devices()
        room -= count_tokens(f"Devices:\n\nActions:\n{closing}")
        devices = fitting([_device_line(self.devices[name]) for name in names], room // 3)
        room -= sum(count_tokens(f"{each}\n") for each in devices)
        shown = {name: self.devices[name] for name in names}
        actions = fitting([_action_line(each, able(each, shown)) for each in self.actions.values()], room)
        return "\n".join(["Devices:", *devices, "", "Actions:", *(actions[::-1] if reverse else actions), closing])

    def _schema(self) -> type[_Draft]:
        device = bounded(str, enum=self._offered_devices())
        parameters = sorted({name for each in self.actions.values() for name in each.parameters}) or [""]
        value = bounded(str, maxLength=len(self.sentence) + REFERENCE_ROOM)  # or a small model rambles on in it
        argument = create_model(
            "Argument", __base__=_Argument, name=(bounded(str, enum=parameters), ...), value=(value, ...)
        )
        most = max(len(each.parameters) for each in self.actions.values())
        step = create_model(
            "Step",
            __base__=_Step,
            action=(bounded(str, enum=list(self.actions)), ...),
            device=(device, ...),
            fallbacks=(bounded(list[device], maxItems=min(len(self.devices), MOST_OFFERED) - 1), []),  # type: ignore[valid-type]
            arguments=(bounded(list[argument], maxItems=most), []),
        )
        steps = bounded(list[step], maxItems=MOST_STEPS)
        return create_model("Plan", __base__=_Draft, steps=(steps, ...))

    def _complaint(self, draft: _Draft) -> str | None:
        try:
            if draft.steps:
                self._plan(draft)
        except HousecallError as error:
            return str(error)
        return None

    def _plan(self, draft: _Draft) -> Plan:
        if len(draft.steps) > MOST_STEPS:
            raise HousecallError(f"A plan may have {MOST_STEPS} steps.")
        spelling = {name.lower(): name for name in self.devices} | {name: name for name in self.devices}
        steps = [
            Step(
                id=str(place),
                action=each.action.lower(),
                device=spelling.get(each.device) or spelling.get(each.device.lower(), each.device),
                devices=tuple(spelling.get(name) or spelling.get(name.lower(), name) for name in each.fallbacks),
                arguments={argument.name: argument.value for argument in each.arguments},
            )
            for place, each in enumerate(draft.steps, 1)
        ]
        plan = plan_from_steps(self.sentence, steps, self.actions, self.devices)
        for earlier, step in zip((None, *plan.steps), plan.steps, strict=False):
            self._check_grounds(step)
            if earlier and earlier.model_copy(update={"id": step.id}) == step:
                raise HousecallError(f"Step {step.id} only repeats the one before.")
        return plan

    def _check_grounds(self, step: Step) -> None:
        action = self.actions[step.action]
        for name in (step.device, *step.devices):
            if name in self.devices and not self._is_meant(name) and able(action, self.devices) != [name]:
                raise HousecallError(f"The request does not name the device {name}, and others can run {action.name}.")
        for name, value in step.arguments.items():
            if not self._is_given(action.parameters[name], value):
                raise HousecallError(f"The request does not give {quoted(str(value))} for {name}.")

    def _is_meant(self, name: str) -> bool:
        """By its name; or, if the request names no device, by a label or a capability."""
        if self.on or _says(self.sentence, name):
            return True
        profile = self.devices[name].profile
        marks = (*profile.capabilities, *map(str, profile.labels.values()))
        unnamed = not any(_says(self.sentence, each) for each in self.devices)
        return unnamed and any(_says(self.sentence, each) for each in marks)

    def _is_given(self, parameter: Parameter, value: Value) -> bool:
        if value == parameter.default or isinstance(value, bool) or REFERENCE.fullmatch(str(value)):
            return True
        if isinstance(value, str):
            return _says(self.sentence, value)
        spelt = NUMBERS[int(value)] if value in range(len(NUMBERS)) else ""
        return any(_says(self.sentence, each) for each in (str(value), f"{value:g}", spelt))


def _says(sentence: str, words: str) -> bool:
    """Whole: `web-1` is not in `web-10`, nor `/var` in `/var/log`."""
    pattern = rf"(?<![\w./-]){re.escape(words)}(?![\w/-]|\.\w)"
    return bool(words) and re.search(pattern, sentence, re.IGNORECASE) is not None


def _words(text: str) -> set[str]:
    return {word for word in re.findall(r"[^\W_]{3,}", text.lower()) if word not in _FILLERS}


def _likeness(sentence: str, actions: Sequence[Action]) -> dict[str, float]:
    """A word counts for more in a name than in a description, and for less the more actions have it."""
    names = {each.name: _words(each.name) for each in actions}
    texts = {each.name: names[each.name] | _words(each.description) for each in actions}
    known = sorted({word for words in texts.values() for word in words})
    said = {close for word in _words(sentence) for close in get_close_matches(word, known, n=2, cutoff=0.8)}
    rarity = {word: 1 / sum(word in words for words in texts.values()) for word in said}
    return {name: sum(rarity[word] * (1 + (word in names[name])) for word in said & texts[name]) for name in names}


def _usage(action: Action) -> str:
    required = (f"{name}=..." for name, each in action.parameters.items() if each.default is None)
    return " ".join([action.name, *required])


def _device_line(device: Device) -> str:
    marks = [*device.profile.capabilities, *(f"{key}={value}" for key, value in device.profile.labels.items())]
    return line(f"- {device.name}: {device.profile.description} {', '.join(marks)}")


def _action_line(action: Action, devices: Sequence[str]) -> str:
    parameters = ", ".join(
        f"{name}: {'|'.join(map(str, each.choices)) or each.type}" + f" = {each.default}" * (each.default is not None)
        for name, each in action.parameters.items()
    )
    outputs = f" Outputs: {', '.join(action.outputs)}." if action.outputs else ""
    return f"- {action.name}({parameters}): {line(action.description)}.{outputs} On: {first_few(devices, 8)}"
