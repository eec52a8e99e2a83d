"""Plans that users write in YAML. The format is kept."""

from pathlib import Path
from typing import Annotated, TypeVar

import yaml
from pydantic import BeforeValidator, ValidationError

from housecall.core import yaml_text
from housecall.core.errors import HousecallError, explain
from housecall.core.fixes import Step
from housecall.core.records import Record
from housecall.core.text_files import NotTextError, read_text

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
        return yaml_text.load(read_text(path, MOST_BYTES), _value)
    except OSError as error:
        raise HousecallError(f"Cannot read the plan {path}: {error.strerror}.") from None
    except NotTextError as error:
        raise HousecallError(f"{path} {error}.") from None
    except yaml_text.YamlError as error:
        raise HousecallError(f"{error.in_file(path)}.") from None


def _value(node: yaml.Node) -> object:
    """`{steps.ID.NAME}` needs no quotes, and `{name: }` is still an empty argument."""
    text = yaml_text.with_placeholders(node)
    return text if text.startswith("{steps.") else yaml_text.as_written(node)


def _listed(value: object) -> object:
    return [value] * bool(value) if isinstance(value, str) else value
