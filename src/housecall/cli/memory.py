"""`housecall memory`: runs that agents share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from housecall.cli.conventions import Listing
from housecall.cli.options import ConfigOption, LimitOption
from housecall.cli.output import JsonOption, print_json, print_text, screen
from housecall.cli.streams import BAD_INPUT, attempt, complain, emit, note, safe
from housecall.core.phrases import counted, first_few
from housecall.core.users import local_user

if TYPE_CHECKING:
    from housecall.memory.library import Memory

ERRORS_SHOWN = 20  # --json has them all

commands = typer.Typer(cls=Listing, help="Keep agents' runs, and find the steps of them that fit a task.")

Space = Annotated[
    str | None,
    typer.Option(
        "--space", metavar="NAME", help="A team's own runs. Default: `memory.space` of the configuration, or `default`."
    ),
]
Producer = Annotated[str | None, typer.Option("--producer", metavar="NAME", help="Only this producer's.")]
Consumer = Annotated[str | None, typer.Option("--consumer", metavar="NAME", help="The agent that takes the advice.")]


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="memory")


@commands.command()
def add(
    files: Annotated[list[str], typer.Argument(metavar="FILE.jsonl", help="One run a line; - is standard input.")],
    producer: Annotated[str | None, typer.Option("--producer", metavar="NAME", help="For rows that name none.")] = None,
    space: Space = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Store runs. A row has task, producer, success, and steps or messages.

    Exit status 2 if a row or a file could not be read. The others are still stored.
    """
    from functools import partial

    from housecall.api.remembering import add_file
    from housecall.cli.progress import progress
    from housecall.reports.memory import tally

    counts = {"added": 0, "merged": 0, "replaced": 0}
    rejected: list[dict[str, object]] = []
    failures = []
    with _opened(space, config) as memory, progress("memory") as update:
        for file in files:
            added, failure = attempt(partial(add_file, memory, file, producer, update))
            if added is None:
                failures.append(failure or "")
                continue
            counts = {name: number + getattr(added, name) for name, number in counts.items()}
            rejected += [{"file": safe(file), **each.model_dump()} for each in added.rejected]
    for problem in failures + ["{file}, line {line}: {error}.".format(**each) for each in rejected[:ERRORS_SHOWN]]:
        complain(problem)
    if len(rejected) > ERRORS_SHOWN:
        complain(f"{len(rejected) - ERRORS_SHOWN:,} more rows. --json lists them all.")
    if as_json:
        print_json([counts | {"rejected": rejected} | ({"error": " ".join(failures)} if failures else {})])
    elif len(failures) < len(files):
        emit(tally(**counts, rejected=len(rejected)) + "\n")
    if failures or rejected:
        raise typer.Exit(BAD_INPUT)


@commands.command()
def search(
    task: Annotated[str, typer.Option("--task", metavar="TEXT", help="What the agent is to do.")],
    observation: Annotated[str, typer.Option("--observation", metavar="TEXT", help="What it sees now.")] = "",
    steps: Annotated[
        str | None, typer.Option("--steps", metavar="FILE.jsonl", help="Its steps so far: observation and action.")
    ] = None,
    limit: LimitOption = 5,
    consumer: Consumer = None,
    space: Space = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what successful runs did next in a like place, best first. With only a task, how they began."""
    from housecall.api.remembering import read_steps
    from housecall.core.trajectories import Situation
    from housecall.reports.memory import render_hits

    recent = () if steps is None else tuple(read_steps(steps))
    with _opened(space, config) as memory:
        hits = memory.search(
            Situation(task=task, recent=recent, observation=observation, consumer=consumer or ""), limit
        )
    if not hits:
        note("No stored run fits that. `housecall memory list` shows what there is.")
    elif as_json:
        print_json(each.model_dump(mode="json") for each in hits)
    else:
        print_text(render_hits(hits, screen()))


@commands.command()
def report(
    receipts: Annotated[list[str], typer.Argument(metavar="RECEIPT", help="Of the hits that the agent followed.")],
    success: Annotated[bool | None, typer.Option("--success/--failure", help="How its run ended.")] = None,
    score: Annotated[float | None, typer.Option("--score", metavar="0..1", help="Or how well it did.")] = None,
    consumer: Consumer = None,
    space: Space = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say how a run that took advice ended. The ranking learns from it."""

    with _opened(space, config) as memory:
        taken = memory.report(receipts, success, score=score, consumer=consumer)
    if taken < len(set(receipts)):
        note("warning: a receipt counts once, within 7 days, and only in its own space and for its own consumer.")
    _say(as_json, {"counted": taken}, f"Counted {counted(taken, 'receipt')}.")


@commands.command("list")
def list_runs(
    producer: Producer = None,
    task: Annotated[str, typer.Option("--task", metavar="TEXT", help="Only those whose task holds this.")] = "",
    limit: LimitOption = 20,
    space: Space = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the stored runs, newest first."""
    from housecall.reports.memory import render_list

    with _opened(space, config) as memory:
        runs, total = memory.listing(producer=producer, containing=task, limit=limit)
    if not runs:
        note("There is no such run." if producer or task else "No run is stored. `housecall memory add` stores some.")
    elif as_json:
        print_json(each.model_dump(mode="json") for each in runs)
    else:
        print_text(render_list(runs, screen()))
    if total > len(runs):
        note(f"These are {len(runs):,} of {total:,}. --limit shows more.")


@commands.command()
def show(
    id: Annotated[str, typer.Argument(metavar="ID", help="As `housecall memory list` shows it.")],
    producer: Producer = None,
    space: Space = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a whole run. Its JSON is a row that `add` takes."""
    from housecall.reports.memory import render_run

    with _opened(space, config) as memory:
        run, sources = memory.get(id, producer), memory.sources(id, producer)
    if run is None:
        raise _missing(memory, id, producer)
    if as_json:
        print_json([run.model_dump(mode="json") | {"sources": [each.model_dump(mode="json") for each in sources]}])
    else:
        print_text(render_run(run, sources, screen()))


@commands.command()
def delete(
    id: Annotated[str | None, typer.Argument(metavar="ID", help="Without it, all of --producer's runs.")] = None,
    producer: Producer = None,
    space: Space = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Delete a run, or all of a producer's, from the database and the index."""
    from datetime import UTC, datetime

    with _opened(space, config) as memory:
        sources = () if id is None else memory.sources(id, producer)
        if not (deleted := memory.delete(id, producer=producer)):
            raise _missing(memory, id, producer)
        target = "/".join([memory.space, producer or "*", id or "*"])
        memory.store.access.record(datetime.now(UTC), local_user(""), "memory.delete", target)
        if others := [each for each in sources if memory.sources(each.id, each.producer)]:
            note(f"The same run stays, as {first_few([f'{each.id} by {each.producer}' for each in others], 5)}.")
    _say(as_json, {"deleted": deleted}, f"Deleted {counted(deleted, 'run')}.")


@commands.command()
def stats(space: Space = None, config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """Say what a space holds, how it is searched, and how its producers stand."""
    from housecall.reports.memory import render_stats

    with _opened(space, config) as memory:
        found, spaces = memory.stats(), memory.store.trajectories.spaces()
        learned = memory.reranker.learned()
        standings = {each.producer: each.standing for each in memory.reranker.standings()}
    if as_json:
        producers = [each.model_dump() | {"standing": standings.get(each.name)} for each in found.producers]
        print_json(
            [found.model_dump() | {"producers": producers, "ranker": learned.model_dump(mode="json"), "spaces": spaces}]
        )
    else:
        ranker = f"{learned.kind}, version {learned.version}" if learned.version else learned.kind
        print_text(render_stats(found, spaces, ranker, standings, screen()))


@commands.command()
def rebuild(space: Space = None, config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """Index a space anew from the database, and embed the runs that are not yet."""
    from housecall.cli.progress import progress

    with _opened(space, config) as memory, progress("memory") as update:
        found = memory.rebuild(update)
    _say(as_json, found.model_dump(), f"Indexed {counted(found.chunks, 'step')} of {counted(found.successful, 'run')}.")


@commands.command()
def train(
    kind: Annotated[
        str | None,
        typer.Option("--ranker", metavar="WORD", help="linear, lambdamart or feedforward. Default: the best."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Compare, and keep nothing.")] = False,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the untrained ranking.")] = False,
    space: Space = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a ranker on reported outcomes, and keep it only if it wins on held-out tasks."""
    from housecall.cli.progress import progress
    from housecall.core.errors import HousecallError
    from housecall.memory import ranking

    if reset and (kind or dry_run):
        raise HousecallError("--reset trains nothing, so it takes neither --ranker nor --dry-run.")
    with _opened(space, config) as memory:
        if reset:
            ranking.reset(memory)
            _say(as_json, {"kind": "untrained", "version": 0}, "The ranking is untrained again.")
            return
        with progress("memory") as update:
            update("Training")
            result = ranking.train(memory, kind=kind, dry_run=dry_run)
    _say(as_json, result.model_dump(mode="json"), result.reason)


@contextmanager
def _opened(space: str | None, config: str | None) -> Iterator["Memory"]:
    from housecall.api.remembering import open_memory

    with open_memory(space, config=config) as memory:
        yield memory
    for warning in memory.warnings:
        note(f"warning: {warning}")


def _missing(memory: "Memory", id: str | None, producer: str | None) -> Exception:
    from housecall.core.errors import HousecallError

    which = ("" if id is None else f" '{id}'") + ("" if producer is None else f" by '{producer}'")
    return HousecallError(f"The space {memory.space} has no run{which}. `housecall memory list` shows what it has.")


def _say(as_json: bool, fields: object, sentence: str) -> None:
    emit((json.dumps(fields) if as_json else safe(sentence)) + "\n")
