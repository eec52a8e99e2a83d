"""What a fix has changed, and the steps that would take that back."""

from housecall.core.fixes import Change, Fix, Step


def half_done(fix: Fix) -> Change | None:
    """The change that was last sent, if it neither was finished nor is known to have left no trace."""
    sent = [attempt for attempt in fix.attempts if attempt.strategy and attempt.outcome != "blocked"]
    marked = [attempt for attempt in sent if attempt.outcome in ("partial", "unknown")]
    if not marked:
        return None
    last = marked[-1]
    later = fix.attempts[fix.attempts.index(last) + 1 :]
    cleared = last.outcome == "unknown" and any(each.step == last.step and each.outcome == "failed" for each in later)
    events = [*(replan.event for replan in fix.replans), *filter(None, [fix.failure])]
    origin = next((event.step.origin for event in events if event.step.id == last.step), last.step)
    mended = any(
        (done.step.origin == origin and done.step.device == last.device)
        or (done.step.role == "undo" and done.step.serves == origin)
        for done in fix.done
    )
    changes = [*(event.change for event in events), fix.current]
    return None if cleared or mended else next((each for each in changes if each and each.step == last.step), None)


def changes_made(fix: Fix) -> list[Change]:
    """Oldest first. A step that only took a half-done change back has left nothing."""
    made = [done.change for done in fix.done if done.changed and done.step.role != "undo"]
    return [*made, *filter(None, [half_done(fix)])]


def undo_steps(fix: Fix) -> tuple[Step, ...]:
    undos = [(change.device, change.undo) for change in reversed(changes_made(fix)) if change.undo]
    return tuple(
        Step(id=f"undo-{number}", action=undo.action, device=device, arguments=undo.arguments)
        for number, (device, undo) in enumerate(undos, 1)
    )
