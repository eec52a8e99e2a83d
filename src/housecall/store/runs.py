"""Past runs: each one's report, and the bundle that it read."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime

import sqlalchemy as sa
from pydantic import AwareDatetime, ValidationError

from housecall.core.errors import StoreError, explain
from housecall.core.events import Scene
from housecall.core.gate import GateReport
from housecall.core.inspection import Inspection
from housecall.core.records import Record
from housecall.core.report import Report, Run
from housecall.store.database import Database
from housecall.store.erasing import blank_calls, overwrite_deleted
from housecall.store.ids import CANDIDATES, LAST, starts_with, the_one
from housecall.store.origin import is_the_service
from housecall.store.schema.incidents import incidents
from housecall.store.schema.model_calls import model_calls as calls
from housecall.store.schema.routing import routing_workflows as workflows
from housecall.store.schema.runs import bundles, runs
from housecall.store.values import naive, storable

_KINDS: dict[str, type[Run]] = {"diagnose": Report, "gate": GateReport, "inspect": Inspection}


class NoSuchRunError(StoreError):
    """No id of a stored run starts so."""


class IncidentNotRunError(NoSuchRunError):
    """The id is an incident's, and they look alike."""

    def __init__(self, start: str, run_id: str) -> None:
        super().__init__(f"'{start}' is an incident, not a run. Its diagnosis is the run {run_id}.")
        self.run_id = run_id


class RunSummary(Record):
    """One line of a listing."""

    id: str
    scene: Scene
    created_at: AwareDatetime
    bundle: str
    verdict: str
    component: str | None  # None unless a cause was found: a lead must not pass for one
    summary: str


class Runs:
    """Wherever a run is asked for, its id, a unique start of its id, or `last` will do."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, report: Run, bundle: bytes | None = None) -> None:
        """Keep a report and a zip of what it read: both, or neither. The caller has redacted them."""
        headline = report.headline
        row = {
            "id": report.id,
            "scene": report.event.scene,
            "created_at": naive(report.created_at),
            "bundle": storable(report.bundle),
            "verdict": headline.verdict,
            "component": headline.component and storable(headline.component),
            "summary": storable(headline.summary),
            "title": storable(report.title) if isinstance(report, GateReport) else "",
            "by_service": is_the_service(),
            # Unlike pydantic's writer, `json` can keep a file name that was not valid Unicode.
            "report": json.dumps(report.model_dump(mode="json"), separators=(",", ":")),
        }
        with self._database.writing() as connection:
            if connection.scalar(sa.select(runs.c.id).where(runs.c.id == report.id)) is not None:
                raise StoreError(f"A run with the id {report.id} is already stored.")
            connection.execute(runs.insert(), row)
            if bundle is not None:
                connection.execute(bundles.insert(), {"run_id": report.id, "archive": bundle})

    def get(self, run: str) -> Run:
        with self._database.reading() as connection:
            run_id = _resolve(connection, run)
            scene, stored = connection.execute(sa.select(runs.c.scene, runs.c.report).where(runs.c.id == run_id)).one()
        try:
            return _KINDS.get(scene, Report).model_validate(json.loads(stored or ""))
        except json.JSONDecodeError as error:
            raise StoreError(f"Run {run_id} is damaged: its report is not JSON.") from error
        except ValidationError as error:
            raise StoreError(
                f"Run {run_id} is damaged, or was written by a newer release of Housecall ({explain(error)})."
            ) from error

    def bundle(self, run: str) -> bytes | None:
        """The zip of what the run read, or None if it was stored without one."""
        with self._database.reading() as connection:
            query = sa.select(bundles.c.archive).where(bundles.c.run_id == _resolve(connection, run))
            archive: bytes | None = connection.scalar(query)
        return archive

    def recent(self, limit: int, scene: Scene | None = None, offset: int = 0) -> tuple[RunSummary, ...]:
        """Newest first."""
        query = sa.select(*(runs.c[name] for name in RunSummary.model_fields)).order_by(runs.c.number.desc())
        with self._database.reading() as connection:
            rows = connection.execute(query.where(_of(scene)).limit(limit).offset(offset)).mappings().all()
        return tuple(RunSummary(**{**row, "created_at": row["created_at"].replace(tzinfo=UTC)}) for row in rows)

    def titles(self, ids: Sequence[str]) -> dict[str, str]:
        """For each of these gates, the release that it judged."""
        with self._database.reading() as connection:
            rows = connection.execute(sa.select(runs.c.id, runs.c.title).where(runs.c.id.in_(ids)))
            return {row.id: row.title for row in rows}

    def count(self, scene: Scene | None = None) -> int:
        with self._database.reading() as connection:
            return connection.scalar(sa.select(sa.func.count()).select_from(runs).where(_of(scene))) or 0

    def delete(self, *chosen: str) -> int:
        """Remove runs with their bundles and what models were asked, and say how many. If one is not found, none is."""
        with self._database.writing() as connection:
            ids = {_resolve(connection, run) for run in chosen}
            overwrite_deleted(connection)
            return _delete(connection, runs.c.id.in_(ids), sa.true())

    def delete_before(self, moment: datetime) -> int:
        """As `delete`, for the runs made before a moment. A judged workflow stays, since the router learns from it."""
        with self._database.writing() as connection:
            return _delete(connection, runs.c.created_at < naive(moment), workflows.c.verdict.is_(None))


def _delete(connection: sa.Connection, chosen: sa.ColumnElement[bool], of_workflows: sa.ColumnElement[bool]) -> int:
    ids = sa.select(runs.c.id).where(chosen)
    blank_calls(connection, calls.c.run_id.in_(ids))
    connection.execute(workflows.delete().where(workflows.c.run_id.in_(ids), of_workflows))
    return connection.execute(runs.delete().where(chosen)).rowcount


def _of(scene: Scene | None) -> sa.ColumnElement[bool]:
    return sa.true() if scene is None else runs.c.scene == scene


def _resolve(connection: sa.Connection, run: str) -> str:
    run = storable(run).strip()
    if not run:
        raise StoreError(f"Give a run's id, the start of one, or `{LAST}`.")
    if connection.scalar(sa.select(runs.c.id).where(runs.c.id == run)):  # a search by its start reads every id
        return run
    newest = sa.select(runs.c.id).order_by(runs.c.number.desc())
    if run == LAST:
        query, missing = newest.limit(1), StoreError("No run is stored yet. `housecall diagnose BUNDLE` makes one.")
    else:
        query = newest.where(starts_with(runs.c.id, run)).limit(CANDIDATES)
        missing = NoSuchRunError(f"No stored run starts with '{run}'. `housecall runs` lists them.")
    found: dict[str, str] = {each: each for each in connection.scalars(query)}
    if not found and run != LAST:
        diagnoses = connection.scalars(sa.select(incidents.c.run_id).where(starts_with(incidents.c.id, run)).limit(2))
        if len(meant := diagnoses.all()) == 1 and meant[0]:
            raise IncidentNotRunError(run, meant[0])
    return the_one(found, run, "runs", missing)
