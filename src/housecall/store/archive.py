"""The backup file: a zip of `backup.json`, a SQLite database, and the home's `skills` folder."""

import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from pydantic import AwareDatetime, BaseModel, ValidationError

from housecall.core.errors import StoreError
from housecall.core.records import Record
from housecall.store.location import FILE_NAME
from housecall.store.schema import REVISIONS

VERSION = 1
MANIFEST, SKILLS = "backup.json", "skills"
MANIFEST_BYTES = 100_000


class Backup(Record):
    """What a backup holds."""

    version: int = VERSION
    format: str = REVISIONS[-1]  # of its database
    release: str
    created_at: AwareDatetime
    rows: dict[str, int]  # by table
    skill_files: int


class _Versions(BaseModel):
    version: int
    format: str = ""


def skill_files(folder: Path) -> dict[str, Path]:
    """By their path within the folder. Links are followed, as they are when Skills are read."""
    return {path.relative_to(folder).as_posix(): path for path in _walk(folder, frozenset())}


def pack(path: Path, backup: Backup, database: Path, skills: dict[str, Path]) -> None:
    with path.open("wb") as file:
        # Most of the bytes are bundles, which are compressed already.
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            archive.writestr(MANIFEST, backup.model_dump_json(indent=2))
            archive.write(database, FILE_NAME)
            for name, source in skills.items():
                archive.write(source, f"{SKILLS}/{name}")
        file.flush()
        os.fsync(file.fileno())


def unpack(path: Path, folder: Path) -> Backup:
    """Every file is checked against its checksum on the way. Raises StoreError and OSError."""
    try:
        with zipfile.ZipFile(path) as archive:
            backup = _manifest(archive, path)
            members = [archive.getinfo(FILE_NAME), *filter(_is_skill_file, archive.infolist())]
            if (needed := sum(member.file_size for member in members)) > shutil.disk_usage(folder).free:
                raise StoreError(f"Unpacking {path} needs {needed / 1e6:,.0f} MB in {folder.parent}, which has less.")
            archive.extractall(folder, members)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, UnicodeError, ValidationError):
        raise StoreError(f"{path} is damaged, or was not made by `housecall backup`. Nothing was changed.") from None
    return backup


def _manifest(archive: zipfile.ZipFile, path: Path) -> Backup:
    with archive.open(MANIFEST) as file:
        written = file.read(MANIFEST_BYTES)
    versions = _Versions.model_validate_json(written)
    if versions.version > VERSION or versions.format > REVISIONS[-1]:
        raise StoreError(f"{path} was made by a newer release of Housecall. Upgrade Housecall to restore it.")
    return Backup.model_validate_json(written)


def _is_skill_file(member: zipfile.ZipInfo) -> bool:
    parts = PurePosixPath(member.filename).parts
    return len(parts) > 1 and parts[0] == SKILLS and ".." not in parts


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    if not folder.is_dir() or (real := folder.resolve()) in above:
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):  # .git, .env, and the innards of a mounted ConfigMap
            continue
        if path.is_file():
            yield path
        else:
            yield from _walk(path, above | {real})
