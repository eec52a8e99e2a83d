"""Documents on both databases."""

from datetime import UTC, datetime

from housecall.core.documents import Scope
from housecall.knowledge.library import Library, Query
from housecall.knowledge.reading import parse
from housecall.knowledge.shelving import Arrival, shelve


def keep(store, name, text):
    arrival = Arrival(name, "", parse(name, text.encode()))
    return shelve(store.knowledge, [arrival], Scope(), datetime(2024, 1, 1, tzinfo=UTC))[0].document


def test_each_worker_finds_what_another_has_just_changed(store, tmp_path):
    def found(worker, words):
        return [each.document for each in Library(store.knowledge, tmp_path / worker, None).search(Query(words), 5)]

    assert store.knowledge.is_empty()
    keep(store, "db.md", "# DB\nRaise max_connections.")
    keep(store, "pods.md", "# Pods\nOOMKilled, café, 100%")
    assert found("one", "max_connections") == found("two", "max_connections") == ["db.md"]

    keep(store, "db.md", "# DB\nUse PgBouncer.")
    store.knowledge.remove(["pods.md"])
    assert [found("two", words) for words in ("max_connections", "OOMKilled", "pgbouncer")] == [[], [], ["db.md"]]


def test_vectors_go_with_the_text_that_they_were_made_from(store):
    old = keep(store, "db.md", "One")
    store.knowledge.put_vectors(old, "model", b"\0\1")
    assert (store.knowledge.vectors("model"), store.knowledge.embedded("model")) == ({old.digest: b"\0\1"}, {old.id})

    keep(store, "db.md", "Two")
    store.knowledge.put_vectors(old, "model", b"\0\1")
    assert store.knowledge.vectors("model") == {}
