"""Turn a choice of signals into calls and checks. A model only ever chooses, so it cannot write a call of its own."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from housecall.core.globs import escape
from housecall.learning.authoring.ground import TABLES, Ground, Metric, field_pattern, stem
from housecall.learning.authoring.nearest import checks_for_kind, checks_for_metric
from housecall.learning.authoring.wishes import slug
from housecall.skills.skill import Skill
from housecall.skills.spec import Call, Check, Condition

POINTED = 0.8  # for a signal that someone singled out: above a bare symptom, below a verified mechanism
KINDS = {
    "logs": ("log.new", "log.surge", "log.sequence"),
    "spans": ("trace.self_time", "trace.errors", "trace.gap", "trace.unanswered"),
    "changes": ("change.recent",),
}


@dataclass(frozen=True)
class Plan:
    services: tuple[str, ...]  # whose data is read; none means all
    metrics: tuple[Metric, ...] = ()
    tables: tuple[str, ...] = ()
    lines: tuple[str, ...] = ()  # patterns of log lines
    pointed: frozenset[str] = frozenset()  # the names of metrics that are singled out
    whole: tuple[str, ...] = ()  # the services that it is all about, where it is not about one thing
    step: str = ""  # what to do first when a metric that is singled out moves


def calls_of(plan: Plan, ground: Ground | None) -> list[Call]:
    scope = {"services": _literal(plan.services)} if plan.services else {}
    # A live source works quantiles and ratios out only when it is left to choose the metrics.
    plain = [each.name for each in plan.metrics if each.name.removesuffix(":rate") == stem(each.name)]
    calls = []
    if plain:
        calls.append(Call(capability="metrics.series", parameters=scope | {"metrics": _literal(map(stem, plain))}))
    if len(plain) < len(plan.metrics):
        calls.append(Call(capability="metrics.series", parameters=scope))
    calls += [Call(capability=TABLES[table], parameters=scope) for table in plan.tables]
    if plan.whole and ground and ground.bundle.signals.topology.height:
        calls.append(Call(capability="topology.edges"))
    if plan.whole and ground and ground.workloads & set(plan.services):
        calls += [Call(capability="kubernetes.state")]
        calls += [Call(capability="logs.tail", parameters=scope)] if "logs" in ground.tables(plan.services) else []
    return calls


def checks_of(plan: Plan, ground: Ground | None, skills: Sequence[Skill], taken: Collection[str] = ()) -> list[Check]:
    """`taken` are the ids that the Skill already uses."""
    used, checks = set(taken), []
    general = replace(plan, pointed=frozenset()) if plan.whole else plan
    found = [*_metric_checks(general, skills), *_line_checks(plan), *_other_checks(plan, ground, skills)]
    # A service's victims and culprits are judged as ever. Only what is singled out is held to certain services.
    scoped = [(check, () if plan.whole else plan.services) for check in found]
    if plan.whole:
        pointed = replace(plan, metrics=tuple(metric for metric in plan.metrics if metric.name in plan.pointed))
        scoped = [(check, plan.whole) for check in _metric_checks(pointed, skills)] + scoped
    for check, services in scoped:
        numbered = (f"{check.id}-{number}" for number in range(2, len(used) + 3))
        used.add(name := next(each for each in (check.id, *numbered) if each not in used))
        when = check.when.model_copy(update={"component": tuple(map(escape, services))})
        checks.append(check.model_copy(update={"id": name, "when": when}))
    return checks


def moved_check(name: str, fields: tuple[str, ...], *, lead: bool = False) -> Check:
    """For a metric that no Skill judges. More traffic, or slower calls, is a `lead`: it is seldom the cause itself."""
    return Check(
        id=slug(name) or "metric",
        when=Condition(kind=("metric.*",), field=fields),
        weight=POINTED,
        summary="{field} of {component} went from {expected} to {observed}.",
        next=("Find what moved {field} of {component}.",),
        lead=lead,
    )


def _metric_checks(plan: Plan, skills: Sequence[Skill]) -> Iterator[Check]:
    """Metrics that are judged alike share a check."""
    shared: list[tuple[Check, list[str]]] = []
    for metric in plan.metrics:
        pointed = metric.name in plan.pointed
        plain = moved_check("moved", (), lead=not metric.telling and "metric.other" not in metric.kinds)
        for check in checks_for_metric(skills, metric) or ([plain] if pointed else []):
            if pointed:
                steps = (plan.step, *check.next) if plan.step else check.next
                check = check.model_copy(update={"weight": max(check.weight, POINTED), "next": steps})
            fields = next((fields for other, fields in shared if other == check), None)
            if fields is None:
                shared.append((check, fields := []))
            fields.append(field_pattern(metric.name))
    for check, fields in shared:
        yield check.model_copy(update={"when": check.when.model_copy(update={"field": tuple(dict.fromkeys(fields))})})


def _line_checks(plan: Plan) -> Iterator[Check]:
    for pattern in plan.lines:
        yield Check(
            id=slug("logs", pattern, limit=40),
            when=Condition(kind=("log.new", "log.surge", "log.relayed"), details={"line": (pattern,)}),
            weight=POINTED,
            summary="{component} logs this at {observed}, against {expected} before: {line}",
            next=("Read the first of these lines in {component}, with the lines around it.",),
        )


def _other_checks(plan: Plan, ground: Ground | None, skills: Sequence[Skill]) -> list[Check]:
    kinds = [kind for table in plan.tables if not (table == "logs" and plan.lines) for kind in KINDS[table]]
    if plan.whole and ground:
        kinds += [fact.kind for fact in ground.facts(plan.services) if fact.evidence[0].source == "kubernetes"]
    found = {(check.id, check.summary): check for kind in kinds for check in checks_for_kind(skills, kind)}
    return list(found.values())


def _literal(names: Iterable[str]) -> tuple[str, ...]:
    """A brace would be read as a placeholder, so any one character stands in for it."""
    return tuple(dict.fromkeys(escape(name).replace("{", "?") for name in names))
