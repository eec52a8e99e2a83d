"""`housecall ask`."""

import json
from typing import Annotated

import typer

from housecall.cli import options
from housecall.cli.output import JsonOption, print_text, terminal
from housecall.cli.progress import progress
from housecall.cli.streams import emit, note


def register(app: typer.Typer) -> None:
    app.command()(ask)


def ask(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="QUESTION", help='Such as "why is checkout slow since 03:10?"')
    ] = None,
    run: Annotated[str | None, typer.Option("--run", metavar="ID", help="Follow up on this run, or on `last`.")] = None,
    bundle: Annotated[
        str | None, typer.Option("--bundle", metavar="BUNDLE", help="Read this in place of the live sources.")
    ] = None,
    as_json: JsonOption = False,
    at: options.AtOption = None,
    service: options.ServiceOption = None,
    namespace: options.NamespaceOption = None,
    since: options.SinceOption = None,
    config: options.ConfigOption = None,
    no_model: options.NoModelOption = False,
) -> None:
    """Ask a question about the live sources, a bundle or an earlier run.

    With --run and no question, show what has been asked about that run.
    """
    from housecall.api import asking
    from housecall.reports.conversation import render_exchange

    if run is not None and not words:
        if not (exchanges := asking.conversation(run)):
            note("Nothing has been asked about that run.")
    else:
        moment, age = options.moment("--at", at), options.duration("--since", since)
        with progress("ask") as update:
            exchange = asking.ask(
                " ".join(words or ()),
                run=run,
                bundle=bundle,
                service=service,
                namespace=namespace,
                at=moment,
                since=age,
                config=config,
                use_model=not no_model,
                progress=update,
            )
        exchanges = [exchange]
    console = terminal()
    for place, exchange in enumerate(exchanges):
        if as_json:
            emit(json.dumps(exchange.model_dump(mode="json")) + "\n")
        else:
            emit("\n" * bool(place))
            print_text(render_exchange(exchange, width=console.width, encoding=console.encoding, quoting=not words))
