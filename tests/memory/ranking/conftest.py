import pytest

from housecall.memory import open_memory
from tests.store.conftest import backend  # noqa: F401


@pytest.fixture
def memory(home):
    with open_memory(home) as opened:
        opened.store.database.serve()
        yield opened
