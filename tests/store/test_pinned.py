"""The pinned databases have rows in every table. Whatever changes later, each subject must still read them."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from housecall import Repertoire, route
from housecall.api import correcting, knowledge
from housecall.core.rollouts import Asked
from housecall.learning import edits
from housecall.memory.library import open_space
from housecall.skills.pool import load_pool
from housecall.store import open_store
from housecall.store.schema import metadata
from tests.oncall import START, OnCall, found
from tests.routing.asked import pair, steps


def opened(home, name):
    with closing(sqlite3.connect(home / "housecall.db")) as connection:
        connection.executescript(Path(__file__).with_name(name).read_text(encoding="utf-8"))
    return open_store(home)


@pytest.fixture
def pinned(home):
    with opened(home, "format-13.sql") as store:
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


@pytest.mark.parametrize("name", ["format-13.sql", "format-20.sql", "format-22.sql"])
def test_the_migrations_bring_it_to_todays_schema(home, name):
    """This fails if a released migration is edited, where a new one was needed."""
    with opened(home, name) as store, store.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


@pytest.fixture
def acted(home):
    with opened(home, "format-20.sql") as store:
        yield store


def test_its_fixes_approvals_and_stop_switch_are_read(acted):
    waiting, done = acted.fixes.latest(5)
    assert (waiting.status, waiting.awaiting[0].summary) == ("waiting", "Replace price v7 with v6")
    assert (done.status, done.done[0].change.undo.arguments["version"]) == ("succeeded", "v2")
    assert [each.by for each in acted.guard.decisions(done.id)] == ["bo"]
    assert [each.outcome for each in acted.guard.attempts(done.id)] == ["done"]
    assert acted.guard.stopped().reason == "Sale"


def test_its_memory_is_searched_with_what_it_had_learned(acted, home):
    with open_space(home, "team") as memory:
        assert memory.search("Free disk space")[0].steps[0].action == "logrotate"
        assert memory.reranker.learned().kind == "linear"
        assert [(each.producer, each.reports) for each in memory.reranker.standings()] == [("agent", 1)]


@pytest.fixture
def routed(home):
    with opened(home, "format-22.sql") as store:
        yield store


def test_its_workflows_are_read_and_its_policy_still_routes(routed, home):
    [workflow] = routed.routing.recent(5)
    assert (workflow.verdict, [step.role for step in workflow.steps].count("executor")) == ("right", 3)
    with pair(home):
        easy, hard = route("Which port does service 77 use?"), route("Prove that lock order 77 cannot deadlock.")
    assert steps(easy, "model", "chosen_by") + steps(hard, "model", "chosen_by") == [
        ("small", "policy"),
        ("large", "policy"),
    ]


def test_its_stabiliser_still_owes_the_original_setting(routed):
    holding = routed.grants.holding("s1", 0)
    assert (holding.owed, holding.value, holding.knob.original) == (True, 5, 2)
    assert routed.stabilizing.find("s1").session.grant.by == "alice"
    assert routed.stabilizing.timeline("s1")[-1].proposed == {"replicas": 5}


def test_saved_control_skills_still_act():
    skills = Repertoire.load(Path(__file__).with_name("repertoire-1.npz"))
    assert skills.act(np.array([[0, 1], [0, 1]], np.float32), ["follow", "flee"]).tolist() == [[1], [0]]
