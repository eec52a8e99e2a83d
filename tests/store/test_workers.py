import subprocess
import sys
from datetime import timedelta

from housecall.store.workers import Heartbeat
from housecall.workflows.liveness import is_alive, new_identity
from tests.reports.samples import minute


def test_a_worker_that_was_removed_joins_again_with_its_next_beat(store):
    worker = new_identity()
    store.workers.beat(worker)
    store.workers.beat(worker)
    (heartbeat,) = store.workers.heartbeats()
    assert (heartbeat.worker, is_alive(heartbeat, timedelta(minutes=10))) == (worker, True)
    store.workers.remove([worker.id])
    assert store.workers.heartbeats() == []
    store.workers.beat(worker)
    assert len(store.workers.heartbeats()) == 1


def test_an_ended_process_is_dead_at_once_but_another_machines_only_when_silent():
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    own = new_identity()

    def heartbeat(table, seconds):
        return Heartbeat(
            worker=own.model_copy(update={"process": f"{ended.pid}@{table}"}), age=timedelta(seconds=seconds)
        )

    assert not is_alive(heartbeat(own.process.partition("@")[2], 0))
    assert is_alive(heartbeat("elsewhere", 29))
    assert not is_alive(heartbeat("elsewhere", 31))


def test_each_schedule_remembers_its_latest_time(store):
    store.workers.note_fired("handover", minute(0))
    store.workers.note_fired("handover", minute(5))
    assert (store.workers.last_fired("handover"), store.workers.last_fired("retention")) == (minute(5), None)
