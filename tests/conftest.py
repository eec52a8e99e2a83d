import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from housecall.core.garbage import THEN_EVERY
from tests.scripted import Scripts
from tests.worlds import World

# Seeded, and without deadlines, so that a busy machine cannot fail a test.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=30, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure():
    """The workers already fill the cores, so the processes started from here on need no pools of threads."""
    os.environ.setdefault("POLARS_MAX_THREADS", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(THEN_EVERY)


def pytest_collection_modifyitems(items):
    """The stories at the top are long, so they go first and leave no worker running alone at the end."""
    items.sort(key=lambda item: item.path.parent.name != "tests")
    gc.freeze()  # or each full collection walks every module and test again


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test starts with an empty home, and none can touch the developer's own."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOUSECALL_HOME", str(folder))
    monkeypatch.delenv("HOUSECALL_DATABASE_URL", raising=False)
    monkeypatch.setattr("housecall.core.redaction._configured", ())
    monkeypatch.setattr("housecall.core.credentials._read", {})
    return folder


@pytest.fixture
def world(tmp_path):
    return World(tmp_path / "bundle")


@pytest.fixture
def scripts(home, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("packages")
    monkeypatch.syspath_prepend(folder)
    return Scripts(home, folder)
