"""Draft a Skill for a service or a sentence: choose signals, borrow checks, run it, and try again if it fails."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from housecall.core.errors import SkillError
from housecall.core.globs import escape
from housecall.core.proposals import Files
from housecall.learning.authoring import wishes
from housecall.learning.authoring.composing import KINDS, Plan, calls_of, checks_of
from housecall.learning.authoring.ground import Ground, Metric, line_pattern
from housecall.learning.authoring.nearest import nearest
from housecall.learning.authoring.trial import Trial, try_skill
from housecall.skills.editing import Edit, apply_edit, blank
from housecall.skills.pool import Pool
from housecall.skills.skill import Skill
from housecall.skills.spec import Call, Knowledge, Match

MOST_METRICS = 12  # a Skill is the few right signals, and a live source makes a query for each
MOST_OF_A_KIND = 3
MOST_NEIGHBOURS = 12  # callers, and dependencies: the nearest of each
MOST_LISTED = 8
ADVICE = "How to read it"


@dataclass(frozen=True)
class Draft:
    name: str
    files: Files
    notes: tuple[str, ...]  # how it was made and tried
    model: str = ""  # empty if it came from discovery alone


@dataclass(frozen=True)
class Brief:
    """What was asked for, in the terms of the data."""

    wish: str
    name: str
    subjects: tuple[str, ...]  # the services that it names
    said: tuple[str, ...]  # the words that say what to look at
    offered: tuple[Metric, ...]  # all that could be read, the likeliest first
    plan: Plan  # what discovery alone would read
    match: Match | None
    skills: tuple[Skill, ...]  # the nearest first


def brief_for(wish: str, ground: Ground, pool: Pool, name: str | None = None) -> Brief:
    """Raises SkillError if the sources hold nothing of what is asked for."""
    subjects = [wish] if wish in ground.services else wishes.named_services(wish, ground.services)
    said, tables = wishes.topic(wish, subjects), wishes.named_tables(wish) if wish not in subjects else ()
    whole = bool(subjects) and not said and not tables
    services = tuple(dict.fromkeys([*subjects, *(_near(ground.graph.dependencies, subjects, ground) if whole else ())]))
    metrics = ground.metrics(services)
    if whole:
        plan = Plan(services, spread(metrics), ground.tables(services), whole=tuple(subjects))
    else:
        plan = topical_plan(wish, said, services, ground)
    kinds = [kind for table in plan.tables for kind in KINDS[table]] + [fact.kind for fact in ground.facts(services)]
    alerting = [*subjects, *filter(None, [ground.event.service]), *_near(ground.graph.dependants, subjects, ground)]
    return Brief(
        wish=wish,
        name=name or _free_name(wishes.slug(*subjects[:2], *(said[:3] or tables)) or "service", pool),
        subjects=tuple(subjects),
        said=tuple(said),
        offered=tuple(dict.fromkeys([*plan.metrics, *metrics])),
        plan=plan,
        match=Match(services=tuple(map(escape, dict.fromkeys(alerting)))) if subjects else None,
        skills=tuple(nearest(pool, plan.metrics or metrics[:MOST_METRICS], kinds, said)),
    )


def topical_plan(wish: str, said: Sequence[str], services: tuple[str, ...], ground: Ground) -> Plan:
    """The signals that a sentence is about."""
    metrics = wishes.relevant(wish, said, ground.metrics(services))
    lines = [f"*{escape(text)}*" for text in wishes.quoted(wish)]
    if said and not lines and not metrics:
        logged = (fact for fact in ground.facts(services) if fact.kind in ("log.new", "log.surge", "log.relayed"))
        fitting = (fact.field for fact in logged if 2 * wishes.overlap(said, fact.field) > len(said))
        lines = list(dict.fromkeys(map(line_pattern, fitting)))[:MOST_OF_A_KIND]
    asked = {*wishes.named_tables(wish), *(["logs"] if lines else [])}
    tables = tuple(table for table in ground.tables(services) if table in asked)
    pointed = frozenset(metric.name for metric in metrics)
    return Plan(services, tuple(metrics), tables, tuple(lines) if "logs" in tables else (), pointed)


async def discover(brief: Brief, ground: Ground, pool: Pool, *, quick: bool = False) -> Draft:
    """With no model. A call that gives nothing is taken out, with the checks on its data, and the rest tried again."""
    plan = brief.plan
    while calls_of(plan, ground) and checks_of(plan, ground, brief.skills):
        files, trial = await attempt(brief, plan, ground, pool, quick=quick)
        if not trial.barren:
            unmet = [table for table in wishes.named_tables(brief.wish) if table not in plan.tables and not plan.whole]
            lack = [f"The data holds no {' or '.join(unmet)} for it, so it reads none."] if unmet else []
            return Draft(brief.name, files, (f"Drafted from discovery{sources_of(brief)}.", *lack, trial.account))
        if (less := _without(plan, trial.barren, ground)) == plan:
            raise SkillError(f"No Skill could be drafted: {trial.complaint(trial.barren)}.")
        plan = less
    raise SkillError(nothing_held(brief.wish, brief.subjects, ground))


async def attempt(
    brief: Brief, plan: Plan, ground: Ground, pool: Pool, advice: str = "", *, quick: bool = False
) -> tuple[Files, Trial]:
    subject = " and ".join(brief.subjects)
    description = (
        f"Finds trouble in {subject} and in what it depends on." if plan.whole else f"Asked for as: {brief.wish}"
    )
    edit = Edit(
        match=brief.match,
        calls=tuple(calls_of(plan, ground)),
        checks=tuple(checks_of(plan, ground, brief.skills)),
        knowledge=(Knowledge(section=ADVICE),) if advice else (),
        guidance=_guidance(brief, plan, advice),
    )
    files = apply_edit(blank(brief.name, description[:1000]), edit)
    return files, await try_skill(pool.with_files(brief.name, files).get(brief.name), ground, quick=quick)


def sources_of(brief: Brief) -> str:
    return f", after {', '.join(skill.name for skill in brief.skills[:3])}" if brief.skills else ""


def nothing_held(wish: str, subjects: Sequence[str], ground: Ground) -> str:
    if not ground.services:
        return f"The data holds nothing to write a Skill from. {ground.report.reason}"
    if near := [] if subjects else get_close_matches(wish, ground.services, n=1):
        return f"The data holds no service {wish!r}. Did you mean {near[0]}?"
    metrics = [metric.name for metric in ground.metrics(subjects)]
    held = f" Its metrics include {', '.join(metrics[:MOST_LISTED])}." if metrics else ""
    services = "" if subjects else f" Its services include {', '.join(sorted(ground.services)[:MOST_LISTED])}."
    return f"Nothing in the data fits {wish!r}.{services}{held} Put a log line in double quotes."


def _guidance(brief: Brief, plan: Plan, advice: str) -> str:
    below = [service for service in plan.services if service not in brief.subjects]
    parts = [f"# {brief.name}", "" if plan.whole else brief.wish]
    if below:
        parts.append(f"It depends on {', '.join(below)}. If one of those is in trouble too, suspect that one first.")
    if moved := [metric.name for metric in plan.metrics if metric.strength][:MOST_LISTED]:
        parts.append(f"In the data that this was drafted from, these moved: {', '.join(moved)}.")
    return "\n\n".join(filter(None, [*parts, advice and f"## {ADVICE}\n\n{advice}"]))


def spread(metrics: Sequence[Metric], of_a_kind: int = MOST_OF_A_KIND) -> tuple[Metric, ...]:
    """The next incident may be of another kind, so every kind gets a metric before any gets its second."""
    places: dict[str, int] = {}
    ranked = []
    for metric in metrics:
        # Traffic is no trouble, but checks on CPU ask whether it rose.
        if metric.telling or metric.strength or "metric.traffic" in metric.kinds:
            places[metric.kinds[0]] = places.get(metric.kinds[0], 0) + 1
            ranked.append((places[metric.kinds[0]], metric))
    chosen = [metric for place, metric in sorted(ranked, key=lambda pair: pair[0]) if place <= of_a_kind]
    return tuple(chosen[:MOST_METRICS] or metrics[:MOST_OF_A_KIND])


def _near(reach: Callable[[str], Mapping[str, int]], services: Sequence[str], ground: Ground) -> list[str]:
    found = sorted((distance, other) for service in services for other, distance in reach(service).items())
    return list(dict.fromkeys(other for _, other in found if other in ground.services))[:MOST_NEIGHBOURS]


def _without(plan: Plan, barren: Sequence[Call], ground: Ground) -> Plan:
    def gives(part: Plan) -> bool:
        return calls_of(part, ground)[0] not in barren

    tables = tuple(table for table in plan.tables if gives(Plan(plan.services, tables=(table,))))
    measured = plan.metrics and gives(Plan(plan.services, plan.metrics))
    return replace(plan, tables=tables, metrics=plan.metrics if measured else (), lines=plan.lines * ("logs" in tables))


def _free_name(wanted: str, pool: Pool) -> str:
    taken = {*pool.skills, *pool.sources, *(each.folder.name for each in pool.broken)}
    names = (wanted, *(f"{wanted}-{number}" for number in range(2, len(taken) + 3)))
    return next(name for name in names if name not in taken)
