"""Edits that wait for a person's word."""

import secrets
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from housecall.core.errors import SkillError, StoreError
from housecall.core.proposals import EditOrigin, Files, Proposal, SkillVersion, StaleError, Status
from housecall.learning.edits.keeping import clean, keep, standing
from housecall.learning.edits.vetting import refuse_secrets, vet
from housecall.skills.merging import merge, skeleton
from housecall.skills.pool import Pool
from housecall.store import open_store


def propose(
    home: Path,
    pool: Pool,
    skill: str,
    files: Files,
    *,
    origin: EditOrigin,
    reason: str,
    author: str = "",
    run: str = "",
    topic: str = "",
) -> Proposal:
    """The files were edited from `pool`. If a proposal on the topic waits or was rejected, that is returned."""
    vet(pool, skill, files)
    before = pool.files(skill)
    refuse_secrets(skill, before)
    if files == before:
        raise SkillError(f"That would change nothing in {skill}.")
    new = Proposal(
        id=secrets.token_hex(4),
        created_at=datetime.now(UTC),
        skill=skill,
        origin=origin,
        reason=clean(reason),
        author=clean(author),
        run=run,
        topic=clean(topic),
        before=before,
        after=files,
    )
    with open_store(home) as store:
        return store.skills.propose(new)


def proposals(home: Path, status: Status | None = "pending", skill: str | None = None) -> list[Proposal]:
    """The newest 200."""
    with open_store(home) as store:
        return store.skills.proposals(status, skill=skill)


def proposal(home: Path, start: str) -> Proposal:
    with open_store(home) as store:
        return store.skills.proposal(start)


def accept(home: Path, start: str, author: str = "") -> SkillVersion:
    """Raises RefusedError if it breaks a confirmed case, and StaleError if it clashes with a later change."""
    wanted = _pending(home, start)
    now = standing(home, wanted.skill)
    files = _rebased(wanted, now.files)
    version = keep(now, files, wanted.origin, wanted.reason, author or wanted.author, proposal=wanted)
    if wanted.origin == "draft":
        _withdraw_drafts(home, wanted)
    return version


def _withdraw_drafts(home: Path, accepted: Proposal) -> None:
    """One that was made unasked has no use once a Skill of its name is in force."""
    with suppress(StoreError, StaleError):  # the edit stands
        for other in proposals(home, skill=accepted.skill):
            if other.origin == "draft" and other.topic:
                reject(home, other.id, other.author, f"Proposal {accepted.id} took its place.")


def reject(home: Path, start: str, author: str = "", note: str = "") -> Proposal:
    decided = {"status": "rejected", "decided_at": datetime.now(UTC), "decided_by": clean(author), "note": clean(note)}
    rejected = _pending(home, start).model_copy(update=decided)
    with open_store(home) as store:
        store.skills.reject(rejected)
    return rejected


def _pending(home: Path, start: str) -> Proposal:
    found = proposal(home, start)
    if found.status != "pending":
        raise StaleError(f"Proposal {found.id} has already been {found.status}.")
    return found


def _rebased(wanted: Proposal, current: Files) -> Files:
    if not wanted.before and current and skeleton(current) != skeleton(wanted.after):
        raise StaleError(
            f"Proposal {wanted.id} would make the Skill {wanted.skill}, and there now is one of that name."
        )
    base = wanted.before or (skeleton(wanted.after) if current else {})
    # The Skill may be gone because its only edit was undone. That leaves a later edit as good as it was.
    files, clashes = merge(base, current or (base and skeleton(base)), wanted.after)
    if base and not current and wanted.origin != "correction":
        clashes = ["the whole Skill"]
    if clashes:
        raise StaleError(
            f"{wanted.skill} has changed since proposal {wanted.id} was made, in {', '.join(clashes)}. "
            "Reject it, and ask for the edit again."
        )
    return files
