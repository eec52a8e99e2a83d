"""`housecall router train` and `housecall router choose`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from housecall.cli.options import ConfigOption
from housecall.cli.output import JsonOption
from housecall.cli.progress import progress
from housecall.cli.streams import BAD_INPUT, complain, emit, note, safe

if TYPE_CHECKING:
    from housecall.api.policy_training import Outcome

_TABLE = "Rows of query, score and cost_usd; - is standard input. Default: the router's own history."
_WEIGHT = "Utility is score minus W times dollars. Default: the earlier policy's, or 20."


def register(group: typer.Typer) -> None:
    group.command()(train)
    group.command()(choose)


def train(
    table: Annotated[str | None, typer.Argument(metavar="OUTCOMES.jsonl", help=_TABLE)] = None,
    cost_weight: Annotated[float | None, typer.Option("--cost-weight", metavar="W", min=0, help=_WEIGHT)] = None,
    out: Annotated[Path | None, typer.Option("--out", metavar="FILE.npz", help="Write it, and do not use it.")] = None,
    seed: Annotated[int, typer.Option("--seed", metavar="N", min=0, help="The same seed gives the same policy.")] = 0,
    workflows: Annotated[bool, typer.Option("--workflows", help="Also learn when to split, in simulation.")] = False,
    lexical: Annotated[bool, typer.Option("--lexical", help="Use no embedder, even if one is pulled.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Keep the new policy even if it does not win.")] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Learn a policy from outcomes, and keep it if it wins on held-out rows."""
    from housecall.api.policy_training import Request, train_policy
    from housecall.core.config import Settings
    from housecall.core.home import home

    request = Request(
        table=table, out=out, cost_weight=cost_weight, seed=seed, workflows=workflows, lexical=lexical, force=force
    )
    with progress("Training") as step:
        outcome = train_policy(request, Settings.load(config, home()), step)
    for warning in outcome.warnings:
        note(f"warning: {warning}")
    lines = [json.dumps(_figures(outcome))] if as_json else [safe(line) for line in _story(outcome, request.out)]
    emit("".join(f"{line}\n" for line in lines))


def choose(
    queries: Annotated[str, typer.Argument(metavar="QUERIES.jsonl", help="Rows of id, query and optionally task.")],
    policy: Annotated[
        Path | None, typer.Option("--policy", metavar="FILE.npz", help="A policy in a file. Default: the one in use.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Name the one model that a policy would ask for each query. No model is called.

    Exit status 2 if a row could not be read. The others are still answered.
    """
    from housecall.api.policy_training import choices
    from housecall.core.home import home

    failed = False
    for choice in choices(queries, policy, home()):
        if error := choice.get("error"):
            failed = True
            complain(str(error))
        if as_json:
            emit(json.dumps({"error": safe(str(error))} if error else choice) + "\n")
        elif not error:
            emit(f"{safe(str(choice['id']))}  {safe(str(choice['model']))}\n")
    if failed:
        raise typer.Exit(BAD_INPUT)


def _figures(outcome: "Outcome") -> dict[str, object]:
    from dataclasses import asdict

    policy = outcome.trained.policy
    return {
        "kept": outcome.kept,
        "rows": outcome.rows,
        "models": [each.name for each in policy.models],
        "cost_weight": policy.cost_weight,
        "embedder": policy.embedder,
        "held_out": asdict(outcome.trained.contest),
        "network_kept": bool(policy.learned.network),
        "network_gain": outcome.trained.network_gain,
        "splits": outcome.trained.splits,
    }


def _story(outcome: "Outcome", out: Path | None) -> list[str]:
    contest, policy = outcome.trained.contest, outcome.trained.policy
    rival = "the earlier policy" if contest.rival == "incumbent" else "asking the cheapest model"
    if outcome.kept:
        verdict = f"Wrote {out}." if out else f"{outcome.where} is in use."
        if out and contest.gain < 0 and not contest.lost:
            verdict += " It trailed on the held-out rows, but that may be chance."
        then = f"`housecall router install {out}` uses it." if out else "`housecall router reset` undoes this."
    elif outcome.fallback:
        verdict, then = f"The new policy lost, so {out} asks the cheapest model.", "--force writes the new one instead."
    else:
        verdict, then = "Nothing changed: the new policy did not win.", "Train with more outcomes, or add --force."
    evidence = (
        f"Utility on {contest.rows:,} held-out rows: {contest.utility:.3f}, against {contest.rival_utility:.3f} "
        f"for {rival} ({contest.gain:+.3f}, give or take {contest.margin:.3f})."
    )
    unjudged = "The earlier policy has seen these rows." if contest.rival == "incumbent" else "No row was held out."
    network = "helped, and is part of it" if policy.learned.network else "added nothing clear, and was left out"
    return [
        verdict,
        evidence if contest.rows else unjudged,
        f"Rows: {outcome.rows:,}. Models: {len(policy.models)}. Cost weight: {policy.cost_weight:g}. "
        f"Features: {policy.embedder}.",
        f"The network {network} ({outcome.trained.network_gain:+.3f}).",
        *_splitting(outcome.trained.splits),
        then,
    ]


def _splitting(share: float | None) -> list[str]:
    if share is None:
        return []
    if share:
        return [f"It splits {share:.0%} of the held-out compound questions, which are simulated."]
    return ["It did not learn to split. More rows or a lower --cost-weight may help; `router ask --width 2` forces it."]
