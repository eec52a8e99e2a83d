"""What a fix has changed, and the steps that would take that back."""

from typing import Literal

from housecall.core.actions import Invocation
from housecall.core.fixes import Change, Fix, Step, every_step
from housecall.core.phrases import first_few

MOST_LISTED = 8


def half_done(fix: Fix, origin: str) -> Literal["", "left", "stuck"]:
    """Whether a step's half-done change is still there: `stuck` if its undo ran and found nothing to put back."""
    steps = every_step(fix)
    undos = {each.step.id: each.changed for each in fix.done if (each.step.role, each.step.serves) == ("undo", origin)}
    state: Literal["", "left", "stuck"] = ""
    for attempt in fix.attempts:
        if attempt.step in steps and steps[attempt.step].origin == origin and attempt.outcome in ("partial", "done"):
            state = "left" if attempt.outcome == "partial" else ""
        elif state and attempt.step in undos and attempt.outcome == "done":
            state = "" if undos[attempt.step] else "stuck"
    return state


def way_back(fix: Fix, step: Step, change: Change | None, *, has_another_way: bool) -> Invocation | None:
    """The undo to run unasked for a step that is left half done, if one may be. Both planners go by this.

    An undo is never itself undone. A diagnosis's fix is undone only to be made another way: with nothing left to try,
    that would just bring the fault back.
    """
    if not change or step.role == "undo" or half_done(fix, step.origin) != "left":
        return None
    return change.undo if has_another_way or not fix.run_id else None


def unsure_changes(fix: Fix) -> list[Change]:
    """Those that are half done, or whose outcome is unknown. While an undo is, the change that it serves stands."""
    steps, lost = every_step(fix), {each.step for each in fix.attempts if each.outcome == "unknown"}
    latest = {steps[each.step].origin: each for each in fix.doubted if steps[each.step].role != "undo"}
    return [change for origin, change in latest.items() if change.step in lost or half_done(fix, origin)]


def changes_made(fix: Fix) -> list[Change]:
    """Oldest first."""
    return [*_finished(fix), *unsure_changes(fix)]


def undo_steps(fix: Fix) -> tuple[Step, ...]:
    undos = [(change.device, change.undo) for change in reversed(changes_made(fix)) if change.undo]
    return tuple(
        Step(id=f"undo-{number}", action=undo.action, device=device, arguments=undo.arguments)
        for number, (device, undo) in enumerate(undos, 1)
    )


def so_far(fix: Fix) -> str:
    """How things stand, for a fix that ends early."""
    groups = {"Done so far": _finished(fix), "This may be half done": unsure_changes(fix)}
    said = [f"{label}: {first_few(map(_named, changes), MOST_LISTED)}." for label, changes in groups.items() if changes]
    put_back = any(each.changed for each in fix.done)
    return " ".join(said) or ("Nothing is left changed." if put_back else "Nothing was changed.")


def _finished(fix: Fix) -> list[Change]:
    """An undo and the half-done change that it put back cancel out."""
    return [done.change for done in fix.done if done.changed and done.step.role != "undo"]


def _named(change: Change) -> str:
    return f"{change.summary.rstrip('.')} ({change.device})"
