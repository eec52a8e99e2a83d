"""Confirm, correct, undo and ask: the forms that every page about a run shares."""

from dataclasses import dataclass

from housecall.core.conversation import QUESTION_LIMIT
from housecall.core.corrections import Correction, Learned
from housecall.core.errors import HousecallError
from housecall.core.inspection import Finding
from housecall.core.lessons import Lesson
from housecall.core.proposals import Proposal
from housecall.core.report import Report, Run
from housecall.incidents.feedback import pass_on
from housecall.server.console.routes import Done, Pages, Show, Visit
from housecall.server.console.wording import diff_lines


@dataclass(frozen=True)
class Said:
    """A correction or confirmation that is in force, with what came of it."""

    correction: Correction
    lessons: list[Lesson]
    proposal: Proposal | None
    diff: list[tuple[str, str]]


def values(visit: Visit, run: Run) -> dict[str, object]:
    found: dict[str, object] = {"corrections": [_said(visit, each) for each in visit.store.corrections.of_run(run.id)]}
    found["workflows"] = visit.store.routing.about(run.id)
    if isinstance(run, Report):
        named = [cause.component for cause in run.causes] + [fact.component for fact in run.facts]
        named += [name for edge in run.graph for name in (edge.caller, edge.callee)]
        found["applied"] = _applied(visit, run)
        exchanges = visit.store.conversations.of(run.id)
        found |= {"components": list(dict.fromkeys(named)), "exchanges": exchanges, "question_limit": QUESTION_LIMIT}
    return found


def finding_values(visit: Visit, finding: Finding) -> dict[str, object]:
    about = [each for each in visit.store.corrections.active("inspect") if each.finding == finding.id]
    said = [_said(visit, each) for each in about[-1:]]
    return {"finding": finding, "corrections": said, "workflows": visit.store.routing.about(finding.id)}


def _applied(visit: Visit, report: Report) -> list[Lesson]:
    """The lessons that its first suspect rests on. A passage's source ends in its lesson's id."""
    cited = {passage.source.rpartition(" ")[2] for cause in report.causes[:1] for passage in cause.knowledge}
    return [each for each in visit.store.corrections.lessons() if each.id in cited] if cited else []


def _said(visit: Visit, correction: Correction) -> Said:
    from housecall.learning import edits

    lessons = [each for each in visit.store.corrections.lessons() if correction.id in each.corrections]
    try:
        proposal = edits.proposal(visit.home, correction.proposal) if correction.proposal else None
    except HousecallError:  # retention has removed it
        proposal = None
    diff = list(diff_lines(edits.diff(proposal.before, proposal.after))) if proposal else []
    return Said(correction, lessons, proposal, diff)


def add_forms(router: Pages, path: str, page: Show) -> None:
    for verb, make in (("confirm", confirm), ("correct", correct), ("undo", undo), ("ask", ask)):
        router.change(f"{path}/{verb}", f"run.{verb}", on=page)(make)


# Each form names its run, since an incident may have been diagnosed again while the person was reading.


def confirm(visit: Visit, name: str) -> Done:
    from housecall.api import correcting

    return _learned(visit, correcting.confirm(visit.typed("about"), author=visit.actor.name, home=visit.home))


def correct(visit: Visit, name: str) -> Done:
    from housecall.api import correcting

    learned = correcting.correct(
        visit.typed("about"),
        cause=visit.typed("cause") or None,
        verdict=visit.typed("verdict") or None,
        note=visit.typed("note"),
        force=bool(visit.typed("force")),
        author=visit.actor.name,
        home=visit.home,
    )
    return _learned(visit, learned)


def undo(visit: Visit, name: str) -> Done:
    from housecall.api import correcting

    return _learned(visit, correcting.undo(visit.typed("correction"), author=visit.actor.name, home=visit.home))


def _learned(visit: Visit, learned: Learned) -> Done:
    pass_on(visit.store, learned, visit.now)
    word = learned.correction
    refusal = f"The edit was refused, because it breaks {'; '.join(learned.breaks)}" if learned.breaks else ""
    sentences = ["Undone" if word.status == "undone" else "", refusal, learned.remembered, learned.edit]
    notice = " ".join(f"{each.rstrip('.')}." for each in sentences if each)
    return Done(learned.id, notice, f"{word.answer}: {word.note}" if word.note else word.answer, "#review")


def ask(visit: Visit, name: str) -> Done:
    from housecall.api import asking

    exchange = asking.ask(
        visit.typed("question"), run=visit.typed("about"), config=visit.context.config, home=visit.home
    )
    return Done(exchange.run_id, detail=exchange.question, then="#latest-answer")
