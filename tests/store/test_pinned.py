"""The pinned databases have rows in every table. Whatever changes later, each subject must still read them."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from housecall.api import correcting, knowledge
from housecall.core.rollouts import Asked
from housecall.learning import edits
from housecall.memory import open_memory
from housecall.skills.pool import load_pool
from housecall.store import open_store
from housecall.store.schema import metadata
from tests.oncall import START, OnCall, found


@pytest.fixture
def pinned(home):
    with closing(sqlite3.connect(home / "housecall.db")) as connection:
        connection.executescript(Path(__file__).with_name("format-13.sql").read_text(encoding="utf-8"))
    with open_store(home) as store:
        yield store


def test_its_incidents_are_read_and_its_pending_work_is_finished(pinned, home):
    oncall = OnCall(pinned, home)
    incident = oncall.only(service="web")
    assert pinned.runs.get(incident.run_id).causes[0].component == incident.component == "price"
    assert "diagnosed" in oncall.notified()
    assert pinned.outbox.thread("team", incident.id)
    oncall.reach(41)
    oncall.reach(42)
    assert oncall.diagnose(lambda episode: found(episode.service)) == 2
    assert sorted(each.component for each in oncall.incidents()) == ["mail", "price", "search"]


def test_what_it_was_taught_is_still_known(pinned, home):
    assert [each.answer for each in pinned.corrections.active()] == ["ledger", "price"]
    assert [each.status for each in pinned.corrections.lessons()] == ["retired"]  # the confirmation speaks against it
    assert len(correcting.replay()) == 2
    assert knowledge.search("price latency cache")[0].document == "runbooks/price.md"
    assert "Look at the cache first." in load_pool(home).files("price-cache")["SKILL.md"]
    assert edits.proposals(home, "accepted")[0].skill == "price-cache"


def test_its_other_records_are_read(pinned):
    runs = [pinned.runs.get(run.id) for run in pinned.runs.recent(10)]
    assert [each.question for run in runs for each in pinned.conversations.of(run.id)] == ["Why price?"]
    assert [call.purpose for call in pinned.model_calls.recent(5)] == ["explain"]
    assert [(token.name, token.role) for token in pinned.access.tokens()] == [("alertmanager", "ingest")]
    assert pinned.access.audit().items[0].actor == "admin"
    asked = Asked(controller="flagger", asker="alertmanager", name="cart", service="cart", revision="5f7d")
    assert pinned.rollouts.get(asked).verdict == "hold"
    assert (len(pinned.workers.heartbeats()), pinned.workers.last_fired("handover")) == (1, START)
    assert len(pinned.findings.all()) == 1


def test_the_migrations_bring_it_to_todays_schema(pinned):
    """This fails if a released migration is edited, where a new one was needed."""
    with pinned.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


@pytest.fixture
def acted(home):
    with closing(sqlite3.connect(home / "housecall.db")) as connection:
        connection.executescript((Path(__file__).parent / "format-20.sql").read_text(encoding="utf-8"))
    with open_store(home) as store:
        yield store


def test_its_fixes_approvals_and_stop_switch_are_read(acted):
    waiting, done = acted.fixes.latest(5)
    assert (waiting.status, waiting.awaiting[0].summary) == ("waiting", "Replace price v7 with v6")
    assert (done.status, done.done[0].change.undo.arguments["version"]) == ("succeeded", "v2")
    assert [each.by for each in acted.guard.decisions(done.id)] == ["bo"]
    assert [each.outcome for each in acted.guard.attempts(done.id)] == ["done"]
    assert acted.guard.stopped().reason == "Sale"


def test_its_memory_is_searched_with_what_it_had_learned(acted, home):
    with open_memory(home, "team") as memory:
        assert memory.search("Free disk space")[0].steps[0].action == "logrotate"
        assert memory.reranker.learned().kind == "linear"
        assert [(each.producer, each.reports) for each in memory.reranker.standings()] == [("agent", 1)]
