"""`housecall router`: ask any question, see how calls were routed, and manage the policy."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from housecall.cli import router_training
from housecall.cli.correct import Author
from housecall.cli.options import ConfigOption, LimitOption
from housecall.cli.output import JsonOption, print_json, print_lines, print_text, screen
from housecall.cli.progress import progress
from housecall.cli.streams import emit, note, safe
from housecall.core.phrases import counted
from housecall.core.users import local_user

if TYPE_CHECKING:
    from housecall.core.routing import Verdict, Workflow

Id = Annotated[str, typer.Argument(metavar="ID", help="A workflow's id, a unique start of it, or `last`.")]

router = typer.Typer(no_args_is_help=True, help="Ask the models anything, and see and train how calls are routed.")


def register(app: typer.Typer) -> None:
    router_training.register(router)
    app.add_typer(router, name="router")


@router.command()
def ask(
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="Any question; - reads standard input.")],
    task: Annotated[str, typer.Option("--task", metavar="NAME", help="The kind of question.")] = "general",
    width: Annotated[int | None, typer.Option("--width", metavar="N", help="Always split, in 2 or 3 parts.")] = None,
    depth: Annotated[int | None, typer.Option("--depth", metavar="N", help="Always split, 1 or 2 levels deep.")] = None,
    length: Annotated[int, typer.Option("--length", metavar="N", help="The most characters of an answer.")] = 1500,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Answer a question, and draw the workflow with each step's role, model and cost."""
    from housecall.api.routing import route

    text = _piped() if question == "-" else question
    with progress("Asking the models") as step:
        workflow = route(text, task=task, width=width, depth=depth, length=length, config=config, progress=step)
    _print(workflow, as_json)


@router.command()
def confirm(workflow: Id, author: Author = None, as_json: JsonOption = False) -> None:
    """Say that an answer of `router ask` was right."""
    _judge(workflow, "right", author, as_json)


@router.command()
def correct(workflow: Id, author: Author = None, as_json: JsonOption = False) -> None:
    """Say that an answer of `router ask` was wrong."""
    _judge(workflow, "wrong", author, as_json)


@router.command()
def undo(workflow: Id, as_json: JsonOption = False) -> None:
    """Take back what was said of an answer."""
    _judge(workflow, None, "", as_json)


@router.command()
def show(workflow: Id, as_json: JsonOption = False) -> None:
    """Draw a stored workflow."""
    from housecall.core.home import home
    from housecall.store import open_store

    with open_store(home()) as store:
        _print(store.routing.get(workflow), as_json)


@router.command()
def delete(
    chosen: Annotated[list[str], typer.Argument(metavar="ID", help="As `housecall router log` shows them, or `last`.")],
    as_json: JsonOption = False,
) -> None:
    """Delete workflows for good, with the text of their calls in the models' log."""
    from housecall.core.home import home
    from housecall.store import open_store

    with open_store(home()) as store:
        deleted = store.routing.delete(*chosen)
    emit((json.dumps({"deleted": deleted}) if as_json else f"Deleted {counted(deleted, 'workflow')}.") + "\n")


@router.command()
def log(
    run: Annotated[str | None, typer.Option("--run", metavar="ID", help="Only those for this run.")] = None,
    limit: LimitOption = 20,
    as_json: JsonOption = False,
) -> None:
    """List workflows, newest first."""
    from housecall.core.home import home
    from housecall.reports.routing import workflow_line
    from housecall.store import open_store

    with open_store(home()) as store:
        run_id = store.runs.get(run).id if run == "last" else run
        found = store.routing.recent(limit, run_id=run_id)
    if as_json:
        print_json(each.model_dump(mode="json") for each in found)
    else:
        print_lines(map(workflow_line, found))
    if not found:
        note("No model was asked for that run." if run else "No model has been asked.")


@router.command()
def status(as_json: JsonOption = False) -> None:
    """Show the stored policies, and an estimate of what routing has saved."""
    from housecall.core.home import home
    from housecall.reports.routing import HOW_BEST, policy_lines, savings_text
    from housecall.routing.policies import policy_problem
    from housecall.store import open_store

    with open_store(home()) as store:
        policies, savings = store.routing_policies.listed(), store.routing.savings()
        problem = policy_problem(store, home())
    if as_json:
        shown = {"policies": [each.model_dump(mode="json") for each in policies], "problem": problem}
        emit(json.dumps(shown | {"savings": savings.model_dump() | {"saved": savings.saved}}) + "\n")
        return
    lines = [*policy_lines(policies), problem, savings_text(savings), HOW_BEST if savings.workflows else ""]
    print_lines(filter(None, lines))


@router.command()
def install(
    file: Annotated[Path, typer.Argument(metavar="FILE.npz", help="A file from `router train --out`.")],
) -> None:
    """Use a policy from now on, in every worker."""
    from housecall.api import routing

    note(f"Policy {routing.install(file)} is in use. `housecall router reset` goes back to the cheapest first.")


@router.command()
def export(
    file: Annotated[Path, typer.Argument(metavar="FILE.npz", help="Where it is written.")],
    number: Annotated[
        int | None,
        typer.Option("--policy", metavar="N", help="Its number in `router status`. Default: the one in use."),
    ] = None,
) -> None:
    """Write a stored policy to a file."""
    from housecall.core.errors import HousecallError
    from housecall.core.home import home
    from housecall.ml.weights import read_file, write_file
    from housecall.store import open_store

    with open_store(home()) as store:
        listed = store.routing_policies.listed()
        chosen = [each for each in listed if (each.active if number is None else each.number == number)]
        data = store.routing_policies.data(chosen[0].number) if chosen else None
    if data is None:
        missing = "No policy is in use" if number is None else f"There is no policy {number}"
        raise HousecallError(f"{missing}. `housecall router status` lists those that are stored.")
    if os.path.isfile(file) and (there := read_file(file)) and not there.startswith(b"PK"):  # noqa: PTH113
        raise HousecallError(f"{file} exists and is not a policy. Name another file.")
    write_file(file, data, private=True)  # its vectors tell what was asked
    note(f"Wrote {file}")


@router.command()
def reset() -> None:
    """Stop using the policy, and ask the cheapest model first again. The history stays."""
    from housecall.core.home import home
    from housecall.store import open_store

    with open_store(home()) as store:
        was_used = store.routing_policies.reset()
    note(f"{'The policy is no longer' if was_used else 'No policy was'} in use. The cheapest model is asked first.")


def _piped() -> str:
    from housecall.core.errors import HousecallError
    from housecall.core.routing import QUESTION_LIMIT
    from housecall.core.text_files import NotTextError, decode

    most = 4 * QUESTION_LIMIT + 4  # bytes: four a character, and a byte order mark
    if len(content := sys.stdin.buffer.read(most + 1)) > most:
        raise HousecallError(f"A question may have {QUESTION_LIMIT:,} characters.")
    try:
        return decode(content)
    except NotTextError:
        raise HousecallError("The question is not UTF-8 text.") from None


def _judge(name: str, verdict: "Verdict | None", author: str | None, as_json: bool) -> None:
    from housecall.api.routing import judge_route

    workflow = judge_route(name, verdict, author=local_user("") if author is None else author)
    said = f"is marked {verdict}" if verdict else "is no longer judged"
    line = safe(f"The answer {workflow.id} of {workflow.model} {said}. The router takes that into account from now on.")
    emit((json.dumps(workflow.model_dump(mode="json")) if as_json else line) + "\n")


def _print(workflow: "Workflow", as_json: bool) -> None:
    from housecall.reports.routing import workflow_text

    if as_json:
        emit(json.dumps(workflow.model_dump(mode="json")) + "\n")
    else:
        judgeable = bool(workflow.model) and not workflow.run_id
        print_text(workflow_text(workflow, screen(), hint=judgeable))
    for warning in workflow.warnings:
        note(f"warning: {warning}")
