"""The edit to a Skill that a corrected diagnosis calls for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from housecall.agents.judging import Judgement
from housecall.agents.recalling import LEARNED, LIKE, MOST_EXPLANATION, is_learned, plain_summary, steps_for
from housecall.core.corrections import Correction
from housecall.core.facts import Fact
from housecall.core.lessons import Clue, Lesson
from housecall.core.proposals import Files
from housecall.knowledge.lessons.incident import Incident
from housecall.knowledge.lessons.wording import filled, title_of
from housecall.learning.blaming import Blamed
from housecall.skills.editing import Edit, edited
from housecall.skills.pool import Pool
from housecall.skills.spec import Check, Condition
from housecall.skills.templates import PLACEHOLDER

SKILL = "learned"
DESCRIPTION = "Calls, checks and guidance that came from engineers' corrections."
MECHANISM_WEIGHT = 0.9  # as the built-in checks that name one
WEIGHTS = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0)  # the least that makes the case right is taken
MOST_WORDS = 5  # of a message, in a check's pattern
_UNSEEN = (
    "Nothing in this run's data sets {cause} apart, so no check can find it. "
    "A source or a call that shows the fault is missing."
)


@dataclass(frozen=True)
class Mend:
    summary: str  # what the edit does, or why there is none
    files: Files = field(default_factory=dict)
    skill: str = SKILL


def mend(said: Correction, blamed: Blamed, lessons: Sequence[Lesson], pool: Pool) -> Mend:
    """`lessons` are all of them, with this correction taken in. A check is tried on its case first."""
    lesson = next((each for each in lessons if said.id in each.corrections), None)
    edit, words = Edit(calls=blamed.calls, drop_checks=_refuted(said, blamed, lessons, pool)), list[str]()
    words += [f"reads {' '.join([call.capability, *call.parameters.get('metrics', ())])}" for call in edit.calls]
    words += [f"drops the check {name}, which this case contradicts" for name in edit.drop_checks]
    if lesson and lesson.status == "active":
        check = next(_checks(said, blamed, lesson, edit, pool), None)
        guidance = f"- {lesson.sign} An engineer said: {title_of(lesson.explanation)}." if lesson.explanation else ""
        guidance = f"- {lesson.sign} This needed no action. {lesson.title}." if said.no_action else guidance
        if SKILL in pool.skills and guidance in pool.skills[SKILL].guidance:
            guidance = ""
        edit = edit.model_copy(update={"checks": (check,) if check else (), "guidance": guidance})
        words += [f"gains the check {check.id} on {lesson.trait.kind}"] if check else []
        words += ["gains a line of guidance"] if guidance else []
    if words:
        why = ""
        if lesson and lesson.status == "active" and not edit.checks and not said.no_action:
            why = " No new check would help." if lesson.distinctive else " That sign is too common for a check."
        return Mend(f"The Skill {SKILL} {', and '.join(words)}.{why}", edited(pool, SKILL, edit, DESCRIPTION))
    if lesson is None:
        return Mend("The run blamed nothing." if said.no_action else _UNSEEN.format(cause=said.answer))
    if lesson.status == "retired":
        return Mend(f"No edit: it would break run {', '.join(lesson.contradicted_by[:5])}, which looks the same.")
    return Mend("No edit: the Skills already say all that a check can.")


def _refuted(said: Correction, blamed: Blamed, lessons: Sequence[Lesson], pool: Pool) -> tuple[str, ...]:
    """Learned checks whose lesson is retired, or that misled this run and have no lesson left to bear them out."""
    own = {check.id for check in pool.skills[SKILL].checks} if SKILL in pool.skills else set()
    gone = {LEARNED + name for each in lessons if each.status == "retired" for name in each.corrections}
    if said.was != said.answer:
        sound = {name for each in lessons if each.distinctive and each.status == "active" for name in each.corrections}
        gone |= {LEARNED + name for name in said.relied_on if name not in sound}
    return tuple(sorted(own & gone))


def _checks(said: Correction, blamed: Blamed, lesson: Lesson, edit: Edit, pool: Pool) -> Iterator[Check]:
    """Those that make the case right, the lightest first."""
    shown = Incident(blamed.outline).showing(lesson.trait, lesson.least_strength)
    clue = next((clue for clue, component in shown if component == said.answer), None)
    if clue is None or not lesson.distinctive or said.no_action or (blame := _blame(lesson, clue, said.answer)) is None:
        return
    fact = blamed.snapshot.facts[clue.index]

    def judged(*checks: Check) -> Judgement:
        trial = edit.model_copy(update={"checks": checks})
        if trial == Edit():
            return blamed.snapshot.judged(pool)
        return blamed.snapshot.judged(pool.with_files(SKILL, edited(pool, SKILL, trial, DESCRIPTION)))

    now = judged()
    on_fact = sorted((each for each in now.findings if each.fact is fact), key=lambda each: -each.score)
    leading = now.suspects[0].findings[0] if now.suspects and now.suspects[0].component == said.answer else None
    if leading and is_learned(leading) and leading.fact is fact:
        return  # one with other words would only fight it; the lessons tell the two apart
    base = next((each.check for each in on_fact if not is_learned(each) and not each.support), None)
    if leading and base and not lesson.explanation and now.verdict == "cause_found":
        return
    when, cause = _condition(lesson, clue), blame or "{component}"
    check = Check(
        id=LEARNED + said.id,
        when=when,
        unless=_unless(fact, blamed),
        weight=0,
        summary=_said(lesson, cause) + (base.summary if base else plain_summary(fact)),
        next=base.next if base else steps_for(fact),
        blame=blame or None,
    )
    least = (
        min(1.0, round(base.weight + 0.01, 2)) if base else MECHANISM_WEIGHT if fact.role == "origin" else WEIGHTS[0]
    )
    unasserted = []
    for weight in (least, *(each for each in WEIGHTS if each > least)):
        result = judged(heavier := check.model_copy(update={"weight": weight}))
        if any(each.component == said.answer and each.findings[0].check.id == check.id for each in result.suspects[:1]):
            if result.verdict == "cause_found":
                yield heavier
            unasserted.append(heavier)
    yield from unasserted


def _blame(lesson: Lesson, clue: Clue, cause: str) -> str | None:
    """The check's `blame`. None where only the call graph could say, which checks do not see."""
    if lesson.trait.relation == "self":
        return ""
    values = {"field": clue.field, "observed": clue.observed, "expected": clue.expected, **clue.details}
    if lesson.trait.relation == "namespace" and "namespace" in clue.details:
        return "namespace/{namespace}"
    slot = lesson.trait.slot
    return next((f"{start}{{{slot}}}" for start in ("", "node/") if slot and start + values[slot] == cause), None)


def _condition(lesson: Lesson, clue: Clue) -> Condition:
    trait = lesson.trait
    words = [word for word in clue.words if word in trait.words]
    chosen = [word for word in words if word in trait.stressed or word in words[-MOST_WORDS:]]
    message = (f"*{'*'.join(chosen)}*",) if words else ()
    details = {name: (value,) for name, value in trait.details.items()}
    return Condition(
        kind=(trait.kind,),
        field=() if trait.field == "*" else (trait.field,),
        observed=() if "line" in clue.details else message,
        details=details | ({"line": message} if message and "line" in clue.details else {}),
        min_strength=lesson.least_strength,
    )


def _unless(fact: Fact, blamed: Blamed) -> tuple[Condition, ...]:
    """A symptom explains nothing where a mechanism shows, unless one showed in this case too."""
    mechanism = Condition(role="origin", min_strength=0.8)
    own = (each for each in blamed.snapshot.facts if each.component == fact.component)
    return (
        () if any(each.role == "origin" and each.strength >= mechanism.min_strength for each in own) else (mechanism,)
    )


def _said(lesson: Lesson, cause: str) -> str:
    """The explanation as the start of a template. What the engineer wrote in braces must not be filled in."""
    marked = filled(lesson.explanation, lambda name: f"\0{name}\0")
    text = PLACEHOLDER.sub(r"{ \1 }", marked)
    text = re.sub("\0(\\w+)\0", lambda found: cause if found[1] == "cause" else f"{{{found[1]}}}", text)
    if len(text) > MOST_EXPLANATION:
        text = re.sub(r"\{[^}]*$", "", text[:MOST_EXPLANATION]).rstrip() + "…"
    return f"{LIKE}{text}. " if text else ""
