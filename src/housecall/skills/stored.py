"""Which text is in force for a Skill that is in the database, and perhaps in a folder too."""

from pathlib import Path

from housecall.core.proposals import SkillVersion
from housecall.skills.folder import Source


def latest_versions(home: Path) -> list[SkillVersion]:
    from housecall.store import has_store, open_store  # slow to import, and `skills catalogue` has no use for it

    if not has_store(home):
        return []
    with open_store(home) as store:
        return store.skills.latest()


def in_force(stored: SkillVersion, folder: Source | None, place: Path) -> tuple[Source, list[str]]:
    """The stored version, with whatever was changed in the folder since. Where the two clash, the folder wins."""
    if folder is None or folder.files in (stored.folder, stored.files):
        return Source(folder=place, files=stored.files, version=str(stored.number)), []

    from housecall.skills.merging import merge

    files, clashes = merge(stored.folder, folder.files, stored.files)
    name = stored.skill
    note = (
        f"The folder of the Skill {name} overrides its stored version in {', '.join(clashes)}. "
        f"`housecall skills diff {name}` shows how; `housecall skills import` or `export` settles it."
    )
    return Source(folder=place, files=files, version=f"{stored.number}+folder"), [note] if clashes else []
