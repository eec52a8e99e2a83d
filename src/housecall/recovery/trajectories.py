"""A fix as runs that other agents can read, and such runs back as trials. Stored runs keep this wording."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import cast

from housecall.core.actions import Strategy
from housecall.core.fixes import Fix
from housecall.core.redaction import redact_record
from housecall.core.trajectories import Trajectory, Turn
from housecall.recovery.trials import Trial, trials_of

OBSERVED_LIMIT = 300
PREFIX = "fix-"  # of the id of a run that a fix left, before that fix's own
START = "not started"
_TASK = re.compile(r"(\S+) on (.+)")
_ACTION = re.compile(r"(?:check \S+|try \S+ by (api|cli|gui)) on .+")
# A device's own words come last, so they cannot pass for an outcome.
_OUTCOME = re.compile(r"([a-z_]+) at (\d{4}-\d\d-\d\dT[\d:.]+\+00:00)(?:, remedy (\S+))?: ")


def subtask(action: str, device: str) -> str:
    return f"{action} on {device}"


def trajectories_of(fix: Fix, producer: str) -> list[Trajectory]:
    """One for the whole fix, and one for each step on each device where it was tried. None if nothing was tried."""
    trials = sorted((each for each in trials_of(fix) if each.outcome != "blocked"), key=lambda each: each.at)
    if not trials:
        return []
    parts: dict[tuple[str, str], list[Trial]] = {}
    for trial in trials:
        parts.setdefault((trial.origin, trial.device), []).append(trial)
    runs = [(fix.id, f"Fix: {fix.task}", fix.status == "succeeded", trials)]
    runs += [
        (f"{fix.id}.{number}", subtask(own[0].action, own[0].device), own[-1].outcome == "done", own)
        for number, own in enumerate(parts.values(), 1)
    ]
    return [
        redact_record(Trajectory(id=PREFIX + id, task=task, producer=producer, success=good, steps=_turns(own, good)))
        for id, task, good, own in runs
    ]


def trials_in(task: str, turns: Sequence[Turn]) -> Iterator[Trial]:
    """Of a run on one device. Anyone may have written it, so whatever does not read as a trial is passed over."""
    if not (named := _TASK.fullmatch(task)):
        return
    for turn, following in pairwise(turns):
        tried, ended = _ACTION.fullmatch(turn.action), _OUTCOME.match(following.observation)
        if tried and ended and (at := _time(ended[2])):
            yield Trial(named[2], named[1], cast(Strategy | None, tried[1]), ended[1], at, remedy=ended[3] or "")


def _turns(trials: Sequence[Trial], success: bool) -> tuple[Turn, ...]:
    actions = [*map(_action, trials), "finish" if success else "give up"]
    observations = [START, *map(_observation, trials)]
    return tuple(Turn(observation=seen, action=did) for seen, did in zip(observations, actions, strict=True))


def _action(trial: Trial) -> str:
    how = f"try {trial.action} by {trial.strategy}" if trial.strategy else f"check {trial.action}"
    return f"{how} on {trial.device}"


def _observation(trial: Trial) -> str:
    remedy = f", remedy {trial.remedy}" if trial.remedy else ""
    said = " ".join(trial.observed.split())[:OBSERVED_LIMIT] or "nothing more"
    return f"{trial.outcome} at {trial.at.astimezone(UTC).isoformat()}{remedy}: {said}"


def _time(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None
