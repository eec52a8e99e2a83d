"""Which lessons an incident brings to mind, and whether they may overrule the Skills."""

from collections.abc import Iterable
from dataclasses import dataclass

from housecall.core.lessons import Clue, Lesson, Outline
from housecall.knowledge.lessons.clues import RESOURCE, is_distinctive, telling
from housecall.knowledge.lessons.incident import Incident, nearest, own_part

SAME = 0.8  # the likeness from which two pictures are of the same incident, but for names and noise
IDENTICAL = 0.95  # what one case with an everyday trait needs to overrule the Skills
EASED = 0.05  # less for each further case
GUESS = 0.3  # below this confidence the Skills' first suspect is seldom right, and there is little to overrule
SIMILAR = 0.55  # enough for an everyday trait to explain a suspect, though not to change it
SIMILAR_ITSELF = 0.7  # the same, judged by the suspect's own facts, since each service has other neighbours
PROVEN = 3  # cases in support
CLEARLY = 0.1  # a smaller difference in likeness, or in how much a fact tells, decides nothing
MAIN = 0.8  # of a component's most telling fact: a weaker one is a side effect, and explains nothing
_TELEMETRY = ("metric.", "trace.", "log.")


@dataclass(frozen=True)
class Recollection:
    lesson: Lesson
    clue: Clue
    component: str
    likeness: float

    @property
    def sure(self) -> bool:
        """Whether it may assert a cause, and not only put it first. Healthy systems show everyday traits too."""
        return self.lesson.distinctive


def recall(lessons: Iterable[Lesson], incident: Incident) -> list[Recollection]:
    """The lesson that fits best, and one more if that explains the same component about as well."""
    found = [one for lesson in lessons if lesson.status == "active" and (one := recollect(lesson, incident))]
    found.sort(key=lambda one: (-round(telling(one.clue), 1), -_standing(one), -one.lesson.updated_at.timestamp()))
    rivals = [
        one
        for one in found[1:]
        if one.component == found[0].component
        and telling(one.clue) >= MAIN * telling(found[0].clue)
        and one.lesson.explanation not in ("", found[0].lesson.explanation)
        and not one.lesson.no_action
        and one.likeness > found[0].likeness - 2 * CLEARLY
    ]
    return found[:1] + rivals[:1]


def _standing(one: Recollection) -> float:
    return one.likeness + CLEARLY * (min(one.lesson.support, PROVEN) + bool(one.lesson.explanation))


def recollect(lesson: Lesson, incident: Incident) -> Recollection | None:
    for clue, component in incident.showing(lesson.trait, lesson.least_strength):
        picture = incident.picture(component)
        one = Recollection(lesson, clue, component, nearest(picture, lesson.pictures))
        if _applies(one, incident) and one.likeness > nearest(picture, lesson.blamed_otherwise) - _benefit(lesson):
            unmoved = component == incident.outline.first
            if not unmoved or one.likeness > nearest(picture, lesson.explained_otherwise) - CLEARLY:
                return one
    return None


def _benefit(lesson: Lesson) -> float:
    """Of the doubt, so that one wrong correction does not silence a lesson that many cases bear out."""
    return 1.0 if lesson.support >= PROVEN * len(lesson.blamed_otherwise) and lesson.distinctive else 0.0


def misleads(one: Recollection, outline: Outline) -> bool:
    """Whether the Skills' first suspect rests on what misled them before.

    The same trouble shows in metrics, spans and logs, and chance decides which of them leads.
    """
    if not outline.lead or outline.lead.kind in one.lesson.overruled:
        return bool(outline.lead)
    before = any(kind.startswith(_TELEMETRY) for kind in one.lesson.overruled)
    return before and outline.lead.kind.startswith(_TELEMETRY) and one.likeness >= SIMILAR


def _applies(one: Recollection, incident: Incident) -> bool:
    lesson, outline = one.lesson, incident.outline
    if lesson.no_action:
        return one.component == outline.first and lesson.alert == outline.alert and one.likeness >= SAME
    is_main = one.clue == outline.lead or telling(one.clue) >= MAIN * incident.best_on(one.clue.component)
    if one.likeness < SAME and not is_main:
        return False
    if one.component == outline.first:
        if lesson.distinctive or one.likeness >= SIMILAR:
            return True
        own = own_part(incident.picture(one.component))
        return bool(own) and nearest(own, tuple(map(own_part, lesson.pictures))) >= SIMILAR_ITSELF
    if lesson.distinctive:
        return not outline.lead or misleads(one, outline) or telling(one.clue) > telling(outline.lead) + CLEARLY
    if outline.lead and is_distinctive(outline.lead) and telling(outline.lead) > RESOURCE:
        return False  # a mechanism that was seen outweighs any likeness
    needed = SAME if outline.confidence < GUESS else max(SAME, IDENTICAL - EASED * (lesson.support - 1))
    misled_again = outline.lead is None or outline.lead.kind in lesson.overruled
    return misled_again and one.likeness >= needed
