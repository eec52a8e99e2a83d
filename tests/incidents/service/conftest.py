import pytest

from tests.serving import held_source
from tests.store.conftest import backend, store  # noqa: F401


@pytest.fixture
def source():
    with held_source() as held:
        yield held
