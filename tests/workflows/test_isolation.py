from datetime import timedelta

import pytest

from housecall.workflows.isolation import Abandoned, Children, JobError

LONG = timedelta(minutes=5)


def test_a_crash_is_logged_without_its_secrets(tmp_path, monkeypatch, caplog):
    (tmp_path / "crashing.py").write_text("print('x' * 100_000)\nraise OSError('https://web:hunter2@db/orders')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(JobError, match="crashed"):
        Children().run("crashing", {}, LONG)
    assert "OSError" in caplog.text
    assert "hunter2" not in caplog.text
    assert len(caplog.text) < 2000


def test_a_module_in_the_working_folder_is_never_run(tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    with pytest.raises(JobError):
        Children().run("planted", {}, LONG)


def test_no_job_starts_once_the_worker_is_stopping():
    children = Children()
    children.close(0)
    with pytest.raises(Abandoned):
        children.run("this", {}, LONG)
