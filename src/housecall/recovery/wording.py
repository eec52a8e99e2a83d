"""The planners' sentences."""

from collections.abc import Sequence

from housecall.core.actions import Strategy
from housecall.core.fixes import Attempt, Fix, Replan
from housecall.core.phrases import first_few
from housecall.recovery.chain import every_step, half_done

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
    """An undo and the half-done change that it put back cancel out."""
    kept = [each.change for each in fix.done if each.changed and each.step.role != "undo"]
    listed = first_few((f"{each.summary.rstrip('.')} ({each.device})" for each in kept), MOST_LISTED)
    half = any(half_done(fix, step.origin) for step in every_step(fix).values())
    unsaid = "A change is left half done. " if half and "half" not in stop.why else ""
    if kept:
        return f"{unsaid}Done so far: {listed}"
    if half or stop.event.category == "unknown":
        return f"{unsaid}Nothing else was changed"
    return "Nothing is left changed" if any(each.changed for each in fix.done) else "Nothing was changed"
