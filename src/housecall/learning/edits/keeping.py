"""The one way in which a Skill's new text comes into force."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from housecall.core.errors import SkillError, StoreError
from housecall.core.proposals import EditOrigin, Files, Proposal, RefusedError, SkillVersion
from housecall.core.redaction import redact
from housecall.learning.edits.vetting import refuse_secrets, vet
from housecall.skills.folder import read_source
from housecall.skills.pool import Pool, pool_of
from housecall.store import Store, open_store
from housecall.store.values import storable


@dataclass(frozen=True)
class Standing:
    """A Skill among all the others, at one moment."""

    home: Path
    name: str
    pool: Pool
    history: list[SkillVersion]
    count: int  # of all Skills' versions
    folder: Files

    @property
    def files(self) -> Files:
        return self.pool.files(self.name)


def standing(home: Path, name: str) -> Standing:
    with open_store(home) as store:
        latest, history = store.skills.latest(), store.skills.history(name)
    pool, folder = pool_of(home, latest), history[-1].folder if history else {}
    if name in pool.sources and all(each.folder.name != name for each in pool.broken):
        with suppress(SkillError):  # another machine may have the folder that this one lacks
            folder = read_source(home / "skills" / name).files
    return Standing(home, name, pool, history, sum(version.number for version in latest), folder)


def keep(
    now: Standing,
    files: Files,
    origin: EditOrigin,
    reason: str,
    author: str,
    *,
    proposal: Proposal | None = None,
    force: bool = False,
) -> SkillVersion:
    """Raises SkillError if the files are not valid, and RefusedError if they break a case, unless that is forced."""
    after = vet(now.pool, now.name, files or now.folder)
    refuse_secrets(now.name, now.folder)
    if not force and files != now.files:
        _replay(now, after)
    moment, author = datetime.now(UTC), clean(author)
    common = {"skill": now.name, "created_at": moment, "folder": now.folder}
    new = []
    if now.files and now.files not in (files, now.history[-1].files if now.history else {}):
        by_hand = {"origin": "folder", "reason": "As edited by hand", "files": now.files}
        new.append(SkillVersion.model_validate(common | by_hand | {"number": len(now.history) + 1}))
    number = len(now.history) + len(new) + 1
    made = {"origin": origin, "reason": clean(reason), "author": author, "files": files, "number": number}
    if proposal:
        made |= {"run": proposal.run, "proposal": proposal.id}
        decided = {"status": "accepted", "decided_at": moment, "decided_by": author, "became": number}
        proposal = proposal.model_copy(update=decided)
    new.append(SkillVersion.model_validate(common | made))
    with open_store(now.home) as store:
        store.skills.add(new, now.count, proposal)
        with suppress(StoreError):  # the edit stands, and the next inspection sees to them
            _regrade_findings(store, after)
    return new[-1]


def clean(text: str) -> str:
    return redact(storable(text)).strip()


def _regrade_findings(store: Store, pool: Pool) -> None:
    """So that lists and handovers show a correction, or its undoing, before the next inspection."""
    if known := store.findings.all():
        from housecall.agents.inspection.ledger import under  # brings in the inspection

        if stale := [each.finding.id for each in known if under(pool, each) != each]:
            store.findings.change(stale, partial(under, pool))


def _replay(now: Standing, after: Pool) -> None:
    from housecall.learning.replay import broken_cases  # brings in all of analysis

    if broken := broken_cases(now.home, now.pool, after):
        raise RefusedError(f"The edit to {now.name} is refused: it breaks {'; '.join(map(str, broken))}.")
