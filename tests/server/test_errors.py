import sqlite3
from contextlib import closing

import pytest

from housecall.core.errors import StoreError
from housecall.server.errors import status_of
from housecall.store import open_store


def status_of_reading(home):
    with pytest.raises(StoreError) as caught, open_store(home) as store:
        store.runs.get("abc")
    return status_of(caught.value)


def test_a_run_that_is_not_there_is_not_found_but_a_newer_release_s_database_is_unavailable(tmp_path):
    assert status_of_reading(tmp_path) == 404
    with closing(sqlite3.connect(tmp_path / "housecall.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    assert status_of_reading(tmp_path) == 503
