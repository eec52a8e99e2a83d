"""Skills, their history, and the edits that wait for a decision."""

from urllib.parse import quote

from housecall.core.errors import SkillError, StoreError
from housecall.core.proposals import Proposal, StaleError
from housecall.server.console.drawing import View
from housecall.server.console.routes import Done, Pages, Visit
from housecall.server.console.wording import diff_lines

VERSIONS_SHOWN = 20
DECISIONS_SHOWN = 10

router = Pages()


@router.page("/skills")
def skill_list(visit: Visit) -> View:
    from housecall.skills.pool import load_pool

    pending = visit.store.skills.proposals("pending")
    latest = sorted(visit.store.skills.proposals(), key=_last_change, reverse=True)
    decided = [each for each in latest if each.status != "pending"][:DECISIONS_SHOWN]
    return View("skills.html", "skills", pool=load_pool(visit.home), pending=pending, decided=decided)


def _last_change(proposal: Proposal) -> float:
    return (proposal.decided_at or proposal.created_at).timestamp()


@router.change("/skills/draft", "proposal.create", on=skill_list)
def draft(visit: Visit) -> Done:
    from housecall.api.authoring import new_skill

    made = new_skill(visit.typed("wish"), config=visit.context.config, home=visit.home, author=visit.actor.name)
    return _proposed(made)


@router.page("/skills/{name}")
def skill_page(visit: Visit, name: str) -> View:
    from housecall.learning import edits
    from housecall.reports.gate.rules import rule_lines
    from housecall.skills.pool import load_pool

    skill, history = load_pool(visit.home).skills.get(name), edits.history(visit.home, name)
    if not (skill or history):
        raise StoreError(f"There is no Skill {name[:100]}.")
    changes = list(zip([{}, *(version.files for version in history)], history, strict=False))[-VERSIONS_SHOWN:]
    versions = [(version, list(diff_lines(edits.diff(before, version.files)))) for before, version in reversed(changes)]
    pending = edits.proposals(visit.home, "pending", name)
    rules = list(rule_lines(skill.gate)) if skill and skill.gate else []
    values = {"versions": versions, "newest": len(history), "pending": pending, "rules": rules}
    return View("skill.html", "skills", name=name, skill=skill, **values)


@router.change("/skills/{name}/refine", "proposal.create", on=skill_page)
def refine(visit: Visit, name: str) -> Done:
    from housecall.api.authoring import refine_skill

    wish, config = visit.typed("wish"), visit.context.config
    return _proposed(refine_skill(name, wish, config=config, home=visit.home, author=visit.actor.name))


def _proposed(proposal: Proposal) -> Done:
    return Done(proposal.skill, "Nothing changes until this is accepted.", proposal.id, f"/proposals/{proposal.id}")


@router.change("/skills/{name}/roll-back", "skill.rollback", on=skill_page)
def roll_back(visit: Visit, name: str) -> Done:
    from housecall.learning import edits

    if visit.typed("seen") != str(len(edits.history(visit.home, name))):
        raise StaleError(f"{name} has changed since you opened this page. Look at its history again.")
    if not ((to := visit.typed("to")).isdecimal() and len(to) < 8):
        raise SkillError("Choose the version to go back to.")
    version = edits.rollback(visit.home, name, int(to), visit.actor.name)
    return Done(name, f"Rolled back. That is version {version.number}, so it can be undone too.", version.reason)


@router.page("/proposals/{name}")
def proposal_page(visit: Visit, name: str) -> View:
    from housecall.learning import edits

    proposal = edits.proposal(visit.home, name)
    lines = list(diff_lines(edits.diff(proposal.before, proposal.after)))
    return View("proposal.html", "skills", proposal=proposal, lines=lines)


@router.change("/proposals/{name}/accept", "proposal.accept", on=proposal_page)
def accept(visit: Visit, name: str) -> Done:
    from housecall.learning import edits

    version = edits.accept(visit.home, name, visit.actor.name)
    notice = f"Accepted as version {version.number}. The next run uses it."
    return Done(name, notice, version.skill, f"/skills/{quote(version.skill)}")


@router.change("/proposals/{name}/reject", "proposal.reject", on=proposal_page)
def reject(visit: Visit, name: str) -> Done:
    from housecall.learning import edits

    edits.reject(visit.home, name, visit.actor.name, visit.typed("note"))
    return Done(name, "Rejected.", visit.typed("note"))


@router.change("/proposals/{name}/revert", "proposal.revert", on=proposal_page)
def revert(visit: Visit, name: str) -> Done:
    from housecall.learning import edits

    if (version := edits.revert(visit.home, name, visit.actor.name)) is None:
        raise StaleError("Nothing of this edit is in force any more.")
    return Done(name, "The edit was taken back. Later ones stay.", version.skill, f"/skills/{quote(version.skill)}")
