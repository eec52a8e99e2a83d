"""The planners' sentences."""

from collections.abc import Sequence

from housecall.core.actions import Strategy
from housecall.core.fixes import Attempt, Fix, Replan
from housecall.core.phrases import first_few

NAMES: dict[Strategy | None, str] = {"api": "the API", "cli": "the CLI", "gui": "the GUI", None: "reading"}
MOST_LISTED = 8


def sentence(text: str) -> str:
    text = text.strip()
    return text if not text or text.endswith((".", "?", "!")) else f"{text}."


def tried(attempts: Sequence[Attempt]) -> str:
    return " ".join(sentence(f"By {NAMES[each.strategy]}: {each.observed or each.outcome}") for each in attempts)


def why_stopped(fix: Fix, stop: Replan) -> str:
    """What failed, why nothing else is tried, and how things stand."""
    event = stop.event
    failed = event.change.summary if event.change else event.step.action
    said = [f"Stopped at: {failed}", event.reason, stop.why, _so_far(fix, stop)]
    return " ".join(map(sentence, filter(None, said)))


def _so_far(fix: Fix, stop: Replan) -> str:
    undone = {each.step.serves for each in fix.done if each.step.role == "undo"}
    changed = [f"{each.change.summary.rstrip('.')} ({each.change.device})" for each in fix.done if each.changed]
    steps = {each.step for each in fix.attempts if each.outcome in ("partial", "unknown")}
    unsure = stop.event.step.id in steps or stop.event.step.role == "undo" or (bool(steps) and not undone)
    if changed:
        return f"Done so far: {first_few(changed, MOST_LISTED)}"
    return "Nothing else was changed" if unsure else "Nothing was changed"
