"""Read one Skill from its folder."""

import re
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from housecall.core.errors import SkillError, explain
from housecall.core.records import Record
from housecall.core.report import Passage
from housecall.core.yaml_size import TooLargeError, check_size
from housecall.skills.document import Header, section, split_front_matter
from housecall.skills.skill import Origin, Reading, Skill
from housecall.skills.spec import Knowledge, Spec

DOCUMENT = "SKILL.md"
SPEC = "skill.yaml"
MAX_FILE_BYTES = 1_000_000  # the specification advises 500 lines

R = TypeVar("R", bound=Record)
# Every value is read as text, and typed by its field: `1.10` must not become 1.1, nor `no` false.
_Loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # ten times as fast, where PyYAML has it


def read_skill(folder: Path, origin: Origin) -> Skill:
    front_matter, guidance = split_front_matter(_text(folder, DOCUMENT))
    if front_matter is None:
        raise SkillError(f"{DOCUMENT} must start with its name and description between two `---` lines")
    header = _parse(Header, "\n" + front_matter, DOCUMENT)
    if header.name != folder.name:
        raise SkillError(f"{DOCUMENT}: the name {header.name!r} must equal the folder's, {folder.name!r}")
    spec = _parse(Spec, _text(folder, SPEC), SPEC)
    return Skill(
        name=header.name,
        description=header.description.strip(),
        version=header.metadata.get("version", "1"),
        origin=origin,
        folder=folder,
        guidance=guidance,
        extends=spec.extends,
        enabled=spec.enabled,
        match=spec.match,
        calls=spec.calls,
        checks=spec.checks,
        knowledge=tuple(_look_up(folder, wanted) for wanted in spec.knowledge),
        gate=spec.gate,
        own_gate=spec.gate,
        objectives=spec.objectives,
    )


def mentions_gate(folder: Path) -> bool:
    """Whether a Skill that cannot be loaded seems meant for releases."""
    try:
        return bool(re.search(r"\bgate\b|\btolerances\b", _text(folder, SPEC)))
    except SkillError:
        return False


def _text(folder: Path, name: str) -> str:
    try:
        path = folder / name
        if path.stat().st_size > MAX_FILE_BYTES:
            raise SkillError(f"{name} is larger than {MAX_FILE_BYTES:,} bytes")
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise SkillError(f"{name} is missing") from None
    except UnicodeDecodeError:
        raise SkillError(f"{name} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise SkillError(f"{name} cannot be read: {error.strerror}") from None


def _parse(model: type[R], text: str, name: str) -> R:
    try:
        check_size(text)
        content = yaml.load(text, _Loader)
    except TooLargeError as error:
        raise SkillError(f"{name}: {error}") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{name}, line {mark.line + 1}" if mark else name
        hint = "Text that starts with {, * or ` or holds ': ' needs quotes"
        raise SkillError(f"{where}: not valid YAML ({getattr(error, 'problem', 'unreadable')}). {hint}") from None
    if not isinstance(content, dict):
        raise SkillError(f"{name} must hold keys and values")
    try:
        return model.model_validate(content)
    except ValidationError as error:
        raise SkillError(f"{name}: {explain(error)}") from None


def _look_up(folder: Path, wanted: Knowledge) -> Reading:
    # Passages end up in reports, so a shared Skill must not be able to quote any file on the machine.
    if "\0" in wanted.file or not (folder / wanted.file).resolve().is_relative_to(folder.resolve()):
        raise SkillError(f"{SPEC}: knowledge file {wanted.file!r} lies outside the Skill's folder")
    _, body = split_front_matter(_text(folder, wanted.file))
    text = section(body, wanted.section) if wanted.section else body
    if text is None:
        raise SkillError(f"{SPEC}: {wanted.file} has no heading {wanted.section!r}")
    passage = Passage(source=f"{folder.name}/{wanted.file}", title=wanted.section or wanted.file, text=text)
    return Reading(passage=passage, checks=wanted.checks)
