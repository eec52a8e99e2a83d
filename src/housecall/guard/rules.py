"""What the policy says about a change. Nothing here reads a device or the database."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from housecall.core import globs
from housecall.core.actions import Strategy, Value
from housecall.core.config import Settings, config_path
from housecall.core.policy import USUAL_STRATEGIES, Allow, Bound, Deny, Policy

SLACK = "slack:"


class Subject(Protocol):
    """As much of a change as the policy looks at."""

    @property
    def action(self) -> str: ...
    @property
    def device(self) -> str: ...
    @property
    def target(self) -> str: ...
    @property
    def arguments(self) -> Mapping[str, Value]: ...


@dataclass(frozen=True)
class Ruling:
    strategies: tuple[Strategy, ...]  # none if it is forbidden
    reason: str
    waived: bool = False
    approvers: tuple[str, ...] = ()
    lines: str = ""


def policy_from(settings: Settings) -> Callable[[], Policy]:
    """Reads the file anew each time, so that a rule which is taken out stops a fix that is under way.

    The function raises ConfigError, which the guard takes for a policy that forbids everything.
    """
    chosen = None if settings.path == config_path(None, settings.home) else settings.path
    return lambda: Settings.load(chosen, settings.home).section("policy", Policy)


def rule_on(
    policy: Policy, change: Subject, available: Sequence[Strategy], undo: str = "", *, waivable: bool = True
) -> Ruling:
    """A denial wins. After that, the first rule that fits decides. `undo` is the action that takes it back."""
    usable = tuple(available)
    for number, deny in enumerate(policy.deny, 1):
        if not _names(deny.as_meant(), change):
            continue
        if not (usable := tuple(each for each in usable if each not in deny.strategies)):
            why = f": {deny.reason.rstrip('.')}" if deny.reason else ""
            return Ruling((), f"Deny rule {number} of the policy forbids {_what(change)}{why}.")
    misses = []
    for number, rule in enumerate(policy.allow, 1):
        if rule.slip() and _fits(rule.as_meant(), change, usable) and (rule.blanks or not _fits(rule, change, usable)):
            return Ruling((), f"Rule {number} of the policy cannot allow {_what(change)}: {rule.slip()}")
        if not _names(rule, change):
            continue
        if miss := _miss(rule, change, usable):
            misses.append(f" Rule {number} {miss}.")
            continue
        waived = waivable and rule.approval == "waived"
        if not (waived or rule.approvers) and policy.lacks_approvers:
            return Ruling((), f"Nobody can approve {_what(change)}: the policy's `approvers` is blank. Fill it in.")
        return Ruling(
            tuple(each for each in usable if each in rule.strategies),
            f"Rule {number} of the policy allows it{' without an approval' if waived else ', once it is approved'}.",
            waived,
            () if waived else rule.approvers or policy.approvers,
        )
    reason = f"No rule of the policy allows {_what(change)}.{''.join(misses[:1])}"
    return Ruling((), reason, lines=_lines(policy, change, usable, undo))


def may_approve(person: str, approvers: Sequence[str]) -> bool:
    """Anybody in a workspace can click a button, so `*` does not reach into Slack."""
    from_slack = person.lower().startswith(SLACK)
    patterns = [each for each in approvers if each.lower().startswith(SLACK) == from_slack]
    return bool(person.strip() and patterns) and globs.fits(person, patterns)


def _names(rule: Allow | Deny, change: Subject) -> bool:
    pairs = ((change.action, rule.actions), (change.device, rule.devices), (change.target, rule.targets))
    return all(globs.fits(text, patterns) for text, patterns in pairs)


def _fits(rule: Allow, change: Subject, usable: Sequence[Strategy]) -> bool:
    return _names(rule, change) and not _miss(rule, change, usable)


def _miss(rule: Allow, change: Subject, usable: Sequence[Strategy]) -> str:
    for name, bound in rule.arguments.items():
        if name not in change.arguments:  # a misspelt name must not lift the bound
            return f"bounds `{name}`, which this action does not have"
        if wanted := _outside(bound, change.arguments[name]):
            return f"wants `{name}` to be {wanted}"
    if not set(usable) & set(rule.strategies):
        return f"allows only {' and '.join(rule.strategies)}, and here it takes {' or '.join(usable)}"
    return ""


def _outside(bound: Bound, value: Value) -> str:
    number = None if isinstance(value, str | bool) else value
    if bound.minimum is not None and (number is None or number < bound.minimum):
        return f"at least {bound.minimum:g}"
    if bound.maximum is not None and (number is None or number > bound.maximum):
        return f"at most {bound.maximum:g}"
    if bound.matches and not globs.fits(str(value), bound.matches):
        return " or ".join(bound.matches)
    return ""


def _what(change: Subject) -> str:
    return f"{change.action} of {change.target} on {change.device}"


def _lines(policy: Policy, change: Subject, usable: Sequence[Strategy], undo: str) -> str:
    """The narrowest rule that would allow it and its undo, with an approval."""
    actions = [change.action, undo] if undo not in ("", change.action) else change.action
    names = {"actions": actions, "devices": globs.escape(change.device), "targets": globs.escape(change.target)}
    fields = [f"{key}: {json.dumps(name, ensure_ascii=False)}" for key, name in names.items()]
    if not set(usable) & set(USUAL_STRATEGIES):
        fields.append("strategies: [gui]")
    merge = "  # into the one that you have" * bool(policy.model_fields_set)  # a key given twice is an error
    return f"policy:{merge}\n  allow:\n    - " + "\n      ".join(fields) + "\n"
