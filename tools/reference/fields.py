"""A model's fields as a user writes them. What a key means is the docstring under its field."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from housecall.core.config import Secret
from tools.reference.markdown import split_default

_PLAIN = {
    str: "text",
    bool: "boolean",
    int: "whole number",
    float: "number",
    timedelta: "duration",
    Path: "path",
    Secret: "credential",
}
_UNITS = (("d", 86_400), ("h", 3600), ("m", 60), ("s", 1), ("ms", 0.001))


class UndescribedError(Exception):
    pass


@dataclass(frozen=True)
class Key:
    path: str
    type: str
    default: str
    meaning: str


def keys(model: type[BaseModel], without: tuple[str, ...] = ()) -> Iterator[Key]:
    """Each field, the required ones first, followed by those of the model that it holds. Raises UndescribedError."""
    for name, field in sorted(model.model_fields.items(), key=lambda each: not each[1].is_required()):
        if name in without:
            continue
        meaning, said = split_default(description(model, name))
        step, inner = held(field.annotation)
        yield Key(name, _type(field.annotation, field.metadata), said or _default(field), meaning)
        if inner and not issubclass(model, inner):  # a bastion has the keys of a host again
            for key in keys(inner):
                yield Key(f"{name}{step}.{key.path}", key.type, key.default, key.meaning)


def description(model: type[BaseModel], name: str) -> str:
    """A field that only changes its default keeps the words of the class that it came from."""
    for each in model.__mro__:
        if each.__module__.startswith("housecall.") and (found := _docstrings(each).get(name)):
            return found
    raise UndescribedError(f"{model.__module__}.{model.__name__}.{name} needs a docstring under it.")


@cache
def _docstrings(model: type) -> dict[str, str]:
    """Read from the source here, since pydantic would do so at every start of Housecall."""
    declaration = ast.parse(textwrap.dedent(inspect.getsource(model))).body[0]
    return {
        field.target.id: after.value.value
        for field, after in pairwise(declaration.body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant)
    }


def _bare(annotation: Any) -> tuple[Any, list[Any]]:
    """Without `| None`, and apart from its constraints."""
    if get_origin(annotation) is Annotated:
        inner, *marks = get_args(annotation)
        bare, more = _bare(inner)
        return bare, [*more, *(each for mark in marks for each in getattr(mark, "metadata", [mark]))]
    if get_origin(annotation) in (Union, UnionType):
        (only,) = (each for each in get_args(annotation) if each is not NoneType)
        return _bare(only)
    return annotation, []


def held(annotation: Any) -> tuple[str, type[BaseModel] | None]:
    """The model inside a field, and the step that leads to it."""
    bare, _ = _bare(annotation)
    if get_origin(bare) is tuple:
        return "[]", held(get_args(bare)[0])[1]
    if get_origin(bare) is dict:
        return ".NAME", held(get_args(bare)[1])[1]
    return "", bare if inspect.isclass(bare) and issubclass(bare, BaseModel) and bare is not Secret else None


def _type(annotation: Any, marks: list[Any] | None = None) -> str:
    bare, more = _bare(annotation)
    origin, parts = get_origin(bare), get_args(bare)
    if origin is Literal:
        return _either([f"`{each}`" for each in parts])
    if origin is tuple:
        return "list of mappings" if held(bare)[1] else f"list of {_type(parts[0])}"
    if origin is dict:
        names = _type(parts[0]) if get_origin(_bare(parts[0])[0]) is Literal else "name"
        return f"{names} to {_type(parts[1])}"
    return "mapping" if held(bare)[1] else _PLAIN[bare] + _bounds([*more, *(marks or ())])


def _either(choices: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))


def _bounds(marks: list[Any]) -> str:
    least, most = (next((getattr(m, end) for m in reversed(marks) if hasattr(m, end)), None) for end in ("ge", "le"))
    if least is not None and most is not None:
        return f", {written(least)} to {written(most)}"
    if most is not None:
        return f", at most {written(most)}"
    return "" if least is None else f", at least {written(least)}"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return "" if value in (None, "", (), {}) or isinstance(value, BaseModel) else f"`{written(value)}`"


def written(value: object) -> str:
    """As YAML."""
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
        return next(f"{seconds / size:g}{unit}" for unit, size in _UNITS if round(seconds / size, 6).is_integer())
    if isinstance(value, tuple):
        return f"[{', '.join(map(written, value))}]"
    if isinstance(value, str):
        return value if value[0].isalnum() or value[0] == "/" else f'"{value}"'
    return str(value).lower().removesuffix(".0")
