"""A change as it is put to whoever approves it. The terminal and Slack show the same words, and cut none."""

import json

from housecall.core.actions import Value
from housecall.core.approvals import Decision
from housecall.core.fixes import Change

_STRATEGIES = {"api": "API", "cli": "command line", "gui": "GUI"}


def particulars(change: Change) -> list[tuple[str, str]]:
    """Labels and texts, to go under its summary."""
    arguments = " ".join(f"{name}={_exactly(value)}" for name, value in change.arguments.items())
    rows = [
        ("Target", f"{change.target} on {change.device}"),
        ("Action", f"{change.action} {arguments}".strip()),
        ("By", ", or else ".join(_STRATEGIES[each] for each in change.strategies)),
        ("Only if", "; ".join(change.requires)),
        ("Undo", change.undo_summary or "None: it cannot be undone."),
    ]
    return [(label, text) for label, text in rows if text]


def decided(decision: Decision) -> str:
    words = f"{decision.verdict.capitalize()} by {decision.by} at {decision.at:%H:%M} UTC"
    return f"{words}: {decision.reason.rstrip('.')}." if decision.reason else f"{words}."


def _exactly(value: Value) -> str:
    """Quoted unless it is one plain word, so that no blank, line break or invisible character hides in it."""
    plain = isinstance(value, str) and value and value.isprintable() and not set(value) & set(" \"'")
    return str(value) if plain else json.dumps(value, ensure_ascii=not str(value).isprintable())
