import pytest

from tests.rollouts import Rollout


@pytest.fixture
def rollout(tmp_path):
    return Rollout(tmp_path / "bundle")


@pytest.fixture
def replacement(tmp_path):
    """v1 stops when v2 starts."""
    return Rollout(tmp_path / "bundle", replaces=True)
