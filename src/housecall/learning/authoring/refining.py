"""Turn an engineer's sentence into the smallest edit that does what it says."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, get_args

from housecall.core.catalogue import CATALOGUE
from housecall.core.errors import SkillError
from housecall.core.globs import escape, fits
from housecall.core.phrases import first_few
from housecall.learning.authoring import intents, weighing, wishes
from housecall.learning.authoring.composing import KINDS, Plan, calls_of, checks_of, moved_check
from housecall.learning.authoring.drafting import Draft, nothing_held, topical_plan
from housecall.learning.authoring.ground import Ground, Metric, stem
from housecall.learning.authoring.intents import Action
from housecall.learning.authoring.nearest import nearest
from housecall.learning.authoring.trial import TRIED, try_skill
from housecall.skills.editing import Edit, edited
from housecall.skills.folder import read_spec
from housecall.skills.pool import Pool
from housecall.skills.skill import Skill
from housecall.skills.spec import Call, Check

if TYPE_CHECKING:
    from housecall.routing import Router

MOST_OFFERED = 12


@dataclass(frozen=True)
class _Choice:
    action: Action
    plan: Plan  # what to watch
    checks: tuple[Check, ...]  # what to ignore, or weigh anew


class _NeedlessError(SkillError):
    """The Skill does that already."""


async def refine(name: str, wish: str, ground: Ground | None, pool: Pool, router: "Router | None" = None) -> Draft:
    """Raises SkillError if the sentence names nothing in the Skill or the data, and ModelError if the model fails."""
    drafts: list[Draft] = []
    for request in intents.requests(wish):
        with suppress(_NeedlessError):
            drafts.append(await _granted(pool.get(name), request, ground, pool, router))
            pool = pool.with_files(name, drafts[-1].files)
    if not drafts:
        raise SkillError(f"{name} already does that.")
    earlier = (note for draft in drafts[:-1] for note in draft.notes if not note.startswith(TRIED))
    return replace(drafts[-1], notes=tuple(dict.fromkeys([*earlier, *drafts[-1].notes])))


async def _granted(skill: Skill, wish: str, ground: Ground | None, pool: Pool, router: "Router | None") -> Draft:
    if before := intents.reach_of(wish):
        return await _tried(skill, _reaching(skill, wish, before), ground, pool)
    choice = _read(skill, wish, ground)

    async def carry_out(choice: _Choice) -> Draft:
        if choice.action == "note":
            return await _tried(skill, Edit(guidance=wish), ground, pool)
        if choice.action == "watch":
            return await _tried(skill, _watching(skill, wish, choice, ground, pool), ground, pool)
        return await _reweighed(skill, wish, choice, ground, pool)

    if router is None or ground is None:
        return await carry_out(choice)
    return await _with_model(skill, wish, choice, ground, router, carry_out)


def _read(skill: Skill, wish: str, ground: Ground | None) -> _Choice:
    action = intents.action_of(wish)
    named = wishes.named_services(wish, ground.services) if ground else []
    said = [word for word in wishes.topic(wish, named) if word not in intents.VERB_WORDS]
    services = tuple(named) or _scope(skill, ground)
    if ground:
        plan = topical_plan(wish, said, services, ground)
        if services and not named and not (plan.metrics or plan.tables):
            plan = topical_plan(wish, said, (), ground)
    else:
        plan = Plan((), tables=wishes.named_tables(wish), lines=tuple(f"*{escape(t)}*" for t in wishes.quoted(wish)))
    families = [kind.partition(".")[0] for table in wishes.named_tables(wish) for kind in KINDS[table]]
    active = [check for check in skill.checks if check.weight]
    scores = [wishes.overlap(said or families, " ".join([*check.when.kind, *check.when.field])) for check in active]
    by_id = [wishes.overlap(said, check.id) for check in active]
    scores = by_id if max(by_id, default=0) > max(scores, default=0) else scores
    checks = tuple(check for check, score in zip(active, scores, strict=True) if score and score == max(scores))
    return _Choice(action, replace(plan, services=tuple(named)) if action != "watch" else plan, checks)


def _scope(skill: Skill, ground: Ground | None) -> tuple[str, ...]:
    """The services that the Skill reads by name."""
    patterns = [pattern for call in skill.calls for pattern in call.parameters.get("services", ())]
    return tuple(sorted(name for name in ground.services if fits(name, patterns))) if ground and patterns else ()


async def _reweighed(skill: Skill, wish: str, choice: _Choice, ground: Ground | None, pool: Pool) -> Draft:
    if not choice.checks:
        known = ", ".join(check.id for check in skill.checks if check.weight)
        raise SkillError(f"No check of {skill.name} fits {wish!r}. It has: {known or 'none'}.")
    action, checks = choice.action, choice.checks
    if services := weighing.services_meant(wish, checks, ground.services if ground else None):
        edit = Edit(checks=tuple(each for check in checks for each in weighing.only_for(check, services, action)))
    else:
        # One's own check is muted and not dropped, since a passage may go with it.
        own = {check.id for check in read_spec(files).checks} if (files := pool.files(skill.name)) else set()
        dropped = tuple(check.id for check in checks if action == "ignore" and check.id not in own)
        changed = tuple(weighing.weighed(check, action) for check in checks if check.id not in dropped)
        edit = Edit(checks=changed, drop_checks=dropped)
    draft = await _tried(skill, edit, ground, pool)
    if action != "weigh_more" and (others := weighing.also_judging(skill, checks, services, pool)):
        note = f"That is still judged by {first_few(others, 4)}: refine that too, or it may yet be blamed."
        return replace(draft, notes=(*draft.notes, note))
    return draft


def _watching(skill: Skill, wish: str, choice: _Choice, ground: Ground | None, pool: Pool) -> Edit:
    left_out = {name for check in choice.checks for name in check.when.not_component}
    if checks_again := weighing.readmitted(choice.checks, wishes.named_services(wish, left_out)):
        return Edit(checks=checks_again)
    plan = choice.plan
    said, ids = wishes.topic(wish, plan.services), [check.id for check in skill.checks]
    if not (plan.metrics or plan.tables):
        if ground or not said:
            raise SkillError(nothing_held(wish, plan.services, ground) if ground else "Say what to look at.")
        patterns = wishes.search_patterns(said[-1:])  # with no data to look in, the noun at the end is the best guess
        call = Call(capability="metrics.series", parameters={"metrics": patterns})
        return Edit(calls=(call,), checks=(moved_check(" ".join(said), patterns),))
    unjudged = tuple(metric for metric in plan.metrics if not _judges(skill, metric))
    unread = tuple(metric for metric in plan.metrics if not _reads(skill, metric, plan.services))
    kinds = [kind for table in plan.tables for kind in KINDS[table]]
    checks = checks_of(replace(plan, metrics=unjudged), ground, nearest(pool, plan.metrics, kinds, said), ids)
    calls = calls_of(replace(plan, metrics=unread), ground)
    return Edit(
        calls=tuple(call for call in calls if "metrics" in call.parameters or not _covers(skill, call)),
        checks=tuple(check for check in checks if all(check.when != own.when for own in skill.checks if own.weight)),
    )


def _judges(skill: Skill, metric: Metric) -> bool:
    return any(check.weight and check.when.field and fits(metric.name, check.when.field) for check in skill.checks)


def _reads(skill: Skill, metric: Metric, services: Sequence[str]) -> bool:
    """By name: a live source that is left to choose may pass a metric over."""
    calls = [call.parameters for call in skill.calls if "metrics" in call.parameters]
    naming = [each.get("services", ()) for each in calls if fits(stem(metric.name), each["metrics"])]
    return all(any(fits(service, patterns) for patterns in naming) for service in services or metric.services)


def _covers(skill: Skill, call: Call) -> bool:
    return any(own.capability == call.capability and own.parameters in ({}, call.parameters) for own in skill.calls)


def _reaching(skill: Skill, wish: str, before: str) -> Edit:
    tables = wishes.named_tables(wish) + (("metrics",) if "metric" in wish.lower() else ())
    timed = [call for call in skill.calls if "before" in CATALOGUE[call.capability].parameters]
    old = [call for call in timed if not tables or CATALOGUE[call.capability].table in tables]
    new = [call.model_copy(update={"parameters": call.parameters | {"before": (before,)}}) for call in old]
    return Edit(drop_calls=tuple(old), calls=tuple(new))


async def _tried(skill: Skill, edit: Edit, ground: Ground | None, pool: Pool) -> Draft:
    files = edited(pool, skill.name, edit)
    if files == edited(pool, skill.name, Edit()):
        raise _NeedlessError(f"{skill.name} already does that.")
    after = pool.with_files(skill.name, files).get(skill.name)
    if not (edit.calls or edit.checks or edit.drop_checks):
        return Draft(skill.name, files, ("This is guidance for a model, and changes no call or check.",))
    if ground is None or (after.match and "diagnose" not in after.match.scenes):
        why = "there is no source, bundle or stored run" if ground is None else "it is not for diagnosis"
        return Draft(skill.name, files, (f"Not tried on any data, since {why}.",))
    trial = await try_skill(after, ground)
    if not edit.drop_calls and (
        complaint := trial.complaint([call for call in after.calls if call not in skill.calls])
    ):
        raise SkillError(f"The edit does not work: {complaint}.")
    return Draft(skill.name, files, (trial.account,))


async def _with_model(
    skill: Skill,
    wish: str,
    read: _Choice,
    ground: Ground,
    router: "Router",
    carry_out: Callable[[_Choice], Awaitable[Draft]],
) -> Draft:
    """The model says what is meant. Where the sentence has a plain verb, that stands."""
    from pydantic import create_model

    from housecall.learning.authoring.asking import MOST_CHOSEN, choices, fitted, insist, metric_line

    metrics = list(dict.fromkeys([*read.plan.metrics, *ground.metrics(read.plan.services)]))[:MOST_OFFERED]
    checks = {check.id: check for check in (*read.checks, *skill.checks) if check.weight}
    fields: dict[str, Any] = {"action": (Literal[get_args(Action)], ...)} if read.action == "note" else {}
    lines = []
    if metrics and read.action in ("watch", "note") and not read.plan.tables:
        fields["metrics"] = choices([metric.name for metric in metrics], MOST_CHOSEN)
        lines += ["Metrics:", *map(metric_line, metrics)]
    if checks and read.action != "watch":
        fields["checks"] = choices(list(checks)[:MOST_OFFERED], MOST_CHOSEN)
        lines += ["Checks:", *(f"- {name}" for name in list(checks)[:MOST_OFFERED])]
    if not fields:
        return await carry_out(read)

    async def use(answer: Any) -> Draft:
        chosen = tuple(metric for metric in metrics if metric.name in getattr(answer, "metrics", ()))
        picked = tuple(checks[name] for name in dict.fromkeys(getattr(answer, "checks", ())))
        plain = [metric.name for metric in read.plan.metrics] if read.action == "watch" else []
        plain += [check.id for check in read.checks] if read.action not in ("watch", "note") else []
        if plain and not {*plain} & {*(metric.name for metric in chosen), *(check.id for check in picked)}:
            raise SkillError(f"it leaves out what was asked for, such as {plain[0]}")
        plan = replace(read.plan, metrics=chosen, pointed=frozenset(metric.name for metric in chosen))
        return await carry_out(_Choice(getattr(answer, "action", read.action), plan, picked))

    head = f"An engineer wants this change to the rule {skill.name}: {wish}"
    tail = "List only those that the engineer means. An `action` of note keeps the sentence as advice."
    draft, model = await insist(
        router, create_model("Change", **fields), lambda room: fitted(head, lines, tail, room), use
    )
    return replace(draft, model=model, notes=(f"Read by the model {model}.", *draft.notes))
