from housecall.store import open_store

NORMAL, FULL = 1, 2


def test_only_a_logged_write_that_asks_for_it_does_not_wait_for_the_disk(home):
    def level(**options):
        with store.database.writing(**options) as connection:
            return connection.exec_driver_sql("PRAGMA synchronous").scalar()

    with open_store(home) as store:
        assert level(durable=False) == FULL
        assert store.database.serve()
        assert (level(durable=False), level()) == (NORMAL, FULL)
