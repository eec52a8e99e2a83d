"""Masks credentials in text and in records. Everything stored, shown or sent passes through here."""

import re
import threading
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from functools import cache
from itertools import groupby
from typing import Any, TypeVar

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from housecall.core.secret_patterns import CLUES, HIDDEN, NAME_STEPS, SECRET_NAME, STEPS, STOP

MASK = "[REDACTED]"

# A known credential is looked for in all other text, so it must be unlikely to occur there by chance.
MIXED_SECRET_LENGTH = 6  # enough when it mixes kinds of character
PLAIN_SECRET_LENGTH = 12  # letters alone or digits alone: longer than most words, ports and sizes

# Python tries each alternative at each place in a text, so they are grouped by their first character.
_ANY_CLUE = "|".join(
    f"{re.escape(first)}(?:{'|'.join(re.escape(clue[1:]) for clue in clues)})"
    for first, clues in groupby(CLUES, key=lambda clue: clue[0])
)

R = TypeVar("R", bound=BaseModel)
_Seen = dict[str | int, Any]  # results by text, or by a record's identity: replicas repeat the same ones

_configured: tuple[str, ...] = ()  # this process's own credentials; replaced whole, since other threads read it
_LEARNING = threading.Lock()


def know(secrets: Iterable[str]) -> None:
    """Mask these from now on, wherever they occur. One that has been rotated stays masked."""
    global _configured
    with _LEARNING:
        _configured = distinctive([*_configured, *secrets])


def all_known(known: Collection[str] = ()) -> Collection[str]:
    """These, and the configured ones."""
    return sorted({*known, *_configured}, key=len, reverse=True) if known and _configured else known or _configured


def redact(text: str, known: Collection[str] = ()) -> str:
    """Mask whatever looks like a credential, and each of the `known` ones. A second pass changes nothing."""
    for secret in all_known(known):
        text = text.replace(secret, MASK)
    if not holds_clue(text):
        return text
    lowered = text.lower()
    present = {clue for clue in CLUES if clue in lowered}
    steps = [step for step in STEPS if not present.isdisjoint(step.clues)]
    opened = {gate for gate in {step.gate for step in steps} if _compiled(gate).search(text)}
    text = text.replace(STOP, "").replace(MASK, HIDDEN)
    for step in steps:
        if step.gate in opened:
            text = _compiled(step.pattern).sub(step.python_template, text)
    return text.replace(STOP, "").replace(HIDDEN, MASK)


def holds_clue(text: str) -> bool:
    """Without one, no pattern can match."""
    return _compiled(_ANY_CLUE).search(text.lower()) is not None


def redact_record(record: R, known: Collection[str] = ()) -> R:
    """Redact every string in a record, at any depth."""
    return _redact_fields(record, known, {})


def _redact_fields(record: R, known: Collection[str], seen: _Seen) -> R:
    changed = {}
    for name, field in _fields_of(type(record)):
        if not (before := getattr(record, name)):
            continue
        after = _redact_value(before, known, seen)
        if name == "value" and isinstance(label := getattr(record, "name", None), str):
            after = _redact_entry(label, after)
        if after is not before and after != before:
            changed[name] = _fitted(after, field)
    return record.model_copy(update=changed) if changed else record


@cache
def _fields_of(model: type[BaseModel]) -> list[tuple[str, FieldInfo]]:
    return list(model.model_fields.items())


def is_secret_name(name: str) -> bool:
    """Whether a key, label or variable of this name holds a credential."""
    if not holds_clue(name):
        return False
    if "key" in name.lower():
        for step in NAME_STEPS:
            name = _compiled(step.pattern).sub(step.python_template, name)
    return _compiled(SECRET_NAME).search(name) is not None


def distinctive(secrets: Iterable[str]) -> tuple[str, ...]:
    """The credentials that can be masked wherever they occur. Longest first, since one may contain another."""
    kept = {secret for secret in map(str.strip, secrets) if _is_distinctive(secret)}
    return tuple(sorted(kept, key=lambda secret: (-len(secret), secret)))


def _is_distinctive(secret: str) -> bool:
    if secret in MASK:
        return False
    plain = re.fullmatch(r"[A-Z]?[a-z]*|[A-Z]*|[0-9]*", secret)
    return len(secret) >= (PLAIN_SECRET_LENGTH if plain else MIXED_SECRET_LENGTH)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def _redact_value(value: Any, known: Collection[str], seen: _Seen) -> Any:
    if isinstance(value, str):
        if value not in seen:
            seen[value] = redact(value, known)
        return value if seen[value] == value else seen[value]  # an enum member stays one
    if type(value) in (float, int, bool, datetime):  # most values, and the tests for a record or a mapping are slow
        return value
    if type(value) in (tuple, list, set, frozenset):
        return type(value)([_redact_value(item, known, seen) for item in value])
    if isinstance(value, BaseModel):
        if id(value) not in seen:
            seen[id(value)] = _redact_fields(value, known, seen)
        return seen[id(value)]
    if isinstance(value, Mapping):
        return {
            _redact_value(key, known, seen): _redact_entry(key, _redact_value(item, known, seen))
            for key, item in value.items()
        }
    return value


def _redact_entry(key: object, value: Any) -> Any:
    """Mask a value for its key's sake, unless it is one of those that say nothing secret (`true`, `${VAR}`)."""
    if not isinstance(key, str):
        return value
    if not is_secret_name(key):
        random_key = key.lower().endswith("key") and isinstance(value, str)
        return MASK if random_key and redact(f"{key}={value}").endswith(f"{key}={MASK}") else value
    if type(value) in (tuple, list):
        return type(value)(_redact_entry(key, item) for item in value)
    if not isinstance(value, str):
        return value
    probe = 'password="{}"'.format(value.replace('"', "x").replace("\n", "x"))
    return value if redact(probe) == probe and MASK not in value else MASK


def _fitted(value: Any, field: FieldInfo) -> Any:
    """The mask can be longer than what it hides, and the record must still validate when it is read back."""
    limit = next((rule.max_length for rule in field.metadata if getattr(rule, "max_length", None)), None)
    if isinstance(value, str) and limit is not None and len(value) > limit:
        return value[: limit - 1] + "…"
    return value
