"""Apply a Skill's checks to facts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from housecall.core.facts import Fact
from housecall.core.globs import fits
from housecall.core.metric_names import in_words
from housecall.core.report import SUMMARY_LIMIT, Passage
from housecall.skills.offshoots import ORIGINALS
from housecall.skills.skill import Skill
from housecall.skills.spec import Check, Condition
from housecall.skills.templates import fill, fill_step, fill_within

FACT_VALUES = ("component", "kind", "field", "observed", "expected")


@dataclass(frozen=True)
class Finding:
    """A fact that a check holds against a component."""

    skill: Skill
    check: Check
    fact: Fact
    support: tuple[Fact, ...] = ()  # the facts that met the check's `also`

    @cached_property
    def component(self) -> str:
        return (self.check.blame and fill(self.check.blame, self._values).strip()) or self.fact.component

    @cached_property
    def score(self) -> float:
        return self.check.weight * min(fact.strength for fact in (self.fact, *self.support))

    @property
    def summary(self) -> str:
        return fill_within(self.check.summary, self._spoken, SUMMARY_LIMIT)

    @property
    def next_steps(self) -> tuple[str, ...]:
        return tuple(fill_step(step, self._values) for step in self.check.next)

    @property
    def knowledge(self) -> tuple[Passage, ...]:
        ids = (self.check.id, ORIGINALS.get(self.check.id, self.check.id))
        return tuple(each.passage for each in self.skill.knowledge if any(fits(name, each.checks) for name in ids))

    @property
    def _values(self) -> dict[str, str]:
        also = {f"also.{name}": value for fact in self.support[:1] for name, value in values_of(fact).items()}
        return values_of(self.fact) | also

    @property
    def _spoken(self) -> dict[str, str]:
        """For a summary. A step keeps a metric's name, which may be pasted."""
        fields = zip(("field", "also.field"), (self.fact, *self.support), strict=False)
        return self._values | {name: in_words(fact.field) for name, fact in fields if fact.kind.startswith("metric.")}


def values_of(fact: Fact) -> dict[str, str]:
    return fact.details | {name: getattr(fact, name) for name in FACT_VALUES}


def apply_checks(skill: Skill, facts: Sequence[Fact]) -> list[Finding]:
    by_kind: dict[str, list[Fact]] = defaultdict(list)
    for fact in sorted(facts, key=lambda fact: -fact.strength):
        by_kind[fact.kind].append(fact)

    def meeting(condition: Condition) -> list[Fact]:
        kinds = [kind for kind in by_kind if fits(kind, condition.kind)]
        return [fact for kind in kinds for fact in by_kind[kind] if holds(condition, fact)]

    def per_component(condition: Condition) -> dict[str, list[Fact]]:
        grouped: dict[str, list[Fact]] = defaultdict(list)
        for fact in meeting(condition):
            grouped[fact.component].append(fact)
        return grouped

    findings = []
    for check in skill.checks:
        candidates = meeting(check.when) if check.weight else []
        needed = [per_component(condition) for condition in check.also] if candidates else []
        barred = [per_component(condition) for condition in check.unless] if candidates else []
        for fact in candidates:
            support = [other for group in needed if (other := _another(group, fact))]
            if len(support) == len(needed) and not any(_another(group, fact) for group in barred):
                findings.append(Finding(skill, check, fact, tuple(support)))
    return findings


def _another(grouped: dict[str, list[Fact]], fact: Fact) -> Fact | None:
    return next((other for other in grouped[fact.component] if other is not fact), None)


def holds(condition: Condition, fact: Fact) -> bool:
    return (
        fact.strength >= condition.min_strength
        and condition.role in (None, fact.role)
        and condition.covers(fact.component)
        and fits(fact.field, condition.field)
        and fits(fact.observed, condition.observed)
        and fits(fact.expected, condition.expected)
        and all(name in fact.details and fits(fact.details[name], want) for name, want in condition.details.items())
    )
