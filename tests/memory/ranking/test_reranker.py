from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from housecall.core.errors import HousecallError, StoreError
from housecall.memory.library import open_space
from housecall.memory.ranking import Reranker
from housecall.memory.ranking.features import LAYOUT
from housecall.store import rankers
from housecall.store.schema.rankers import memory_receipts
from tests.memory.ranking.lessons import at, run, task_of

TASK = task_of("barko")


def producers(hits):
    return [hit.producer for hit in hits]


def later(memory, days):
    return Reranker(memory.store, memory.space, lambda: datetime.now(UTC) + timedelta(days=days))


def search_later(memory, days):
    return later(memory, days).rerank(at("barko"), lambda runs: memory.candidates(at("barko"), 1, runs=runs), 5)


def test_before_any_training_the_direct_run_comes_before_the_roundabout_one(memory):
    memory.add([run(TASK, "direct", "flush", "verify"), run(TASK, "roundabout", *(f"look {n}" for n in range(12)))])

    hits = memory.search(at("barko"))

    assert producers(hits) == ["direct", "roundabout"]
    assert 1 >= hits[0].score > hits[1].score > 0


def test_a_producer_that_misleads_sinks_on_tasks_nobody_reported_on(backend, memory):
    for service in ("barko", "denta"):
        memory.add([run(task_of(service), "sound", "flush", "verify"), run(task_of(service), "rash", "purge")])
    assert producers(memory.search(at("denta"), 2)) == ["rash", "sound"]

    for _ in range(3):
        memory.report([next(hit.receipt for hit in memory.search(at("barko")) if hit.producer == "rash")], False)

    assert producers(memory.search(at("denta")))[0] == "sound"
    (rash,) = memory.reranker.standings()
    assert (rash.producer, rash.reports, rash.standing) == ("rash", 3, pytest.approx(-3 / 7, abs=0.01))


def test_advice_that_always_fails_is_withheld_until_the_reports_fade(memory):
    memory.add([run(TASK, "rash", "purge")])
    for _ in range(13):
        memory.report([hit.receipt for hit in memory.search(at("barko"))], False)

    assert memory.search(at("barko")) == []
    assert producers(search_later(memory, 60)) == ["rash"]


def test_many_misleading_runs_do_not_hide_a_sound_one(memory):
    memory.add([run(TASK, "rash", f"purge {n}") for n in range(30)] + [run(f"{TASK} today", "sound", "flush")])
    hits = memory.search(at("barko"), 20)
    assert set(producers(hits)) == {"rash"}

    for hit in hits[:13]:
        memory.report([hit.receipt], False)

    assert producers(memory.search(at("barko"))) == ["sound"]


def test_one_bad_run_sinks_below_the_same_producers_good_one(memory):
    memory.add([run(TASK, "ops", "flush", "verify", id="good"), run(TASK, "ops", "purge", id="bad")])
    first = memory.search(at("barko"))[0]
    assert first.trajectory_id == "bad"

    memory.report([first.receipt], False)

    assert memory.search(at("barko"))[0].trajectory_id == "good"


def test_the_steps_of_one_long_run_do_not_keep_other_runs_from_the_ranker(memory):
    looks = [f"look {n}" for n in range(12)]
    memory.add([run(TASK, "roundabout", *looks, f"flush {n}") for n in range(3)])
    memory.add([run(f"{TASK} now", "direct", "flush"), run(f"{TASK} now", "direct", "drain")])
    memory.add([run(f"{TASK} now", "direct", "restart"), run(f"{TASK} now", "direct", "empty")])
    midway = at("barko").model_copy(update={"recent": run(TASK, "", *["wait"] * 6).steps})
    assert {each.sources[0].producer for each in memory.candidates(midway)} == {"roundabout"}

    shortlist, _ = memory.reranker.shortlist(midway, lambda runs: memory.candidates(midway, 1, runs=runs))

    assert len({each.run for each in shortlist}) == len(shortlist) == 7


def test_a_receipt_counts_once_for_its_own_consumer_and_space_within_a_week(backend, home, memory):
    memory.add([run(TASK, "ops", "drain")])
    receipt = memory.search(at("barko", consumer="ann"))[0].receipt

    with open_space(home, "other") as other:
        assert other.report([receipt], False) == 0
    assert memory.report([receipt], False, consumer="bob") == 0
    assert later(memory, 8).report([receipt], 0) == 0
    assert memory.report([receipt, receipt, "made\0up"], True, consumer="ann") == 1
    assert memory.report([receipt], False, consumer="ann") == 0
    assert memory.reranker.standings()[0].standing > 0


def test_a_report_is_one_vote_however_many_receipts_it_quotes(memory):
    memory.add([run(TASK, "ops", "drain")])

    assert memory.report([memory.search(at("barko"))[0].receipt for _ in range(5)], False) == 5
    assert memory.reranker.standings()[0].reports == 1


@pytest.mark.parametrize(("count", "score"), [(1, 1.5), (1, float("nan")), (1_001, 1)])
def test_a_senseless_report_is_refused(memory, count, score):
    with pytest.raises(HousecallError):
        memory.reranker.report(["a"] * count, score)


def test_receipts_and_outcomes_do_not_pile_up(backend, memory, monkeypatch):
    monkeypatch.setattr(rankers, "MOST_OUTCOMES", 2)
    memory.add([run(TASK, "ops", "drain")])
    for _ in range(4):
        memory.search(at("barko"))
        memory.report([memory.search(at("barko"))[0].receipt], True)

    search_later(memory, 8)

    with memory.store.database.reading() as connection:
        utilities = connection.scalars(sa.select(memory_receipts.c.utility)).all()
    assert sorted(utilities, key=str) == [1, 1, None]


def test_deleting_a_producer_forgets_its_record(memory):
    memory.add([run(TASK, "ops", "drain")])
    memory.report([memory.search(at("barko"))[0].receipt], False)

    memory.delete(producer="ops")

    assert memory.reranker.standings() == memory.store.rankers.outcomes(memory.space, LAYOUT) == []


def test_a_database_that_takes_no_writes_still_gives_advice(memory, monkeypatch):
    def full(*_):
        raise StoreError("The disk is full.")

    memory.add([run(TASK, "ops", "drain")])
    monkeypatch.setattr(rankers.Rankers, "issue", full)

    assert [(hit.producer, hit.receipt) for hit in memory.search(at("barko"))] == [("ops", "")]


@pytest.mark.parametrize(
    "weights",
    [
        "{",
        '{"kind": "trained", "outcomes": 1, "means": [0, 0], "deviations": [1, 1],'
        ' "model": {"kind": "linear", "weights": [1]}}',
    ],
)
def test_damaged_weights_leave_the_untrained_ranking(memory, weights):
    memory.add([run(TASK, "ops", "drain")])
    memory.store.rankers.save(memory.space, weights, datetime.now(UTC))

    assert producers(memory.search(at("barko"))) == ["ops"]
    assert memory.reranker.learned().kind == "untrained"
