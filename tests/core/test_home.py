import stat
import sys
from pathlib import Path

import pytest

from housecall.core.errors import StoreError
from housecall.core.home import create_home, home


def test_the_variable_chooses_the_home_and_asking_creates_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("HOUSECALL_HOME", str(tmp_path / "state"))
    assert home() == tmp_path / "state"
    assert not home().exists()


def test_a_tilde_that_no_shell_expanded_still_means_the_users_folder(monkeypatch):
    monkeypatch.setenv("HOUSECALL_HOME", "~/state")
    assert home() == Path.home() / "state"


@pytest.mark.skipif(sys.platform != "linux", reason="the data folder differs by platform")
def test_an_empty_variable_means_the_platforms_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOUSECALL_HOME", "")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert home() == tmp_path / "housecall"


def test_a_new_home_is_private_and_an_existing_one_is_left_alone(tmp_path):
    create_home(tmp_path / "deep" / "new")
    assert stat.S_IMODE((tmp_path / "deep" / "new").stat().st_mode) == 0o700
    tmp_path.chmod(0o750)
    create_home(tmp_path)
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o750


@pytest.mark.parametrize("name", ["file", "file/below"])
def test_a_file_in_the_way_is_explained(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="Set HOUSECALL_HOME"):
        create_home(tmp_path / name)
