"""Every declared action: the built-in ones, and those in `actions/` beside the configuration."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import yaml

from housecall.core.actions import Action
from housecall.core.config import MAX_FILE_BYTES, Settings
from housecall.core.errors import ActionError
from housecall.core.redaction import redact
from housecall.core.text_files import NotTextError, read_text
from housecall.devices.notation import MisplacedError, line_of, read_action, read_declarations
from housecall.devices.vetting import vet, vet_references

FOLDER = "actions"
BUILTIN = Path(__file__).parent / "builtin"
# A policy that allows `host.*` must not come to allow whatever a file calls so, and later releases add to these.
RESERVED = ("host", "kubernetes", "android")


@dataclass(frozen=True)
class _Declared:
    action: Action
    file: Path
    node: yaml.Node


class Catalogue(Mapping[str, Action]):
    """An action with a mistake is left out and named in `problems`. It does not cost the others."""

    def __init__(self, declared: Mapping[str, _Declared], problems: Iterable[str]) -> None:
        self._actions = {name: declared[name].action for name in sorted(declared)}
        self.files = {name: each.file for name, each in declared.items()}
        self.problems = tuple(map(redact, problems))

    def __getitem__(self, name: str) -> Action:
        return self._actions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._actions)

    def __len__(self) -> int:
        return len(self._actions)

    def is_builtin(self, name: str) -> bool:
        return self.files[name].parent == BUILTIN


def actions_folder(settings: Settings) -> Path:
    return settings.path.parent / FOLDER


def load_actions(settings: Settings) -> Catalogue:
    folder = actions_folder(settings)
    return load_files([folder] if os.path.lexists(folder) else [])


def load_files(places: Iterable[Path]) -> Catalogue:
    """The built-in actions, with those of these files and folders."""
    declared: list[_Declared] = []
    problems: list[str] = []
    files = {os.path.realpath(file): file for place in places for file in _files(place, problems)}
    for file in files.values():
        found, wrong = _read(file)
        declared += found
        problems += wrong
    return _assemble(declared, problems)


def _assemble(users: list[_Declared], problems: list[str]) -> Catalogue:
    builtin, wrong = _builtin()
    usable = {each.action.name: each for each in builtin}
    by_name: dict[str, list[_Declared]] = defaultdict(list)
    for each in users:
        by_name[each.action.name].append(each)
    for name, (first, *others) in by_name.items():
        if name in usable or name.partition(".")[0] in RESERVED:
            reason = f"names that start with {', '.join(f'{each}.' for each in RESERVED)} belong to built-in actions"
            problems.append(_placed(first.file, name, first.node, MisplacedError((), f"{reason}; choose another")))
        elif others:  # which of them a policy meant cannot be known
            reason = f"{others[0].file} declares it too, so neither is used"
            problems.append(_placed(first.file, name, first.node, MisplacedError((), reason)))
        else:
            usable[name] = first
    while dangling := dict(_dangling(usable)):  # an action goes when its undo has gone
        usable = {name: each for name, each in usable.items() if name not in dangling}
        problems += dangling.values()
    return Catalogue(usable, [*problems, *wrong])


def _dangling(usable: Mapping[str, _Declared]) -> Iterator[tuple[str, str]]:
    actions = {name: each.action for name, each in usable.items()}
    for name, each in usable.items():
        try:
            vet_references(each.action, actions)
        except MisplacedError as error:
            yield name, _placed(each.file, name, each.node, error)


@cache
def _builtin() -> tuple[list[_Declared], list[str]]:
    read = [_read(file) for file in sorted(BUILTIN.glob("*.yaml"))]
    return [each for found, _ in read for each in found], [each for _, wrong in read for each in wrong]


def _files(place: Path, problems: list[str]) -> Iterator[Path]:
    if not os.path.isdir(place):  # noqa: PTH112 - Path.is_dir raises where it may not look
        yield place
        return
    # Hidden names are editors' copies, and the second view that a mounted ConfigMap gives of each file.
    for folder, folders, names in os.walk(place, onerror=lambda e: problems.append(f"{e.filename}: {e.strerror}")):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if not name.startswith(".") and name.lower().endswith((".yaml", ".yml")):
                yield Path(folder, name)


def _read(file: Path) -> tuple[tuple[_Declared, ...], tuple[str, ...]]:
    try:
        if file.exists() and not file.is_file():  # a pipe could not be read again for the next move
            return (), (f"{file}: it must be a file",)
        return _parse(read_text(file, MAX_FILE_BYTES), file)
    except OSError as error:
        return (), (f"{file}: cannot be read: {error.strerror}",)
    except NotTextError as error:
        return (), (f"{file}: it {error}",)


@lru_cache(maxsize=256)  # the files are read anew for each move of a fix, so that an edit is seen
def _parse(text: str, file: Path) -> tuple[tuple[_Declared, ...], tuple[str, ...]]:
    try:
        nodes = read_declarations(text)
    except ActionError as error:
        return (), (f"{file}{error}",)
    found, wrong = [], []
    for name, node in nodes.items():
        try:
            vet(action := read_action(name, node))
            found.append(_Declared(action, file, node))
        except MisplacedError as error:
            wrong.append(_placed(file, name, node, error))
    return tuple(found), tuple(wrong)


def _placed(file: Path, name: str, node: yaml.Node, error: MisplacedError) -> str:
    keys = ".".join(part for part in error.path if isinstance(part, str))
    return f"{file}, line {line_of(node, error.path)}: {name}: {f'{keys}: ' if keys else ''}{error}"
