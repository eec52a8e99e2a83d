"""Real `housecall serve` processes are killed, frozen and upgraded."""

import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import psutil
import pytest
from dbos import DBOS

import housecall
from housecall.store import open_store
from tests.servers import postgres
from tests.servers.process import free_ports, wait_until
from tests.serving import alert, answered, configure, kinds, receive, served, served_here, service

ROOT = Path(__file__).parents[3]


@pytest.fixture
def shared_database(monkeypatch):
    with postgres.shared().database(empty=True) as url:
        monkeypatch.setenv("HOUSECALL_DATABASE_URL", url)
        yield


def jobs_of(worker):
    return psutil.Process(worker.process.pid).children()


def handovers_by(worker):
    return sum(
        map(
            float,
            re.findall(r'(?m)^housecall_jobs_total\{kind="handover".*\} (\S+)', worker.client.get("/metrics").text),
        )
    )


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_diagnosed_once(store):
    incident = answered(store)
    assert (incident.problem, kinds(store, incident).count("diagnosed"), store.runs.count("diagnose")) == ("", 1, 1)


def test_kill_9_in_mid_investigation(home, tmp_path, source):
    configure(home, sources=source.sources)
    with served(tmp_path / "first") as first:
        first.post(alert()).raise_for_status()
        source.wait_for_question()
        (job,) = jobs_of(first)
        first.kill()
        wait_until(lambda: has_ended(job), "the job to follow its worker")
    source.released.set()
    with served(tmp_path / "second") as second, open_store(home) as store:
        assert_diagnosed_once(store)
        assert "Took over 1 unfinished" in second.log.read_text()
        second.process.terminate()
        assert second.process.wait() == 0
        assert store.workers.heartbeats() == []


def test_of_two_workers_on_postgresql_one_is_killed(shared_database, home, tmp_path, source):
    configure(home, sources=source.sources, schedule={"inspections": [], "handover": {"every": "1s"}})
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        # At once, on an empty database, as a Deployment starts them.
        starts = [served(tmp_path / str(port), port) for port in free_ports(2)]
        workers = list(pool.map(stack.enter_context, starts))
        store, began = stack.enter_context(open_store(home)), datetime.now(UTC)
        wait_until(lambda: (store.workers.last_fired("handover") or began) > began + timedelta(seconds=1), "handovers")
        done = sum(map(handovers_by, workers))
        with store.database.reading() as connection:
            times = "SELECT count(*) FROM housecall_workflows.workflow_status WHERE name = 'handover'"
            assert 0 < done <= connection.exec_driver_sql(times).scalar()  # once each time, not once each worker

        same = alert()
        assert all(reply.is_success for reply in pool.map(lambda worker: worker.post(same), workers))
        source.wait_for_question()
        survivor, busy = sorted(workers, key=lambda worker: len(jobs_of(worker)))
        assert (len(jobs_of(survivor)), len(jobs_of(busy))) == (0, 1)
        busy.kill()
        source.released.set()
        assert_diagnosed_once(store)
        assert survivor.listed("alerts")["total"] == 1
        assert len(store.workers.heartbeats()) == 1

        killed_at = datetime.now(UTC)
        wait_until(lambda: (store.workers.last_fired("handover") or killed_at) > killed_at, "the schedule to go on")
        assert postgres.PASSWORD not in survivor.log.read_text() + busy.log.read_text()


def test_a_worker_that_falls_silent_is_taken_over_and_its_late_answer_does_not_count(home, tmp_path, source):
    settings = configure(home, sources=source.sources)
    with served(tmp_path) as frozen, open_store(home) as store:
        frozen.post(alert()).raise_for_status()
        source.wait_for_question()
        (late,) = jobs_of(frozen)
        late.suspend()
        with store.database.writing(), holding(home / "workflows.db"):  # or it might freeze with a lock in hand
            frozen.process.send_signal(signal.SIGSTOP)
            wait_until(lambda: psutil.Process(frozen.process.pid).status() == psutil.STATUS_STOPPED, "it to stop")
        source.released.set()
        try:
            with service(settings, dead_after=2) as other:
                incident = answered(store)
                assert other.figures().taken_over == 1
        finally:
            late.resume()
            frozen.process.send_signal(signal.SIGCONT)
        wait_until(lambda: has_ended(late), "the late answer")
        wait_until(store.workers.heartbeats, "it to join again")
        assert store.incidents.get(incident.id).run_id == incident.run_id
        assert kinds(store, incident).count("diagnosed") == 1


@contextmanager
def holding(path):
    with closing(sqlite3.connect(path, timeout=60)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield


def test_work_pending_at_an_upgrade_is_finished_after_it(home, tmp_path, source):
    """The earlier release is this one with other code in its workflow, which by default DBOS would not resume."""
    settings = configure(home, sources=source.sources, incidents={"diagnoses_at_once": 1})
    earlier = shutil.copytree(Path(housecall.__file__).parent, tmp_path / "earlier" / "housecall")
    flows, step = earlier / "incidents/service/flows.py", "jobs.diagnose(incident_id, revision))"
    assert step in flows.read_text()
    flows.write_text(flows.read_text().replace(step, "jobs.diagnose(incident_id, revision + 0))"))
    script = f"""
import sys
sys.path[:0] = [{str(earlier.parent)!r}, {str(ROOT)!r}]
from pathlib import Path
from housecall.core.config import Settings
from tests.serving import service
with service(Settings.load(None, Path({str(home)!r}))):
    sys.stdin.read()
"""
    with open_store(home) as store:
        receive(store, alert())
        with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as old:
            source.wait_for_question()
        assert (old.returncode, store.runs.count(), store.workers.heartbeats()) == (0, 0, [])
        source.released.set()
        with service(settings):
            assert_diagnosed_once(store)
            (workflow,) = DBOS.list_workflows(name="diagnosis")
            assert workflow.recovery_attempts == 2


def test_duplicates_with_a_restart_midway(home, tmp_path):
    settings = configure(home)
    start = datetime.now(UTC) - timedelta(minutes=10)
    firing = alert(start=start, cluster="eu")

    def incidents(worker):
        return sorted((each["status"], each["alert_count"]) for each in worker.listed("incidents")["items"])

    with served(tmp_path / "first") as first, ThreadPoolExecutor() as pool:
        assert all(reply.is_success for reply in pool.map(first.post, [firing, firing]))
        first.post(alert(start=start, end=start + timedelta(minutes=2), cluster="eu")).raise_for_status()
        first.kill()
    with served_here(settings) as second:
        second.post(firing).raise_for_status()
        assert incidents(second) == [("resolved", 1)]
        second.post(alert(start=start, cluster="us")).raise_for_status()
        assert incidents(second) == [("open", 1), ("resolved", 1)]
        second.post(alert(start=start + timedelta(minutes=9), cluster="eu")).raise_for_status()
        assert second.listed("alerts")["total"] == 3


def test_a_storm_with_a_kill_midway_loses_nothing_and_makes_few_incidents(home, tmp_path, source):
    services = [f"edge-{number}" for number in range(10)]
    calls = dict.fromkeys(services, "db")
    settings = configure(home, sources=source.sources, incidents={"calls": calls, "settle": "2s"})
    source.released.set()
    start = datetime.now(UTC) - timedelta(minutes=1)
    names = ["db", *services]
    alerts = [alert(start=start + timedelta(seconds=n / 50), service=names[n % 11], pod=f"p{n}") for n in range(3000)]
    batches, acknowledged, halfway = [alerts[n : n + 50] for n in range(0, 3000, 50)], set(), threading.Event()

    def send(worker, number):
        with suppress(httpx.TransportError):
            if worker.post(*batches[number]).is_success:
                acknowledged.add(number)
        if len(acknowledged) >= len(batches) // 2:
            halfway.set()

    with served(tmp_path / "first") as first, ThreadPoolExecutor(4) as pool:
        pool.map(lambda number: send(first, number), range(len(batches) - 5))
        wait_until(halfway.is_set, "half of the storm")
        first.kill()
    with served_here(settings) as second, open_store(home) as store:
        for number in set(range(len(batches))) - acknowledged:  # as Alertmanager would, and no others
            send(second, number)
        assert (len(acknowledged), second.listed("alerts")["total"]) == (len(batches), 3000)
        assert sum(each["alert_count"] for each in second.listed("incidents")["items"]) == 3000
        wait_until(lambda: all(each.run_id for each in store.incidents.list().items), "every diagnosis")
        incidents = second.listed("incidents")["items"]
        assert sum(each["alert_count"] for each in incidents) == 3000
        assert len(incidents) <= 3
        assert store.runs.count() <= 6
