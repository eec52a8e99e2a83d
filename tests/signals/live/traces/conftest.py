import pytest

from housecall import diagnose
from tests.stacks import configure
from tests.worlds import ONSET, World, at


@pytest.fixture
def traffic():
    """The spans of the simulated chain web, cart, price, with the given trouble from the onset on."""

    def spans(**trouble):
        world = World(None)
        world.traffic(**trouble)
        return world.tables["spans"]

    return spans


@pytest.fixture
def diagnosed(home):
    """The report on one source, for an alert that fires two minutes after the onset."""

    def report(entry, service="web"):
        configure(home, traces=entry)
        return diagnose(at=at(ONSET + 120), service=service, save=False)

    return report
