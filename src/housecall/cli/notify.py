"""`housecall notify` and `housecall handover`."""

import json
from datetime import UTC, datetime
from typing import Annotated

import typer

from housecall.cli import options
from housecall.cli.conventions import Listing
from housecall.cli.output import JsonOption, print_health, print_text, prose_screen
from housecall.cli.streams import emit, note, safe

_MOST_LISTED = 200

notify = typer.Typer(cls=Listing, help="Try the channels that notifications go to, and see what is stuck.")


def register(app: typer.Typer) -> None:
    app.command()(handover)
    app.add_typer(notify, name="notify")


def handover(
    since: Annotated[
        str | None, typer.Option("--since", metavar="DURATION", help="The shift's length. Default: 24h.")
    ] = None,
    send: Annotated[bool, typer.Option("--send", help="Also have the service post it to Slack and webhooks.")] = False,
    as_json: JsonOption = False,
    config: options.ConfigOption = None,
) -> None:
    """Sum up a shift: incidents, releases, fixes, settings still held, corrections, findings and spend."""
    from housecall.core.config import Settings
    from housecall.core.errors import HousecallError
    from housecall.core.home import home
    from housecall.incidents import handover as shift
    from housecall.incidents.notify.delivery import post_handover
    from housecall.reports.bulletins import handover_bulletin, render_bulletin
    from housecall.store import open_store

    length, now = options.duration("--since", since), datetime.now(UTC).replace(microsecond=0)
    if length is not None and not 0 < length.total_seconds() <= shift.LONGEST_SHIFT.total_seconds():
        raise HousecallError(f"--since must be above zero and at most {shift.LONGEST_SHIFT.days}d.")
    with open_store(home()) as store:
        digest = shift.handover(store, now - (length or shift.USUAL_SHIFT), now)
        if send:
            if not (names := post_handover(store, Settings.load(config, home()), digest)):
                raise HousecallError("There is no Slack or webhook channel under `notify:` to send it to.")
            note(f"Queued for {', '.join(names)}. `housecall serve` sends it.")
    if as_json:
        emit(json.dumps(digest.model_dump(mode="json")) + "\n")
    else:
        print_text(render_bulletin(handover_bulletin(digest), prose_screen()))


@notify.command("test")
def send_test(
    names: Annotated[list[str] | None, typer.Argument(metavar="CHANNEL", help="Default: all.")] = None,
    as_json: JsonOption = False,
    config: options.ConfigOption = None,
) -> None:
    """Send a test message now. It pages nobody. Exit status 1 if a channel fails."""
    from housecall.core.config import Settings
    from housecall.core.home import home
    from housecall.incidents.notify.trying import try_channels

    settings = Settings.load(config, home())
    found = try_channels(settings, names or [], datetime.now(UTC))
    print_health(found, as_json, f"The channels are set in {settings.path}")


@notify.command("list")
def list_unsent(as_json: JsonOption = False) -> None:
    """List the latest notifications that are waiting or were given up, with the reason."""
    from housecall.core.home import home
    from housecall.store import open_store

    with open_store(home()) as store:
        letters = store.outbox.unsent(_MOST_LISTED)
    for each in letters:
        line = f"{each.created_at:%Y-%m-%d %H:%M:%S} UTC  {each.channel}  {each.subject}: {each.state}. {each.problem}"
        emit((json.dumps(each.model_dump(mode="json", exclude={"content"})) if as_json else safe(line.strip())) + "\n")
    if not letters:
        note("Nothing is waiting.")


@notify.command()
def retry() -> None:
    """Queue again the notifications that were given up."""
    from housecall.core.home import home
    from housecall.store import open_store

    with open_store(home()) as store:
        note(f"Queued again: {store.outbox.retry(datetime.now(UTC)):,}. `housecall serve` sends them.")
