import pytest

from housecall.store import open_store
from tests.oncall import OnCall


@pytest.fixture
def oncall(home):
    with open_store(home) as store:
        yield OnCall(store, home)
