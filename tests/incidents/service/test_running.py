"""The service in this process, with its jobs in processes of their own."""

import os
import signal
from datetime import UTC, datetime, timedelta

import psutil
import pytest
import sqlalchemy as sa
from dbos import DBOS

from housecall.core.errors import ConfigError, StoreError
from housecall.incidents.investigating import MOST_FAILURES
from housecall.incidents.service import flows, jobs
from housecall.store import open_store
from housecall.store.schema.runs import runs
from tests.servers import postgres
from tests.servers.process import wait_until
from tests.servers.stand_in import stand_in
from tests.serving import alert, answered, configure, kinds, receive, served_here, service
from tests.stabilizing import approved_session


def running_jobs():
    return [child for child in psutil.Process().children() if jobs.CHILD in child.cmdline()]


def statuses(name):
    return [each.status for each in DBOS.list_workflows(name=name, load_input=False, load_output=False)]


class Clock:
    ahead = timedelta(0)

    def __call__(self):
        return datetime.now(UTC) + self.ahead


def test_an_alert_is_diagnosed_once_and_people_are_told(backend, home, source):
    source.released.set()
    with stand_in(lambda _: {}) as hook:
        notify = {"team": {"type": "webhook", "url": hook.url, "secret": "a-shared-secret-of-some-length"}}
        with service(configure(home, sources=source.sources, notify=notify)) as running:
            receive(running.store, alert())
            incident = answered(running.store)
            wait_until(lambda: any(incident.run_id.encode() in each.body for each in hook.asked), "a notification")
            wait_until(lambda: statuses("diagnosis") == ["SUCCESS"], "the workflow to end")
            figures = running.figures()
            assert (figures.workers, figures.backlog, figures.jobs["diagnosis", "done"]) == (1, 0, 1)
            assert (running.problems(), running.store.runs.count()) == ((), 1)
    assert running.problems()
    with open_store(home) as store:
        assert store.workers.heartbeats() == []
        with store.database.reading() as connection:
            assert connection.scalar(sa.select(runs.c.by_service))  # or retention would never remove it


def test_a_listing_straight_after_a_post_shows_what_was_posted(home):
    start = datetime.now(UTC) - timedelta(minutes=2)
    with served_here(configure(home), tick=600, gather=600) as worker:  # left alone, triage would not come in time
        for end, status in ((None, "open"), (start + timedelta(minutes=1), "resolved")):
            worker.post(alert(start=start, end=end)).raise_for_status()
            (incident,) = worker.listed("incidents")["items"]
            assert (incident["status"], incident["alert_count"]) == (status, 1)
        worker.post(alert("DiskFull", service="mail")).raise_for_status()
        assert all(each["incident_id"] for each in worker.listed("alerts")["items"])


def test_a_diagnosis_that_hangs_is_stopped_and_tried_only_a_few_times(home, source):
    clock = Clock()
    settings = configure(home, sources=source.sources, schedule={"inspections": [], "time_limit": "0.3"})
    with service(settings, clock) as running:
        receive(running.store, alert())
        incident = answered(running.store)
        assert "was stopped after 0.3 s" in incident.problem

        def given_up():
            clock.ahead += timedelta(minutes=1)
            return running.store.incidents.case(incident.id).due_at is None

        wait_until(given_up, "the last try")
        wait_until(lambda: statuses("diagnosis") == ["SUCCESS"] * MOST_FAILURES, "the workflows to end")
        assert running.figures().jobs["diagnosis", "failed"] == MOST_FAILURES
        assert (running.problems(), running_jobs()) == ((), [])


def test_a_diagnosis_that_is_killed_is_explained_and_the_next_try_succeeds(home, source):
    clock = Clock()
    with service(configure(home, sources=source.sources), clock) as running:
        receive(running.store, alert())
        (job,) = wait_until(running_jobs, "a job to start")
        os.kill(job.pid, signal.SIGKILL)
        incident = answered(running.store)
        assert "lack of memory" in incident.problem
        source.released.set()
        clock.ahead = timedelta(minutes=10)
        wait_until(lambda: running.store.incidents.get(incident.id).run_id, "the next try")


def test_a_bug_in_a_workflow_is_recorded_on_its_incident(home, monkeypatch):
    monkeypatch.setattr(jobs.Jobs, "diagnose", lambda *_: int("hunter2"))
    with service(configure(home)) as running:
        receive(running.store, alert())
        assert answered(running.store).problem == "The diagnosis failed; the server's log has more."
    assert b"hunter2" not in (home / "workflows.db").read_bytes()


def test_a_job_that_is_interrupted_again_and_again_is_given_up(home, source, monkeypatch):
    def interrupted(*_):
        raise flows.Abandoned

    monkeypatch.setattr(jobs.Jobs, "diagnose", interrupted)
    with service(configure(home, sources=source.sources)) as running:
        receive(running.store, alert())

        def given_up():
            DBOS.recover_workflows([DBOS.executor_id])
            return any(each.problem for each in running.store.incidents.list().items)

        wait_until(given_up, "the job to be given up")
        assert answered(running.store).problem == "The diagnosis was interrupted too often."


def test_stopping_lets_a_diagnosis_finish(home, source):
    with service(configure(home, sources=source.sources), grace=100) as running:
        receive(running.store, alert())
        source.wait_for_question()
        source.released.set()
    with open_store(home) as store:
        assert store.incidents.list().items[0].run_id
    assert sorted(path.name for path in home.glob("*.db*")) == ["housecall.db", "workflows.db"]


def test_an_outage_of_the_database_shows_in_readiness_and_heals(home, monkeypatch, caplog):
    server = postgres.shared()
    with server.database() as url:
        monkeypatch.setenv("HOUSECALL_DATABASE_URL", url)
        with service(configure(home)) as running:
            with server.outage(url):
                (problem,) = running.problems()
                wait_until(lambda: "The triage loop failed" in caplog.text, "a loop to fail")
                with pytest.raises(StoreError):
                    running.figures()
            wait_until(lambda: not running.problems(), "readiness")
            receive(running.store, alert())
            assert "undiagnosed" in kinds(running.store, answered(running.store))
            assert running.figures().loop_failures["triage"] > 0
    assert "Cannot use the database postgresql://housecall@" in problem
    assert postgres.PASSWORD not in problem + caplog.text


def test_a_database_that_a_newer_release_has_migrated_makes_a_worker_unready(home):
    with service(configure(home)) as running:
        with running.store.database.writing() as connection:
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        assert "newer release" in running.problems()[0]


def test_inspections_and_the_handover_run_on_their_schedules(home, source):
    source.released.set()
    with stand_in(lambda _: {}) as hook:
        notify = {"team": {"type": "webhook", "url": hook.url, "secret": "a-shared-secret-of-some-length"}}
        schedule = {"inspections": {"every": "1s"}, "handover": {"cron": "* * * * * *"}, "timezone": "Asia/Kolkata"}
        with service(configure(home, sources=source.sources, schedule=schedule, notify=notify)) as running:
            wait_until(lambda: running.store.runs.count("inspect"), "an inspection")
            wait_until(lambda: any(b'"handover"' in each.body for each in hook.asked), "a handover")
            approved_session(running.store, at=datetime.now(UTC))
            wait_until(lambda: any(b'"type": "stabilize"' in each.body for each in hook.asked), "a session's news")


def test_inspections_are_hourly_if_there_are_sources_and_a_dropped_schedule_ends(home, source):
    def schedules(**sections):
        with service(configure(home, **sections)):
            return {each["schedule_name"]: each["schedule"] for each in DBOS.list_schedules()}

    always, yearly = {"service.retention": "17 * * * *"}, "0 9 1 1 *"
    chores = {"handover": {"cron": yearly}, "training": {"cron": yearly}}
    assert schedules(schedule=chores) == always | {"service.handover": yearly, "service.training": yearly}
    assert schedules(sources=source.sources, schedule={}) == always | {"service.inspection-1": "0 */1 * * *"}


def test_old_workflows_are_removed(home):
    with service(configure(home)) as running:
        receive(running.store, alert())
        DBOS.trigger_schedule("service.retention").get_result(polling_interval_sec=0.1)
        wait_until(lambda: statuses("diagnosis") == ["SUCCESS"], "the workflow to end")
        assert running.figures().jobs["retention", "done"]
    with service(configure(home), lambda: datetime.now(UTC) + timedelta(days=8)):
        wait_until(lambda: not statuses("diagnosis"), "it to be removed")


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"schedule": {"inspections": [{"every": "45m"}]}}, "must divide an hour or a day"),
        ({"schedule": {"handover": {}}}, "give one of"),
        ({"schedule": {"handover": {"cron": "at nine"}}}, r"housecall.yaml: schedule: .*'at nine'"),
        ({"schedule": {"timezone": "Mars/Olympus"}}, "Europe/Berlin"),
        ({"database": {"keep": {"runs": 90}}}, "from 1d"),
    ],
)
def test_a_mistake_in_the_configuration_stops_the_start(home, sections, message):
    with pytest.raises(ConfigError, match=message):
        service(configure(home, **sections)).start()


def test_a_damaged_file_of_workflows_is_explained(home):
    (home / "workflows.db").write_text("not a database" * 100)
    with pytest.raises(StoreError, match=r"workflows\.db.*move it aside"):
        service(configure(home)).start()
