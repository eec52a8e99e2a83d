import pytest

from tests.server.console.desk import Desk


@pytest.fixture
def desk(site, tmp_path):
    return Desk(site, tmp_path)


@pytest.fixture
def responder(site):
    return site.browser("responder")


@pytest.fixture
def viewer(site):
    return site.browser("viewer")
