from datetime import timedelta

import pytest

from housecall.incidents.service import jobs as module
from housecall.incidents.service.jobs import Jobs
from housecall.memory.library import open_space
from housecall.store import open_store
from housecall.store.settings import Retention
from housecall.workflows.isolation import Children
from tests.memory.ranking.lessons import SERVICES, rivals
from tests.memory.ranking.lessons import at as situation
from tests.oncall import at
from tests.serving import configure


@pytest.fixture
def jobs(home):
    """At ten hours past the start."""
    with open_store(home) as store:
        yield Jobs(store, configure(home), Children(), lambda: at(600), timedelta(minutes=5), Retention())


def test_one_inspection_makes_up_for_all_that_were_missed(jobs, monkeypatch):
    orders = []
    monkeypatch.setattr(jobs.children, "run", lambda _, order, __: orders.append(order["namespace"]))
    for minute in (420, 480, 540, 660):
        jobs.inspect(at(minute), "inspection-1", None, f"at-{minute}")
    assert orders == ["at-420", "at-660"]


def test_an_inspection_that_fails_is_logged_and_counted(jobs, caplog):
    jobs.inspect(at(600), "inspection-1", None, None)
    assert jobs.outcomes == {("inspection", "failed"): 1}
    assert "The scheduled inspection failed:" in caplog.text
    assert "source" in caplog.text


def test_a_handover_covers_the_time_since_the_last_and_a_stale_one_is_dropped(jobs, monkeypatch):
    posted = []
    monkeypatch.setattr(module, "post_handover", lambda _, __, digest: posted.append((digest.since, digest.until)))
    for minute in (0, 480, 480, 600):
        jobs.hand_over(at(minute))
    assert posted == [(at(480) - timedelta(days=1), at(480)), (at(480), at(600))]


def test_a_diagnosis_of_an_incident_that_a_restore_took_away_does_nothing(jobs):
    jobs.diagnose("0123456789ab", 0)
    assert (jobs.outcomes, jobs.store.incidents.list().total) == ({}, 0)


def test_training_keeps_a_ranker_that_wins_and_says_so(jobs, home):
    with open_space(home) as memory:
        memory.add(each for service in SERVICES for each in rivals(service))
        for service in SERVICES:
            for hit in memory.search(situation(service), 2):
                memory.report([hit.receipt], hit.trajectory_id == f"good-{service}")
        jobs.train(at(600))
    with open_space(home) as memory:
        assert (jobs.outcomes, memory.reranker.learned().version) == ({("training", "done"): 1}, 1)
    assert [each.action for each in jobs.store.access.audit(limit=5).items] == ["memory.train"]
