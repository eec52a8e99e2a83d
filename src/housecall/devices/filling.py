"""Typed arguments, placeholders and conditions. A value is only ever inserted: never evaluated, nor filled again."""

import hashlib
import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping

from housecall.core.actions import Action, Condition, Invocation, Parameter, Value
from housecall.core.errors import ActionError
from housecall.core.phrases import clip
from housecall.devices.kinds import nearest

Values = Mapping[str, Value]

MOST_NAME = 253  # as long as a DNS or Kubernetes name may be
MOST_PATH = 4096  # Linux's own limit
MOST_TEXT = 1_000_000  # room for any configuration file
MOST_SHOWN = 120  # of a value in a sentence
# Stored approvals name an action by its digest. So a built-in one that a release has only made more careful keeps
# the digest that it had: by that of today's declaration, the first.
_FIRST_DIGESTS = {
    # kubernetes.scale, which now fails unless the replicas are still as read
    "7ff35d4ff553b2ab128d73435cd78912c95be803a73f056bb1118b0abdf7edf9": (
        "15e610ef798cf56ee04f39b9794a3edc9ccf68a494d69d2a34bf94eb14bba4f0"
    ),
}

# `{name}`, `{state.name}` or `{steps.id.name}`; `{{name}}` is the text `{name}`. Other braces, as in JSON, are plain.
_NAME = r"[a-z_][a-z0-9_]*(?:\.[A-Za-z0-9_~#-]+)*"
_PLACEHOLDER = re.compile(rf"\{{(\{{{_NAME}\}})\}}|\{{({_NAME})\}}")
_NUMBER = re.compile(r"[+-]?\d{1,20}(\.\d{1,20})?([eE][+-]?\d{1,3})?", re.ASCII)
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def bind(action: Action, arguments: Values) -> dict[str, Value]:
    """The arguments in their declared types, with the defaults."""
    for name in arguments:
        if name not in action.parameters:
            raise ActionError(f"{action.name} has no parameter {name!r}{nearest(name, list(action.parameters))}")
    bound = {}
    for name, parameter in action.parameters.items():
        if (given := arguments.get(name, parameter.default)) is None:
            raise ActionError(f"{action.name} needs a value for {name}")
        try:
            bound[name] = typed(parameter, given)
        except ValueError as error:
            raise ActionError(f"{action.name}: {name} {error}") from None
    return bound


def typed(parameter: Parameter, given: Value) -> Value:
    """Raises ValueError, whose message leaves the value out and follows the parameter's name."""
    value = _TYPES[parameter.type](as_text(given))
    if parameter.choices and not any(as_text(value) == as_text(choice) for choice in parameter.choices):
        raise ValueError(f"must be one of {', '.join(map(as_text, parameter.choices))}")
    if isinstance(value, int | float):
        if parameter.minimum is not None and value < parameter.minimum:
            raise ValueError(f"must be at least {as_text(parameter.minimum)}")
        if parameter.maximum is not None and value > parameter.maximum:
            raise ValueError(f"must be at most {as_text(parameter.maximum)}")
    return value


def _name(text: str) -> str:
    if len(text) > MOST_NAME or ".." in text or not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.:@+-]*", text):
        raise ValueError("must be a name: letters, digits and . _ - : @ +, starting with a letter, digit or _")
    return text


def _text(text: str) -> str:
    if len(text) > MOST_TEXT:
        raise ValueError(f"is longer than {MOST_TEXT:,} characters")
    # These can redraw a terminal or reorder a line, so that people would approve something other than they read.
    if re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]", text):
        raise ValueError("holds a control character")
    return text


def _path(text: str) -> str:
    """In one spelling, because policies and locks match on it."""
    parts = [part for part in text.split("/") if part not in ("", ".")]
    if not text.startswith("/") or ".." in parts or len(text) > MOST_PATH:
        raise ValueError("must be an absolute path without ..")
    if any(unicodedata.category(character) in ("Cc", "Cf", "Cs") for character in text):
        raise ValueError("holds a control character")
    return "/" + "/".join(parts)


def _integer(text: str) -> int:
    if not re.fullmatch(r"[+-]?[0-9]{1,19}", text.strip()):
        raise ValueError("must be a whole number")
    return int(text)


def _number(text: str) -> float:
    if not _NUMBER.fullmatch(text := text.strip()) or not math.isfinite(float(text)):
        raise ValueError("must be a number")
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def _boolean(text: str) -> bool:
    if (truth := _TRUTHS.get(text.strip().lower())) is None:
        raise ValueError("must be true or false")
    return truth


_TYPES: dict[str, Callable[[str], Value]] = {
    "name": _name,
    "text": _text,
    "path": _path,
    "integer": _integer,
    "number": _number,
    "boolean": _boolean,
}


def scope(
    arguments: Values, *, before: Values | None = None, state: Values | None = None, key: str = ""
) -> dict[str, Value]:
    """All that placeholders may name. Until a change is made, `before` and `state` are the same."""
    before, state = before or state or {}, state or before or {}
    return {
        **arguments,
        **{f"before.{name}": value for name, value in before.items()},
        **{f"state.{name}": value for name, value in state.items()},
        **({"key": key} if key else {}),
    }


def as_text(value: Value) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def placeholders(template: Value) -> set[str]:
    return {name for _, name in _PLACEHOLDER.findall(template) if name} if isinstance(template, str) else set()


def fill(template: str, values: Values, quote: Callable[[str], str] = str) -> str:
    return _PLACEHOLDER.sub(lambda found: found[1] or quote(as_text(_value_of(found[2], values))), template)


def fill_value(template: Value, values: Values) -> Value:
    """A text that is one placeholder and no more keeps the value's type."""
    if not isinstance(template, str):
        return template
    whole = _PLACEHOLDER.fullmatch(template)
    return _value_of(whole[2], values) if whole and whole[2] else fill(template, values)


def fill_invocation(invocation: Invocation, values: Values) -> Invocation:
    arguments = {name: fill_value(value, values) for name, value in invocation.arguments.items()}
    return Invocation(action=invocation.action, arguments=arguments)


def _value_of(name: str, values: Values) -> Value:
    if name not in values:
        raise ActionError(f"there is no value for {{{name}}}")
    return values[name]


def applies(condition: Condition, values: Values) -> bool:
    return not (condition.unless and _same(fill_value(condition.unless, values), True))


def holds(condition: Condition, values: Values) -> bool:
    found, expected = fill_value(condition.value, values), fill_value(condition.expected, values)
    if condition.test in ("is", "is_not"):
        return _same(found, expected) == (condition.test == "is")
    if condition.test in ("contains", "lacks"):
        return (as_text(expected) in as_text(found)) == (condition.test == "contains")
    try:
        number, bound = _number(as_text(found)), _number(as_text(expected))
    except ValueError:
        return False
    return number >= bound if condition.test == "at_least" else number <= bound


def _same(one: Value, other: Value) -> bool:
    """An API's 3 is a command's "3", and its true a command's "True". But version 1.10 is not 1.1."""
    if isinstance(one, bool) or isinstance(other, bool):
        return _TRUTHS.get(as_text(one).lower()) is _TRUTHS.get(as_text(other).lower())
    if isinstance(one, int | float) and isinstance(other, str) and one == int(one):
        return re.sub(r"\.0+$", "", other) == as_text(one)
    return as_text(one) == as_text(other)


def unmet(conditions: Iterable[Condition], values: Values) -> Condition | None:
    return next((each for each in conditions if applies(each, values) and not holds(each, values)), None)


def why_not(condition: Condition, values: Values) -> str:
    """What it means that the condition does not hold."""
    if condition.otherwise:
        return fill(condition.otherwise, values, _short)
    subject = _PLACEHOLDER.sub(lambda found: (found[2] or "").rpartition(".")[2], condition.value)
    found, expected = (_short(as_text(fill_value(each, values))) for each in (condition.value, condition.expected))
    return {
        "is": f"{subject} is {found}, not {expected}",
        "is_not": f"{subject} is {found}",
        "contains": f"{subject} does not contain {expected}",
        "lacks": f"{subject} contains {expected}",
        "at_least": f"{subject} is {found}, not at least {expected}",
        "at_most": f"{subject} is {found}, not at most {expected}",
    }[condition.test]


def _short(text: str) -> str:
    return clip(" ".join(text.split()) or "empty", MOST_SHOWN)


def digest(action: Action) -> str:
    """Of what the file declares. Defaults are left out, so a release that adds a field voids no approval."""
    declared = action.model_dump(mode="json", exclude_defaults=True)
    found = hashlib.sha256(json.dumps(declared, sort_keys=True).encode()).hexdigest()
    return _FIRST_DIGESTS.get(found, found)
