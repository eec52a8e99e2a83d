from contextlib import ExitStack
from itertools import count

import pytest

from tests.servers.loki import loki
from tests.servers.opensearch import opensearch
from tests.signals.live.logs.stories import as_json, for_loki, in_files

_numbers = count()


@pytest.fixture(scope="session")
def search():
    with opensearch() as server:
        yield server


@pytest.fixture
def indexed(search):
    """Load documents into an index of their own, and give the source's entry."""
    names = []

    def load(documents, name=None, **options):
        names.append(name or f"story{next(_numbers)}")
        search.load(names[-1], documents, **options)
        return {"type": "opensearch", "url": search.url, "index": names[-1], "timeout": "120s", "deadline": "300s"}

    yield load
    for name in names:
        search.call("DELETE", f"/{name}")


@pytest.fixture(params=["files", "loki", "opensearch"])
def stored(request, tmp_path):
    """Put a story in each kind of store in turn, and give the source's entry."""
    with ExitStack() as stack:

        def store(story):
            if request.param == "files":
                return in_files(tmp_path, story)
            if request.param == "loki":
                return {"type": "loki", "url": stack.enter_context(loki(for_loki(story))).url}
            return request.getfixturevalue("indexed")(as_json(story), shards=2)

        yield store
