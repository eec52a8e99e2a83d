"""Mend a Skill that names a service, metric or log line which a release has renamed or removed.

A new name goes in beside the old one, so that the Skill still gets the incidents from before the release right.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from housecall.analysis.metrics.measures import measure_of
from housecall.core.globs import escape, fits
from housecall.learning.authoring.ground import field_pattern, line_pattern
from housecall.learning.authoring.inventory import MOST_COMPARED, Name, Sort, Turnover, text_of
from housecall.skills.editing import Edit
from housecall.skills.spec import Call, Check, Condition, Spec

Patterns = tuple[str, ...]


@dataclass(frozen=True)
class Loss:
    sort: Sort
    service: str
    old: str
    new: str = ""  # empty if nothing took its place

    def __str__(self) -> str:
        what = {"service": "the service", "metric": "the metric", "line": "the log line"}[self.sort]
        old, new = (repr(self.old), repr(self.new)) if self.sort == "line" else (self.old, self.new)
        whose = "" if self.sort == "service" else f" of {self.service}"
        return f"{what} {old}{whose} " + (f"seems to be {new} now" if self.new else "is gone")


def references(spec: Spec) -> list[tuple[Sort, str, Patterns]]:
    """Each pattern that names something, with the services in which it is looked for."""
    found: list[tuple[Sort, Patterns, Patterns]] = [("service", spec.match.services if spec.match else (), ())]
    for call in spec.calls:
        services = call.parameters.get("services", ())
        queried = re.findall(r"[A-Za-z_]\w*", "".join(call.parameters.get("promql", ())))
        found += [("service", services, ()), ("metric", (*call.parameters.get("metrics", ()), *queried), services)]
    for when in (each for check in spec.checks if check.weight for each in (check.when, *check.also)):
        found.append(("service", when.component + when.not_component, ()))
        found += [("metric", when.field, when.component)] if _about(when, "metric") else []
        found += [("line", when.field + when.details.get("line", ()), when.component)] if _about(when, "log") else []
    scoped = [(sort, patterns, () if "{" in "".join(scope) else scope) for sort, patterns, scope in found]
    return list(dict.fromkeys((sort, pattern, scope) for sort, patterns, scope in scoped for pattern in patterns))


def losses(spec: Spec, turnover: Turnover, sorts: Collection[Sort]) -> list[Loss]:
    """What the Skill's patterns used to fit, where they now fit nothing. Only names of these sorts were read well."""
    found = []
    for sort, pattern, scope in (each for each in references(spec) if each[0] in sorts):
        gone = [name for name in turnover.gone if name[0] == sort and _fits(name, (pattern,)) and fits(name[1], scope)]
        held = [name for name in turnover.held if name[0] == sort and _fits(name, (pattern,))] if gone else []
        for old in gone[:MOST_COMPARED]:
            now = turnover.renamed.get(old[1], old[1])
            # One service's metric is not made up for by another's.
            if any(sort != "metric" or name[1] == now for name in held):
                continue
            if new := turnover.successor(old):
                found.append(Loss(sort, old[1], text_of(old), text_of(new)))
            elif not held and _is_removed(old, turnover):
                found.append(Loss(sort, old[1], text_of(old)))
    return list(dict.fromkeys(found))


def mend(spec: Spec, lost: Sequence[Loss]) -> Edit:
    calls = {place: _call(call, lost) for place, call in enumerate(spec.calls)}
    calls = {place: call for place, call in calls.items() if call != spec.calls[place]}
    checks = [mended for check in spec.checks if (mended := _check(check, lost)) != check]
    match = spec.match and spec.match.model_copy(update={"services": _widened(spec.match.services, lost, "service")})
    # A check on what is gone does no harm, and old incidents need it. It goes only if that is all there is to mend.
    dead = () if calls or checks else tuple(check.id for check in spec.checks if _is_dead(check.when, lost))
    kept = [place for place, call in calls.items() if call]
    return Edit(
        match=match,
        drop_calls=tuple(spec.calls[place] for place in sorted(calls, key=lambda place: place not in kept)),
        calls=tuple(call for call in calls.values() if call),
        checks=tuple(checks),
        drop_checks=dead,
    )


def _is_removed(old: Name, turnover: Turnover) -> bool:
    """An error that is not logged today has not been removed. Nor has a metric whose whole service is silent."""
    if old[0] == "line" or not turnover.same_estate(old):
        return False
    now = turnover.renamed.get(old[1], old[1])
    return old[0] == "service" or any(name[:2] == ("metric", now) for name in turnover.held)


def _about(when: Condition, family: str) -> bool:
    return not when.kind or any(kind.startswith((family, "*")) for kind in when.kind)


def _fits(name: Name, patterns: Patterns) -> bool:
    return fits(text_of(name), _with_stems(patterns) if name[0] == "metric" else patterns)


@lru_cache(maxsize=1024)
def _with_stems(patterns: Patterns) -> Patterns:
    """A pattern on a fact's field may name what was derived from the metric."""
    return patterns + tuple(re.sub(r"^(?:rate|mean)\((.*)\)\*?$|(.*):[^:]*$", r"\1\2", each) for each in patterns)


def _hit(patterns: Patterns, loss: Loss, text: str) -> bool:
    return bool(patterns) and _fits((loss.sort, text, "" if loss.sort == "service" else text), patterns)


def _widened(patterns: Patterns, lost: Sequence[Loss], sort: Sort, write: Callable[[str], str] = escape) -> Patterns:
    for loss in (loss for loss in lost if loss.sort == sort and loss.new):
        if _hit(patterns, loss, loss.old) and not _hit(patterns, loss, loss.new):
            patterns = (*patterns, write(loss.new))
    return patterns


def _call(call: Call, lost: Sequence[Loss]) -> Call | None:
    """None if all that it reads is gone."""
    given = dict(call.parameters)
    if "services" in given:
        given["services"] = _asked(given["services"], lost, "service")
    if "metrics" in given:
        # A live source reports a metric that it has never held as a failure, unless it is asked for by a glob.
        renamed = {escape(loss.old) for loss in lost if loss.sort == "metric" and loss.new}
        given["metrics"] = tuple(each + "*" * (each in renamed) for each in _asked(given["metrics"], lost, "metric"))
    if any(call.parameters[key] and not patterns for key, patterns in given.items()):
        return None
    for loss in (loss for loss in lost if loss.sort == "metric" and "promql" in given):
        named = re.compile(rf"(?<![\w:]){re.escape(loss.old)}(?![\w:])")
        if named.search(given["promql"][0]) and not loss.new:
            return None
        if re.fullmatch(r"[A-Za-z_]\w*", loss.new, re.ASCII):
            given["promql"] = (named.sub(loss.new, given["promql"][0]),)
    return call.model_copy(update={"parameters": given})


def _asked(patterns: Patterns, lost: Sequence[Loss], sort: Sort) -> Patterns:
    """Beside other patterns, a glob on what is gone costs nothing, and may yet fit something else."""
    gone = [loss for loss in lost if loss.sort == sort and not loss.new]
    exact = [each for each in patterns if "*" not in each or len(patterns) == 1]
    dead = [each for each in exact if any(_hit((each,), loss, loss.old) for loss in gone)]
    return tuple(each for each in _widened(patterns, lost, sort) if each not in dead)


def _check(check: Check, lost: Sequence[Loss]) -> Check:
    blamed = next((loss.new for loss in lost if loss.sort == "service" and loss.old == check.blame and loss.new), None)
    also, unless = (tuple(_condition(each, lost) for each in group) for group in (check.also, check.unless))
    mended = {"when": _condition(check.when, lost), "also": also, "unless": unless, "blame": blamed or check.blame}
    return check.model_copy(update=mended)


def _condition(when: Condition, lost: Sequence[Loss]) -> Condition:
    field, kind, role, details = when.field, when.kind, when.role, dict(when.details)
    for loss in lost:
        if loss.sort == "metric" and _about(when, "metric"):
            wider = _widened(field, [loss], "metric", field_pattern)
            # Analysis tells a metric's kind from its name, so a new name may bring a new kind.
            if wider != field and (measure := measure_of(loss.new)) and measure is not measure_of(loss.old):
                kind += () if fits(f"metric.{measure.name}", kind) else (f"metric.{measure.name}",)
                role = role if role == measure.role else None
            field = wider
    if _about(when, "log"):
        field = _widened(field, lost, "line", line_pattern)
        details |= {"line": _widened(details["line"], lost, "line", line_pattern)} if "line" in details else {}
    services = {key: _widened(getattr(when, key), lost, "service") for key in ("component", "not_component")}
    return when.model_copy(update={"field": field, "kind": kind, "role": role, "details": details, **services})


def _is_dead(when: Condition, lost: Sequence[Loss]) -> bool:
    def all_gone(patterns: Patterns, sort: Sort) -> bool:
        gone = [loss for loss in lost if loss.sort == sort and not loss.new]
        return bool(patterns) and all(any(_hit((each,), loss, loss.old) for loss in gone) for each in patterns)

    return all_gone(when.component, "service") or (_about(when, "metric") and all_gone(when.field, "metric"))
