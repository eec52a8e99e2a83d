"""Skills, their versions, and the edits that are proposed to them."""

from typing import Annotated

from fastapi import HTTPException, Request
from pydantic import Field

from housecall.core.incidents import Page
from housecall.core.proposals import Files, Proposal, SkillVersion, Status
from housecall.core.records import Record
from housecall.core.redaction import redact_record
from housecall.server.access import Responder, Viewer, audit
from housecall.server.context import Context, Here
from housecall.server.routes.shapes import LARGEST_NUMBER, Name, Paging, Words, new_router

router = new_router("skills")


class SkillText(Record):
    name: str
    description: str
    origin: str
    files: Files  # its own text; none for one that is only built in


class ProposalDiff(Proposal):
    diff: str  # unified


class Rollback(Record):
    to: Annotated[int, Field(ge=0, le=LARGEST_NUMBER)] | None = None  # by default, the version before the latest


class Rejection(Record):
    note: Words = ""


@router.get("/skills")
def list_skills(here: Here, _: Viewer, page: Paging) -> Page[SkillText]:
    return page.of(list(_in_force(here).values()))


@router.get("/skills/{name}")
def get_skill(name: Name, here: Here, _: Viewer) -> SkillText:
    if (skill := _in_force(here).get(name)) is None:
        raise HTTPException(404, "No Skill in force has that name.")
    return skill


@router.get("/skills/{name}/versions")
def list_versions(name: Name, here: Here, _: Viewer, page: Paging) -> Page[SkillVersion]:
    """The stored ones, newest first."""
    return redact_record(page.of(here.store.skills.history(name)[::-1]))


@router.post("/skills/{name}/rollback")
def roll_back_skill(
    name: Name, request: Request, here: Here, actor: Responder, rollback: Rollback | None = None
) -> SkillVersion:
    """Answers 409 if that would break a confirmed case."""
    from housecall.learning import edits

    made = edits.rollback(here.home, name, rollback.to if rollback else None, actor.name)
    audit(request, "skill.rollback", name, f"as version {made.number}")
    return redact_record(made)


@router.get("/proposals")
def list_proposals(
    here: Here, _: Viewer, page: Paging, status: Status = "pending", skill: Name | None = None
) -> Page[Proposal]:
    """Of the newest 200."""
    return page.of(here.store.skills.proposals(status, skill=skill))


@router.get("/proposals/{id}")
def get_proposal(id: Name, here: Here, _: Viewer) -> ProposalDiff:
    from housecall.learning import edits

    proposal = here.store.skills.proposal(id)
    return ProposalDiff(**dict(proposal), diff=edits.diff(proposal.before, proposal.after))


@router.post("/proposals/{id}/accept")
def accept_proposal(id: Name, request: Request, here: Here, actor: Responder) -> SkillVersion:
    """Answers 409 if it would break a confirmed case, or clashes with a later change."""
    from housecall.learning import edits

    made = edits.accept(here.home, id, actor.name)
    audit(request, "proposal.accept", made.proposal, f"{made.skill}, version {made.number}")
    return redact_record(made)


@router.post("/proposals/{id}/reject")
def reject_proposal(
    id: Name, request: Request, here: Here, actor: Responder, rejection: Rejection | None = None
) -> Proposal:
    from housecall.learning import edits

    rejected = edits.reject(here.home, id, actor.name, rejection.note if rejection else "")
    audit(request, "proposal.reject", rejected.id, rejected.skill)
    return rejected


def _in_force(context: Context) -> dict[str, SkillText]:
    from housecall.skills.pool import pool_of

    pool = pool_of(context.home, context.store.skills.latest())
    return {
        name: redact_record(
            SkillText(name=name, description=skill.description, origin=skill.origin, files=pool.files(name))
        )
        for name, skill in pool.skills.items()
    }
