"""`housecall stabilize`."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from housecall.cli.options import ConfigOption, LimitOption, SeenOption, duration
from housecall.cli.output import UNWELL, JsonOption
from housecall.cli.prompts import confirm, has_terminal
from housecall.cli.streams import emit, note
from housecall.core.users import local_user

if TYPE_CHECKING:
    from housecall.core.stabilizing import Account
    from housecall.store import Store

SHOWN = 40  # of a timeline's latest entries

SessionArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="ID", help="A session's id, a unique start of it, or `last`. Default: the one that is unfinished."
    ),
]

group = typer.Typer()


class Commander(StrEnum):
    RULES = "rules"
    MODEL = "model"


def register(app: typer.Typer) -> None:
    app.add_typer(group, name="stabilize")


@group.callback(invoke_without_command=True)
def stabilize(
    context: typer.Context,
    service: Annotated[list[str] | None, typer.Option("--service", metavar="NAME", help="Only this one.")] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Ask for an approval, and then act.")] = False,
    lasts: Annotated[str | None, typer.Option("--for", metavar="DURATION", help="How long. Default: 15m.")] = None,
    commander: Annotated[
        Commander, typer.Option(metavar="WORD", help="What picks each service's skill.")
    ] = Commander.RULES,
    weights: Annotated[
        Path | None, typer.Option(metavar="FILE.npz", help="Skills from `control train`, in place of the shipped ones.")
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Take one look, and end.")] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Keep overloaded services standing while the cause is fixed.

    It reads live metrics, and shows what it would do and why. With --apply and an approval, it scales, sheds load
    and limits retries within the configured bounds, and afterwards hands the original settings back.
    """
    from housecall.core.errors import HousecallError

    if context.invoked_subcommand:
        if service or apply or lasts or once or weights or as_json or config or commander != Commander.RULES:
            raise HousecallError(f"Options of `{context.invoked_subcommand}` go after that word.")
        return
    if once and (apply or lasts):
        raise HousecallError("--once only looks, so it takes neither --apply nor --for.")

    from housecall.api.stabilizing.running import Wish
    from housecall.cli.stabilize_session import attend
    from housecall.core.config import Settings
    from housecall.core.home import home
    from housecall.store import open_store

    wish = Wish(
        service or (), apply, duration("--for", lasts), "model" if commander == "model" else "rules", once, weights
    )
    settings = Settings.load(config, home())
    with open_store(home()) as store:
        if not attend(store, settings, wish, as_json=as_json, config=config):
            raise typer.Exit(UNWELL)


@group.command("list")
def list_sessions(
    limit: LimitOption = 20,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """List the sessions, newest first."""
    from housecall.api.stabilizing import deciding
    from housecall.cli.stabilize_session import say, warn_of_debts
    from housecall.reports.stabilizing import listing

    with _store() as store:
        found = deciding.latest(store, limit)
        if as_json:
            emit("".join(each.model_dump_json() + "\n" for each in found))
        elif found:
            say(listing(found))
        else:
            note("Nothing has been stabilised yet.")
        warn_of_debts(store)


@group.command()
def show(
    name: Annotated[
        str, typer.Argument(metavar="ID", help="A session's id, a unique start of it, or `last`.")
    ] = "last",
    whole: Annotated[bool, typer.Option("--all", help=f"The whole timeline, not its last {SHOWN} lines.")] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show a session's knobs, and what it did and why."""
    import json

    from housecall.api.stabilizing import deciding
    from housecall.cli.stabilize_session import say
    from housecall.reports import stabilizing as words

    with _store() as store:
        account = deciding.account(store, name)
        timeline = store.stabilizing.timeline((session := account.session).id)
    if as_json:
        moments = [each.model_dump(mode="json") for each in timeline]
        emit(json.dumps(account.model_dump(mode="json") | {"timeline": moments}) + "\n")
        return
    told = words.news(timeline)
    left_out = 0 if whole else max(len(told) - SHOWN, 0)
    say([f"Session {session.id}, asked for by {session.asked_by}", *words.outcome(account), ""])
    say([*words.knobs(account), *(f"warning: {each}" for each in session.warnings), ""])
    say([f"({left_out:,} earlier lines; --all shows them)"] * bool(left_out))
    say(words.line(each, session) for each in told[left_out:])


@group.command()
def approve(
    name: SessionArgument = None,
    seen: SeenOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Approve a session that waits, or give one that acts its time again."""
    from housecall.api.stabilizing import deciding
    from housecall.cli.stabilize_session import say
    from housecall.core.config import Settings
    from housecall.core.errors import HousecallError
    from housecall.core.home import home
    from housecall.reports import stabilizing as words

    with _store() as store:
        deciding.check_approvable(account := deciding.account(store, deciding.meant(store, name)))
        session = account.session
        if not as_json:
            say([f"Session {session.id}, asked for by {session.asked_by}", "", *words.terms(session), ""])
            say([words.promise(session)])
        if seen is None:
            if as_json:
                emit(account.model_dump_json() + "\n")
            if as_json or not has_terminal():
                command = f"housecall stabilize approve {session.id} --seen {account.seen}"
                raise HousecallError(f"Nothing was approved. To approve this: {command}")
            if not confirm("Approve?"):
                note(f"Nothing was approved. To end it: housecall stabilize end {session.id}")
                raise typer.Exit(UNWELL)
        settings = Settings.load(config, home())
        shown = account.seen if seen is None else seen
        _tell(deciding.approve(store, settings, session.id, seen=shown, by=local_user()), as_json)


@group.command()
def end(
    name: SessionArgument = None,
    keep: Annotated[bool, typer.Option("--keep", help="Leave the settings as they are now, for good.")] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """End a session, and hand the original settings back."""
    from housecall.api.stabilizing import deciding
    from housecall.core.config import Settings
    from housecall.core.home import home

    with _store() as store:
        name = deciding.meant(store, name)
        if keep:
            account = deciding.keep(store, Settings.load(config, home()), name, by=local_user())
        else:  # this much works even if the configuration is broken
            account = deciding.close(store, name, by=local_user())
        if any(each.in_question for each in account.holdings):
            account = deciding.end(store, Settings.load(config, home()), account.session.id, by=local_user())
    _tell(account, as_json)
    if account.owed:
        raise typer.Exit(UNWELL)


def _tell(account: "Account", as_json: bool) -> None:
    from housecall.cli.stabilize_session import say
    from housecall.reports.stabilizing import outcome

    emit(account.model_dump_json() + "\n") if as_json else say(outcome(account))


@contextmanager
def _store() -> Iterator["Store"]:
    from housecall.core.home import home
    from housecall.store import open_store

    with open_store(home()) as store:
        yield store
