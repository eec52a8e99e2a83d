"""`housecall serve`, its tokens and its audit log."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from housecall.cli import options
from housecall.cli.conventions import Listing
from housecall.cli.output import JsonOption
from housecall.cli.streams import emit, note, safe
from housecall.core.users import local_user

if TYPE_CHECKING:
    from housecall.core.access import Token
    from housecall.store.access import Access

USUAL_PORT = 8710

tokens = typer.Typer(cls=Listing, help="Make, list and revoke the server's tokens.")


def register(app: typer.Typer) -> None:
    app.command()(serve)
    app.command()(audit)
    app.add_typer(tokens, name="tokens")


def serve(
    host: Annotated[
        str, typer.Option("--host", metavar="ADDRESS", help="Where to listen; 0.0.0.0 is everywhere.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option("--port", metavar="N", min=0, max=65535, help="0 takes a free one.")
    ] = USUAL_PORT,
    config: options.ConfigOption = None,
) -> None:
    """Run the on-call service: webhooks, incidents, the API and the web console."""
    from housecall.core.config import Settings
    from housecall.core.home import home
    from housecall.server import running

    token = environment_token()
    running.serve(Settings.load(config, home()), host, port, token)


def environment_token() -> str | None:
    from housecall.core.errors import HousecallError

    token = os.environ.pop("HOUSECALL_TOKEN", "").strip()  # taken out, so that no child process inherits it
    if not (token.isascii() and token.isprintable()):
        raise HousecallError("HOUSECALL_TOKEN has characters that an HTTP header cannot carry. Use printable ASCII.")
    return token or None


@tokens.command()
def create(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Of its holder, as the audit log will show it.")],
    role: Annotated[
        Literal["ingest", "viewer", "agent", "responder", "admin"],
        typer.Option("--role", metavar="WORD", help="What its holder may do."),
    ],
    spaces: Annotated[
        list[str] | None,
        typer.Option("--space", metavar="NAME", help="A space of the memory that it may use, in place of `default`."),
    ] = None,
    expires: Annotated[
        str | None, typer.Option("--expires", metavar="DURATION", help="After how long: 12h, 90d. Default: never.")
    ] = None,
    config: options.ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a token, and print it once."""
    now, life = datetime.now(UTC), options.duration("--expires", expires)
    with _access(config) as access:
        token, secret = access.create_token(
            name, role, now, by=_user(), expires_at=None if life is None else now + life, spaces=spaces or ()
        )
    emit((json.dumps(token.model_dump(mode="json") | {"token": secret}) if as_json else secret) + "\n")
    note(f"Made {name}, with the role {role}. Save it now: only its digest is kept.")


@tokens.command("list")
def list_tokens(config: options.ConfigOption = None, as_json: JsonOption = False) -> None:
    """List the tokens, without their secrets."""
    with _access(config) as access:
        found = access.tokens()
    if as_json:
        emit("".join(token.model_dump_json() + "\n" for token in found))
    else:
        _table([(token.name, token.role, _spaces(token), _use(token), _state(token)) for token in found])
    if not found:
        note("There is no token yet. `housecall tokens create NAME --role ROLE` makes one.")


@tokens.command()
def revoke(
    name: Annotated[str, typer.Argument(metavar="NAME", help="As `housecall tokens list` shows it.")],
    config: options.ConfigOption = None,
) -> None:
    """Revoke a token, and end the browser sessions that were begun with it."""
    with _access(config) as access:
        access.revoke_token(name, datetime.now(UTC), by=_user())
    note(f"Revoked {name}.")


def audit(
    actor: Annotated[str | None, typer.Option("--actor", metavar="NAME", help="Only this token's.")] = None,
    since: Annotated[
        str | None, typer.Option("--since", metavar="DURATION", help="Only the last while, such as 12h or 7d.")
    ] = None,
    limit: options.LimitOption = 50,
    config: options.ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """List who did what through the server, newest first."""
    age = options.duration("--since", since)
    with _access(config) as access:
        page = access.audit(actor=actor, since=None if age is None else datetime.now(UTC) - age, limit=limit)
    if as_json:
        emit("".join(entry.model_dump_json() + "\n" for entry in page.items))
    else:
        _table(
            [
                (f"{each.time:%Y-%m-%d %H:%M:%S} UTC", each.actor, each.address, each.action, each.target, each.detail)
                for each in page.items
            ]
        )
    if not page.items:
        note("The audit log has no such entry.")
    if page.total > limit:
        note(f"There are {page.total - limit:,} older entries; --limit N lists more.")


@contextmanager
def _access(config: str | None) -> Iterator["Access"]:
    from housecall.core.config import Settings
    from housecall.core.home import home
    from housecall.store import open_store

    if config is not None:  # a misspelt file must not send a token to the wrong database
        Settings.load(config, home())
    with open_store(home()) as store:
        yield store.access


def _user() -> str:
    return f"{local_user('')} (shell)".strip()


def _spaces(token: "Token") -> str:
    from housecall.core.trajectories import DEFAULT_SPACE

    return "" if token.spaces == (DEFAULT_SPACE,) else f"in {', '.join(token.spaces)}"


def _use(token: "Token") -> str:
    return f"last used {token.used_at:%Y-%m-%d}" if token.used_at else "never used"


def _state(token: "Token") -> str:
    if token.revoked_at:
        return f"revoked {token.revoked_at:%Y-%m-%d}"
    if token.expires_at:
        return (
            f"{'expires' if token.expires_at > datetime.now(UTC) else 'expired'} {token.expires_at:%Y-%m-%d %H:%M} UTC"
        )
    return ""


def _table(rows: Sequence[Sequence[str]]) -> None:
    from housecall.reports.screen import columns

    cells = [[safe(cell) for cell in row] for row in rows]
    cells = [list(row) for row in zip(*filter(any, zip(*cells, strict=True)), strict=True)]  # no empty columns
    emit("".join(line + "\n" for line in columns(cells)))
