import pytest
import sqlalchemy as sa

from housecall.core.errors import StoreError
from housecall.store.ids import starts_with, the_one

MISSING = StoreError("There is none.")


@pytest.mark.parametrize(("start", "fits"), [("ab", True), ("AB", True), ("b", False), ("", False), ("%", False)])
def test_a_start_is_plain_text_in_either_case_and_an_empty_one_fits_nothing(start, fits):
    engine = sa.create_engine("sqlite://")
    with engine.connect() as connection:
        assert bool(connection.scalar(sa.select(starts_with(sa.literal("abc"), start)))) is fits
    engine.dispose()


def test_a_whole_id_wins_over_longer_ones_and_a_start_that_fits_several_names_them():
    found = {"abc": 1, "ab": 2}
    assert the_one(found, "ab", "runs", MISSING) == 2
    with pytest.raises(StoreError, match="Several runs start with 'a', among them abc, ab"):
        the_one(found, "a", "runs", MISSING)
    with pytest.raises(StoreError, match="There is none"):
        the_one({}, "a", "runs", MISSING)
