"""Fill a dossier with what the Skills chose: their findings, log lines, knowledge and guidance."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from housecall.agents.reasoning.digests import log_patterns
from housecall.agents.reasoning.dossier import ESSENTIAL, ITEM_LIMIT, SPARE, STRONG, USEFUL, Dossier, Item, one_line
from housecall.core.conversation import Exchange
from housecall.core.events import Event
from housecall.core.facts import Evidence
from housecall.core.gate import GateReport
from housecall.core.inspection import Finding, Inspection
from housecall.core.phrases import counted, first_few
from housecall.core.report import Cause, Passage, Report, Run
from housecall.reports.story import unread
from housecall.reports.text import instant
from housecall.skills.pool import Pool

MOST_LEADS = 8
MOST_EVIDENCE, MOST_FOR_RIVAL = 4, 2
MOST_PATTERNS = 3  # of log lines; the model may ask for more
MOST_PASSAGES = 3
MOST_EARLIER = 3  # questions
EARLIER_LIMIT = 200  # characters of each

Lead = Cause | Finding


def leads_of(run: Run) -> list[Lead]:
    """What any agent found, weightiest first."""
    if isinstance(run, Report):
        return [*run.causes]
    if isinstance(run, Inspection):
        return [*run.findings]
    assert isinstance(run, GateReport)
    service = run.event.service or ""
    compared = [
        Cause.model_construct(component=service, summary=each.summary, confidence=0, evidence=each.evidence)
        for each in run.comparisons
        if not each.harmless
    ]
    return [*compared[:MOST_FOR_RIVAL], *(run.diagnosis.causes if run.diagnosis else ())]


def choose(
    run: Run,
    leads: Sequence[Lead],
    pool: Pool,
    task: str,
    *,
    components: Sequence[str] = (),
    more: Sequence[Item] = (),
    cut: Sequence[str] = (),
) -> Dossier:
    """Even a run with no lead has its verdict to cite."""
    shown = leads[:MOST_LEADS]
    items = [item for place, lead in enumerate(shown) for item in _findings(lead, first=not place)]
    if not leads:
        verdict = Evidence(source="check", query="", detail=run.headline.summary)
        items.append(Item("", verdict.detail, ESSENTIAL, verdict))
    items += [*more, *passages([each for lead in shown[:2] for each in lead.knowledge]), *_guidance(shown, pool)]
    items += [Item("", f"{source.name} was not read in full", STRONG) for source in unread(run)[:MOST_FOR_RIVAL]]
    suspects = tuple(dict.fromkeys(lead.component for lead in shown))
    return Dossier(
        setting=f"{event_text(run.event)} Computed verdict: {run.headline.verdict.replace('_', ' ')}.".lstrip(),
        task=task,
        items=tuple({item.shown: item for item in items}.values()),
        suspects=suspects,
        asserted=run.headline.component,
        components=tuple(dict.fromkeys([*suspects, *components])),
        cut=(*cut, *([f"{len(leads) - len(shown)} of {len(leads)} findings"] if len(leads) > len(shown) else [])),
    )


def rare_lines(logs: pl.DataFrame, services: Sequence[str]) -> tuple[list[Item], list[str]]:
    """The gravest and rarest lines, which a flood would hide; and what became of the rest."""
    own = logs.filter(pl.col("service").is_in(list(services)))
    sent = log_patterns(own, routine=False)[:MOST_PATTERNS]
    folded = f"{own.height:,} log lines were reduced to {counted(len(sent), 'grave or rare pattern')}"
    return sent, [folded] if own.height > len(sent) else []


def passages(knowledge: Sequence[Passage]) -> list[Item]:
    chosen = list(dict.fromkeys(knowledge))[:MOST_PASSAGES]
    return [Item("", f"From the handbook, {each.title}: {each.text}", USEFUL, each) for each in chosen]


def earlier(conversation: Sequence[Exchange]) -> list[Item]:
    """They say what a follow-up means, and prove nothing."""
    return [
        Item("", f"Asked before: {one_line(each.question, EARLIER_LIMIT)} Answered: {_said(each)}", USEFUL)
        for each in conversation[-MOST_EARLIER:]
    ]


def _said(exchange: Exchange) -> str:
    return one_line((exchange.explanation and exchange.explanation.text) or exchange.answer, 2 * EARLIER_LIMIT)


def event_text(event: Event) -> str:
    told = []
    if event.alert:
        told.append(f"The alert {event.alert.name} fired.")
    if event.service:
        told.append(f"The service in question is {event.service}.")
    if event.at:
        told.append(f"The time is {instant(event.at)}.")
    return one_line(" ".join(told), ITEM_LIMIT)


def _findings(lead: Lead, *, first: bool) -> Iterator[Item]:
    text = lead.summary + (f" (Also in trouble: {first_few(lead.affected, 3)}.)" if lead.affected else "")
    found = Evidence(source="check", query="/".join(filter(None, [lead.skill, lead.check])), detail=text)
    yield Item(lead.component, text, ESSENTIAL if first else STRONG, found)
    for place, evidence in enumerate(lead.evidence[: MOST_EVIDENCE if first else MOST_FOR_RIVAL]):
        rank = (ESSENTIAL if first else USEFUL) + bool(place)
        yield Item(lead.component, f"{evidence.source}: {evidence.detail}", rank, evidence)


def _guidance(leads: Sequence[Lead], pool: Pool) -> Iterator[Item]:
    """A SKILL.md's opening. Its sections arrive as knowledge, with the checks that they go with."""
    sent = "".join(each.text for lead in leads for each in lead.knowledge)
    for name in list(dict.fromkeys(lead.skill for lead in leads if lead.skill in pool.skills))[:2]:
        skill = pool.skills[name]
        # What a team wrote or corrected is often at the end, and is worth more than the built-in opening.
        guidance = skill.guidance if skill.origin == "user" else skill.guidance.split("\n## ")[0]
        parts = [part for part in re.sub(r"(?m)^#+ .*$", "", guidance).split("\n\n") if part.strip() not in sent]
        if parts:
            yield Item("", f"Guidance: {' '.join(parts)}", USEFUL if skill.origin == "user" else SPARE)
