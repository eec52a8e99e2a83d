"""Draw lessons from all cases. They depend on nothing else, so taking a case back takes back all that it taught."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from housecall.core.corrections import NO_CAUSE, Correction
from housecall.core.lessons import Clue, Lesson, Outline, Picture, Relation, Trait
from housecall.knowledge.lessons.clues import LEAST_STRENGTH, is_distinctive, stem, stems_said, telling, words_of
from housecall.knowledge.lessons.incident import Incident, nearest
from housecall.knowledge.lessons.recall import PROVEN, SAME, recollect
from housecall.knowledge.lessons.traits import shows, trait_of
from housecall.knowledge.lessons.wording import generalised, meaning_of, sign_of, title_of

# The further the cause is from a fact, the likelier that they met by chance.
_NEARNESS: dict[Relation, float] = {
    "self": 1.0,
    "named": 0.75,
    "namespace": 0.7,
    "explained": 0.6,
    "node": 0.55,
    "callee": 0.5,
    "caller": 0.4,
}
SPOKEN_OF = (1.0, 1.25, 1.8)  # by the words that the note shares with a fact; one may be chance
LEADING = 1.25  # for the fact that the Skills, too, thought the most of
LEAST_WORTH = 0.15
MOST_TRIED = 6
WEAKER = 0.6  # how much fainter the same trait may be next time
SAME_NOTE = 0.5  # the share of words from which two notes say the same
MOST_PICTURES = 20  # of each sort, the newest
_UNREADY = "workload.unready"


@dataclass(frozen=True)
class Case:
    said: Correction
    incident: Incident

    @property
    def cause(self) -> str:
        """For a case that needed no action, the component that looked like the cause."""
        return self.incident.outline.first if self.said.answer == NO_CAUSE else self.said.answer


@dataclass(frozen=True)
class Sign:
    """What gave one case away."""

    clue: Clue
    trait: Trait
    worth: float


@dataclass
class _Draft:
    sign: Sign
    explanation: str
    cases: list[Case] = field(default_factory=list)
    strengths: list[float] = field(default_factory=list)


def distil(records: Sequence[tuple[Correction, Outline]]) -> list[Lesson]:
    """`records` are oldest first."""
    cases = [Case(said, Incident(outline)) for said, outline in records]
    drafts: list[_Draft] = []
    for case in cases:
        if case.said.kind == "correction" and (sign := sign_in(case, cases)):
            explanation = generalised(case.said.note, sign.clue, case.cause, case.incident.names)
            draft = next((each for each in drafts if _merges(each, case, sign, explanation)), None)
            if draft is None:
                drafts.append(draft := _Draft(sign, explanation))
            draft.explanation = draft.explanation or explanation
            draft.cases.append(case)
            draft.strengths.append(sign.clue.strength)
    return [_tested(draft, cases) for draft in drafts]


def sign_in(case: Case, others: Sequence[Case] = ()) -> Sign | None:
    """The fact that tells most about the cause, and least often pointed elsewhere in other cases."""
    best: Sign | None = None
    for sign in sorted(_signs(case), key=lambda sign: -sign.worth)[:MOST_TRIED]:
        if best and best.worth >= sign.worth:
            break
        seen = [(other, other.incident.showing(sign.trait, _least(sign.clue.strength))) for other in others]
        astray = [all(name != other.cause for _, name in found) for other, found in seen if found and other is not case]
        worth = sign.worth * (1 - 0.6 * sum(astray) / (len(astray) + 1))
        if best is None or worth > best.worth:
            best = Sign(sign.clue, sign.trait, worth)
    return best


def _signs(case: Case) -> Iterator[Sign]:
    incident, note, lead = case.incident, case.said.note, case.incident.outline.lead
    said = stems_said(note)
    # `workload.unready` only repeats another fact's message, and next time it may repeat another's.
    told = {(clue.component, clue.words) for clue in incident.outline.clues if clue.words and clue.kind != _UNREADY}
    for clue in incident.outline.clues:
        if clue.kind == _UNREADY and (clue.component, clue.words) in told:
            continue
        for relation, slot in incident.relations(clue, case.cause):
            worth = telling(clue) * _NEARNESS[relation] * _spoken_of(clue, said)
            worth *= LEADING if clue == lead and relation == "self" else 1
            if worth >= LEAST_WORTH:
                trait = trait_of(clue, note, relation, slot)
                if (clue, case.cause) in incident.showing(trait, _least(clue.strength)):
                    yield Sign(clue, trait, worth)


def _spoken_of(clue: Clue, said: set[str]) -> float:
    if clue.kind == "workload.odd":  # few settings are odd, so naming one is no chance
        return SPOKEN_OF[-1 if said & stems_said(clue.field) else 0]
    shared = said & stems_said(" ".join([meaning_of(clue.kind), clue.kind, clue.field[:80], *clue.words]))
    return SPOKEN_OF[min(len(shared), len(SPOKEN_OF) - 1)]


def _least(strength: float) -> float:
    return round(max(LEAST_STRENGTH, WEAKER * strength), 2)


def _merges(draft: _Draft, case: Case, sign: Sign, explanation: str) -> bool:
    first, trait = draft.cases[0].said, draft.sign.trait
    if first.no_action != case.said.no_action or (first.no_action and first.alert != case.said.alert):
        return False
    one, other = ({stem(word) for word in words_of(text)} for text in (draft.explanation, explanation))
    agrees = not one or not other or len(one & other) > SAME_NOTE * len(one | other)
    return agrees and (trait.relation, trait.slot) == (sign.trait.relation, sign.trait.slot) and shows(sign.clue, trait)


def _tested(draft: _Draft, cases: Sequence[Case]) -> Lesson:
    """The lesson, once every other case has had its say."""
    taught = {case.said.id for case in draft.cases}
    untested = _lesson(draft, draft.cases)
    borne_out, astray, unexplained = list(draft.cases), list[tuple[Case, Picture]](), list[Picture]()
    for case in cases:
        if case.said.id in taught or not (one := recollect(untested, case.incident)):
            continue
        picture = case.incident.picture(one.component)
        if untested.no_action:
            agrees = case.said.no_action or (case.said.kind == "confirmation" and not case.said.asserted)
        else:
            agrees = one.component == case.said.answer
        if not agrees:
            astray.append((case, picture))
        elif case.said.kind == "confirmation":
            if taught.intersection(case.said.relied_on):
                borne_out.append(case)
            elif one.component == case.incident.outline.first:
                unexplained.append(picture)
    lesson = _lesson(draft, borne_out)
    # A case that merely shares the trait narrows the lesson. One that looks the same, or that it got wrong, refutes it.
    against = [
        case.said
        for case, picture in astray
        if taught.intersection(case.said.relied_on) or nearest(picture, lesson.pictures) >= SAME
    ]
    outvoted = len(against) > lesson.support or (
        len(against) == lesson.support
        and any(each.kind == "confirmation" or each.created_at > lesson.updated_at for each in against)
    )
    return lesson.model_copy(
        update={
            "status": "retired" if outvoted else "active",
            "against": len(against),
            "contradicted_by": tuple(each.run for each in against),
            "distinctive": lesson.distinctive and lesson.support >= PROVEN * len(astray),
            "blamed_otherwise": tuple(picture for _, picture in astray[-MOST_PICTURES:]),
            "explained_otherwise": tuple(unexplained[-MOST_PICTURES:]),
        }
    )


def _lesson(draft: _Draft, cases: Sequence[Case]) -> Lesson:
    first, outlines = cases[0].said, [(case.incident.outline, case.cause) for case in cases]
    return Lesson(
        id=first.id,
        updated_at=max(case.said.created_at for case in cases),
        title=title_of(draft.explanation) or ("Needs no action" if first.no_action else "No explanation was given"),
        sign=sign_of(draft.sign.trait),
        explanation=draft.explanation,
        no_action=first.no_action,
        alert=first.alert if first.no_action else "",
        trait=draft.sign.trait,
        distinctive=is_distinctive(draft.sign.clue),
        least_strength=_least(min(draft.strengths)),
        overruled=tuple(sorted({each.lead.kind for each, cause in outlines if each.lead and each.first != cause})),
        support=len(cases),
        corrections=tuple(case.said.id for case in cases),
        runs=tuple(case.said.run for case in cases),
        authors=tuple(dict.fromkeys(case.said.author for case in cases if case.said.author)),
        pictures=tuple(case.incident.picture(case.cause) for case in cases[-MOST_PICTURES:]),
    )
