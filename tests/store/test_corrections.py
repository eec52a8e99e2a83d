from datetime import UTC, datetime, timedelta

import pytest

from housecall.core.errors import StoreError
from housecall.core.lessons import Outline
from housecall.knowledge.lessons.distilling import distil
from housecall.learning.settling import on_diagnosis
from tests.reports.samples import slow_price

NOW = datetime(2030, 1, 5, tzinfo=UTC)


def settle(store, run_id, cause, days_ago=0, distil=distil):
    run = slow_price(id=run_id, created_at=NOW - timedelta(days=days_ago))
    said = on_diagnosis(run, cause, "", "ana", NOW)
    store.corrections.add([said], run, b"PK\0\xff", distil=distil, outline=Outline(), snapshot="{}")
    return said


def test_accuracy_counts_the_last_word_on_each_run_by_its_day(store):
    settle(store, "a", None, days_ago=2)
    settle(store, "b", None)
    settle(store, "c", None)
    settle(store, "c", "none")
    assert [(each.day.day, each.confirmed, each.corrected) for each in store.corrections.accuracy()] == [
        (3, 1, 0),
        (5, 1, 1),
    ]
    assert len(store.corrections.accuracy(NOW)) == 1
    assert [each.run for each in store.corrections.no_action()] == ["c"]


def test_retention_takes_only_what_was_withdrawn(store):
    kept, undone = settle(store, "a", None), settle(store, "b", "cart")
    store.corrections.undo(undone.id, "bo", NOW, distil)
    assert store.corrections.delete_before(NOW + timedelta(days=1)) == 1
    assert store.corrections.case(kept)[1] == b"PK\0\xff"
    with pytest.raises(StoreError, match="no longer stored"):
        store.corrections.case(undone)


def test_a_case_is_not_kept_without_its_lessons(store):
    with pytest.raises(ZeroDivisionError):
        settle(store, "a", "cart", distil=lambda cases: 1 / 0)
    assert store.corrections.recent(5) == []
    assert store.corrections.starting("%") == []
