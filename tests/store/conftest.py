import pytest

from housecall.store import open_store
from tests.servers import postgres


@pytest.fixture(params=["sqlite", "postgresql"])
def backend(request, monkeypatch):
    """Runs a test on each database: `open_store(home)` and any command that it starts use that one."""
    if request.param == "sqlite":
        yield request.param
        return
    with postgres.shared().database() as url:
        monkeypatch.setenv("HOUSECALL_DATABASE_URL", url)
        yield request.param


@pytest.fixture
def store(backend, home):
    with open_store(home) as opened:
        yield opened
