from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.core.errors import BundleError
from housecall.signals.timestamps import parse_times, plausible, strays

MOMENT = datetime(2024, 5, 17, 15, 20, tzinfo=UTC)
SPELLINGS = [
    "2024-05-17T15:20:00Z",
    "2024-05-17T23:20:00.000000999+08:00",
    "2024-05-17 15:20:00",
    "2024-05-17 15:20",
    "2024-05-17 15:20:00,000",
    "2024-05-17 20:50:00 +0530 IST",
    "2024/05/17 15:20:00 UTC",
    "5/17/2024 3:20:00 PM",
    "17.05.24 15:20",
    "17/May/2024:08:20:00 -0700",
    "May 17, 2024 @ 15:20:00.000",
    "Fri, 17 May 2024 15:20:00 GMT",
    "20240517T152000Z",
    "1715959200",
    "1715959200.0",
    "1715959200000",
    "1715959200000000",
    "1715959200000000000",
]


@pytest.mark.parametrize("text", [*SPELLINGS, "45429.638888888889", "17/05/2024 15:20"])
def test_each_spelling_gives_the_same_instant(text):
    assert parse_times(pl.Series([text, None])).to_list() == [MOMENT, None]


def test_spellings_can_be_mixed_in_one_column():
    assert set(parse_times(pl.Series(SPELLINGS))) == {MOMENT}


@pytest.mark.parametrize("text", ["soon", "2024-02-31 10:00", "2024-05-17 15:20:00 CST", "1.71596E+09", "0", "1e999"])
def test_what_cannot_be_placed_is_not_guessed(text):
    assert not plausible(parse_times(pl.Series([text]))).any()


def test_day_and_month_are_settled_by_other_rows_or_refused():
    assert parse_times(pl.Series(["01/02/2024 10:00", "31/01/2024 10:00"]))[0].month == 2
    assert parse_times(pl.Series(["01/02/2024 10:00", "01/13/2024 10:00"]))[0].month == 1
    with pytest.raises(BundleError, match="day/month or month/day"):
        parse_times(pl.Series(["01/02/2024 10:00"]))


def test_a_lone_far_time_is_a_stray_but_last_weeks_baseline_is_not():
    today = [MOMENT + timedelta(minutes=minute) for minute in range(60)]
    last_week = [time - timedelta(days=7) for time in today[:10]]
    times = pl.Series([*last_week, *today, MOMENT + timedelta(days=900)])
    assert strays(times).arg_true().to_list() == [70]


@given(st.integers(10**15, 4 * 10**15))
def test_nanosecond_epochs_keep_their_microseconds(micros):
    for cells in (pl.Series([micros * 1000 + 999]), pl.Series([str(micros)])):
        assert parse_times(cells).to_physical()[0] == micros


@given(st.lists(st.text("0123456789-/:. TZ+e٣", max_size=30), max_size=20))
def test_no_text_crashes_the_parser(texts):
    try:
        count = len(parse_times(pl.Series(texts, dtype=pl.String)))
    except BundleError:
        return
    assert count == len(texts)
