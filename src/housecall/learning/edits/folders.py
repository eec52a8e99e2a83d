"""Move Skills between folders and the database."""

from pathlib import Path

from housecall.core.errors import SkillError
from housecall.core.files import write_whole
from housecall.core.proposals import Files, SkillVersion
from housecall.core.text_files import NotTextError, read_text
from housecall.learning.edits.keeping import keep, standing
from housecall.skills.folder import MAX_FILE_BYTES, read_source
from housecall.skills.pool import BUILT_IN


def import_folder(home: Path, folder: Path, author: str = "", *, force: bool = False) -> SkillVersion | None:
    """Make the folder's text the Skill's next version. None if it is the latest already."""
    try:
        files = read_source(folder).files
    except SkillError as error:
        raise SkillError(f"{folder}: {error}") from None
    now = standing(home, folder.name)
    if now.history and files == now.history[-1].files == now.files:
        return None
    return keep(now, files, "import", "Imported from a folder", author, force=force)


def export_folder(home: Path, name: str, parent: Path, author: str = "", *, force: bool = False) -> Path:
    """Write the text in force to a folder under `parent`. A file with other text is replaced only if that is forced."""
    now = standing(home, name)
    now.pool.get(name)
    files, folder = now.files or read_source(BUILT_IN / name).files, parent / name
    own = bool(now.history) and folder.resolve() == (home / "skills" / name).resolve()
    # What the home's folder says is part of the text in force, or of its history.
    kept = now.folder if own else {}
    try:
        if (other := _differing(folder, files, kept)) and not force:
            raise SkillError(f"{folder / other} holds other text. Give --force to replace it.")
        for path, text in files.items():
            if not (folder / path).resolve().is_relative_to(folder.resolve()):
                raise SkillError(f"{folder / path} leads outside the Skill's folder.")
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            write_whole(folder / path, text.encode())
    except OSError as error:
        raise SkillError(f"Cannot write {folder}: {error.strerror}.") from None
    if own and now.history[-1].files and now.history[-1].folder != files:  # hand edits now start from this text
        keep(standing(home, name), files, "folder", "Exported to its folder", author, force=True)
    return folder


def _differing(folder: Path, files: Files, kept: Files) -> str | None:
    there = (path for path in files if (folder / path).exists())
    return next((path for path in there if _held(folder / path) not in (files[path], kept.get(path))), None)


def _held(path: Path) -> object:
    try:
        return read_text(path, MAX_FILE_BYTES)
    except NotTextError as error:
        return error  # which equals no text
