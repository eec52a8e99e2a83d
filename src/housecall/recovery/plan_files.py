"""Plans that users write in YAML. The format is kept."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import BeforeValidator, ValidationError

from housecall.core.config import decode
from housecall.core.errors import HousecallError, explain
from housecall.core.fixes import Step
from housecall.core.records import Record
from housecall.core.yaml_size import TooLargeError, check_size

FORMAT = "1"
MOST_BYTES = 2_000_000  # room for a few configuration files among the arguments

R = TypeVar("R", bound=Record)


class _Step(Record):
    id: str = ""
    action: str
    device: str = ""
    devices: Annotated[tuple[str, ...], BeforeValidator(lambda each: _listed(each))] = ()
    arguments: Annotated[dict[str, str], BeforeValidator(lambda each: each or {})] = {}


class _File(Record):
    format: str
    task: str = ""
    steps: Annotated[tuple[object, ...], BeforeValidator(lambda each: each or ())] = ()


class _Loader(yaml.BaseLoader):
    """Every value is text until its parameter types it, so that version 1.10 does not become 1.1."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, value in node.value:
            if isinstance(key, yaml.MappingNode) or (str(key.value).startswith("steps.") and value.value == ""):
                problem = 'put a value such as "{steps.ID.NAME}" in quotes'
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        pairs = super().construct_mapping(node, deep)
        shared, merged = pairs.pop("<<", []), {}
        for anchor in reversed(shared if isinstance(shared, list) else [shared]):
            merged.update(anchor if isinstance(anchor, dict) else {})
        return merged | pairs


def read_plan(path: Path) -> tuple[str, list[Step]]:
    """Its task and its steps, not yet checked against any action. Raises HousecallError."""
    written = _load(path)
    if not isinstance(written, dict) or "format" not in written:
        raise HousecallError(f"{path} is not a plan, which starts with `format: {FORMAT}` and lists its `steps:`.")
    if written["format"] != FORMAT:
        raise HousecallError(f"{path}: this Housecall reads plans of `format: {FORMAT}`. A later one needs an upgrade.")
    plan, steps = _read(_File, written, f"{path}"), []
    for place, each in enumerate(plan.steps, 1):
        step = _read(_Step, each, f"{path}: Step {place}")
        steps.append(Step(**step.model_dump() | {"id": step.id or str(place)}))
    return plan.task, steps


def _read(shape: type[R], written: object, where: str) -> R:
    if not isinstance(written, dict):
        raise HousecallError(f"{where}: give keys and values, such as `action:`.")
    try:
        return shape.model_validate(written)
    except ValidationError as error:
        raise HousecallError(f"{where}: {explain(error)}.") from None


def _load(path: Path) -> object:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise HousecallError(f"{path} is larger than {MOST_BYTES:,} bytes.")
        check_size(text := decode(content))
        return yaml.load(text, _Loader)
    except OSError as error:
        raise HousecallError(f"Cannot read the plan {path}: {error.strerror}.") from None
    except UnicodeError:
        raise HousecallError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    except TooLargeError as error:
        raise HousecallError(f"{path}: {error}.") from None
    except yaml.YAMLError as error:
        # The parser's own message quotes the line, which may hold a credential.
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or "unreadable"
        where = f", line {mark.line + 1}" if mark else ""
        raise HousecallError(f"{path}{where}: not valid YAML ({problem}).") from None


def _listed(value: object) -> object:
    return [value] * bool(value) if isinstance(value, str) else value
