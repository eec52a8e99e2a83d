"""Find what would make a well-formed Skill fail, or silently never fire."""

from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from housecall.analysis.kinds import KINDS
from housecall.core.catalogue import CATALOGUE
from housecall.core.errors import HousecallError
from housecall.core.globs import fits
from housecall.skills.calls import EVENT_VALUES, check_value
from housecall.skills.checks import FACT_VALUES
from housecall.skills.skill import Skill
from housecall.skills.spec import Call, Check
from housecall.skills.templates import placeholders, quoted_placeholders


def problems(skill: Skill) -> list[str]:
    found = [f"call {call.capability}: {problem}" for call in skill.calls for problem in _call_problems(call)]
    found += [f"check {check.id}: {problem}" for check in skill.checks for problem in _check_problems(check)]
    ids = Counter(check.id for check in skill.checks)
    found += [f"check {name}: the id is used {count} times" for name, count in ids.items() if count > 1]
    found += [
        f"knowledge: {_unknown('check', pattern, ids)}"
        for reading in skill.knowledge
        for pattern in reading.checks
        if not any(fits(name, [pattern]) for name in ids)
    ]
    if skill.gate and "gate" not in (skill.match.scenes if skill.match else ()):
        found.append("gate: it would never be used; add `scenes: [gate]` under `match`")
    return found


def _call_problems(call: Call) -> Iterator[str]:
    if call.capability not in CATALOGUE:
        yield _unknown("capability", call.capability, CATALOGUE)
        return
    allowed = CATALOGUE[call.capability].parameters
    if call.capability == "metrics.query":
        yield from (f"it needs the parameter {name}" for name in ("promql", "name") if name not in call.parameters)
    for name, values in call.parameters.items():
        if name not in allowed:
            yield _unknown("parameter", name, allowed)
            continue
        try:
            check_value(name, values)
        except HousecallError as error:
            yield f"{name}: {error}"
        for used in sorted(placeholders(" ".join(values))):
            if used not in EVENT_VALUES and not used.startswith("labels."):
                yield _unknown("placeholder", used, [*EVENT_VALUES, "labels.NAME"])


def _check_problems(check: Check) -> Iterator[str]:
    for condition in (check.when, *check.also, *check.unless):
        for pattern in condition.kind:
            if not _kinds(pattern):
                yield _unknown("fact kind", pattern, KINDS)
                return
        details = _details(condition.kind)
        yield from (_unknown("detail", name, details) for name in condition.details if name not in details)
    known = {*FACT_VALUES, *_details(check.when.kind)}
    known |= {f"also.{name}" for condition in check.also[:1] for name in (*FACT_VALUES, *_details(condition.kind))}
    for name in sorted(placeholders(" ".join([check.summary, *check.next, check.blame or ""])) - known):
        yield _unknown("placeholder", name, known)
    for name in sorted({name for step in check.next for name in quoted_placeholders(step)}):
        yield f"take the quotes from around {{{name}}} in its command: values are quoted when they are filled in"


def _kinds(pattern: str) -> list[str]:
    return [pattern] if pattern in KINDS else [name for name in KINDS if fits(name, [pattern])]


def _details(patterns: tuple[str, ...]) -> set[str]:
    return {detail for pattern in patterns or ("*",) for name in _kinds(pattern) for detail in KINDS[name].details}


def _unknown(what: str, name: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    if near := get_close_matches(name, choices, n=2, cutoff=0.75):
        return f"no {what} {name!r}; did you mean {' or '.join(near)}?"
    if len(choices) > 12:
        return f"no {what} {name!r}; `housecall skills catalogue` lists what there is"
    return f"no {what} {name!r}; there {'are ' + ', '.join(choices) if choices else 'is none'}"
