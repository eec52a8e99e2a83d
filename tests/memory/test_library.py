from datetime import UTC, datetime, timedelta

import pytest

import housecall
from housecall.api import backups
from housecall.core.errors import HousecallError
from housecall.memory.library import open_space
from housecall.store import retention
from housecall.store.settings import Retention
from tests.memory.runs import DISK, at, found, row
from tests.memory.tasks import REWORDED, UNRELATED
from tests.store.conftest import backend  # noqa: F401

on_both = pytest.mark.usefixtures("backend")


@pytest.fixture
def memory(home):
    with open_space(home) as opened:
        yield opened


def everything_in(home):
    return b"".join(each.read_bytes() for each in home.rglob("*") if each.is_file())


@on_both
def test_the_very_first_run_guides_the_next_agent():
    with housecall.open_memory() as memory:
        assert memory.search(at("free some disk space")) == []
        assert memory.add(row(id="first")).ids == ("first",)

        (start,) = memory.search("free some disk space")
        (later,) = memory.search(at("free some disk space", DISK[:1], "12G /var/log"))

        assert (start.trajectory_id, start.position, len(start.steps)) == ("first", 0, 3)
        assert [each.action for each in later.steps] == ["logrotate --force", "done"]
        assert [memory.report([later.receipt], True) for _ in range(2)] == [1, 0]


def test_words_alone_find_reworded_tasks_and_seldom_an_unrelated_one(memory):
    memory.add(row(task, [("", "look")], id=task) for task in REWORDED)

    assert {asked: found(memory, asked)[:1] for asked in REWORDED.values()} == {v: [k] for k, v in REWORDED.items()}
    # One word of three is as much as some of the rewordings share. It takes the embedder to tell them apart.
    assert [each for each in UNRELATED if found(memory, each)] == ["translate this letter into French"]


def test_a_vague_task_is_found_by_what_the_run_saw_and_did(memory):
    memory.add([row("Handle the alert", [("No space left on device", "logrotate --force")], id="vague")])

    assert found(memory, "no space left on device") == ["vague"]


def test_the_same_error_is_found_from_another_task_and_a_bare_ok_is_not(memory):
    error = "x509: certificate signed by unknown authority"
    memory.add([row("Deploy the shop", [("ok", "docker pull"), (error, "update-ca-certificates")])])

    assert memory.search(at("Scrape metrics", observation=error))[0].steps[0].action == "update-ca-certificates"
    assert memory.search(at("Scrape metrics", observation="ok")) == []


def test_recent_steps_tell_two_visits_to_one_screen_apart(memory):
    steps = [(f"page {n}", f"open item {n}") for n in range(6)]
    steps += [("a form", "type name"), ("saved", "open billing"), ("a form", "type card")] + [("wait", "wait")] * 9
    memory.add([row("Sign up", steps)])

    first = memory.candidates(at("Sign up", steps[:6], "a form"))[0]
    second = memory.candidates(at("Sign up", steps[:8], "a form"))[0]

    assert (first.position, second.position, second.length) == (6, 8, 18)
    assert (len(second.before), len(second.steps), second.before[-1].action) == (5, 5, "open billing")
    assert (second.lexical.context, second.dense) == (pytest.approx(1), None)


def test_one_long_run_does_not_crowd_out_the_others(memory):
    memory.add([row("Tail the log", [("no news", "wait")] * 60, id="long"), row("Tail the audit log", id="short")])

    assert {each.trajectory_id for each in memory.search(at("Tail the log", observation="no news"))} == {
        "long",
        "short",
    }


def test_a_failed_run_is_kept_but_never_advised_until_it_is_added_as_a_success(memory):
    memory.add([row(id="a", success=False)])
    assert (found(memory, "disk space"), memory.get("a").success) == ([], False)

    assert memory.add([row(id="a")]).replaced == 1
    assert (found(memory, "disk space"), memory.stats().runs) == (["a"], 1)


@on_both
def test_a_duplicate_merges_and_outlives_its_first_producer(home):
    with open_space(home) as memory:
        added = memory.add([row(id="a1"), row(id="b1", producer="bob"), row(id="a1"), row("Renew a certificate")])
        assert (added.added, added.merged, memory.stats().runs, found(memory, "disk space")) == (4, 2, 2, ["a1"])
        assert [(each.name, each.runs) for each in memory.stats().producers] == [("ann", 2), ("bob", 1)]

        assert memory.delete(producer="ann") == 2
        assert [(each.trajectory_id, each.producer) for each in memory.search(at("disk space"))] == [("b1", "bob")]
        assert found(memory, "certificate") == []

        assert (memory.delete("b1"), memory.delete("b1"), found(memory, "disk space")) == (1, 0, [])


def test_two_producers_may_use_one_id_and_neither_is_deleted_by_guesswork(memory):
    memory.add([row(id=1), row("Renew a certificate", id=1, producer="bob")])

    with pytest.raises(HousecallError, match="Name the producer too: ann"):
        memory.delete("1")
    assert memory.delete(producer="") == 0
    assert memory.delete("1", producer="bob") == 1
    assert memory.get("1").producer == "ann"


@on_both
def test_spaces_keep_teams_apart(home):
    with open_space(home, "shop") as shop, open_space(home, "Shop") as other:
        shop.add([row(id="a")])
        assert (found(other, "disk space"), other.get("a"), other.listing()) == ([], None, ([], 0))

        assert other.add([row(id="a")]).merged == 0
        other.delete(producer="ann")
        assert (found(shop, "disk space"), shop.store.trajectories.spaces()) == (["a"], ["shop"])


@on_both
def test_runs_are_listed_newest_first(home):
    with open_space(home) as memory:
        memory.add([row("100% full\0", id="a"), row("100 pods", id="b", success=False), row("100 pods", id="c")])

        assert [each.id for each in memory.listing(limit=2, offset=1)[0]] == ["b", "a"]
        assert memory.listing(containing="0% FULL")[1] == memory.listing(containing="%")[1] == 1
        assert [each.id for each in memory.latest(5, tasks=["100 pods"])] == ["c", "b"]


def test_no_secret_of_a_run_or_a_query_reaches_the_disk(memory, home):
    secret = "hunter2" + "xQ9zLm"
    url = f"postgres://app:{secret}@db/shop"
    memory.add([row(f"Connect to {url}", [(f"password={secret}", f"psql {url}"), ({"token": secret}, "quit")])])

    hits = memory.search(at(f"Connect to {url}", [(url, url)], url))
    assert memory.report([hits[0].receipt], False) == 1

    assert secret.encode() not in everything_in(home)
    assert b"postgres://app:[REDACTED]@db/shop" in everything_in(home)


def test_a_deleted_run_leaves_nothing_in_the_database_or_the_index(memory, home):
    from housecall.core.terms import terms
    from housecall.memory.index.words import key_of

    memory.add([row(id="kept"), row("Feed the axolotl", [("axolotl is hungry " * 900, "feed axolotl")], id="gone")])
    traces = [b"axolotl", key_of(terms("axolotl")[0]).to_bytes(8, "little")]
    assert all(each in everything_in(home) for each in traces)

    memory.delete("gone")

    assert not any(each in everything_in(home) for each in traces)
    assert found(memory, "disk space") == ["kept"]


def test_a_restore_brings_the_index_back_with_it(home, tmp_path):
    with open_space(home) as memory:
        memory.add([row(id="old")])
    backups.backup(tmp_path / "backup.zip", home)
    with open_space(home) as memory:
        memory.add([row("Renew a certificate", id="lost")])

    backups.restore(tmp_path / "backup.zip", home, force=True)

    with open_space(home) as memory:
        memory.add([row("Drain a node", id="new")])
        assert [found(memory, each) for each in ("disk space", "certificate", "drain")] == [["old"], [], ["new"]]


def test_runs_expire_only_if_asked_to(memory):
    memory.add([row(id="a")])
    later = datetime.now(UTC) + timedelta(days=1_000)

    list(retention.expire(memory.store, Retention(), later))
    assert found(memory, "disk space") == ["a"]

    list(retention.expire(memory.store, Retention(memory=timedelta(days=999)), later))
    assert (found(memory, "disk space"), memory.stats().runs) == ([], 0)


@pytest.mark.parametrize(
    ("ask", "said"),
    [
        (lambda memory: memory.search(at(" ")), "task is empty"),
        (lambda memory: memory.search(at("x"), 0), "from 1 to 100"),
        (lambda memory: memory.search(at("x" * 1_000_001)), "at most"),
        (lambda memory: memory.candidates(at("x"), stage="dense"), "models pull"),
        (lambda memory: memory.report(["r"]), "whether the run succeeded"),
        (lambda memory: memory.report(["r"], 0.2), "whether the run succeeded"),
        (lambda memory: memory.report(["r"], False, score=1), "not both"),
        (lambda memory: memory.add("runs.jsonl"), "a run or a list"),
        (lambda memory: memory.search({"task": "x"}), "a Situation"),
        (lambda memory: memory.report(["r"], score=float("nan")), "from 0 to 1"),
        (lambda memory: memory.delete(), "id, or a producer"),
        (lambda memory: open_space(memory.home, "../x").__enter__(), "space's name"),
    ],
)
def test_bad_usage_is_explained(memory, ask, said):
    with pytest.raises(HousecallError, match=said):
        ask(memory)
