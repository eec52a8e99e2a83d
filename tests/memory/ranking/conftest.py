import pytest

from housecall.memory.library import open_space
from tests.store.conftest import backend  # noqa: F401


@pytest.fixture
def memory(home):
    with open_space(home) as opened:
        opened.store.database.serve()
        yield opened
