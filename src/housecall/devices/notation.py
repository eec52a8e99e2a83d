"""Read a file of actions as people write it, with its short forms."""

import re
from typing import Any, get_args

import yaml
from pydantic import ValidationError

from housecall.core.actions import Action, Condition
from housecall.core.errors import ActionError, explain
from housecall.core.yaml_text import YamlError, compose, pairs, plain, with_placeholders
from housecall.devices.kinds import nearest

FORMAT = 1

_TESTS = get_args(Condition.model_fields["test"].annotation)
_KEYS = [name for name in Action.model_fields if name not in ("format", "name")]
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


class MisplacedError(ActionError):
    """A mistake in one action, at a path of keys."""

    def __init__(self, path: tuple[str | int, ...], problem: str) -> None:
        super().__init__(problem)
        self.path = path


def read_declarations(text: str) -> dict[str, yaml.Node]:
    """Each action's part of the file, by name. Raises ActionError, whose message follows the file's name."""
    try:
        root = compose(text)
        top = pairs(root) if isinstance(root, yaml.MappingNode) else {}
        if "format" not in top:
            raise ActionError(f": start it with `format: {FORMAT}`, and put the actions under `actions:`")
        if top["format"].value != str(FORMAT):
            raise ActionError(f": this release reads format {FORMAT} only; a higher one needs a newer Housecall")
        if unknown := [key for key in top if key not in ("format", "actions") and not key.startswith("x-")]:
            raise ActionError(f": there is no key {unknown[0]!r}; actions go under `actions:`, and anchors under `x-…`")
        if not isinstance(actions := top.get("actions"), yaml.MappingNode):
            raise ActionError(": under `actions:`, give each action's name as a key")
        return pairs(actions)
    except YamlError as error:
        raise ActionError(error.in_file("")) from None


def line_of(node: yaml.Node, path: tuple[str | int, ...]) -> int:
    """The line of the deepest part of the path that the file has."""
    line = node.start_mark.line
    for part in path:
        if isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
            node = node.value[part]
            line = node.start_mark.line
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == part:
                    node, line = value, key.start_mark.line
                    break
    return int(line) + 1


def read_action(name: str, node: yaml.Node) -> Action:
    """Raises MisplacedError."""
    try:
        written = _mapping(plain(node, _typed), ())
    except YamlError as error:
        raise MisplacedError((), str(error)) from None
    for key in written:
        if key not in _KEYS:
            raise MisplacedError((key,), f"there is no such key{nearest(key, _KEYS)}")
    long = {key: _long_form(key, value) for key, value in written.items() if value is not None}
    try:
        return Action.model_validate({**long, "name": name})
    except ValidationError as error:
        problem = error.errors()[0]
        if not problem["loc"]:
            raise MisplacedError((), explain(error)) from None
        if problem["loc"][-1] == "str":  # the first of the types that a value may have
            raise MisplacedError(problem["loc"][:-1], "give a text, a number, true or false") from None
        raise MisplacedError(problem["loc"], problem["msg"].removeprefix("Value error, ")) from None


def _long_form(key: str, value: Any) -> Any:
    if key == "parameters":
        named = _mapping(value, (key,)).items()
        return {name: {"type": each} if isinstance(each, str) else each or {} for name, each in named}
    if key in ("state", "strategies"):
        return {
            name: [_call(call, (key, name, at)) for at, call in enumerate(_listed(calls))]
            for name, calls in _mapping(value, (key,)).items()
        }
    if key in ("precondition", "postcondition"):
        return [_condition(each, (key, at)) for at, each in enumerate(_listed(value))]
    return _invocation(value) if key == "undo" else _listed(value) if key == "needs" else value


def _call(written: Any, path: tuple[str | int, ...]) -> dict[str, Any]:
    if isinstance(written, str):
        written = {written: {}}
    if not isinstance(written, dict) or len(written) != 1:
        raise MisplacedError(path, "write one operation and its arguments, such as `http.get: {path: /health}`")
    [(name, given)] = written.items()
    if isinstance(given, str):
        raise MisplacedError(path, "give keys and values, or a command as a list of words: [nginx, -s, reload]")
    # A bare list is a command: `shell.run: [nginx, -s, reload]`.
    arguments = {"argv": given} if isinstance(given, list) else dict(_mapping(given or {}, path))
    pick, default = arguments.pop("pick", None), arguments.pop("default", None)
    return {"operation": name, "arguments": arguments, "pick": "" if pick is None else str(pick), "default": default}


def _condition(written: Any, path: tuple[str | int, ...]) -> dict[str, Any]:
    condition = dict(_mapping(written, path))
    tests = [test for test in _TESTS if test in condition]
    if len(tests) != 1:
        raise MisplacedError(path, f"give `value` and exactly one of {', '.join(_TESTS)}")
    condition |= {"test": tests[0], "expected": condition.pop(tests[0])}
    return condition | ({"remedy": _invocation(condition["remedy"])} if "remedy" in condition else {})


def _invocation(written: Any) -> Any:
    if isinstance(written, str):
        return {"action": written}
    if isinstance(written, dict) and len(written) == 1 and "action" not in written:
        [(name, arguments)] = written.items()
        return {"action": name, "arguments": arguments or {}}
    return written


def _listed(written: Any) -> list[Any]:
    return written if isinstance(written, list) else [written]


def _mapping(written: Any, path: tuple[str | int, ...]) -> dict[str, Any]:
    if not isinstance(written, dict):
        raise MisplacedError(path, "give keys and values")
    return written


def _typed(node: yaml.Node) -> Any:
    text = with_placeholders(node)
    return text if getattr(node, "style", None) else _scalar(text)


def _scalar(text: str) -> Any:
    """A number only if it would be written back the same: `1.10`, `0644` and `no` stay text."""
    if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text):
        return int(text)
    if re.fullmatch(r"-?[0-9]+\.[0-9]*[1-9]", text) and str(float(text)) == text:
        return float(text)
    return _WORDS.get(text, text)
