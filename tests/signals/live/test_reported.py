import asyncio
from datetime import timedelta

import pytest

from housecall.core.records import Window
from housecall.signals.live.reported import ReportedChanges
from housecall.signals.live.source import Query
from housecall.store import open_store
from housecall.store.changes import new_change
from tests.worlds import at


@pytest.mark.parametrize(
    ("description", "versions"),
    [
        ("2.8.0 in place of 2.7.1", ("2.8.0", "2.7.1")),
        ("Deployed cart v2.8.0-rc.1 in place of 9f2c41a.", ("v2.8.0-rc.1", "9f2c41a")),
        ("cart 13 in place of 12: a new cache", ("13", "12")),
        ("Redis in place of Memcached", (None, None)),
        ("cart:2.8 in place of cart:2.7", (None, None)),
        ("2.8 in place of 2.7, and lib 5 in place of 4", (None, None)),
    ],
)
def test_a_description_gives_the_versions_only_where_they_are_plain(home, description, versions):
    with open_store(home) as store:
        store.changes.add(new_change(at(0), "cart", None, "release", description))
    window = Window(start=at(0) - timedelta(hours=1), end=at(60))
    query = Query(capability="changes.recent", window=window, onset=at(0), now=at(60))
    assert asyncio.run(ReportedChanges(home).fetch(query)).table.select("version", "previous").rows() == [versions]
