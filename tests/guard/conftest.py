import pytest

from housecall.store import open_store
from tests.guard.blank import give_a_database
from tests.guard.plant import running_plant
from tests.store.conftest import backend  # noqa: F401


@pytest.fixture
def plant(request, home, tmp_path):
    """On SQLite, unless the test also asks for `backend`."""
    if "backend" in request.fixturenames:
        request.getfixturevalue("backend")
    else:
        give_a_database(home)
    with open_store(home) as store, running_plant(store, home, tmp_path) as found:
        yield found
