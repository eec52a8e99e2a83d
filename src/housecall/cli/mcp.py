"""`housecall mcp`."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from housecall.cli import options
from housecall.cli.serve import environment_token

if TYPE_CHECKING:
    from housecall.core.access import Actor
    from housecall.core.config import Settings

USUAL_PORT = 8711
USUAL_PRODUCER = "mcp"


def register(app: typer.Typer) -> None:
    app.command()(mcp)


def mcp(
    http: Annotated[bool, typer.Option("--http", help="Serve holders of tokens at /mcp, in place of stdio.")] = False,
    host: Annotated[
        str | None, typer.Option("--host", metavar="ADDRESS", help="HTTP: where to listen. Default: 127.0.0.1.")
    ] = None,
    port: Annotated[
        int | None,
        typer.Option("--port", metavar="N", min=0, max=65535, help=f"HTTP: 0 takes a free one. Default: {USUAL_PORT}."),
    ] = None,
    bundles: Annotated[
        str | None,
        typer.Option("--bundles", metavar="FOLDER", help="Read bundles only in here. Without it, HTTP reads none."),
    ] = None,
    producer: Annotated[
        str | None,
        typer.Option("--producer", metavar="NAME", help=f"stdio: its name in the memory. Default: {USUAL_PRODUCER}."),
    ] = None,
    space: Annotated[
        str | None, typer.Option("--space", metavar="NAME", help="stdio: the only space of the memory that it may use.")
    ] = None,
    config: options.ConfigOption = None,
) -> None:
    """Serve the memory, and read-only diagnosis, to other agents over MCP."""
    from housecall.core.config import Settings
    from housecall.core.errors import HousecallError
    from housecall.core.home import home

    if not http and (host is not None or port is not None):
        raise HousecallError("--host and --port go with --http.")
    if http and (producer is not None or space is not None):
        raise HousecallError("--producer and --space are for stdio. Over HTTP, each caller's token says both.")
    if bundles is not None and not (bundles.strip() and Path(bundles).is_dir()):
        raise HousecallError(f"--bundles: there is no folder {bundles!r}.")
    if find_spec("mcp") is None:
        raise HousecallError("This needs the MCP SDK: pip install 'housecall[mcp]'")
    settings, folder = Settings.load(config, home()), Path(bundles).resolve() if bundles else None
    agent = _agent(settings, producer, space)

    from housecall.server.mcp import transports

    if http:
        address = "127.0.0.1" if host is None else host
        transports.serve_http(settings, address, USUAL_PORT if port is None else port, environment_token(), folder)
    else:
        transports.serve_stdio(settings, agent, folder)


def _agent(settings: "Settings", producer: str | None, space: str | None) -> "Actor":
    from housecall.core.access import SPACE, Actor
    from housecall.core.errors import HousecallError
    from housecall.memory.settings import MemorySettings

    for flag, name in (("--producer", producer), ("--space", space)):
        if name is not None and not re.fullmatch(SPACE, name):
            raise HousecallError(f"{flag} takes up to 64 letters, digits and . _ -")
    space = space or settings.section("memory", MemorySettings).space
    return Actor(name=producer or USUAL_PRODUCER, role="agent", spaces=(space,))
