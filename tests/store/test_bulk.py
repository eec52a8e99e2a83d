from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from housecall.core.errors import StoreError
from housecall.store.bulk import ROWS_AT_ONCE, insert_rows
from housecall.store.schema.incidents import untriaged
from tests.oncall import OnCall, alert, at

TABLE = sa.Table(
    "order",  # a reserved word, as is the column `when`
    sa.MetaData(),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("when", sa.DateTime),
    sa.Column("quiet", sa.Boolean),
    sa.Column("note", sa.Text),
)


@pytest.mark.parametrize("size", [1, ROWS_AT_ONCE, 2 * ROWS_AT_ONCE + 1])
def test_rows_are_stored_just_as_sqlalchemy_stores_them(size):
    times = [datetime(2026, 1, 2, 3, 4, 5, micro, UTC).replace(tzinfo=None) for micro in (0, 7)] + [None]
    rows = [{"note": f"'?), (é {n}", "when": times[n % 3], "quiet": n % 2 == 0} for n in range(size)]
    engine = sa.create_engine("sqlite://")
    with engine.begin() as connection:
        TABLE.create(connection)
        connection.execute(TABLE.insert(), rows)
        expected = connection.exec_driver_sql('SELECT * FROM "order"').all()
        connection.execute(TABLE.delete())
        insert_rows(connection, TABLE, rows)
        assert connection.exec_driver_sql('SELECT * FROM "order"').all() == expected
    engine.dispose()
    assert len(expected) == size


def test_a_batch_of_several_statements_is_stored_whole_and_in_order_in_each_database(store, home):
    oncall, pods = OnCall(store, home), [f"'?), %s :é {n}" for n in range(2 * ROWS_AT_ONCE + 1)]
    alerts = [alert("Down", "cart", pod=pod, end=1 if n % 2 else None) for n, pod in enumerate(pods)]
    assert oncall.post(*alerts) == store.incidents.backlog() == len(pods)
    stored = [(each.labels["pod"], each.ended_at, each.silenced) for each in reversed(oncall.episodes())]
    assert stored == [(pod, at(1) if n % 2 else None, False) for n, pod in enumerate(pods)]
    oncall.triage()
    assert (oncall.only().alert_count, oncall.only().firing_count) == (len(pods), ROWS_AT_ONCE + 1)


def test_a_row_that_is_refused_leaves_none_of_the_others(store):
    with pytest.raises((StoreError, sa.exc.IntegrityError)), store.database.writing() as connection:
        insert_rows(connection, untriaged, [{"episode_id": "a"}, {"episode_id": None}, {"episode_id": "b"}])
    assert store.incidents.backlog() == 0
