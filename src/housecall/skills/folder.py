"""Read one Skill from its files."""

import re
from functools import lru_cache
from pathlib import Path
from posixpath import normpath
from typing import TypeVar

from pydantic import ValidationError

from housecall.core import yaml_text
from housecall.core.errors import SkillError, explain
from housecall.core.proposals import Files
from housecall.core.records import Record
from housecall.core.report import Passage
from housecall.core.text_files import NotTextError, read_text
from housecall.skills.document import Header, section, split_front_matter
from housecall.skills.skill import Origin, Reading, Skill
from housecall.skills.spec import Knowledge, Spec

DOCUMENT = "SKILL.md"
SPEC = "skill.yaml"
MAX_FILE_BYTES = 1_000_000  # the specification advises 500 lines

R = TypeVar("R", bound=Record)


class Source(Record):
    """A Skill's own text, from its folder or from the database."""

    folder: Path  # for a stored Skill, where it would be exported to
    files: Files
    version: str | None = None  # that of a stored Skill


def read_source(folder: Path) -> Source:
    """The two files, and those that they quote. Nothing else in a folder is ever read."""
    files = {DOCUMENT: _text(folder, DOCUMENT)}
    read_header(files, folder.name)
    files[SPEC] = _text(folder, SPEC)
    for wanted in read_spec(files).knowledge:
        # Passages end up in reports, so a shared Skill must not be able to quote any file on the machine.
        if "\0" in wanted.file or not (folder / wanted.file).resolve().is_relative_to(folder.resolve()):
            raise SkillError(f"{SPEC}: knowledge file {wanted.file!r} lies outside the Skill's folder")
        files[normpath(wanted.file)] = _text(folder, wanted.file)
    return Source(folder=folder, files=files)


def read_header(files: Files, name: str) -> Header:
    front_matter, _ = split_front_matter(_held(files, DOCUMENT))
    if front_matter is None:
        raise SkillError(f"{DOCUMENT} must start with its name and description between two `---` lines")
    header: Header = _parse(Header, "\n" + front_matter, DOCUMENT)
    if header.name != name:
        raise SkillError(f"{DOCUMENT}: the name {header.name!r} must equal the folder's, {name!r}")
    return header


def read_spec(files: Files) -> Spec:
    spec: Spec = _parse(Spec, _held(files, SPEC), SPEC)
    return spec


def read_skill(source: Source, origin: Origin) -> Skill:
    folder, files = source.folder, source.files
    header, spec = read_header(files, folder.name), read_spec(files)
    return Skill(
        name=header.name,
        description=header.description.strip(),
        version=source.version or header.metadata.get("version", "1"),
        origin=origin,
        folder=folder,
        guidance=split_front_matter(files[DOCUMENT])[1],
        extends=spec.extends,
        enabled=spec.enabled,
        match=spec.match,
        calls=spec.calls,
        checks=spec.checks,
        knowledge=tuple(_look_up(source, wanted) for wanted in spec.knowledge),
        gate=spec.gate,
        own_gate=spec.gate,
        objectives=spec.objectives,
    )


def slips(files: Files) -> list[str]:
    """Mistakes that a Skill which could be read is used in spite of."""
    front_matter, _ = split_front_matter(files[DOCUMENT])
    return [*_repeats(f"\n{front_matter}", DOCUMENT), *_repeats(files[SPEC], SPEC)]


def mentions_gate(folder: Path, files: Files | None = None) -> bool:
    """Whether a Skill that cannot be loaded seems meant for releases."""
    try:
        return bool(re.search(r"\bgate\b|\btolerances\b", _held(files, SPEC) if files else _text(folder, SPEC)))
    except SkillError:
        return False


def _text(folder: Path, name: str) -> str:
    try:
        return read_text(folder / name, MAX_FILE_BYTES)
    except FileNotFoundError:
        raise SkillError(f"{name} is missing") from None
    except NotTextError as error:
        raise SkillError(f"{name} {error}") from None
    except OSError as error:
        raise SkillError(f"{name} cannot be read: {error.strerror}") from None


@lru_cache(maxsize=512)  # a pool is built anew for each run, and for each edit that is tried
def _parse(model: type[R], text: str, name: str) -> R:
    try:
        content = yaml_text.load(text, last_wins=True)
    except yaml_text.YamlError as error:
        raise SkillError(error.in_file(name)) from None
    if not isinstance(content, dict):
        raise SkillError(f"{name} must hold keys and values")
    try:
        return model.model_validate(content)
    except ValidationError as error:
        raise SkillError(f"{name}: {explain(error)}") from None


@lru_cache(maxsize=512)
def _repeats(text: str, name: str) -> tuple[str, ...]:
    return tuple(each.in_file(name) for each in yaml_text.repeats(text))


def _held(files: Files, name: str) -> str:
    if name not in files:
        raise SkillError(f"{name} is missing")
    return files[name]


def _look_up(source: Source, wanted: Knowledge) -> Reading:
    _, body = split_front_matter(_held(source.files, normpath(wanted.file)))
    text = section(body, wanted.section) if wanted.section else body
    if text is None:
        raise SkillError(f"{SPEC}: {wanted.file} has no heading {wanted.section!r}")
    passage = Passage(source=f"{source.folder.name}/{wanted.file}", title=wanted.section or wanted.file, text=text)
    return Reading(passage=passage, checks=wanted.checks)
