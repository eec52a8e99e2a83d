"""Approvals, the policy and the stop switch."""

import json
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from housecall.cli.options import ConfigOption, SeenOption
from housecall.cli.output import UNWELL, JsonOption, print_health
from housecall.cli.prompts import confirm, has_terminal
from housecall.cli.streams import emit, note, safe
from housecall.core.users import local_user

if TYPE_CHECKING:
    from housecall.core.approvals import Sending, Stop
    from housecall.core.fixes import Fix
    from housecall.core.report import Health
    from housecall.store import Store

_MOST_NAMED = 10

FixArgument = Annotated[str, typer.Argument(metavar="ID", help="A fix's id, a unique start of it, or `last`.")]
ReasonOption = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why, for the others and the audit log.")]

NAMELESS = "(shell)"  # in the audit, for a user who has no name

policy = typer.Typer(no_args_is_help=True, help="See what may be changed, and what is locked.")


def register(app: typer.Typer) -> None:
    for command in (approve, deny, stop, resume):
        app.command()(command)
    app.add_typer(policy, name="policy")


def approve(
    fix_id: Annotated[
        str | None,
        typer.Argument(metavar="ID", help="A fix's id, a unique start of it, or `last`. Default: the one that waits."),
    ] = None,
    seen: SeenOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show exactly what a waiting fix would change, and approve that."""
    from housecall.api import approving
    from housecall.core import approvals
    from housecall.core.errors import HousecallError
    from housecall.core.home import home
    from housecall.guard.wording import decided
    from housecall.store import open_store

    with open_store(home()) as store:
        fix = approving.waiting(store, _the_one_waiting(store) if fix_id is None else fix_id)
    if not as_json:
        emit(_awaited(fix))
    if seen is None:
        seen = approvals.seen(fix.awaiting)
        if as_json:
            awaiting = [each.model_dump(mode="json") for each in fix.awaiting]
            emit(json.dumps({"fix_id": fix.id, "seen": seen, "changes": awaiting}) + "\n")
        if as_json or not has_terminal():
            raise HousecallError(f"Nothing was approved. To approve this: housecall approve {fix.id} --seen {seen}")
        if not confirm("Approve?"):
            note(f"Nothing was approved, and the fix still waits. To end it: housecall deny {fix.id}")
            raise typer.Exit(UNWELL)
    decision = approving.approve(fix.id, seen=seen, by=local_user(NAMELESS), config=config)
    if as_json:
        emit(decision.model_dump_json() + "\n")
        return
    again = " It was approved already, and runs once." * decision.repeated
    emit(safe(f"{decided(decision)} That holds until {decision.expires_at:%H:%M} UTC.{again}") + "\n")
    note(f"The command that waits for it, or `housecall serve`, goes on. With neither: housecall fixes resume {fix.id}")


def deny(
    fix_id: FixArgument, reason: ReasonOption = "", as_json: JsonOption = False, config: ConfigOption = None
) -> None:
    """Refuse a fix. It changes nothing more, even if it was approved."""
    from housecall.api import approving

    decision = approving.deny(fix_id, by=local_user(NAMELESS), reason=reason, config=config)
    emit((decision.model_dump_json() if as_json else f"Denied. Fix {decision.fix_id} changes nothing more.") + "\n")


def stop(reason: ReasonOption = "", as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Stop all changes, on every worker. Diagnoses and notifications go on."""
    from housecall.api import approving
    from housecall.core.errors import StoreError

    try:
        stopped = approving.stop(by=local_user(NAMELESS), reason=reason, config=config)
    except StoreError as error:
        raise StoreError(f"Changes are NOT stopped. End any `serve`, `fix` or `stabilize` instead. {error}") from error
    after = "An attempt that is under way finishes, and no other begins until `housecall resume`."
    emit((stopped.model_dump_json() if as_json else f"{safe(_stopped(stopped))}\n{after}") + "\n")


def resume(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Allow changes again after `housecall stop`."""
    from housecall.api import approving

    was_on = approving.resume(by=local_user(NAMELESS), config=config)
    words = "Changes are allowed again. Fixes that were stopped stay so." if was_on else "Changes were not stopped."
    emit((json.dumps({"resumed": was_on}) if as_json else words) + "\n")
    for debt in _debts():
        note(f"warning: {debt.detail}")


@policy.command()
def check(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Say what each rule allows, and find rules that can never fit. No device is asked."""
    from housecall.core.config import Settings
    from housecall.core.home import home
    from housecall.core.policy import Policy
    from housecall.core.report import Health
    from housecall.devices.catalogue import load_actions
    from housecall.devices.registry import read_devices
    from housecall.guard import checking
    from housecall.store import has_store, open_store

    settings = Settings.load(config, home())
    rules = settings.section("policy", Policy)
    found = checking.check(rules, load_actions(settings), read_devices(settings))
    if not rules.allow:
        words = "Nothing may be changed. The dry run of a fix shows the rule that would allow it."
        found.append(Health(name="allow", ok=True, detail=words))
    found.append(Health(name="limits", ok=True, detail=", ".join(f"{name} {most}" for name, most in rules.limits)))
    if has_store(home()):
        with open_store(home()) as store:
            if stopped := store.guard.stopped():
                found.append(
                    Health(name="stop switch", ok=False, detail=f"{_stopped(stopped)} See `housecall resume`.")
                )
            locks = sorted(store.guard.locks(datetime.now(UTC)), key=lambda each: each.unsettled)
        for each in {(each.change.device, each.change.target): each for each in locks}.values():
            name = f"lock on {each.change.target} on {each.change.device}"
            found.append(Health(name=name, ok=not _in_doubt(each), detail=_lock(each)))
    print_health([*found, *_debts()], as_json, f"The policy is under `policy:` in {settings.path}.")


@policy.command()
def unlock(fix_id: FixArgument, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Free the targets that a fix holds. If its outcome is unknown, look at them first."""
    from housecall.api import approving

    freed = approving.unlock(fix_id, by=local_user(NAMELESS), config=config)
    for device, target in dict.fromkeys((each.change.device, each.change.target) for each in freed):
        record = {"fix_id": freed[0].fix_id, "device": device, "target": target}
        emit((json.dumps(record) if as_json else safe(f"Freed {target} on {device}.")) + "\n")


def _debts() -> "list[Health]":
    from housecall.api.stabilizing.checking import debts
    from housecall.core.home import home

    return debts(home())


def _the_one_waiting(store: "Store") -> str:
    from housecall.core.errors import HousecallError

    fixes = store.fixes.latest(_MOST_NAMED, statuses=["waiting"])
    if len(fixes) == 1:
        return fixes[0].id
    named = "; ".join(f"{each.id} ({each.task})" for each in fixes)
    raise HousecallError(f"Several fixes wait. Name one: {named}" if fixes else "No fix waits for an approval.")


def _awaited(fix: "Fix") -> str:
    from housecall.guard.wording import particulars

    lines = [f"Fix {fix.id}: {fix.task}" + f" (asked for by {fix.asked_by})" * bool(fix.asked_by), ""]
    for number, change in enumerate(fix.awaiting, 1):
        lines += [f"{number}. {change.summary}", *(f"   {label:<8} {text}" for label, text in particulars(change)), ""]
    return "".join(safe(line) + "\n" for line in lines)


def _stopped(stopped: "Stop") -> str:
    why = f": {stopped.reason.rstrip('.')}" if stopped.reason else ""
    return f"All changes are stopped, by {stopped.by} since {stopped.at:%Y-%m-%d %H:%M} UTC{why}."


def _in_doubt(lock: "Sending") -> bool:
    return lock.unsettled and (lock.attempt is not None or lock.quiet_at <= datetime.now(UTC))


def _lock(lock: "Sending") -> str:
    if _in_doubt(lock):
        return (
            f"The outcome of fix {lock.fix_id} ({lock.change.summary}) is unknown. Look at the target, then run "
            f"`housecall policy unlock {lock.fix_id}`."
        )
    return f"Fix {lock.fix_id} holds it until it ends, or else until {lock.held_until:%H:%M} UTC."
