"""An investigation as a run that others can learn from, and such runs as a hint of where to look.

Stored runs keep this wording.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from housecall.agents.reasoning.dossier import STRONG, Item, one_line
from housecall.core.report import Explanation, Lookup, Report, Run
from housecall.core.trajectories import Hit, Situation, Trajectory, Turn

MOST_HINTS = 3  # as many calls as a model may make
MOST_LEADS = 3
TEXT_LIMIT = 300
ALL = "all"
_LOOKUP = re.compile(r"look up (\S+) of (\S+)(?: for ([\w:.-]{1,40}))?")
_FRUITFUL = ("data: ", "partial: ")

Recall = Callable[[Situation], Sequence[Hit]]
Call = tuple[str, str, str]  # capability, service, name


@dataclass(frozen=True)
class Hints:
    calls: dict[Call, list[str]]  # each with the receipts of the runs that made it

    def items(self) -> list[Item]:
        """Not citable: what helped another time is no evidence of what is wrong now."""
        told = "; ".join(
            f"{capability} of {service or ALL}{name and f' for {name}'}" for capability, service, name in self.calls
        )
        return [Item("", f"Calls that found data in like cases, since confirmed: {told}", STRONG)] if told else []

    def receipts(self, made: Sequence[Lookup]) -> tuple[str, ...]:
        """Of the runs whose hint was taken."""
        taken = (self.calls.get((each.capability, each.service, each.name), ()) for each in made)
        return tuple(dict.fromkeys(receipt for receipts in taken for receipt in receipts if receipt))


def run_name(run_id: str) -> str:
    return f"investigation-{run_id}"


def situation_of(run: Run) -> Situation | None:
    """None unless it is a diagnosis with a lead."""
    if not isinstance(run, Report) or not run.causes:
        return None
    alert, first = run.event.alert, run.causes[0]
    subject = " on ".join(filter(None, [alert.name if alert else "trouble", run.event.service]))
    seen = " ".join(f"{each.component}: {one_line(each.summary, TEXT_LIMIT)}" for each in run.causes[:MOST_LEADS])
    return Situation(task=one_line(f"Investigate {subject}, led by {first.component}", TEXT_LIMIT), observation=seen)


def trajectory_of(run: Run, said: Explanation, producer: str) -> Trajectory | None:
    """Not a success until an engineer confirms its cause. None if the model looked nothing up."""
    situation = situation_of(run)
    if not situation or not said.lookups or not isinstance(run, Report):
        return None
    actions = [
        f"look up {each.capability} of {each.service or ALL}{each.name and f' for {each.name}'}"
        for each in said.lookups
    ]
    seen = [situation.observation, *(f"{each.outcome}: {one_line(each.detail, TEXT_LIMIT)}" for each in said.lookups)]
    turns = zip(seen, [*actions, f"blame {run.causes[0].component}"], strict=True)
    steps = tuple(Turn(observation=observation, action=action) for observation, action in turns)
    return Trajectory(id=run_name(run.id), task=situation.task, producer=producer, success=False, steps=steps)


def hints_in(hits: Sequence[Hit], offered: Collection[str], components: Collection[str]) -> Hints:
    """Anyone may have written a run, so nothing of it is shown but calls that could be made now, nor whom it blamed."""
    calls: dict[Call, list[str]] = {}
    for hit in hits:
        for turn, following in zip(hit.steps, hit.steps[1:], strict=False):
            found = _LOOKUP.fullmatch(turn.action)
            if not found or found[1] not in offered or not following.observation.startswith(_FRUITFUL):
                continue
            call = (found[1], "" if found[2] == ALL else found[2], found[3] or "")
            if (not call[1] or call[1] in components) and (call in calls or len(calls) < MOST_HINTS):
                calls.setdefault(call, []).append(hit.receipt)
    return Hints(calls)
