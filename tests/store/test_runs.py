from datetime import timedelta, timezone

import pytest
import sqlalchemy as sa
from hypothesis import given

from housecall.core.errors import StoreError
from housecall.store import open_store
from tests.reports.samples import awkward_text, minute, saying, slow_price


@pytest.fixture
def runs(store):
    return store.runs


def test_a_run_and_its_bundle_are_there_after_reopening(backend, home):
    report = slow_price()
    with open_store(home) as store:
        store.runs.add(report, b"PK\x00\xff")
        store.runs.add(slow_price(id="bare"), None)
    with open_store(home) as store:
        assert store.runs.get(report.id) == report
        assert store.runs.bundle(report.id) == b"PK\x00\xff"
        assert store.runs.bundle("bare") is None


@given(words=awkward_text)
def test_any_text_comes_back_as_it_went_in(runs, words):
    report = saying(words)
    runs.add(report)
    assert runs.get("last") == report
    assert "\0" not in runs.recent(1)[0].bundle
    runs.delete("last")


def test_a_prefix_must_single_out_one_run(runs):
    for run_id in ("abc", "abcd", "abe"):
        runs.add(slow_price(id=run_id))
    assert runs.get("abc").id == "abc"
    assert runs.get("ABE").id == "abe"
    with pytest.raises(StoreError, match="Several runs start with 'ab', among them abe, abcd, abc"):
        runs.get("ab")


@pytest.mark.parametrize("asked", ["x", "%", "_", "", "' OR 1=1 --", "\udcff"])
def test_what_is_no_prefix_finds_nothing(runs, asked):
    runs.add(slow_price())
    with pytest.raises(StoreError, match=r"No stored run|Give a run's id"):
        runs.get(asked)


def test_last_is_the_latest_to_arrive_even_if_the_clock_went_back(runs):
    with pytest.raises(StoreError, match="No run is stored yet"):
        runs.get("last")
    runs.add(slow_price(id="first", created_at=minute(60)))
    runs.add(slow_price(id="second", created_at=minute(0)))
    assert runs.get("last").id == "second"
    assert [run.id for run in runs.recent(5)] == ["second", "first"]
    assert [run.id for run in runs.recent(1)] == ["second"]


def test_a_listing_names_a_cause_but_not_a_lead(runs):
    runs.add(slow_price(id="a"))
    runs.add(slow_price(id="b", verdict="inconclusive", reason="Too close to call."))
    lead, cause = runs.recent(2)
    assert (cause.scene, cause.component) == ("diagnose", "price")
    assert (lead.component, lead.summary) == (None, "Too close to call.")


def test_an_id_is_never_overwritten(runs):
    runs.add(slow_price(), b"first")
    with pytest.raises(StoreError, match="already stored"):
        runs.add(slow_price(), b"second")
    assert runs.bundle("last") == b"first"


def test_a_run_whose_bundle_cannot_be_written_is_not_half_stored(runs, store):
    with store.database.writing() as connection:
        connection.exec_driver_sql("DROP TABLE bundles")
    with pytest.raises(StoreError, match="bundles"):
        runs.add(slow_price(), b"zip")
    assert runs.recent(1) == ()


def test_deleting_old_runs_gives_their_space_back(runs, home):
    ahead = timezone(timedelta(hours=8))
    runs.add(slow_price(id="old", created_at=minute(0).astimezone(ahead)), bytes(2_000_000))
    runs.add(slow_price(id="new", created_at=minute(60)), b"kept")
    assert runs.delete_before(minute(30)) == 1
    assert [(run.id, run.created_at) for run in runs.recent(5)] == [("new", minute(60))]
    assert runs.bundle("new") == b"kept"
    assert sum(file.stat().st_size for file in home.iterdir()) < 1_000_000


def test_one_mistyped_id_deletes_nothing(runs):
    runs.add(slow_price(id="abc"))
    with pytest.raises(StoreError, match="xyz"):
        runs.delete("abc", "xyz")
    assert runs.delete("abc", "last") == 1


@pytest.mark.parametrize(("stored", "message"), [('{"version": 2}', "newer release"), ("{", "damaged")])
def test_an_unreadable_report_is_explained(runs, store, stored, message):
    runs.add(slow_price())
    with store.database.writing() as connection:
        connection.execute(sa.text("UPDATE runs SET report = :stored"), {"stored": stored})
    with pytest.raises(StoreError, match=message):
        runs.get("last")


def test_runs_are_counted_and_paged_by_scene(runs):
    for run_id in "abc":
        runs.add(slow_price(id=run_id))
    assert (runs.count(), runs.count("diagnose"), runs.count("gate")) == (3, 3, 0)
    assert [run.id for run in runs.recent(1, "diagnose", offset=1)] == ["b"]
    assert runs.recent(5, "gate") == ()
