"""A Skill's rules for releases, in words."""

from collections.abc import Iterator

from housecall.analysis.releases.units import written
from housecall.core.times import exact_duration
from housecall.core.tolerances import GateRules, Tolerance


def rule_lines(rules: GateRules) -> Iterator[str]:
    settings = {
        "warm_up": None if rules.warm_up is None else exact_duration(rules.warm_up),
        "min_duration": None if rules.min_duration is None else exact_duration(rules.min_duration),
        "min_requests": rules.min_requests,
        "require": rules.require and ", ".join(rules.require),
    }
    if given := [f"{name} {value}" for name, value in settings.items() if value is not None]:
        yield "; ".join(given)
    yield from map(_tolerance, rules.tolerances)


def _tolerance(tolerance: Tolerance) -> str:
    subject = " ".join(filter(None, [tolerance.signal, *tolerance.metric, *tolerance.part]))
    amounts = " or ".join(written(amount.size, amount.unit) for amount in tolerance.absolute)
    terms = [
        tolerance.ignore and "ignored",
        tolerance.relative is not None and f"relative {written(tolerance.relative, 'share')}",
        amounts and f"absolute {amounts}",
        tolerance.margin and f"margin {tolerance.margin:g}",
        tolerance.strict and "strict",
        tolerance.worse and f"{tolerance.worse} is worse",
    ]
    return f"{subject}: {'; '.join(term for term in terms if isinstance(term, str) and term) or 'judged'}"
