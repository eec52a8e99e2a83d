"""`housecall control`: the skills that `housecall stabilize` runs."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from housecall.cli.output import JsonOption
from housecall.cli.streams import emit, note, safe

if TYPE_CHECKING:
    from housecall.control.fleet.worlds import Conditions
    from housecall.control.repertoire import Repertoire

STEPS = 14_000_000  # as the shipped skills had
CHECKED_WORLDS = 200

commands = typer.Typer(help="Train the skills that keep a fleet standing.", no_args_is_help=True)


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="control")


@commands.command()
def train(
    out: Annotated[Path, typer.Option("--out", metavar="FILE.npz", help="Where the skills are written.")],
    loads: Annotated[
        list[Path] | None,
        typer.Argument(metavar="LOAD.csv", help="Your own load shapes, used beside generated ones."),
    ] = None,
    steps: Annotated[int, typer.Option(min=1, metavar="N", help="Ticks of all agents together.")] = STEPS,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The same seed and loads give the same skills.")] = 0,
    replica_price: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The share of failed requests that is as bad as doubling the replicas."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Train the fleet's skills in the simulator, and compare them with the shipped ones.

    It keeps a checkpoint beside FILE.npz. If it is interrupted, the same command goes on from there.
    """
    from housecall.cli.progress import progress
    from housecall.control.fleet import policy, training
    from housecall.control.fleet.rewards import Prices
    from housecall.control.fleet.traces import read_trace
    from housecall.control.fleet.worlds import Conditions
    from housecall.core.errors import HousecallError

    if replica_price is not None and not 0 < replica_price < math.inf:
        raise HousecallError(f"--replica-price is {replica_price}. Give a share above 0, such as {Prices.replicas}.")
    if out.suffix != ".npz" or out.is_dir():
        raise HousecallError(f"--out is {out}. Give the name of a file that ends in .npz.")
    conditions = Conditions(traces=[read_trace(path) for path in loads or ()])
    prices = Prices(replicas=replica_price or Prices.replicas)
    shipped, checkpoint = policy.load(policy.SHIPPED), out.with_suffix(".checkpoint.npz")
    with _resumable(checkpoint), progress("training") as update:
        trained = training.train(
            conditions,
            prices,
            steps,
            seed,
            lambda now: update(f"{now.steps * 100 // now.total}% of {now.total:,} steps"),
            checkpoint,
        )
        trained.save(out)
        checkpoint.unlink(missing_ok=True)
        update("comparing with the shipped skills")
        scores = {"new": _score(trained, conditions, seed), "shipped": _score(shipped, conditions, seed)}
    emit(json.dumps({"out": str(out), "steps": steps, "seed": seed} | scores) + "\n" if as_json else _told(out, scores))


@contextmanager
def _resumable(checkpoint: Path) -> Iterator[None]:
    if checkpoint.exists():
        note(safe(f"Found the checkpoint {checkpoint}."))
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        if checkpoint.exists():
            note(safe(f"Run the same command to go on from {checkpoint}."))
        raise


def _score(repertoire: "Repertoire", conditions: "Conditions", seed: int) -> dict[str, float]:
    import numpy as np

    from housecall.control.fleet.trial import run_skills
    from housecall.control.fleet.worlds import draw

    score = run_skills(draw(CHECKED_WORLDS, None, conditions, np.random.default_rng(seed)), seed, repertoire)
    means = {"violations": score.violations, "replica_time": score.replica_time, "changes_per_hour": score.changes}
    return {name: round(float(each.mean()), 4) for name, each in means.items()}


def _told(out: Path, scores: dict[str, dict[str, float]]) -> str:
    rows = [
        f"  {name:<8}{each['violations']:>15.1%}{each['replica_time']:>13.2f}x{each['changes_per_hour']:>26.0f}"
        for name, each in scores.items()
    ]
    lines = [
        safe(f"Wrote the skills to {out}."),
        f"In {CHECKED_WORLDS} simulated fleets, with the same kinds of load as in training:",
        f"  {'':<8}{'failed or late':>15}{'replica time':>14}{'changes/service/hour':>26}",
        *rows,
        "To use them, give the file to `housecall stabilize --weights`.",
    ]
    return "\n".join(lines) + "\n"
