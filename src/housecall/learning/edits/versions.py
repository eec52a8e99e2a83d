"""A Skill's past, and the ways back to it. Going back adds a version, so it can be undone in turn."""

from pathlib import Path

from housecall.core.errors import SkillError
from housecall.core.proposals import Files, SkillVersion, StaleError
from housecall.learning.edits.keeping import Standing, keep, standing
from housecall.learning.edits.proposing import proposal
from housecall.skills.merging import diff, is_idle, merge, skeleton
from housecall.store import open_store


def history(home: Path, name: str) -> list[SkillVersion]:
    """Oldest first."""
    with open_store(home) as store:
        return store.skills.history(name)


def version_diff(home: Path, name: str, old: int | None = None, new: int | None = None) -> str:
    """From `old` to `new`, or to what is in force. With neither, the latest change, by hand or not."""
    now = _known(home, name)
    after = now.files if new is None else _files(now, new)
    if old is None:
        old = len(now.history) if new is None else new
        old -= 1 if old and _files(now, old) == after else 0
    return diff(_files(now, old), after)


def rollback(home: Path, name: str, to: int | None = None, author: str = "", *, force: bool = False) -> SkillVersion:
    """To the version before the latest, unless told. Version 0 is the Skill with nothing stored."""
    now = _known(home, name)
    if not now.history:
        raise SkillError(f"{name} has no stored version to go back from.")
    to = len(now.history) - 1 if to is None else to
    files = _files(now, to)
    if files == now.history[-1].files and now.files == (files or now.files):
        raise SkillError(f"{name} is already as it was in version {to}.")
    return keep(now, files, "rollback", f"Back to version {to}", author, force=force)


def revert(home: Path, start: str, author: str = "", *, force: bool = False) -> SkillVersion | None:
    """Take one accepted proposal's edit out, and keep the later ones. None if nothing of it is left."""
    accepted = proposal(home, start)
    if not accepted.became:
        raise SkillError(f"Proposal {accepted.id} is {accepted.status}, so there is nothing to take back.")
    now = standing(home, accepted.skill)
    if not now.files:
        return None
    made, before = _files(now, accepted.became), _files(now, accepted.became - 1)
    files, clashes = merge(made, now.files, before or skeleton(made))
    if clashes:
        raise StaleError(
            f"A later edit to {now.name} changed {', '.join(clashes)} again. Undo that one first, or use "
            f"`housecall skills rollback {now.name} {accepted.became - 1}`."
        )
    if files == now.files:
        return None
    files = {} if is_idle(files, now.name) and not now.folder else files
    return keep(now, files, "revert", f"Without version {accepted.became}: {accepted.reason}", author, force=force)


def _known(home: Path, name: str) -> Standing:
    now = standing(home, name)
    if not now.history:
        now.pool.get(name)
    return now


def _files(now: Standing, number: int) -> Files:
    if not 0 <= number <= len(now.history):
        raise SkillError(f"{now.name} has no version {number}. `housecall skills history {now.name}` lists them.")
    return now.history[number - 1].files if number else {}
