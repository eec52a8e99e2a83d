"""The router's history. It trims itself as it is written, with or without a service."""

import hashlib
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import ValidationError

from housecall.core.corrections import Correction
from housecall.core.errors import StoreError
from housecall.core.routing import Savings, Verdict, Workflow
from housecall.store.database import Database
from housecall.store.erasing import blank_calls, overwrite_deleted
from housecall.store.ids import CANDIDATES, LAST, starts_with, the_one
from housecall.store.schema.model_calls import model_calls as calls
from housecall.store.schema.routing import routing_workflows as workflows
from housecall.store.values import naive, storable

MOST_KEPT = 100_000
MOST_LISTED = 200  # of one run; its cap on calls is 20 unless raised
READ_AT_ONCE = 2000
UNDONE = "undone"  # in place of a correction, so that a policy which was trained on the verdict hears that it is gone

_WHOLE = sa.select(workflows.c.record, workflows.c.verdict, workflows.c.judged_by)
_NEWEST = workflows.c.number.desc()
_ASKED_DIRECTLY = workflows.c.run_id == ""


class Standing(NamedTuple):
    """What came of one answer."""

    model: str
    verdict: Verdict | None
    trial: bool


class Changed(NamedTuple):
    change: int
    workflow: Workflow


class Routing:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, workflow: Workflow, *, about: str = "", claim: str = "") -> None:
        row = workflow.model_dump(include={"id", "run_id", "task", "model", "verdict", "judged_by", "best"})
        row |= {"about": about, "claim": claim.lower(), "correction": ""}
        row = {name: storable(value) if isinstance(value, str) else value for name, value in row.items()}
        row |= {"time": naive(workflow.time), "asked": _digest(workflow.question)}
        row |= {"dollars": workflow.spend.dollars, "best_dollars": workflow.best_dollars}
        row["trial"] = any(step.chosen_by == "trial" for step in workflow.steps)
        row["record"] = workflow.model_dump_json(exclude={"verdict", "judged_by"})
        with self._database.writing() as connection:
            added = workflows.insert().values(change=_next_change(connection)).returning(workflows.c.number)
            number = connection.execute(added, row).scalar_one()
            connection.execute(workflows.delete().where(workflows.c.number <= number - MOST_KEPT))

    def get(self, name: str) -> Workflow:
        """By its id or a unique start of that. `last` is the latest that was asked directly, and not for a run."""
        name = storable(name).strip()
        if name == LAST:
            found = self._read(_ASKED_DIRECTLY, 1)
        elif not (found := self._read(workflows.c.id == name, 1)):  # a search by its start reads every id
            found = self._read(starts_with(workflows.c.id, name), CANDIDATES)
        missing = StoreError(f"There is no workflow '{name}'. `housecall router log` lists them.")
        return the_one({each.id: each for each in found}, name, "workflows", missing)

    def has(self, workflow: str) -> bool:
        return bool(self._read(workflows.c.id == storable(workflow), 1))

    def recent(self, limit: int, offset: int = 0, run_id: str | None = None) -> list[Workflow]:
        """Newest first."""
        return self._read(_of_run(run_id), limit, offset)

    def count(self, run_id: str | None = None) -> int:
        with self._database.reading() as connection:
            return connection.scalar(sa.select(sa.func.count()).select_from(workflows).where(_of_run(run_id))) or 0

    def about(self, name: str) -> list[Workflow]:
        """Those for a run or a finding, oldest first."""
        name = storable(name)
        return self._read((workflows.c.run_id == name) | (workflows.c.about == name), MOST_LISTED)[::-1]

    def judge(self, workflow: str, verdict: Verdict | None, author: str) -> None:
        with self._database.writing() as connection:
            _judge(
                connection, workflows.c.id == workflow, verdict, author if verdict else "", "" if verdict else UNDONE
            )

    def standings(self, task: str, limit: int) -> list[Standing]:
        """Of a task's latest workflows."""
        query = sa.select(*(workflows.c[name] for name in Standing._fields)).where(workflows.c.task == storable(task))
        with self._database.reading() as connection:
            return [Standing(*row) for row in connection.execute(query.order_by(_NEWEST).limit(limit))]

    def wrong_about(self, question: str) -> set[str]:
        """The models whose latest judged answer to this very question was wrong."""
        query = sa.select(workflows.c.model, workflows.c.verdict).order_by(workflows.c.change)
        query = query.where(workflows.c.asked == _digest(question), workflows.c.verdict.is_not(None))
        with self._database.reading() as connection:
            latest = {row.model: row.verdict for row in connection.execute(query)}
        return {model for model, verdict in latest.items() if verdict == "wrong"}

    def changed(self, after: int, *, judged: int, unjudged: int) -> list[Changed]:
        """The last so many of each kind since that change, oldest first. Unjudged ones never crowd out a verdict."""
        heard = workflows.c.verdict.is_not(None) | (workflows.c.correction == UNDONE)
        with self._database.reading() as connection:
            latest = _next_change(connection) - 1
            after = 0 if latest < after else after  # the newest have expired, and their numbers are used again
            query = _WHOLE.add_columns(workflows.c.change).order_by(workflows.c.change.desc())
            query = query.where(workflows.c.change > after, workflows.c.change <= latest)
            rows = [*connection.execute(query.where(heard).limit(judged))]
            rows += connection.execute(query.where(~heard).limit(unjudged))
        rows.sort(key=lambda row: row.change)
        return [Changed(row.change, read) for row in rows if (read := _workflow(row))]

    def everything(self) -> Iterator[Workflow]:
        """Oldest first, a few at a time."""
        query, reached = _WHOLE.add_columns(workflows.c.number).order_by(workflows.c.number).limit(READ_AT_ONCE), 0
        while True:
            with self._database.reading() as connection:
                rows = connection.execute(query.where(workflows.c.number > reached)).all()
            if not rows:
                return
            yield from filter(None, map(_workflow, rows))
            reached = rows[-1].number

    def savings(self, since: datetime | None = None) -> Savings:
        """A cheap answer that was marked wrong has saved nothing."""
        void = (workflows.c.verdict == "wrong") & (workflows.c.best_dollars > workflows.c.dollars)
        alone = sa.case((void, workflows.c.dollars), else_=workflows.c.best_dollars)
        sums = (sa.func.count(), *map(sa.func.sum, (workflows.c.dollars, alone, sa.case((void, 1), else_=0))))
        query = sa.select(workflows.c.best, *sums).where(workflows.c.best != "").group_by(workflows.c.best)
        with self._database.reading() as connection:
            rows = connection.execute(query.where(workflows.c.time >= naive(since)) if since else query).all()
        count, paid, best, wrong = (sum(row[column] for row in rows) for column in (1, 2, 3, 4))
        names = tuple(sorted(row.best for row in rows))
        return Savings(workflows=count, wrong=wrong, dollars=paid, best_dollars=best, best=names)

    def delete(self, *names: str) -> int:
        """Remove workflows, and the text of their calls in the log.

        The log does not tell one workflow of a run from another, so the text of all that run's calls goes.
        """
        chosen = workflows.c.id.in_({self.get(name).id for name in names})
        of_runs = calls.c.run_id.in_(sa.select(workflows.c.run_id).where(chosen, ~_ASKED_DIRECTLY))
        direct = calls.c.allowance.in_(sa.select(workflows.c.about).where(chosen, _ASKED_DIRECTLY))
        with self._database.writing() as connection:
            overwrite_deleted(connection)
            blank_calls(connection, of_runs | direct)
            return connection.execute(workflows.delete().where(chosen)).rowcount

    def delete_before(self, moment: datetime) -> int:
        """What somebody judged stays, since it is what the router learns from."""
        old = workflows.delete().where(workflows.c.time < naive(moment), workflows.c.verdict.is_(None))
        with self._database.writing() as connection:
            return connection.execute(old).rowcount

    def _read(self, condition: sa.ColumnElement[bool], limit: int, offset: int = 0) -> list[Workflow]:
        with self._database.reading() as connection:
            rows = connection.execute(_WHOLE.where(condition).order_by(_NEWEST).limit(limit).offset(offset))
            return list(filter(None, map(_workflow, rows)))


def reward(connection: sa.Connection, word: Correction) -> None:
    """A model is judged by the last suspect that it named: it may have been right where Housecall was corrected.

    What it guessed while it was still asking for data does not count against it.
    """
    answers = (workflows.c.about == (word.finding or word.run)) & (workflows.c.model != "")
    verdict: Any = "right" if word.kind == "confirmation" else "wrong"
    if word.scene == "diagnose":
        named = sa.select(workflows.c.model, workflows.c.claim).where(answers).order_by(workflows.c.number)
        last = {row.model: row.claim for row in connection.execute(named)}
        right = [model for model, claim in last.items() if claim == storable(word.answer).lower()]
        verdict = sa.case((workflows.c.model.in_(right), "right"), else_="wrong")
    _judge(connection, answers, verdict, word.author, word.id)


def take_back(connection: sa.Connection, word: Correction) -> None:
    judged = (workflows.c.about == (word.finding or word.run)) & (workflows.c.correction == word.id)
    _judge(connection, judged, None, "", UNDONE)


def _judge(connection: sa.Connection, which: sa.ColumnElement[bool], verdict: Any, author: str, word: str) -> None:
    values = {"verdict": verdict, "judged_by": storable(author), "correction": word, "change": _next_change(connection)}
    connection.execute(workflows.update().where(which).values(values))


def _next_change(connection: sa.Connection) -> int:
    return (connection.scalar(sa.select(sa.func.max(workflows.c.change))) or 0) + 1


def _of_run(run_id: str | None) -> sa.ColumnElement[bool]:
    return workflows.c.run_id.istartswith(storable(run_id), autoescape=True) if run_id else sa.true()


def _digest(question: str) -> str:
    return hashlib.sha256(" ".join(question.lower().split()).encode(errors="replace")).hexdigest()[:32]


def _workflow(row: Any) -> Workflow | None:
    """None for one that is damaged or from a newer release, which must not cost the rest of the history."""
    try:
        read = Workflow.model_validate_json(row.record)
    except ValidationError:
        return None
    return read.model_copy(update={"verdict": row.verdict, "judged_by": row.judged_by})
