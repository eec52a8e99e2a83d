"""The service's workflows, queues and schedules. Their names and arguments are stored, so they never change."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from dbos import DBOS, ScheduleInput, SetWorkflowID
from dbos import error as dbos_errors

from housecall.core.errors import ConfigError, StoreError
from housecall.core.incidents import Due
from housecall.incidents.service.jobs import Jobs
from housecall.incidents.service.settings import ScheduleSettings
from housecall.workflows.isolation import Abandoned
from housecall.workflows.worker import UNFINISHED

DIAGNOSES, INSPECTIONS, CHORES = "diagnoses", "inspections", "chores"
MOST_TAKEOVERS = 5  # a job whose worker dies this often may be what kills it
RETENTION_TIMES = "17 * * * *"  # off the hour, when inspections run
_PREFIX = "service."  # other commands may keep schedules in the same database

_log = logging.getLogger(__name__)
_serving: list[Jobs] = []  # DBOS calls a workflow with its stored arguments alone


@contextmanager
def served_by(jobs: Jobs) -> Iterator[None]:
    _serving.append(jobs)
    try:
        yield
    finally:
        _serving.remove(jobs)


def _jobs() -> Jobs:
    if not _serving:
        raise Abandoned
    return _serving[0]


def _is_outage(error: BaseException) -> bool:
    return isinstance(error, StoreError)


# Waits out about ten minutes without a database. Other failures are the job's own to record.
@DBOS.step(name="job", retries_allowed=True, max_attempts=60, max_interval_seconds=10, should_retry=_is_outage)
def _step(job: Callable[[Jobs], None]) -> None:
    _jobs().children.check_open()
    try:
        job(_jobs())
    except StoreError:
        raise
    except Exception as error:  # noqa: BLE001 - the edge of a job
        _log.exception("A job failed")
        raise RuntimeError(type(error).__name__) from None  # DBOS stores the message, which could hold a secret


@DBOS.workflow(name="diagnosis", max_recovery_attempts=MOST_TAKEOVERS)
def diagnosis(incident_id: str, revision: int) -> None:
    _step(lambda jobs: jobs.diagnose(incident_id, revision))


@DBOS.workflow(name="inspection", max_recovery_attempts=MOST_TAKEOVERS)
def inspection(planned: datetime | str, focus: dict[str, Any]) -> None:
    _step(lambda jobs: jobs.inspect(_moment(planned), focus["name"], focus["service"], focus["namespace"]))


@DBOS.workflow(name="handover", max_recovery_attempts=MOST_TAKEOVERS)
def handover(planned: datetime | str, _: None) -> None:
    _step(lambda jobs: jobs.hand_over(_moment(planned)))


@DBOS.workflow(name="training", max_recovery_attempts=MOST_TAKEOVERS)
def training(planned: datetime | str, _: None) -> None:
    _step(lambda jobs: jobs.train(_moment(planned)))


@DBOS.workflow(name="retention", max_recovery_attempts=MOST_TAKEOVERS)
def retention(planned: datetime | str, _: None) -> None:
    _step(lambda jobs: jobs.expire(_moment(planned)))


def _moment(planned: datetime | str) -> datetime:
    return datetime.fromisoformat(planned) if isinstance(planned, str) else planned


def dispatch(jobs: Jobs, waiting: Sequence[Due]) -> None:
    """See that each has one workflow. Its id makes that hold however many workers do this at once."""
    if not waiting:
        return
    named = {f"diagnosis-{each.incident_id}-{each.revision}": each for each in waiting}
    known = DBOS.list_workflows(workflow_ids=list(named), load_input=False, load_output=False)
    statuses = {each.workflow_id: each.status for each in known}
    for name, each in named.items():
        status = statuses.get(name)
        if status is None:
            with SetWorkflowID(name):
                DBOS.enqueue_workflow(DIAGNOSES, diagnosis, each.incident_id, each.revision)
        elif status in UNFINISHED or not jobs.awaits(each.incident_id, each.revision):
            continue
        elif status == "SUCCESS":  # a merge was undone or a backup restored, so it is due once more
            DBOS.delete_workflow(name)
        else:
            why = "failed; the server's log has more" if status == "ERROR" else "was interrupted too often"
            jobs.give_up(each.incident_id, each.revision, f"The diagnosis {why}.")


def apply_schedules(schedule: ScheduleSettings, *, has_sources: bool) -> None:
    """The worker that started last decides them for all. Raises ConfigError."""

    def entry(
        name: str, workflow: Callable[..., None], crontab: str, queue: str, context: object = None
    ) -> ScheduleInput:
        return ScheduleInput(
            schedule_name=_PREFIX + name,
            workflow_fn=workflow,
            schedule=crontab,
            context=context,
            queue_name=queue,
            cron_timezone=schedule.timezone,
            automatic_backfill=True,
        )

    wanted = [entry("retention", retention, RETENTION_TIMES, CHORES)]
    if schedule.handover:
        wanted.append(entry("handover", handover, schedule.handover.crontab, CHORES))
    if schedule.training:
        wanted.append(entry("training", training, schedule.training.crontab, CHORES))
    for number, each in enumerate(schedule.inspections if has_sources else (), 1):
        focus = {"name": f"inspection-{number}", "service": each.service, "namespace": each.namespace}
        wanted.append(entry(f"inspection-{number}", inspection, each.crontab, INSPECTIONS, focus))
    try:
        DBOS.apply_schedules(wanted)
    except dbos_errors.DBOSException as error:
        raise ConfigError(f'{error.message}. Write five fields, as in "0 9 * * 1-5".') from None
    stored = {each["schedule_name"] for each in DBOS.list_schedules(schedule_name_prefix=_PREFIX)}
    for name in stored - {each["schedule_name"] for each in wanted}:
        DBOS.delete_schedule(name)
