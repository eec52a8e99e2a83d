"""The planners' sentences."""

from collections.abc import Sequence

from housecall.core.actions import Strategy
from housecall.core.fixes import Attempt, Fix, Replan
from housecall.core.phrases import sentence
from housecall.core.undoing import so_far

NAMES: dict[Strategy | None, str] = {"api": "the API", "cli": "the CLI", "gui": "the GUI", None: "reading"}


def tried(attempts: Sequence[Attempt]) -> str:
    return " ".join(sentence(f"By {NAMES[each.strategy]}: {each.observed or each.outcome}") for each in attempts)


def why_stopped(fix: Fix, stop: Replan) -> str:
    """What failed, why nothing else is tried, and how things stand."""
    event = stop.event
    failed = event.change.summary if event.change else event.step.action
    said = [f"Stopped at: {failed}", event.reason, stop.why, so_far(fix)]
    return " ".join(map(sentence, filter(None, said)))
