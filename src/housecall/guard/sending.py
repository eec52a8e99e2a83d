"""Send one strategy's calls, and find out what came of them. Nothing else calls a device's `change`."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from housecall.core.actions import Action, Call, Strategy
from housecall.core.fixes import Outcome
from housecall.core.phrases import sentence
from housecall.devices.connection import Result
from housecall.devices.kinds import changes
from housecall.guard.changes import Aim, Readings
from housecall.guard.watching import Sight, watch

AFTER_AN_ERROR = 10.0  # seconds for an unchanged state to bear an error out; `settle` may be minutes, for a rollout
# These only fill in a form, which the next click or tap sends.
_ENTRIES = ("browser.fill", "browser.select", "browser.tick", "adb.type")


@dataclass(frozen=True)
class Sent:
    result: Result  # of the last call that was made
    landed: int  # changing calls before it that the device took
    in_doubt: bool  # whether the last call itself may have changed something
    screenshots: tuple[bytes, ...]


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    observed: str
    after: Readings
    if_unchanged: Outcome = "failed"


def lateness(action: Action) -> timedelta:
    """How long a request whose answer was lost may still land. Twice is harmless for a repeatable action."""
    return action.settle if action.repeatable else action.settle + action.timeout


def if_cut_off(action: Action, strategy: Strategy) -> Outcome:
    """What an unchanged state means after a lost answer. It may not show the first of several calls."""
    return "failed" if action.repeatable or _effects(action.strategies[strategy]) <= 1 else "unknown"


async def send(aim: Aim, strategy: Strategy, values: Readings, deadline: float) -> Sent:
    """`deadline` is on the loop's clock. Past it nothing is sent, since another worker may have given this one up."""
    calls, time = aim.declared.strategies[strategy], asyncio.get_running_loop().time
    result, made = Result("ok"), 0
    for call in calls:
        if (seconds := deadline - time()) <= 0:
            result = Result("unreachable", "The action's timeout ran out before all of its calls were sent.")
        elif changes(call):
            result = await aim.on.change(call, values, seconds)
        else:
            result = await aim.on.read(call, values, seconds)
        if result.status != "ok":
            break
        made += 1
    in_doubt = result.status in ("failed", "unknown") and changes(calls[made]) and not result.overtaken
    picture = result.screenshot or await aim.on.evidence(calls)
    return Sent(result, _effects(calls[:made]), in_doubt, (picture,) if picture else ())


async def judge(aim: Aim, strategy: Strategy, before: Readings, sent: Sent, *, screens: bool) -> Verdict:
    action, status, said = aim.declared, sent.result.status, sentence(sent.result.detail)
    if status == "refused":
        return Verdict("refused", f"{said} {'Its earlier calls were carried out.' * bool(sent.landed)}", {})
    if status != "ok" and not (sent.landed or sent.in_doubt):
        return Verdict(
            "unreachable" if status == "unreachable" else "failed", f"{said} That attempt changed nothing.", {}
        )
    settle = action.settle.total_seconds()
    meaning: Outcome
    if status == "ok":
        quiet, meaning, said = settle, "no_effect", "It reported success."
    elif status == "unknown":
        quiet, meaning = lateness(action).total_seconds(), if_cut_off(action, strategy)
        said += " With the outcome unknown, the state was checked."
    else:
        quiet, meaning = min(settle, AFTER_AN_ERROR), "failed"
    if status != "ok" and sent.landed and not action.repeatable:
        meaning = "partial"
    return verdict(await watch(aim, before, quiet=quiet, longest=settle, screens=screens), said, meaning)


def verdict(sight: Sight, said: str, if_unchanged: Outcome) -> Verdict:
    outcomes: dict[str, Outcome] = {"achieved": "done", "changed": "partial", "unreadable": "unknown"}
    words = sentence(sight.words)
    if sight.kind == "unchanged" and if_unchanged == "partial":
        words = "Its earlier calls were carried out, though the state does not show it."
    elif sight.kind == "unchanged" and if_unchanged == "unknown":
        words = "The state is as it was, but cannot show whether the first of its calls was carried out."
    return Verdict(outcomes.get(sight.kind, if_unchanged), f"{said} {words}", sight.state, if_unchanged)


def _effects(calls: Sequence[Call]) -> int:
    return sum(changes(call) and call.operation not in _ENTRIES for call in calls)
