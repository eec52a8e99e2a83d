"""Let what engineers taught explain the first suspect, or put another before it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from housecall.agents.findings import shortlist
from housecall.agents.ranking import MOST_FOR_LEAD, Suspect, rank
from housecall.analysis.study import Study
from housecall.core.events import Event
from housecall.core.facts import Fact
from housecall.core.lessons import Lesson, Outline
from housecall.core.phrases import counted
from housecall.core.report import SUMMARY_LIMIT, Passage
from housecall.knowledge.lessons.clues import Names, clue_of, clues_of, is_open
from housecall.knowledge.lessons.incident import Incident
from housecall.knowledge.lessons.recall import SAME, Recollection, misleads, recall
from housecall.knowledge.lessons.wording import explained, meaning_of, values_of
from housecall.skills.checks import Finding
from housecall.skills.skill import Skill
from housecall.skills.spec import Check, Condition
from housecall.skills.templates import fill_within

LEARNED = "learned-"  # and a correction's id: the id of the check that it led to
SOURCE = "lesson "  # and a lesson's id: the source of its passage in a report
LIKE = "Like an earlier case: "
MOST_EXPLANATION = 140  # characters of a summary; the rest is for this incident's own evidence
TAUGHT_ONCE, TAUGHT_AGAIN = 0.75, 0.9  # the confidence that a lesson gives, by its support
RUNS_NAMED = 3

_CHANGE = "change.recent"
_LESSONS = Skill(
    name="lessons",
    description="What engineers said of earlier incidents.",
    version="",
    origin="user",
    folder=Path("lessons"),
    guidance="",
    extends=None,
    enabled=True,
    match=None,
    calls=(),
    checks=(),
    knowledge=(),
)


@dataclass(frozen=True)
class Recalled(Finding):
    """A finding with an engineer's explanation, which is never taken for a template."""

    explanation: str = ""
    passages: tuple[Passage, ...] = ()

    @property
    def summary(self) -> str:
        start = f"{LIKE}{self.explanation}. " if self.explanation else ""
        return start + fill_within(self.check.summary, self._spoken, SUMMARY_LIMIT - len(start))

    @property
    def knowledge(self) -> tuple[Passage, ...]:
        return (*self.passages, *super().knowledge)


def is_learned(finding: Finding) -> bool:
    return finding.check.id.startswith(LEARNED)


def outline_of(found: Sequence[Finding], seen: Study, event: Event, ranked: Sequence[Suspect] = ()) -> Outline:
    """`ranked` saves ranking the findings again."""
    own = [finding for finding in found if not is_learned(finding)]
    if not ranked or len(own) < len(found):
        ranked = rank(own, seen.graph, seen.traffic, event)
    first, components = next(iter(shortlist(ranked)), None), components_of(seen, event)
    names, lead = Names(components), first.findings[0].fact if first else None
    return Outline(
        clues=clues_of(seen.facts, names),
        components=components,
        edges=seen.graph.edges,
        nodes=dict(seen.nodes),
        namespace=event.namespace or "",
        alert=event.alert.name if event.alert else "",
        first=first.component if first else "",
        lead=clue_of(seen.facts.index(lead), lead, names) if lead else None,
        confidence=first.confidence if first else 0,
    )


def components_of(seen: Study, event: Event) -> tuple[str, ...]:
    namespaces = {event.namespace, *(fact.details.get("namespace") for fact in seen.facts)}
    names = {event.service, *seen.services, *seen.nodes, *(f"namespace/{name}" for name in namespaces if name)}
    for group in (*seen.graph.edges, *seen.nodes.values(), *((fact.component, *fact.explains) for fact in seen.facts)):
        names.update(group)
    return tuple(sorted(filter(None, names)))


def with_lessons(
    suspects: list[Suspect], found: Sequence[Finding], seen: Study, event: Event, lessons: Sequence[Lesson]
) -> tuple[list[Suspect], str | None]:
    """The suspects, and if a lesson has doubts about calling the first the cause, why."""
    kinds = {fact.kind for fact in seen.facts}
    if not (lessons := [lesson for lesson in lessons if lesson.trait.kind in kinds]):
        return suspects, None
    outline = outline_of(found, seen, event, suspects)
    if not (recalled := recall(lessons, Incident(outline))):
        return suspects, None
    best, fact = recalled[0], seen.facts[recalled[0].clue.index]
    old = next((each for each in suspects if each.component == best.component), None)
    others = [each for each in suspects if each is not old]
    held = old.findings if old else ()
    unmoved = old is not None and old in shortlist(suspects)[:1]
    told = _told(recalled, fact, held, unmoved)
    taught = MOST_FOR_LEAD if not best.sure else TAUGHT_AGAIN if best.lesson.support > 1 else TAUGHT_ONCE
    confidence = max(old.confidence if old else 0, taught if best.sure or not unmoved else 0)
    confidence = min(confidence, MOST_FOR_LEAD) if best.lesson.no_action else confidence
    affected = old.affected if old and old.affected else tuple(sorted(set(fact.explains) - {best.component}))
    if best.sure and misleads(best, outline):
        # What was taken for the cause last time is its victim, though no call may lead from the one to the other.
        victims = [(each.component, *each.affected) for each in others if each.component == outline.first]
        affected = tuple(name for name in dict.fromkeys(chain(affected, *victims)) if name != best.component)
    first = Suspect(
        component=best.component,
        score=max([told.score, *(each.score for each in suspects[:1])]),
        confidence=confidence,
        mapped=best.component in seen.graph,
        findings=(told, *(each for each in held if not is_learned(each))),
        affected=affected,
    )
    rest = [replace(each, confidence=min(each.confidence, confidence, 1 - confidence)) for each in others]
    if best.lesson.no_action:
        return [first, *rest], "This looks like an earlier case, of which an engineer said that it needed no action."
    doubt = f"This looks like an earlier case, which points at {best.component}, but the evidence is not enough."
    return [first, *rest], None if unmoved else doubt


def _told(recalled: Sequence[Recollection], fact: Fact, held: Sequence[Finding], unmoved: bool) -> Recalled:
    """What the Skills say of the fact stays, if they say anything."""
    best, own = recalled[0], [each for each in held if not is_learned(each)]
    base = next((each for each in own if each.fact is fact), None)
    # Only in much the same incident does a lesson's sign push aside a mechanism that the Skills have found.
    stands = unmoved and held[0].fact.role == "origin" and best.likeness < SAME
    if unmoved and held[0] in own and (base or stands or not best.sure):
        base = held[0]
    if base and base.check.lead and best.sure and base.fact is fact and fact.kind == _CHANGE:
        base = None  # its words doubt what the lesson asserts
    learned = next((each for each in held[:1] if is_learned(each) and each.fact is fact), None)
    notes = [explained(one.lesson.explanation, values_of(one.clue, one.component)) for one in recalled]
    if best.lesson.no_action:
        notes = [f"it needed no action{f' ({notes[0]})' if notes[0] else ''}"]
    explanation = "; or another: ".join(_cut(note, MOST_EXPLANATION // len(notes)) for note in notes if note)
    passages = tuple(map(_passage, recalled, notes))
    if learned and best.lesson.explanation and not learned.check.summary.startswith(LIKE):  # reworded by hand
        return Recalled(learned.skill, learned.check, fact, learned.support, "", passages)
    if own and not base and fact.kind == "workload.odd":  # a setting alone does not say how the workload fails
        return Recalled(own[0].skill, own[0].check, own[0].fact, (*own[0].support, fact), explanation, passages)
    if base:
        return Recalled(base.skill, base.check, base.fact, base.support, explanation, passages)
    check = Check(id="lesson", when=Condition(), weight=TAUGHT_ONCE, summary=plain_summary(fact), next=steps_for(fact))
    if learned:
        return Recalled(
            learned.skill, learned.check.model_copy(update={"summary": check.summary}), fact, (), explanation, passages
        )
    return Recalled(_LESSONS, check, fact, (), explanation, passages)


def plain_summary(fact: Fact) -> str:
    """A template for a fact that no check has words for."""
    if fact.kind == "workload.event":
        return "{component} has the warning {field}: {observed}"
    if fact.kind == _CHANGE:
        return "{component} had a {field} ({observed}) {when}."
    meaning = meaning_of(fact.kind)
    meaning = meaning[0].lower() + meaning[1:] if meaning[1:2].islower() or meaning.startswith("A ") else meaning
    if is_open(fact.kind):
        return f"In {{component}}, {meaning}: " + ("{line}" if "line" in fact.details else "{field}: {observed}")
    return f"In {{component}}, {meaning} ({{field}}: {{observed}}; expected: {{expected}})."


def steps_for(fact: Fact) -> tuple[str, ...]:
    if fact.details.get("object") and fact.details.get("namespace"):
        return ("See its state and events with `kubectl describe {object} -n {namespace}`.",)
    if fact.kind == _CHANGE:
        return ("Roll back the {field} of {component} if it is live, and see whether the trouble ends.",)
    return ("Look at {field} of {component} around the onset.",)


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def _passage(one: Recollection, note: str) -> Passage:
    lesson = one.lesson
    by = f", from {', '.join(lesson.authors[:RUNS_NAMED])}" if lesson.authors else ""
    said = f"{note}. " if note else ""
    return Passage(
        source=f"{SOURCE}{lesson.id}",
        title=f"Learned from {counted(lesson.support, 'case')}{by}",
        text=f"{said}Known by: {lesson.sign} Runs: {', '.join(lesson.runs[-RUNS_NAMED:])}.",
    )
