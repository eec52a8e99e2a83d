"""Keep an answer within `max_rows`, giving up the least telling detail first."""

from collections.abc import Sequence
from dataclasses import replace

from housecall.core.phrases import first_few
from housecall.signals.live.prometheus.api import Remarks
from housecall.signals.live.prometheus.plans import Plan
from housecall.signals.live.prometheus.timing import USUAL_POINTS, Timing

# Series read, times steps. A server takes a second or two of CPU for a million, and it may be struggling already.
USUAL_WORK = 5_000_000
OPTIONAL_WORK = 500_000  # for metrics that follow no convention, which never cost the others a step or a row


def fit(plans: Sequence[Plan], timing: Timing, max_rows: int, remarks: Remarks) -> tuple[list[Plan], int]:
    """The plans to run, and their step. They come in the order in which they are worth keeping."""
    kept, step = _needed([plan for plan in plans if not plan.recipe.optional], timing, max_rows, remarks)
    points = timing.steps(step).points
    room = min(max_rows - points * sum(plan.series for plan in kept), OPTIONAL_WORK)
    skipped = []
    for plan in (plan for plan in plans if plan.recipe.optional):
        if plan.series * points <= room:
            kept.append(plan)
            room -= plan.series * points
        else:
            skipped.append(plan.recipe.family)
    remarks.unread[:0] = skipped
    return kept, step


def _needed(plans: Sequence[Plan], timing: Timing, max_rows: int, remarks: Remarks) -> tuple[list[Plan], int]:
    read = sum(plan.series_read for plan in plans)
    usual = timing.step_for(read, USUAL_WORK)
    kept = _lighter(plans, remarks) if read * timing.steps(timing.usual_step).points > USUAL_WORK else list(plans)

    def step() -> int:
        return max(timing.step_for(sum(plan.series for plan in kept), max_rows), usual)

    def too_many() -> bool:
        return sum(plan.series for plan in kept) * timing.steps(step()).points > max_rows

    dropped, summed = [], []
    for place in reversed(range(len(kept))):
        plan = kept[place]
        if too_many() and not plan.recipe.whole and (fewer := replace(plan, summed=True)).series < plan.series:
            kept[place] = fewer
            summed.append(plan.recipe.metric)
    while too_many() and len(kept) > 1:
        # Metrics that were named are all wanted alike, so the one that costs most goes.
        place = max(range(len(kept)), key=lambda at: (kept[at].series if kept[at].recipe.whole else 0, at))
        dropped.append(kept.pop(place).recipe.metric)
    summed = [metric for metric in summed if metric not in dropped]
    given_up = [
        *([f"points are {step()} s apart and not {usual} s"] if step() > usual else []),
        *([f"instances are combined in {first_few(summed)}"] if summed else []),
        *([f"{first_few(dropped)} went unread"] if dropped else []),
    ]
    if given_up:
        # A long window can spare points.
        lost = summed or dropped or timing.steps(step()).points < USUAL_POINTS
        (remarks.losses if lost else remarks.notes).append(
            f"to stay within `max_rows` ({max_rows:,}), {'; '.join(given_up)}"
        )
    return kept, step()


def _lighter(plans: Sequence[Plan], remarks: Remarks) -> list[Plan]:
    """What callers measure is the dearest part, and mostly repeats what their callees do."""
    if any(plan.recipe.view.callee for plan in plans):
        remarks.notes.append("to spare the server, outgoing calls were read by service and without their median")
    return [
        replace(plan, summed=True) if plan.recipe.view.callee else plan
        for plan in plans
        if not (plan.recipe.view.callee and plan.recipe.metric.endswith("p50"))
    ]
