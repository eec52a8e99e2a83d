"""Turn a declared call into an operation's arguments, so that each value stays one piece of text."""

import json
import re
import shlex
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import Any, get_args

from pydantic import JsonValue, ValidationError

from housecall.core.actions import Call
from housecall.core.errors import ActionError, explain
from housecall.core.records import Record
from housecall.devices.connection import Command, Quoted, Typed
from housecall.devices.filling import Values, as_text, fill, fill_value, placeholders
from housecall.devices.kinds import nearest, operation

# Programs that take source code as an argument, and the option that comes before it.
_SCRIPTS = {
    r"(ba|da|z|k|a|c|tc|fi)?sh|su|runuser|flock": r"-[a-z]*c|--command",
    r"python[\d.]*": r"-[A-Za-z]*c",
    r"perl|ruby|node|lua": r"-[a-z]*[eE]|--eval",
    r"php": r"-r",
}


def arguments_of(call: Call, values: Values) -> Record:
    shape = operation(call.operation).arguments
    filled = {}
    for name, written in call.arguments.items():
        try:
            filled[name] = _field(written, _markers(shape, name), values)
        except ValueError as error:
            raise ActionError(f"{call.operation}: {name}: {error}") from None
    try:
        return shape.model_validate(filled)
    except ValidationError as error:
        raise ActionError(f"{call.operation}: {explain(error)}") from None


def check_call(call: Call) -> None:
    """All that can be known without the values."""
    shape = operation(call.operation).arguments
    names = [field.alias or name for name, field in shape.model_fields.items()]
    for name, written in call.arguments.items():
        if name not in names:
            raise ActionError(f"{call.operation} takes no {name!r}{nearest(name, names)}")
        if Command() in _markers(shape, name):
            _check_command(written)
    kept = {name: f"{{{name}}}" for name in call_placeholders(call)}
    try:
        shape.model_validate(
            {
                name: _walk(written, kept, str, Typed() in _markers(shape, name))
                for name, written in call.arguments.items()
            }
        )
    except ValidationError as error:
        for problem in error.errors():
            if problem["type"] == "missing" or not any(map(placeholders, _texts(problem["input"]))):
                place = "".join(f"{part}: " for part in problem["loc"])
                raise ActionError(f"{call.operation}: {place}{problem['msg'].removeprefix('Value error, ')}") from None


def call_placeholders(call: Call) -> set[str]:
    return {name for text in _texts([call.arguments, call.pick, call.default]) for name in placeholders(text)}


def described(name: str, arguments: JsonValue) -> str:
    """One line for people, who may be about to approve it."""
    rest = dict(arguments) if isinstance(arguments, dict) else {}
    argv = rest.pop("argv", None)
    words = [shlex.join(map(str, argv))] if isinstance(argv, list) else []
    return " ".join([name, *words, *(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in rest.items())])


def _markers(shape: type[Record], name: str) -> list[Any]:
    for own, field in shape.model_fields.items():
        if name == (field.alias or own):  # in `Json | None` the marker is one level down
            inner = (marker for each in get_args(field.annotation) for marker in getattr(each, "__metadata__", ()))
            return [*field.metadata, *inner]
    return []


def _field(written: JsonValue, markers: list[Any], values: Values) -> JsonValue:
    if Command() in markers and isinstance(written, list):
        _check_command(written)
        return list(_command(written, values))
    quote = next((marker.quote for marker in markers if isinstance(marker, Quoted)), str)
    return _walk(written, values, quote, Typed() in markers)


def _walk(written: JsonValue, values: Values, quote: Callable[[str], str], typed: bool) -> JsonValue:
    if isinstance(written, dict):
        return {fill(key, values, quote): _walk(each, values, quote, typed) for key, each in written.items()}
    if isinstance(written, list):
        return [_walk(each, values, quote, typed) for each in written]
    if written is None:
        return None
    return fill_value(written, values) if typed else fill(as_text(written), values, quote)


def _command(written: list[Any], values: Values) -> Iterator[str]:
    options_ended = False
    for template in map(as_text, written):
        word = fill(template, values)
        if "\0" in word:
            raise ValueError("a command cannot hold a null character")
        if word.startswith("-") and not template.startswith("-") and not options_ended:
            raise ValueError(f"the value of {template} starts with -, and would pass for an option")
        options_ended |= template == "--"
        yield word


def _check_command(written: JsonValue) -> None:
    if not isinstance(written, list) or not written or any(isinstance(word, list | dict | None) for word in written):
        raise ActionError('write a command as a list of words, such as [systemctl, restart, "{unit}"]')
    words = list(map(str, written))
    if placeholders(words[0]):
        raise ActionError("the program to run cannot hold a placeholder")
    for programs, option in _SCRIPTS.items():
        start = next((at for at, word in enumerate(words) if re.fullmatch(programs, PurePosixPath(word).name)), None)
        after = [] if start is None else words[start + 1 :]
        at = next((at for at, word in enumerate(after) if re.fullmatch(option, word)), len(after))
        script = next((word for word in after[at + 1 :] if not re.fullmatch(r"--?[a-z]*", word)), "")
        if placeholders(script):
            raise ActionError(
                "a placeholder inside a script would be run as code. Pass it after the script, as in "
                """[sh, -c, 'du -s "$1"', sh, "{path}"], and write the script's own {name} as {{name}}"""
            )


def _texts(written: object) -> Iterator[str]:
    if isinstance(written, str):
        yield written
    elif isinstance(written, dict):
        yield from _texts([*written, *written.values()])
    elif isinstance(written, list | tuple):
        for each in written:
            yield from _texts(each)
