"""The real model, downloaded by name into the hub's cache."""

import numpy as np
import pytest

from housecall.api import knowledge
from housecall.api.consulting import with_knowledge
from housecall.core.errors import HousecallError
from housecall.ml import embedder
from housecall.store import open_store
from tests.knowledge.test_library import HANDBOOK, diagnosis, headings


@pytest.fixture(scope="module")
def pulled(tmp_path_factory):
    try:
        return embedder.pull(tmp_path_factory.mktemp("pulled"))
    except HousecallError as error:
        pytest.skip(str(error))


@pytest.fixture
def link(pulled, home):
    return lambda: (home / "models").symlink_to(pulled.parent)


def test_like_texts_are_close_whatever_else_is_in_the_batch(link, home):
    link()
    model = embedder.load(home)
    full, space, cat, _, _ = model.embed(["the disk is full", "no space left on device", "a cat", "word " * 5000, ""])

    assert full @ space > 0.5 > 0.2 > full @ cat
    assert np.allclose(model.embed(["the disk is full"])[0], full, atol=1e-5)
    assert np.linalg.norm(full) == pytest.approx(1)


def test_once_pulled_it_finds_what_words_alone_miss_and_still_knows_when_to_say_nothing(link, home):
    knowledge.add(HANDBOOK / "pods.md", HANDBOOK / "redis.md")
    assert headings("pod killed for using too much RAM") == []
    assert not embedder.pulled(home)

    link()
    knowledge.pull()

    assert headings("pod killed for using too much RAM")[0] == "OOMKilled"
    assert headings("maxmemory")[0] == "Evictions"
    assert headings("expense policy for travel") == []
    with open_store(home) as store:
        assert (len(store.knowledge.vectors(embedder.NAME)), store.knowledge.vectors("another")) == (2, {})


def test_a_missing_extra_gives_the_install_command(home, monkeypatch):
    monkeypatch.setattr(embedder, "find_spec", lambda name: None)

    with pytest.raises(HousecallError, match=r"pip install 'housecall\[embeddings\]'"):
        embedder.pull(home)


def test_a_damaged_model_leaves_a_report_its_lexical_citations(home):
    pytest.importorskip("onnxruntime")
    knowledge.add(HANDBOOK / "pods.md")
    embedder.folder_of(home).mkdir(parents=True)
    for name in ("model.onnx", "tokenizer.json"):
        (embedder.folder_of(home) / name).write_text("half")

    report = with_knowledge(diagnosis("cart is OOMKilled."), home)

    assert report.causes[0].knowledge[0].source == "pods.md:3"
    assert "housecall models pull" in report.warnings[0]
