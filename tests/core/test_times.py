from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.core.errors import HousecallError
from housecall.core.times import duration, exact_duration, minute_of, parse_duration, parse_time


@pytest.mark.parametrize(
    "text",
    [
        "2024-05-17T03:20:00Z",
        "2024-05-17t11:20:00+08:00",
        " 2024-05-17 03:20 ",
        "2024-05-17 03:20:00 UTC",
        "2024-05-17T03:20:00.000000400Z",
        "1715916000",
        "1715916000000",
        "1715916000000000000",
    ],
)
def test_one_instant_is_the_same_however_it_is_typed(text):
    assert parse_time(text) == datetime(2024, 5, 17, 3, 20, tzinfo=UTC)
    assert parse_time(text).tzinfo == UTC


@pytest.mark.parametrize("text", ["", "yesterday", "01/02/2024", "03:20", "0001-01-01T00:00:00+08:00", "9" * 19])
def test_what_is_not_one_plausible_instant_is_refused(text):
    with pytest.raises(HousecallError):
        parse_time(text)


@given(st.datetimes(datetime(2001, 1, 1), datetime(2099, 1, 1)), st.integers(-720, 840))  # noqa: DTZ001
def test_any_offset_is_honoured(local, minutes):
    moment = local.replace(tzinfo=timezone(timedelta(minutes=minutes)))
    assert parse_time(moment.isoformat()) == moment


@pytest.mark.parametrize(("text", "seconds"), [("30m", 1800), ("1h30m", 5400), ("1.5h", 5400), ("250ms", 0.25)])
def test_durations_add_up_their_parts(text, seconds):
    assert parse_duration(text).total_seconds() == seconds


@pytest.mark.parametrize("text", ["", "30", "-5m", "1M", "m", "999999999999w"])
def test_a_duration_needs_a_unit_and_a_sane_size(text):
    with pytest.raises(HousecallError, match="not a duration"):
        parse_duration(text)


@pytest.mark.parametrize("written", ["2026-03-01T03:22:59Z", "2026-03-01T08:52:00+05:30", "2026-03-01T03:22:00"])
def test_a_time_that_is_called_utc_is_utc(written):
    assert minute_of(datetime.fromisoformat(written)) == "2026-03-01 03:22 UTC"


@pytest.mark.parametrize(
    ("length", "rough", "fine", "exact"),
    [
        ("0s", "0 s", "0 s", "0 s"),
        ("200s", "3 min", "3 min", "200 s"),
        ("144m", "2 h", "2.4 h", "144 min"),
        ("3h", "3 h", "3 h", "180 min"),
        ("61h", "3 days", "2.5 days", "3660 min"),
    ],
)
def test_a_duration_is_rounded_unless_somebody_set_it(length, rough, fine, exact):
    length = parse_duration(length)
    assert (duration(length), duration(length, tenths=True), exact_duration(length)) == (rough, fine, exact)
