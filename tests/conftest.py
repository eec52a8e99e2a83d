import pytest
from hypothesis import HealthCheck, settings

from tests.scripted import Scripts
from tests.worlds import World

# Seeded, and without deadlines, so that a busy machine cannot fail a test.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test starts with an empty home, and none can touch the developer's own."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOUSECALL_HOME", str(folder))
    monkeypatch.delenv("HOUSECALL_DATABASE_URL", raising=False)
    return folder


@pytest.fixture
def world(tmp_path):
    return World(tmp_path / "bundle")


@pytest.fixture
def scripts(home, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("packages")
    monkeypatch.syspath_prepend(folder)
    return Scripts(home, folder)
