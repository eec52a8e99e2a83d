"""The work behind `housecall router train` and `housecall router choose`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from housecall.api.running import Progress
from housecall.core.config import Settings
from housecall.core.errors import HousecallError
from housecall.memory.reading import open_rows
from housecall.ml import embedder
from housecall.ml.weights import read_file, write_file
from housecall.routing.cases import training_cases
from housecall.routing.learned.policy import Policy
from housecall.routing.learned.records import Case
from housecall.routing.learned.tables import MOST_CELLS, MOST_ROWS, read_query, read_table
from housecall.routing.learned.training import Options, Trained, train
from housecall.routing.learned.world import Friction
from housecall.routing.policies import install_policy, load_policy, stored_policy
from housecall.routing.roster import Roster
from housecall.store import open_store

USUAL_COST_WEIGHT = 20.0  # a right answer is worth five cents
FEWEST_QUERIES = 25  # a fifth is held out, and on fewer than five a win is chance


@dataclass(frozen=True, kw_only=True)
class Request:
    table: str | None  # None is the home's history
    out: Path | None  # None installs the policy
    cost_weight: float | None
    seed: int
    workflows: bool
    lexical: bool
    force: bool
    unattended: bool = False  # then a policy in use is replaced only by one that has beaten it


@dataclass(frozen=True)
class Outcome:
    trained: Trained
    rows: int
    kept: bool
    where: str  # the policy now is, or stays
    fallback: bool  # cheapest first was written in its place
    warnings: list[str]


def train_policy(request: Request, settings: Settings, progress: Progress) -> Outcome:
    """Raises HousecallError. Whatever happens, the policy that was there is whole."""
    home, warnings = settings.home, list[str]()
    incumbent = _incumbent(request, home, warnings)
    unreadable = bool(warnings)
    cases, descriptions = _cases(request, settings, warnings)
    few = len({case.query for case in cases}) < FEWEST_QUERIES
    if few and not (cases and (request.out or request.force)):
        raise HousecallError(_too_few(request, cases))
    weight = request.cost_weight
    if weight is None:
        weight = incumbent.cost_weight if incumbent else USUAL_COST_WEIGHT
    rival = incumbent if incumbent and _comparable(incumbent, weight, cases, warnings) else None
    if request.unattended and not rival and (unreadable or (incumbent and not incumbent.learned.cheapest_first)):
        why = warnings[0 if unreadable else -1]
        raise HousecallError(f"{why} So it stays in use, until you replace it with `housecall router train`.")
    trained = train(
        cases,
        Options(cost_weight=weight, seed=request.seed, workflows=Friction() if request.workflows else None),
        descriptions=descriptions,
        embedder=None if request.lexical else embedder.load(home),
        incumbent=rival,
        progress=progress,
    )

    # A file that was asked for must be usable afterwards, so with no incumbent there it is always written.
    # The policy has all the rows behind it, so a fifth of them must be beyond doubt to put the cheapest in its place.
    must_write = request.out is not None and rival is None
    if few:
        warnings.append(f"Fewer than {FEWEST_QUERIES} different queries are too few to judge a policy on.")
    kept = request.force or (trained.wins and not few) or (must_write and (few or not trained.contest.lost))
    where = str(request.out or "The policy in use")
    if request.out and (kept or must_write):
        written = trained.policy if kept else trained.policy.changed(cheapest_first=True)
        write_file(request.out, written.save(), private=True)  # its vectors tell what was asked
    elif kept:
        origin = Path(request.table).name if request.table else "history"
        with open_store(home) as store:
            where = f"Policy {install_policy(store, trained.policy.save(), origin, datetime.now(UTC))}"
    return Outcome(trained, len(cases), kept, where, must_write and not kept, warnings)


def choices(queries: str, policy_file: Path | None, home: Path) -> Iterator[dict[str, object]]:
    """For each query its `id` and `model`, or an `error` in their place."""
    if policy_file:
        policy = load_policy(read_file(policy_file), home, str(policy_file))
    else:
        with open_store(home) as store:
            if (data := stored_policy(store)) is None:
                raise HousecallError("No policy is in use. Name one with --policy, or run `housecall router train`.")
        policy = load_policy(data, home, "The policy in use")
    with open_rows(queries) as rows:
        for line, row in rows:
            try:
                asked = read_query(row, line)
            except HousecallError as error:
                yield {"error": f"{queries}, line {line}: {error}."}
                continue
            choice = policy.choose(asked.query, asked.task)
            expected = {"expected_score": round(choice.score, 4), "expected_cost_usd": round(choice.dollars, 8)}
            yield {"id": asked.id, "model": choice.model, **expected}


def _incumbent(request: Request, home: Path, warnings: list[str]) -> Policy | None:
    if request.out is None:
        with open_store(home) as store:
            data = stored_policy(store)
    elif os.path.exists(request.out) and not request.out.is_file():  # noqa: PTH110 - Path raises where it may not look
        raise HousecallError(f"--out: {request.out} is not a file.")
    else:
        data = read_file(request.out) if os.path.exists(request.out) else None  # noqa: PTH110
        if data and not data.startswith(b"PK") and not request.force:
            raise HousecallError(f"{request.out} exists and is not a policy. Name another file, or add --force.")
    try:
        return load_policy(data, home, str(request.out or "The policy in use")) if data else None
    except HousecallError as error:
        warnings.append(f"The earlier policy could not be compared. {error}")
        return None


def _comparable(incumbent: Policy, cost_weight: float, cases: Sequence[Case], warnings: list[str]) -> bool:
    if incumbent.cost_weight != cost_weight:
        warnings.append(f"The earlier policy is no rival: its cost weight is {incumbent.cost_weight:g}.")
    elif {each.name for each in incumbent.models} != {name for case in cases for name in case.score}:
        warnings.append("The earlier policy is no rival: it was trained on other models.")
    else:
        return not incumbent.learned.cheapest_first
    return False


def _cases(request: Request, settings: Settings, warnings: list[str]) -> tuple[list[Case], Mapping[str, str]]:
    roster = Roster.of(settings)
    if request.table is None:
        with open_store(settings.home) as store:
            cases = training_cases(store, roster)[-min(MOST_ROWS, MOST_CELLS // max(len(roster.models), 1)) :]
        if assumed := sum(len(case.assumed) for case in cases):
            cells = sum(len(case.score) for case in cases)
            warnings.append(
                f"{assumed:,} of {cells:,} outcomes are assumed, for dearer models that were never asked. "
                "So the held-out utility is a forecast."
            )
        return cases, roster.described()
    with open_rows(request.table) as rows:
        table = read_table(rows, request.table)
    if table.empty_rows:
        warnings.append(f"Rows with no score were left out: {table.empty_rows:,}.")
    if table.costs_filled:
        warnings.append(f"Missing costs were taken as their model's mean: {table.costs_filled:,}.")
    if request.out is None and (strangers := roster.models.keys() - {m for case in table.cases for m in case.score}):
        warnings.append(f"The table has no outcomes of {', '.join(sorted(strangers))}: description and price decide.")
    return table.cases, roster.described()


def _too_few(request: Request, cases: Sequence[Case]) -> str:
    found = f"{request.table or 'The history'} has {len({case.query for case in cases})}"
    more = (
        "Add rows." if request.table else "Ask more, and confirm or correct the answers; or name a table of outcomes."
    )
    return f"Training needs {FEWEST_QUERIES} different queries that a model answered. {found}. {more}"
