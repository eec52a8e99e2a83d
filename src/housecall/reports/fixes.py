"""What every view says of a fix."""

from datetime import datetime

from housecall.core.actions import Strategy
from housecall.core.fixes import ENDED, Attempt, Fix, Outcome, Replan, Status
from housecall.core.undoing import undo_steps

STATUS_WORDS: dict[Status, str] = {
    "planned": "Dry run",
    "waiting": "Waiting for approval",
    "running": "Running",
    "verifying": "Verifying",
    "succeeded": "Succeeded",
    "unverified": "Not verified",
    "stopped": "Stopped",
}
OUTCOME_WORDS: dict[Outcome, str] = {
    "done": "done",
    "unreachable": "unreachable",
    "failed": "failed",
    "no_effect": "no effect",
    "partial": "half done",
    "unknown": "outcome unknown",
    "refused": "refused",
    "blocked": "blocked",
}
_DECISIONS = {"retry": "Trying again", "move": "Moving to another device", "recover": "Clearing the way"}


def headline(fix: Fix) -> str:
    return f"{STATUS_WORDS[fix.status]}: {fix.task}"


def can_undo(fix: Fix) -> bool:
    return fix.status in ENDED and bool(undo_steps(fix))


def way(strategy: Strategy | None) -> str:
    return strategy.upper() if strategy else "Reading"


def story(fix: Fix) -> list[tuple[datetime, str]]:
    """Its attempts and replans, oldest first."""
    attempts = [(each.started_at, _attempt(each)) for each in fix.attempts]
    replans = [(each.at, _replan(each)) for each in fix.replans if each.decision != "stop"]
    return sorted([*attempts, *replans], key=lambda told: told[0])


def news(before: Fix | None, fix: Fix) -> list[str]:
    """What has happened between two looks."""
    known = story(before) if before else []
    lines = [text for time, text in story(fix) if (time, text) not in known]
    old = before.remaining if before else ()
    lines += [step.why for step in fix.remaining[:1] if step.role == "undo" and step not in old]
    if fix.current and fix.strategy and _sending(fix) != (before and _sending(before)):
        lines.append(f"Trying by {way(fix.strategy)} on {fix.current.device}: {fix.current.summary}")
    if fix.status == "verifying" and fix.watch and not (before and before.status == "verifying"):
        lines.append(f"Every step is done. Watching until {fix.watch.description}")
    earlier = before.verification.detail if before and before.verification else ""
    if fix.status == "verifying" and fix.verification and fix.verification.detail != earlier:
        lines.append(f"Not yet: {fix.verification.detail}")
    return lines


def _sending(fix: Fix) -> tuple[Strategy | None, int]:
    return fix.strategy, len(fix.attempts)


def _attempt(attempt: Attempt) -> str:
    return f"{way(attempt.strategy)} on {attempt.device}: {OUTCOME_WORDS[attempt.outcome]}. {attempt.observed}".strip()


def _replan(replan: Replan) -> str:
    return f"{_DECISIONS[replan.decision]}. {replan.why}"
