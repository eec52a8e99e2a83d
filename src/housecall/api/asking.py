"""Answer a question: from the live sources, from a bundle, or about a stored run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from housecall.agents.diagnose import diagnose_event
from housecall.agents.reasoning.choosing import MOST_PASSAGES, leads_of
from housecall.agents.reasoning.explaining import Explained, explain_question
from housecall.agents.reasoning.lookups import components_of
from housecall.agents.reasoning.questions import When, as_corrected, computed_answer, service_in, when_in
from housecall.agents.reasoning.topics import facts_asked_for
from housecall.api import knowledge
from housecall.api.consulting import with_knowledge
from housecall.api.diagnosis import read_live
from housecall.api.precedents import Precedents
from housecall.api.reasoning import consult, live_reader
from housecall.api.running import Progress, event_of, home_folder, keep, new_id, on_configured_database, silent, start
from housecall.core.bundle import Bundle
from housecall.core.conversation import QUESTION_LIMIT, Exchange
from housecall.core.corrections import Correction
from housecall.core.errors import HousecallError
from housecall.core.events import Focus
from housecall.core.redaction import redact, redact_record
from housecall.core.report import Report, Run
from housecall.core.times import in_utc
from housecall.reports.story import unread
from housecall.signals.bundle import pack_bundle, read_bundle
from housecall.skills.matching import match_skills
from housecall.skills.pool import Pool, load_pool
from housecall.store import has_store, open_store
from housecall.store.values import storable

if TYPE_CHECKING:
    from housecall.routing import Router


@dataclass(frozen=True)
class _Subject:
    run: Run
    bundle: Bundle
    service: str | None
    earlier: Sequence[Exchange] = ()
    correction: Correction | None = None


@on_configured_database
def ask(
    question: str,
    *,
    run: str | None = None,
    bundle: Path | str | None = None,
    service: str | None = None,
    namespace: str | None = None,
    at: datetime | None = None,
    since: timedelta | None = None,
    config: Path | str | None = None,
    home: Path | str | None = None,
    use_model: bool = True,
    progress: Progress | None = None,
) -> Exchange:
    """Answer a question about a stored `run`, or diagnose a `bundle` or the live sources to answer it.

    The service and the time are found in the question, unless they are given. The answer is stored with its run.
    Raises `HousecallError` on bad input.
    """
    progress, folder, question = progress or silent, home_folder(home), _checked(question)
    if run is not None and (bundle is not None or namespace or at or since is not None):
        raise HousecallError("--run asks about what that run read. Leave out --bundle, --namespace, --at and --since.")
    pool, focus = load_pool(folder), Focus(at=at and in_utc(at), service=service, namespace=namespace)
    if run is not None:
        subject = _stored(run, question, service, folder)
    elif bundle is not None:
        subject = _diagnosed(_from_bundle(bundle, question, focus, since, progress), pool, folder, progress)
    else:
        subject = _diagnosed(_from_live(question, focus, since, config, folder, pool, progress), pool, folder, progress)
    exchange = _with_passages(_computed(subject, question, follows_up=run is not None), subject, folder)
    live, corrected = run is None and bundle is None, subject.correction.answer if subject.correction else None
    precedents = Precedents(config, folder)

    async def work(router: "Router") -> Explained:
        reader = live_reader(subject.run, subject.bundle, pool, config, folder, progress) if live else None
        so_far = [*subject.earlier, exchange]
        return await explain_question(
            router,
            subject.run,
            subject.bundle,
            pool,
            so_far,
            reader,
            corrected,
            precedents.recall,
            follows_up=bool(run),
        )

    told, warnings = consult(work, subject.run.id, config, folder, progress, fresh=True) if use_model else (None, [])
    if run is None:
        progress("Storing the run")
        warnings += keep(subject.run, pack_bundle(told.bundle if told else subject.bundle), folder).warnings
        if told:  # a later question's calls were not made to find the cause, so confirming it says nothing of them
            precedents.keep(subject.run, told.explanation)
    warnings += precedents.warnings
    warnings += [f"Not read in full: {each.name}. {each.detail}" for each in unread(subject.run)]
    update = {
        "explanation": told and told.explanation,
        "warnings": (*exchange.warnings, *(told.warnings if told else ()), *warnings),
    }
    return _kept(redact_record(exchange.model_copy(update=update)), folder)


def conversation(run: str, *, home: Path | str | None = None) -> list[Exchange]:
    """The questions that were asked about a run, with their answers, oldest first."""
    with open_store(home_folder(home)) as store:
        return store.conversations.of(store.runs.get(run).id)


def _checked(question: str) -> str:
    if len(question) > QUESTION_LIMIT:
        raise HousecallError(f"A question may have {QUESTION_LIMIT:,} characters. Put logs in a bundle.")
    if not question.strip():
        raise HousecallError('The question is empty. Ask one such as "why is checkout slow?"')
    return redact(storable(question)).strip()


def _stored(run: str, question: str, service: str | None, home: Path) -> _Subject:
    """A question that names no service is about the same as the one before."""
    with open_store(home) as store:
        found = store.runs.get(run)
        archive, earlier = store.runs.bundle(found.id), store.conversations.of(found.id)
        words = [each for each in store.corrections.of_run(found.id) if each.status == "active"]
    content = Bundle(found.bundle)
    if archive is not None:
        with TemporaryDirectory() as folder:
            (path := Path(folder, "run.zip")).write_bytes(archive)
            content = read_bundle(path)
    names = {*components_of(content), *(lead.component for lead in leads_of(found))}
    service = service or service_in(question, names) or (earlier[-1].service if earlier else None)
    corrections = [each for each in words if (each.kind, each.scene) == ("correction", "diagnose")]
    return _Subject(found, content, service, earlier, max(corrections, key=lambda each: each.created_at, default=None))


def _from_bundle(
    bundle: Path | str, question: str, given: Focus, since: timedelta | None, progress: Progress
) -> Bundle:
    if bundle == "":
        raise HousecallError("A bundle's name is empty.")
    if since is not None:
        raise HousecallError("--since is for live sources. A bundle has its own time.")
    progress("Reading the bundle")
    content = read_bundle(Path(bundle))
    at = given.at or (when_in(question, content.now).at if content.now else None)
    asked = given.over(Focus(at=at, service=service_in(question, components_of(content))))
    return replace(content, focus=redact_record(asked).over(content.focus))


def _from_live(
    question: str,
    given: Focus,
    since: timedelta | None,
    config: Path | str | None,
    home: Path,
    pool: Pool,
    progress: Progress,
) -> Bundle:
    """Only the sources know the services' names, so they are read first, and again if the name changes what to read."""
    when = When(given.at, since) if given.at or since is not None else when_in(question, datetime.now(UTC))
    focus = given.over(Focus(at=when.at))
    content = read_live(focus, when.since, None, config, home, pool, progress)
    if focus.service or not (service := service_in(question, components_of(content))):
        return content
    named = focus.over(Focus(service=service))
    before, after = (
        {each.skill.name for each in match_skills(pool.skills.values(), event_of(None, one))} for one in (focus, named)
    )
    filled = any("{service}" in str(call.parameters) for name in after for call in pool.skills[name].calls)
    if before != after or filled or any(source.outcome == "partial" for source in content.sources):
        return read_live(named, when.since, None, config, home, pool, progress)
    return replace(content, focus=content.focus.over(named))


def _diagnosed(content: Bundle, pool: Pool, home: Path, progress: Progress) -> _Subject:
    event = event_of(content.alert, content.focus)
    work = diagnose_event(event, content, pool, run_id=new_id(), clock=datetime.now(UTC), progress=progress)
    return _Subject(with_knowledge(start(work).result(), home), content, event.service)


def _computed(subject: _Subject, question: str, *, follows_up: bool) -> Exchange:
    """The facts that were asked for, and the run's result unless the asker has seen that already."""
    result = computed_answer(subject.run, question, subject.service, datetime.now(UTC))
    if subject.correction:
        result = as_corrected(result, subject.correction)
    if not isinstance(subject.run, Report):
        return result
    said, evidence = start(facts_asked_for(question, subject.run, subject.bundle, subject.service)).result()
    if said and follows_up:
        return result.model_copy(update={"answer": said, "evidence": evidence, "next_steps": ()})
    both = {"answer": f"{said} {result.answer}".lstrip(), "evidence": (*evidence, *result.evidence)}
    return result.model_copy(update=both)


def _with_passages(exchange: Exchange, subject: _Subject, home: Path) -> Exchange:
    services = [*filter(None, [subject.service]), *(lead.component for lead in leads_of(subject.run)[:1])]
    skills = [each.name for each in subject.run.skills if each.ran]
    if not has_store(home):
        return exchange
    try:
        hits = knowledge.search(
            exchange.question, services=[*filter(None, services)], skills=skills, limit=MOST_PASSAGES, home=home
        )
    except HousecallError as error:
        return exchange.model_copy(update={"warnings": (f"Your documents were not searched: {error}",)})
    return exchange.model_copy(update={"knowledge": tuple(hit.passage for hit in hits)})


def _kept(exchange: Exchange, home: Path) -> Exchange:
    try:
        with open_store(home) as store:
            store.conversations.add(exchange)
    except HousecallError as error:
        warning = redact(f"This answer was not stored: {error}")
        return exchange.model_copy(update={"warnings": (*exchange.warnings, warning)})
    return exchange
