import pytest

from tests.estates import Estate


@pytest.fixture
def estate(tmp_path):
    return Estate(tmp_path / "bundle")
