"""Find a reading's value in a device's answer."""

import json
import math

from pydantic import JsonValue

from housecall.core.actions import Call, Value
from housecall.devices.filling import Values, as_text, fill, fill_value

_DOT = "\0"  # stands for a dot in a value, which must not step into the answer


def picked(call: Call, answer: JsonValue, values: Values) -> Value:
    """Raises LookupError, with a sentence, if it is not there."""
    path = fill(call.pick, values, lambda value: value.replace(".", _DOT))
    parts = [part.replace(_DOT, ".") for part in path.split(".")] if path else []
    try:
        found = _follow(answer, parts)
    except LookupError:
        # A login page in place of JSON must not be read as "the key is absent, so all is as by default".
        if call.default is None or not isinstance(_structured(answer), dict | list):
            raise LookupError(f"the answer has no {'.'.join(parts)}") from None
        found = None
    if found is None:
        return "" if call.default is None else fill_value(call.default, values)
    return _flat(found)


def parsed(text: str) -> JsonValue:
    """The JSON in a text, or else the text."""
    try:
        found: JsonValue = json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text
    return found


def _structured(node: JsonValue) -> JsonValue:
    return parsed(node) if isinstance(node, str) else node


def _follow(node: JsonValue, parts: list[str]) -> JsonValue:
    while parts:
        node = _structured(node)
        if isinstance(node, dict):  # the longest key first, since `app.kubernetes.io/name` is one
            taken = next((n for n in range(len(parts), 0, -1) if ".".join(parts[:n]) in node), 1)
            key = ".".join(parts[:taken])
            node, parts = len(node) if key == "#" and key not in node else node[key], parts[taken:]
        elif isinstance(node, list):
            node, parts = _item(node, parts[0]), parts[1:]
        else:
            raise LookupError
    return node


def _item(items: list[JsonValue], part: str) -> JsonValue:
    if part == "#":
        return len(items)
    if part.removeprefix("-").isdecimal() and len(part) < 10:
        return items[int(part)]
    key, _, wanted = part.partition("=")
    for item in items:
        if isinstance(item, dict) and item.get(key) is not None and as_text(_flat(item[key])) == wanted:
            return item
    raise LookupError


def _flat(found: JsonValue) -> Value:
    if isinstance(found, dict | list | None):
        return json.dumps(found, sort_keys=True, ensure_ascii=False)
    return str(found) if isinstance(found, float) and not math.isfinite(found) else found
