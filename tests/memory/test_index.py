import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from housecall.api.remembering import embed_stored
from housecall.memory.index import keeping, segments, vectors
from housecall.memory.library import open_space
from housecall.ml import embedder
from tests.memory.runs import at, found, row
from tests.memory.tasks import REWORDED, UNRELATED
from tests.ml.test_embedder import link, pulled  # noqa: F401
from tests.store.conftest import backend  # noqa: F401

WORDS = ["disk", "cart", "restart", "certificate", "queue", "node", "drain", "login", "invoice", "backup"]


def files(home):
    return sorted(each for each in (home / keeping.CACHE).rglob("*") if each.is_file())


def restart():
    keeping._index_at.cache_clear()


@pytest.fixture
def built(monkeypatch):
    """How many runs went into each segment that was built."""
    sizes, build = [], segments.build

    def counting(contents):
        sizes.append(len(contents := list(contents)))
        return build(contents)

    monkeypatch.setattr(segments, "build", counting)
    return sizes


@pytest.mark.parametrize("seed", range(2))
def test_an_index_that_grew_and_shrank_answers_as_a_rebuilt_one(home, monkeypatch, seed):
    rng = random.Random(seed)

    def text():
        return " ".join(rng.choices(WORDS, k=rng.randint(1, 3)))

    def answers():
        return [[(one.run, one.position, round(one.score, 5)) for one in memory.candidates(each)] for each in asked]

    asked = [at(text(), [(text(), text())] * taken, text()) for taken in range(7)] + [at(text())]
    with open_space(home) as memory:
        with monkeypatch.context() as patch:
            patch.setattr(keeping, "SEGMENT_STEPS", 12)
            for _ in range(25):
                memory.add([row(text(), [(text(), text()) for _ in range(rng.randint(1, 7))], id=rng.randrange(20))])
            memory.delete(memory.listing()[0][3].id)
        grown, pieces = answers(), len(files(home))

        memory.rebuild()

        assert pieces > len(files(home)) == 1
        assert answers() == grown
        assert all(grown)


def test_a_new_run_and_a_new_process_leave_the_rest_of_the_index_alone(home, built):
    with open_space(home) as memory:
        memory.add(row(f"Free disk space on host {number}") for number in range(30))
        memory.add([row("Renew a certificate", id="new")])
    restart()

    with open_space(home) as memory:
        assert found(memory, "certificate") == ["new"]
    assert built == [30, 1]


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.write_bytes(file.read_bytes()[:-200]),
        lambda file: file.write_bytes(b""),
        lambda file: file.write_bytes(file.read_bytes().replace(b"\3\0\0\0", b"\7\0\0\0")),
        lambda file: file.rename(file.with_name("tmp-left-by-a-crash")),
    ],
)
def test_a_damaged_index_is_built_again(home, built, damage):
    with open_space(home) as memory:
        memory.add([row(id="a")])
    (file,) = files(home)
    damage(file)
    restart()

    with open_space(home) as memory:
        assert found(memory, "disk space") == ["a"]
    assert (built, files(home)) == ([1, 1], [file])
    assert segments.load(file)


def test_an_index_of_another_embedder_is_not_used(home, built, monkeypatch):
    with open_space(home) as memory:
        memory.add([row(id="a")])
    restart()
    monkeypatch.setattr(segments, "FORMAT", "another")

    with open_space(home) as memory:
        assert (found(memory, "disk space"), built, len(files(home))) == (["a"], [1, 1], 1)


def test_runs_stored_before_a_crash_are_found_after_it(home):
    def dying():
        yield from (row(f"Free disk space on host {number}") for number in range(250))
        raise KeyboardInterrupt

    with open_space(home) as memory:
        with pytest.raises(KeyboardInterrupt):
            memory.add(dying())
        assert len(found(memory, "disk space")) == 5


def test_search_works_where_no_index_can_be_written(home):
    (home / "cache").write_text("in the way")

    with open_space(home) as memory:
        memory.add([row(id="a")])
        assert found(memory, "disk space") == ["a"]


def test_workers_on_two_machines_share_runs_and_deletions(home, tmp_path, backend):  # noqa: F811
    other = tmp_path if backend == "postgresql" else home  # with SQLite, they share the folder too
    command = [sys.executable, "-m", "housecall", "memory", "add", "-"]
    with open_space(other) as here:
        assert found(here, "disk space") == []

        subprocess.run(command, input=json.dumps(row(id="theirs")), text=True, check=True, capture_output=True)
        assert found(here, "disk space") == ["theirs"]

        with open_space(home) as there:
            there.delete("theirs")
        assert (found(here, "disk space"), files(other)) == ([], [])


def test_threads_each_find_what_they_have_just_added(home):
    def work(word):
        memory.add([row(word, [("", "look")], id=word)])
        return found(memory, word)

    with open_space(home) as memory, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, WORDS)) == [[each] for each in WORDS]


def test_the_embedder_finds_what_words_miss_and_reads_no_text_twice(home, link, monkeypatch):  # noqa: F811
    asked = "container ran out of RAM"
    with open_space(home) as memory:
        memory.add(row(task, [("", "look")], id=task) for task in REWORDED)
        assert found(memory, "plane ticket to Portugal") == []
    link()
    with open_space(home) as memory:
        assert (memory.stats().unembedded, found(memory, "nginx is down")) == (25, ["Restart nginx on web-1"])

    embed_stored(home, print)

    with open_space(home) as memory:
        assert found(memory, "plane ticket to Portugal") == ["Book a flight from Berlin to Lisbon for next Tuesday"]
        assert "OOMKilled" in memory.candidates(at(asked))[0].task
        assert [each for each in UNRELATED if found(memory, each)] == []
    restart()
    monkeypatch.setattr(embedder.Embedder, "embed", None)
    with open_space(home) as memory:
        assert memory.rebuild().unembedded == 0
        memory.add([row("Restart nginx on web-1", [("", "look")] * 2)])
        assert memory.candidates(at("Restart nginx on web-1"), stage="dense")[0].dense.task == pytest.approx(1)


def test_a_damaged_model_leaves_search_its_words(home):
    pytest.importorskip("onnxruntime")
    embedder.folder_of(home).mkdir(parents=True)
    for name in ("model.onnx", "tokenizer.json"):
        (embedder.folder_of(home) / name).write_text("half")

    with open_space(home) as memory:
        memory.add([row(id="a")])
        assert found(memory, "disk space") == ["a"]
        assert "housecall models pull" in memory.warnings[0]


@pytest.mark.parametrize("installed", [True, False])
def test_cosines_of_bytes_are_close_to_those_of_floats(monkeypatch, installed):
    if not installed:
        monkeypatch.setitem(sys.modules, "numkong", None)
    floats = np.random.default_rng(0).normal(size=(1_500, embedder.DIMENSIONS))
    floats /= np.linalg.norm(floats, axis=1, keepdims=True)
    rows = vectors.quantised(floats)
    scales = vectors.scales_of(rows)

    assert vectors.dots(rows, rows[0]) * scales * scales[0] == pytest.approx(floats @ floats[0], abs=0.003)
