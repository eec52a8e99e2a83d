"""Questions about runs."""

from datetime import UTC, datetime

import pytest

from housecall.core.conversation import Exchange
from housecall.core.errors import StoreError
from housecall.core.report import Report

NOW = datetime(2026, 3, 1, tzinfo=UTC)


def exchange(question, run_id="abc123"):
    return Exchange(run_id=run_id, asked_at=NOW, question=question, verdict="no_fault", answer="Nothing.")


def test_a_conversation_keeps_its_order_and_goes_with_its_run(store):
    store.runs.add(Report(id="abc123", created_at=NOW, bundle="b", verdict="no_fault", reason="Nothing."))
    asked = [exchange("why?"), exchange("and \0 then?")]
    for each in asked:
        store.conversations.add(each)
    assert store.conversations.of("abc123") == asked
    store.runs.delete("abc123")
    assert store.conversations.of("abc123") == []


def test_there_is_no_conversation_without_a_run(store):
    with pytest.raises(StoreError, match="no run"):
        store.conversations.add(exchange("why?"))
