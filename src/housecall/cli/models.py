"""`housecall models`: the configured models, and every call that was made to them."""

import json
from typing import Annotated

import typer

from housecall.cli.conventions import Listing
from housecall.cli.options import ConfigOption, LimitOption
from housecall.cli.output import JsonOption, print_health, print_json, print_lines
from housecall.cli.progress import progress
from housecall.cli.streams import emit, note, safe

_NONE = "No model is configured, and none is needed. To add one, see `models:` in docs/models.md."

models = typer.Typer(cls=Listing, help="List and check models, and see what they were sent and what it cost.")


def register(app: typer.Typer) -> None:
    app.add_typer(models, name="models")


@models.command("list")
def list_models(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """List the models, the cheapest first, with what each has used today (UTC)."""
    from housecall.api import models as api
    from housecall.core.config import Settings
    from housecall.core.home import home
    from housecall.reports.spending import spend_text

    settings = Settings.load(config, home())
    if not settings.config.models:
        note(_NONE)
        return
    for each in api.list_models(settings):
        where = f"{each.model} at {each.url}, {'local' if each.local else 'not local'}, {each.context:,} tokens"
        facts = [
            where if each.url else "",
            each.description,
            each.barred and f"Not asked. {each.barred}",
            f"Today: {spend_text(each.today)}",
        ]
        text = "\n  ".join(map(safe, [each.name, *filter(None, facts)]))
        emit((json.dumps(each.model_dump(mode="json")) if as_json else text) + "\n")


@models.command()
def check(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Put one short question to each model. Exit status 1 if one fails."""
    from housecall.api.models import check_models
    from housecall.core.config import Settings
    from housecall.core.home import home

    settings = Settings.load(config, home())
    if not settings.config.models:
        note(_NONE)
        return
    with progress("Asking the models"):
        found = check_models(settings)
    print_health(found, as_json, f"The models are set in {settings.path}")


@models.command()
def pull() -> None:
    """Download the embedder (91 MB, from Hugging Face), with which knowledge is also found by meaning."""
    from housecall.api import knowledge, remembering
    from housecall.core.home import home

    with progress("Downloading the embedder") as step:
        folder = knowledge.pull(progress=step)
        remembering.embed_stored(home(), step)
    note(f"The embedder is in {folder}")


@models.command()
def log(
    run: Annotated[str | None, typer.Option("--run", metavar="ID", help="Only the calls for this run.")] = None,
    limit: LimitOption = 20,
    as_json: JsonOption = False,
) -> None:
    """List calls to models, newest first. With --json, each has all that was sent and received."""
    from housecall.core.home import home
    from housecall.reports.spending import call_line
    from housecall.store import open_store

    with open_store(home()) as store:
        calls = store.model_calls.recent(limit, store.runs.get(run).id if run == "last" else run)
    if as_json:
        print_json(call.model_dump(mode="json") for call in calls)
    else:
        print_lines(map(call_line, calls))
    if not calls:
        note("No model was called for that run." if run else "No model has been called.")


@models.command()
def sent(call: Annotated[str, typer.Argument(metavar="ID", help="A call's id, or `last`.")]) -> None:
    """Print the body of one request, exactly as it left this machine."""
    from housecall.core.home import home
    from housecall.store import open_store

    with open_store(home()) as store:
        found = store.model_calls.get(call)
    note(f"POST {found.url}" if found.sent else f"The text of call {found.id} was deleted with its workflow or run.")
    emit(found.sent.encode() + b"\n")
